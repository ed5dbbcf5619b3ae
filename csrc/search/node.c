/* Making a node, and setting it to some rows. */
#include "search/node.h"

#include <stdlib.h>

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
    node->own.stats.executor = NULL;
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
    return fs_node_set_with(node, objective, rows, n_rows, NULL, summary);
}

fs_status fs_node_set_with(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                           int64_t n_rows, const fs_host *host, fs_summary *summary) {
    if (!node) return FS_BAD_ARGUMENT;
    unset_node(node);
    TRY(set_objective(node, objective));
    if (rows && (n_rows < 1 || n_rows > FS_MAX_ROWS)) return FS_BAD_ARGUMENT;
    node->own.stats.executor = host;
    node->given_rows = rows;
    node->n_given_rows = rows ? n_rows : objective->n_rows;
    TRY(node->kernels->measure(&node->own, rows, node->n_given_rows, STATISTICS_IF_IMPURE));
    if (summary) copy_summary(&node->own.summary, summary);
    return FS_OK;
}
