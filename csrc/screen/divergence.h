/* The divergence of a side's shares from the node's, which entropy and Poisson are made of. */
#pragma once

#include "screen/bound.h"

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

/* Keeps a dimension's share of the node's weight as its first constant, and the inverse after it.
 */
static inline void keep_share(screen *sc, int32_t t, int32_t total) {
    sc->constants[2 * t] = (float)MAX(total, 1) * sc->per_weight;
    sc->constants[2 * t + 1] = 1 / sc->constants[2 * t];
}

INLINE void weigh_divergence(const screen *sc, formula f, vf left, vf right, sides *out) {
    *out = (sides){not_empty(sc, left), not_empty(sc, right)};
    out->for_left = f.rough ? rough_logarithm(out->left) : (vf)(1 / out->left);
    out->for_right = f.rough ? rough_logarithm(out->right) : (vf)(1 / out->right);
}

/* r ln r - (r - 1) */
INLINE vf ratio_divergence(vf r) {
    return fused(r, logarithm(max_floats(r, splat(1e-30f))), 1 - r);
}

INLINE vf partial_divergence(const screen *sc, formula f, int32_t t, const sides *s, vf left,
                             vf right) {
    (void)f;
    float share = sc->constants[2 * t], inverse = sc->constants[2 * t + 1];
    return share * fused(s->left, ratio_divergence(left * inverse * s->for_left),
                         s->right * ratio_divergence(right * inverse * s->for_right));
}
