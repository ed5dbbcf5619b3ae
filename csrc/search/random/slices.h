/* A random search with a lane per row, where a block would leave lanes idle. */
#pragma once

#include "search/histogram/slices.h"
#include "search/random/draw.h"

/* Sums the left side of a drawn cut, and finds the cells on either side of it. */
INLINE void divide_slice(const slice_search *ss, const slice *s, fs_type type, cut *c,
                         bool binary) {
    const statistics *stats = ss->screen.stats;
    const float threshold = (float)value_to_double(key_to_value(c->drawn, type), type);
    const vi missing_left = splat_int(-c->missing_left);
    vf below = splat(s->low), above = splat(s->high);
    vi weight = {0}, of_second = {0}, n_rows = {0};
    int32_t n_listed = 0, *listed = (int32_t *)s->tags;
    for (int32_t v = 0; v < s->n_vectors; v++) {
        const vf x = s->cells[v];
        const vi at_most = x <= threshold,
                 tags = ss->tags[v] & (at_most | (missing_left & (x != x)));
        /* All ones are a NaN, which neither extreme takes. */
        below = max_floats((vf)((vi)x | ~at_most), below);
        above = min_floats((vf)((vi)x | at_most), above);
        n_rows -= tags > 0;
        weight += tags & MAX_WEIGHT;
        of_second += tags & MAX_WEIGHT & (tags > MAX_WEIGHT);
        if (binary) continue;
        store_chosen(listed + n_listed, tags, lane_bits(tags > 0));
        n_listed += __builtin_popcount(lane_bits(tags > 0));
    }
    int64_t *left = ss->worker->sweep.left, one = one_row(stats);
    if (binary) {
        left[1] = sum_of_lanes(of_second) * one;
        left[0] = sum_of_lanes(weight) * one - left[1];
    }
    for (int32_t i = 0; i < n_listed; i++)
        left[listed[i] >> WEIGHT_BITS] += (listed[i] & MAX_WEIGHT) * one;
    if (stats->rows_slot >= 0) left[stats->rows_slot] = sum_of_lanes(n_rows) * one;
    c->lower = double_to_key(greatest_lane(below), type);
    c->upper = double_to_key(least_lane(above), type);
}

static fs_status search_random_slices(worker *w, int32_t first, int32_t count) {
    const query *q = w->query;
    const int32_t n = (int32_t)q->stats->rows.count;
    slice_search ss;
    TRY(start_slices(&ss, w));
    slice s;
    if (!(s.tags = RESERVE(w->scratch.slices, vi, 2 * vectors_for(n) + 1))) return FS_NO_MEMORY;
    s.cells = (vf *)s.tags + vectors_for(n) + 1;
    for (int32_t position = first; position < first + count && !is_settled(w); position++) {
        const fs_column *column = column_at(q, position);
        read_slice(&ss, column, &s);
        TRY(count_work(w, 2 * (int64_t)n));
        cut c = {0};
        if (!draw_cut(q, position, double_to_key(s.low, column->type),
                      double_to_key(s.high, column->type), s.has_missing, &c))
            continue;
        sweep_begin(w, position);
        w->sweep.has_missing = s.has_missing; /* `left` gets those that go there */
        q->stats->n_dims == 2 ? divide_slice(&ss, &s, column->type, &c, true)
                              : divide_slice(&ss, &s, column->type, &c, false);
        evaluate_cut(w, c);
        TRY(sweep_end(w));
    }
    return FS_OK;
}
