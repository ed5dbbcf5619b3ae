/* The criterion of gradient boosting. The hessians serve as the weights.
 *
 * With a = H_L + lambda and b = H_R + lambda, Newton's gain is the squared error's gain for sides
 * of weight a and b, less a `penalty` that is the same for every cut.
 *
 * With alpha, or with values held to a range, the general form applies. A side's loss at the value
 * v is 2 G v + a v^2 + 2 alpha |v|. It gains what it saves by its own best value in place of the
 * node's, which is still convex in G and H. The penalty is the node's own lambda and alpha terms.
 */
#pragma once

#include "screen/squares.h"
#include "targets/numbers.h"

INLINE double shrunk(double sum, double alpha) { return sum - CLAMP(sum, -alpha, alpha); }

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
    double sum = sum_values(stats, g, g_range, &s, &sizes),
           curvature = node->summary.weight + lambda;
    const double alpha = node->objective.reg_alpha;
    sum = shrunk(sum, alpha * s.scale);
    *value = curvature > 0 ? 0 - sum / s.scale / curvature : 0;
    node->summary.impurity = sum / s.scale * *value;
    node->summary.labels = NULL;
    stats->n_dims = 1;
    stats->pure = n == 1 || sizes.mass <= alpha * s.scale || curvature == 0;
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
    scale_target(stats, g, NULL, 0, s, z.scale);
    /* A side may weigh only half of its rows with their shares, which these factors allow for. */
    sum_sizes bounds = {z.scale, w.values ? typical / 2 : typical, 8 * typical, reach, share};
    stats->is_exact = are_integers(g, n) && (!w.values || (w.lightest >= 1 && are_integers(h, n)));
    TRY(add_sums(node, w, g, 1, stats->is_exact ? 1 : limbs_for_squares(node, w, g, bounds)));
    double z_in_units = convert_sizes(stats, w, z);
    stats->lambda = padding;
    stats->steepest = steepest * z_in_units;
    stats->value_unit = one / (s.scale * z_in_units);
    stats->alpha = alpha / stats->value_unit;
    /* Rows without curvature have the least amount there is. Alone, they would divide by it. */
    if (stats->weighted && padding == 0)
        stats->min_weight = (double)(n + 1) / FIXED_ONE * pow(stats->limb_step, stats->n_limbs - 1);
    return FS_OK;
}

INLINE bool is_general(const statistics *stats) {
    return stats->alpha || stats->lowest > -INFINITY || stats->highest < INFINITY;
}

static double held_value(const statistics *stats, side group) {
    const double best = -shrunk(*group.sums, stats->alpha) / (group.weight + stats->lambda);
    return CLAMP(best, stats->lowest, stats->highest);
}

static void hold_values(statistics *stats, double lowest, double highest) {
    const double lambda = stats->lambda, total = stats->sums[0];
    stats->lowest = isinf(lowest) ? lowest : lowest * stats->hessian_unit / stats->value_unit;
    stats->highest = isinf(highest) ? highest : highest * stats->hessian_unit / stats->value_unit;
    const double v = stats->value = held_value(stats, (side){stats->weight, stats->sums});
    stats->penalty = is_general(stats) ? lambda * v * v + 2 * stats->alpha * fabs(v)
                                       : total / (stats->weight + lambda) * total *
                                             (lambda / (stats->weight + 2 * lambda));
    stats->screened = lambda < 0x1p60 && fabs(v) < 0x1p40; /* beyond that, floats would overflow */
}

/* It is written as terms that are not negative, so that a small saving keeps its digits. */
static double side_saving(const statistics *stats, side group) {
    const double a = group.weight + stats->lambda, own = held_value(stats, group),
                 step = stats->value - own;
    const double pull = copysign(stats->alpha, own ? own : stats->value),
                 unheld = -(*group.sums + pull) / a;
    return a * step * (step + 2 * (own - unheld)) +
           2 * (stats->alpha * fabs(stats->value) - pull * stats->value);
}

