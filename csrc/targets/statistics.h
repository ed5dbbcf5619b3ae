/* A node's targets, as additive integer statistics.
 *
 * Any group of rows is described by one integer per *slot*. Integers add up to the same sum in any
 * order, so every route, thread count and instruction set sees the same statistics.
 *
 *   classes   one slot per class present: its rows, or its weight
 *   numbers   the weight; then, per target, the positive and the negative sum of weight times the
 *             distance from the mean (the two signs apart give the bounds)
 *
 * Real amounts are fixed point, scaled so that the node's total fills 62 bits. Where that could
 * disturb a gain by a visible part of the tie tolerance, further *limbs* of slots hold the bits
 * that follow. docs/exactness.md derives the bounds. */
#pragma once

#include "base/common.h"

/* In fixed point, the upper 32 bits count whole *units*, in which all arithmetic is done. */
#define FIXED_ONE ((int64_t)1 << 32)

/* One addition per row: `amounts[i]` (or one unit) into slot `base + slots[i]`. Without `slots`,
 * negative amounts go to slot `base + 1` and the rest to `base`. */
typedef struct {
    const int32_t *slots;
    const int64_t *amounts;
    int32_t base;
} addend;

/* A row under absolute error. */
typedef struct {
    double distance, weight; /* from the median; in units */
    uint32_t position;
} ranked_target;

typedef struct {
    const struct criterion *criterion;
    bool classes;      /* the targets are labels */
    bool screened;     /* the vector code can estimate and bound the gains */
    bool is_isotropic; /* and as its `screening` says */
    row_set rows;      /* those with weight */
    bool weighted;
    bool whole;    /* every row weighs a whole number of units, so truncation loses no weight */
    bool counting; /* unweighted classes: a slot is a plain count, not fixed point */
    bool pure;
    bool
        is_exact; /* Newton: nothing was rounded, so a child's sums differ only by a power of two */

    bool is_boosted; /* it has totals but no addends: see search/binned/binned.h */

    int32_t n_dims;    /* the dimensions: classes present, or targets */
    int32_t n_sums;    /* one per dimension, or under Poisson two: see criteria/poisson.h */
    int32_t limb_size; /* slots per limb */
    int32_t n_limbs;
    int32_t n_slots;
    int32_t rows_slot; /* counts rows, where weights do not and a limit needs it; else -1 */
    double limb_step;  /* what a limb is worth beside the one before it */
    int32_t n_addends;
    addend *addends;
    const double *logs; /* c ln c for every count in a small node under entropy; else NULL */
    const int32_t *class_sizes; /* in rows */
    /* The classes target by target. Each target ends with its commonest class c, written as ~c.
     * NULL for one target with whole weights. */
    const int32_t *class_order;
    const double *shifts; /* per target, what was taken from it before it became a double */
    bool is_rounded;      /* some target holds integers that a double cannot */
    int64_t *total;       /* per slot */
    double *sums;         /* per dimension: the class's weight, or the target's sum */

    /* In units: */
    double weight;
    double cost;            /* weight times impurity */
    double tie_scale;       /* the size of gain against which rounding is measured */
    double reach;           /* the largest distance of a target from its mean */
    double steepest;        /* the most that a row adds to a sum, per weight */
    double lambda, penalty; /* Newton: added to each side's weight, and taken from each gain */
    double alpha;           /* Newton: by how much a side's sum is moved towards 0 */
    double lowest, highest, value; /* Newton: the range of a side's value, and the node's own */
    double min_weight; /* of a side: the caller's limit, or the least that is not nothing */
    int64_t min_rows;
    double weight_unit;  /* the caller's weight per unit */
    double hessian_unit; /* Newton: the same for hessians with lambda added */
    double value_unit;   /* the caller's target per unit of sum over weight */
    double centre;       /* what the first target's sums are measured from */
    /* Of each row: the class targets, or else 1. Their classes are apart, and a row's weight counts
     * once in each, which puts the gain in proportion to the mean of the targets' gains. */
    int32_t n_labels;

    const ranked_target *ranked; /* absolute error: per target, the rows in its order */
    const uint32_t *ranks;       /* per target, each row's place there */

    const fs_objective *objective;
    const fs_host *executor; /* for measuring many rows; may be NULL */
    /* Custom: */
    void *score_context;
    const double *sum_units; /* per dimension, the caller's sum per unit */
    const int64_t *places;   /* per dimension, which of the caller's sums it is */
    int32_t n_scored;        /* the caller's sums; 0 under any other criterion */
} statistics;

/* A gain is nearly a squared length, so rounding moves its root by a share of the scale's root. */
static inline double tie_tolerance(const statistics *stats, double gain) {
    return TIE_TOLERANCE * (gain < stats->tie_scale ? sqrt(gain) * sqrt(stats->tie_scale) : gain);
}

static inline int64_t one_row(const statistics *stats) { return stats->counting ? 1 : FIXED_ONE; }

static inline int64_t addend_amount(const statistics *stats, const addend *c, int64_t i) {
    return c->amounts ? c->amounts[i] : one_row(stats);
}

static inline int32_t addend_slot(const addend *c, int64_t i) {
    return c->base + (c->slots ? c->slots[i] : c->amounts && c->amounts[i] < 0);
}

/* For rows that come in no order, from a node that is too large for the cache. */
INLINE void prefetch_row(const statistics *stats, int64_t i) {
    for (const addend *c = stats->addends, *end = c + stats->n_addends; c < end; c++) {
        if (c->slots) __builtin_prefetch(c->slots + i);
        if (c->amounts) __builtin_prefetch(c->amounts + i);
    }
}

/* Adds `sign` times the row at position `i` of the node. */
INLINE void add_row(const statistics *stats, int64_t *group, int64_t i, int sign) {
    for (const addend *c = stats->addends, *end = c + stats->n_addends; c < end; c++)
        group[addend_slot(c, i)] += sign * addend_amount(stats, c, i);
}

/* One side of a cut: its weight, and per dimension the class's weight or the target's sum. */
typedef struct {
    double weight;
    double *sums;
} side;

/* Turns a group's integer slots into a side. */
INLINE void fold(const statistics *stats, const int64_t *group, side *out) {
    bool classes = stats->classes;
    double worth = stats->counting ? 1 : 0x1p-32, weight = 0;
    if (classes && stats->n_limbs == 1) { /* the common cases, without the outer loop */
        for (int32_t t = 0; t < stats->n_dims; t++)
            weight += out->sums[t] = worth * (double)group[t];
        out->weight = weight;
        return;
    }
    if (stats->n_limbs == 1) {
        for (int32_t t = 0; t < stats->n_sums; t++)
            out->sums[t] = worth * (double)(group[1 + 2 * t] + group[2 + 2 * t]);
        out->weight = worth * (double)group[0];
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
    for (int32_t t = 0; classes && t < stats->n_dims; t++) weight += out->sums[t];
    out->weight = weight;
}

static inline int32_t commonest_class(int32_t n_classes, const double *sums) {
    int32_t best = 0;
    for (int32_t t = 1; t < n_classes; t++) best = sums[t] > sums[best] ? t : best;
    return best;
}
