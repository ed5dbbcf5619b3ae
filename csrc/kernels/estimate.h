/* The criteria in float vectors, with a lane per cut.
 *
 * Statistics arrive as whole units, one `vi` per slot of the first limb, `stride` vectors apart.
 * A negative sum arrives as its size. */
#ifndef FS_ESTIMATE_H
#define FS_ESTIMATE_H

#include "screen.h"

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

#endif
