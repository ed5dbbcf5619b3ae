/* Class labels as statistics. */
#pragma once

#include "base/sort.h"
#include "targets/weights.h"

enum { FEW_LABELS = 8, FEW_CODES = 12 };

/* Reads codes that are below the objective's number of classes into `slots`. */
static fs_status read_class_codes(measurement *node, int32_t *slots) {
    const fs_objective *objective = &node->objective;
    const row_set rows = node->stats.rows;
    const int64_t n = rows.count;
    uint64_t highest = 0;
    for (int32_t t = 0; t < objective->n_targets; t++, slots += n)
        FOR_EACH_CELL(&objective->targets[t], rows, {
            highest = MAX(highest, value.natural);
            slots[i] = (int32_t)value.natural;
        });
    return highest < (uint64_t)objective->n_classes ? FS_OK : FS_BAD_TARGET;
}

/* Reads each label's distance from the `least` into `slots`. Returns how many integers the labels
 * span, or 0 if they lie too far apart to be counted in a table. */
static int64_t read_distances(const measurement *node, int32_t *slots, int64_t *least) {
    const fs_column *labels = node->objective.targets;
    const row_set rows = node->stats.rows;
    const int64_t first = read_cell(labels, row_at(rows, 0)).integer;
    if (first > INT64_MAX / 2 || first < (labels->type == FS_UINT64 ? 0 : INT64_MIN / 2)) return 0;
    uint64_t far = 0;
    FOR_EACH_CELL(labels, rows, {
        uint64_t distance = value.natural - (uint64_t)first;
        far |= (distance + (1u << 30)) >> 31 | (type == FS_UINT64 && value.integer < 0);
        slots[i] = (int32_t)distance;
    });
    int32_t low = 0, high = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        low = MIN(low, slots[i]);
        high = MAX(high, slots[i]);
    }
    const int64_t span = (int64_t)high - low + 1;
    if (far || span > MAX(1024 + 2 * rows.count, node->objective.n_classes)) return 0;
    for (int64_t i = 0; low && i < rows.count; i++) slots[i] -= low;
    *least = first + low;
    return span;
}

/* Reads each label's rank into `slots`, and leaves the distinct labels' keys first in `items`.
 * Returns how many there are. */
static int64_t rank_labels(const measurement *node, int32_t *slots, item *items) {
    const int64_t n = node->stats.rows.count;
    FOR_EACH_CELL(node->objective.targets, node->stats.rows,
                  items[i] = (item){value_to_key(value, type), (uint32_t)i, 0});
    sort_items(items, items + n, n);
    int32_t rank = 0;
    for (int64_t i = 0; i < n; i++) {
        rank += items[i].key != items[rank].key;
        slots[items[i].position] = rank;
        items[rank].key = items[i].key;
    }
    return rank + 1;
}

static void count_labels(const int32_t *slots, int64_t n, int32_t *census, int64_t span) {
    if (span > FEW_LABELS || n < 8 * span) {
        memset(census, 0, (size_t)span * sizeof *census);
        for (int64_t i = 0; i < n; i++) census[slots[i]]++;
        return;
    }
    /* Vector compares beat a chain of increments to the same few counters. */
    census[0] = (int32_t)n;
    for (int32_t label = 1; label < span; label++) {
        int32_t count = 0;
        for (int64_t i = 0; i < n; i++) count += slots[i] == label;
        census[label] = count;
        census[0] -= count;
    }
}

