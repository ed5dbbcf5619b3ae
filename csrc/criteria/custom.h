/* The caller's own score of additive statistics. */
#pragma once

#include <float.h>

#include "targets/numbers.h"

/* Nothing is known of how the statistics are used. So each has a scale of its own, and limbs enough
 * for all the digits of its smallest value. */
static fs_status measure_custom(measurement *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    int32_t n_dims = stats->n_dims = node->objective.n_targets;
    cell *all = RESERVE(node->per_row.targets, cell, n_dims * padded(n));
    double *sums = RESERVE(node->scratch.values, double, 2 * n_dims);
    if (!all || !sums) return FS_NO_MEMORY;
    double *units = sums + n_dims, least = w.values ? w.lightest : INFINITY;
    stats->pure = n == 1;
    for (int32_t t = 0; t < n_dims; t++) {
        cell *values = all + t * padded(n);
        range r;
        target_scale s;
        spread sizes;
        TRY(read_weighted(node, t, w, values, &r));
        sums[t] = sum_values(values, n, r, &s, &sizes) / s.scale;
        if (!needs_statistics(stats, wanted)) continue;
        double scale = fixed_scale(MAX(sizes.mass, 0x1p-100));
        units[t] = FIXED_ONE / scale / s.scale;
        scale_target(values, n, NULL, 0, s, scale);
        for (int64_t i = 0; i < n; i++)
            least = values[i].real ? MIN(least, fabs(values[i].real)) : least;
    }
    node->summary.impurity = 0;
    node->summary.labels = NULL;
    if (needs_statistics(stats, wanted))
        TRY(add_sums(node, w, all, n_dims, limbs_needed(0x1p53, least, n)));
    stats->cost = stats->tie_scale = 0;
    stats->reach = stats->steepest = 1;
    stats->sum_units = units;
    stats->score = node->objective.score;
    stats->score_context = node->objective.score_context;
    return FS_OK;
}

/* It rescales the sides' sums in place. */
static double custom_gain(const statistics *stats, side left, side right) {
    for (int32_t t = 0; t < stats->n_dims; t++) {
        left.sums[t] *= stats->sum_units[t];
        right.sums[t] *= stats->sum_units[t];
    }
    double gain = stats->score(left.sums, right.sums, stats->score_context);
    return gain >= 0 ? MIN(gain, DBL_MAX) : FORBIDDEN;
}

static double as_scored(const statistics *stats, double gain, double weight) {
    (void)stats, (void)weight;
    return gain;
}

static bool has_score(const fs_objective *objective) { return objective->score; }

static const criterion custom = {
    {"custom", .takes_categories = true},
    measure_custom,
    custom_gain,
    as_scored,
    .is_valid = has_score,
    .is_opaque = true,
};
