/* Taking a node's rule from a tree that was grown before.
 *
 * The rule is evaluated by writing each row's side to a column of 0 and 1, and searching that
 * column. So its gain, the leaf limits and the constraints all mean what they do in any other
 * search. */
#pragma once

#include "base/common.h"
#include "tree/nodes.h"

typedef struct {
    uint8_t *cells; /* per row. Threads write only those of their own nodes. */
    fs_table *table;
} side_column;

static fs_status open_sides(side_column *sides, int64_t n_rows) {
    if (!(sides->cells = calloc((size_t)n_rows, 1))) return FS_NO_MEMORY;
    return fs_table_new(&(fs_column){sides->cells, 1, FS_UINT8}, 1, n_rows, &sides->table);
}

static void close_sides(side_column *sides) {
    fs_table_free(sides->table);
    free(sides->cells);
}

static fs_split planned_split(const tree_arrays *plan, int32_t at) {
    fs_split split = {plan->rule[at], plan->feature[at], plan->missing_left[at],
                      plan->threshold[at]};
    if (plan->limit) split.limit.integer = split.lower.integer = plan->limit[at];
    if (split.rule != FS_LEVELS) return split;
    const int64_t *ends = plan->level_ends + 2 * (int64_t)at, start = at ? ends[-1] : 0;
    split.levels = plan->levels + start;
    split.n_left_levels = (int32_t)(ends[0] - start);
    split.n_right_levels = (int32_t)(ends[1] - ends[0]);
    return split;
}
