/* The bucket route's first pass: each bucket's statistics, for a batch of panels at once. */
#ifndef FS_COUNT_H
#define FS_COUNT_H

#include "bucket_map.h"
#include "screen.h"

enum { BLOCK_ROWS = 8 * TILE_ROWS }; /* a block's cells stay in cache from panel to panel */

/* A panel and its table of [slot][bucket][lane]: int32 counts, or else int64 amounts. */
typedef struct {
    panel panel;
    bucket_map map;
    vf best;         /* the best estimates that the limits surely allow */
    int64_t stride;  /* buckets from one slot to the next */
    int64_t start;   /* where the table starts among the batch's, in entries */
    vcode *codes;    /* of every row, where the node is small enough to keep them; else NULL */
    void *table;     /* once accumulated, each bucket includes those before it */
    vi *units;       /* the first limb in whole units; for counts, the table itself */
    const vi *missing; /* within `units`, or NULL if nothing is missing */
    int64_t first_bound, n_bounds;
} histogram;

typedef struct {
    worker *worker; /* the first of those that share the rows */
    const screen *screen;
    histogram *histograms;
    int32_t n_histograms;
    int64_t n_entries; /* of all tables */
} batch;

INLINE size_t entry_size(const statistics *stats) { return stats->counting ? 4 : 8; }

/* The rows that helper `index` takes, and the position of the first. */
static inline row_set helper_rows(const worker *first, int32_t index, int64_t *start) {
    row_set rows = first->query->stats->rows;
    *start = share_start(rows.count, index, first->n_helpers);
    return some_rows(rows, *start, share_start(rows.count, index + 1, first->n_helpers) - *start);
}

INLINE void add_lanes(const statistics *stats, const histogram *h, void *table, const vcode *codes,
                      int64_t start, int64_t n, int n_lanes) {
    const int64_t plane = h->stride * LANES;
    if (stats->counting) {
        const int32_t *slots = stats->channels->slots + start;
        for (int64_t i = 0; i < n; i++) {
            int32_t *counts = (int32_t *)table + slots[i] * plane;
            const uint16_t *code = (const uint16_t *)&codes[i];
            _Pragma("GCC unroll 16") for (int lane = 0; lane < n_lanes; lane++) counts[code[lane]]++;
        }
        return;
    }
    for (int32_t index = 0; index < stats->n_channels; index++) {
        const channel c = stats->channels[index];
        for (int64_t i = 0; i < n; i++) {
            int64_t *sums = (int64_t *)table + channel_slot(&c, start + i) * plane;
            int64_t amount = c.amounts ? c.amounts[start + i] : FIXED_ONE;
            const uint16_t *code = (const uint16_t *)&codes[i];
            _Pragma("GCC unroll 16") for (int lane = 0; lane < n_lanes; lane++) sums[code[lane]] += amount;
        }
    }
}

/* Adds the rows from position `start` on, with the loop over lanes unrolled for each width. */
static void add_tile(const statistics *stats, const histogram *h, void *table, const vcode *codes,
                     int64_t start, int64_t n) {
#define WIDTH(w)                                                                                   \
    case w:                                                                                        \
        if (w <= LANES) add_lanes(stats, h, table, codes, start, n, MIN(w, LANES));                \
        break;
#define FOUR_WIDTHS(w) WIDTH(w + 1) WIDTH(w + 2) WIDTH(w + 3) WIDTH(w + 4)
    switch (h->panel.n_lanes) { FOUR_WIDTHS(0) FOUR_WIDTHS(4) FOUR_WIDTHS(8) FOUR_WIDTHS(12) }
#undef FOUR_WIDTHS
#undef WIDTH
}

static fs_status count_share(const batch *b, int32_t index) {
    worker *w = b->worker + index;
    const statistics *stats = w->query->stats;
    size_t table_bytes = (size_t)b->n_entries * entry_size(stats);
    char *tables = reserve(&w->scratch.counts, table_bytes);
    tile *t = RESERVE(w->scratch.tile, tile, 1);
    if (!tables || !t) return FS_NO_MEMORY;
    memset(tables, 0, table_bytes);
    histogram *own = w->scratch.panels.data;

    int64_t start;
    row_set rows = helper_rows(b->worker, index, &start);
    for (int64_t block = 0; block < rows.count; block += BLOCK_ROWS) {
        for (histogram *h = own; h < own + b->n_histograms; h++) {
            for (int64_t at = block; at < MIN(block + BLOCK_ROWS, rows.count); at += TILE_ROWS) {
                row_set some = some_rows(rows, at, TILE_ROWS);
                vcode passing[TILE_ROWS], *codes = h->codes ? h->codes + start + at : passing;
                load_images(&h->panel, some, t);
                encode_tile(&h->map, t->images, some.count, codes);
                add_tile(stats, h, tables + (size_t)h->start * entry_size(stats), codes, start + at,
                         some.count);
            }
        }
        TRY(check_in(w, MIN(BLOCK_ROWS, rows.count) * LANES * b->n_histograms * stats->n_channels));
    }
    return FS_OK;
}

