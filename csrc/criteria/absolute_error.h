/* Absolute error. A median is not a sum, so the targets are ranked, and measured from their median.
 * search/medians.c finds the gains. */
#pragma once

#include "base/sort.h"
#include "targets/numbers.h"

/* The weighted median of sorted rows: midway between two values where the weight divides evenly. */
static double find_median(const ranked_target *rows, int64_t n, double *lower) {
    double total = 0, total_error = 0, passed = 0, error = 0;
    for (int64_t i = 0; i < n; i++) TWO_SUM(double, total, total_error, rows[i].weight);
    for (int64_t i = 0;; i++) {
        TWO_SUM(double, passed, error, rows[i].weight);
        double excess = (2 * passed - total) + (2 * error - total_error), slack = 0x1p-51 * total;
        if (excess < -slack && i + 1 < n) continue;
        *lower = rows[i].distance;
        return excess > slack || i + 1 == n || rows[i + 1].distance == *lower
                   ? *lower
                   : *lower / 2 + rows[i + 1].distance / 2;
    }
}

/* How far from the median the nearest quarter of the weight lies. Outliers add to the cost but not
 * to the gains, so ties are measured by this instead. */
static double middle_spread(const ranked_target *rows, int64_t n, double weight) {
    double low = 0, passed = 0;
    for (int64_t i = 0; i < n; i++) {
        if (passed < 0.375 * weight) low = rows[i].distance;
        if ((passed += rows[i].weight) >= 0.625 * weight) return MIN(-low, rows[i].distance);
    }
    return 0;
}

static fs_status measure_medians(measurement *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    int32_t n_targets = node->objective.n_targets;
    cell *all;
    spread *spreads;
    ranked_target *ranked = RESERVE(node->per_row.ranked, ranked_target, n_targets * n);
    uint32_t *ranks = RESERVE(node->per_row.slots, uint32_t, n_targets *n);
    item *items = RESERVE(node->per_row.limbs, item, 2 * n);
    if (!ranked || !ranks || !items) return FS_NO_MEMORY;
    target_scale s;
    TRY(read_targets(node, w, wanted, &all, &spreads, &s));
    double *medians = node->scratch.values.data, cost = 0, error = 0;
    target_scales scales = {0};
    stats->weight = w.values ? w.total / FIXED_ONE : (double)n;
    for (int32_t t = 0; t < n_targets; t++) {
        const cell *y = all + t * padded(n);
        ranked_target *rows = ranked + t * n;
        for (int64_t i = 0; i < n; i++)
            items[i] = (item){double_to_key(y[i].real, FS_FLOAT64), (uint32_t)i, 0};
        sort_items(items, items + n, n);
        for (int64_t rank = 0; rank < n; rank++) {
            uint32_t i = items[rank].position;
            rows[rank] = (ranked_target){y[i].real, w.values ? w.values[i].real / FIXED_ONE : 1, i};
            ranks[t * n + i] = (uint32_t)rank;
        }
        double centre;
        medians[t] = shift_of(stats, t) + find_median(rows, n, &centre);
        stats->centre = shift_of(stats, t) + centre;
        for (int64_t rank = 0; rank < n; rank++) {
            rows[rank].distance = DISTANCE(rows[rank].distance, centre, s);
            TWO_SUM(double, cost, error, rows[rank].weight *fabs(rows[rank].distance));
        }
        add_scale(&scales, stats->weight * middle_spread(rows, n, stats->weight));
    }
    stats->cost = cost + error;
    stats->tie_scale = joint_scale(scales);
    stats->value_unit = 1 / s.scale / s.halve;
    node->summary.labels = NULL;
    node->summary.impurity = per_weight_and_target(stats, stats->cost, stats->weight);
    if (!needs_statistics(stats, wanted)) return FS_OK;

    /* The slots hold only the weights, for the leaf limits; two limbs resolve any sensible one. */
    TRY(lay_out(node, 1 + 2 * n_targets, w.values ? 2 : 1, 1));
    add_weights(stats, w, (int64_t *)items);
    stats->reach = stats->tie_scale / stats->weight;
    stats->ranked = ranked;
    stats->ranks = ranks;
    return FS_OK;
}

static const criterion absolute_error = {
    {"absolute_error"}, measure_medians, NULL, per_weight_and_target, .degree = 1};
