/* The fields of a trial, and the sweeps over it. Each returns what `trial_time` puts in `n_left`.
 */
#pragma once

#include "base/per_isa.h"
#include "screen/running_sums.h"
#include "timing/trial.h"

enum { OVERHANG = 16 }; /* valid items that follow the sorted ones */

typedef int32_t sweeper(trial *t, variant v);

struct trial {
    int32_t n_rows, n_classes;
    int32_t *labels;
    item *unsorted, *sorted, *spare;
    sweeper *sweep_vector;
    /* As much of a search as the product's running sums and screens read. */
    statistics stats;
    int64_t *left;
    log_table logs;
    buffer counts, screen;
};

sweeper sweep_scalar, EACH_BUILD(sweep);

/* Makes the compiler keep counts that nothing reads. It emits no instruction. */
#define KEEP_COUNTS(counts) __asm__ volatile("" : : "r"(counts) : "memory")
