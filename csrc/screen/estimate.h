/* Estimating the gain of a cut, and whether the limits allow it. */
#pragma once

#include "screen/screen.h"

INLINE sides weigh(const screen *sc, formula f, vf left, vf right) {
    sides s;
    f.of->weigh(sc, f, left, right, &s);
    return s;
}

/* A side's weight, raised so that an empty side divides nothing by 0. */
INLINE vf not_empty(const screen *sc, vf weight) { return max_floats(weight, splat(sc->lightest)); }

INLINE vi weight_of(const screen *sc, formula f, const vi *group, int64_t stride) {
    vi weight = group[0];
    for (int32_t c = 1; !f.has_sums && c < dims_of(sc, f); c++) weight += group[c * stride];
    return weight;
}

INLINE sides weigh_group(const screen *sc, formula f, vi weight) {
    return weigh(sc, f, to_float(weight), to_float(sc->weight - weight));
}

/* Dimension `t`'s part of the gain of the cut that has `group` on its left. */
INLINE vf partial_gain_at(const screen *sc, formula f, int32_t t, const sides *s, const vi *group,
                          int64_t stride) {
    int32_t slot = f.has_sums ? 1 + 2 * t : t, total = sc->total[slot];
    vi left = group[slot * stride];
    if (f.has_sums) {
        left -= group[(slot + 1) * stride];
        total -= sc->total[slot + 1];
    }
    return f.of->partial_gain(sc, f, t, s, to_float(left), to_float(total - left));
}

INLINE vf gain_given_weight(const screen *sc, formula f, const vi *left, int64_t stride,
                            vi weight) {
    if (f.of->whole_gain) return f.of->whole_gain(sc, left, left, stride);
    sides s = weigh_group(sc, f, weight);
    if (is_binary(f) && f.of->is_symmetric) return 2 * partial_gain_at(sc, f, 1, &s, left, stride);
    vf gain = {0};
    for (int32_t t = 0; t < dims_of(sc, f); t++)
        gain += partial_gain_at(sc, f, t, &s, left, stride);
    return max_floats(gain, splat(0));
}

INLINE vf gain_at(const screen *sc, formula f, const vi *left, int64_t stride) {
    return gain_given_weight(sc, f, left, stride, weight_of(sc, f, left, stride));
}

/* The lanes where a cut's values meet their constraints: surely, or else maybe. */
INLINE vi has_allowed_values(const screen *sc, formula f, const vi *left, int64_t stride,
                             bool surely) {
    vi allowed =
        surely && f.of->surely_allows ? f.of->surely_allows(sc, left, stride) : splat_int(-1);
    if (!sc->monotone) return allowed;
    vi weight = weight_of(sc, f, left, stride), sum = left[stride];
    int32_t total = sc->total[1] - (f.has_sums ? sc->total[2] : 0);
    if (f.has_sums) sum -= left[2 * stride];
    vf l = max_floats(to_float(weight), splat(1)),
       r = max_floats(to_float(sc->weight - weight), splat(1));
    vf a = to_float(sum) / l, b = to_float(total - sum) / r;
    vf slack = splat(sc->stats->counting ? 1e-9f : sc->slack);
    if (f.of->value) {
        a = f.of->value(sc, to_float(sum), l += sc->lambda);
        b = f.of->value(sc, to_float(total - sum), r += sc->lambda);
        slack *= 1 + magnitude(a) + magnitude(b);
    }
    vf doubt = 1e-5f * (magnitude(a) + magnitude(b)) + slack / min_floats(l, r);
    vf margin = min_floats(min_floats(a, b) - sc->lowest, sc->highest - max_floats(a, b));
    margin = min_floats(sc->directions * (b - a), margin);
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
    return allowed & (min_ints(most[at], sc->total[sc->rows_slot] - least[at]) >= sc->min_rows);
}

INLINE vi may_allow(const screen *sc, formula f, const vi *least, const vi *most, int64_t stride) {
    vi lighter =
        min_ints(weight_of(sc, f, most, stride), sc->weight - weight_of(sc, f, least, stride));
    return is_allowed(sc, f, least, most, stride, lighter, false);
}

/* Estimates a cut, and raises `best` in those of the `real` lanes where it is surely allowed. */
INLINE vf screen_side(const screen *sc, formula f, const vi *left, int64_t stride, vi real,
                      vf *best) {
    vi weight = weight_of(sc, f, left, stride);
    vf gain = gain_given_weight(sc, f, left, stride, weight);
    real &= is_allowed(sc, f, left, left, stride, min_ints(weight, sc->weight - weight), true);
    *best = max_floats(
        keep(real, f.of->least_gain ? f.of->least_gain(sc, left, stride, gain) : gain), *best);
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
    return max_floats(
        gain, screen_side(sc, f, with_missing(sc, 0, left, missing, stride), 1, real, best));
}
