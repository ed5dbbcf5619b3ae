/* The quick way to measure a tree's nodes: listed rows whose labels are a few byte codes, and whose
 * weights, if any, are bytes too. */
#pragma once

#include "table/row_vectors.h"
#include "targets/classes.h"

enum { SMALL_CODES = 32 };

INLINE bool has_small_codes(const fs_objective *o, const statistics *stats) {
    return stats->classes && o->n_targets == 1 && o->n_classes && o->n_classes <= SMALL_CODES &&
           is_packed_bytes(o->targets) && stats->rows.list &&
           (!o->weights || (is_packed_bytes(o->weights) &&
                            stats->rows.count <= MAX_WHOLE_WEIGHT / (UINT8_MAX + 1)));
}

/* Reads the codes, with -1 as the last vector's filling, and the weights. Returns the set of codes
 * present, or 0 if a row, code or weight needs the general way. */
INLINE uint32_t read_codes(measurement *node, vi *codes, int64_t *amounts) {
    const fs_objective *objective = &node->objective;
    statistics *stats = &node->stats;
    const uint8_t *labels = objective->targets->data,
                  *bytes = amounts ? objective->weights->data : NULL;
    const int64_t n_rows = objective->n_rows;
    vi present = {0}, highest = {0}, totals = {0}, heaviest = {0}, zeros = {0};
    FOR_ROW_VECTORS(stats->rows.list + stats->rows.first, stats->rows.count, {
        if (any(outside(load_ints(list), n_rows) < 0)) return 0;
        byte_lanes own_labels = {0}, own_weights = {0};
        _Pragma("GCC unroll 16") FOR_LANES(lane) {
            own_labels[lane] = labels[list[lane]];
            if (amounts) own_weights[lane] = bytes[list[lane]];
        }
        vi code = widen_bytes(own_labels);
        highest = max_ints(code, highest);
        present |= (vi)((vu)splat_int(1) << (vu)(code & (SMALL_CODES - 1)));
        codes[v] = code | ~real;
        if (amounts) {
            vi weight = widen_bytes(own_weights);
            heaviest = max_ints(weight, heaviest);
            zeros |= weight == 0;
            store_upper_halves(amounts + v * LANES, weight & real);
            totals += weight & real;
        }
    });
    int32_t n = (int32_t)stats->rows.count, most = amounts ? greatest_int(heaviest) : 1;
    int32_t total = amounts ? sum_of_lanes(totals) : n;
    node->summary.weight = total;
    stats->weighted = total != most * n;
    stats->weight_unit = stats->weighted ? 1 : most;
    return any(zeros | (highest >= objective->n_classes)) ? 0 : union_of_lanes(present);
}

INLINE vu count_bits(vu x) {
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return ((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Turns codes into slots. Adds up each class's weight (if `amounts`), plus its number of rows. */
INLINE void count_many_codes(vi *codes, int64_t n, const int64_t *amounts, uint32_t present,
                             int64_t *totals) {
    int64_t room[2][SMALL_CODES + 1]; /* two sets of counters halve the wait on a common class */
    int64_t *sums[2] = {room[0] + 1, room[1] + 1};
    sums[0][-1] = sums[1][-1] = 0;
    FOR_SET_LANES(code, present) sums[0][code] = sums[1][code] = 0;
    for (int64_t i = 0; i < n; i += LANES, codes++) {
        const int32_t *own = (const int32_t *)codes;
        _Pragma("GCC unroll 16") FOR_LANES(lane) sums[lane & 1][own[lane]] +=
            (amounts ? amounts[i + lane] : 0) + 1;
        *codes =
            (vi)count_bits(present & (((vu)splat_int(1) << (vu)(*codes & (SMALL_CODES - 1))) - 1));
    }
    FOR_SET_LANES(code, present) *totals++ = sums[0][code] + sums[1][code];
}

/* The same by comparing, for two classes. `totals[0]` starts as that of both. */
INLINE void count_two_codes(vi *codes, int64_t n, const int64_t *amounts, int32_t first_code,
                            int64_t *totals) {
    vi rows = {0}, weight = {0}; /* of the second class */
    for (int64_t v = 0; v * LANES < n; v++) {
        vi is_second = codes[v] > first_code;
        rows -= is_second;
        if (amounts) weight += is_second & upper_halves(amounts + v * LANES);
        codes[v] = -is_second;
    }
    totals[0] -= totals[1] = sum_of_lanes(weight) * FIXED_ONE + sum_of_lanes(rows);
}

INLINE void count_codes(vi *codes, int64_t n, const int64_t *amounts, uint32_t present,
                        int64_t *totals) {
    if (__builtin_popcount(present) == 2)
        count_two_codes(codes, n, amounts, __builtin_ctz(present), totals);
    else
        count_many_codes(codes, n, amounts, present, totals);
}

/* Leaves `*done` false if the general way must take over. */
INLINE fs_status measure_codes(measurement *node, detail wanted, bool *done) {
    statistics *stats = &node->stats;
    const int64_t n = node->summary.n_rows = stats->rows.count;
    vi *codes = RESERVE(node->per_row.slots, vi, vectors_for(n));
    int64_t *amounts =
        RESERVE(node->per_row.weights, int64_t, node->objective.weights ? n + LANES : 0);
    int32_t *sizes = RESERVE(node->scratch.census, int32_t, SMALL_CODES), n_classes = 0;
    int64_t *labels = RESERVE(node->scratch.labels, int64_t, SMALL_CODES);
    if (!codes || !amounts || !sizes || !labels ||
        !RESERVE(node->scratch.values, double, SMALL_CODES))
        return FS_NO_MEMORY;
    uint32_t present =
        node->objective.weights ? read_codes(node, codes, amounts) : read_codes(node, codes, NULL);
    if (!(*done = present)) return FS_OK;
    FOR_SET_LANES(code, present) labels[n_classes++] = code;
    stats->whole = true;
    stats->n_dims = n_classes;
    stats->class_sizes = sizes;
    node->summary.labels = labels;
    if (summarise_pure(node, wanted)) return FS_OK;

    TRY(lay_out(node, n_classes, 1, 1));
    int64_t *total = stats->total;
    total[0] = (stats->weighted ? (int64_t)node->summary.weight * FIXED_ONE : 0) + n;
    if (stats->weighted)
        count_codes(codes, n, amounts, present, total);
    else
        count_codes(codes, n, NULL, present, total);
    for (int32_t c = 0; c < n_classes; c++) {
        sizes[c] = (int32_t)(total[c] & (FIXED_ONE - 1));
        total[c] -= stats->weighted ? sizes[c] : 0;
    }
    stats->addends[stats->n_addends++] =
        (addend){(int32_t *)codes, stats->weighted ? amounts : NULL};
    return summarise_classes(node);
}
