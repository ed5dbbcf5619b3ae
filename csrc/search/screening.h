/* A search's screen, and the cutoffs that it draws from the best gain so far. */
#pragma once

#include "criteria/table.h"
#include "search/kernels.h"

/* As `start_screen`, with the query's criterion and constraints. */
static fs_status open_screen(screen *sc, worker *w) {
    const query *q = w->query;
    TRY(start_screen(sc, q->stats, &w->scratch.screen));
    sc->code = (int32_t)q->criterion;
    sc->variant &= VARIANTS[q->criterion];
    sc->monotone = q->monotone;
    sc->lowest = (float)q->lowest;
    sc->highest = (float)q->highest;
    return FS_OK;
}

/* A screen for groups that are summed exactly, and truncated only then. */
static fs_status screen_for_sums(screen *sc, worker *w) {
    TRY(open_screen(sc, w));
    for (int32_t s = 0; s < sc->n_slots; s++)
        sc->total[s] = whole_units(sc->stats, sc->stats->total[s]);
    finish_screen(sc, 4);
    return FS_OK;
}

/* A local copy, which the compiler can keep in registers, for the columns from position `first` on.
 * With `n_lanes` 0, every lane is on that one column. */
INLINE screen screen_on(const screen *given, const query *q, int32_t first, int32_t n_lanes) {
    screen sc = *given;
    for (int lane = 0; sc.monotone && lane < (n_lanes ? n_lanes : LANES); lane++)
        sc.directions[lane] = (float)direction_at(q, first + (n_lanes ? lane : 0));
    return sc;
}

/* The estimate that a cut needs, to matter beside a gain `to_beat`. */
static inline float cutoff_for(const screen *sc, double to_beat) {
    return (float)MAX(at_least(sc, least_useful_gain(sc->stats, to_beat)), 0);
}

/* Lets the worker's `to_beat` and each lane's cutoff profit from a block's best estimates. */
static inline vf raise_cutoffs(worker *w, const screen *sc, vf best) {
    if (!w->query->each) {
        w->sweep.to_beat = MAX(w->sweep.to_beat, at_least(sc, greatest_lane(best)));
        return splat(cutoff_for(sc, w->sweep.to_beat));
    }
    FOR_LANES(lane) best[lane] = cutoff_for(sc, at_least(sc, best[lane]));
    return best;
}

/* Whether every cut that has rows on both sides is allowed. */
static inline bool is_unlimited(const query *q) {
    const statistics *stats = q->stats;
    if (q->monotone || stats->criterion->allows) return false;
    if (!stats->weighted) return stats->min_weight <= stats->n_labels;
    return stats->min_rows == 1 && !stats->criterion->has_hessians &&
           stats->min_weight <= (stats->whole ? 1 : 0x1p-1022);
}
