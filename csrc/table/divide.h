/* Dividing rows by a threshold on a float column: the common case of a partition. */
#pragma once

#include "table/row_vectors.h"

static int64_t divide_floats(const fs_column *given, float threshold, bool missing_left,
                             uint32_t *rows, int64_t n_rows, uint32_t *spare) {
    const fs_column column = *given;
    const vi takes_missing = splat_int(-missing_left);
    int32_t *left = (int32_t *)spare, *right = left + n_rows + LANES, *const rights = right;
    FOR_ROW_VECTORS(rows, n_rows, {
        vf x = floats_at(&column, list);
        unsigned chosen = lane_bits(((x <= threshold) | (takes_missing & (x != x))) & real),
                 others = lane_bits(real) ^ chosen;
        vi own = vector_at(list);
        store_chosen(left, own, chosen);
        store_chosen(right, own, others);
        left += __builtin_popcount(chosen);
        right += __builtin_popcount(others);
    });
    int64_t n_left = left - (int32_t *)spare;
    memcpy(rows, spare, (size_t)n_left * sizeof *rows);
    memcpy(rows + n_left, rights, (size_t)(n_rows - n_left) * sizeof *rows);
    return n_left;
}
