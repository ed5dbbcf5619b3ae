/* The squared distance between two sides' means, which several criteria are made of. */
#pragma once

#include "screen/bound.h"

/* The difference of the two sides' means in one dimension, times both weights. */
INLINE double gap_between(side left, side right, int32_t t) {
    return left.sums[t] * right.weight - right.sums[t] * left.weight;
}

INLINE double squares_between(int32_t n_dims, side left, side right) {
    double per_left = 1 / left.weight, per_right = 1 / right.weight, gain = 0;
    for (int32_t t = 0; t < n_dims; t++) {
        double gap = gap_between(left, right, t);
        gain += (gap * per_left) * (gap * per_right);
    }
    return gain / (left.weight + right.weight);
}

INLINE void weigh_squares(const screen *sc, formula f, vf left, vf right, sides *out) {
    (void)f;
    *out = (sides){not_empty(sc, left), not_empty(sc, right), right * sc->per_weight,
                   left * sc->per_weight};
    out->factor = sc->padded_weight / (out->left * out->right);
}

INLINE vf partial_squares(const screen *sc, formula f, int32_t t, const sides *s, vf left,
                          vf right) {
    (void)sc, (void)f, (void)t;
    vf gap = fused(left, s->for_left, -(right * s->for_right));
    return gap * gap * s->factor;
}
