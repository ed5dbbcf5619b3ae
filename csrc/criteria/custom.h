/* The caller's own score: of additive statistics, dense or sparse, or of classes' weights. */
#pragma once

#include "criteria/convex.h"
#include "table/table.h"
#include "targets/classes.h"
#include "targets/numbers.h"

/* Room for the sums as the caller has them, all 0, then a unit apiece, then the node's state. */
static double *start_custom(measurement *node, int32_t n_scored) {
    const size_t n = 2 * (size_t)n_scored + (size_t)node->objective.n_state;
    double *sums = RESERVE(node->scratch.state, double, n);
    node->stats.n_scored = n_scored;
    node->stats.sum_units = sums ? memset(sums, 0, n * sizeof *sums) : NULL;
    if (sums) node->stats.sum_units += n_scored;
    return sums;
}

/* Readies the score, given the node's sums. */
static void prepare_score(measurement *node, double *sums, detail wanted) {
    const fs_objective *o = &node->objective;
    statistics *stats = &node->stats;
    stats->cost = stats->tie_scale = node->summary.impurity = 0;
    stats->screened = o->is_convex && stats->n_scored <= FS_MAX_CONVEX_SUMS && !o->sparse_targets;
    stats->score_context = o->prepare ? sums + 2 * stats->n_scored : o->score_context;
    if (o->prepare && needs_statistics(stats, wanted))
        o->prepare(sums, o->score_context, stats->score_context);
}

/* Nothing is known of how the statistics are used. So each has a scale of its own, and limbs enough
 * for all the digits of the smallest value. Whole amounts need no more than one. */
static int32_t limbs_for_all_digits(const cell *values, int32_t n_columns, int64_t n, weights w) {
    double least = w.values && !w.whole ? w.lightest : INFINITY;
    for (const cell *own = values; own < values + n_columns * padded(n); own += padded(n))
        for (int64_t i = 0; i < n; i++)
            least = own[i].real != trunc(own[i].real) ? MIN(least, fabs(own[i].real)) : least;
    return limbs_needed(0x1p53, least, n);
}

static fs_status measure_dense(measurement *node, weights w, detail wanted, double *sums,
                               int64_t *places) {
    statistics *stats = &node->stats;
    const int64_t n = stats->rows.count;
    const int32_t n_dims = stats->n_dims = stats->n_scored;
    cell *all = RESERVE(node->per_row.targets, cell, n_dims * padded(n) + LANES);
    if (!all) return FS_NO_MEMORY;
    for (int32_t t = 0; t < n_dims; t++) {
        cell *values = all + t * padded(n);
        range r;
        target_scale s;
        spread sizes;
        TRY(read_weighted(node, t, w, values, &r));
        sums[places[t] = t] = sum_values(stats, values, r, &s, &sizes) / s.scale;
        if (!needs_statistics(stats, wanted)) continue;
        double scale = fixed_scale(MAX(sizes.mass, 0x1p-100));
        sums[n_dims + t] = FIXED_ONE / scale / s.scale;
        scale_target(stats, values, NULL, 0, s, scale);
    }
    return needs_statistics(stats, wanted)
               ? add_sums(node, w, all, n_dims, limbs_for_all_digits(all, n_dims, n, w))
               : FS_OK;
}

/* Reads the k-th stored value of every row, times its weight, as column k of `all` and of `slots`.
 * Shorter rows are filled with zeros. `largest` gets each statistic's greatest size. */
static fs_status read_stored_rows(measurement *node, weights w, int32_t width, cell *all,
                                  int32_t *slots, double *largest) {
    const statistics *stats = &node->stats;
    const fs_sparse *m = &node->objective.sparse_targets->sparse;
    const int64_t n = stats->rows.count;
    for (int64_t i = 0; i < n; i++) {
        const int64_t *starts = m->row_starts + row_at(stats->rows, i);
        const double weight = stats->weight_unit * (w.values ? w.values[i].real / FIXED_ONE : 1);
        for (int64_t k = 0, at = starts[0]; k < width; k++, at++) {
            const double x = all[k * padded(n) + i].real =
                at < starts[1] ? weight * read_number(&m->values, at) : 0;
            const int32_t t = slots[k * n + i] = at < starts[1] ? m->columns[at] : 0;
            if (!isfinite(x)) return FS_BAD_TARGET;
            largest[t] = MAX(fabs(x), largest[t]);
        }
    }
    return FS_OK;
}

