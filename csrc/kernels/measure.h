/* From targets and weights to a node's statistics and summary. */
#ifndef FS_MEASURE_H
#define FS_MEASURE_H

#include "../criteria.h"
#include "../sort.h"
#include "fixed_point.h"
#include "row_vectors.h"

enum { MAX_WHOLE_WEIGHT = 1 << 30 }; /* of a node whose weights are used as they are */

/* The weights of the rows that have any, scaled to a total in [2^61, 2^62). */
typedef struct {
    cell *values; /* NULL if all are equal, and then each counts as one unit */
    double total, lightest;
    bool whole; /* instead they are small integers, already as amounts of a unit apiece */
} weights;

static weights scale_weights(fs_node *node, cell *w, int64_t n, range r) {
    statistics *stats = &node->stats;
    stats->weight_unit = r.high;
    stats->weighted = r.low != r.high;
    node->summary.weight = (double)n * r.high;
    if (!stats->weighted) return (weights){0};

    /* Scaling takes two steps, since the sum of the given weights may overflow. */
    double shrink = power_of_two(-exponent_of(r.high));
    careful_sum sum = {0};
    for (int64_t i = n; i < padded(n); i++) w[i].real = 0;
    for (int64_t i = 0; i < n; i += SUM_LANES) ADD_CAREFULLY(sum, *(quad *)&w[i] * shrink);
    double total = careful_total(&sum), scale = fixed_scale(total);
    for (int64_t i = 0; i < n; i++) /* only a hessian can be 0 here */
        w[i].real = MAX(w[i].real * shrink, w[i].real > 0 ? LIGHTEST_WEIGHT : 0) * scale;
    weights scaled = (weights){w, total * scale, MAX(r.low * shrink, LIGHTEST_WEIGHT) * scale};
    stats->weight_unit = FIXED_ONE / scale / shrink;
    node->summary.weight = total / shrink;
    return scaled;
}

/* Class weights such as a bootstrap's need no scaling. */
static bool are_whole(const fs_node *node, const cell *w, int64_t n, range r) {
    if (!node->stats.classes || r.low == r.high || r.high > UINT8_MAX) return false;
    int64_t total = 0;
    for (int64_t i = 0; i < n; i++) {
        if (w[i].real != (int32_t)w[i].real) return false;
        total += (int32_t)w[i].real;
    }
    return total < MAX_WHOLE_WEIGHT;
}

static weights count_weights(fs_node *node, cell *w, int64_t n) {
    int64_t total = 0;
    for (int64_t i = 0; i < n; i++) total += w[i].amount = (int32_t)w[i].real * FIXED_ONE;
    node->summary.weight = (double)(total / FIXED_ONE);
    node->stats.weighted = true;
    return (weights){w, .whole = true};
}

INLINE fs_status read_weights(fs_node *node, row_set rows, weights *out) {
    statistics *stats = &node->stats;
    stats->rows = rows;
    stats->weight_unit = 1;
    node->summary.weight = (double)rows.count;
    *out = (weights){0};
    if (!node->objective.weights) return FS_OK;

    cell *w = RESERVE(node->per_row.weights, cell, padded(rows.count) + LANES);
    if (!w) return FS_NO_MEMORY;
    range r = read_numbers(node->objective.weights, rows, w);
    if (!r.finite || r.low < 0) return FS_BAD_WEIGHT;
    if (r.high == 0) return FS_NO_WEIGHT;
    int64_t n = rows.count;
    if (r.low == 0) {
        uint32_t *kept = RESERVE(node->scratch.kept_rows, uint32_t, rows.count);
        if (!kept) return FS_NO_MEMORY;
        r.low = r.high;
        n = 0;
        for (int64_t i = 0; i < rows.count; i++) {
            double weight = w[i].real, positive = weight > 0 ? weight : r.high;
            kept[n] = (uint32_t)row_at(rows, i);
            w[n].real = weight;
            r.low = MIN(r.low, positive);
            n += weight > 0;
        }
        stats->rows = (row_set){kept, 0, n};
    }
    *out = are_whole(node, w, n, r) ? count_weights(node, w, n) : scale_weights(node, w, n, r);
    return FS_OK;
}

/* The most that rounding to one limb changes a weight. The lightest are raised to one amount. */
static inline double worst_rounding(weights w) { return w.lightest < 1 ? 1 : 0.5; }

/* The limbs that let a side's weight be compared with `min_weight_leaf`. */
static int32_t limbs_for_limit(const fs_node *node, weights w) {
    if (!w.values || !node->objective.min_weight_leaf) return 1;
    int64_t n = node->stats.rows.count;
    double limit = node->objective.min_weight_leaf / node->stats.weight_unit * FIXED_ONE;
    return limbs_needed(worst_rounding(w) / MAX(w.lightest, limit / (double)n), 2 * ROOT_ALLOWANCE,
                        n);
}

/* The tie scale of several targets is the sum of their own. It is capped, so that a huge target
 * that no cut improves cannot hide what a small one gains. */
typedef struct {
    double sum, least;
} target_scales;

