/* The bin route's second pass: fetches the cells of the bins that survived pruning. */
#pragma once

#include "search/histogram/count.h"

enum { KEY_SAMPLE = TILE_ROWS };

/* One lane's surviving bin. */
typedef struct {
    /* The value of all its cells, if `whole`. Otherwise, if `has_key`, that of many: those are
     * not fetched, and their statistics are found by subtraction. */
    uint64_t key;
    bool whole, has_key;
    uint8_t lane;
    int32_t bin;
    int64_t n_expected; /* about how many cells are to be fetched */
    int64_t n_items, end;
} survivor;

typedef struct {
    worker *worker;
    const histogram *histogram;
    survivor *survivors;
    uint16_t *numbers;  /* per code: 1 + the index of its survivor, if that needs cells; else 0 */
    unsigned lanes;     /* those to fetch now */
    vf lowest, highest; /* per lane, a range that holds the cells to fetch */
} collection;
_Static_assert(MAX_BINS *LANES < UINT16_MAX, "a survivor's number has 16 bits");

static lines read_again(const histogram *h, row_set rows, tile *t) {
    block p = h->block;    /* a copy, as other threads read it too */
    p.lossy_zero = p.used; /* the first pass has found the lossy lanes */
    return read_floats(&p, rows, t);
}

/* Looks for a value that fills much of each survivor. */
static void find_common_keys(const collection *c, tile *t) {
    const histogram *h = c->histogram;
    row_set rows = c->worker->query->stats->rows;
    uint32_t list[KEY_SAMPLE];
    vi codes[KEY_SAMPLE];
    row_set sample = sample_rows(rows, KEY_SAMPLE, list);
    const encoder e = encoder_for(&h->map);
    const lines floats = read_again(h, sample, t);
    for (int64_t i = 0; i < sample.count; i++) codes[i] = encode(&e, line_floats(floats, i));
    FOR_SET_LANES(lane, c->lanes)
        for (int64_t i = 0; i < sample.count; i++) {
            int32_t number = c->numbers[codes[i][lane]];
            if (!number) continue;
            survivor *s = &c->survivors[number - 1];
            uint64_t key = read_key(lane_column(&h->block, (int)lane), list[i]);
            if (s->has_key && s->key == key) s->n_expected /= 2;
            if (!s->has_key) s->key = key;
            s->has_key = true;
        }
}

/* Gives each lane a bit per line whose cell is within its range, and encodes those lines. Returns
 * the lanes that have any. */
INLINE unsigned mark_near(const collection *c, lines floats, vu *near, vi *codes) {
    const vf lowest = c->lowest, highest = c->highest;
    const encoder e = encoder_for(&c->histogram->map);
    vu all = {0};
    for (int64_t first = 0; first < floats.count; first += 32) {
        vu found = {0};
        _Pragma("GCC unroll 2") for (int64_t i = MIN(first + 32, floats.count); i-- > first;) {
            prefetch_line(floats, i);
            const vf x = line_floats(floats, i);
            found = found + found - (vu)((x >= lowest) & (x <= highest));
        }
        all |= near[first / 32] = found;
    }
    for (int64_t first = 0; first < floats.count; first += 32)
        FOR_SET_LANES(i, union_of_lanes((vi)near[first / 32]))
            codes[first + i] = encode(&e, line_floats(floats, first + i));
    return lane_bits(all != 0);
}

static fs_status collect_share(const collection *c, int32_t index) {
    worker *w = c->worker + index;
    const histogram *h = c->histogram;
    const uint16_t *numbers = c->numbers;
    const survivor *survivors = c->survivors;
    int64_t start, n_items = 0;
    row_set rows = helper_rows(c->worker, index, &start);
    for (int64_t at = 0; at < rows.count; at += TILE_ROWS) {
        row_set some = some_rows(rows, at, TILE_ROWS);
        const lines floats = read_again(h, some, w->scratch.tile.data);
        vu near[TILE_ROWS / 32];
        vi codes[TILE_ROWS];
        unsigned lanes;
        WITH_LINES(floats, lanes = mark_near(c, floats, near, codes));
        FOR_SET_LANES(lane, lanes) {
            const fs_column *column = lane_column(&h->block, (int)lane);
            const int32_t *own = (const int32_t *)codes + lane;
            uint32_t hits[TILE_ROWS], hit_rows[TILE_ROWS];
            int64_t n_hits = 0;
            for (uint32_t first = 0; first < some.count; first += 32)
                for (uint32_t found = near[first / 32][lane]; found; found &= found - 1) {
                    const uint32_t i = hits[n_hits] = first + (uint32_t)__builtin_ctz(found);
                    n_hits += numbers[own[i * LANES]] != 0;
                }
            item *items = EXTEND(w->scratch.spare_items, item, n_items + n_hits, n_items);
            if (!items) return FS_NO_MEMORY;
            for (int64_t i = 0; i < n_hits; i++) hit_rows[i] = (uint32_t)row_at(some, hits[i]);
            FOR_EACH_CELL(column, ((row_set){hit_rows, 0, n_hits}), {
                uint32_t tag = numbers[own[hits[i] * LANES]] - 1u;
                uint64_t key = value_to_key(value, type);
                items[n_items] = (item){key, (uint32_t)(start + at + hits[i]), tag};
                n_items += (survivors[tag].key != key) | !survivors[tag].has_key;
            });
        }
        TRY(count_work(w, some.count * LANES));
    }
    w->n_items = n_items;
    return FS_OK;
}

static void collect_task(void *argument, int32_t index) {
    const collection *c = argument;
    c->worker[index].status = collect_share(c, index);
}

/* Leaves the cells of the survivors from `first` to `end` in `scratch.items`, each one's together.
 */
static fs_status collect_cells(collection *c, survivor *first, survivor *end) {
    worker *w = c->worker, *last_helper = w + w->n_helpers - 1;
    vi lowest = splat_int(MAX_BINS + 1), highest = {0};
    for (const survivor *s = first; s < end; s++) {
        if (s->whole) continue;
        highest[s->lane] = s->bin;
        lowest[s->lane] = MIN(lowest[s->lane], s->bin);
    }
    c->lowest = select_floats(highest > 0, end_of_bin(&c->histogram->map, lowest, -1), splat(NAN));
    c->highest = end_of_bin(&c->histogram->map, highest, 1);
    TRY(run_workers(w, w->n_helpers, collect_task, c));
    int64_t n_items = 0;
    for (const worker *helper = w; helper <= last_helper; helper++) {
        const item *found = helper->scratch.spare_items.data;
        for (int64_t i = 0; i < helper->n_items; i++) c->survivors[found[i].tag].n_items++;
    }
    for (survivor *s = first; s < end; n_items += s++->n_items) s->end = n_items;
    item *items = RESERVE(w->scratch.items, item, n_items);
    if (!items) return FS_NO_MEMORY;
    for (const worker *helper = w; helper <= last_helper; helper++) {
        const item *found = helper->scratch.spare_items.data;
        for (int64_t i = 0; i < helper->n_items; i++)
            items[c->survivors[found[i].tag].end++] = found[i];
    }
    return FS_OK;
}
