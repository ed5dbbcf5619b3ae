/* Summarising the two sides of a split: from the sums that the search kept, or else from their
 * rows. */
#include "base/parts.h"
#include "search/binned/branch.h"

/* The most by which rounded weights may move a class's weight on one side, as a share of it. */
#define SIDE_TOLERANCE 1e-11

/* Returns false if the side's weights were rounded too coarsely for that. */
static bool summarise_kept(const fs_node *node, const int64_t *left_sums, bool left, int64_t n_rows,
                           fs_summary *out, double *values) {
    const statistics *stats = &node->own.stats;
    int64_t own[MAX_KEPT_SLOTS];
    for (int32_t s = 0; s < (stats->is_boosted ? N_SUMS : stats->n_slots); s++)
        own[s] = left ? left_sums[s] : stats->total[s] - left_sums[s];
    if (stats->is_boosted) {
        summarise_sums(stats, own, out, values);
        return true;
    }
    side group = {0, values};
    fold(stats, own, &group);
    const double step = stats->whole ? 0 : 0x1p-32 * pow(stats->limb_step, stats->n_limbs - 1);
    int32_t n_present = 0;
    for (int32_t c = 0; c < stats->n_dims; c++) {
        if (step && values[c] &&
            values[c] * SIDE_TOLERANCE < step * (double)MIN(n_rows, stats->class_sizes[c]))
            return false;
        n_present += values[c] > 0;
    }
    double cost = stats->criterion->cost(stats->n_dims, group);
    out->n_rows = stats->counting ? (int64_t)group.weight : n_rows;
    out->weight = group.weight * stats->weight_unit;
    out->impurity = stats->criterion->report(stats, cost, group.weight);
    out->pure = n_present == 1;
    for (int32_t c = 0; c < stats->n_dims; c++) values[c] /= group.weight;
    return true;
}

/* A side is measured on its own scale, since it may be far lighter or narrower than its parent.
 * It borrows the parent's per-row memory, which would otherwise be needed twice. */
static fs_status summarise_rows(fs_node *node, row_set rows, fs_summary *out, double *values) {
    measurement *child = &node->child;
    child->objective = node->own.objective;
    child->stats.criterion = node->own.stats.criterion;
    child->stats.executor = node->own.stats.executor;
    child->per_row = node->own.per_row;
    fs_status status =
        node->kernels->measure(child, rows.list + rows.first, rows.count, SUMMARY_ONLY);
    node->own.per_row = child->per_row;
    child->per_row = (struct per_row){0};
    TRY(status);

    const fs_summary *own = &child->summary, *parent = &node->own.summary;
    *out = *own;
    for (int32_t v = 0, next = 0; v < parent->n_values; v++) {
        bool has = next < own->n_values && (!own->labels || own->labels[next] == parent->labels[v]);
        values[v] = has ? own->values[next++] : 0;
    }
    return FS_OK;
}

typedef struct {
    const fs_table *table;
    const fs_split *split;
    row_set rows;
    uint8_t *goes_right;
} siding;

static void find_part_sides(const void *arguments, int64_t first, int64_t n, void *status) {
    const siding *a = arguments;
    *(fs_status *)status =
        find_sides(a->table, a->split, some_rows(a->rows, first, n), a->goes_right + first);
}

#define SAME_STATUS(first, other) ((void)0) /* only the split can be at fault */

static fs_status measure_sides(fs_node *node, row_set all, const uint8_t *goes_right,
                               fs_summary children[2], double *values) {
    struct per_row *borrowed = &node->own.per_row;
    node->own.state = SUMMARISED;
    uint32_t *rows = RESERVE(node->scratch.divided_rows, uint32_t, all.count);
    uint32_t *spare = RESERVE(*(node->own.stats.classes ? &borrowed->slots : &borrowed->targets),
                              uint32_t, all.count + MOST_LANES);
    if (!rows || !spare) return FS_NO_MEMORY;
    list_all_rows(all, rows);
    const int64_t n_left = node->kernels->divide_sides(goes_right, rows, all.count, spare);
    TRY(summarise_rows(node, (row_set){rows, 0, n_left}, &children[0], values));
    return summarise_rows(node, (row_set){rows, n_left, all.count - n_left}, &children[1],
                          values + node->own.summary.n_values);
}

fs_status fs_node_children(fs_node *node, const fs_table *table, int32_t index,
                           fs_summary children[2], double *values) {
    if (!node || !children || !values) return FS_BAD_ARGUMENT;
    if (index < 0 || index >= node->n_results) return FS_NODE_NOT_READY;
    const result *found = (result *)node->scratch.results.data + index;
    if (found->split.rule == FS_NO_SPLIT) return FS_NODE_NOT_READY;

    const statistics *stats = &node->own.stats;
    const fs_summary *parent = &node->own.summary;
    const row_set all = some_rows(stats->rows, 0, parent->n_rows);
    uint8_t *goes_right = NULL;
    uint32_t n_right = 0;
    if (!found->left_counts || !(stats->counting || stats->is_boosted)) {
        if (!(goes_right = RESERVE(node->scratch.sides, uint8_t, all.count + MOST_LANES)))
            return FS_NO_MEMORY;
        const siding a = {table, &found->split, all, goes_right};
        fs_status status;
        WORK_IN_PARTS(stats->executor, find_part_sides, a, all.count, status, SAME_STATUS);
        TRY(status);
        for (int64_t i = 0; found->left_counts && i < all.count; i++) n_right += goes_right[i];
    }
    if (!found->left_counts ||
        !summarise_kept(node, found->left_counts, true, all.count - n_right, &children[0],
                        values) ||
        !summarise_kept(node, found->left_counts, false, n_right, &children[1],
                        values + parent->n_values))
        TRY(measure_sides(node, all, goes_right, children, values));
    for (int s = 0; s < 2; s++) {
        children[s].n_values = parent->n_values;
        children[s].values = values + s * parent->n_values;
        children[s].labels = parent->labels;
    }
    return FS_OK;
}
