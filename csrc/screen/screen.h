/* A screen estimates gains in float vectors, with a lane per cut, and knows how wrong it can be.
 * The search uses it to skip cuts that surely lose. It never decides between cuts.
 *
 * Statistics reach it as whole units: one `vi` per slot of the first limb, `stride` vectors apart.
 * A negative sum arrives as its size. docs/exactness.md derives the error bounds. */
#pragma once

#include "base/simd.h"
#include "targets/criterion.h"

/* The forms in which a criterion's estimate can be compiled, besides its general one. */
enum {
    NARROW = 1, /* for two classes, or one target */
    ROUGH = 2,  /* quicker and less precise, where the criterion finds that good enough */
    N_VARIANTS = 4
};

/* A criterion and a variant. It is a constant wherever speed matters: see criteria/table.h. */
typedef struct {
    const struct screening *of;
    bool has_sums; /* of numeric targets, rather than classes */
    bool narrow, rough;
} formula;

typedef struct {
    const statistics *stats;
    int32_t code, variant; /* its fs_criterion, and the bits of the variant to use */
    int32_t n_dims, n_slots, rows_slot;
    int32_t *total;   /* per slot */
    float *constants; /* two per slot, for the criterion's own use */
    vi *spare;        /* room for two groups */
    int32_t weight, commonest;
    int32_t sure_weight, maybe_weight; /* a side this heavy surely, or maybe, meets the limits */
    int32_t min_rows;
    bool monotone;               /* some column is constrained, and then these three apply */
    vf directions;               /* the constraints on the lanes in hand */
    float lowest, highest;       /* the range of a side's value */
    float slack;                 /* over a side's weight, how far truncation can move its value */
    float lambda, padded_weight; /* the second includes both sides' lambda */
    float alpha;
    bool is_general; /* Newton's estimate is in its general form */
    float per_weight, per_reach;
    float generous_cost;      /* the node's, plus all that `bound_loosely` can lose to rounding */
    float lightest;           /* stands in for an empty side's weight */
    double root_error, error; /* an estimate g is within (sqrt(g) +- root_error)^2 +- error */
    double root_share;        /* of sqrt(g), by which it may be off besides */
} screen;

/* The weights of a cut's two sides, and what the criterion derives from them. */
typedef struct {
    vf left, right;
    vf for_left, for_right, factor;
} sides;

/* How a criterion is estimated. Its vector functions should be INLINE. */
typedef struct screening {
    /* Fills `out` from the sides' weights, either of which may be 0. */
    void (*weigh)(const screen *sc, formula f, vf left, vf right, sides *out);
    /* One dimension's part of the gain. It must be convex in the left side's weight and sum. */
    vf (*partial_gain)(const screen *sc, formula f, int32_t t, const sides *s, vf left, vf right);
    double slope; /* the most that one unit in one slot changes a gain; for targets, per reach */

    /* All that follows is optional. */
    bool is_symmetric; /* two classes have the same partial gain */
    bool is_isotropic; /* the partial gain is the same function in every dimension, and 0 for no
                          sums */
    /* For a gain that is no sum of parts, this replaces them. It is the gain if the left side were
     * `most` and the right side all but `least`, and so both the estimate and the bound. */
    vf (*whole_gain)(const screen *sc, const vi *least, const vi *most, int64_t stride);
    /* The cost of a group of many classes, or of all but that group. It gives a quick bound. */
    vf (*cost)(const screen *sc, const vi *group, int64_t stride, bool of_rest);
    /* The rough gain where every lane has `n_left` unweighted rows, and `stats->logs` is set. */
    vf (*gain_by_table)(const screen *sc, formula f, const vi *left, int32_t n_left);
    vi (*surely_allows)(const screen *sc, const vi *left, int64_t stride);
    /* A side's value, if that is not its mean. `weight` includes lambda. */
    vf (*value)(const screen *sc, vf sum, vf weight);
    /* Where an estimate is only an upper bound, the lower one. */
    vf (*least_gain)(const screen *sc, const vi *left, int64_t stride, vf estimate);
    bool (*may_be_rough)(const statistics *stats);
    /* Sets the criterion's constants, and corrects the error bounds. */
    void (*finish)(screen *sc, double slack);
} screening;

