/* The bin route's first pass: each bin's statistics, for a batch of blocks at once. */
#pragma once

#include "search/histogram/count_tile.h"
#include "search/screening.h"

enum { CHUNK_BYTES = 1 << 17 }; /* a chunk of rows stays in cache from block to block */

/* A block and its table of [slot][bin][lane]: int32 counts, or else int64 amounts. */
typedef struct {
    block block;
    bin_map map;
    vf best;            /* the best estimates that the limits surely allow */
    bool skips_centres; /* some tiles may leave them to `fill_centres` */
    int64_t stride;     /* bins from one slot to the next */
    int64_t start;      /* where the table starts among the batch's, in entries */
    void *table;        /* once accumulated, each bin includes those before it */
    vi *units;          /* the first limb in whole units; for counts, the table itself */
    const vi *missing;  /* within `units`, or NULL if nothing is missing */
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

/* Gives each lane's centre whatever the bins lack of the node's total. */
static void fill_centres(const statistics *stats, const histogram *h) {
    int64_t plane = h->stride * LANES;
    for (int32_t s = 0; s < stats->n_slots; s++) {
#define FILL(type)                                                                                 \
    {                                                                                              \
        type *entries = (type *)h->table + s * plane, sums[LANES] = {0};                           \
        for (int64_t i = 0; i < plane; i += LANES)                                                 \
            FOR_LANES(lane) sums[lane] += entries[i + lane];                                       \
        for (int lane = 0; lane < h->block.n_lanes; lane++)                                        \
            entries[h->map.middle[lane] * LANES + lane] += (type)stats->total[s] - sums[lane];     \
    }
        if (stats->counting) FILL(int32_t) else FILL(int64_t)
#undef FILL
    }
}

static fs_status count_share(const batch *b, int32_t index) {
    worker *w = b->worker + index;
    const statistics *stats = w->query->stats;
    size_t table_bytes = (size_t)b->n_entries * entry_size(stats);
    char *tables = reserve(&w->scratch.counts, table_bytes);
    tile *t = RESERVE(w->scratch.tile, tile, 1);
    if (!tables || !t) return FS_NO_MEMORY;
    memset(tables, 0, table_bytes);
    histogram *own = w->scratch.blocks.data;

    int64_t start;
    row_set rows = helper_rows(b->worker, index, &start);
    int64_t tile_bytes = TILE_ROWS * b->n_histograms * (int64_t)sizeof(vf) << own->block.wide;
    int64_t chunk_rows = TILE_ROWS * CLAMP(CHUNK_BYTES / tile_bytes, 1, 16);
    for (int64_t chunk = 0; chunk < rows.count; chunk += chunk_rows) {
        for (histogram *h = own; h < own + b->n_histograms; h++) {
            for (int64_t at = chunk; at < MIN(chunk + chunk_rows, rows.count); at += TILE_ROWS) {
                row_set some = some_rows(rows, at, TILE_ROWS);
                const tile_table table = {tables + (size_t)h->start * entry_size(stats),
                                          (int32_t)h->stride * LANES, h->block.n_lanes,
                                          h->block.used};
                count_tile(stats, &h->map, &table, read_floats(&h->block, some, t), start + at);
            }
        }
        TRY(count_work(w,
                       MIN(chunk_rows, rows.count) * LANES * b->n_histograms * stats->n_addends));
    }
    return FS_OK;
}

static void count_task(void *argument, int32_t index) {
    const batch *b = argument;
    b->worker[index].status = count_share(b, index);
}

/* Adds what a helper found to the first worker's tables and flags. */
static void merge_counts(const batch *b, const worker *helper) {
    const histogram *theirs = helper->scratch.blocks.data;
    for (int32_t i = 0; i < b->n_histograms; i++) {
        b->histograms[i].block.lossy |= theirs[i].block.lossy;
        b->histograms[i].block.lossy_zero |= theirs[i].block.lossy_zero;
        b->histograms[i].map.fractions |= theirs[i].map.fractions;
    }
    void *to = b->worker->scratch.counts.data, *from = helper->scratch.counts.data;
    int64_t n = b->n_entries;
    if (helper->query->stats->counting)
        for (int64_t i = 0; i < n; i++) ((int32_t *)to)[i] += ((int32_t *)from)[i];
    else
        for (int64_t i = 0; i < n; i++) ((int64_t *)to)[i] += ((int64_t *)from)[i];
}

/* Turns each bin into the sum up to it, and fills `units` and `missing`. */
static void accumulate(const statistics *stats, histogram *h) {
    const int64_t last = h->map.n_bins, stride = h->stride;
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
        histogram *copies = RESERVE(helper->scratch.blocks, histogram, b->n_histograms);
        if (!copies) return FS_NO_MEMORY;
        memcpy(copies, b->histograms, (size_t)b->n_histograms * sizeof *copies);
    }
    TRY(run_workers(w, w->n_helpers, count_task, b));
    for (int32_t i = 1; i < w->n_helpers; i++) merge_counts(b, w + i);

    char *tables = w->scratch.counts.data;
    int32_t *units =
        stats->counting ? (int32_t *)tables : RESERVE(w->scratch.units, int32_t, b->n_entries);
    if (!units) return FS_NO_MEMORY;
    for (histogram *h = b->histograms; h < b->histograms + b->n_histograms; h++) {
        h->table = tables + (size_t)h->start * entry_size(stats);
        h->units = (vi *)(units + h->start);
        if (h->skips_centres) fill_centres(stats, h);
        if (counts_pairs(stats, &h->map))
            separate_pairs(stats, h->table, h->stride * LANES, (int64_t *)h->units);
        accumulate(stats, h);
    }
    return FS_OK;
}

/* One lane's exact statistics at a bin of an accumulated table. */
static inline void read_group(const statistics *stats, const histogram *h, int lane, int32_t bin,
                              int64_t *group) {
    int64_t at = bin * LANES + lane;
    for (int32_t s = 0; s < stats->n_slots; s++, at += h->stride * LANES)
        group[s] =
            stats->counting ? ((const int32_t *)h->table)[at] : ((const int64_t *)h->table)[at];
}
