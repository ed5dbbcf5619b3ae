/* A trial is one sorted column with class labels, on which each way to score a cut is timed. */
#pragma once

#include "fastsplit.h"

typedef enum trial_variant {
    ORDERING, /* no sweep: the sort that comes before one */
    SCALAR_COUNTING,
    SCALAR_GINI,
    SCALAR_LOG2,
    RUNNING_GINI,
    RUNNING_TABLE,
    VECTOR_COUNTING,
    VECTOR_GINI,
    VECTOR_LOG,
    VECTOR_ROUGH_LOG
} variant;

typedef struct trial trial;

/* Copies two or more rows, with no NaN and labels below `n_classes`. This CPU must be able to run
 * `isa`. NULL without memory. */
trial *trial_new(const double *values, const int32_t *labels, int32_t n_rows, int32_t n_classes,
                 fs_isa isa);

/* Accepts NULL. */
void trial_free(trial *t);

/* The seconds that `repeats` passes take. `n_left` receives the rows on the left of the best cut:
 * 0 if there is no cut or the variant scores none, and -1 without memory. */
double trial_time(trial *t, variant v, int64_t repeats, int32_t *n_left);
