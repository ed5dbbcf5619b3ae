/* Shannon entropy. Costs are in nats, and are reported in bits. */
#pragma once

#include "screen/divergence.h"
#include "screen/running_sums.h"
#include "targets/classes.h"

enum { MAX_TABLED_UNITS = 256 };

/* A count leaves the table only if another thread changed the column between two passes. */
static inline double tabled_log(const statistics *stats, double count) {
    return stats->logs[MIN((uint64_t)(int64_t)count, (uint64_t)(int64_t)stats->weight)];
}

static inline double tabled_entropy_cost(const statistics *stats, side group) {
    double cost = tabled_log(stats, group.weight);
    for (int32_t t = 0; t < stats->n_dims; t++) cost -= tabled_log(stats, group.sums[t]);
    return cost;
}

/* One side's part of the gain. A target's excesses sum to 0, so its commonest class takes its
 * own from the others. */
static double entropy_of_side(const statistics *stats, side group) {
    double sum = 0, others = 0;
    for (int32_t i = 0; i < stats->n_dims; i++) {
        int32_t code = stats->class_order ? stats->class_order[i] : i, c = code < 0 ? ~code : code;
        double share = group.sums[c] / group.weight, expected = stats->sums[c] / stats->weight;
        double excess = code < 0 ? -others : share - expected;
        others += excess;
        sum += divergence(share, expected, excess);
    }
    return group.weight * sum;
}

static double entropy_gain(const statistics *stats, side left, side right) {
    if (stats->logs) {
        double gain =
            stats->cost - (tabled_entropy_cost(stats, left) + tabled_entropy_cost(stats, right));
        /* The table's entries cancel, so it serves only gains whose tolerance covers the loss. */
        double loss = 2 * DBL_EPSILON * (stats->n_dims + 2) * tabled_log(stats, stats->weight);
        double least_root = loss / TIE_TOLERANCE;
        if (gain * stats->tie_scale > least_root * least_root) return gain;
    }
    return entropy_of_side(stats, left) + entropy_of_side(stats, right);
}

/* The other classes are summed, since subtracting the commonest would lose a rare one. */
static double entropy_cost(int32_t n_classes, side group) {
    int32_t top = commonest_class(n_classes, group.sums);
    double others = 0, cost = 0;
    for (int32_t t = 0; t < n_classes; t++) {
        if (t == top || group.sums[t] == 0) continue;
        others += group.sums[t];
        cost += group.sums[t] * log(group.weight / group.sums[t]);
    }
    return others == 0 ? 0 : cost + group.sums[top] * log1p(others / group.sums[top]);
}

/* A small node of whole weights looks its logarithms up. */
static fs_status entropy_of_node(measurement *node, side all) {
    statistics *stats = &node->stats;
    if (stats->whole && all.weight <= MAX_TABLED_UNITS &&
        !(stats->logs = extend_logs(&node->logs, (int64_t)all.weight + 1)))
        return FS_NO_MEMORY;
    stats->cost = stats->logs ? tabled_entropy_cost(stats, all) : entropy_cost(stats->n_dims, all);
    return FS_OK;
}

static double bits_per_weight(const statistics *stats, double cost, double weight) {
    return per_weight(stats, cost, weight) / log(2);
}

/* The logarithm of the ratio of the shares, kept finite. */
static double log_ratio(double inside, double outside, double overall) {
    double least = overall / 16 + DBL_MIN;
    return log((inside + least) / (outside + least));
}

/* The rough logarithm's error grows with the node, so it serves only smaller ones. */
static bool suits_rough_logs(const statistics *stats) {
    return stats->rows.count <= 2048 * stats->n_dims && stats->cost > 1e-3 * stats->weight;
}

