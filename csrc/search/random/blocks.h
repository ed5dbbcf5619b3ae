/* A random search, a block at a time. One pass finds each column's range, and a second sums the
 * rows on the left of the cut that was drawn from it. Cells are read as doubles, which is exact. */
#pragma once

#include "search/random/draw.h"
#include "search/read/tiles.h"
#include "search/screening.h"

enum { HALF_LANES = LANES / 2, MAX_KEPT_ROWS = 128 * TILE_ROWS };

/* One value per lane of a block. */
typedef union {
    vd halves[2];
    vbits masks[2];
    double lanes[LANES];
    int64_t flags[LANES];
} doubles;

typedef struct {
    worker *worker;
    block block;
    tile *tile;
    lines cells;       /* the last tile that was read */
    vd *kept;          /* room for the cells of all rows, a half at a time; or NULL */
    doubles low, high; /* of all cells; then, the two on either side of the threshold */
    doubles has_missing, threshold, missing_left;
    vbits *left; /* per slot, two halves */
} random_block;

INLINE vd half_of_line(const char *line, int half, bool wide) {
    vd cells;
    vhalf floats;
    if (wide)
        memcpy(&cells, line + half * sizeof cells, sizeof cells);
    else
        memcpy(&floats, line + half * sizeof floats, sizeof floats);
    return wide ? cells : widen(floats);
}

/* The cells of row `i` in half of the last tile. */
INLINE vd read_half(lines cells, int64_t i, int half, bool wide) {
    if (cells.last) __builtin_prefetch(line_ahead(cells, i) + sizeof(vf) - 1);
    return half_of_line(line_at(cells, i), half, wide);
}

INLINE void widen_range(random_block *rp, int half, bool wide, vd *kept) {
    const lines cells = rp->cells;
    vd low = rp->low.halves[half], high = rp->high.halves[half];
    vbits missing = rp->has_missing.masks[half];
    for (int64_t i = 0; i < cells.count; i++) {
        vd x = read_half(cells, i, half, wide);
        if (kept) kept[i] = x;
        low = min_doubles(x, low);
        high = max_doubles(x, high);
        missing |= (vbits)(x != x);
    }
    rp->low.halves[half] = low;
    rp->high.halves[half] = high;
    rp->has_missing.masks[half] = missing;
}

/* Adds `n` rows from position `start` on: those `kept`, or else the last tile. */
INLINE void add_left_rows(random_block *rp, int64_t start, int64_t n, int half, bool wide,
                          const vd *kept) {
    const statistics *stats = rp->worker->query->stats;
    const lines cells = rp->cells;
    const vd threshold = rp->threshold.halves[half];
    const vbits missing_left = rp->missing_left.masks[half];
    const int64_t one = one_row(stats);
    vd below = rp->low.halves[half], above = rp->high.halves[half];
    vbits goes_left[TILE_ROWS], *left = rp->left + half, minus_count = {0};
    for (int64_t i = 0; i < n; i++) {
        vd x = kept ? kept[i] : read_half(cells, i, half, wide);
        vbits at_most = (vbits)(x <= threshold);
        /* All ones are a NaN, which neither extreme takes. */
        below = max_doubles((vd)((vbits)x | ~at_most), below);
        above = min_doubles((vd)((vbits)x | at_most), above);
        minus_count += goes_left[i] = at_most | (missing_left & (vbits)(x != x));
    }
    rp->low.halves[half] = below;
    rp->high.halves[half] = above;
    for (const addend *each = stats->addends; each < stats->addends + stats->n_addends; each++) {
        const addend c = *each;
        if (c.slots && stats->n_dims > 2) {
            for (int64_t i = 0; i < n; i++)
                left[2 * (c.base + c.slots[start + i])] +=
                    goes_left[i] & (uint64_t)(c.amounts ? c.amounts[start + i] : one);
            continue;
        }
        /* Two slots at most, so both fit in registers. */
        vbits all = c.amounts ? (vbits){0} : -minus_count << (stats->counting ? 0 : 32),
              second = {0};
        for (int64_t i = 0; !c.amounts && c.slots && i < n; i++)
            second += goes_left[i] & (uint64_t)c.slots[start + i];
        for (int64_t i = 0; c.amounts && i < n; i++) {
            vbits amounts = goes_left[i] & (uint64_t)c.amounts[start + i];
            all += amounts;
            second += amounts & -(uint64_t)(addend_slot(&c, start + i) - c.base);
        }
        left[2 * c.base] += all - second;
        if (c.base + 1 < stats->n_slots) left[2 * (c.base + 1)] += second;
    }
}

INLINE fs_status pass_over_rows(random_block *rp, bool adding) {
    const row_set rows = rp->worker->query->stats->rows;
    const bool keeps = rp->kept && !rp->block.adjacent; /* gathering them twice would be slow */
    for (int64_t at = 0; at < rows.count; at += TILE_ROWS) {
        const row_set some = some_rows(rows, at, TILE_ROWS);
        if (!adding || (!keeps && rows.count > TILE_ROWS))
            rp->cells = read_tile(&rp->block, some, rp->tile);
        for (int half = 0; half * HALF_LANES < rp->block.n_lanes; half++) {
            vd *kept = keeps ? rp->kept + half * rows.count + at : NULL;
            if (rp->block.wide)
                adding ? add_left_rows(rp, at, some.count, half, true, kept)
                       : widen_range(rp, half, true, kept);
            else
                adding ? add_left_rows(rp, at, some.count, half, false, kept)
                       : widen_range(rp, half, false, kept);
        }
        TRY(count_work(rp->worker, LANES * some.count * rp->worker->query->stats->n_addends));
    }
    return FS_OK;
}