/* Numbers the classes present from 0. */
static fs_status number_classes(measurement *node, int32_t *slots) {
    const fs_objective *objective = &node->objective;
    int64_t n = node->stats.rows.count * objective->n_targets, least = 0,
            span = objective->n_classes;
    item *ranked = NULL;
    if (objective->n_targets > 1 || (span && span <= FEW_CODES)) {
        TRY(read_class_codes(node, slots));
    } else if (!(span = read_distances(node, slots, &least))) {
        if (objective->n_classes) return FS_BAD_TARGET;
        if (!(ranked = RESERVE(node->per_row.limbs, item, 2 * n))) return FS_NO_MEMORY;
        span = rank_labels(node, slots, ranked);
    } else if (objective->n_classes && (least < 0 || least + span > objective->n_classes)) {
        return FS_BAD_TARGET;
    }
    int64_t most = MIN(span, n) + 1;
    int32_t *census = RESERVE(node->scratch.census, int32_t, span + most), n_classes = 0;
    int64_t *labels = RESERVE(node->scratch.labels, int64_t, most);
    if (!census || !labels || !RESERVE(node->scratch.values, double, most)) return FS_NO_MEMORY;
    int32_t *sizes = census + span;
    count_labels(slots, n, census, span);
    for (int64_t label = 0; label < span; label++) {
        int32_t size = sizes[n_classes] = census[label];
        labels[n_classes] = ranked
                                ? key_to_value(ranked[label].key, objective->targets->type).integer
                                : least + label;
        census[label] = n_classes;
        n_classes += size > 0;
    }
    for (int64_t i = 0; n_classes < span && i < n; i++) slots[i] = census[slots[i]];
    node->stats.n_dims = n_classes;
    node->stats.class_sizes = sizes;
    node->summary.labels = labels;
    return FS_OK;
}

/* Fills `class_order`, and sums the targets' own costs. The cost of all classes together is no
 * substitute: it includes a constant, the impurity of one row's labels. */
static fs_status order_classes(measurement *node, target_scales *costs) {
    statistics *stats = &node->stats;
    const int32_t k = stats->n_dims, n_targets = stats->n_labels, *slots = stats->addends->slots;
    double *sums = RESERVE(node->scratch.class_order, double, 2 * (int64_t)k + n_targets);
    if (!sums) return FS_NO_MEMORY;
    int32_t *order = (int32_t *)(sums + k), *target_of = order + k, *ends = target_of + k;
    memset(target_of, 0, ((size_t)k + (size_t)n_targets + 1) * sizeof *ends);
    for (int64_t t = 1, n = stats->rows.count; t < n_targets; t++)
        for (int64_t i = 0; i < n; i++) target_of[slots[t * n + i]] = (int32_t)t;
    for (int32_t c = 0; c < k; c++) ends[target_of[c] + 1]++;
    for (int32_t t = 0; t < n_targets; t++) ends[t + 1] += ends[t];
    for (int32_t c = 0; c < k; c++) order[ends[target_of[c]]++] = c;
    for (int32_t t = 0, start = 0; t < n_targets; start = ends[t++]) {
        int32_t *own = order + start, n = ends[t] - start, top = 0;
        if (!n) continue; /* the caller let two targets share their codes */
        side target = {0, sums};
        for (int32_t i = 0; i < n; i++) {
            target.weight += sums[i] = stats->sums[own[i]];
            if (sums[i] > sums[top]) top = i;
        }
        double cost = stats->criterion->cost(n, target);
        add_scale(costs, stats->criterion->is_quadratic ? cost / n_targets : cost);
        int32_t commonest = own[top];
        own[top] = own[n - 1];
        own[n - 1] = ~commonest;
    }
    stats->class_order = order;
    return FS_OK;
}

/* Finds the parent's sums, cost, impurity and tie scale from the totals. */
INLINE fs_status weigh_parent(measurement *node) {
    statistics *stats = &node->stats;
    side parent = {.sums = stats->sums};
    fold(stats, stats->total, &parent);
    stats->weight = parent.weight;
    if (stats->criterion->cost_node)
        TRY(stats->criterion->cost_node(node, parent));
    else
        stats->cost = stats->criterion->cost(stats->n_dims, parent);
    stats->tie_scale = stats->cost;
    target_scales costs = {stats->cost};
    if (stats->n_labels > 1 || !stats->whole) {
        costs.sum = 0;
        TRY(order_classes(node, &costs));
        stats->tie_scale = joint_scale(costs);
    }
    node->summary.impurity = stats->criterion->report(stats, costs.sum, stats->weight);
    return FS_OK;
}

