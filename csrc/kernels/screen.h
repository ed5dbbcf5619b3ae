/* The criteria in float vectors, for screening cuts. Nothing here decides anything: it estimates
 * gains, and knows how wrong it can be, so that the sweep may skip what surely loses.
 *
 * Statistics arrive as whole units, one `vi` per slot of the first limb, `stride` vectors apart.
 * A negative sum arrives as its size. */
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

/* The weights of a cut's two sides, and what all terms make of them. */
typedef struct {
    vf left, right;
    vf for_left, for_right, factor;
} sides;

INLINE sides weigh(const screen *sc, formula f, vf left, vf right) {
    if (f == SQUARES_1) {
        left += sc->ridge;
        right += sc->ridge;
    }
    sides s = {.left = greater(left, splat(sc->lightest)),
               .right = greater(right, splat(sc->lightest))};
    if (is_rough(f)) {
        s.for_left = rough_logarithm(s.left);
        s.for_right = rough_logarithm(s.right);
    } else if (has_logs(f)) {
        s.for_left = 1 / s.left;
        s.for_right = 1 / s.right;
    } else {
        s.for_left = right * sc->per_weight;
        s.for_right = left * sc->per_weight;
        s.factor = sc->padded_weight / (s.left * s.right);
    }
    return s;
}

/* r ln r - (r - 1) */
INLINE vf ratio_divergence(vf r) { return fused(r, logarithm(greater(r, splat(1e-30f))), 1 - r); }

/* x ln x, for x that is 0 or at least 1. */
INLINE vf rough_x_log_x(vf x) { return x * rough_logarithm(x); }

/* One class's or target's part of the gain. It is convex in the left side's weight and sum. */
INLINE vf term(const screen *sc, formula f, int32_t t, const sides *s, vf left, vf right) {
    if (is_rough(f))
        return rough_x_log_x(left) + rough_x_log_x(right) - left * s->for_left -
               right * s->for_right + sc->shares[2 * t + 1];
    if (has_logs(f)) {
        float share = sc->shares[2 * t], inverse = sc->shares[2 * t + 1];
        return share * fused(s->left, ratio_divergence(left * inverse * s->for_left),
                             s->right * ratio_divergence(right * inverse * s->for_right));
    }
    vf gap = fused(left, s->for_left, -(right * s->for_right));
    return gap * gap * s->factor;
}

INLINE vi weight_of(const screen *sc, formula f, const vi *group, int64_t stride) {
    vi weight = group[0];
    for (int32_t c = 1; !has_sums(f) && c < terms_of(sc, f); c++) weight += group[c * stride];
    return weight;
}

INLINE sides weigh_group(const screen *sc, formula f, vi weight) {
    return weigh(sc, f, to_float(weight), to_float(sc->weight - weight));
}

/* Term `t` of the cut that has `group` on its left. */
INLINE vf term_of_group(const screen *sc, formula f, int32_t t, const sides *s, const vi *group,
                        int64_t stride) {
    int32_t slot = has_sums(f) ? 1 + 2 * t : t, total = sc->total[slot];
    vi left = group[slot * stride];
    if (has_sums(f)) {
        left -= group[(slot + 1) * stride];
        total -= sc->total[slot + 1];
    }
    return term(sc, f, t, s, to_float(left), to_float(total - left));
}

/* The misclassification gain if the left side were `most` and the right side all but `least`. */
INLINE vf majority_gain(const screen *sc, const vi *least, const vi *most, int64_t stride) {
    vi left = {0}, right = {0};
    for (int32_t c = 0; c < sc->n_terms; c++) {
        left = greater_int(left, most[c * stride]);
        right = greater_int(right, sc->total[c] - least[c * stride]);
    }
    return to_float(left - sc->commonest + right);
}

INLINE vf gain_given_weight(const screen *sc, formula f, const vi *left, int64_t stride,
                            vi weight) {
    if (f == MISCLASSIFICATION) return majority_gain(sc, left, left, stride);
    sides s = weigh_group(sc, f, weight);
    if (f == GINI_2) return 2 * term_of_group(sc, f, 1, &s, left, stride);
    vf gain = {0};
    for (int32_t t = 0; t < terms_of(sc, f); t++) gain += term_of_group(sc, f, t, &s, left, stride);
    return greater(gain, splat(0));
}

