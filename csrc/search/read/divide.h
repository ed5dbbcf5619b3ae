/* Dividing rows by small integers that are stored for each, such as ranks or bins. */
#pragma once

#include "table/row_vectors.h"

/* A row goes left if its code is below `end` or equals `also`. Each optional part must be a
 * constant NULL where it is not used. */
typedef struct {
    const void *codes;
    int width;
    int32_t end, also;
    const uint8_t *recoded; /* optional: per code, what stands for it */
    /* Optional: decides for the codes from `end` up to `unsure_end`. */
    bool (*decide)(const void *context, uint32_t row);
    const void *context;
    int32_t unsure_end;
    bool is_by_position; /* the codes are bytes in the order of the rows, rather than by row */
} code_rule;

INLINE int32_t code_at(code_rule rule, const uint32_t *rows, int64_t i) {
    const int32_t code =
        rank_at(rule.codes, rule.width, rule.is_by_position ? (uint32_t)i : rows[i]);
    return rule.recoded ? rule.recoded[code] : code;
}

INLINE unsigned lanes_going_left(code_rule rule, const uint32_t *rows, int64_t i) {
#define CODE(lane) code_at(rule, rows, i + lane)
    byte_lanes bytes = {0};
    if (rule.is_by_position) memcpy(&bytes, (const uint8_t *)rule.codes + i, sizeof bytes);
    vi found = widen_bytes(bytes);
    if (!rule.is_by_position) found = (vi){EACH_LANE(CODE)};
    unsigned chosen = lane_bits((found < rule.end) | (found == rule.also));
    FOR_SET_LANES(lane,
                  rule.decide ? lane_bits((found >= rule.end) & (found < rule.unsure_end)) : 0)
        chosen |= (unsigned)rule.decide(rule.context, rows[i + lane]) << lane;
    return chosen;
}

/* `left` may be `rows` itself. Both sides need room for LANES more. Returns how many go left.
 *
 * Each row is written to both sides, and only one side moves on: no branch to mispredict. The sides
 * of many rows are found before any is written, since a load may have to wait until the places of
 * all earlier stores are known. */
INLINE int64_t divide_by_codes(code_rule rule, const uint32_t *rows, int64_t n_rows, uint32_t *left,
                               uint32_t *right) {
    int64_t i = 0, n_left = 0;
    while (i + LANES <= n_rows) {
        const int64_t n = MIN(64, (n_rows - i) & -LANES);
        uint64_t going_left = 0;
        for (int64_t k = 0; k < n; k += LANES)
            going_left |= (uint64_t)lanes_going_left(rule, rows, i + k) << k;
        for (const int64_t end = i + n; i < end; i += LANES, going_left >>= LANES) {
            const vi own = load_ints(rows + i);
            const unsigned chosen = going_left & ALL_LANES;
            store_chosen((int32_t *)left + n_left, own, chosen);
            store_chosen((int32_t *)right + i - n_left, own, ALL_LANES ^ chosen);
            n_left += __builtin_popcount(chosen);
        }
    }
    unsigned going_left = 0;
    for (int64_t k = n_rows; k-- > i;) {
        const int32_t found = code_at(rule, rows, k);
        const bool is_unsure = rule.decide && found >= rule.end && found < rule.unsure_end;
        going_left = 2 * going_left + (is_unsure ? rule.decide(rule.context, rows[k])
                                                 : (found < rule.end) | (found == rule.also));
    }
    for (; i < n_rows; i++, going_left >>= 1) {
        left[n_left] = right[i - n_left] = rows[i];
        n_left += going_left & 1;
    }
    return n_left;
}
