/* Sorting every lane at once, by a bitonic network. It has no branches that depend on the data. */
#pragma once

#include "base/simd.h"

enum { NETWORK_GROUP = 8 }; /* rows that are held in registers together */

INLINE void order_pair(vi *low, vi *high) {
    vi a = *low, b = *high;
    *low = min_ints(a, b);
    *high = max_ints(a, b);
}

/* Orders the rows of a group whose numbers differ by the bits of `mask`. */
INLINE void order_stage(vi *group, int mask) {
    _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_GROUP; i++) if (i < (i ^ mask))
        order_pair(&group[i], &group[i ^ mask]);
}

INLINE void order_groups(vi *rows, int32_t n_groups, bool from_scratch) {
    for (vi *at = rows; at < rows + n_groups * NETWORK_GROUP; at += NETWORK_GROUP) {
        vi group[NETWORK_GROUP];
        _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_GROUP; i++) group[i] = at[i];
        if (from_scratch) {
            order_stage(group, 1);
            order_stage(group, 3);
            order_stage(group, 1);
        }
        order_stage(group, from_scratch ? 7 : 4);
        order_stage(group, 2);
        order_stage(group, 1);
        _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_GROUP; i++) at[i] = group[i];
    }
}

/* Orders the groups whose numbers differ by the bits of `mask`, of which `top` is the highest. A
 * group past the end would hold the greatest values, so it needs no comparing. */
INLINE void order_across(vi *rows, int32_t n_groups, int32_t top, int32_t mask, bool mirrored) {
    for (int32_t high = top; high < n_groups; high = (high + 1) | top) {
        vi *a = rows + (high ^ mask) * NETWORK_GROUP, *b = rows + high * NETWORK_GROUP;
        _Pragma("GCC unroll 8") for (int i = 0; i < NETWORK_GROUP; i++)
            order_pair(&a[i], &b[mirrored ? NETWORK_GROUP - 1 - i : i]);
    }
}

static void network_sort(vi *rows, int32_t n_groups) {
    order_groups(rows, n_groups, true);
    for (int32_t half = 1; half < n_groups; half *= 2) {
        order_across(rows, n_groups, half, 2 * half - 1, true);
        for (int32_t gap = half / 2; gap; gap /= 2) order_across(rows, n_groups, gap, gap, false);
        order_groups(rows, n_groups, false);
    }
}
