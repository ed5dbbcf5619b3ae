/* Reading a list of rows a whole vector at a time, so that short lists need no scalar loop. */
#pragma once

#include "base/simd.h"
#include "table/table.h"

typedef struct {
    uint32_t rows[LANES];
} row_vector;

INLINE int32_t vectors_for(int64_t n) { return (int32_t)((uint64_t)(n + LANES - 1) / LANES); }

/* The lanes that are within the first `n`. */
INLINE vi first_lanes(int64_t n) { return lane_numbers() < (int32_t)n; }

/* The first of `n` rows that fit. Copies of the very first fill any lanes that are left. */
INLINE vi load_rows(const uint32_t *list, int64_t n) {
    return load_lanes((const int32_t *)list, first_lanes(n), splat_int((int32_t)*list));
}

/* Runs the statements per vector of listed rows: `v` is its number, `list` its rows, and `real`
 * the lanes that are not filling. */
#define FOR_ROW_VECTORS(first, count, ...)                                                         \
    do {                                                                                           \
        const uint32_t *list = (first);                                                            \
        int64_t v = 0, rest_ = (count);                                                            \
        vi real = splat_int(-1);                                                                   \
        for (; rest_ > LANES; v++, list += LANES, rest_ -= LANES) {                                \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        row_vector end_;                                                                           \
        const vi loaded_ = load_rows(list, rest_);                                                 \
        memcpy(&end_, &loaded_, sizeof end_);                                                      \
        list = end_.rows;                                                                          \
        __asm__("" : "+r"(list)); /* loading a lane is quicker than extracting it */               \
        real = first_lanes(rest_);                                                                 \
        (void)real;                                                                                \
        __VA_ARGS__;                                                                               \
    } while (0)

INLINE bool is_packed_bytes(const fs_column *column) {
    return column->type == FS_UINT8 && column->stride == 1;
}

INLINE vi ranks_at(const void *ranks, int width, const uint32_t *list) {
#define RANK(lane) rank_at(ranks, width, list[lane])
    return (vi){EACH_LANE(RANK)};
}

INLINE vi any_ranks_at(const ranked_column *column, const uint32_t *list) {
    const char *ranks = column->ranks;
    const int64_t width = column->width;
#define FOUR_BYTES(lane) four_bytes(ranks + list[lane] * width)
    const vu found = {EACH_LANE(FOUR_BYTES)};
    return (vi)FIRST_BYTES(found, column->width);
}

/* Negative in the lanes whose row is not below `limit`. */
INLINE vi outside(vi rows, int64_t limit) { return rows | (vi)((uint32_t)limit - 1 - (vu)rows); }

static inline bool are_rows_below(const uint32_t *rows, int64_t n, int64_t limit) {
    vi found = {0};
    if (n) FOR_ROW_VECTORS(rows, n, found |= outside(load_ints(list), limit));
    return !any(found < 0);
}
