/* The criteria in double precision: the one place that decides and reports a gain.
 *
 * Gains and costs are in units of weight times impurity. Each gain is a sum of terms that are not
 * negative, so a small one keeps its digits, and a cut that changes nothing gives exactly 0. */
#ifndef FS_CRITERIA_H
#define FS_CRITERIA_H

#include <float.h>

#include "statistics.h"

/* One side of a cut: its weight, and per term the class's weight or the target's sum. */
typedef struct {
    double weight;
    double *sums;
} side;

/* Turns a group's integer slots into a side. */
INLINE void fold(const statistics *stats, const int64_t *group, side *out) {
    bool classes = is_class_criterion(stats->criterion);
    double worth = stats->counting ? 1 : 0x1p-32, weight = 0;
    if (classes && stats->n_limbs == 1) { /* the common case, without the outer loop */
        for (int32_t t = 0; t < stats->n_terms; t++)
            weight += out->sums[t] = worth * (double)group[t];
        out->weight = weight;
        return;
    }
    for (int32_t limb = 0; limb < stats->n_limbs; limb++) {
        if (!classes) weight += worth * (double)group[0];
        for (int32_t t = 0; t < stats->n_terms; t++) {
            double part =
                worth * (double)(classes ? group[t] : group[1 + 2 * t] + group[2 + 2 * t]);
            out->sums[t] = limb ? out->sums[t] + part : part;
        }
        group += stats->limb_size;
        worth *= stats->limb_step;
    }
    for (int32_t t = 0; classes && t < stats->n_terms; t++) weight += out->sums[t];
    out->weight = weight;
}

/* Gini is the squared error of the classes' indicators. */
static inline double squares_gain(int32_t n_terms, side left, side right) {
    double per_left = 1 / left.weight, per_right = 1 / right.weight, gain = 0;
    for (int32_t t = 0; t < n_terms; t++) {
        double gap = left.sums[t] * right.weight - right.sums[t] * left.weight;
        gain += (gap * per_left) * (gap * per_right);
    }
    return gain / (left.weight + right.weight);
}

/* share * ln(share / expected) - (share - expected) */
static inline double divergence(double share, double expected) {
    double excess = share - expected;
    if (share == 0) return expected;
    return share * (2 * share < expected ? log(share / expected) : log1p(excess / expected)) -
           excess;
}

/* A count leaves the table only if another thread changed the column between two passes. */
static inline double tabled_log(const statistics *stats, double count) {
    return stats->logs[MIN((uint64_t)(int64_t)count, (uint64_t)(int64_t)stats->weight)];
}

static inline double tabled_entropy_cost(const statistics *stats, side group) {
    double cost = tabled_log(stats, group.weight);
    for (int32_t t = 0; t < stats->n_terms; t++) cost -= tabled_log(stats, group.sums[t]);
    return cost;
}

/* With sums of targets for class weights, this is also the Poisson gain. */
static inline double entropy_gain(const statistics *stats, side left, side right) {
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

static inline double misclassification_gain(const statistics *stats, side left, side right) {
    int32_t k = stats->n_terms, before = commonest_class(k, stats->sums);
    return (left.sums[commonest_class(k, left.sums)] - left.sums[before]) +
           (right.sums[commonest_class(k, right.sums)] - right.sums[before]);
}

/* Negative if the cut is forbidden. It rescales the sides' sums in place. */
static inline double custom_gain(const statistics *stats, side left, side right) {
    for (int32_t t = 0; t < stats->n_terms; t++) {
        left.sums[t] *= stats->term_units[t];
        right.sums[t] *= stats->term_units[t];
    }
    double gain = stats->score(left.sums, right.sums, stats->score_context);
    return gain >= 0 ? MIN(gain, DBL_MAX) : -1;
}

INLINE double gain_of(const statistics *stats, side left, side right) {
    switch (stats->criterion) {
    case FS_POISSON:
    case FS_ENTROPY: return entropy_gain(stats, left, right);
    case FS_MISCLASSIFICATION: return misclassification_gain(stats, left, right);
    case FS_NEWTON:
        return squares_gain(1, (side){left.weight + stats->ridge, left.sums},
                            (side){right.weight + stats->ridge, right.sums});
    default: return squares_gain(stats->n_terms, left, right);
    }
}

/* Weight times impurity of some class weights. Entropy is in nats. */
static inline double class_cost(fs_criterion criterion, int32_t n_classes, side group) {
    /* "All but the commonest class" is summed, since subtraction would lose a rare class. */
    int32_t top = commonest_class(n_classes, group.sums);
    double others = 0, cost = 0, per_weight = 1 / group.weight;
    for (int32_t t = 0; t < n_classes; t++) {
        double sum = group.sums[t];
        if (t == top || sum == 0) continue;
        others += sum;
        cost += sum * (criterion == FS_ENTROPY ? log(group.weight / sum)
                                               : (group.weight - sum) * per_weight);
    }
    double most = group.sums[top];
    if (criterion == FS_MISCLASSIFICATION || others == 0) return others;
    return cost + most * (criterion == FS_ENTROPY ? log1p(others / most) : others * per_weight);
}

/* Entropy is reported in bits. */
static inline double class_impurity(fs_criterion criterion, double cost, double weight) {
    return cost / weight / (criterion == FS_ENTROPY ? log(2) : 1);
}

/* A cost or gain as the caller counts it: per weight, and per target. */
static inline double reported(const statistics *stats, double cost) {
    if (is_class_criterion(stats->criterion))
        return class_impurity(stats->criterion, cost, stats->weight) *
               (stats->criterion == FS_GINI ? stats->n_copies : 1);
    if (stats->criterion == FS_POISSON || stats->criterion == FS_ABSOLUTE_ERROR)
        return cost / stats->weight / stats->n_terms * stats->value_unit;
    if (stats->criterion == FS_CUSTOM) return cost;
    if (stats->criterion == FS_NEWTON)
        return (cost - stats->toll) * stats->value_unit / stats->weight_unit * stats->value_unit;
    return cost / stats->weight / stats->n_terms * stats->value_unit * stats->value_unit;
}

#endif
