/* The rows' weights, and the precision that they need. */
#pragma once

#include "table/row_vectors.h"
#include "targets/fixed_point.h"

enum { MAX_WHOLE_WEIGHT = 1 << 30 }; /* of a node whose weights are used as they are */

/* The weights of the rows that have any, scaled to a total in [2^61, 2^62). */
typedef struct weights {
    cell *values; /* NULL if all are equal, and then each counts as one unit */
    double total, lightest;
    bool whole; /* instead they are small integers, times one unit */
} weights;

static weights scale_weights(measurement *node, cell *w, int64_t n, range r) {
    statistics *stats = &node->stats;
    stats->weight_unit = r.high;
    stats->weighted = r.low != r.high;
    node->summary.weight = (double)n * r.high;
    if (!stats->weighted) return (weights){0};

    /* Scaling takes two steps, since the sum of the given weights may overflow. */
    double shrink = power_of_two(-exponent_of(r.high));
    careful_sum sum = {0};
    for (int64_t i = n; i < padded(n); i++) w[i].real = 0;
    for (int64_t i = 0; i < n; i += SUM_LANES) ADD_CAREFULLY(sum, *(four_doubles *)&w[i] * shrink);
    double total = careful_total(&sum), scale = fixed_scale(total * stats->n_labels);
    for (int64_t i = 0; i < n; i++) /* only a hessian can be 0 here */
        w[i].real = MAX(w[i].real * shrink, w[i].real > 0 ? LIGHTEST_WEIGHT : 0) * scale;
    weights scaled = (weights){w, total * scale, MAX(r.low * shrink, LIGHTEST_WEIGHT) * scale};
    stats->weight_unit = FIXED_ONE / scale / shrink;
    node->summary.weight = total / shrink;
    return scaled;
}

/* Weights such as a bootstrap's need no scaling. */
static bool are_whole(const measurement *node, const cell *w, int64_t n, range r) {
    if (!node->stats.criterion->takes_whole_weights || r.low == r.high || r.high > UINT8_MAX)
        return false;
    if (r.high * (double)n * node->stats.n_labels >= MAX_WHOLE_WEIGHT) return false;
    bool is_whole = true;
    for (int64_t i = 0; !is_packed_bytes(node->objective.weights) && i < n; i++)
        is_whole &= w[i].real == (int32_t)w[i].real;
    return is_whole;
}

static weights count_weights(measurement *node, cell *w, int64_t n, range r) {
    four_doubles sums = {0};
    FOR_FOURS(w, n, 0.0, sums += *(four_doubles *)&w[i] = (double)FIXED_ONE * x);
    const double total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    node->summary.weight = total / FIXED_ONE;
    node->stats.weighted = true;
    return (weights){w, total, r.low * FIXED_ONE, true};
}

/* Reads a bootstrap's weights in one pass. Returns false if they need the general way. */
INLINE bool read_byte_weights(measurement *node, cell *w, weights *out) {
    statistics *stats = &node->stats;
    const row_set rows = stats->rows;
    if (!rows.list || !is_packed_bytes(node->objective.weights) ||
        !stats->criterion->takes_whole_weights ||
        rows.count * stats->n_labels > MAX_WHOLE_WEIGHT / (UINT8_MAX + 1))
        return false;
    const uint8_t *bytes = node->objective.weights->data;
    vi lows = splat_int(UINT8_MAX), totals = {0};
    FOR_ROW_VECTORS(rows.list + rows.first, rows.count, {
        const vi own = ranks_at(bytes, 1, list);
        lows = min_ints(own, lows);
        totals += own & real;
        const vf amounts = to_float(own & real) * (float)FIXED_ONE;
        for (int half = 0; half < 2; half++)
            ((vd *)w)[2 * v + half] = widen(((const vhalf *)&amounts)[half]);
    });
    const int32_t low = least_int(lows), total = sum_of_lanes(totals);
    if (!low) return false;
    node->summary.weight = total;
    stats->weighted = total != low * rows.count;
    stats->weight_unit = stats->weighted ? 1 : low;
    if (stats->weighted)
        *out = (weights){w, (double)total * FIXED_ONE, (double)low * FIXED_ONE, true};
    return true;
}

INLINE fs_status read_weights(measurement *node, row_set rows, weights *out) {
    statistics *stats = &node->stats;
    stats->rows.list = rows.list;
    stats->rows.count = rows.count;
    stats->weight_unit = 1;
    node->summary.weight = (double)rows.count;
    *out = (weights){0};
    if (!node->objective.weights) return FS_OK;

    cell *w = RESERVE(node->per_row.weights, cell, padded(rows.count) + LANES);
    if (!w) return FS_NO_MEMORY;
    if (read_byte_weights(node, w, out)) return FS_OK;
    range r = read_numbers(stats, node->objective.weights, w);
    if (!r.finite || r.low < 0) return FS_BAD_WEIGHT;
    if (r.high == 0) return FS_NO_WEIGHT;
    int64_t n = rows.count;
    if (r.low == 0) {
        uint32_t *kept = RESERVE(node->scratch.kept_rows, uint32_t, rows.count);
        if (!kept) return FS_NO_MEMORY;
        r.low = r.high;
        n = 0;
        for (int64_t i = 0; i < rows.count; i++) {
            double weight = w[i].real, positive = weight > 0 ? weight : r.high;
            kept[n] = (uint32_t)row_at(rows, i);
            w[n].real = weight;
            r.low = MIN(r.low, positive);
            n += weight > 0;
        }
        stats->rows = (row_set){kept, 0, n};
    }
    *out = are_whole(node, w, n, r) ? count_weights(node, w, n, r) : scale_weights(node, w, n, r);
    return FS_OK;
}

/* The most that rounding to one limb changes a weight. The lightest are raised to one amount. */
static inline double worst_rounding(weights w) { return w.whole ? 0 : w.lightest < 1 ? 1 : 0.5; }

/* The limbs that let a side's weight be compared with `min_weight_leaf`. */
static int32_t limbs_for_limit(const measurement *node, weights w) {
    if (!w.values || !node->objective.min_weight_leaf) return 1;
    int64_t n = node->stats.rows.count;
    double limit = node->objective.min_weight_leaf / node->stats.weight_unit * FIXED_ONE;
    return limbs_needed(worst_rounding(w) / MAX(w.lightest, limit / (double)n), 2 * ROOT_ALLOWANCE,
                        n);
}

/* The tie scale of several targets is the sum of their own. It is capped, so that a huge target
 * that no cut improves cannot hide what a small one gains. */
typedef struct {
    double sum, least;
} target_scales;

static inline void add_scale(target_scales *all, double scale) {
    all->sum += scale;
    if (scale > 0 && (!all->least || scale < all->least)) all->least = scale;
}

static inline double joint_scale(target_scales all) { return MIN(all.sum, 1e8 * all.least); }
