/* Gini impurity: the squared error of the classes' indicators. */
#pragma once

#include "screen/running_sums.h"
#include "screen/squares.h"
#include "targets/classes.h"

/* A target's gaps sum to 0, so its commonest
 * class takes its gap from the others: its own sums may be too large to show one. */
static double gini_gain(const statistics *stats, side left, side right) {
    if (!stats->class_order) return squares_between(stats->n_dims, left, right);
    double per_left = 1 / left.weight, per_right = 1 / right.weight, gain = 0, others = 0;
    for (int32_t i = 0; i < stats->n_dims; i++) {
        int32_t c = stats->class_order[i];
        double gap = c < 0 ? -others : gap_between(left, right, c);
        others += gap;
        gain += (gap * per_left) * (gap * per_right);
    }
    return gain / (left.weight + right.weight);
}

/* The other classes are summed, since subtracting the commonest would lose a rare one. */
static double gini_cost(int32_t n_classes, side group) {
    int32_t top = commonest_class(n_classes, group.sums);
    double others = 0, cost = 0, inverse = 1 / group.weight;
    for (int32_t t = 0; t < n_classes; t++) {
        if (t == top) continue;
        others += group.sums[t];
        cost += group.sums[t] * ((group.weight - group.sums[t]) * inverse);
    }
    return others == 0 ? 0 : cost + group.sums[top] * (others * inverse);
}

INLINE vf estimate_gini_cost(const screen *sc, const vi *group, int64_t stride, bool of_rest) {
    vf weight = {0}, squares = {0};
    for (int32_t c = 0; c < sc->n_dims; c++) {
        vf own = class_weight(sc, group, c, stride, of_rest);
        weight += own;
        squares = fused(own, own, squares);
    }
    return weight - squares / max_floats(weight, splat(1));
}

/* As running sums: with f(c) = c * c, a side of weight n costs n - sum f(c) / n. */
INLINE double squared_amount(const running_sums *t, int64_t amount) {
    (void)t;
    return (double)amount * (double)amount;
}

INLINE double running_gini(const running_sums *t, const struct running_sides *sums, double floor,
                           double *error) {
    const double l = (double)sums->left_weight, r = (double)(t->weight - sums->left_weight);
    const double weight = (double)t->weight, both = sums->left * r + sums->right * l;
    /* Most cuts lose by far, and that shows without a division. */
    const double needed = floor / t->unit + t->parent - 32 * DBL_EPSILON * weight;
    if (both + 2 * t->drift * weight < needed * (l * r)) return -INFINITY;
    const double inverse = 1 / (l * r);
    *error = (l + r) * (t->drift * inverse + 4 * DBL_EPSILON);
    return both * inverse - t->parent;
}

static fs_status start_gini(running_sums *t, log_table *logs, int64_t n_steps) {
    (void)logs;
    if (start_sums(t, squared_amount, n_steps) < 0x1p53) t->drift = 0; /* the sums are exact */
    t->parent /= (double)t->weight;
    return FS_OK;
}

static bracket walk_gini(running_sums *t, const item *items, int64_t *passed, int64_t n,
                         double floor) {
    return walk_to_cut(t, squared_amount, running_gini, items, passed, n, floor);
}

static const screening gini_screening = {weigh_squares,        partial_squares,
                                         .slope = 8,           .is_symmetric = true,
                                         .is_isotropic = true, .cost = estimate_gini_cost};

static const criterion gini = {
    {"gini", .classifies = true, .takes_categories = true},
    measure_classes,
    gini_gain,
    per_weight,
    .cost = gini_cost,
    .rounding_factor = 2,
    .is_quadratic = true,
    .takes_whole_weights = true,
    .screening = &gini_screening,
    .running = &(const running_formula){start_gini, walk_gini},
};
