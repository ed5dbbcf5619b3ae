/* Upper bounds on the gain of any cut inside a run of bins.
 *
 * Whatever the order of the rows inside, the left side's statistics stay within a polygon that the
 * run's own statistics fix. A gain is convex, so it is greatest at a corner. */
#pragma once

#include "screen/estimate.h"

/* Two classes: the corners are "all of one class, none of the other", and the two ends. */
INLINE vf bound_two_classes(const screen *sc, formula f, const vi *before, const vi *through,
                            int64_t stride) {
    vi first[2] = {through[0], before[stride]}, second[2] = {before[0], through[stride]};
    return max_floats(gain_at(sc, f, first, 1), gain_at(sc, f, second, 1));
}

/* More classes: each takes its own best corner, as one class against the rest. */
INLINE vf bound_class(const screen *sc, formula f, int32_t c, vi weight_before, vi weight_through,
                      const vi *before, const vi *through, int64_t stride) {
    vi own = through[c * stride] - before[c * stride];
    sides only = weigh_group(sc, f, weight_before + own);
    sides all_but = weigh_group(sc, f, weight_through - own);
    return max_floats(partial_gain_at(sc, f, c, &only, through, stride),
                      partial_gain_at(sc, f, c, &all_but, before, stride));
}

/* A target: the sum can rise by the positive part or fall by the negative part, and either takes
 * at least its size over the node's reach in weight. That leaves a hexagon. */
INLINE vf bound_target(const screen *sc, formula f, int32_t t, const vi *before, const vi *through,
                       int64_t stride) {
    int64_t up = (1 + 2 * t) * stride, down = up + stride;
    int32_t total = sc->total[1 + 2 * t] - sc->total[2 + 2 * t];
    vf left = to_float(before[0]), right = to_float(sc->weight - through[0]);
    vf parts[2] = {to_float(through[up] - before[up]) * sc->per_reach,
                   to_float(through[down] - before[down]) * sc->per_reach};
    vf idle = max_floats(to_float(through[0] - before[0]) - parts[0] - parts[1], splat(0));
    vi sums[2] = {through[up] - before[down], before[up] - through[down]};
    vf bound = {0};
    for (int way = 0; way < 2; way++) {
        vf near = left + parts[way], far = right + parts[!way];
        sides early = weigh(sc, f, near, far + idle), late = weigh(sc, f, near + idle, far);
        vf sum = to_float(sums[way]), rest = to_float(total - sums[way]);
        bound = max_floats(bound, max_floats(f.of->partial_gain(sc, f, t, &early, sum, rest),
                                             f.of->partial_gain(sc, f, t, &late, sum, rest)));
    }
    return bound;
}

INLINE vf bound_between(const screen *sc, formula f, const vi *before, const vi *through,
                        int64_t stride) {
    if (f.of->whole_gain) return f.of->whole_gain(sc, before, through, stride);
    if (is_binary(f)) return bound_two_classes(sc, f, before, through, stride);
    if (f.narrow) return bound_target(sc, f, 0, before, through, stride);
    vi weight_before = weight_of(sc, f, before, stride);
    vi weight_through = weight_of(sc, f, through, stride);
    sides start = weigh_group(sc, f, weight_before), end = weigh_group(sc, f, weight_through);
    vf bound = {0};
    for (int32_t t = 0; t < sc->n_dims; t++) {
        vf ends = max_floats(partial_gain_at(sc, f, t, &start, before, stride),
                             partial_gain_at(sc, f, t, &end, through, stride));
        bound += max_floats(ends, f.has_sums ? bound_target(sc, f, t, before, through, stride)
                                             : bound_class(sc, f, t, weight_before, weight_through,
                                                           before, through, stride));
    }
    return bound;
}

/* With the estimates at its two ends, bounds every cut from `before` to `through`. */
INLINE vf bound_inside(const screen *sc, formula f, const vi *before, const vi *through,
                       const vi *missing, int64_t stride) {
    vf bound = bound_between(sc, f, before, through, stride);
    if (!missing) return bound;
    return max_floats(bound, bound_between(sc, f, with_missing(sc, 0, before, missing, stride),
                                           with_missing(sc, 1, through, missing, stride), 1));
}

/* One class's weight in a group, or in all but that group. */
INLINE vf class_weight(const screen *sc, const vi *group, int32_t c, int64_t stride, bool of_rest) {
    return of_rest ? to_float(sc->total[c] - group[c * stride]) : to_float(group[c * stride]);
}

/* A looser bound for many classes, at a fraction of the cost, that also covers the two ends. More
 * rows never lower a side's cost, so no cut costs less than the rows outside the run alone. */
INLINE vf bound_loosely(const screen *sc, formula f, const vi *before, const vi *through,
                        int64_t stride) {
    return sc->generous_cost - f.of->cost(sc, before, stride, false) -
           f.of->cost(sc, through, stride, true);
}

/* The lanes where the limits may allow some cut from `before` to `through`. */
INLINE vi may_allow_between(const screen *sc, formula f, const vi *before, const vi *through,
                            const vi *missing, int64_t stride) {
    vi allowed = may_allow(sc, f, before, through, stride);
    if (!missing) return allowed;
    return allowed | may_allow(sc, f, with_missing(sc, 0, before, missing, stride),
                               with_missing(sc, 1, through, missing, stride), 1);
}