INLINE bool is_binary(formula f) { return f.narrow && !f.has_sums; }
INLINE bool has_loose_bound(formula f) { return !f.narrow && f.of->cost; }
INLINE int32_t dims_of(const screen *sc, formula f) {
    return !f.narrow ? sc->n_dims : f.has_sums ? 1 : 2;
}

INLINE int32_t whole_units(const statistics *stats, int64_t amount) {
    return (int32_t)(stats->counting ? amount : (amount < 0 ? -amount : amount) >> 32);
}

/* Starts a screen whose `total` the caller then fills, before `finish_screen`. */
static fs_status start_screen(screen *sc, const statistics *stats, buffer *scratch) {
    const screening *of = stats->criterion->screening;
    const int32_t n = stats->limb_size;
    vi *room = RESERVE(*scratch, vi, 3 * n);
    if (!room) return FS_NO_MEMORY;
    *sc = (screen){stats, .n_dims = stats->n_dims, n, stats->rows_slot, .spare = room};
    sc->variant = (stats->n_dims == 1 + stats->classes ? NARROW : 0) |
                  (of && of->may_be_rough && of->may_be_rough(stats) ? ROUGH : 0);
    sc->total = (int32_t *)(room + 2 * n);
    sc->constants = (float *)(sc->total + n);
    return FS_OK;
}

/* A gain is nearly a squared length, so float rounding moves its root by a share of the root of the
 * sum of squares. */
static inline double root_error_for(const screen *sc, double squares) {
    return (4e-6 + 1e-7 * sc->n_dims) * sqrt(squares);
}

/* `slack` is how many units truncation may have taken from any slot. */
static void finish_screen(screen *sc, double slack) {
    const statistics *stats = sc->stats;
    const screening *of = stats->criterion->screening;
    const bool classes = stats->classes;
    const int32_t k = sc->n_dims;
    if (!of) return;
    for (int32_t s = 0; s < (classes ? k : 1); s++) {
        sc->weight += sc->total[s];
        sc->commonest = MAX(sc->commonest, sc->total[s]);
    }
    sc->lambda = (float)stats->lambda;
    sc->padded_weight = (float)sc->weight + 2 * sc->lambda;
    sc->per_weight = 1 / sc->padded_weight;
    double doubt = stats->whole ? 0 : 2 * slack * (classes ? k : 1);
    sc->sure_weight = (int32_t)MIN(ceil(stats->min_weight + doubt), INT32_MAX);
    sc->maybe_weight = (int32_t)CLAMP(stats->min_weight - doubt, 0, INT32_MAX);
    sc->min_rows = (int32_t)MIN(stats->min_rows, INT32_MAX);
    sc->lightest = classes || !stats->whole ? 1 : 1e-9f;
    sc->per_reach = classes ? 0 : (float)(0.999 / stats->steepest);

    const double reach = classes ? 1 : stats->reach + 1;
    sc->slack = (float)(8 * slack * reach);
    sc->root_error = root_error_for(sc, classes ? stats->weight : stats->cost);
    if (!classes || !stats->whole)
        sc->error = slack * k * of->slope * reach * (stats->whole ? 1 : reach);
    sc->generous_cost = (float)(stats->cost + sc->error + stats->weight * 2e-7 * (k + 8));
    if (of->finish) of->finish(sc, slack);
}

/* The least that a true gain can be, given its estimate; and the other way round. */
static inline double at_least(const screen *sc, double gain) {
    double root = sqrt(MAX(gain - sc->error, 0)) * (1 - sc->root_share) - sc->root_error;
    return root > 0 ? root * root - sc->error : 0;
}