/* Only the statistics that are not 0 throughout the node become dimensions. */
static fs_status measure_sparse(measurement *node, weights w, double *sums, int64_t *places) {
    statistics *stats = &node->stats;
    const int64_t n = stats->rows.count,
                  *starts = node->objective.sparse_targets->sparse.row_starts;
    int32_t width = 1, n_dims = 0;
    for (int64_t i = 0; i < n; i++)
        width = MAX((int32_t)(starts[row_at(stats->rows, i) + 1] - starts[row_at(stats->rows, i)]),
                    width);
    cell *all = RESERVE(node->per_row.targets, cell, width * padded(n) + LANES);
    int32_t *slots = RESERVE(node->per_row.slots, int32_t, width *n + LANES);
    int32_t *dims = RESERVE(node->scratch.census, int32_t, stats->n_scored);
    if (!all || !slots || !dims) return FS_NO_MEMORY;
    TRY(read_stored_rows(node, w, width, all, slots, sums));
    double *units = sums + stats->n_scored;
    const double room = power_of_two(59 - exponent_of((double)n));
    for (int32_t t = 0; t < stats->n_scored; t++) {
        dims[t] = sums[t] ? n_dims : 0;
        if (!sums[t] && (n_dims || t + 1 < stats->n_scored)) continue;
        units[n_dims] =
            power_of_two(exponent_of(sums[t])); /* for now, what the values are divided by */
        sums[places[n_dims++] = t] = 0;
    }
    for (int64_t k = 0; k < width; k++)
        for (int64_t i = 0; i < n; i++) {
            double *x = &all[k * padded(n) + i].real;
            const int32_t dim = dims[slots[k * n + i]];
            *x = *x / units[dim] * room;
            slots[k * n + i] = 1 + 2 * dim + (*x < 0);
        }
    const int32_t n_limbs = limbs_for_all_digits(all, width, n, w);
    int64_t *rest = RESERVE(node->per_row.limbs, int64_t, (width + 1) * (n_limbs - 1) * n);
    if (!rest) return FS_NO_MEMORY;
    stats->n_dims = n_dims;
    TRY(lay_out(node, 1 + 2 * n_dims, n_limbs, width + 1));
    for (int32_t k = 0; k < width; k++, rest += (n_limbs - 1) * n) {
        quantise(stats, all + k * padded(n), rest, -INFINITY);
        add_limbs(stats, slots + k * n, 0, all + k * padded(n), rest);
    }
    add_weights(stats, w, rest);
    for (int32_t t = 0; t < n_dims; t++)
        sums[places[t]] = stats->sums[t] * (units[t] *= FIXED_ONE / room);
    return FS_OK;
}

static fs_status measure_custom(measurement *node, weights w, detail wanted) {
    const fs_objective *o = &node->objective;
    statistics *stats = &node->stats;
    const int32_t n_values = node->summary.n_values = o->value ? o->n_values : o->n_targets;
    double *sums = start_custom(node, o->n_targets),
           *values = RESERVE(node->scratch.values, double, n_values);
    int64_t *places = RESERVE(node->scratch.labels, int64_t, o->n_targets);
    if (!sums || !values || !(stats->places = places)) return FS_NO_MEMORY;
    stats->pure = stats->rows.count == 1;
    stats->reach = stats->steepest = 1;
    node->summary.labels = NULL;
    TRY(o->sparse_targets ? measure_sparse(node, w, sums, places)
                          : measure_dense(node, w, wanted, sums, places));
    prepare_score(node, sums, wanted);
    for (int32_t v = 0; v < n_values; v++) values[v] = o->value ? 0 : sums[v];
    if (o->value) o->value(sums, o->score_context, values);
    for (int32_t v = 0; o->value && v < n_values; v++)
        if (!isfinite(values[v])) return FS_BAD_VALUE;
    return FS_OK;
}

static fs_status finish_custom_classes(measurement *node, detail wanted) {
    statistics *stats = &node->stats;
    double *sums = start_custom(node, node->objective.n_classes);
    if (!sums) return FS_NO_MEMORY;
    stats->places = node->summary.labels;
    for (int32_t c = 0; needs_statistics(stats, wanted) && c < stats->n_dims; c++)
        sums[stats->places[c]] = stats->sums[c] * (sums[stats->n_scored + c] = stats->weight_unit);
    prepare_score(node, sums, wanted);
    return FS_OK;
}

/* The sweep keeps room for the caller's sums after the sides' own. */
static double custom_gain(const statistics *stats, side left, side right) {
    const double gain =
        score_sums(stats, left.sums, right.sums, stats->n_dims, left.sums + 2 * stats->n_slots);
    return gain >= 0 ? MIN(gain, DBL_MAX) : FORBIDDEN;
}

static double as_scored(const statistics *stats, double gain, double weight) {
    (void)stats, (void)weight;
    return gain;
}

static double no_cost(int32_t n_classes, side group) {
    (void)n_classes, (void)group;
    return 0;
}

static bool has_functions(const fs_objective *o) {
    const fs_table *t = o->sparse_targets;
    return o->score && o->n_state >= 0 && (!o->value || o->n_values > 0) &&
           (!t || (is_sparse(t) && t->n_rows == o->n_rows && t->n_columns == o->n_targets));
}

static bool has_classes(const fs_objective *o) {
    return has_functions(o) && o->n_classes && !o->value && !o->sparse_targets;
}

static const criterion custom = {
    {"custom", .takes_categories = true},
    measure_custom,
    custom_gain,
    as_scored,
    .screening = &convex_screening,
    .is_valid = has_functions,
    .takes_whole_weights = true,
    .is_opaque = true,
};

static const criterion custom_classes = {
    {"custom_classes", .classifies = true, .n_targets = 1, .takes_categories = true},
    measure_classes,
    custom_gain,
    as_scored,
    .cost = no_cost,
    .screening = &convex_screening,
    .is_valid = has_classes,
    .finish_classes = finish_custom_classes,
    .takes_whole_weights = true,
    .is_opaque = true,
};
