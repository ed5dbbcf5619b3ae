/* A group's four sums as one vector. */
#pragma once

#include "base/simd.h"
#include "search/binned/binned.h"
#include "targets/statistics.h"

typedef int64_t signed_sums __attribute__((vector_size(sizeof(four_sums))));

/* One row's. This is a macro, since without AVX no function can return so wide a vector. */
#define SUMS_OF(row)                                                                               \
    __extension__({                                                                                \
        const signed_sums g_ = (row)->gradient + (signed_sums){0};                                 \
        const signed_sums kept_ =                                                                  \
            (g_ > (signed_sums){INT64_MAX, 0, 0, INT64_MAX}) ^ (signed_sums) { 0, 0, -1, 0 };      \
        (four_sums)((g_ & kept_) | (((row)->hessian + (signed_sums){0}) & (signed_sums){-1}) |     \
                    (signed_sums){0, 0, 0, FIXED_ONE});                                            \
    })
