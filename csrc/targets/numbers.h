/* Numeric targets as statistics.
 *
 * A target y is used as z = (y - centre) * scale, with the centre the double nearest the mean and
 * the scale a power of two that all targets share. So neither an offset nor a size matters. */
#pragma once

#include "targets/weights.h"

typedef struct {
    range range;
    double centre, offset; /* their sum is the mean, to twice the digits */
    double squares;        /* sum of w (z - mean z)^2 */
    double mass;           /* sum of w |z| */
} spread;

/* Differences are taken after `halve`, which is 1 unless they could overflow. */
typedef struct {
    double halve, scale;
} target_scale;

#define DISTANCE(y, centre, s) (((y) * (s).halve - (centre) * (s).halve) * (s).scale)

/* A pass over one target's distances z. */
typedef struct {
    cell *y;
    const cell *w; /* NULL for weights of 1 */
    target_scale s;
    double centre;
    double factor; /* the pass's own */
    bool wants_mass;
} distances;

/* Runs the statements for each four rows of a part, with `z` and `wz`. */
#define FOR_DISTANCES(a, first, n, ...)                                                            \
    FOR_FOURS((a).y + (first), n, (a).centre, {                                                    \
        four_doubles z = DISTANCE(x, (a).centre, (a).s), wz = z;                                   \
        if ((a).w) wz *= *(const four_doubles *)&(a).w[(first) + i];                               \
        __VA_ARGS__;                                                                               \
    })

typedef struct {
    careful_sum plain, squares, mass;
} moments;

INLINE void join_moments(moments *all, const moments *part) {
    join_sums(&all->plain, &part->plain);
    join_sums(&all->squares, &part->squares);
    join_sums(&all->mass, &part->mass);
}

INLINE void sum_moments(const void *arguments, int64_t first, int64_t n, void *out) {
    const distances a = *(const distances *)arguments;
    moments m = {0};
    FOR_DISTANCES(a, first, n, {
        ADD_CAREFULLY(m.plain, wz);
        ADD_CAREFULLY(m.squares, wz * z);
        if (a.wants_mass) ADD_CAREFULLY(m.mass, (four_doubles)((four_masks)wz & INT64_MAX));
    });
    *(moments *)out = m;
}

/* Sums w z, and sets `out` to the sums of w z^2 and, if that is wanted, of w |z|. */
INLINE double sum_distances(const statistics *stats, cell *y, weights w, target_scale s,
                            bool wants_mass, spread *out) {
    const distances a = {y, w.values, s, out->centre, .wants_mass = wants_mass};
    moments m;
    WORK_IN_PARTS(stats->executor, sum_moments, a, stats->rows.count, m, join_moments);
    out->squares = careful_total(&m.squares);
    out->mass = careful_total(&m.mass);
    return careful_total(&m.plain);
}

