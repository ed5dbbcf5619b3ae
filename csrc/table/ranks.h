/* Ranking one column: through a hash table if it has few values, and else by sorting it. */
#pragma once

#include "base/buffer.h"
#include "base/sort.h"
#include "table/cells.h"

enum { FEW_VALUES = 2048, MOST_HASH_BITS = 14 };

/* Row i has the rank `rank_of[codes[i]]`, or `codes[i]` itself if there is no `rank_of`. */
typedef struct {
    uint32_t *codes;
    const uint32_t *rank_of;
    const uint32_t *rows; /* per rank, a row that has it */
    int64_t n_values;
    bool has_missing;
} ranking;

/* One thread's scratch space. */
typedef struct {
    buffer copies, pairs, items, slots, counts, masses;
} ranking_room;

INLINE uint64_t bits_at(const fs_column *column, int size, int64_t row) {
    uint64_t bits = 0;
    memcpy(&bits, cell_address(column, row), (size_t)size);
    return bits;
}

/* Runs the statement with `size` a constant: that of a cell of the type. */
#define WITH_SIZE(type, ...)                                                                       \
    switch (type_size(type)) {                                                                     \
    case 1: {                                                                                      \
        const int size = 1;                                                                        \
        __VA_ARGS__;                                                                               \
    } break;                                                                                       \
    case 2: {                                                                                      \
        const int size = 2;                                                                        \
        __VA_ARGS__;                                                                               \
    } break;                                                                                       \
    case 4: {                                                                                      \
        const int size = 4;                                                                        \
        __VA_ARGS__;                                                                               \
    } break;                                                                                       \
    default: {                                                                                     \
        const int size = 8;                                                                        \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    }

/* Numbers the distinct bit patterns from 1, and lists a row for each in `items`. Returns how many
 * there are, or more than `most` as soon as that shows. `slots` is all 0 before and after. */
INLINE uint32_t number_patterns(const fs_column *given, int size, int64_t n_rows, uint32_t most,
                                int hash_bits, uint16_t *slots, uint32_t *codes, item *items) {
    const fs_column column = {given->data, size};
    uint64_t patterns[FEW_VALUES + 2];
    uint32_t n = 0;
    patterns[0] = 0;
    for (int64_t i = 0; i < n_rows; i++) {
        const uint64_t bits = bits_at(&column, size, i);
        uint64_t at = (bits ^ (size > 4 ? bits >> 32 : 0)) * 0x9e3779b97f4a7c15 >> (64 - hash_bits);
        uint32_t code;
        while (__builtin_expect(patterns[code = slots[at]] != bits || !code, 0)) {
            if (code) {
                at = (at + 1) & ((1u << hash_bits) - 1);
                continue;
            }
            items[n] = (item){at, (uint32_t)i, n + 1};
            patterns[slots[at] = (uint16_t)++n] = bits;
            if (n > most) goto done;
        }
        codes[i] = code;
    }
done:
    for (uint32_t k = 0; k < n; k++) slots[items[k].key] = 0;
    return n;
}

/* Leaves `out->rows` NULL if the column has too many values. */
static fs_status rank_few(const fs_column *column, int64_t n_rows, ranking_room *room,
                          ranking *out) {
    const uint32_t most = (uint32_t)MIN(n_rows / 4 + 32, FEW_VALUES);
    const int hash_bits = MIN(exponent_of(most) + 4, MOST_HASH_BITS);
    uint16_t *slots = reserve_zeros(&room->slots, sizeof *slots << hash_bits);
    item *items = RESERVE(room->items, item, 2 * most + 4);
    if (!slots || !items) return FS_NO_MEMORY;
    uint32_t n, n_present = 0, n_values = 0;
    WITH_SIZE(column->type,
              n = number_patterns(column, size, n_rows, most, hash_bits, slots, out->codes, items));
    if (n > most) return FS_OK;
    for (uint32_t k = 0; k < n; k++) {
        const fs_value value = read_cell(column, items[k].position);
        items[n_present] =
            (item){value_to_key(value, column->type), items[k].position, items[k].tag};
        n_present += !value_is_missing(value, column->type);
    }
    sort_items(items, items + n, n_present);
    uint32_t *rank_of = (uint32_t *)(items + n), *rows = rank_of + n + 1;
    for (uint32_t k = 0; k < n_present; k++)
        if (!k || items[k].key != items[k - 1].key) rows[n_values++] = items[k].position;
    for (uint32_t code = 1; code <= n; code++) rank_of[code] = n_values;
    for (uint32_t k = 0, rank = 0; k < n_present; k++)
        rank_of[items[k].tag] = rank += k && items[k].key != items[k - 1].key;
    *out = (ranking){out->codes, rank_of, rows, n_values, n_present < n};
    return FS_OK;
}

/* Sorts by the upper 32 bits, and returns whichever of the two arrays then holds the pairs. */
INLINE uint64_t *sort_pairs(uint64_t *pairs, uint64_t *spare, int64_t n, int bits) {
    const int n_digits = (31 + bits) / bits;
    const uint32_t mask = (1u << bits) - 1;
    uint32_t next[3 << 11];
    memset(next, 0, sizeof *next * (size_t)n_digits << bits);
    for (int64_t i = 0; i < n; i++)
        _Pragma("GCC unroll 4") for (int place = 0; place < n_digits; place++)
            next[(place << bits) + (pairs[i] >> (32 + place * bits) & mask)]++;
    for (int place = 0; n && place < n_digits; place++) {
        uint32_t *own = next + (place << bits);
        const int shift = 32 + place * bits;
        if (own[pairs[0] >> shift & mask] == n) continue;
        for (uint32_t digit = 0, start = 0; digit <= mask; digit++)
            own[digit] = (start += own[digit]) - own[digit];
        for (int64_t i = 0; i < n; i++) spare[own[pairs[i] >> shift & mask]++] = pairs[i];
        uint64_t *sorted = spare;
        spare = pairs;
        pairs = sorted;
    }
    return pairs;
}

/* Rows are sorted by their nearest floats. Where those are equal, the cells themselves decide. */
static fs_status rank_many(const fs_column *column, int64_t n_rows, ranking_room *room,
                           ranking *out) {
    uint64_t *first = room->pairs.data, *second = first + n_rows;
    int64_t n = 0, n_values = 0;
    FOR_EACH_CELL(column, ((row_set){NULL, 0, n_rows}), {
        const float nearest = (float)value_to_double(value, type) + 0.0f;
        uint32_t bits;
        memcpy(&bits, &nearest, sizeof bits);
        first[n] = (uint64_t)(bits ^ (-(bits >> 31) | 1u << 31)) << 32 | (uint64_t)i;
        n += nearest == nearest;
    });
    const uint64_t *pairs =
        n < 4096 ? sort_pairs(first, second, n, 8) : sort_pairs(first, second, n, 11);
    uint32_t *codes = (uint32_t *)(pairs == first ? second : first), *rows = codes + n_rows;
    if (n < n_rows) memset(codes, 0xff, (size_t)n_rows * sizeof *codes);
    const bool is_wide = is_wide_type(column->type);
    for (int64_t i = 0, end; i < n; i = end) {
        for (end = i + 1; is_wide && end < n && pairs[end] >> 32 == pairs[i] >> 32;) end++;
        if (end - i == 1) {
            n_values += !i || pairs[i] >> 32 != pairs[i - 1] >> 32;
            codes[rows[n_values - 1] = (uint32_t)pairs[i]] = (uint32_t)n_values - 1;
            continue;
        }
        item *items = RESERVE(room->items, item, 2 * (end - i));
        if (!items) return FS_NO_MEMORY;
        for (int64_t k = i; k < end; k++)
            items[k - i] = (item){read_key(column, (uint32_t)pairs[k]), (uint32_t)pairs[k], 0};
        sort_items(items, items + end - i, end - i);
        for (int64_t k = 0; k < end - i; k++) {
            n_values += !k || items[k].key != items[k - 1].key;
            codes[rows[n_values - 1] = items[k].position] = (uint32_t)n_values - 1;
        }
    }
    for (int64_t i = 0; n < n_rows && i < n_rows; i++) codes[i] = MIN(codes[i], (uint32_t)n_values);
    *out = (ranking){codes, NULL, rows, n_values, n < n_rows};
    return FS_OK;
}

/* `column` must be contiguous, and must not change. The result lies in `room`. */
static inline fs_status rank_column(const fs_column *column, int64_t n_rows, ranking_room *room,
                                    ranking *out) {
    *out = (ranking){(uint32_t *)RESERVE(room->pairs, uint64_t, 2 * n_rows)};
    if (!out->codes) return FS_NO_MEMORY;
    TRY(rank_few(column, n_rows, room, out));
    return out->rows ? FS_OK : rank_many(column, n_rows, room, out);
}
