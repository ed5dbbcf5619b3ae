/* Small tools that every file uses. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "fastsplit.h"

/* For templates: functions whose constant arguments must specialise them. */
#define INLINE static inline __attribute__((always_inline))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)

/* Numbers that differ by less than this share of their size may differ only by rounding. */
#define TIE_TOLERANCE 1e-12

#define TRY(call)                                                                                  \
    do {                                                                                           \
        fs_status status_ = (call);                                                                \
        if (status_ != FS_OK) return status_;                                                      \
    } while (0)

/* Some rows of a table: a list, or a range if `list` is NULL. */
typedef struct {
    const uint32_t *list;
    int64_t first, count;
    int64_t beyond; /* how many more follow, for prefetching */
} row_set;

static inline int64_t row_at(row_set rows, int64_t i) {
    return rows.list ? rows.list[rows.first + i] : rows.first + i;
}

/* Up to `count` rows from position `start` on. */
static inline row_set some_rows(row_set rows, int64_t start, int64_t count) {
    count = MIN(count, rows.count - start);
    return (row_set){rows.list, rows.first + start, count, rows.count - start - count};
}

static inline void list_all_rows(row_set rows, uint32_t *out) {
    typedef uint32_t four_rows __attribute__((vector_size(16), aligned(4), may_alias));
    if (rows.list) {
        memcpy(out, rows.list + rows.first, (size_t)rows.count * sizeof *out);
        return;
    }
    four_rows next = (four_rows){0, 1, 2, 3} + (uint32_t)rows.first;
    for (int64_t i = 0; i + 4 <= rows.count; i += 4, next += 4) *(four_rows *)(out + i) = next;
    for (int64_t i = rows.count / 4 * 4; i < rows.count; i++) out[i] = (uint32_t)(rows.first + i);
}

/* Runs the statement with `row` each of a list. Eight are read before any is used, since a load may
 * have to wait until the places of all earlier stores are known. */
#define FOR_LISTED_ROWS(list, count, ...)                                                          \
    do {                                                                                           \
        const uint32_t *next_ = (list), *const end_ = next_ + (count);                             \
        for (uint32_t some_[8]; end_ - next_ >= 8; next_ += 8) {                                   \
            _Pragma("GCC unroll 8") for (int k_ = 0; k_ < 8; k_++) some_[k_] =                     \
                ((const volatile uint32_t *)next_)[k_];                                            \
            _Pragma("GCC unroll 8") for (int k_ = 0; k_ < 8; k_++) {                               \
                const int64_t row = some_[k_];                                                     \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        }                                                                                          \
        while (next_ < end_) {                                                                     \
            const int64_t row = *next_++;                                                          \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* Where part `index` starts when `count` things are shared evenly among `n_parts`. */
static inline int64_t share_start(int64_t count, int64_t index, int64_t n_parts) {
    return n_parts == 1 ? count * index : count * index / n_parts;
}

/* How many of the executor's threads are worth using on some work. */
static inline int32_t threads_for(const fs_host *executor, int64_t work, int64_t least_per_thread) {
    return executor->run && executor->n_threads > 1
               ? (int32_t)MAX(MIN(executor->n_threads, work / least_per_thread), 1)
               : 1;
}

static inline void run_tasks(const fs_host *executor, fs_task task, void *argument,
                             int32_t n_tasks) {
    if (n_tasks > 1)
        executor->run(executor->context, task, argument, n_tasks);
    else
        task(argument, 0);
}

/* Adds `cells` to the work done since the executor was last asked whether to stop, and asks it
 * every few milliseconds' worth. */
static inline fs_status poll_cancelled(const fs_host *executor, int64_t *work, int64_t cells) {
    if ((*work += cells) < 1 << 23) return FS_OK;
    *work = 0;
    return executor->cancelled && executor->cancelled(executor->context) ? FS_CANCELLED : FS_OK;
}

/* SplitMix64's mixing function. */
static inline uint64_t mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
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
