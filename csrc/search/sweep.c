#include "search/sweep.h"

#include "screen/running_sums.h"

fs_status sweep_prepare(worker *w, const query *q) {
    size_t n = (size_t)q->stats->n_slots;
    int64_t *groups = RESERVE(w->scratch.groups, int64_t, 8 * n + 2 * (size_t)q->stats->n_scored);
    if (!groups) return FS_NO_MEMORY;
    w->query = q;
    w->status = FS_OK;
    w->n_helpers = 1;
    w->n_winners = 0;
    w->n_kept_counts = w->n_kept_levels = 0;
    w->guessed = false;
    sweep *s = &w->sweep;
    s->best.gain = -1;
    s->to_beat = s->direction = 0;
    s->left = groups;
    s->missing = groups + n;
    s->best_left = groups + 2 * n;
    s->group = groups + 3 * n;
    s->spare = groups + 4 * n;
    s->sums = (double *)(groups + 6 * n);
    if (q->stats->n_scored)
        memset(groups + 8 * n, 0, 2 * (size_t)q->stats->n_scored * sizeof *s->sums);
    return FS_OK;
}

void sweep_begin(worker *w, int32_t position) {
    sweep *s = &w->sweep;
    s->position = position;
    s->direction = direction_at(w->query, position);
    s->best.gain = -1;
    s->has_missing = s->has_last = false;
    if (w->query->each) s->to_beat = 0;
    memset(s->left, 0, 2 * (size_t)w->query->stats->n_slots * sizeof *s->left); /* and missing */
}

/* Whether the sides' values meet the column's constraint. Rounding cannot make them fail. */
static bool is_monotone(const worker *w, side left, side right) {
    const query *q = w->query;
    double (*held_value)(const statistics *, side) = q->stats->criterion->held_value;
    if (held_value)
        return w->sweep.direction * (held_value(q->stats, right) - held_value(q->stats, left)) >= 0;
    int32_t t = q->stats->n_dims - 1;
    double a = q->stats->ranked ? w->sweep.current.left_median : left.sums[t] / left.weight;
    double b = q->stats->ranked ? w->sweep.current.right_median : right.sums[t] / right.weight;
    double slack = TIE_TOLERANCE * (q->stats->classes ? 1 : q->stats->reach);
    return w->sweep.direction * (b - a) >= -slack && MIN(a, b) >= q->lowest - slack &&
           MAX(a, b) <= q->highest + slack;
}

double sweep_score(const worker *w, const int64_t *on_left, cut_check *out) {
    const statistics *stats = w->query->stats;
    int64_t *on_right = w->sweep.spare + stats->n_slots;
    for (int32_t i = 0; i < stats->n_slots; i++) on_right[i] = stats->total[i] - on_left[i];
    side left = {.sums = w->sweep.sums}, right = {.sums = w->sweep.sums + stats->n_sums};
    fold(stats, on_left, &left);
    fold(stats, on_right, &right);
    int32_t rows = stats->rows_slot;
    out->allowed = MIN(left.weight, right.weight) >= stats->min_weight &&
                   (rows < 0 || MIN(on_left[rows], on_right[rows]) / FIXED_ONE >= stats->min_rows);
    out->left_is_heavier = left.weight > right.weight * (1 + TIE_TOLERANCE);
    if (w->sweep.direction) out->allowed &= is_monotone(w, left, right);
    const criterion *c = stats->criterion;
    if (c->allows) out->allowed &= c->allows(stats, left, right);
    /* The gain of a forbidden cut matters only as a bound, which an opaque gain cannot be. */
    if (stats->pure || (c->is_opaque && !out->allowed)) return 0;
    double gain = stats->ranked ? w->sweep.current.gain : c->gain(stats, left, right);
    out->allowed &= gain != FORBIDDEN;
    /* A smaller gain is within its own tolerance of 0. */
    return gain > TIE_TOLERANCE * TIE_TOLERANCE * stats->tie_scale ? gain : 0;
}

INLINE void evaluate_inline(worker *w, cut candidate) {
    const statistics *stats = w->query->stats;
    sweep *s = &w->sweep;
    const int64_t *on_left = candidate.missing_left ? s->spare : s->left;
    for (int32_t i = 0; candidate.missing_left && i < stats->n_slots; i++)
        s->spare[i] = s->left[i] + s->missing[i];
    cut_check v;
    if (stats->ranked) s->current = s->given[candidate.missing_left];
    candidate.gain = sweep_score(w, on_left, &v);
    if (!v.allowed) return;
    s->to_beat = MAX(s->to_beat, candidate.gain);
    if (!beats(stats, candidate.gain, s->best)) return;
    if (!s->has_missing) candidate.missing_left = v.left_is_heavier;
    s->best = candidate;
    s->best.saw_missing = s->has_missing;
    for (int32_t i = 0; w->query->keeps_left && i < stats->n_slots; i++)
        s->best_left[i] = on_left[i];
}

void evaluate_cut(worker *w, cut candidate) { evaluate_inline(w, candidate); }

/* A curve gets every threshold, each with missing values on its better side. */
static void report_to_curve(worker *w) {
    const query *q = w->query;
    sweep *s = &w->sweep;
    if (!q->visit || s->best.gain < 0) return;
    fs_split split;
    describe_cut(q, feature_at(q, s->position), &s->best, &split);
    q->visit(q->context, &split);
    s->best.gain = -1;
}

