/* The criteria in double precision: the one place that decides a gain.
 *
 * Gains and costs are in units of weight times impurity. Each gain is a sum of terms that are not
 * negative, so a small one keeps its digits, and a cut that changes nothing gives exactly 0. */
#include "criteria.h"

#include <float.h>

/* The difference of the two sides' means of a term, times both weights. */
INLINE double gap_between(side left, side right, int32_t t) {
    return left.sums[t] * right.weight - right.sums[t] * left.weight;
}

INLINE double squares_between(int32_t n_terms, side left, side right) {
    double per_left = 1 / left.weight, per_right = 1 / right.weight, gain = 0;
    for (int32_t t = 0; t < n_terms; t++) {
        double gap = gap_between(left, right, t);
        gain += (gap * per_left) * (gap * per_right);
    }
    return gain / (left.weight + right.weight);
}

static double squares_gain(const statistics *stats, side left, side right) {
    return squares_between(stats->n_terms, left, right);
}

/* Gini is the squared error of the classes' indicators. A target's gaps sum to 0, so its commonest
 * class takes its gap from the others: its own sums may be too large to show one. */
static double gini_gain(const statistics *stats, side left, side right) {
    if (!stats->class_order) return squares_between(stats->n_terms, left, right);
    double per_left = 1 / left.weight, per_right = 1 / right.weight, gain = 0, others = 0;
    for (int32_t i = 0; i < stats->n_terms; i++) {
        int32_t c = stats->class_order[i];
        double gap = c < 0 ? -others : gap_between(left, right, c);
        others += gap;
        gain += (gap * per_left) * (gap * per_right);
    }
    return gain / (left.weight + right.weight);
}

static double newton_gain(const statistics *stats, side left, side right) {
    return squares_between(1, (side){left.weight + stats->ridge, left.sums},
                           (side){right.weight + stats->ridge, right.sums});
}

/* One side's part of the gain. The commonest class is treated as under Gini. */
static double entropy_of_side(const statistics *stats, side group) {
    double sum = 0, others = 0;
    for (int32_t i = 0; i < stats->n_terms; i++) {
        int32_t code = stats->class_order ? stats->class_order[i] : i, c = code < 0 ? ~code : code;
        double share = group.sums[c] / group.weight, expected = stats->sums[c] / stats->weight;
        double excess = code < 0 ? -others : share - expected;
        others += excess;
        sum += divergence(share, expected, excess);
    }
    return group.weight * sum;
}

static double entropy_gain(const statistics *stats, side left, side right) {
    if (stats->logs) {
        double gain =
            stats->cost - (tabled_entropy_cost(stats, left) + tabled_entropy_cost(stats, right));
        /* The table's entries cancel, so it serves only gains whose tolerance covers the loss. */
        double loss = 2 * DBL_EPSILON * (stats->n_terms + 2) * tabled_log(stats, stats->weight);
        double least_root = loss / TIE_TOLERANCE;
        if (gain * stats->tie_scale > least_root * least_root) return gain;
    }
    return entropy_of_side(stats, left) + entropy_of_side(stats, right);
}

/* The last `n_terms` sums are from 0. The first may be centred, which keeps the excess exact. */
static double poisson_of_side(const statistics *stats, side group) {
    double sum = 0;
    for (int32_t t = 0, raw = stats->n_sums - stats->n_terms; t < stats->n_terms; t++, raw++)
        sum += divergence(group.sums[raw] / group.weight, stats->sums[raw] / stats->weight,
                          group.sums[t] / group.weight - stats->sums[t] / stats->weight);
    return group.weight * sum;
}

static double poisson_gain(const statistics *stats, side left, side right) {
    return poisson_of_side(stats, left) + poisson_of_side(stats, right);
}

static inline int32_t commonest_class(int32_t n_classes, const double *sums) {
    int32_t best = 0;
    for (int32_t t = 1; t < n_classes; t++) best = sums[t] > sums[best] ? t : best;
    return best;
}

/* The weight that a side stops misclassifying, once it no longer predicts the class `before`. */
static double corrected(const statistics *stats, side group, int32_t before) {
    double most = group.sums[commonest_class(stats->n_terms, group.sums)];
    return most > group.sums[before] * (1 + TIE_TOLERANCE) ? most - group.sums[before] : 0;
}

static double misclassification_gain(const statistics *stats, side left, side right) {
    int32_t before = commonest_class(stats->n_terms, stats->sums);
    return corrected(stats, left, before) + corrected(stats, right, before);
}

/* Negative if the cut is forbidden. It rescales the sides' sums in place. */
static double custom_gain(const statistics *stats, side left, side right) {
    for (int32_t t = 0; t < stats->n_terms; t++) {
        left.sums[t] *= stats->term_units[t];
        right.sums[t] *= stats->term_units[t];
    }
    double gain = stats->score(left.sums, right.sums, stats->score_context);
    return gain >= 0 ? MIN(gain, DBL_MAX) : -1;
}

/* Weight times impurity of some class weights. Entropy is in nats. */
INLINE double class_cost(fs_criterion kind, int32_t n_classes, side group) {
    /* "All but the commonest class" is summed, since subtraction would lose a rare class. */
    int32_t top = commonest_class(n_classes, group.sums);
    double others = 0, cost = 0, per_weight = 1 / group.weight;
    for (int32_t t = 0; t < n_classes; t++) {
        double sum = group.sums[t];
        if (t == top || sum == 0) continue;
        others += sum;
        cost += sum *
                (kind == FS_ENTROPY ? log(group.weight / sum) : (group.weight - sum) * per_weight);
    }
    double most = group.sums[top];
    if (kind == FS_MISCLASSIFICATION || others == 0) return others;
    return cost + most * (kind == FS_ENTROPY ? log1p(others / most) : others * per_weight);
}

static double gini_cost(int32_t n, side group) { return class_cost(FS_GINI, n, group); }
static double entropy_cost(int32_t n, side group) { return class_cost(FS_ENTROPY, n, group); }
static double errors(int32_t n, side group) { return class_cost(FS_MISCLASSIFICATION, n, group); }

const criterion criteria[] = {
    [FS_GINI] = {CLASSES, gini_gain, gini_cost, .screened = true, .takes_several = true},
    [FS_ENTROPY] = {CLASSES, entropy_gain, entropy_cost, .screened = true, .takes_several = true},
    [FS_MISCLASSIFICATION] = {CLASSES, misclassification_gain, errors, .screened = true},
    [FS_SQUARED_ERROR] = {NUMBERS, squares_gain, .screened = true},
    [FS_NEWTON] = {GRADIENTS, newton_gain, .screened = true},
    [FS_CUSTOM] = {PLAIN_SUMS, custom_gain},
    [FS_POISSON] = {COUNTS, poisson_gain, .screened = true},
    [FS_ABSOLUTE_ERROR] = {MEDIANS}, /* not additive: absolute.c finds its gains */
};
const uint32_t n_criteria = sizeof criteria / sizeof *criteria;
