/* A screen estimates gains in floats, and knows how wrong it can be, so that the sweep may skip
 * what surely loses. It decides nothing. This file sets one up and bounds its error, and estimate.h
 * has its formulas. */
#ifndef FS_SCREEN_H
#define FS_SCREEN_H

#include "../sweep.h"
#include "simd.h"

/* The criteria as the vector code specialises them. */
typedef enum {
    GINI_2,
    GINI,
    MISCLASSIFICATION,
    SQUARES_1,
    SQUARES,
    POISSON,
    ENTROPY_2,
    ENTROPY,
    ROUGH_ENTROPY_2, /* quicker, but its error grows with the node: for smaller ones */
    ROUGH_ENTROPY
} formula;

/* Runs the statement with `f` a constant formula. */
#define WITH_FORMULA(given, ...)                                                                   \
    switch (given) {                                                                               \
        CLASS_FORMULA_CASES(__VA_ARGS__)                                                           \
        FORMULA_CASE(SQUARES_1, __VA_ARGS__)                                                       \
        FORMULA_CASE(SQUARES, __VA_ARGS__)                                                         \
        FORMULA_CASE(POISSON, __VA_ARGS__)                                                         \
    }
#define WITH_CLASS_FORMULA(given, ...)                                                             \
    switch (given) {                                                                               \
        CLASS_FORMULA_CASES(__VA_ARGS__)                                                           \
    default: break;                                                                                \
    }
#define CLASS_FORMULA_CASES(...)                                                                   \
    FORMULA_CASE(GINI_2, __VA_ARGS__)                                                              \
    FORMULA_CASE(GINI, __VA_ARGS__)                                                                \
    FORMULA_CASE(ENTROPY_2, __VA_ARGS__)                                                           \
    FORMULA_CASE(ENTROPY, __VA_ARGS__)                                                             \
    FORMULA_CASE(MISCLASSIFICATION, __VA_ARGS__)                                                   \
    FORMULA_CASE(ROUGH_ENTROPY_2, __VA_ARGS__)                                                     \
    FORMULA_CASE(ROUGH_ENTROPY, __VA_ARGS__)
#define FORMULA_CASE(constant, ...)                                                                \
    case constant: {                                                                               \
        const formula f = constant;                                                                \
        __VA_ARGS__;                                                                               \
    } break;

typedef struct {
    const statistics *stats;
    formula formula;
    int32_t n_terms, n_slots, rows_slot;
    int32_t *total; /* per slot */
    float *shares;  /* per class: its share of the node, then the inverse of that, or if rough its
                       cost */
    vi *spare;      /* room for two groups */
    int32_t weight, commonest;
    int32_t sure_weight, maybe_weight; /* a side this heavy surely, or maybe, meets the limits */
    int32_t min_rows;
    const query *monotone;      /* if it has such constraints */
    vf directions;              /* those of the lanes in hand */
    float slack;                /* over a side's weight, how far truncation can move its value */
    float ridge, padded_weight; /* the second has both sides' ridges */
    float per_weight, per_reach;
    float generous_cost;      /* the node's, plus all that `bound_loosely` can lose to rounding */
    float lightest;           /* stands in for an empty side's weight */
    double root_error, error; /* an estimate g is within (sqrt(g) +- root_error)^2 +- error */
    double root_share;        /* of sqrt(g), by which it may be off besides */
} screen;

INLINE bool is_binary(formula f) { return f == GINI_2 || f == ENTROPY_2 || f == ROUGH_ENTROPY_2; }
INLINE bool is_rough(formula f) { return f >= ROUGH_ENTROPY_2; }
INLINE bool has_many_classes(formula f) { return f == GINI || f == ENTROPY || f == ROUGH_ENTROPY; }
INLINE bool has_logs(formula f) { return f >= POISSON; }
INLINE bool has_sums(formula f) { return f == SQUARES_1 || f == SQUARES || f == POISSON; }
INLINE int32_t terms_of(const screen *sc, formula f) {
    return is_binary(f) ? 2 : f == SQUARES_1 ? 1 : sc->n_terms;
}

static formula formula_for(const statistics *stats) {
    switch (stats->criterion) {
    case FS_GINI: return stats->n_terms == 2 ? GINI_2 : GINI;
    case FS_ENTROPY:
        if (stats->rows.count <= 2048 * stats->n_terms && stats->cost > 1e-3 * stats->weight)
            return stats->n_terms == 2 ? ROUGH_ENTROPY_2 : ROUGH_ENTROPY;
        return stats->n_terms == 2 ? ENTROPY_2 : ENTROPY;
    case FS_MISCLASSIFICATION: return MISCLASSIFICATION;
    case FS_POISSON: return POISSON;
    default: return stats->n_terms == 1 ? SQUARES_1 : SQUARES;
    }
}

INLINE int32_t whole_units(const statistics *stats, int64_t amount) {
    return (int32_t)(stats->counting ? amount : (amount < 0 ? -amount : amount) >> 32);
}

/* Starts a screen whose `total` the caller then fills, before `finish_screen`. */
static fs_status start_screen(screen *sc, worker *w) {
    const statistics *stats = w->query->stats;
    int32_t n = stats->limb_size;
    vi *room = RESERVE(w->scratch.screen, vi, 3 * n);
    if (!room) return FS_NO_MEMORY;
    *sc = (screen){stats, formula_for(stats), stats->n_terms, n, stats->rows_slot, .spare = room};
    sc->total = (int32_t *)(room + 2 * n);
    sc->monotone = w->query->monotone ? w->query : NULL;
    sc->shares = (float *)(sc->total + n);
    return FS_OK;
}

