/* A column's dense ranks, and whether it needs or gains from them. */
#pragma once

#include "base/sort.h"
#include "table/cells.h"

enum { FEW_VALUES = 512, HASH_BITS = 11, SAMPLE_ROWS = 128 };

/* Whether a copy of `copy_type`, float32 or float64, holds a cell that reads as `x`. Integers also
 * need room for the thresholds between them. */
INLINE bool holds(fs_type copy_type, fs_type type, double x) {
    if (!is_float_type(type)) return !(fabs(x) > (copy_type == FS_FLOAT32 ? 0x1p22 : 0x1p51));
    return copy_type == FS_FLOAT64 || !((float)x < x || (float)x > x);
}

/* What a sample suggests. */
typedef struct {
    bool tied;    /* a second value repeats often, and the values are not small integers */
    bool inexact; /* float32 cannot hold some value */
    bool extreme; /* or even come near it, so that screening could tell no values apart */
} column_sample;

static column_sample sample_column(const fs_column *column, int64_t n_rows) {
    enum { BITS = 9 };
    int64_t n = MIN(SAMPLE_ROWS, n_rows / 16 + 1), n_repeats = 0, most_repeats = 0;
    fs_column spread = {column->data, column->stride * (n_rows / n), column->type, column->swapped};
    double values[SAMPLE_ROWS];
    FOR_EACH_CELL(&spread, ((row_set){NULL, 0, n}), values[i] = value_to_double(value, type) + 0.0);
    column_sample found = {0};
    bool small_integers = true;
    for (int64_t i = 0; i < n; i++) {
        small_integers &=
            isnan(values[i]) || (fabs(values[i]) < 32768 && values[i] == (int32_t)values[i]);
        if (holds(FS_FLOAT32, column->type, values[i])) continue;
        found.inexact = true;
        found.extreme |= !(fabs(values[i]) > 0x1p-100 && fabs(values[i]) < 0x1p100);
    }
    if (small_integers) return found;
    uint8_t first_with[1 << BITS] = {0}, repeats[SAMPLE_ROWS] = {0};
    for (int64_t i = 0; i < n; i++) {
        uint8_t *first =
            &first_with[(fs_value){.real = values[i]}.natural * 0x9e3779b97f4a7c15 >> (64 - BITS)];
        if (!*first)
            *first = (uint8_t)(i + 1);
        else if (values[*first - 1] == values[i]) {
            n_repeats++;
            repeats[*first - 1]++;
            most_repeats = MAX(most_repeats, repeats[*first - 1]);
        }
    }
    found.tied = 8 * (n_repeats - most_repeats) > n;
    return found;
}

/* Ranks a column through a hash table, if it has few values. Leaves `*n_ranks` 0 otherwise. */
static void rank_few(const fs_column *column, int64_t n_rows, float *ranks, item *distinct,
                     int64_t *n_ranks) {
    uint16_t numbers[1 << HASH_BITS] = {0}; /* 1 + an index into `distinct` */
    uint32_t n = 0;
    FOR_EACH_CELL(column, ((row_set){NULL, 0, n_rows}), {
        uint64_t key = value_to_key(value, type), at = key * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS);
        if (value_is_missing(value, type)) {
            ranks[i] = NAN;
            continue;
        }
        while (numbers[at] && distinct[numbers[at] - 1].key != key)
            at = (at + 1) % (1 << HASH_BITS);
        if (!numbers[at]) {
            if (n == FEW_VALUES) return;
            distinct[n] = (item){key, (uint32_t)i, n};
            numbers[at] = (uint16_t)++n;
        }
        ranks[i] = (float)(numbers[at] - 1);
    });
    float rank_of[FEW_VALUES];
    sort_items(distinct, distinct + FEW_VALUES, n);
    for (uint32_t rank = 0; rank < n; rank++) rank_of[distinct[rank].tag] = (float)rank;
    for (int64_t i = 0; i < n_rows; i++)
        ranks[i] = isnan(ranks[i]) ? NAN : rank_of[(int32_t)ranks[i]];
    *n_ranks = n;
}

/* Ranks a column by sorting it, and leaves its distinct values first in `items`. */
static int64_t rank_many(const fs_column *column, int64_t n_rows, float *ranks, item *items) {
    int64_t n = 0, n_ranks = 0;
    FOR_EACH_CELL(column, ((row_set){NULL, 0, n_rows}), {
        ranks[i] = NAN;
        items[n] = (item){value_to_key(value, type), (uint32_t)i, 0};
        n += !value_is_missing(value, type);
    });
    sort_items(items, items + n_rows, n);
    for (int64_t i = 0; i < n; i++) {
        item next = items[i];
        n_ranks += !n_ranks || next.key != items[n_ranks - 1].key;
        items[n_ranks - 1] = next;
        ranks[next.position] = (float)(n_ranks - 1);
    }
    return n_ranks;
}
