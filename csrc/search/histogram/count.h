/* The bin route's first pass: each bin's statistics, for a batch of blocks at once. */
#pragma once

#include "search/histogram/bin_map.h"
#include "search/screening.h"

enum { CHUNK_BYTES = 1 << 17 }; /* a chunk of rows stays in cache from block to block */

/* A block and its table of [slot][bin][lane]: int32 counts, or else int64 amounts. */
typedef struct {
    block block;
    bin_map map;
    vf best;           /* the best estimates that the limits surely allow */
    int64_t stride;    /* bins from one slot to the next */
    int64_t start;     /* where the table starts among the batch's, in entries */
    vcode *codes;      /* of every row, where the node is small enough to keep them; else NULL */
    void *table;       /* once accumulated, each bin includes those before it */
    vi *units;         /* the first limb in whole units; for counts, the table itself */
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

/* What one pass over a tile adds for each row. The last is the two addends of one target without
 * weights. */
typedef enum { COUNT, ONE_ADDEND, TWO_ADDENDS, SUM_AND_ROWS } pass;

/* Adds the row at position `i` to the bins that `codes` names. */
INLINE void add_codes(const addend *c, int64_t i, const vcode *codes, void *table, int64_t plane,
                      int n_lanes, pass kind) {
    const uint16_t *code = (const uint16_t *)codes;
    if (kind == COUNT) {
        int32_t *counts = (int32_t *)table + c->slots[i] * plane;
        _Pragma("GCC unroll 16") for (int lane = 0; lane < n_lanes; lane++) counts[code[lane]]++;
        return;
    }
    int64_t *sums[2], amounts[2];
    if (kind == SUM_AND_ROWS) {
        amounts[0] = c->amounts[i], amounts[1] = FIXED_ONE;
        sums[0] = (int64_t *)table + (c->base + (amounts[0] < 0)) * plane, sums[1] = table;
    }
    for (int k = 0; kind != SUM_AND_ROWS && k <= (kind == TWO_ADDENDS); k++) {
        sums[k] = (int64_t *)table + addend_slot(&c[k], i) * plane;
        amounts[k] = c[k].amounts ? c[k].amounts[i] : FIXED_ONE;
    }
    _Pragma("GCC unroll 16") for (int lane = 0; lane < n_lanes;
                                  lane++) for (int k = 0; k <= (kind >= TWO_ADDENDS); k++)
        sums[k][code[lane]] += amounts[k];
}

INLINE void encode_line(const encoder *e, lines floats, int64_t i, vcode *codes, vi *fractions) {
    __builtin_prefetch(line_ahead(floats, i) + sizeof(vf) - 1);
    vf x = line_floats(floats, i);
    codes[i] = to_codes(encode(e, x));
    *fractions |= fraction_bits(x);
}

/* Packs the cells that are off the centre, then encodes and adds only those. `fill_centres` makes
 * up for the others. */
static void count_sparse_tile(const statistics *stats, histogram *h, void *table, lines floats,
                              int64_t start) {
    const int64_t plane = h->stride * LANES;
    const unsigned used = lane_bits(h->block.used);
    const vf centre = h->map.centre;
    const int32_t *classes =
        stats->counting && stats->n_labels == 1 ? stats->addends->slots + start : NULL;
    /* A cell starts as its lane, plus its class's place in the table or else its row << 16. */
    _Alignas(vi) int32_t cells[(TILE_ROWS + 1) * LANES], values[(TILE_ROWS + 1) * LANES];
    int32_t n = 0;
    for (int64_t i = 0; i < floats.count; i++) {
        __builtin_prefetch(line_ahead(floats, i) + sizeof(vf) - 1);
        vf x = line_floats(floats, i);
        unsigned chosen = used & lane_bits(x != centre);
        store_chosen(values + n, (vi)x, chosen);
        store_chosen(cells + n, lane_numbers() + (int32_t)(classes ? classes[i] * plane : i << 16),
                     chosen);
        n += __builtin_popcount(chosen);
    }
    memset(values + n, 0, sizeof(vi));
    memset(cells + n, 0, sizeof(vi));

    const encoder own = encoder_for(&h->map);
    vi watched = h->map.integers & (h->map.fractions == 0);
    for (int32_t i = 0; i < n; i += LANES) {
        vi *at = (vi *)(cells + i), lanes = *at & (LANES - 1);
        vf x = *(vf *)(values + i);
        const encoder e = encoder_of_lanes(&own, lanes);
        *at += encode(&e, x) - lanes;
        FOR_SET_LANES(found, lane_bits(look_up(watched, lanes) & (fraction_bits(x) != 0))) {
            h->map.fractions[lanes[found]] = 1;
            watched = h->map.integers & (h->map.fractions == 0);
        }
    }
    for (int32_t i = 0; classes && i < n; i++) ((int32_t *)table)[cells[i]]++;
    for (int32_t index = 0; !classes && index < stats->n_addends; index++) {
        const addend c = stats->addends[index];
        for (int32_t i = 0; i < n; i++) {
            int64_t row = start + (cells[i] >> 16);
            const int64_t at = addend_slot(&c, row) * plane + (cells[i] & 0xffff);
            if (stats->counting)
                ((int32_t *)table)[at]++;
            else
                ((int64_t *)table)[at] += addend_amount(stats, &c, row);
        }
    }
}

/* Gives each lane's centre whatever the other bins lack of the node's total. */
static void fill_centres(const statistics *stats, const histogram *h) {
    int64_t plane = h->stride * LANES;
    for (int32_t s = 0; s < stats->n_slots; s++) {
#define FILL(type)                                                                                 \
    {                                                                                              \
        type *entries = (type *)h->table + s * plane, sums[LANES] = {0};                           \
        for (int64_t i = 0; i < plane; i += LANES)                                                 \
            FOR_LANES(lane) sums[lane] += entries[i + lane];                                       \
        for (int lane = 0; lane < h->block.n_lanes; lane++)                                        \
            entries[h->map.middle[lane] * LANES + lane] = (type)stats->total[s] - sums[lane];      \
    }
        if (stats->counting) FILL(int32_t) else FILL(int64_t)
#undef FILL
    }
}

/* Encoding is vector work and adding is scalar work. Done in one loop, with the adding a few rows
 * behind, they use the processor's two halves at once. */
INLINE void count_lanes(const statistics *stats, histogram *h, void *table, lines floats,
                        vcode *codes, int64_t start, int n_lanes, pass kind) {
    const encoder e = encoder_for(&h->map);
    const addend first[2] = {stats->addends[0], stats->addends[kind >= TWO_ADDENDS]};
    const int64_t plane = h->stride * LANES, n = floats.count, lag = MIN(n, 8);
    vi fractions = {0};
    for (int64_t i = 0; i < lag; i++) encode_line(&e, floats, i, codes, &fractions);
    for (int64_t i = lag; i < n; i++) {
        encode_line(&e, floats, i, codes, &fractions);
        add_codes(first, start + i - lag, codes + i - lag, table, plane, n_lanes, kind);
    }
    for (int64_t i = n - lag; i < n; i++)
        add_codes(first, start + i, codes + i, table, plane, n_lanes, kind);
    h->map.fractions |= fractions;
    for (int32_t index = 1 + (kind >= TWO_ADDENDS); index < stats->n_addends; index++) {
        const addend c = stats->addends[index];
        for (int64_t i = 0; i < n; i++)
            add_codes(&c, start + i, codes + i, table, plane, n_lanes,
                      kind == COUNT ? COUNT : ONE_ADDEND);
    }
}

INLINE void count_width(const statistics *stats, histogram *h, void *table, lines floats,
                        vcode *codes, int64_t start, int n_lanes) {
    if (stats->counting)
        count_lanes(stats, h, table, floats, codes, start, n_lanes, COUNT);
    else if (stats->n_addends == 1)
        count_lanes(stats, h, table, floats, codes, start, n_lanes, ONE_ADDEND);
    else if (stats->n_addends == 2 && !stats->weighted)
        count_lanes(stats, h, table, floats, codes, start, n_lanes, SUM_AND_ROWS);
    else
        count_lanes(stats, h, table, floats, codes, start, n_lanes, TWO_ADDENDS);
}

/* Adds the rows from position `start` on, with the loop over lanes unrolled for each width. */
static void count_tile(const statistics *stats, histogram *h, void *table, lines floats,
                       vcode *codes, int64_t start) {
    if (h->map.sparse) {
        count_sparse_tile(stats, h, table, floats, start);
        return;
    }
#define WIDTH(w)                                                                                   \
    case w:                                                                                        \
        if (w <= LANES) count_width(stats, h, table, floats, codes, start, w);                     \
        break;
#define FOUR_WIDTHS(w) WIDTH(w + 1) WIDTH(w + 2) WIDTH(w + 3) WIDTH(w + 4)
    switch (h->block.n_lanes) { FOUR_WIDTHS(0) FOUR_WIDTHS(4) FOUR_WIDTHS(8) FOUR_WIDTHS(12) }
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
    histogram *own = w->scratch.blocks.data;

    int64_t start;
    row_set rows = helper_rows(b->worker, index, &start);
    int64_t tile_bytes = TILE_ROWS * b->n_histograms * (int64_t)sizeof(vf) << own->block.wide;
    int64_t chunk_rows = TILE_ROWS * CLAMP(CHUNK_BYTES / tile_bytes, 1, 16);
    for (int64_t chunk = 0; chunk < rows.count; chunk += chunk_rows) {
        for (histogram *h = own; h < own + b->n_histograms; h++) {
            for (int64_t at = chunk; at < MIN(chunk + chunk_rows, rows.count); at += TILE_ROWS) {
                row_set some = some_rows(rows, at, TILE_ROWS);
                vcode passing[TILE_ROWS], *codes = h->codes ? h->codes + start + at : passing;
                count_tile(stats, h, tables + (size_t)h->start * entry_size(stats),
                           read_floats(&h->block, some, t), codes, start + at);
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
        if (h->map.sparse) fill_centres(stats, h);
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
