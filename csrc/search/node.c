/* Making a node, setting it to some rows, and summarising its children. */
#include "search/node.h"

#include <stdlib.h>

#include "search/binned/branch.h"
#include "search/heritage.h"

fs_node *fs_node_new(fs_isa cap) {
    fs_node *node = malloc(sizeof *node);
    if (node) *node = (fs_node){.kernels = kernels_for(fs_usable_isa(cap))};
    return node;
}

static void free_measurement(measurement *m) {
    buffer_free(&m->logs.entries);
    free_buffers(&m->per_row, sizeof m->per_row);
    free_buffers(&m->scratch, sizeof m->scratch);
}

void fs_node_free(fs_node *node) {
    if (!node) return;
    for (int32_t i = 0; i < node->n_workers; i++) {
        buffer_free(&node->workers[i].logs.entries);
        free_buffers(&node->workers[i].scratch, sizeof node->workers[i].scratch);
    }
    free(node->workers);
    free_heritages(node);
    free_measurement(&node->own);
    free_measurement(&node->child);
    free_buffers(&node->scratch, sizeof node->scratch);
    free(node);
}

const fs_criterion_info *fs_describe_criterion(fs_criterion code) {
    const kernels *any = kernels_for(FS_PORTABLE);
    return (unsigned)code < any->n_criteria ? &any->criteria[code]->info : NULL;
}

static fs_status check_objective(const fs_objective *o, const criterion *c) {
    if (o->n_rows < 1 || o->n_rows > FS_MAX_ROWS || !(o->targets || o->sparse_targets) ||
        o->n_targets < 1 || o->n_classes < 0)
        return FS_BAD_ARGUMENT;
    if ((c->info.n_targets && o->n_targets != c->info.n_targets) ||
        (c->is_valid && !c->is_valid(o)) ||
        (c->info.classifies && o->n_targets > 1 && !o->n_classes) ||
        (o->sparse_targets && !c->is_opaque))
        return FS_BAD_CRITERION;
    for (int32_t t = 0; !o->sparse_targets && t < o->n_targets; t++) {
        if (!is_valid_column(&o->targets[t])) return FS_BAD_COLUMN;
        if (c->info.classifies && is_float_type(o->targets[t].type)) return FS_BAD_CRITERION;
    }
    if (o->weights && !is_valid_column(o->weights)) return FS_BAD_COLUMN;
    return o->min_rows_leaf >= 0 && o->min_weight_leaf >= 0 ? FS_OK : FS_BAD_LIMIT;
}

fs_status set_objective(fs_node *node, const fs_objective *objective) {
    fs_objective *own = &node->own.objective;
    if (!objective) return FS_BAD_ARGUMENT;
    if (objective->size == sizeof *own)
        *own = *objective;
    else if (objective->size == offsetof(fs_objective, reg_alpha)) /* that of the first release */
        memcpy(memset(own, 0, sizeof *own), objective, offsetof(fs_objective, reg_alpha));
    else
        return FS_BAD_SIZE;
    if ((unsigned)own->criterion >= node->kernels->n_criteria) return FS_BAD_CRITERION;
    node->own.stats.criterion = node->kernels->criteria[own->criterion];
    return check_objective(own, node->own.stats.criterion);
}

void unset_node(fs_node *node) {
    node->own.state = UNSET;
    node->n_results = 0;
    fs_heritage_free(node, node->known);
    node->known = NULL;
}

fs_status restore_node(fs_node *node) {
    if (node->own.state == SEARCHABLE) return FS_OK;
    if (node->own.state == UNSET) return FS_NODE_NOT_READY;
    return node->kernels->measure(&node->own, node->given_rows, node->n_given_rows, STATISTICS);
}

/* Fields that were just written are read back sooner one by one than by a wide copy. */
static void copy_summary(const fs_summary *from, fs_summary *to) {
    to->n_rows = from->n_rows, to->weight = from->weight, to->impurity = from->impurity;
    to->pure = from->pure, to->n_values = from->n_values;
    to->values = from->values, to->labels = from->labels;
}