INLINE void sum_shifted(const void *arguments, int64_t first, int64_t n, void *out) {
    const distances a = *(const distances *)arguments;
    four_doubles sum = {0};
    FOR_DISTANCES(a, first, n, sum += (wz + a.factor) - a.factor);
    *(double *)out = (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

/* Roughly the sum of w z, where no |z| exceeds 4. The terms are rounded so coarsely that they add
 * up exactly, in any order. */
INLINE double sum_roughly(const statistics *stats, cell *y, weights w, target_scale s,
                          double centre, double weight) {
    const distances a = {y, w.values, s, centre, 1.5 * power_of_two(exponent_of(weight) + 5)};
    double sum;
    WORK_IN_PARTS(stats->executor, sum_shifted, a, stats->rows.count, sum, ADD_PART);
    return sum;
}

/* Fills `out` and returns the mean. */
INLINE double find_spread(const statistics *stats, cell *y, weights w, target_scale s,
                          bool wants_mass, spread *out) {
    range r = out->range;
    double weight = w.values ? w.total : (double)stats->rows.count, per_z = 1 / s.scale;
    *out = (spread){r, CLAMP(0, r.low, r.high)};
    if (r.low == r.high) return r.low;
    double offset = sum_roughly(stats, y, w, s, out->centre, weight) / weight;
    for (bool centred = false, is_first = true;; is_first = false) {
        out->offset = offset * per_z * (s.halve == 1 ? 1 : 2);
        double mean = CLAMP(out->centre + out->offset, r.low, r.high);
        if (centred) return mean;
        bool moved = is_first || mean != out->centre;
        out->centre = mean;
        offset = sum_distances(stats, y, w, s, wants_mass, out) / weight;
        /* A centre far from the mean, for the spread, would make this subtraction cancel. */
        double excess = offset * offset * weight;
        centred = !moved || !(excess > 0.75 * out->squares);
        out->squares = MAX(out->squares - excess, 0);
    }
}

INLINE double shift_of(const statistics *stats, int32_t t) {
    return stats->shifts ? stats->shifts[t] : 0;
}

/* Reads every target less its shift, and finds their spreads and means. */
INLINE fs_status read_targets(measurement *node, weights w, detail wanted, cell **cells,
                              spread **found, target_scale *s) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    stats->n_dims = node->objective.n_targets;
    cell *all = *cells = RESERVE(node->per_row.targets, cell, stats->n_dims * padded(n) + LANES);
    spread *spreads = *found = RESERVE(node->scratch.spreads, spread, stats->n_dims);
    double *means = RESERVE(node->scratch.values, double, stats->n_dims), widest = 0;
    if (!all || !spreads || !means) return FS_NO_MEMORY;
    *s = (target_scale){1, 1};
    for (int32_t t = 0; t < stats->n_dims; t++) {
        const fs_column *target = &node->objective.targets[t];
        cell *y = all + t * padded(n);
        range r = shift_of(stats, t) ? read_shifted(target, stats->rows, shift_of(stats, t), y)
                                     : read_numbers(stats, target, y);
        if (!r.finite) return FS_BAD_TARGET;
        stats->is_rounded |= has_long_integers(target) && MAX(r.high, -r.low) >= 0x1p53;
        spreads[t].range = r;
        widest = MAX(widest, r.high - r.low);
    }
    stats->pure = widest == 0;
    if (isinf(widest)) s->halve = 0.5;
    s->scale = power_of_two(-exponent_of(widest));
    for (int32_t t = 0; t < stats->n_dims; t++)
        means[t] = shift_of(stats, t) + find_spread(stats, all + t * padded(n), w, *s,
                                                    wanted != SUMMARY_ONLY, &spreads[t]);
    return FS_OK;
}

/* Ends the addends with the weights, and totals the node. */
INLINE void add_weights(statistics *stats, weights w, int64_t *rest) {
    if (w.values)
        add_values(stats, 0, w.values, rest, 1);
    else
        add_addend(stats, (addend){0});
    side parent = {.sums = stats->sums};
    fold(stats, stats->total, &parent);
    stats->weight = parent.weight;
}

INLINE void scale_part(const void *arguments, int64_t first, int64_t n, void *nothing_found) {
    const distances a = *(const distances *)arguments;
    FOR_DISTANCES(a, first, n, *(four_doubles *)&a.y[first + i] = wz * a.factor);
    (void)nothing_found;
}

/* Turns a target into w z times `scale`. Without weights, w is 1. */
INLINE void scale_target(const statistics *stats, cell *y, const cell *w, double centre,
                         target_scale s, double scale) {
    const distances a = {y, w, s, centre, scale};
    FOR_PARTS(stats->executor, scale_part, a, stats->rows.count);
}

/* What bounds the effect of rounding on a gain made of squares. Weights are as `weights` has them,
 * and targets are z. */
typedef struct {
    double scale;     /* amounts per w z */
    double tie_scale; /* as a sum of w z^2 */
    double squares;   /* the same, but not capped */
    double reach;     /* the greatest mean that a side can have */
    double share;     /* each row may count as this much heavier */
} sum_sizes;

/* The limbs that keep the roots of gains within the allowance. docs/exactness.md has the bounds. */
INLINE int32_t limbs_for_squares(const measurement *node, weights w, const cell *all, sum_sizes z) {
    const statistics *stats = &node->stats;
    if (stats->pure) return 1;
    const int64_t n = stats->rows.count, k = stats->n_dims;
    const double lightest = (w.values ? w.lightest : 1) + z.share;
    const double rounding = w.values ? 1.5 * worst_rounding(w) : 0;
    const double allowed = ROOT_ALLOWANCE * sqrt(z.tie_scale);
    const double spread_out = sqrt((double)(k * n) / lightest);
    const double by_share = rounding / lightest * sqrt(z.squares);
    double error = spread_out / 2 / z.scale + MIN(by_share, rounding * z.reach * spread_out);
    if (error > allowed) { /* That is the worst case. Many values round little or not at all. */
        double actual = 0;
        for (int64_t t = 0; t < k; t++)
            actual = hypot(actual,
                           rounding_loss(stats, all + t * padded(n), -INFINITY, w.values, z.share));
        actual /= z.scale;
        if (w.values)
            actual += MIN(by_share, 1.5 * z.reach * sqrt((double)k) *
                                        rounding_loss(stats, w.values, 1, w.values, z.share));
        if (actual <= allowed) error = 0;
    }
    return MAX(limbs_needed(error, allowed, n), limbs_for_limit(node, w));
}

/* Makes addends of `n_sums` scaled targets, and of the weights. */
INLINE fs_status add_sums(measurement *node, weights w, cell *all, int32_t n_sums,
                          int32_t n_limbs) {
    statistics *stats = &node->stats;
    const int64_t n = stats->rows.count, rest_size = (n_limbs - 1) * n;
    int64_t *rest = RESERVE(node->per_row.limbs, int64_t, (n_sums + 1) * rest_size);
    if (!rest) return FS_NO_MEMORY;
    TRY(lay_out(node, 1 + 2 * n_sums, n_limbs, n_sums + 1));
    for (int32_t t = 0; t < n_sums; t++, rest += rest_size)
        add_values(stats, 1 + 2 * t, all + t * padded(n), rest, -INFINITY);
    add_weights(stats, w, rest);
    return FS_OK;
}

/* States the sizes in units, and returns how many of those a z of 1 is. */
INLINE double convert_sizes(statistics *stats, weights w, sum_sizes z) {
    double z_in_units = w.values ? z.scale : z.scale / FIXED_ONE;
    stats->cost = z.squares * z_in_units * (z.scale / FIXED_ONE);
    stats->tie_scale = z.tie_scale * z_in_units * (z.scale / FIXED_ONE);
    stats->reach = stats->steepest = z.reach * z_in_units;
    return z_in_units;
}

INLINE double scale_for(double mass) { return fixed_scale(MAX(mass, 0x1p-950)); }

/* Reads target `t`, times the rows' weights. */
static fs_status read_weighted(measurement *node, int32_t t, weights w, cell *out, range *r) {
    const statistics *stats = &node->stats;
    *r = read_numbers(stats, &node->objective.targets[t], out);
    if (r->finite && node->objective.weights) {
        for (int64_t i = 0; i < stats->rows.count; i++)
            out[i].real *= stats->weight_unit * (w.values ? w.values[i].real / FIXED_ONE : 1);
        *r = range_of(out, stats->rows.count);
    }
    return r->finite ? FS_OK : FS_BAD_TARGET;
}

/* Sums values that lie in `r`, and sets `out->mass` to the sum of their sizes. Both are times
 * `s->scale`, which is chosen here. */
static double sum_values(const statistics *stats, cell *values, range r, target_scale *s,
                         spread *out) {
    *s = (target_scale){1, power_of_two(-exponent_of(MAX(r.high, -r.low)))};
    *out = (spread){r};
    return sum_distances(stats, values, (weights){0}, *s, true, out);
}

/* The `report` of a criterion on numbers: a mean over the weight and the targets. */
static double per_weight_and_target(const statistics *stats, double cost, double weight) {
    double mean = cost / weight / stats->n_dims * stats->value_unit;
    return stats->criterion->degree == 2 ? mean * stats->value_unit : mean;
}
