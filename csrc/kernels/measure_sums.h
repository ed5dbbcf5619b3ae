/* Targets that are summed as they are given: gradients, and the caller's own statistics. They use
 * the slots of numeric targets, without centring. Part of measure.h. */

/* Reads target `t`, times the rows' weights. */
static fs_status read_weighted(fs_node *node, int32_t t, weights w, cell *out, range *r) {
    const statistics *stats = &node->stats;
    *r = read_numbers(&node->objective.targets[t], stats->rows, out);
    if (r->finite && node->objective.weights) {
        for (int64_t i = 0; i < stats->rows.count; i++)
            out[i].real *= stats->weight_unit * (w.values ? w.values[i].real / FIXED_ONE : 1);
        *r = range_of(out, stats->rows.count);
    }
    return r->finite ? FS_OK : FS_BAD_TARGET;
}

/* Sums values that lie in `r`, and sets `out->mass` to the sum of their sizes. Both are times
 * `s->scale`, which is chosen here. */
static double sum_values(cell *values, int64_t n, range r, target_scale *s, spread *out) {
    *s = (target_scale){1, power_of_two(-exponent_of(MAX(r.high, -r.low)))};
    *out = (spread){r};
    return sum_distances(values, n, (weights){0}, *s, out, true);
}

/* Hessians are the weights. With a = H_L + lambda and b = H_R + lambda, Newton's gain is the
 * squared error's gain for sides of weight a and b, less a constant: the `toll`. */
static fs_status measure_newton(fs_node *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    double lambda = node->objective.reg_lambda;
    cell *g = RESERVE(node->per_row.targets, cell, 2 * padded(n));
    double *value = RESERVE(node->scratch.values, double, 1);
    if (!g || !value) return FS_NO_MEMORY;
    cell *h = g + padded(n);
    range g_range, h_range;
    TRY(read_weighted(node, 0, w, g, &g_range));
    TRY(read_weighted(node, 1, w, h, &h_range));
    if (h_range.low < 0) return FS_BAD_TARGET;
    bool flat = h_range.high == 0; /* no curvature: every side has just the ridge */
    if (flat) h_range.low = h_range.high = lambda > 0 ? lambda * 0x1p-100 : 1;
    double lightest = h_range.low ? h_range.low : h_range.high;
    if (h_range.low == 0 && lambda > 0) lightest = 0; /* a side may have only the ridge */
    for (int64_t i = 0; h_range.low == 0 && lambda == 0 && i < n; i++)
        lightest = h[i].real ? MIN(lightest, h[i].real) : lightest;
    lightest = MAX(lightest, node->objective.min_weight_leaf);
    w = scale_weights(node, h, n, h_range);
    stats->whole = !stats->weighted;
    if (flat) node->summary.weight = 0;

    target_scale s;
    spread sizes;
    double sum = sum_values(g, n, g_range, &s, &sizes), curvature = node->summary.weight + lambda;
    *value = curvature > 0 ? 0 - sum / s.scale / curvature : 0;
    node->summary.impurity = sum / s.scale * *value;
    node->summary.labels = NULL;
    stats->n_terms = 1;
    stats->pure = n == 1 || sizes.mass == 0 || curvature == 0;
    if (!needs_statistics(stats, wanted)) return FS_OK;

    /* Beside a greater ridge the hessians count for nothing, so a unit of it is made larger. */
    stats->hessian_unit = MAX(stats->weight_unit, lambda * 0x1p-200);
    const double one = w.values ? FIXED_ONE : 1, ridge = lambda / stats->hessian_unit;
    double steepest = MAX(g_range.high, -g_range.low) * s.scale, share = ridge / (double)n;
    double squares = sizes.squares / (1 + share), reach = steepest / (1 + share);
    if (w.values) {
        /* A side has the ridge, or else some curvature. Sharing that out among the rows bounds
         * gains and slopes even where h is 0. */
        share = MAX((2 * ridge + lightest / stats->weight_unit) * one / (double)n, LIGHTEST_WEIGHT);
        squares = reach = steepest = 0;
        for (int64_t i = 0; i < n; i++) {
            double size = fabs(g[i].real * s.scale), slope = 2 * size / (h[i].real + share);
            squares += size * slope;
            reach = MAX(reach, slope);
            if (size > steepest * h[i].real) steepest = size / h[i].real;
        }
    }
    /* One row without curvature makes `squares` huge, so it serves only the screen. Ties are judged
     * by the gain of dividing the gradients by sign, were the hessians to divide evenly. */
    double typical = sizes.mass / ((w.values ? w.total : (double)n) + 2 * ridge * one) * sizes.mass;
    sum_sizes z = {scale_for(sizes.mass), typical, squares, reach, share};
    scale_target(g, n, NULL, 0, s, z.scale);
    /* A side may weigh only half of its rows with their shares, which these factors allow for. */
    sum_sizes bounds = {z.scale, w.values ? typical / 2 : typical, 8 * typical, reach, share};
    TRY(add_sums(node, w, g, 1, limbs_for_squares(node, w, g, bounds)));
    double z_in_units = convert_sizes(stats, w, z);
    stats->ridge = ridge;
    stats->steepest = steepest * z_in_units;
    stats->value_unit = one / (s.scale * z_in_units);
    double total = stats->sums[0];
    stats->toll = total / (stats->weight + ridge) * total * (ridge / (stats->weight + 2 * ridge));
    return FS_OK;
}

/* Nothing is known of how the statistics are used. So each has a scale of its own, and limbs enough
 * for all the digits of its smallest value. */
static fs_status measure_custom(fs_node *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int64_t n = stats->rows.count;
    int32_t n_terms = stats->n_terms = node->objective.n_targets;
    cell *all = RESERVE(node->per_row.targets, cell, n_terms * padded(n));
    double *sums = RESERVE(node->scratch.values, double, 2 * n_terms);
    if (!all || !sums) return FS_NO_MEMORY;
    double *units = sums + n_terms, least = w.values ? w.lightest : INFINITY;
    stats->pure = n == 1;
    for (int32_t t = 0; t < n_terms; t++) {
        cell *values = all + t * padded(n);
        range r;
        target_scale s;
        spread sizes;
        TRY(read_weighted(node, t, w, values, &r));
        sums[t] = sum_values(values, n, r, &s, &sizes) / s.scale;
        if (!needs_statistics(stats, wanted)) continue;
        double scale = fixed_scale(MAX(sizes.mass, 0x1p-100));
        units[t] = FIXED_ONE / scale / s.scale;
        scale_target(values, n, NULL, 0, s, scale);
        for (int64_t i = 0; i < n; i++)
            least = values[i].real ? MIN(least, fabs(values[i].real)) : least;
    }
    node->summary.impurity = 0;
    node->summary.labels = NULL;
    if (needs_statistics(stats, wanted))
        TRY(add_sums(node, w, all, n_terms, limbs_needed(0x1p53, least, n)));
    stats->cost = stats->tie_scale = 0;
    stats->reach = stats->steepest = 1;
    stats->term_units = units;
    stats->score = node->objective.score;
    stats->score_context = node->objective.score_context;
    return FS_OK;
}
