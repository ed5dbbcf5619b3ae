/* Numeric targets as statistics. Part of measure.h.
 *
 * A target y is used as z = (y - centre) * scale, with the centre the double nearest the mean and
 * the scale a power of two that all targets share. So neither an offset nor a size matters. */

typedef struct {
    range range;
    double centre;
    double squares; /* sum of w (z - mean z)^2 */
    double mass;    /* sum of w |z| */
} spread;

/* Differences are taken after `halve`, which is 1 unless they could overflow. */
typedef struct {
    double halve, scale;
} target_scale;

#define DISTANCE(y, centre, s) (((y) * (s).halve - (centre) * (s).halve) * (s).scale)

/* Sums w z, and if `fully` also w z^2 and w |z|. */
INLINE double sum_distances(cell *y, int64_t n, weights w, target_scale s, spread *out,
                            bool fully) {
    typedef int64_t quad_bits __attribute__((vector_size(sizeof(quad))));
    careful_sum first = {0}, second = {0}, mass = {0};
    double centre = out->centre;
    for (int64_t i = n; i < padded(n); i++) y[i].real = centre;
    for (int64_t i = 0; i < n; i += SUM_LANES) {
        quad z = DISTANCE(*(quad *)&y[i], centre, s), wz = z;
        if (w.values) wz *= *(quad *)&w.values[i];
        ADD_CAREFULLY(first, wz);
        if (!fully) continue;
        ADD_CAREFULLY(second, wz * z);
        ADD_CAREFULLY(mass, (quad)((quad_bits)wz & INT64_MAX));
    }
    if (fully) {
        out->squares = careful_total(&second);
        out->mass = careful_total(&mass);
    }
    return careful_total(&first);
}

/* Fills `out` and returns the mean. */
static double find_spread(cell *y, int64_t n, weights w, target_scale s, spread *out) {
    range r = out->range;
    double weight = w.values ? w.total : (double)n, per_z = 1 / s.scale;
    *out = (spread){r, CLAMP(0, r.low, r.high), 0, 0};
    if (r.low == r.high) return r.low;
    double offset = sum_distances(y, n, w, s, out, false) / weight;
    for (bool centred = false;;) {
        double mean = CLAMP(out->centre + offset * per_z * (s.halve == 1 ? 1 : 2), r.low, r.high);
        if (centred) return mean;
        bool moved = mean != out->centre;
        out->centre = mean;
        offset = sum_distances(y, n, w, s, out, true) / weight;
        /* A centre far from the mean, for the spread, would make this subtraction cancel. */
        double excess = offset * offset * weight;
        centred = !moved || !(excess > 0.75 * out->squares);
        out->squares = MAX(out->squares - excess, 0);
    }
}

/* Reads every target, and finds their spreads and means. */
static fs_status read_targets(fs_node *node, weights w, cell **cells, spread **found,
                              target_scale *s) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    stats->n_terms = node->objective.n_targets;
    cell *all = *cells = RESERVE(node->per_row.targets, cell, stats->n_terms * padded(n));
    spread *spreads = *found = RESERVE(node->scratch.spreads, spread, stats->n_terms);
    double *means = RESERVE(node->scratch.values, double, stats->n_terms), widest = 0;
    if (!all || !spreads || !means) return FS_NO_MEMORY;
    *s = (target_scale){1, 1};
    for (int32_t t = 0; t < stats->n_terms; t++) {
        range r = read_numbers(&node->objective.targets[t], stats->rows, all + t * padded(n));
        if (!r.finite) return FS_BAD_TARGET;
        spreads[t].range = r;
        widest = MAX(widest, r.high - r.low);
    }
    stats->pure = widest == 0;
    if (isinf(widest)) s->halve = 0.5;
    s->scale = power_of_two(-exponent_of(widest));
    for (int32_t t = 0; t < stats->n_terms; t++)
        means[t] = find_spread(all + t * padded(n), n, w, *s, &spreads[t]);
    return FS_OK;
}

/* Ends the channels with the weights, and totals the node. */
INLINE void add_weights(statistics *stats, weights w, int64_t *rest) {
    if (w.values) {
        quantise(w.values, stats->rows.count, stats->n_limbs, rest, 1);
        add_limbs(stats, NULL, 0, w.values, rest);
    } else {
        add_channel(stats, (channel){0});
    }
    side parent = {.sums = stats->sums};
    fold(stats, stats->total, &parent);
    stats->weight = parent.weight;
}

/* Over all targets: the sum of w z^2, the greatest sum of w |z|, and the greatest |z|. */
typedef struct {
    double squares, mass, reach;
} sum_sizes;

/* The sum of what rounding to one limb takes from `values` times `scale`, none below `least`. */
static double rounding_loss(const cell *values, int64_t n, double scale, double least) {
    double loss = 0;
    for (int64_t i = 0; i < n; i++) {
        double x = values[i].real * scale;
        loss += fabs(x - rint(MAX(x, least)));
    }
    return loss;
}