INLINE vf gain_at(const screen *sc, formula f, const vi *left, int64_t stride) {
    return gain_given_weight(sc, f, left, stride, weight_of(sc, f, left, stride));
}

/* The lanes where a cut's values meet their constraints: surely, or else maybe. */
INLINE vi has_allowed_values(const screen *sc, formula f, const vi *left, int64_t stride,
                             bool surely) {
    vi allowed = splat_int(-1);
    for (int32_t t = 0; f == POISSON && surely && t < sc->n_terms; t++)
        allowed &=
            (left[(1 + 2 * t) * stride] > 0) &
            (left[(1 + 2 * t) * stride] < sc->total[1 + 2 * t] - 2); /* two parts were truncated */
    if (!sc->monotone) return allowed;
    vi weight = weight_of(sc, f, left, stride), sum = left[stride];
    int32_t total = sc->total[1] - (has_sums(f) ? sc->total[2] : 0);
    if (has_sums(f)) sum -= left[2 * stride];
    vf l = greater(to_float(weight), splat(1)),
       r = greater(to_float(sc->weight - weight), splat(1));
    vf a = to_float(sum) / l, b = to_float(total - sum) / r;
    vf doubt = 1e-5f * (magnitude(a) + magnitude(b)) +
               (sc->stats->counting ? 1e-9f : sc->slack) / lesser(l, r);
    vf margin = lesser(lesser(a, b) - (float)sc->monotone->lowest,
                       (float)sc->monotone->highest - greater(a, b));
    margin = lesser(sc->directions * (b - a), margin);
    return allowed &
           ((sc->directions == 0) | (margin > doubt) | (splat_int(-!surely) & ~(margin < -doubt)));
}

/* The lanes where the limits allow a left side of `most` and a right side of all but `least`:
 * surely, or else maybe. `lighter` is the lesser of those sides' weights. */
INLINE vi is_allowed(const screen *sc, formula f, const vi *least, const vi *most, int64_t stride,
                     vi lighter, bool surely) {
    vi allowed = lighter >= (surely ? sc->sure_weight : sc->maybe_weight);
    if (least == most) allowed &= has_allowed_values(sc, f, most, stride, surely);
    if (sc->rows_slot < 0) return allowed;
    int64_t at = sc->rows_slot * stride;
    return allowed & (lesser_int(most[at], sc->total[sc->rows_slot] - least[at]) >= sc->min_rows);
}

INLINE vi may_allow(const screen *sc, formula f, const vi *least, const vi *most, int64_t stride) {
    vi lighter =
        lesser_int(weight_of(sc, f, most, stride), sc->weight - weight_of(sc, f, least, stride));
    return is_allowed(sc, f, least, most, stride, lighter, false);
}

/* Estimates a cut, and raises `best` in those of the `real` lanes where it is surely allowed. */
INLINE vf screen_side(const screen *sc, formula f, const vi *left, int64_t stride, vi real,
                      vf *best) {
    vi weight = weight_of(sc, f, left, stride);
    vf gain = gain_given_weight(sc, f, left, stride, weight);
    real &= is_allowed(sc, f, left, left, stride, lesser_int(weight, sc->weight - weight), true);
    *best = greater(keep(real, gain), *best);
    return gain;
}

/* Writes `group` plus the missing rows to spare group number `which`, and returns that. */
INLINE const vi *with_missing(const screen *sc, int which, const vi *group, const vi *missing,
                              int64_t stride) {
    vi *sum = sc->spare + which * sc->n_slots;
    for (int32_t s = 0; s < sc->n_slots; s++) sum[s] = group[s * stride] + missing[s * stride];
    return sum;
}

/* Estimates the cut after `left`, with the `missing` rows (or NULL) on their better side. Raises
 * `best` where the limits surely allow the cut; the value returned ignores them. */
INLINE vf screen_cut(const screen *sc, formula f, const vi *left, const vi *missing, int64_t stride,
                     vf *best) {
    vi real = splat_int(-1);
    vf gain = screen_side(sc, f, left, stride, real, best);
    if (!missing) return gain;
    /* Missing rows alone on the left mirror a real cut, but a constraint tells the two apart. */
    if (sc->monotone) real = weight_of(sc, f, left, stride) > 0;
    return greater(gain,
                   screen_side(sc, f, with_missing(sc, 0, left, missing, stride), 1, real, best));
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
