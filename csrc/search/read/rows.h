/* A node's rows and one column's ranks, in whole vectors. The first row fills up the last one. */
#pragma once

#include "search/node.h"
#include "table/row_vectors.h"

INLINE void pad_rows(row_set rows, vi *out) {
    if (rows.list) FOR_ROW_VECTORS(rows.list + rows.first, rows.count, out[v] = load_ints(list));
    for (int64_t i = 0; !rows.list && i < rows.count; i += LANES)
        out[i / LANES] =
            (int32_t)rows.first + ((lane_numbers() + (int32_t)i) & first_lanes(rows.count - i));
}

/* NULL without memory. */
static inline const uint32_t *padded_rows(worker *w) {
    vi *own = RESERVE(w->scratch.rows, vi, vectors_for(w->query->stats->rows.count));
    if (own) pad_rows(w->query->stats->rows, own);
    return (uint32_t *)own;
}

/* The least and greatest key that is present, and whether any is missing. */
typedef struct {
    int32_t low, high;
    bool has_missing;
} key_range;

/* Writes each vector of keys as `read` gives it. `missing` is above every other key. */
#define READ_KEYS(keys, n_rows, missing, extent, read)                                             \
    do {                                                                                           \
        vi low_ = splat_int(missing), high_ = splat_int(INT32_MIN), gaps_ = {0};                   \
        for (int32_t v = 0, n_ = vectors_for(n_rows); v < n_; v++) {                               \
            const vi key_ = (keys)[v] = (read), is_gap_ = key_ == (missing);                       \
            low_ = min_ints(key_, low_);                                                           \
            high_ = max_ints(select_ints(is_gap_, splat_int(INT32_MIN), key_), high_);             \
            gaps_ |= is_gap_;                                                                      \
        }                                                                                          \
        (extent) = (key_range){least_int(low_), greatest_int(high_), any(gaps_)};                  \
    } while (0)

static inline key_range read_ranks(const ranked_column *column, const uint32_t *rows, int64_t n,
                                   vi *keys) {
    const void *ranks = column->ranks;
    const int32_t missing = column->n_values;
    key_range extent;
    WITH_WIDTH(column->width,
               READ_KEYS(keys, n, missing, extent, ranks_at(ranks, width, rows + v * LANES)));
    return extent;
}

/* Whether the keys offer no cut. */
INLINE bool is_one_value(key_range extent) {
    return extent.low > extent.high || (extent.low == extent.high && !extent.has_missing);
}
