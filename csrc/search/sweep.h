/* The one sweep. A route hands it a column in rising order, as rows and as whole groups; it moves
 * them to the left side, and evaluates each cut that it passes. */
#pragma once

#include <stdatomic.h>

#include "base/sort.h"
#include "search/route.h"

/* Readies a worker for a query. */
fs_status sweep_prepare(worker *w, const query *q);

/* Starts a column with nothing on the left and nothing missing. */
void sweep_begin(worker *w, int32_t position);

typedef struct {
    bool allowed; /* by the leaf limits */
    bool left_is_heavier;
} cut_check;

/* The gain of any way to divide the node, given the statistics of its left side. */
double sweep_score(const worker *w, const int64_t *on_left, cut_check *out);

/* Scores one candidate, given `left`, and makes it the column's best if it is allowed and wins. */
void evaluate_cut(worker *w, cut candidate);

/* Evaluates the cut between two keys, given `left`, with missing rows on either side. */
void evaluate_threshold(worker *w, uint64_t lower, uint64_t upper);

/* Evaluates the cut before `key`, if there is one, and takes that as the last key. */
void sweep_arrive(worker *w, uint64_t key);

/* Passes rows that are sorted by key. */
fs_status sweep_rows(worker *w, const item *items, int64_t n);

/* Passes rows that all have `key`. `through` describes them and all before them. */
void sweep_group(worker *w, uint64_t key, const int64_t *through);

typedef fs_status (*row_sweeper)(worker *w, const void *context, const item *items, int64_t n);

/* Passes sorted items by `pass`, and among them a group of unlisted rows that all have `key`.
 * `through` describes all of these and all before them; it is overwritten. */
fs_status sweep_around(worker *w, const item *items, int64_t n, uint64_t key, int64_t *through,
                       row_sweeper pass, const void *context);

/* Jumps over rows that cannot hold the best cut, if `through` is more than what was passed. */
void sweep_skip(worker *w, const int64_t *through);

/* Evaluates present against missing, if all present rows are on the left. */
void evaluate_present(worker *w);

/* Ends a column, and keeps its best cut if that may be the answer. */
fs_status sweep_end(worker *w);

/* Starts a column, and lists its rows: the present ones, sorted unless the search is random, and
 * then the missing ones. `*n_present` is 0 if sorting shows that there is no cut. */
fs_status sort_column(worker *w, int32_t position, item **items, int64_t *n_present);

/* Reads a whole column, and sorts and sweeps it, or else evaluates one random cut. */
fs_status sweep_column(worker *w, int32_t position);

/* Ends a column with one random cut, given its present rows in any order. With `zeros`, those that
 * are neither listed nor missing are 0. */
fs_status evaluate_random_cut(worker *w, const item *items, int64_t n, bool zeros);

/* Absolute error. `items` has the present rows, then the missing ones. The first sweeps them once
 * sorted; the second finds the gain of a drawn cut, for `evaluate_cut`. */
fs_status sweep_medians(worker *w, const item *items, int64_t n_present);
fs_status give_median_gain(worker *w, const item *items, int64_t n_present, cut c);

/* Adds some rows to a group, an addend at a time. */
static inline void add_rows(const statistics *stats, int64_t *restrict group, const item *items,
                            int64_t n) {
    for (int64_t i = 0; n < 4 && i < n; i++) add_row(stats, group, items[i].position, 1);
    for (int32_t k = 0; n >= 4 && k < stats->n_addends; k++) {
        const addend a = stats->addends[k];
        int64_t all = 0, negative = 0;
        for (int64_t i = 0; a.slots && i < n; i++)
            group[a.base + a.slots[items[i].position]] +=
                addend_amount(stats, &a, items[i].position);
        if (!a.slots && !a.amounts) all = n * one_row(stats);
        for (int64_t i = 0; !a.slots && a.amounts && i < n; i++) {
            const int64_t amount = a.amounts[items[i].position];
            all += amount;
            negative += MIN(amount, 0);
        }
        group[a.base] += all - negative;
        group[a.base + (a.base + 1 < stats->n_slots)] += negative;
    }
}

/* The tie rule: candidates come in order of preference, and a later one must be clearly better. */
static inline bool beats(const statistics *stats, double gain, cut incumbent) {
    return incumbent.gain < 0 ||
           (gain > incumbent.gain && gain - incumbent.gain > tie_tolerance(stats, gain));
}

/* Cuts below this can neither win nor change which of several near ties does. The margin is at
 * least 64 tolerances, and takes no square root. */
static inline double least_useful_gain(const statistics *stats, double to_beat) {
    return to_beat - 64 * TIE_TOLERANCE * MAX(stats->tie_scale, to_beat);
}

/* Lets workers prune by each other's gains. A lost update only prunes less. */
static inline void exchange_gains(worker *w) {
    double known = atomic_load_explicit(w->query->to_beat, memory_order_relaxed);
    if (w->query->each) return;
    if (w->sweep.to_beat > known)
        atomic_store_explicit(w->query->to_beat, w->sweep.to_beat, memory_order_relaxed);
    else
        w->sweep.to_beat = known;
}

/* A column has left both children pure, so no later one can win. */
static inline bool is_settled(const worker *w) {
    const statistics *stats = w->query->stats;
    return w->sweep.best.gain > stats->cost * (1 - TIE_TOLERANCE / 2) && !w->query->each &&
           is_limited_by_cost(stats->criterion) && w->query->forced != FS_SORT_ROUTE;
}
