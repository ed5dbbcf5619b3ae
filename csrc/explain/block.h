/* A block of rows as vector lanes, and the side that each takes at a node. */
#pragma once

#include "base/simd.h"
#include "explain/plan.h"
#include "table/cells.h"

typedef struct {
    const walk_rows *rows;
    int64_t first, n_rows;
    int64_t width; /* in vectors; spare lanes repeat the last row */
    /* Each has `width` vectors per slot. */
    vd *numbers;       /* NaN if missing */
    vbits *level_bits; /* the bit that a mask has for the cell, or 0 */
} row_block;

INLINE int64_t row_of_lane(const row_block *b, int64_t lane) {
    return b->rows->start + b->first + MIN(lane, b->n_rows - 1);
}

INLINE fs_value cell_in(const walk_rows *rows, const fs_column *column, int32_t feature,
                        int64_t row) {
    return rows->sparse ? read_sparse_cell(rows->sparse, row, feature) : read_cell(column, row);
}

INLINE int32_t level_of(double x, int32_t n_levels) {
    return value_to_level((fs_value){.real = x}, FS_FLOAT64, n_levels);
}

static void read_block(const row_block *b, const shap_plan *plan) {
    const walk_rows *rows = b->rows;
    for (int32_t slot = 0; slot < plan->n_slots; slot++) {
        const int32_t feature = plan->slots[slot].feature;
        const fs_column column = column_of_rows(rows, feature);
        const uint8_t *missing = rows->masks ? rows->masks[feature] : NULL;
        double *numbers = (double *)(b->numbers + slot * b->width);
        uint64_t *bits = (uint64_t *)(b->level_bits + slot * b->width);
        for (int64_t i = 0; i < b->width * HALF_LANES; i++) {
            const int64_t row = row_of_lane(b, i);
            numbers[i] = missing && missing[row]
                             ? NAN
                             : value_to_double(cell_in(rows, &column, feature, row), column.type);
        }
        for (int64_t i = 0; plan->slots[slot].has_masks && i < b->width * HALF_LANES; i++) {
            const int32_t level = level_of(numbers[i], LEVELS_IN_MASK);
            bits[i] = level < LEVELS_IN_MASK ? (uint64_t)1 << level : 0;
        }
    }
}

/* Rounding keeps order, so only cells that round to the same double as the limit are in doubt. */
static void settle_ties(const row_block *b, const fs_tree *tree, const fork_plan *fork,
                        uint64_t *left) {
    const double *numbers = (const double *)(b->numbers + fork->slot * b->width);
    for (int64_t i = 0; i < b->width * HALF_LANES; i++) {
        if (numbers[i] != fork->threshold) continue;
        const fs_split split = split_at(tree, fork->node);
        const fs_column column = column_of_rows(b->rows, split.feature);
        const fs_value cell = cell_in(b->rows, &column, split.feature, row_of_lane(b, i));
        left[i] = -(uint64_t)goes_left(&split, cell, column.type);
    }
}

static void look_up_levels(const row_block *b, const fs_tree *tree, const fork_plan *fork,
                           uint64_t *left) {
    const double *numbers = (const double *)(b->numbers + fork->slot * b->width);
    const fs_split split = split_at(tree, fork->node);
    int32_t count;
    const int32_t *levels = listed_levels(&split, &count);
    for (int64_t i = 0; i < b->width * HALF_LANES; i++)
        left[i] = -(uint64_t)(contains(levels, count, level_of(numbers[i], INT32_MAX)) !=
                              fork->missing_left);
}

/* Sets the lanes whose cells go left. `width` is the block's. */
INLINE void find_sides(const row_block *b, const fs_tree *tree, const fork_plan *fork, vbits *left,
                       int64_t width) {
    const vd *numbers = b->numbers + fork->slot * width;
    const vbits *bits = b->level_bits + fork->slot * width;
    const uint64_t missing_left = -(uint64_t)fork->missing_left;
    if (fork->test == BY_LEVELS) {
        look_up_levels(b, tree, fork, (uint64_t *)left);
    } else if (fork->test == BY_MASK) {
        const uint64_t mask = fork->mask;
        for (int64_t r = 0; r < width; r++) left[r] = (vbits)((bits[r] & mask) != 0) ^ missing_left;
    } else {
        const vd threshold = all_lanes(fork->threshold);
        for (int64_t r = 0; r < width; r++)
            left[r] = (vbits)(numbers[r] <= threshold) |
                      (~(vbits)(numbers[r] > threshold) & missing_left);
        if (fork->test == BY_LIMIT) settle_ties(b, tree, fork, (uint64_t *)left);
    }
}
