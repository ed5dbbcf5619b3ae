/* Upper estimates of the gains in a boosted node, in doubles, with a lane per span.
 *
 * With a and b the sides' shares of H + 2 lambda, a cut's *gap* is G_left - a G, and its gain is
 * the gap squared, over a b (H + 2 lambda). No estimate is ever too low, and only exact evaluation
 * raises the gain to beat. docs/exactness.md has the bounds. */
#pragma once

#include "search/binned/sums.h"
#include "search/sweep.h"

/* Sums reach the screen as their upper 52 bits. All its numbers are in those units. */
typedef struct {
    int hessian_shift, gradient_shift;
    double hessians, gradients, n_rows; /* the node's; the last as a sum has it */
    double lambda, min_weight, min_rows;
    double per_weight, slope; /* 1 and G, over H + 2 lambda */
    double error;             /* of a gap */
    double reach; /* the most that a gap changes per hessian, or infinity if that is not known */
    double reach_error;
    double per_gain; /* what a gain of the sweep's is here */
    const int8_t *monotone;
    bool is_held; /* values are constrained or shrunk, and then the following apply */
    double alpha, lowest, highest, offset;
} span_screen;

typedef struct {
    vd hessians, positive, negative, n_rows;
} lane_sums;

INLINE vd upper_bits(vbits x, int shift) {
    return (vd)(x >> shift | (vbits)all_lanes(0x1p52)) - 0x1p52;
}

static int shift_for(uint64_t total) { return MAX(12 - __builtin_clzll(total | 1), 0); }

static span_screen open_span_screen(const query *q) {
    const statistics *stats = q->stats;
    const int64_t *total = stats->total;
    const uint64_t mass = (uint64_t)total[POSITIVE] - (uint64_t)total[NEGATIVE];
    span_screen sc = {shift_for((uint64_t)total[HESSIANS]), shift_for(mass)};
    const double weight = power_of_two(32 - sc.hessian_shift),
                 sum = power_of_two(32 - sc.gradient_shift);
    sc.hessians = (double)(total[HESSIANS] >> sc.hessian_shift);
    sc.gradients = *stats->sums * sum;
    sc.n_rows = (double)stats->rows.count;
    sc.lambda = MAX(stats->lambda * weight, 0x1p-100);
    sc.min_weight = MAX(stats->min_weight * weight - 2, 0);
    sc.min_rows = (double)stats->min_rows;
    sc.per_weight = 1 / (stats->weight * weight + 2 * sc.lambda);
    sc.slope = sc.gradients * sc.per_weight;
    sc.error = 1e-14 * (double)(mass >> sc.gradient_shift);
    sc.reach = INFINITY;
    sc.per_gain = sum * sum / weight;
    sc.monotone = q->monotone;
    sc.is_held = q->monotone || stats->alpha;
    sc.alpha = stats->alpha * sum;
    sc.lowest = stats->lowest * sum / weight;
    sc.highest = stats->highest * sum / weight;
    const double v = stats->value, own = -(2 * (*stats->sums * v + stats->alpha * fabs(v)) +
                                           (stats->weight + stats->lambda) * v * v);
    sc.offset =
        (stats->penalty - own + 1e-13 * (fabs(own) + stats->penalty + fabs(*stats->sums * v))) *
        sc.per_gain;
    return sc;
}

INLINE lane_sums read_sums(const span_screen *sc, const four_sums *sums, const uint32_t *entries) {
    const four_sums *rows[HALF_LANES];
    vbits columns[N_SUMS];
    _Pragma("GCC unroll 8") for (int k = 0; k < HALF_LANES; k++) rows[k] =
        sums + entries[k * sizeof(bin_span) / sizeof *entries];
    transpose_sums(rows, columns);
    return (lane_sums){upper_bits(columns[HESSIANS], sc->hessian_shift),
                       upper_bits(columns[POSITIVE], sc->gradient_shift),
                       upper_bits(-columns[NEGATIVE], sc->gradient_shift),
                       upper_bits(columns[ROWS], 32)};
}

INLINE lane_sums joined(lane_sums a, lane_sums b) {
    return (lane_sums){a.hessians + b.hessians, a.positive + b.positive, a.negative + b.negative,
                       a.n_rows + b.n_rows};
}

/* The two sides' weights with lambda, never too high, at the nearest place that the limit allows.
 */
typedef struct {
    vd left, right;
} weights_at;