static inline void add_scale(target_scales *all, double scale) {
    all->sum += scale;
    if (scale > 0 && (!all->least || scale < all->least)) all->least = scale;
}

static inline double joint_scale(target_scales all) { return MIN(all.sum, 1e8 * all.least); }

static inline bool needs_statistics(const statistics *stats, detail wanted) {
    return wanted == STATISTICS || (wanted == STATISTICS_IF_IMPURE && !stats->pure);
}

#include "measure_classes.h"
#include "measure_numbers.h"
#include "measure_sums.h"
/* These come last, as they build on those above. */
#include "measure_codes.h"
#include "measure_counts.h"
#include "measure_medians.h"

static fs_status measure_generally(fs_node *node, row_set rows, detail wanted) {
    statistics *stats = &node->stats;
    int32_t n_copies = stats->n_copies;
    if (rows.list && !are_rows_below(rows.list + rows.first, rows.count, node->objective.n_rows))
        return FS_BAD_ROW;
    if (n_copies > 1) TRY(copy_rows(node, &rows));
    stats->weighted = false;
    weights w;
    TRY(read_weights(node, rows, &w));
    node->summary.n_rows = n_copies > 1 ? stats->rows.count / n_copies : stats->rows.count;
    if (n_copies > 1) node->summary.weight /= n_copies;
    stats->whole = w.whole || !stats->weighted;
    switch (criteria[stats->criterion].targets) {
    case CLASSES: return measure_classes(node, w, wanted);
    case COUNTS: return measure_counts(node, w, wanted);
    case MEDIANS: return measure_medians(node, w, wanted);
    case GRADIENTS: return measure_newton(node, w, wanted);
    case PLAIN_SUMS: return measure_custom(node, w, wanted);
    default: return measure_numbers(node, w, wanted);
    }
}

/* Doubles have lost the last digits of huge integer targets, but have shown where their centres
 * lie. Measured again from there, the targets keep the digits in which they differ. */
static fs_status measure_from_centres(fs_node *node, row_set rows, detail wanted) {
    int32_t n_targets = node->objective.n_targets;
    double *shifts = RESERVE(node->scratch.shifts, double, n_targets);
    if (!shifts) return FS_NO_MEMORY;
    const double *centres = node->scratch.values.data;
    for (int32_t t = 0; t < n_targets; t++)
        shifts[t] = has_long_integers(&node->objective.targets[t]) ? trunc(centres[t]) : 0;
    node->stats.shifts = shifts;
    return measure_generally(node, rows, wanted);
}

static fs_status measure(fs_node *node, const uint32_t *list, int64_t n_rows, detail wanted) {
    const fs_objective *objective = &node->objective;
    statistics *stats = &node->stats;
    if (n_rows < 1) return FS_BAD_ARGUMENT;
    const row_set rows = stats->rows = (row_set){list, 0, n_rows};
    stats->criterion = objective->criterion;
    stats->classes = criteria[stats->criterion].targets == CLASSES;
    stats->screened = criteria[stats->criterion].screened;
    stats->counting = stats->is_rounded = false;
    stats->class_order = NULL;
    stats->shifts = NULL;
    stats->logs = NULL;
    stats->score = NULL;
    stats->ranked = NULL;
    stats->ridge = 0;
    int32_t n_copies = stats->n_copies = stats->classes ? objective->n_targets : 1;
    stats->min_rows = CLAMP(objective->min_rows_leaf, 1, FS_MAX_ROWS) * n_copies;
    bool done = false;
    if (n_rows == 1 && list && objective->criterion == FS_SQUARED_ERROR && wanted != STATISTICS)
        done = summarise_row(node, *list);
    if (has_small_codes(objective, stats)) TRY(measure_codes(node, wanted, &done));
    if (!done) TRY(measure_generally(node, rows, wanted));
    if (stats->is_rounded) TRY(measure_from_centres(node, rows, wanted));
    node->summary.pure = stats->pure;
    node->summary.n_values = stats->n_terms;
    node->summary.values = node->scratch.values.data;
    node->state = needs_statistics(stats, wanted) ? SEARCHABLE : SUMMARISED;
    if (node->state == SUMMARISED) return FS_OK;

    if (stats->rows_slot >= 0) add_channel(stats, (channel){.base = stats->rows_slot});
    /* The slack lets three weights of 0.1 meet a limit of 0.3. */
    double limit = n_copies * objective->min_weight_leaf / stats->weight_unit *
                   (objective->weights || stats->criterion == FS_NEWTON ? 1 - TIE_TOLERANCE : 1);
    double least = stats->weighted ? (stats->whole ? 1 : 0x1p-1022) : (double)stats->min_rows;
    /* Rows without curvature have the least amount there is. Alone, they would divide by it. */
    if (stats->criterion == FS_NEWTON && stats->weighted && stats->ridge == 0)
        least = (double)(n_rows + 1) / FIXED_ONE * pow(stats->limb_step, stats->n_limbs - 1);
    stats->min_weight = MAX(limit, least);
    return FS_OK;
}

#endif
