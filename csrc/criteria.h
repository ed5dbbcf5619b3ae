/* What a criterion is, and the tools for writing one. criteria.c has the criteria themselves. */
#ifndef FS_CRITERIA_H
#define FS_CRITERIA_H

#include "statistics.h"

/* One side of a cut: its weight, and per term the class's weight or the target's sum. */
typedef struct {
    double weight;
    double *sums;
} side;

/* How targets become statistics: see kernels/measure.h. */
typedef enum { CLASSES, NUMBERS, COUNTS, MEDIANS, GRADIENTS, PLAIN_SUMS } target_kind;

typedef struct criterion {
    target_kind targets;
    double (*gain)(const statistics *stats, side left, side right);
    double (*cost)(int32_t n_classes, side group); /* for classes: weight times impurity */
    bool screened;      /* kernels/estimate.h has a formula for it; else columns are sorted */
    bool takes_several; /* for classes: several targets may stand as copies of the rows */
} criterion;

/* Indexed by fs_criterion. */
extern const criterion criteria[];
extern const uint32_t n_criteria;

/* Turns a group's integer slots into a side. */
INLINE void fold(const statistics *stats, const int64_t *group, side *out) {
    bool classes = stats->classes;
    double worth = stats->counting ? 1 : 0x1p-32, weight = 0;
    if (classes && stats->n_limbs == 1) { /* the common case, without the outer loop */
        for (int32_t t = 0; t < stats->n_terms; t++)
            weight += out->sums[t] = worth * (double)group[t];
        out->weight = weight;
        return;
    }
    for (int32_t limb = 0; limb < stats->n_limbs; limb++) {
        if (!classes) weight += worth * (double)group[0];
        for (int32_t t = 0; t < stats->n_sums; t++) {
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

/* share * ln(share / expected) - excess. The caller gives `excess`, which is share - expected,
 * because it may know more of its digits than a subtraction would leave. */
static inline double divergence(double share, double expected, double excess) {
    if (share == 0) return expected;
    double x = excess / expected;
    if (fabs(x) > 0x1p-7) return share * (x < -0.5 ? log(share / expected) : log1p(x)) - excess;
    /* Those two terms would cancel here, and their series does not. */
    double tail = 1. / 20 - x * (1. / 30 - x * (1. / 42 - x / 56));
    return excess * x * (1. / 2 - x * (1. / 6 - x * (1. / 12 - x * tail)));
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

/* Entropy is reported in bits. */
static inline double class_impurity(const statistics *stats, double cost, double weight) {
    return cost / weight / (stats->criterion == FS_ENTROPY ? log(2) : 1);
}

/* A cost or gain as the caller counts it: per weight, and per target. */
static inline double reported(const statistics *stats, double cost) {
    if (stats->classes)
        return class_impurity(stats, cost, stats->weight) *
               (stats->criterion == FS_GINI ? stats->n_copies : 1);
    if (stats->criterion == FS_POISSON || stats->criterion == FS_ABSOLUTE_ERROR)
        return cost / stats->weight / stats->n_terms * stats->value_unit;
    if (stats->criterion == FS_CUSTOM) return cost;
    if (stats->criterion == FS_NEWTON)
        return (cost - stats->toll) * stats->value_unit / stats->hessian_unit * stats->value_unit;
    return cost / stats->weight / stats->n_terms * stats->value_unit * stats->value_unit;
}

#endif