INLINE weights_at weigh_sides(const span_screen *sc, vd hessians) {
    hessians = held(hessians, sc->min_weight, sc->hessians - sc->min_weight);
    return (weights_at){hessians + sc->lambda,
                        max_doubles(sc->hessians - 2 - hessians, all_lanes(0)) + sc->lambda};
}

/* What a side's best allowed value takes from its loss. */
INLINE vd saving(const span_screen *sc, vd sum, vd weight) {
    const vd value =
        held((held(sum, -sc->alpha, sc->alpha) - sum) / weight, sc->lowest, sc->highest);
    const vd linear = sum * value, rest = weight * value * value + 2 * sc->alpha * size_of(value);
    return -(2 * linear + rest) + 1e-13 * (size_of(linear) + rest) + 2 * sc->error * size_of(value);
}

INLINE vd held_gain(const span_screen *sc, vd sum, weights_at w) {
    return saving(sc, sum, w.left) + saving(sc, sc->gradients - sum, w.right) + sc->offset;
}

/* The most gained by a left side of these hessians, whose gradients add up to `low` or `high`. */
INLINE vd gain_at_most(const span_screen *sc, bool is_held, vd low, vd high, weights_at w,
                       vd factor) {
    if (is_held) return max_doubles(held_gain(sc, low, w), held_gain(sc, high, w));
    const vd even = sc->slope * w.left, gap = max_doubles(high - even, even - low) + sc->error;
    return gap * gap * factor;
}

INLINE vd factor_for(const span_screen *sc, weights_at w) {
    return 1 / (w.left * w.right * sc->per_weight);
}

/* Whether the left side's value can be on the proper side of the right's. */
INLINE vbits may_be_monotone(const span_screen *sc, vd directions, vd low, vd high, vd first,
                             vd last) {
    const vd at_first = sc->slope * (first + sc->lambda), at_last = sc->slope * (last + sc->lambda);
    const double doubt = sc->error + 2 * sc->alpha;
    return (vbits)(((directions >= 0) & (high - min_doubles(at_first, at_last) >= -doubt)) |
                   ((directions <= 0) & (low - max_doubles(at_first, at_last) <= doubt)));
}

INLINE vbits may_be_allowed(const span_screen *sc, lane_sums least, lane_sums most) {
    return (vbits)((min_doubles(most.n_rows, sc->n_rows - least.n_rows) >= sc->min_rows) &
                   (min_doubles(most.hessians, sc->hessians - least.hessians) >= sc->min_weight));
}

INLINE vd estimate_edge(const span_screen *sc, bool is_held, vd directions, lane_sums left) {
    const weights_at w = weigh_sides(sc, left.hessians);
    const vd sum = left.positive - left.negative;
    vbits allowed = may_be_allowed(sc, left, left);
    if (is_held) allowed &= may_be_monotone(sc, directions, sum, sum, left.hessians, left.hessians);
    return only(allowed, gain_at_most(sc, is_held, sum, sum, w, factor_for(sc, w)));
}

/* The gain is convex, so it is greatest at a corner of the box that the left side stays in. */
INLINE vd estimate_box(const span_screen *sc, bool is_held, vd directions, lane_sums before,
                       lane_sums through, vd low, vd high) {
    const weights_at first = weigh_sides(sc, before.hessians),
                     last = weigh_sides(sc, through.hessians);
    const vd at_first = factor_for(sc, first), at_last = factor_for(sc, last);
    vd bound = max_doubles(gain_at_most(sc, is_held, low, high, first, at_first),
                           gain_at_most(sc, is_held, low, high, last, at_last));
    if (!is_held && sc->reach < INFINITY) {
        const vd ends = size_of(before.positive - before.negative -
                                sc->slope * (before.hessians + sc->lambda)) +
                        size_of(through.positive - through.negative -
                                sc->slope * (through.hessians + sc->lambda));
        const vd gap = (ends + sc->reach * (through.hessians - before.hessians + 2) +
                        sc->reach_error * (through.n_rows - before.n_rows)) /
                           2 +
                       sc->error;
        bound = min_doubles(gap * gap * max_doubles(at_first, at_last), bound);
    }
    vbits allowed = may_be_allowed(sc, before, through) & (vbits)(through.n_rows > before.n_rows);
    if (is_held)
        allowed &= may_be_monotone(sc, directions, low, high, before.hessians, through.hessians);
    return only(allowed, bound);
}

INLINE vd estimate_bound(const span_screen *sc, bool is_held, vd directions, lane_sums before,
                         lane_sums through) {
    return estimate_box(sc, is_held, directions, before, through,
                        before.positive - through.negative, through.positive - before.negative);
}