static double newton_gain(const statistics *stats, side left, side right) {
    if (is_general(stats)) return side_saving(stats, left) + side_saving(stats, right);
    return squares_between(1, (side){left.weight + stats->lambda, left.sums},
                           (side){right.weight + stats->lambda, right.sums});
}

static double newton_total(const statistics *stats, double cost, double weight) {
    (void)weight;
    return (cost - stats->penalty) * stats->value_unit / stats->hessian_unit * stats->value_unit;
}

static bool has_valid_penalties(const fs_objective *o) {
    return o->reg_lambda >= 0 && o->reg_alpha >= 0 && !isinf(o->reg_lambda) && !isinf(o->reg_alpha);
}

INLINE void weigh_newton(const screen *sc, formula f, vf left, vf right, sides *out) {
    weigh_squares(sc, f, left + sc->lambda, right + sc->lambda, out);
}

/* `weight` includes lambda. */
INLINE vf estimate_value(const screen *sc, vf sum, vf weight) {
    return (min_floats(max_floats(sum, splat(-sc->alpha)), splat(sc->alpha)) - sum) / weight;
}

INLINE vf estimate_saving(const screen *sc, vf sum, vf weight) {
    const float *c = sc->constants; /* the node's value, and the range */
    const vf own =
        min_floats(max_floats(estimate_value(sc, sum, weight), splat(c[1])), splat(c[2]));
    return (c[0] - own) * fused(weight, c[0] + own, 2 * sum) +
           2 * sc->alpha * (fabsf(c[0]) - magnitude(own));
}

INLINE vf partial_newton(const screen *sc, formula f, int32_t t, const sides *s, vf left,
                         vf right) {
    if (!sc->is_general) return partial_squares(sc, f, t, s, left, right);
    return estimate_saving(sc, left, s->left) + estimate_saving(sc, right, s->right);
}

/* No side is lighter than lambda, so truncation moves a weight by only a small share. That holds
 * however steep the rows are, and boosting makes them very steep. */
static void finish_newton(screen *sc, double slack) {
    const statistics *stats = sc->stats;
    const bool is_padded = stats->lambda > 1000 * slack;
    sc->slack = (float)(8 * slack);
    if ((sc->is_general = is_general(stats))) {
        const double v = fabs(stats->value),
                     mass = 0x1p-32 * (double)(stats->total[1] - stats->total[2]);
        const double largest =
            stats->cost + (sc->padded_weight * v + 4 * mass) * v; /* of any term */
        sc->alpha = (float)stats->alpha;
        sc->constants[0] = (float)stats->value;
        sc->constants[1] = (float)stats->lowest;
        sc->constants[2] = (float)stats->highest;
        sc->root_error = 0;
        sc->error = 4e-6 * largest +
                    (is_padded ? 8 * slack * largest / stats->lambda +
                                     32 * slack * sqrt(largest / stats->lambda)
                               : 16 * slack * pow(stats->reach + v + 1, stats->whole ? 1 : 2));
    } else if (is_padded) {
        sc->error = 0;
        sc->root_share = 16 * slack / stats->lambda;
        sc->root_error += 16 * slack / sqrt(stats->lambda) +
                          sc->root_share * fabs(stats->sums[0]) / sqrt(sc->padded_weight);
    }
}

static const screening newton_screening = {weigh_newton, partial_newton, .slope = 16,
                                           .value = estimate_value, .finish = finish_newton};

static const criterion newton = {
    {"newton", .n_targets = 2, .n_values = 1, .is_total = true, .takes_categories = true},
    measure_newton,
    newton_gain,
    newton_total,
    .degree = 2,
    .screening = &newton_screening,
    .is_valid = has_valid_penalties,
    .hold_values = hold_values,
    .held_value = held_value,
    .has_hessians = true,
};
