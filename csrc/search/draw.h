/* Drawing a column's one cut, for a random search. */
#pragma once

#include <float.h>

#include "search/node.h"

/* A key from `low` up to but not including `high`, evenly spread over the values between. */
INLINE uint64_t draw_key(uint64_t low, uint64_t high, fs_type type, uint64_t bits) {
    double share = (double)(int64_t)(bits >> 11) * 0x1p-53;
    if (!is_float_type(type))
        return low + MIN((uint64_t)(share * (double)(high - low)), high - low - 1);
    double from = MAX(key_to_value(low, type).real, -DBL_MAX),
           to = MIN(key_to_value(high, type).real, DBL_MAX);
    uint64_t key = double_to_key(round_to_type(from * (1 - share) + to * share, type), type);
    return key >= low && key < high ? key : low;
}

static inline uint64_t column_seed(const query *q, int32_t position) {
    return mix(q->seed ^ mix((uint64_t)feature_at(q, position)));
}

/* Draws a threshold for present values that span two keys, and a side for the missing ones. The
 * caller then finds the cut's `lower` and `upper`. Returns false if the column has no cut. */
INLINE bool draw_cut(const query *q, int32_t position, uint64_t low, uint64_t high,
                     bool has_missing, cut *c) {
    if (low > high || (low == high && !has_missing)) return false;
    int32_t feature = feature_at(q, position);
    uint64_t bits = column_seed(q, position);
    c->is_drawn = true;
    c->present = low == high;
    c->drawn =
        low == high ? high : draw_key(low, high, column_of(q->table, feature)->cells.type, bits);
    c->missing_left = low < high && has_missing && mix(bits) & 1;
    return true;
}
