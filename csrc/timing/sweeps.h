/* A trial's insides, and the sweeps over it. Each returns what `trial_time` puts in `n_left`. */
#ifndef FS_TIMING_SWEEPS_H
#define FS_TIMING_SWEEPS_H

#include "../sweep.h"
#include "trial.h"

enum { OVERHANG = 16 }; /* valid items that follow the sorted ones */

typedef int32_t sweeper(trial *t, variant v);

struct trial {
    int32_t n_rows, n_classes;
    int32_t *labels;
    item *unsorted, *sorted, *spare;
    sweeper *sweep_vector;
    /* As much of a search as the product's tallies and screens read. */
    statistics stats;
    query query;
    worker worker;
};

sweeper sweep_scalar, sweep_portable, sweep_neon, sweep_avx2, sweep_avx512;

/* Makes the compiler keep counts that nothing reads. It emits no instruction. */
#define KEEP_COUNTS(counts) __asm__ volatile("" : : "r"(counts) : "memory")

#endif
