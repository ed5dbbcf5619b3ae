/* From targets and weights to a node's statistics and summary. */
#pragma once

#include "targets/codes.h"

static fs_status measure_generally(measurement *node, const uint32_t *list, int64_t n_rows,
                                   detail wanted) {
    statistics *stats = &node->stats;
    const row_set rows = {list, 0, n_rows};
    if (rows.list && !are_rows_below(rows.list + rows.first, rows.count, node->objective.n_rows))
        return FS_BAD_ROW;
    if (rows.count * stats->n_labels > FS_MAX_ROWS) return FS_NO_MEMORY;
    stats->weighted = false;
    weights w;
    TRY(read_weights(node, rows, &w));
    node->summary.n_rows = stats->rows.count;
    stats->whole = w.whole || !stats->weighted;
    return stats->criterion->measure(node, w, wanted);
}

/* Doubles have lost the last digits of huge integer targets, but have shown where their centres
 * lie. Measured again from there, the targets keep the digits in which they differ. */
static fs_status measure_from_centres(measurement *node, const uint32_t *list, int64_t n_rows,
                                      detail wanted) {
    int32_t n_targets = node->objective.n_targets;
    double *shifts = RESERVE(node->scratch.shifts, double, n_targets);
    if (!shifts) return FS_NO_MEMORY;
    const double *centres = node->scratch.values.data;
    for (int32_t t = 0; t < n_targets; t++)
        shifts[t] = has_long_integers(&node->objective.targets[t]) ? trunc(centres[t]) : 0;
    node->stats.shifts = shifts;
    return measure_generally(node, list, n_rows, wanted);
}

/* Measures the rows under the node's objective. `stats.criterion` must be set to match that. */
static fs_status measure(measurement *node, const uint32_t *list, int64_t n_rows, detail wanted) {
    const fs_objective *objective = &node->objective;
    statistics *stats = &node->stats;
    if (n_rows < 1) return FS_BAD_ARGUMENT;
    stats->rows.list = list;
    stats->rows.count = n_rows;
    const criterion *c = stats->criterion;
    stats->objective = objective;
    node->summary.n_values = stats->n_scored = 0;
    stats->classes = c->info.classifies;
    stats->screened = c->screening;
    stats->is_isotropic = c->screening && c->screening->is_isotropic;
    stats->counting = stats->is_rounded = stats->is_exact = stats->is_boosted = false;
    stats->class_order = NULL;
    stats->shifts = NULL;
    stats->logs = NULL;
    stats->ranked = NULL;
    stats->lambda = stats->penalty = stats->min_weight = 0;
    const int32_t n_labels = stats->n_labels = stats->classes ? objective->n_targets : 1;
    stats->min_rows = CLAMP(objective->min_rows_leaf, 1, FS_MAX_ROWS);
    bool done = false;
    if (n_rows == 1 && list && c->summarise_row && wanted != STATISTICS)
        done = c->summarise_row(node, *list);
    if (has_small_codes(objective, stats)) TRY(measure_codes(node, wanted, &done));
    if (!done) TRY(measure_generally(node, list, n_rows, wanted));
    if (stats->classes && c->finish_classes) TRY(c->finish_classes(node, wanted));
    if (stats->is_rounded) TRY(measure_from_centres(node, list, n_rows, wanted));
    node->summary.pure = stats->pure;
    if (!node->summary.n_values) node->summary.n_values = stats->n_dims;
    node->summary.values = node->scratch.values.data;
    node->state = needs_statistics(stats, wanted) ? SEARCHABLE : SUMMARISED;
    if (node->state == SUMMARISED) return FS_OK;

    if (stats->rows_slot >= 0) add_addend(stats, (addend){.base = stats->rows_slot});
    /* The slack lets three weights of 0.1 meet a limit of 0.3. */
    double limit = n_labels * objective->min_weight_leaf / stats->weight_unit *
                   (objective->weights || c->has_hessians ? 1 - TIE_TOLERANCE : 1);
    double least =
        stats->weighted ? (stats->whole ? 1 : 0x1p-1022) : (double)stats->min_rows * n_labels;
    stats->min_weight = MAX(limit, stats->min_weight ? stats->min_weight : least);
    return FS_OK;
}
