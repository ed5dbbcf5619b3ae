/* A node's life: making it, pointing it at rows, and summarising its children. */
#include "node.h"

#include <stdlib.h>

#include "criteria.h"

fs_node *fs_node_new(fs_isa cap) {
    fs_node *node = malloc(sizeof *node);
    if (node) *node = (fs_node){.kernels = kernels_for(fs_usable_isa(cap))};
    return node;
}

/* Frees a struct that holds nothing but buffers. */
static void free_buffers(void *buffers, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(buffer); i++) buffer_free((buffer *)buffers + i);
}

void fs_node_free(fs_node *node) {
    if (!node) return;
    for (int32_t i = 0; i < node->n_workers; i++)
        free_buffers(&node->workers[i].scratch, sizeof node->workers[i].scratch);
    free(node->workers);
    free_buffers(&node->per_row, sizeof node->per_row);
    free_buffers(&node->scratch, sizeof node->scratch);
    fs_node_free(node->child);
    free(node);
}

static bool is_valid_objective(const fs_objective *o) {
    if (!o || o->size != sizeof *o || (unsigned)o->criterion >= n_criteria) return false;
    if (o->criterion == FS_NEWTON &&
        (o->n_targets != 2 || !(o->reg_lambda >= 0) || isinf(o->reg_lambda)))
        return false;
    if (o->criterion == FS_CUSTOM && !o->score) return false;
    if (o->n_rows < 1 || o->n_rows > FS_MAX_ROWS || !o->targets || o->n_targets < 1) return false;
    bool classes = criteria[o->criterion].targets == CLASSES;
    if (classes && o->n_targets > 1 && (!o->n_classes || !criteria[o->criterion].takes_several))
        return false;
    for (const fs_column *t = o->targets; t < o->targets + o->n_targets; t++)
        if (!is_valid_column(t) || (classes && is_float_type(t->type))) return false;
    return (!o->weights || is_valid_column(o->weights)) && o->n_classes >= 0 &&
           o->min_rows_leaf >= 0 && o->min_weight_leaf >= 0;
}

fs_status restore_node(fs_node *node) {
    if (node->state == SEARCHABLE) return FS_OK;
    if (node->state == UNSET) return FS_BAD_ARGUMENT;
    return node->kernels->measure(node, node->given_rows, node->n_given_rows, STATISTICS);
}

fs_status fs_node_set(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                      int64_t n_rows, fs_summary *summary) {
    if (!node) return FS_BAD_ARGUMENT;
    node->state = UNSET;
    node->n_results = 0;
    if (!is_valid_objective(objective)) return FS_BAD_ARGUMENT;
    if (rows && (n_rows < 1 || n_rows > FS_MAX_ROWS)) return FS_BAD_ARGUMENT;
    node->objective = *objective;
    node->given_rows = rows;
    node->n_given_rows = rows ? n_rows : objective->n_rows;
    TRY(node->kernels->measure(node, rows, node->n_given_rows, STATISTICS_IF_IMPURE));
    if (summary) *summary = node->summary;
    return FS_OK;
}

static void summarise_counts(const fs_node *node, const int64_t *left_counts, bool left,
                             fs_summary *out, double *values) {
    const statistics *stats = &node->stats;
    side group = {0, values};
    for (int32_t c = 0; c < stats->n_terms; c++) {
        values[c] = (double)(left ? left_counts[c] : stats->total[c] - left_counts[c]);
        group.weight += values[c];
    }
    double cost = criteria[stats->criterion].cost(stats->n_terms, group);
    out->n_rows = (int64_t)group.weight;
    out->weight = group.weight * stats->weight_unit;
    out->impurity = class_impurity(stats, cost, group.weight);
    out->pure = cost == 0;
    for (int32_t c = 0; c < stats->n_terms; c++) values[c] /= group.weight;
}

/* A side is measured on its own scale, since it may be far lighter or narrower than its parent.
 * It borrows the parent's per-row memory, which would otherwise be needed twice. */
static fs_status summarise_rows(fs_node *node, row_set rows, fs_summary *out, double *values) {
    if (!node->child && !(node->child = fs_node_new(FS_PORTABLE))) return FS_NO_MEMORY;
    fs_node *child = node->child;
    child->objective = node->objective;
    child->parent = &node->summary;
    child->per_row = node->per_row;
    fs_status status =
        node->kernels->measure(child, rows.list + rows.first, rows.count, SUMMARY_ONLY);
    node->per_row = child->per_row;
    child->per_row = (struct per_row){0};
    node->state = SUMMARISED;
    TRY(status);

    const fs_summary *own = &child->summary, *parent = &node->summary;
    *out = *own;
    for (int32_t v = 0, next = 0; v < parent->n_values; v++) {
        bool has = next < own->n_values && (!own->labels || own->labels[next] == parent->labels[v]);
        values[v] = has ? own->values[next++] : 0;
    }
    return FS_OK;
}

fs_status fs_node_children(fs_node *node, const fs_table *table, int32_t index,
                           fs_summary children[2], double *values) {
    if (!node || !children || !values || index < 0 || index >= node->n_results)
        return FS_BAD_ARGUMENT;
    const result *found = (result *)node->scratch.results.data + index;
    if (found->split.rule == FS_NO_SPLIT) return FS_BAD_ARGUMENT;

    row_set all = some_rows(node->stats.rows, 0, node->summary.n_rows), sides[2] = {{0}};
    if (!found->left_counts) {
        uint32_t *rows = RESERVE(node->scratch.divided_rows, uint32_t, all.count);
        if (!rows) return FS_NO_MEMORY;
        int64_t n_left;
        TRY(divide_rows(table, &found->split, all, rows, rows + all.count - 1, -1, &n_left));
        sides[0] = (row_set){rows, 0, n_left};
        sides[1] = (row_set){rows, n_left, all.count - n_left};
    }
    for (int s = 0; s < 2; s++) {
        double *own_values = values + s * node->summary.n_values;
        if (found->left_counts)
            summarise_counts(node, found->left_counts, s == 0, &children[s], own_values);
        else
            TRY(summarise_rows(node, sides[s], &children[s], own_values));
        children[s].n_values = node->summary.n_values;
        children[s].values = own_values;
        children[s].labels = node->summary.labels;
    }
    return FS_OK;
}
