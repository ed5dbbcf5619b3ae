/* The criterion of gradient boosting. The hessians serve as the weights.
 *
 * With a = H_L + lambda and b = H_R + lambda, Newton's gain is the squared error's gain for sides
 * of weight a and b, less a `penalty` that is the same for every cut. */
#pragma once

#include "screen/squares.h"
#include "targets/numbers.h"

static fs_status measure_newton(measurement *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    double lambda = node->objective.reg_lambda;
    cell *g = RESERVE(node->per_row.targets, cell, 2 * padded(n) + LANES);
    double *value = RESERVE(node->scratch.values, double, 1);
    if (!g || !value) return FS_NO_MEMORY;
    cell *h = g + padded(n);
    range g_range, h_range;
    TRY(read_weighted(node, 0, w, g, &g_range));
    TRY(read_weighted(node, 1, w, h, &h_range));
    if (h_range.low < 0) return FS_BAD_TARGET;
    bool flat = h_range.high == 0; /* no curvature: every side has just lambda */
    if (flat) h_range.low = h_range.high = lambda > 0 ? lambda * 0x1p-100 : 1;
    double lightest = h_range.low ? h_range.low : h_range.high;
    if (h_range.low == 0 && lambda > 0) lightest = 0; /* a side may have only lambda */
    for (int64_t i = 0; h_range.low == 0 && lambda == 0 && i < n; i++)
        lightest = h[i].real ? MIN(lightest, h[i].real) : lightest;
    lightest = MAX(lightest, node->objective.min_weight_leaf);
    w = scale_weights(node, h, n, h_range);
    stats->whole = !stats->weighted;
    if (flat) node->summary.weight = 0;

    target_scale s;
    spread sizes;
    double sum = sum_values(g, n, g_range, &s, &sizes), curvature = node->summary.weight + lambda;
    *value = curvature > 0 ? 0 - sum / s.scale / curvature : 0;
    node->summary.impurity = sum / s.scale * *value;
    node->summary.labels = NULL;
    stats->n_dims = 1;
    stats->pure = n == 1 || sizes.mass == 0 || curvature == 0;
    if (!needs_statistics(stats, wanted)) return FS_OK;

    /* Beside a greater lambda the hessians count for nothing, so a unit of it is made larger. */
    stats->hessian_unit = MAX(stats->weight_unit, lambda * 0x1p-200);
    const double one = w.values ? FIXED_ONE : 1, padding = lambda / stats->hessian_unit;
    double steepest = MAX(g_range.high, -g_range.low) * s.scale, share = padding / (double)n;
    double squares = sizes.squares / (1 + share), reach = steepest / (1 + share);
    if (w.values) {
        /* A side has lambda, or else some curvature. Sharing that out among the rows bounds
         * gains and slopes even where h is 0. */
        share =
            MAX((2 * padding + lightest / stats->weight_unit) * one / (double)n, LIGHTEST_WEIGHT);
        squares = reach = steepest = 0;
        for (int64_t i = 0; i < n; i++) {
            double size = fabs(g[i].real * s.scale), slope = 2 * size / (h[i].real + share);
            squares += size * slope;
            reach = MAX(reach, slope);
            if (size > steepest * h[i].real) steepest = size / h[i].real;
        }
    }
    /* One row without curvature makes `squares` huge, so it serves only the screen. Ties are
     * measured by the gain of dividing the gradients by sign, were the hessians to divide evenly.
     */
    double typical =
        sizes.mass / ((w.values ? w.total : (double)n) + 2 * padding * one) * sizes.mass;
    sum_sizes z = {scale_for(sizes.mass), typical, squares, reach, share};
    scale_target(g, n, NULL, 0, s, z.scale);
    /* A side may weigh only half of its rows with their shares, which these factors allow for. */
    sum_sizes bounds = {z.scale, w.values ? typical / 2 : typical, 8 * typical, reach, share};
    TRY(add_sums(node, w, g, 1, limbs_for_squares(node, w, g, bounds)));
    double z_in_units = convert_sizes(stats, w, z);
    stats->lambda = padding;
    stats->steepest = steepest * z_in_units;
    stats->value_unit = one / (s.scale * z_in_units);
    double total = stats->sums[0];
    stats->penalty =
        total / (stats->weight + padding) * total * (padding / (stats->weight + 2 * padding));
    stats->screened = padding < 0x1p60; /* beyond that, floats would overflow */
    /* Rows without curvature have the least amount there is. Alone, they would divide by it. */
    if (stats->weighted && padding == 0)
        stats->min_weight = (double)(n + 1) / FIXED_ONE * pow(stats->limb_step, stats->n_limbs - 1);
    return FS_OK;
}

static double newton_gain(const statistics *stats, side left, side right) {
    return squares_between(1, (side){left.weight + stats->lambda, left.sums},
                           (side){right.weight + stats->lambda, right.sums});
}

static double newton_total(const statistics *stats, double cost, double weight) {
    (void)weight;
    return (cost - stats->penalty) * stats->value_unit / stats->hessian_unit * stats->value_unit;
}

static bool has_valid_lambda(const fs_objective *o) {
    return o->reg_lambda >= 0 && !isinf(o->reg_lambda);
}

INLINE void weigh_newton(const screen *sc, formula f, vf left, vf right, sides *out) {
    weigh_squares(sc, f, left + sc->lambda, right + sc->lambda, out);
}

/* No side is lighter than lambda, so truncation moves a weight by only a small share. That holds
 * however steep the rows are, and boosting makes them very steep. */
static void finish_newton(screen *sc, double slack) {
    const statistics *stats = sc->stats;
    if (stats->lambda <= 1000 * slack) return;
    sc->error = 0;
    sc->root_share = 16 * slack / stats->lambda;
    sc->root_error += 16 * slack / sqrt(stats->lambda) +
                      sc->root_share * fabs(stats->sums[0]) / sqrt(sc->padded_weight);
}

static const screening newton_screening = {weigh_newton, partial_squares, .slope = 16,
                                           .finish = finish_newton};

static const criterion newton = {
    {"newton", .n_targets = 2, .n_values = 1, .is_total = true, .takes_categories = true},
    measure_newton,
    newton_gain,
    newton_total,
    .degree = 2,
    .screening = &newton_screening,
    .is_valid = has_valid_lambda,
    .has_hessians = true,
};
