/* The bin route's middle step: from the tables alone, finds the bins that may hold or touch
 * the best cut. Edges between bins are real cuts, and give a gain to beat. Runs of bins are
 * bounded first, and single bins only within the runs that are left. */
#pragma once

#include "search/histogram/count.h"
#include "search/screening.h"

enum { RUN_BINS = 8 };

typedef struct {
    vf gain; /* no cut in the bin or at its edges has a higher estimate; -1 for none */
    int32_t bin;
} bin_bound;

INLINE int32_t count_runs(const histogram *h) { return (h->map.n_bins + RUN_BINS - 1) / RUN_BINS; }

/* Estimates the edge before each run, and the last edge. */
INLINE void screen_runs(const screen *given, formula f, histogram *h, vf *edges) {
    const screen sc = screen_on(given, h->block.query, h->block.first, h->block.n_lanes);
    vf best = {0};
    for (int32_t run = 0, n = count_runs(h); run <= n; run++) {
        const vi *left = h->units + MIN(run * RUN_BINS, h->map.n_bins);
        edges[run] = screen_cut(&sc, f, left, h->missing, h->stride, &best);
    }
    h->best = best;
}

/* The lanes that a first look cannot rule out between two bins. */
INLINE vi may_reach(const screen *sc, formula f, const histogram *h, int32_t from, int32_t to,
                    vf cutoffs) {
    if (!has_loose_bound(f)) return splat_int(-1);
    const vi *before = h->units + from, *through = h->units + to;
    vi reaches = bound_loosely(sc, f, before, through, h->stride) >= cutoffs;
    if (!h->missing) return reaches;
    return reaches |
           (bound_loosely(sc, f, with_missing(sc, 0, before, h->missing, h->stride),
                          with_missing(sc, 1, through, h->missing, h->stride), 1) >= cutoffs);
}

/* Bounds the bins of the runs that reach the cutoffs, and writes those that do too. */
INLINE int64_t bound_bins(const screen *given, formula f, histogram *h, const vf *edges, vf cutoffs,
                          bin_bound *out) {
    const screen local = screen_on(given, h->block.query, h->block.first, h->block.n_lanes),
                 *sc = &local;
    const vi *units = h->units, *missing = h->missing;
    const int64_t stride = h->stride;
    /* Truncated weights can hide a row. Counts cannot, and show where a bin has just one. */
    const vi counted = splat_int(-sc->stats->whole);
    vf best = h->best;
    int64_t n = 0;
    for (int32_t run = 0, n_runs = count_runs(h); run < n_runs; run++) {
        int32_t start = run * RUN_BINS, end = MIN(start + RUN_BINS, h->map.n_bins);
        vi weight = weight_of(sc, f, units + start, stride);
        vi open = h->block.used & ~(counted & (weight == weight_of(sc, f, units + end, stride)));
        open &= may_allow_between(sc, f, units + start, units + end, missing, stride);
        if (!any(open) || !any(open &= may_reach(sc, f, h, start, end, cutoffs))) continue;
        /* With many classes, a small run's close bound costs more than its bins' loose ones. */
        if (!has_loose_bound(f) || h->map.n_bins > 128) {
            vf bound = bound_inside(sc, f, units + start, units + end, missing, stride);
            if (!any(open &=
                     ~(max_floats(max_floats(edges[run], edges[run + 1]), bound) < cutoffs)))
                continue;
        }

        vf edge = edges[run];
        for (int32_t b = start + 1, known = start; b <= end; b++) {
            vi size = weight_of(sc, f, units + b, stride) - weight;
            weight += size;
            vi live = open & ~(counted & (size == 0));
            if (has_loose_bound(f) &&
                !(any(live) && any(live &= may_reach(sc, f, h, b - 1, b, cutoffs))))
                continue;
            if (known != b - 1) edge = screen_cut(sc, f, units + b - 1, missing, stride, &best);
            vf next = screen_cut(sc, f, units + b, missing, stride, &best),
               bound = max_floats(edge, next);
            edge = next;
            known = b;
            vi mixed = live & ~(counted & (size == 1)) & ~holds_one_value(&h->map, &h->block, b);
            if (any(mixed))
                bound = max_floats(
                    keep(mixed, bound_inside(sc, f, units + b - 1, units + b, missing, stride)),
                    bound);
            live &= ~(bound < cutoffs) &
                    may_allow_between(sc, f, units + b - 1, units + b, missing, stride);
            out[n] = (bin_bound){select_floats(live, bound, splat(-1)), b};
            n += any(live);
        }
    }
    h->best = best;
    return n;
}

/* Leaves each histogram's bounds in `scratch.bounds`. */
static fs_status prune_batch(batch *b) {
    worker *w = b->worker;
    const screen *sc = b->screen;
    histogram *end = b->histograms + b->n_histograms;
    int64_t n_edges = 0, n_bounds = 0;
    for (histogram *h = b->histograms; h < end; h++) n_edges += count_runs(h) + 1;
    vf *edges = RESERVE(w->scratch.edges, vf, n_edges), *own = edges, best = {0};
    if (!edges) return FS_NO_MEMORY;
    for (histogram *h = b->histograms; h < end; own += count_runs(h++) + 1) {
        WITH_FORMULA(sc, screen_runs(sc, f, h, own));
        best = max_floats(h->best, best);
    }
    own = edges;
    for (histogram *h = b->histograms; h < end; own += count_runs(h++) + 1) {
        vf cutoffs = raise_cutoffs(w, sc, w->query->each ? h->best : best);
        bin_bound *bounds =
            EXTEND(w->scratch.bounds, bin_bound, n_bounds + h->map.n_bins, n_bounds);
        if (!bounds) return FS_NO_MEMORY;
        WITH_FORMULA(sc, h->n_bounds = bound_bins(sc, f, h, own, cutoffs, bounds + n_bounds));
        h->first_bound = n_bounds;
        n_bounds += h->n_bounds;
        best = max_floats(h->best, best);
    }
    if (!w->query->each) raise_cutoffs(w, sc, best);
    return FS_OK;
}
