/* Drawing rows with replacement. */
#pragma once

#include "base/common.h"

/* A saved forest keeps only its seeds, so the draws for a seed must never change. */
static inline uint64_t draw_bits(uint64_t seed, int64_t index) {
    return mix(mix(seed) + (uint64_t)index * 0x9e3779b97f4a7c15);
}

/* Adds how often each of `n_rows` rows comes up in the draws from `first` to `end` to `counts`,
 * which must be able to hold that. */
static inline void count_draws(uint64_t seed, int64_t first, int64_t end, uint32_t n_rows,
                               uint8_t *counts) {
    for (int64_t i = first; i < end; i++) {
        /* The upper 32 bits of a 96-bit product, so that no row is favoured. */
        uint64_t bits = draw_bits(seed, i);
        counts[((bits >> 32) * n_rows + ((bits & UINT32_MAX) * n_rows >> 32)) >> 32]++;
    }
}
