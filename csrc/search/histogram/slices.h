/* The slice route, for classes with whole weights: one column at a time, with a lane per row. It
 * serves where blocks would leave most lanes idle, as in a forest's nodes. */
#pragma once

#include "search/histogram/slice_sweep.h"

enum { SLICES_AT_ONCE = 32, MAX_SLICE_BYTES = 1 << 23 };

static fs_status start_slices(slice_search *ss, worker *w) {
    const statistics *stats = w->query->stats;
    const int32_t n = (int32_t)stats->rows.count, n_vectors = vectors_for(n);
    ss->worker = w;
    ss->tags = RESERVE(w->scratch.network, vi, 2 * (n_vectors + vectors_for(stats->n_slots)) + 1);
    if (!ss->tags) return FS_NO_MEMORY;
    ss->rows = (uint32_t *)(ss->tags + n_vectors);
    vi *nothing = ss->tags + 2 * n_vectors;
    for (int32_t v = 0; v < vectors_for(stats->n_slots); v++) nothing[v] = (vi){0};
    ss->nothing = (int32_t *)nothing;
    ss->before = (int32_t *)(nothing + vectors_for(stats->n_slots));
    const addend c = *stats->addends;
    const row_set rows = stats->rows;
    vi *restrict tags = ss->tags, *own = (vi *)ss->rows;
    for (int32_t v = 0; v < n_vectors; v++) {
        vi amounts = c.amounts ? upper_halves(c.amounts + v * LANES) : splat_int(1);
        tags[v] = (vi)(((const vu *)c.slots)[v] << WEIGHT_BITS) | amounts;
    }
    tags[n_vectors - 1] &= first_lanes(n - (n_vectors - 1) * LANES);
    if (rows.list)
        FOR_ROW_VECTORS(rows.list + rows.first, n, own[v] = vector_at(list));
    else
        for (int32_t i = 0; i < n_vectors * LANES; i++)
            ss->rows[i] = (uint32_t)row_at(rows, i < n ? i : 0);
    return screen_for_sums(&ss->screen, w);
}

INLINE void read_slice(const slice_search *ss, const fs_column *column, slice *s) {
    const uint32_t *rows = ss->rows;
    vf *cells = s->cells;
    s->n_rows = (int32_t)ss->screen.stats->rows.count;
    const int32_t n = s->n_vectors = vectors_for(s->n_rows);
    extent e = no_extent();
    if (is_floats(column)) {
        const fs_column own = *column;
        for (int32_t v = 0; v < n; v++)
            widen_extent(&e, cells[v] = floats_at(&own, rows + v * LANES));
    } else {
        FOR_EACH_CELL(column, ((row_set){rows, 0, n * LANES}),
                      ((float *)cells)[i] = (float)value_to_double(value, type));
        for (int32_t v = 0; v < n; v++) widen_extent(&e, cells[v]);
    }
    s->weight = ss->screen.weight;
    set_extent(s, e);
}

/* Whether most cells seem to have the lowest value, as in a column of counts or pixels. */
INLINE bool is_mostly_lowest(const slice *s) {
    if (s->n_rows <= 2 * LANES) return false;
    return 4 * (__builtin_popcount(lane_bits(s->cells[0] == s->low)) +
                __builtin_popcount(lane_bits(s->cells[s->n_vectors / 2] == s->low))) >
           5 * LANES;
}

/* Takes the rows with the lowest value out of a column, and counts them in `before`. One row
 * without weight stands for them. */
INLINE void peel_lowest(const slice_search *ss, slice *s) {
    const screen *sc = &ss->screen;
    const slice whole = *s;
    int32_t n = 0, weight = 0, *restrict before = ss->before;
    for (int32_t v = 0; v < whole.n_vectors; v++)
        n = append_rows(&whole, n, whole.cells[v], ss->tags[v], whole.cells[v] != whole.low);
    end_rows(s, n, s->low);
    s->n_vectors = vectors_for(++s->n_rows);
    for (int32_t c = 0; c < sc->n_slots; c += LANES) *(vi *)(before + c) = *(vi *)(sc->total + c);
    for (const int32_t *tag = (int32_t *)s->tags, *end = tag + n; tag < end; tag++) {
        before[*tag >> WEIGHT_BITS] -= (uint8_t)*tag;
        weight += (uint8_t)*tag;
    }
    if (sc->rows_slot >= 0) before[sc->rows_slot] -= n;
    s->weight = weight;
}

/* Reads, tables and screens a column, unless it has no cut. Raises `best` as `screen_cut` does. */
INLINE bool open_slice(slice_search *ss, slice *s, int32_t position, vf *best) {
    const query *q = ss->worker->query;
    read_slice(ss, column_at(q, position), s);
    if (s->has_missing ? s->low > s->high : s->low == s->high) return false;
    s->position = position;
    s->stride = 0;
    if (q->monotone) ss->screen.directions = splat((float)direction_at(q, position));
    bool peeled = is_mostly_lowest(s);
    if (peeled)
        peel_lowest(ss, s);
    else
        s->tags = ss->tags;
    if (plan_table(s, &ss->screen))
        *best = max_floats(screen_any_slice(&ss->screen, s, s, peeled ? ss->before : ss->nothing),
                           *best);
    return true;
}

static fs_status search_slices(worker *w, int32_t first, int32_t count) {
    const query *q = w->query;
    const int32_t n = (int32_t)q->stats->rows.count;
    slice_search ss;
    TRY(start_slices(&ss, w));
    const slice_size size = size_for(n, &ss.screen);
    int32_t at_once = q->each ? 1 : MIN(count, SLICES_AT_ONCE);
    while (at_once > 1 && at_once * size.all > MAX_SLICE_BYTES / (int64_t)sizeof(vi)) at_once--;
    vi *room = RESERVE(w->scratch.slices, vi, at_once * size.all);
    if (!room) return FS_NO_MEMORY;
    const float settling = (float)(0.999 * q->stats->cost); /* such a gain may end the search */
    for (int32_t end = first + count; first < end;) {
        slice slices[SLICES_AT_ONCE];
        int32_t n_slices = 0;
        vf best = {0};
        for (; first < end && n_slices < at_once && !any(best > settling); first++) {
            place_slice(&slices[n_slices], room + n_slices * size.all, size);
            n_slices += open_slice(&ss, &slices[n_slices], first, &best);
            TRY(count_work(w, 4 * (int64_t)n));
        }
        if (q->each) w->sweep.to_beat = 0;
        raise_cutoff(&ss, best);
        for (int32_t i = 0; i < n_slices; i++) {
            slice *s = &slices[i];
            if (s->kind != BY_BIN && !any(s->top >= ss.cutoff)) continue;
            if (q->monotone) ss.screen.directions = splat((float)direction_at(q, s->position));
            TRY(sweep_whole_slice(&ss, s));
            if (is_settled(w)) return FS_OK;
        }
    }
    return FS_OK;
}