/* Turns the targets into channels of w z, or of z itself unless `weigh`. */
INLINE fs_status add_sums(fs_node *node, weights w, cell *all, const spread *spreads,
                          target_scale s, sum_sizes sizes, bool weigh, double *z_in_units) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    int32_t n_targets = stats->n_terms;
    /* Rounding a sum by d moves a gain by at most 2 d times that side's mean. */
    double scale = fixed_scale(MAX(sizes.mass, 0x1p-950)), lightest = w.values ? w.lightest : 1;
    double error =
        n_targets * MIN(sizes.mass / lightest, (double)n * sizes.reach) / scale / sizes.squares;
    if (w.values)
        error += weight_rounding_error(node, w, (double)n, n_targets * sizes.reach * sizes.reach,
                                       sizes.squares);
    if (!weigh && w.values && error > QUANTISING_ALLOWANCE) {
        /* Gradients and hessians often come as float32, and one limb then holds nearly all. */
        double lost = rounding_loss(all, n, s.scale * scale, -INFINITY);
        error = MIN(error, 4 * lost * sizes.reach / scale / sizes.squares +
                               weight_rounding_error(node, w, 2 * rounding_loss(w.values, n, 1, 1),
                                                     sizes.reach * sizes.reach, sizes.squares));
    }
    int32_t n_limbs = stats->pure ? 1 : limbs_needed(error, QUANTISING_ALLOWANCE, n);
    int64_t rest_size = (n_limbs - 1) * n;
    int64_t *rest = RESERVE(node->per_row.limbs, int64_t, (n_targets + 1) * rest_size);
    if (!rest) return FS_NO_MEMORY;
    TRY(lay_out(node, 1 + 2 * n_targets, n_limbs, n_targets + 1));

    for (int32_t t = 0; t < n_targets; t++, rest += rest_size) {
        cell *y = all + t * padded(n);
        double centre = spreads[t].centre;
        for (int64_t i = 0; i < n; i++) {
            double z = DISTANCE(y[i].real, centre, s);
            y[i].real = (weigh && w.values ? w.values[i].real * z : z) * scale;
        }
        quantise(y, n, n_limbs, rest, -INFINITY);
        add_limbs(stats, NULL, 1 + 2 * t, y, rest);
    }
    add_weights(stats, w, rest);
    *z_in_units = w.values ? scale : scale / FIXED_ONE;
    stats->cost = sizes.squares * *z_in_units * (scale / FIXED_ONE);
    stats->reach = stats->steepest = sizes.reach * *z_in_units;
    return FS_OK;
}

/* Half the nodes of a full tree have one row. Returns false if the general way must take over. */
INLINE bool summarise_row(fs_node *node, uint32_t row) {
    const fs_objective *o = &node->objective;
    double *values = RESERVE(node->scratch.values, double, o->n_targets);
    if (!values || row >= o->n_rows) return false;
    double weight = o->weights ? read_number(o->weights, row) : 1;
    for (int32_t t = 0; t < o->n_targets; t++)
        if (!isfinite(values[t] = read_number(&o->targets[t], row) + 0.0)) return false;
    node->summary = (fs_summary){1, weight};
    node->stats.n_terms = o->n_targets;
    node->stats.pure = true;
    return weight > 0 && isfinite(weight);
}

static fs_status measure_numbers(fs_node *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    int32_t n_targets = node->objective.n_targets;
    cell *all;
    spread *spreads;
    target_scale s;
    TRY(read_targets(node, w, &all, &spreads, &s));

    double squares = 0, mass = 0, reach = 0, weight = w.values ? w.total : (double)n;
    for (const spread *t = spreads; t < spreads + n_targets; t++) {
        squares += t->squares;
        mass = MAX(mass, t->mass);
        reach = MAX(reach, MAX(DISTANCE(t->range.high, t->centre, s),
                               -DISTANCE(t->range.low, t->centre, s)));
    }
    double per_z = 1 / s.scale;
    node->summary.labels = NULL;
    node->summary.impurity = squares / weight / n_targets * per_z * per_z / (s.halve * s.halve);
    if (!needs_statistics(stats, wanted)) return FS_OK;

    double z_in_units;
    TRY(add_sums(node, w, all, spreads, s, (sum_sizes){squares, mass, reach}, true, &z_in_units));
    stats->value_unit = per_z / z_in_units / s.halve;
    stats->centre = spreads->centre;
    return FS_OK;
}

/* Poisson targets are summed from 0, since the deviance depends on their size. */
static fs_status measure_counts(fs_node *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    int32_t n_targets = node->objective.n_targets;
    cell *all;
    spread *spreads;
    target_scale s;
    TRY(read_targets(node, w, &all, &spreads, &s));
    const double *means = node->scratch.values.data;
    double highest = 0, mean = 0, cost = 0, error = 0, weight = w.values ? w.total : (double)n;
    for (int32_t t = 0; t < n_targets; t++) {
        if (spreads[t].range.low < 0) return FS_BAD_TARGET;
        highest = MAX(highest, spreads[t].range.high);
    }
    s = (target_scale){1, power_of_two(-exponent_of(highest))};
    for (int32_t t = 0; t < n_targets; t++) {
        const cell *y = all + t * padded(n);
        for (int64_t i = 0; !stats->pure && means[t] > 0 && i < n; i++)
            TWO_SUM(double, cost, error,
                    (w.values ? w.values[i].real : 1) *
                        divergence(y[i].real * s.scale, means[t] * s.scale));
        mean = MAX(mean, means[t] * s.scale);
        spreads[t].centre = 0;
    }
    cost = MAX(cost + error, 0);
    node->summary.labels = NULL;
    node->summary.impurity = cost / weight / n_targets / s.scale;
    if (!needs_statistics(stats, wanted)) return FS_OK;

    /* A gain moves by a logarithm per rounded amount. These sizes ask for as many limbs. */
    double z_in_units;
    sum_sizes sizes = {cost * mean / 8, mean * weight, highest * s.scale};
    TRY(add_sums(node, w, all, spreads, s, sizes, true, &z_in_units));
    stats->cost = cost * z_in_units / (w.values ? FIXED_ONE : 1);
    stats->value_unit = 1 / s.scale / z_in_units;
    stats->centre = 0;
    return FS_OK;
}
