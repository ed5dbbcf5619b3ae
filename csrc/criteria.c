/* The criteria in double precision: the one place that decides a gain.
 *
 * Gains and costs are in units of weight times impurity. Each gain is a sum of terms that are not
 * negative, so a small one keeps its digits, and a cut that changes nothing gives exactly 0. */
#include "criteria.h"

#include <float.h>

/* Gini is the squared error of the classes' indicators. */
INLINE double squares_between(int32_t n_terms, side left, side right) {
    double per_left = 1 / left.weight, per_right = 1 / right.weight, gain = 0;
    for (int32_t t = 0; t < n_terms; t++) {
        double gap = left.sums[t] * right.weight - right.sums[t] * left.weight;
        gain += (gap * per_left) * (gap * per_right);
    }
    return gain / (left.weight + right.weight);
}

static double squares_gain(const statistics *stats, side left, side right) {
    return squares_between(stats->n_terms, left, right);
}

static double newton_gain(const statistics *stats, side left, side right) {
    return squares_between(1, (side){left.weight + stats->ridge, left.sums},
                           (side){right.weight + stats->ridge, right.sums});
}

/* With sums of targets for class weights, this is also the Poisson gain. */
static double entropy_gain(const statistics *stats, side left, side right) {
    if (stats->logs) {
        double gain =
            stats->cost - (tabled_entropy_cost(stats, left) + tabled_entropy_cost(stats, right));
        if (gain > 0.01) return gain; /* a smaller one has lost too many digits */
    }
    double gain = 0;
    for (int32_t t = 0; t < stats->n_terms; t++) {
        double expected = stats->sums[t] / stats->weight;
        gain += left.weight * divergence(left.sums[t] / left.weight, expected) +
                right.weight * divergence(right.sums[t] / right.weight, expected);
    }
    return gain;
}

static inline int32_t commonest_class(int32_t n_classes, const double *sums) {
    int32_t best = 0;
    for (int32_t t = 1; t < n_classes; t++) best = sums[t] > sums[best] ? t : best;
    return best;
}

static double misclassification_gain(const statistics *stats, side left, side right) {
    int32_t k = stats->n_terms, before = commonest_class(k, stats->sums);
    return (left.sums[commonest_class(k, left.sums)] - left.sums[before]) +
           (right.sums[commonest_class(k, right.sums)] - right.sums[before]);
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
    [FS_GINI] = {CLASSES, squares_gain, gini_cost, .screened = true, .takes_several = true},
    [FS_ENTROPY] = {CLASSES, entropy_gain, entropy_cost, .screened = true, .takes_several = true},
    [FS_MISCLASSIFICATION] = {CLASSES, misclassification_gain, errors, .screened = true},
    [FS_SQUARED_ERROR] = {NUMBERS, squares_gain, .screened = true},
    [FS_NEWTON] = {GRADIENTS, newton_gain, .screened = true},
    [FS_CUSTOM] = {PLAIN_SUMS, custom_gain},
    [FS_POISSON] = {COUNTS, entropy_gain, .screened = true},
    [FS_ABSOLUTE_ERROR] = {MEDIANS}, /* not additive: absolute.c finds its gains */
};
const uint32_t n_criteria = sizeof criteria / sizeof *criteria;