/* The rough estimate has each class's cost in the node as its second constant. */
static void finish_entropy(screen *sc, double slack) {
    (void)slack;
    const double weight = sc->stats->weight, k = sc->n_dims;
    for (int32_t c = 0; c < sc->n_dims; c++) {
        keep_share(sc, c, sc->total[c]);
        if (sc->variant & ROUGH)
            sc->constants[2 * c + 1] =
                -(float)sc->total[c] * rough_logarithm(splat(sc->constants[2 * c]))[0];
    }
    if (sc->variant & ROUGH) sc->error += (3 * ROUGH_LOG_ERROR + 2e-7 * k) * weight;
    sc->generous_cost =
        (float)(sc->stats->cost + sc->error + weight * (2 * ROUGH_LOG_ERROR + 5e-6 * k));
}

/* x ln x, for x that is 0 or at least 1. */
INLINE vf rough_x_log_x(vf x) { return x * rough_logarithm(x); }

INLINE vf partial_entropy(const screen *sc, formula f, int32_t t, const sides *s, vf left,
                          vf right) {
    if (!f.rough) return partial_divergence(sc, f, t, s, left, right);
    return rough_x_log_x(left) + rough_x_log_x(right) - left * s->for_left - right * s->for_right +
           sc->constants[2 * t + 1];
}

INLINE vf estimate_entropy_cost(const screen *sc, const vi *group, int64_t stride, bool of_rest) {
    vf weight = {0}, logs = {0};
    for (int32_t c = 0; c < sc->n_dims; c++) {
        vf own = class_weight(sc, group, c, stride, of_rest);
        weight += own;
        logs = fused(own, rough_logarithm(own), logs);
    }
    return rough_x_log_x(weight) - logs;
}

INLINE vf entropy_by_table(const screen *sc, formula f, const vi *left, int32_t n_left) {
    const statistics *stats = sc->stats;
    vf gain = splat((float)(stats->cost - stats->logs[n_left] - stats->logs[sc->weight - n_left]));
    for (int32_t c = 0; c < dims_of(sc, f); c++)
        gain += rough_x_log_x(to_float(left[c])) + rough_x_log_x(to_float(sc->total[c] - left[c]));
    return max_floats(gain, splat(0));
}

/* As running sums: with f(c) = c ln c, a side of weight n costs f(n) - sum f(c). */
INLINE double amount_log_amount(const running_sums *t, int64_t amount) {
    double c = (double)amount;
    return (uint64_t)amount < (uint64_t)t->n_logs ? t->logs[amount] : c * log(MAX(c, 1));
}

INLINE double running_entropy(const running_sums *t, const struct running_sides *sums, double floor,
                              double *error) {
    (void)floor;
    *error = t->drift;
    return sums->left + sums->right - amount_log_amount(t, sums->left_weight) -
           amount_log_amount(t, t->weight - sums->left_weight) - t->parent;
}

static fs_status start_entropy(running_sums *t, log_table *logs, int64_t n_steps) {
    /* The table grows only as fast as the walks repay it. */
    int64_t wanted = MIN(MIN((int64_t)t->stats->weight + 1, logs->n + 2 * n_steps), 1 << 20);
    if (t->stats->counting && !extend_logs(logs, wanted)) return FS_NO_MEMORY;
    t->logs = logs->entries.data;
    t->n_logs = logs->n;
    const double whole = start_sums(t, amount_log_amount, n_steps);
    t->parent -= whole;
    return FS_OK;
}

static bracket walk_entropy(running_sums *t, const item *items, int64_t *passed, int64_t n,
                            double floor) {
    return walk_to_cut(t, amount_log_amount, running_entropy, items, passed, n, floor);
}

static const screening entropy_screening = {weigh_divergence,
                                            partial_entropy,
                                            .slope = 128,
                                            .cost = estimate_entropy_cost,
                                            .gain_by_table = entropy_by_table,
                                            .may_be_rough = suits_rough_logs,
                                            .finish = finish_entropy};

static const criterion entropy = {
    {"entropy", .classifies = true, .takes_categories = true},
    measure_classes,
    entropy_gain,
    bits_per_weight,
    .cost = entropy_cost,
    .rounding_factor = 4,
    .takes_whole_weights = true,
    .screening = &entropy_screening,
    .running = &(const running_formula){start_entropy, walk_entropy},
    .cost_node = entropy_of_node,
    .contrast = log_ratio,
};