/* The precision needed depends on the parent's cost, so this tries one limb first. */
static fs_status weigh_classes(measurement *node, const int32_t *slots, weights w) {
    statistics *stats = &node->stats;
    const int64_t n = stats->rows.count;
    /* Two bounds on how far rounding moves the root of a gain: see docs/exactness.md. */
    const double share = 2 * worst_rounding(w) / w.lightest;
    const double factor = stats->criterion->rounding_factor;
    const double loss =
        share > ROOT_ALLOWANCE && factor
            ? factor * sqrt(stats->n_labels) * rounding_loss(stats, w.values, 1, w.values, 0)
            : INFINITY;
    const double worst_loss =
        factor * worst_rounding(w) * sqrt((double)(n * stats->n_labels) / w.lightest);
    for (int32_t n_limbs = 1;;) {
        int64_t *rest = RESERVE(node->per_row.limbs, int64_t, (n_limbs - 1) * n);
        if (!rest) return FS_NO_MEMORY;
        TRY(lay_out(node, stats->n_dims, n_limbs, stats->n_labels));
        quantise(stats, w.values, rest, 1);
        for (int32_t t = 0; t < stats->n_labels; t++)
            add_limbs(stats, slots + t * n, 0, w.values, rest);
        if (stats->pure || w.whole) return FS_OK;
        TRY(weigh_parent(node));
        const double allowed = ROOT_ALLOWANCE * sqrt(stats->tie_scale * FIXED_ONE);
        int32_t needed = loss <= allowed ? 1 : limbs_needed(share, ROOT_ALLOWANCE, n);
        if (factor) needed = MIN(limbs_needed(worst_loss, allowed, n), needed);
        needed = MAX(needed, limbs_for_limit(node, w));
        if (needed <= n_limbs) return FS_OK;
        n_limbs = needed;
        double weight = node->summary.weight;
        TRY(read_weights(node, stats->rows, &w));
        node->summary.weight = weight;
        if (!w.values || w.whole || stats->rows.count != n)
            return FS_BAD_WEIGHT; /* another thread changed the weights */
    }
}

/* If the node is pure and needs no statistics, completes its summary and returns true. */
INLINE bool summarise_pure(measurement *node, detail wanted) {
    statistics *stats = &node->stats;
    stats->pure = stats->n_dims <= stats->n_labels;
    if (!stats->pure || needs_statistics(stats, wanted)) return false;
    double *values = node->scratch.values.data;
    values[0] = 1;
    for (int32_t c = 1; c < stats->n_dims; c++) values[c] = 1;
    node->summary.impurity = 0;
    return true;
}

/* Completes the summary from the totals. */
INLINE fs_status summarise_classes(measurement *node) {
    statistics *stats = &node->stats;
    stats->counting = !stats->weighted;
    TRY(weigh_parent(node));
    double *values = node->scratch.values.data;
    for (int32_t c = 0; c < stats->n_dims; c++)
        values[c] = stats->n_labels * stats->sums[c] / stats->weight;
    return FS_OK;
}

static fs_status measure_classes(measurement *node, weights w, detail wanted) {
    statistics *stats = &node->stats;
    int32_t *slots =
        RESERVE(node->per_row.slots, int32_t, stats->rows.count * stats->n_labels + LANES);
    if (!slots) return FS_NO_MEMORY;
    TRY(number_classes(node, slots));
    if (summarise_pure(node, wanted)) return FS_OK;
    if (stats->weighted) {
        TRY(weigh_classes(node, slots, w));
    } else {
        TRY(lay_out(node, stats->n_dims, 1, stats->n_labels));
        for (int32_t t = 0; t < stats->n_labels; t++)
            stats->addends[stats->n_addends++] = (addend){slots + t * stats->rows.count};
        for (int32_t c = 0; c < stats->n_dims; c++) stats->total[c] = stats->class_sizes[c];
    }
    return summarise_classes(node);
}

/* The `report` of a class criterion whose cost needs no conversion. */
static double per_weight(const statistics *stats, double cost, double weight) {
    return cost / weight * (stats->criterion->is_quadratic ? stats->n_labels : 1);
}
