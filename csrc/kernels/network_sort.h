/* Sorting every lane at once, by a bitonic network. It has no branches that depend on the data. */
#ifndef FS_NETWORK_SORT_H
#define FS_NETWORK_SORT_H

#include "simd.h"

enum { NETWORK_BLOCK = 8 }; /* rows that are held in registers together */

INLINE void order_pair(vi *low, vi *high) {
    vi a = *low, b = *high;
    *low = lesser_int(a, b);
    *high = greater_int(a, b);
}

/* Orders the rows of a block whose numbers differ by the bits of `mask`. */
INLINE void order_stage(vi *block, int mask) {
    _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_BLOCK; i++) if (i < (i ^ mask))
        order_pair(&block[i], &block[i ^ mask]);
}

INLINE void order_blocks(vi *rows, int32_t n_blocks, bool from_scratch) {
    for (vi *at = rows; at < rows + n_blocks * NETWORK_BLOCK; at += NETWORK_BLOCK) {
        vi block[NETWORK_BLOCK];
        _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_BLOCK; i++) block[i] = at[i];
        if (from_scratch) {
            order_stage(block, 1);
            order_stage(block, 3);
            order_stage(block, 1);
        }
        order_stage(block, from_scratch ? 7 : 4);
        order_stage(block, 2);
        order_stage(block, 1);
        _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_BLOCK; i++) at[i] = block[i];
    }
}

/* Orders the blocks whose numbers differ by the bits of `mask`, of which `top` is the highest. A
 * block past the end would hold the greatest values, so it needs no comparing. */
INLINE void order_across(vi *rows, int32_t n_blocks, int32_t top, int32_t mask, bool mirrored) {
    for (int32_t high = top; high < n_blocks; high = (high + 1) | top) {
        vi *a = rows + (high ^ mask) * NETWORK_BLOCK, *b = rows + high * NETWORK_BLOCK;
        _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_BLOCK; i++)
            order_pair(&a[i], &b[mirrored ? NETWORK_BLOCK - 1 - i : i]);
    }
}

static void network_sort(vi *rows, int32_t n_blocks) {
    order_blocks(rows, n_blocks, true);
    for (int32_t half = 1; half < n_blocks; half *= 2) {
        order_across(rows, n_blocks, half, 2 * half - 1, true);
        for (int32_t gap = half / 2; gap; gap /= 2) order_across(rows, n_blocks, gap, gap, false);
        order_blocks(rows, n_blocks, false);
    }
}

#endif
