/* A block is up to LANES columns that are searched together, one per lane.
 *
 * Whatever their type and layout, the vector routes see the cells as floats in the same order, with
 * NaN for missing. A float holds any cell of a narrow type. A cell of a wide type has a pivot taken
 * from it and is then rounded; a lane in which that might merge two values is *lossy*. */
#pragma once

#include "base/simd.h"
#include "search/node.h"

typedef struct {
    vi used;       /* the lanes that hold a column */
    vi lossy;      /* equal floats may be different values */
    vi lossy_zero; /* even floats of 0 may be */
    double pivots[LANES];
    const query *query;
    int32_t first, n_lanes; /* positions among the features searched */
    bool adjacent;          /* one load can take a row's cells */
    bool wide;
} block;

static inline const fs_column *lane_column(const block *p, int lane) {
    return column_at(p->query, p->first + lane);
}

/* Opens the next block of the `n_left` columns from `first` on. Blocks are evenly filled, since a
 * nearly empty one would wait on its own counters. */
INLINE void open_block(block *p, const query *q, int32_t first, int32_t n_left) {
    int32_t n_blocks = (n_left + LANES - 1) / LANES,
            n_lanes = n_blocks == 1 ? n_left : (n_left + n_blocks - 1) / n_blocks;
    const table_column *start = &q->table->columns[feature_at(q, first)];
    *p = (block){lane_numbers() < n_lanes, .query = q, .first = first, .n_lanes = n_lanes};
    if (q->by_rank) return;
    bool adjacent = start->n_adjacent >= n_lanes && !start->cells.swapped;
    for (int lane = 1; q->features && adjacent && lane < n_lanes; lane++) {
        const table_column *next = &q->table->columns[q->features[first + lane]];
        adjacent = next->run == start->run && next->n_adjacent == start->n_adjacent - lane;
    }
    p->adjacent = adjacent;
    for (int lane = 0; lane < (adjacent ? 1 : n_lanes); lane++)
        p->wide |= is_wide_type(lane_column(p, lane)->type);
}

/* The key of a cell, from its float in a lane that is not lossy. */
static inline uint64_t float_to_key(const block *p, int lane, float x) {
    return double_to_key(x + p->pivots[lane], lane_column(p, lane)->type);
}
