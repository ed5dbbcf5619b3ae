/* Drawing rows with replacement. */
#ifndef FS_BOOTSTRAP_H
#define FS_BOOTSTRAP_H

#include "../common.h"

/* Adds how often each of `n_rows` rows is drawn to `counts`, which must be able to hold that. A
 * saved forest keeps only its seeds, so the draws for a seed must never change. */
static inline void count_draws(uint64_t seed, int64_t n_draws, uint32_t n_rows, uint8_t *counts) {
    seed = mix(seed);
    for (int64_t i = 0; i < n_draws; i++) {
        /* The upper 32 bits of a 96-bit product, so that no row is favoured. */
        uint64_t bits = mix(seed + (uint64_t)i * 0x9e3779b97f4a7c15);
        counts[((bits >> 32) * n_rows + ((bits & UINT32_MAX) * n_rows >> 32)) >> 32]++;
    }
}

#endif