/* A list of spans and their estimates. Each array has room for whole vectors. */
typedef struct {
    const four_sums *sums;
    bin_span *spans;
    int64_t n;
    double *edges;  /* of the cut after each span */
    double *bounds; /* of all cuts in and after each span; NULL if only `edges` are wanted */
} span_list;

INLINE double estimate_list(const span_screen *given, const span_list *list, bool is_held,
                            bool has_bounds) {
    const span_screen local = *given, *sc = &local;
    const span_list own = *list;
    vd best = {0};
    for (int64_t i = 0; i < own.n; i += HALF_LANES) {
        bin_span last[HALF_LANES];
        const bin_span *spans = own.spans + i;
        if (i + HALF_LANES > own.n) {
            for (int k = 0; k < HALF_LANES; k++) last[k] = spans[MIN(k, own.n - i - 1)];
            spans = last;
        }
        vd directions = {0}, bound = {0};
        uint32_t has_missing = 0;
        _Pragma("GCC unroll 8") for (int k = 0; k < HALF_LANES; k++) {
            has_missing |= spans[k].missing;
            if (is_held && sc->monotone) directions[k] = sc->monotone[spans[k].feature];
        }
        const lane_sums through = read_sums(sc, own.sums, &spans->through);
        const lane_sums before = has_bounds ? read_sums(sc, own.sums, &spans->before) : through;
        vd edge = estimate_edge(sc, is_held, directions, through);
        if (has_bounds) bound = estimate_bound(sc, is_held, directions, before, through);
        if (has_missing) {
            const lane_sums missing = read_sums(sc, own.sums, &spans->missing);
            /* Missing rows alone on the left are no threshold. */
            const vbits is_cut = (vbits)(through.n_rows > 0);
            edge = max_doubles(edge, only(is_cut, estimate_edge(sc, is_held, directions,
                                                                joined(through, missing))));
            if (has_bounds)
                bound = max_doubles(bound,
                                    estimate_bound(sc, is_held, directions, joined(before, missing),
                                                   joined(through, missing)));
        }
        *(vd *)(own.edges + i) = edge;
        if (has_bounds) *(vd *)(own.bounds + i) = bound;
        best = max_doubles(edge, best);
    }
    double most = 0;
    for (int k = 0; k < HALF_LANES; k++) most = MAX(best[k], most);
    return most;
}

/* Fills in a list's estimates, and returns the greatest of its edges. */
static double estimate_spans(const span_screen *sc, const span_list *list) {
    if (sc->is_held)
        return list->bounds ? estimate_list(sc, list, true, true)
                            : estimate_list(sc, list, true, false);
    return list->bounds ? estimate_list(sc, list, false, true)
                        : estimate_list(sc, list, false, false);
}

/* Bounds one span, in which the sum of the gradients falls by at most `strays[0]` amounts from
 * where it starts, and rises by at most `strays[1]`. */
static double bound_given_strays(const span_screen *sc, const four_sums *sums, const bin_span *s,
                                 const double strays[2]) {
    /* The second lane has the missing rows on the left. */
    bin_span lanes[HALF_LANES];
    for (int k = 0; k < HALF_LANES; k++)
        lanes[k] = (bin_span){s->before, s->through, k ? s->missing : 0};
    const lane_sums missing = read_sums(sc, sums, &lanes->missing),
                    before = joined(read_sums(sc, sums, &lanes->before), missing);
    lane_sums through = joined(read_sums(sc, sums, &lanes->through), missing);
    const double per_amount = power_of_two(-sc->gradient_shift);
    const vd sum = before.positive - before.negative;
    const vd low = max_doubles(before.positive - through.negative, sum - strays[0] * per_amount);
    const vd high = min_doubles(through.positive - before.negative, sum + strays[1] * per_amount);
    const vd bound =
        estimate_box(sc, sc->is_held, all_lanes(sc->monotone ? sc->monotone[s->feature] : 0),
                     before, through, low, high);
    return MAX(bound[0], bound[1]);
}

/* The first index from `i` on whose estimate reaches `cutoff`, or `n`. */
INLINE int64_t next_reaching(const double *estimates, int64_t i, int64_t n, double cutoff) {
    for (; i < n; i += HALF_LANES) {
        vd some;
        memcpy(&some, estimates + i, sizeof some);
        const unsigned bits = lane_bits((vi)(some >= cutoff));
        if (bits) return MIN(i + __builtin_ctz(bits) / 2, n);
    }
    return n;
}
