/* One pass over many rows, shared among threads. The parts depend on the number of rows alone, so
 * that sums come out the same for any number of threads. */
#pragma once

#include "base/common.h"

enum { LEAST_PART_ROWS = 1 << 17, MOST_PARTS = 32, PART_ALIGNMENT = 64 };

/* Works on `count` rows from position `first` on, and writes its findings to `result`. */
typedef void part_work(const void *arguments, int64_t first, int64_t count, void *result);

INLINE bool has_parts(int64_t n_rows) { return n_rows >= 2 * LEAST_PART_ROWS; }

/* `results` has room for MOST_PARTS of `result_size` bytes. Returns how many it filled. */
int32_t run_parts(const fs_host *executor, part_work *work, const void *arguments, int64_t n_rows,
                  void *results, size_t result_size);

/* Sets `result` by `work`, and by `join(&result, &part)` for each further part. Few rows take a
 * plain call, whose arguments can stay in registers. */
#define WORK_IN_PARTS(executor, work, arguments, n_rows, result, join)                             \
    do {                                                                                           \
        if (!has_parts(n_rows)) {                                                                  \
            work(&(arguments), 0, n_rows, &(result));                                              \
            break;                                                                                 \
        }                                                                                          \
        const __typeof__(arguments) copy_ = (arguments);                                           \
        __typeof__(result) parts_[MOST_PARTS];                                                     \
        const int32_t n_ = run_parts(executor, work, &copy_, n_rows, parts_, sizeof *parts_);      \
        for (int32_t p_ = 1; p_ < n_; p_++) join(parts_, &parts_[p_]);                             \
        (result) = parts_[0];                                                                      \
    } while (0)

/* The same for work that has no result. */
#define FOR_PARTS(executor, work, arguments, n_rows)                                               \
    do {                                                                                           \
        if (!has_parts(n_rows)) {                                                                  \
            work(&(arguments), 0, n_rows, NULL);                                                   \
            break;                                                                                 \
        }                                                                                          \
        const __typeof__(arguments) copy_ = (arguments);                                           \
        run_parts(executor, work, &copy_, n_rows, (char[1]){0}, 0);                                \
    } while (0)

#define ADD_PART(sum, part) (*(sum) += *(part))