void evaluate_threshold(worker *w, uint64_t lower, uint64_t upper) {
    evaluate_inline(w, (cut){.lower = lower, .upper = upper});
    if (w->sweep.has_missing)
        evaluate_cut(w, (cut){.lower = lower, .upper = upper, .missing_left = true});
    report_to_curve(w);
}

void sweep_arrive(worker *w, uint64_t key) {
    sweep *s = &w->sweep;
    if (s->has_last && key != s->last) evaluate_threshold(w, s->last, key);
    s->has_last = true;
    s->last = key;
}

/* Evaluates only the cuts that the running sums nominate. A `preview` evaluates none. It finds the
 * `most` that a cut might gain and raises `to_beat`, so that the real walk passes a long climb to
 * the best cut without evaluating each step. */
static fs_status walk_running(worker *w, const item *items, int64_t n, bool preview, double *most) {
    const statistics *stats = w->query->stats;
    const running_formula *running = stats->criterion->running;
    sweep *s = &w->sweep;
    running_sums sums = {stats, s->left, s->missing, s->has_missing};
    TRY(running->start(&sums, &w->logs, n));
    for (int64_t i = 0;;) {
        bracket gain = running->walk(&sums, items, &i, n, least_useful_gain(stats, s->to_beat));
        if (i == n) return FS_OK;
        *most = MAX(*most, gain.at_most);
        if (preview)
            s->to_beat = MAX(s->to_beat, gain.at_least);
        else if (beats(stats, gain.at_most, s->best))
            evaluate_threshold(w, items[i - 1].key, items[i].key);
    }
}

fs_status sweep_rows(worker *w, const item *items, int64_t n) {
    const statistics *stats = w->query->stats;
    sweep *s = &w->sweep;
    if (n <= 3 || !stats->criterion->running || stats->n_limbs > 1 || w->query->visit ||
        w->query->forced == FS_SORT_ROUTE || s->direction) {
        for (int64_t i = 0; i < n; i++) {
            sweep_arrive(w, items[i].key);
            add_row(stats, s->left, items[i].position, 1);
            TRY(count_work(w, 8 * (int64_t)stats->n_slots));
        }
        return FS_OK;
    }
    sweep_arrive(w, items[0].key);
    s->last = items[n - 1].key;
    TRY(count_work(w, 16 * n));
    double most = -INFINITY;
    if (n * stats->n_dims > 2048) {
        const size_t bytes = (size_t)stats->n_slots * sizeof *s->left;
        memcpy(s->spare, s->left, bytes);
        TRY(walk_running(w, items, n, true, &most));
        if (most < least_useful_gain(stats, s->to_beat)) return FS_OK;
        memcpy(s->left, s->spare, bytes);
    }
    return walk_running(w, items, n, false, &most);
}

void sweep_group(worker *w, uint64_t key, const int64_t *through) {
    sweep_arrive(w, key);
    for (int32_t i = 0; i < w->query->stats->n_slots; i++) w->sweep.left[i] = through[i];
}

fs_status sweep_around(worker *w, const item *items, int64_t n, uint64_t key, int64_t *through,
                       row_sweeper pass, const void *context) {
    int64_t n_below = 0;
    while (n_below < n && items[n_below].key < key) n_below++;
    if (n_below) TRY(pass(w, context, items, n_below));
    for (int64_t i = n_below; i < n; i++) add_row(w->query->stats, through, items[i].position, -1);
    sweep_group(w, key, through);
    return n_below < n ? pass(w, context, items + n_below, n - n_below) : FS_OK;
}

void sweep_skip(worker *w, const int64_t *through) {
    sweep *s = &w->sweep;
    for (int32_t i = 0; i < w->query->stats->n_slots; i++) {
        s->has_last &= s->left[i] == through[i];
        s->left[i] = through[i];
    }
}

void evaluate_present(worker *w) {
    const statistics *stats = w->query->stats;
    const sweep *s = &w->sweep;
    if (!s->has_missing) return;
    for (int32_t i = 0; i < stats->n_slots; i++)
        if (s->left[i] + s->missing[i] != stats->total[i]) return;
    evaluate_cut(w, (cut){.present = true});
    report_to_curve(w);
}

fs_status sweep_end(worker *w) {
    const statistics *stats = w->query->stats;
    const sweep *s = &w->sweep;
    if (s->best.gain < MAX(least_useful_gain(stats, s->to_beat), 0)) return FS_OK;
    if (stats->criterion->has_hessians && !beats(stats, s->best.gain, (cut){stats->penalty}))
        return FS_OK;
    winner *all = EXTEND(w->scratch.winners, winner, w->n_winners + 1, w->n_winners);
    if (!all) return FS_NO_MEMORY;
    winner *added = &all[w->n_winners++];
    const query *q = w->query;
    *added = (winner){s->best, q->places ? q->places[s->position] : s->position,
                      feature_at(q, s->position), w, -1};
    if (w->query->keeps_left) {
        int64_t at = w->n_kept_counts;
        int64_t *counts = EXTEND(w->scratch.kept_counts, int64_t, at + stats->n_slots, at);
        if (!counts) return FS_NO_MEMORY;
        for (int32_t i = 0; i < stats->n_slots; i++) counts[at + i] = s->best_left[i];
        added->counts_at = at;
        w->n_kept_counts += stats->n_slots;
    }
    return FS_OK;
}
