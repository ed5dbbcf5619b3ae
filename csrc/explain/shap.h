/* Path-dependent SHAP values. Only the Python package has these. */
#pragma once

#include "predict/walk.h"

typedef struct {
    const fs_tree **trees; /* valid, with one number of values */
    int64_t n_trees;
    /* The trees' number of values; or they have one each, and take turns from `first_output` on. */
    int64_t n_outputs, first_output;
    bool are_shares; /* the values are class shares */
    double *values;  /* by row, then column, then output */
    double *base;    /* by output */
} shap_request;

/* Adds the trees' SHAP values to `values`, and their weighted means to `base`. A row's bits depend
 * neither on the other rows, nor on the threads or the instruction set. */
fs_status add_shap_values(const shap_request *request, const walk_rows *rows, fs_isa isa,
                          const fs_host *executor);
