/* Squared error, of one target or several. */
#pragma once

#include "screen/squares.h"
#include "targets/numbers.h"

/* Half the nodes of a full tree have one row. */
static bool summarise_row(measurement *node, uint32_t row) {
    const fs_objective *o = &node->objective;
    double *values = RESERVE(node->scratch.values, double, o->n_targets);
    if (!values || row >= o->n_rows) return false;
    double weight = o->weights ? read_number(o->weights, row) : 1;
    for (int32_t t = 0; t < o->n_targets; t++)
        if (!isfinite(values[t] = read_number(&o->targets[t], row) + 0.0)) return false;
    node->summary = (fs_summary){1, weight};
    node->stats.n_dims = o->n_targets;
    node->stats.pure = true;
    return weight > 0 && isfinite(weight);
}

static fs_status measure_numbers(measurement *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    int32_t n_targets = node->objective.n_targets;
    cell *all;
    spread *spreads;
    target_scale s;
    TRY(read_targets(node, w, wanted, &all, &spreads, &s));

    target_scales squares = {0};
    double mass = 0, reach = 0, weight = w.values ? w.total : (double)n;
    for (const spread *t = spreads; t < spreads + n_targets; t++) {
        add_scale(&squares, t->squares);
        mass = MAX(mass, t->mass);
        reach = MAX(reach, MAX(DISTANCE(t->range.high, t->centre, s),
                               -DISTANCE(t->range.low, t->centre, s)));
    }
    double per_z = 1 / s.scale;
    node->summary.labels = NULL;
    node->summary.impurity = squares.sum / weight / n_targets * per_z * per_z / (s.halve * s.halve);
    if (!needs_statistics(stats, wanted)) return FS_OK;

    const sum_sizes sizes = {scale_for(mass), joint_scale(squares), squares.sum, reach};
    for (int32_t t = 0; t < n_targets; t++)
        scale_target(stats, all + t * padded(n), w.values, spreads[t].centre, s, sizes.scale);
    TRY(add_sums(node, w, all, n_targets, limbs_for_squares(node, w, all, sizes)));
    stats->value_unit = per_z / convert_sizes(stats, w, sizes) / s.halve;
    stats->centre = shift_of(stats, 0) + spreads->centre;
    return FS_OK;
}

static double squares_gain(const statistics *stats, side left, side right) {
    return squares_between(stats->n_dims, left, right);
}

static const screening squared_error_screening = {weigh_squares, partial_squares, .slope = 16,
                                                  .is_isotropic = true};

static const criterion squared_error = {
    {"squared_error", .takes_categories = true},
    measure_numbers,
    squares_gain,
    per_weight_and_target,
    .degree = 2,
    .takes_whole_weights = true,
    .screening = &squared_error_screening,
    .summarise_row = summarise_row,
};
