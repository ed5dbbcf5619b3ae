/* Half the Poisson deviance.
 *
 * Targets are summed from 0, since the deviance depends on their size. Where they differ little for
 * that size, such sums hide the differences, so sums about the means are kept as well. */
#pragma once

#include "screen/divergence.h"
#include "targets/numbers.h"

/* The cost, as a share of the targets' sum, below which centred sums are needed. */
#define NARROW_COST 1e-5

/* Turns a target into w y times `scale`, and returns the least of those that are above 0. None of
 * them underflows to 0. */
static double scale_counts(cell *y, int64_t n, weights w, target_scale s, double scale) {
    double least = INFINITY;
    for (int64_t i = 0; i < n; i++) {
        double x = (w.values ? w.values[i].real : 1) * (y[i].real * s.scale) * scale;
        y[i].real = y[i].real > 0 ? MAX(x, LIGHTEST_WEIGHT) : 0;
        least = y[i].real > 0 ? MIN(y[i].real, least) : least;
    }
    return least;
}

/* The limbs that keep the roots of gains within the allowance, and every sum above 0 that should
 * be. `least` is the least amount, and `z.squares` the sum of all targets. */
static int32_t limbs_for_counts(const measurement *node, weights w, const cell *raw, sum_sizes z,
                                double least, bool is_narrow) {
    const int64_t n = node->stats.rows.count, k = node->stats.n_dims;
    const double allowed = ROOT_ALLOWANCE * sqrt(z.tie_scale);
    const double by_share = w.values ? 2 * worst_rounding(w) / w.lightest * sqrt(z.squares) : 0;
    double error = 2 * sqrt((double)(k * n) / least) / sqrt(z.scale) + by_share;
    if (error > allowed && !is_narrow) {
        double actual = 0;
        for (const cell *y = raw; y < raw + k * padded(n); y += padded(n))
            actual = hypot(actual, 4 * rounding_loss(&node->stats, y, 0, y, LIGHTEST_WEIGHT) /
                                       sqrt(z.scale));
        if (w.values)
            actual += MIN(by_share, sqrt(2 * (double)k * z.reach) *
                                        rounding_loss(&node->stats, w.values, 1, w.values, 0));
        if (actual <= allowed) error = 0;
    }
    int32_t n_limbs = MAX(limbs_needed(error, allowed, n), limbs_needed(1, least, n));
    return MAX(n_limbs, limbs_for_limit(node, w));
}

/* One target's weight times impurity. `y` is as given, and `shifted` as `read_targets` left it. */
static double poisson_cost(const cell *y, const cell *shifted, int64_t n, weights w, double mean,
                           const spread *about, double scale) {
    double cost = 0, error = 0;
    for (int64_t i = 0; i < n; i++) {
        double excess = (shifted[i].real - about->centre) - about->offset;
        TWO_SUM(double, cost, error,
                (w.values ? w.values[i].real : 1) *
                    divergence(y[i].real * scale, mean * scale, excess * scale));
    }
    return MAX(cost + error, 0);
}