fs_status fs_node_set(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                      int64_t n_rows, fs_summary *summary) {
    if (!node) return FS_BAD_ARGUMENT;
    unset_node(node);
    TRY(set_objective(node, objective));
    if (rows && (n_rows < 1 || n_rows > FS_MAX_ROWS)) return FS_BAD_ARGUMENT;
    node->given_rows = rows;
    node->n_given_rows = rows ? n_rows : objective->n_rows;
    TRY(node->kernels->measure(&node->own, rows, node->n_given_rows, STATISTICS_IF_IMPURE));
    if (summary) copy_summary(&node->own.summary, summary);
    return FS_OK;
}

static void summarise_counts(const fs_node *node, const int64_t *left_counts, bool left,
                             fs_summary *out, double *values) {
    const statistics *stats = &node->own.stats;
    if (stats->is_boosted) {
        int64_t own[N_SUMS];
        for (int s = 0; s < N_SUMS; s++)
            own[s] = left ? left_counts[s] : stats->total[s] - left_counts[s];
        summarise_sums(stats, own, out, values);
        return;
    }
    side group = {0, values};
    for (int32_t c = 0; c < stats->n_dims; c++) {
        values[c] = (double)(left ? left_counts[c] : stats->total[c] - left_counts[c]);
        group.weight += values[c];
    }
    double cost = stats->criterion->cost(stats->n_dims, group);
    out->n_rows = (int64_t)group.weight;
    out->weight = group.weight * stats->weight_unit;
    out->impurity = stats->criterion->report(stats, cost, group.weight);
    out->pure = values[commonest_class(stats->n_dims, values)] == group.weight;
    for (int32_t c = 0; c < stats->n_dims; c++) values[c] /= group.weight;
}

/* A side is measured on its own scale, since it may be far lighter or narrower than its parent.
 * It borrows the parent's per-row memory, which would otherwise be needed twice. */
static fs_status summarise_rows(fs_node *node, row_set rows, fs_summary *out, double *values) {
    measurement *child = &node->child;
    child->objective = node->own.objective;
    child->stats.criterion = node->own.stats.criterion;
    child->per_row = node->own.per_row;
    fs_status status =
        node->kernels->measure(child, rows.list + rows.first, rows.count, SUMMARY_ONLY);
    node->own.per_row = child->per_row;
    child->per_row = (struct per_row){0};
    node->own.state = SUMMARISED;
    TRY(status);

    const fs_summary *own = &child->summary, *parent = &node->own.summary;
    *out = *own;
    for (int32_t v = 0, next = 0; v < parent->n_values; v++) {
        bool has = next < own->n_values && (!own->labels || own->labels[next] == parent->labels[v]);
        values[v] = has ? own->values[next++] : 0;
    }
    return FS_OK;
}

fs_status fs_node_children(fs_node *node, const fs_table *table, int32_t index,
                           fs_summary children[2], double *values) {
    if (!node || !children || !values) return FS_BAD_ARGUMENT;
    if (index < 0 || index >= node->n_results) return FS_NODE_NOT_READY;
    const result *found = (result *)node->scratch.results.data + index;
    if (found->split.rule == FS_NO_SPLIT) return FS_NODE_NOT_READY;

    row_set all = some_rows(node->own.stats.rows, 0, node->own.summary.n_rows), sides[2] = {{0}};
    if (!found->left_counts) {
        uint32_t *rows = RESERVE(node->scratch.divided_rows, uint32_t, all.count);
        if (!rows) return FS_NO_MEMORY;
        int64_t n_left;
        TRY(divide_rows(table, &found->split, all, rows, rows + all.count - 1, -1, &n_left));
        sides[0] = (row_set){rows, 0, n_left};
        sides[1] = (row_set){rows, n_left, all.count - n_left};
    }
    for (int s = 0; s < 2; s++) {
        double *own_values = values + s * node->own.summary.n_values;
        if (found->left_counts)
            summarise_counts(node, found->left_counts, s == 0, &children[s], own_values);
        else
            TRY(summarise_rows(node, sides[s], &children[s], own_values));
        children[s].n_values = node->own.summary.n_values;
        children[s].values = own_values;
        children[s].labels = node->own.summary.labels;
    }
    return FS_OK;
}