/* Draws each lane's cut, and returns the lanes that have one. */
static unsigned draw_cuts(random_block *rp, cut *cuts) {
    unsigned drawn = 0;
    for (int lane = 0; lane < rp->block.n_lanes; lane++) {
        fs_type type = lane_column(&rp->block, lane)->type;
        if (!draw_cut(rp->worker->query, rp->block.first + lane,
                      double_to_key(rp->low.lanes[lane], type),
                      double_to_key(rp->high.lanes[lane], type), rp->has_missing.flags[lane],
                      &cuts[lane]))
            continue;
        drawn |= 1u << lane;
        rp->threshold.lanes[lane] = value_to_double(key_to_value(cuts[lane].drawn, type), type);
        rp->missing_left.flags[lane] = -cuts[lane].missing_left;
    }
    return drawn;
}

/* Narrows the `drawn` lanes to those whose cut may win. */
static unsigned screen_drawn(const random_block *rp, const screen *given, unsigned drawn) {
    const screen sc = screen_on(given, rp->block.query, rp->block.first, rp->block.n_lanes);
    vi *left = sc.spare, used = (splat_int((int32_t)drawn) & splat_int(1) << lane_numbers()) != 0;
    for (int32_t s = 0; s < sc.n_slots; s++) {
        const int64_t *sums = (const int64_t *)(rp->left + 2 * s);
        vi units = upper_halves(sums);
        if (sc.stats->counting)
            FOR_LANES(lane) units[lane] = (int32_t)sums[lane];
        left[s] = used & (units ^ units >> 31);
    }
    vf best = {0}, gains = {0};
    WITH_FORMULA(&sc, gains = screen_cut(&sc, f, left, NULL, 1, &best));
    return drawn & lane_bits(gains >= raise_cutoffs(rp->worker, &sc, keep(used, best)));
}

static fs_status evaluate_drawn(const random_block *rp, int lane, cut *c) {
    worker *w = rp->worker;
    fs_type type = lane_column(&rp->block, lane)->type;
    sweep_begin(w, rp->block.first + lane);
    w->sweep.has_missing = rp->has_missing.flags[lane]; /* `left` has those that go there */
    for (int32_t s = 0; s < w->query->stats->n_slots; s++)
        w->sweep.left[s] = ((const int64_t *)(rp->left + 2 * s))[lane];
    c->lower = double_to_key(rp->low.lanes[lane], type);
    c->upper = double_to_key(rp->high.lanes[lane], type);
    evaluate_cut(w, *c);
    return sweep_end(w);
}

static fs_status search_randomly(worker *w, int32_t first, int32_t count) {
    const statistics *stats = w->query->stats;
    const bool screened = count > 3 && stats->screened;
    random_block rp;
    rp.worker = w;
    rp.tile = RESERVE(w->scratch.tile, tile, 1);
    rp.left = RESERVE(w->scratch.counts, vbits, 2 * stats->n_slots);
    const bool keeps = stats->rows.count <= MAX_KEPT_ROWS;
    rp.kept = keeps ? RESERVE(w->scratch.slices, vd, 2 * stats->rows.count) : NULL;
    if (!rp.tile || !rp.left || (keeps && !rp.kept)) return FS_NO_MEMORY;
    screen sc;
    if (screened) TRY(screen_for_sums(&sc, w));
    for (int32_t end = first + count; first < end; first += rp.block.n_lanes) {
        open_block(&rp.block, w->query, first, end - first);
        for (int half = 0; half < 2; half++) {
            rp.low.halves[half] = INFINITY - (vd){0};
            rp.high.halves[half] = -INFINITY - (vd){0};
            rp.has_missing.masks[half] = rp.threshold.masks[half] = rp.missing_left.masks[half] =
                (vbits){0};
        }
        TRY(pass_over_rows(&rp, false));
        cut cuts[LANES];
        /* Doubles cannot hold a lossy lane's integers, so it goes the general way. */
        unsigned lossy = lane_bits(rp.block.lossy), drawn = draw_cuts(&rp, cuts) & ~lossy;
        for (int32_t i = 0; i < 2 * stats->n_slots; i++) rp.left[i] = (vbits){0};
        if (drawn) TRY(pass_over_rows(&rp, true));
        if (drawn && screened) drawn = screen_drawn(&rp, &sc, drawn);
        FOR_SET_LANES(lane, drawn | lossy) {
            TRY(lossy >> lane & 1 ? sweep_column(w, first + (int32_t)lane)
                                  : evaluate_drawn(&rp, (int)lane, &cuts[lane]));
            if (is_settled(w)) return FS_OK;
        }
    }
    return FS_OK;
}