static fs_status measure_counts(measurement *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    const int64_t n = stats->rows.count, k = node->objective.n_targets;
    cell *centred;
    spread *spreads;
    target_scale s;
    if (!RESERVE(node->per_row.targets, cell, 2 * k * padded(n) + LANES)) return FS_NO_MEMORY;
    TRY(read_targets(node, w, wanted, &centred, &spreads, &s));
    cell *raw = centred + k * padded(n);
    double highest = 0;
    memcpy(raw, centred, (size_t)(k * padded(n)) * sizeof *raw);
    for (int32_t t = 0; t < k; t++) {
        range r = spreads[t].range;
        if (shift_of(stats, t)) {
            cell *y = raw + t * padded(n);
            r = read_numbers(stats, &node->objective.targets[t], y);
            /* The two readings differ by more than rounding only if another thread wrote. */
            for (int64_t i = 0; i < n; i++)
                r.finite &=
                    fabs(y[i].real - centred[t * padded(n) + i].real - shift_of(stats, t)) <= 8192;
        }
        if (!r.finite || r.low < 0) return FS_BAD_TARGET;
        highest = MAX(highest, r.high);
    }
    s = (target_scale){1, power_of_two(-exponent_of(highest))};
    const double *means = node->scratch.values.data, weight = w.values ? w.total : (double)n;
    target_scales costs = {0};
    double mass = 0;
    for (int64_t t = 0; t < k; t++) {
        mass += means[t] * s.scale * weight;
        if (!stats->pure && means[t] * s.scale > 0)
            add_scale(&costs, poisson_cost(raw + t * padded(n), centred + t * padded(n), n, w,
                                           means[t], &spreads[t], s.scale));
    }
    node->summary.labels = NULL;
    node->summary.impurity = costs.sum / weight / (double)k / s.scale;
    if (!needs_statistics(stats, wanted)) return FS_OK;

    /* Distances from the mean sum to at most twice the mass, and half of that on either side. */
    const sum_sizes sizes = {scale_for(mass), joint_scale(costs), mass, highest * s.scale};
    const bool is_narrow = !stats->pure && sizes.tie_scale < NARROW_COST * mass;
    double least = INFINITY;
    for (int64_t t = 0; t < k; t++) {
        double own = scale_counts(raw + t * padded(n), n, w, s, sizes.scale);
        least = MIN(least, own);
        if (is_narrow)
            scale_target(stats, centred + t * padded(n), w.values, spreads[t].centre, s,
                         sizes.scale);
    }
    int32_t n_limbs = stats->pure ? 1 : limbs_for_counts(node, w, raw, sizes, least, is_narrow);
    TRY(add_sums(node, w, is_narrow ? centred : raw, (int32_t)(is_narrow ? 2 * k : k), n_limbs));
    stats->value_unit = 1 / s.scale / convert_sizes(stats, w, sizes);
    stats->cost = costs.sum * sizes.scale / FIXED_ONE;
    stats->tie_scale = sizes.tie_scale * sizes.scale / FIXED_ONE;
    stats->centre = is_narrow ? shift_of(stats, 0) + spreads->centre : 0;
    stats->screened = !is_narrow; /* floats could not tell such cuts apart */
    return FS_OK;
}

/* The last `n_dims` sums are from 0. The first may be centred, which keeps the excess exact. */
static double poisson_of_side(const statistics *stats, side group) {
    double sum = 0;
    for (int32_t t = 0, raw = stats->n_sums - stats->n_dims; t < stats->n_dims; t++, raw++)
        sum += divergence(group.sums[raw] / group.weight, stats->sums[raw] / stats->weight,
                          group.sums[t] / group.weight - stats->sums[t] / stats->weight);
    return group.weight * sum;
}

static double poisson_gain(const statistics *stats, side left, side right) {
    return poisson_of_side(stats, left) + poisson_of_side(stats, right);
}

static bool has_positive_sums(const statistics *stats, side left, side right) {
    for (int32_t t = stats->n_sums - stats->n_dims; t < stats->n_sums; t++)
        if (!(left.sums[t] > 0 && right.sums[t] > 0)) return false;
    return true;
}

INLINE vi surely_positive(const screen *sc, const vi *left, int64_t stride) {
    vi allowed = splat_int(-1);
    for (int32_t slot = 1; slot < 2 * sc->n_dims; slot += 2) /* each side may lose one unit */
        allowed &= (left[slot * stride] > 0) & (left[slot * stride] < sc->total[slot] - 2);
    return allowed;
}

static void finish_poisson(screen *sc, double slack) {
    const statistics *stats = sc->stats;
    double mass = 0;
    for (int32_t t = 0; t < sc->n_dims; t++) {
        keep_share(sc, t, sc->total[1 + 2 * t]);
        mass += sc->total[1 + 2 * t];
    }
    sc->root_error = root_error_for(sc, mass + stats->cost);
    sc->error = slack * sc->n_dims * 256 * (stats->weighted ? stats->reach + 1 : 1);
}

static const screening poisson_screening = {weigh_divergence, partial_divergence,
                                            .surely_allows = surely_positive,
                                            .finish = finish_poisson};

static const criterion poisson = {
    {"poisson", .takes_categories = true},
    measure_counts,
    poisson_gain,
    per_weight_and_target,
    .degree = 1,
    .screening = &poisson_screening,
    .allows = has_positive_sums,
};