/* `slack` is how many units truncation may have taken from any slot. */
static void finish_screen(screen *sc, double slack) {
    const statistics *stats = sc->stats;
    bool classes = stats->classes;
    int32_t k = sc->n_terms;
    for (int32_t s = 0; s < (classes ? k : 1); s++) {
        sc->weight += sc->total[s];
        sc->commonest = MAX(sc->commonest, sc->total[s]);
    }
    sc->ridge = (float)stats->ridge;
    sc->padded_weight = (float)sc->weight + 2 * sc->ridge;
    sc->per_weight = 1 / sc->padded_weight;
    double mass = classes ? stats->weight : 0;
    for (int32_t c = 0; has_logs(sc->formula) && c < k; c++) {
        int32_t total = sc->total[classes ? c : 1 + 2 * c];
        mass += classes ? 0 : total;
        sc->shares[2 * c] = (float)MAX(total, 1) * sc->per_weight;
        vf share = splat(sc->shares[2 * c]);
        sc->shares[2 * c + 1] =
            is_rough(sc->formula) ? -(float)sc->total[c] * rough_logarithm(share)[0] : 1 / share[0];
    }
    double doubt = stats->whole ? 0 : 2 * slack * (classes ? k : 1);
    sc->sure_weight = (int32_t)MIN(ceil(stats->min_weight + doubt), INT32_MAX);
    sc->maybe_weight = (int32_t)CLAMP(stats->min_weight - doubt, 0, INT32_MAX);
    sc->min_rows = (int32_t)MIN(stats->min_rows, INT32_MAX);
    sc->lightest = classes || stats->weighted ? 1 : 1e-9f;
    sc->per_reach = classes ? 0 : (float)(0.999 / stats->steepest);

    /* A gain is nearly a squared length, so float rounding moves its root by a share of the root
     * of the sum of squares. Truncation moves it by the slack times its slope. */
    sc->root_error = (4e-6 + 1e-7 * k) * sqrt(classes ? mass : mass + stats->cost);
    double slope = classes ? (stats->criterion == FS_ENTROPY ? 128 : 8)
                           : 16 * (stats->reach + 1) * (stats->weighted ? stats->reach + 1 : 1);
    if (sc->formula == POISSON) slope = 256 * (stats->weighted ? stats->reach + 1 : 1);
    sc->slack = (float)(8 * slack * (classes ? 1 : stats->reach + 1));
    sc->error = classes && stats->whole ? 0 : slack * k * slope;
    if (stats->ridge > 1000 * slack) {
        /* No side is lighter than the ridge, so truncation moves a weight by only a small share.
         * That holds however steep the rows are, and boosting makes them very steep. */
        sc->error = 0;
        sc->root_share = 16 * slack / stats->ridge;
        sc->root_error += 16 * slack / sqrt(stats->ridge) +
                          sc->root_share * fabs(stats->sums[0]) / sqrt(sc->padded_weight);
    }
    if (is_rough(sc->formula)) sc->error += (3 * ROUGH_LOG_ERROR + 2e-7 * k) * stats->weight;
    sc->generous_cost =
        (float)(stats->cost + sc->error +
                stats->weight * (stats->criterion == FS_ENTROPY ? 2 * ROUGH_LOG_ERROR + 5e-6 * k
                                                                : 2e-7 * (k + 8)));
}

/* A screen for groups that are summed exactly, and truncated only then. */
static fs_status screen_for_sums(screen *sc, worker *w) {
    TRY(start_screen(sc, w));
    for (int32_t s = 0; s < sc->n_slots; s++)
        sc->total[s] = whole_units(sc->stats, sc->stats->total[s]);
    finish_screen(sc, 4);
    return FS_OK;
}

/* A copy that no store can seem to change, for the columns from position `first` on. With
 * `n_lanes` 0, every lane is on that one column. */
INLINE screen screen_on(const screen *given, int32_t first, int32_t n_lanes) {
    screen sc = *given;
    for (int lane = 0; sc.monotone && lane < (n_lanes ? n_lanes : LANES); lane++)
        sc.directions[lane] = (float)direction_at(sc.monotone, first + (n_lanes ? lane : 0));
    return sc;
}

/* The least that a true gain can be, given its estimate; and the other way round. */
static inline double at_least(const screen *sc, double gain) {
    double root = sqrt(MAX(gain - sc->error, 0)) * (1 - sc->root_share) - sc->root_error;
    return root > 0 ? root * root - sc->error : 0;
}

/* The estimate that a cut needs, to matter beside one that has `reached` a gain. */
static inline float cutoff_for(const screen *sc, double reached) {
    return (float)MAX(at_least(sc, least_useful_gain(sc->stats, reached)), 0);
}

/* Lets the worker's `reached` and each lane's cutoff profit from a panel's best estimates. */
static inline vf raise_cutoffs(worker *w, const screen *sc, vf best) {
    if (!w->query->each) {
        w->sweep.reached = MAX(w->sweep.reached, at_least(sc, greatest_lane(best)));
        return splat(cutoff_for(sc, w->sweep.reached));
    }
    FOR_LANES(lane) best[lane] = cutoff_for(sc, at_least(sc, best[lane]));
    return best;
}

#endif