static void count_task(void *argument, int32_t index) {
    const batch *b = argument;
    b->worker[index].status = count_share(b, index);
}

/* Adds what a helper found to the first worker's tables and flags. */
static void merge_counts(const batch *b, const worker *helper) {
    const histogram *theirs = helper->scratch.panels.data;
    for (int32_t i = 0; i < b->n_histograms; i++) {
        b->histograms[i].panel.blurred |= theirs[i].panel.blurred;
        b->histograms[i].panel.blurred_zero |= theirs[i].panel.blurred_zero;
        b->histograms[i].map.fractions |= theirs[i].map.fractions;
    }
    void *to = b->worker->scratch.counts.data, *from = helper->scratch.counts.data;
    int64_t n = b->n_entries;
    if (helper->query->stats->counting)
        for (int64_t i = 0; i < n; i++) ((int32_t *)to)[i] += ((int32_t *)from)[i];
    else
        for (int64_t i = 0; i < n; i++) ((int64_t *)to)[i] += ((int64_t *)from)[i];
}

/* Turns each bucket into the sum up to it, and fills `units` and `missing`. */
static void accumulate(const statistics *stats, histogram *h) {
    const int64_t last = h->map.n_buckets, stride = h->stride;
    vi missing = {0};
    for (int32_t s = 0; s < stats->n_slots; s++) {
        vi *units = h->units + MIN(s, stats->limb_size - 1) * stride;
        if (stats->counting) {
            vi sum = {0};
            for (int64_t b = 1; b <= last; b++) units[b] = sum += units[b];
            missing |= units[last + 1];
            continue;
        }
        int64_t *plane = (int64_t *)h->table + s * stride * LANES;
        for (int64_t i = LANES; i < (last + 1) * LANES; i++) plane[i] += plane[i - LANES];
        FOR_LANES(lane) missing[lane] |= plane[(last + 1) * LANES + lane] != 0;
        for (int64_t b = 0; s < stats->limb_size && b <= last + 1; b++) {
            vi whole = upper_halves(plane + b * LANES);
            units[b] = whole ^ (whole >> 31); /* the size of a negative sum, to within a unit */
        }
    }
    h->missing = any(missing != 0) ? h->units + last + 1 : NULL;
}

static fs_status count_batch(batch *b) {
    worker *w = b->worker;
    const statistics *stats = w->query->stats;
    for (worker *helper = w + 1; helper < w + w->n_helpers; helper++) {
        histogram *copies = RESERVE(helper->scratch.panels, histogram, b->n_histograms);
        if (!copies) return FS_NO_MEMORY;
        memcpy(copies, b->histograms, (size_t)b->n_histograms * sizeof *copies);
    }
    TRY(run_workers(w, w->n_helpers, count_task, b));
    for (int32_t i = 1; i < w->n_helpers; i++) merge_counts(b, w + i);

    char *tables = w->scratch.counts.data;
    int32_t *units = stats->counting ? (int32_t *)tables : RESERVE(w->scratch.units, int32_t, b->n_entries);
    if (!units) return FS_NO_MEMORY;
    for (histogram *h = b->histograms; h < b->histograms + b->n_histograms; h++) {
        h->table = tables + (size_t)h->start * entry_size(stats);
        h->units = (vi *)(units + h->start);
        accumulate(stats, h);
    }
    return FS_OK;
}

/* One lane's exact statistics at a bucket of an accumulated table. */
static inline void read_group(const statistics *stats, const histogram *h, int lane, int32_t bucket,
                              int64_t *group) {
    int64_t at = bucket * LANES + lane;
    for (int32_t s = 0; s < stats->n_slots; s++, at += h->stride * LANES)
        group[s] = stats->counting ? ((const int32_t *)h->table)[at] : ((const int64_t *)h->table)[at];
}

#endif
