/* Awkward columns of any type. They are the same on every machine. */
#pragma once

#include "choices.h"
#include "fastsplit.h"

typedef enum {
    EVEN,
    FEW_VALUES,
    MOSTLY_ZERO,
    HEAVY_TAILS,
    ONE_OUTLIER,
    RISING,
    ORGAN_PIPE,
    CONSTANT,
    CLUSTERS,
    N_FINITE_SHAPES,
    NEIGHBOURS = N_FINITE_SHAPES, /* values that differ in their last bits */
    EXTREMES,
    ANY_BITS,
    N_SHAPES
} shape;

typedef struct {
    fs_type type;
    shape shape;
    int32_t n_values;
    double scale, offset;
    double signal;  /* the share of the rows that follow the hidden variable */
    double missing; /* the share that is missing, if the type allows it */
} recipe;

int size_of(fs_type type);

recipe choose_recipe(choices *c, fs_type type, int32_t n_shapes);

/* Writes `n` cells side by side. `hidden` has a number from 0 to 1 for each. */
void fill_cells(char *cells, int64_t n, const recipe *r, const double *hidden, uint64_t seed);
