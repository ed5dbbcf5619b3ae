/* Small tools that every file uses. */
#ifndef FS_COMMON_H
#define FS_COMMON_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "fastsplit.h"

/* For templates: functions whose constant arguments must specialise them. */
#define INLINE static inline __attribute__((always_inline))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        fs_status status_ = (call);                                                                \
        if (status_ != FS_OK) return status_;                                                      \
    } while (0)

/* Some rows of a table: a list, or a range if `list` is NULL. */
typedef struct {
    const uint32_t *list;
    int64_t first, count;
} row_set;

static inline int64_t row_at(row_set rows, int64_t i) {
    return rows.list ? rows.list[rows.first + i] : rows.first + i;
}

/* Up to `count` rows from position `start` on. */
static inline row_set some_rows(row_set rows, int64_t start, int64_t count) {
    return (row_set){rows.list, rows.first + start, MIN(count, rows.count - start)};
}

/* Where part `index` starts when `count` things are shared evenly among `n_parts`. */
static inline int64_t share_start(int64_t count, int64_t index, int64_t n_parts) {
    return count * index / n_parts;
}

/* The e with 2^e <= x < 2^(e+1), for normal x. */
static inline int exponent_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (int)(bits >> 52 & 0x7ff) - 1023;
}

/* 2^e, with e held to the range of normal doubles. */
static inline double power_of_two(int e) {
    uint64_t bits = (uint64_t)(CLAMP(e, -1022, 1023) + 1023) << 52;
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

#endif
