#include "sweep.h"

#include "criteria.h"
#include "tally.h"

enum {
    MAX_KEPT_CLASSES = 256 /* past this, keeping each finalist's counts would take real memory */
};

fs_status sweep_prepare(worker *w, const query *q) {
    size_t n = (size_t)q->stats->n_slots;
    int64_t *groups = RESERVE(w->scratch.groups, int64_t, 8 * n);
    if (!groups) return FS_NO_MEMORY;
    w->query = q;
    w->status = FS_OK;
    w->n_helpers = 1;
    w->n_finalists = 0;
    w->n_kept_counts = w->n_kept_levels = 0;
    w->guessed = false;
    sweep *s = &w->sweep;
    s->best.gain = -1;
    s->reached = s->direction = 0;
    s->left = groups;
    s->missing = groups + n;
    s->best_left = groups + 2 * n;
    s->group = groups + 3 * n;
    s->spare = groups + 4 * n;
    s->sums = (double *)(groups + 6 * n);
    return FS_OK;
}

void sweep_begin(worker *w, int32_t position) {
    sweep *s = &w->sweep;
    s->position = position;
    s->direction = direction_at(w->query, position);
    s->best.gain = -1;
    s->has_missing = s->has_last = false;
    if (w->query->each) s->reached = 0;
    memset(s->left, 0, 2 * (size_t)w->query->stats->n_slots * sizeof *s->left); /* and missing */
}

/* Values that are equal but for rounding pass. */
static bool is_monotone(const worker *w, side left, side right) {
    const query *q = w->query;
    int32_t t = q->stats->n_terms - 1;
    double a = q->stats->ranked ? w->sweep.judged.left_median : left.sums[t] / left.weight;
    double b = q->stats->ranked ? w->sweep.judged.right_median : right.sums[t] / right.weight;
    double slack = TIE_TOLERANCE * (q->stats->classes ? 1 : q->stats->reach);
    return w->sweep.direction * (b - a) >= -slack && MIN(a, b) >= q->lowest - slack &&
           MAX(a, b) <= q->highest + slack;
}

double sweep_score(const worker *w, const int64_t *on_left, verdict *out) {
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
    for (int32_t t = stats->n_sums - stats->n_terms;
         stats->criterion == FS_POISSON && t < stats->n_sums; t++)
        out->allowed &= left.sums[t] > 0 && right.sums[t] > 0;
    if (stats->score) {
        double gain =
            out->allowed && !stats->pure ? criteria[FS_CUSTOM].gain(stats, left, right) : -1;
        out->allowed = gain >= 0;
        return MAX(gain, 0);
    }
    if (stats->pure) return 0;
    double gain =
        stats->ranked ? w->sweep.judged.gain : criteria[stats->criterion].gain(stats, left, right);
    /* A smaller gain is within its own tolerance of 0. */
    return gain > TIE_TOLERANCE * TIE_TOLERANCE * stats->tie_scale ? gain : 0;
}

INLINE void judge_cut(worker *w, cut candidate) {
    const statistics *stats = w->query->stats;
    sweep *s = &w->sweep;
    const int64_t *on_left = candidate.missing_left ? s->spare : s->left;
    for (int32_t i = 0; candidate.missing_left && i < stats->n_slots; i++)
        s->spare[i] = s->left[i] + s->missing[i];
    verdict v;
    if (stats->ranked) s->judged = s->given[candidate.missing_left];
    candidate.gain = sweep_score(w, on_left, &v);
    if (!v.allowed) return;
    s->reached = MAX(s->reached, candidate.gain);
    if (!beats(stats, candidate.gain, s->best)) return;
    if (!s->has_missing) candidate.missing_left = v.left_is_heavier;
    s->best = candidate;
    for (int32_t i = 0; stats->counting && i < stats->n_slots; i++) s->best_left[i] = on_left[i];
}

void sweep_judge_cut(worker *w, cut candidate) { judge_cut(w, candidate); }

/* For a curve, each threshold is a contest of its own. */
static void report_to_curve(worker *w) {
    const query *q = w->query;
    sweep *s = &w->sweep;
    if (!q->visit || s->best.gain < 0) return;
    fs_split split;
    describe_cut(q, feature_at(q, s->position), &s->best, &split);
    q->visit(q->context, &split);
    s->best.gain = -1;
}

void sweep_judge(worker *w, uint64_t lower, uint64_t upper) {
    judge_cut(w, (cut){.lower = lower, .upper = upper});
    if (w->sweep.has_missing)
        sweep_judge_cut(w, (cut){.lower = lower, .upper = upper, .missing_left = true});
    report_to_curve(w);
}

void sweep_arrive(worker *w, uint64_t key) {
    sweep *s = &w->sweep;
    if (s->has_last && key != s->last) sweep_judge(w, s->last, key);
    s->has_last = true;
    s->last = key;
}

/* Judges only the cuts that the running tallies nominate. A scouting walk judges none: it returns
 * the most that a cut might gain, and raises `reached`, so that the real walk passes a long climb
 * to the best cut without judging each step. */
INLINE double walk_tallied(worker *w, const item *items, int64_t n, tally_kind kind,
                           bool has_missing, bool scout) {
    const statistics *stats = w->query->stats;
    const channel classes = *stats->channels;
    const int64_t one = one_row(stats), rows_slot = stats->rows_slot;
    sweep *s = &w->sweep;
    int64_t *left = s->left;
    tallies t = start_tallies(w, kind, has_missing, n);
    double most = -INFINITY;
    for (int64_t i = 0;;) {
        const double floor = least_useful_gain(stats, s->reached);
        estimate e = {0, -INFINITY};
        do {
            uint32_t row = items[i].position;
            int64_t amount = classes.amounts ? classes.amounts[row] : one;
            move_left(&t, kind, classes.slots[row], amount);
            left[classes.slots[row]] += amount;
            if (rows_slot >= 0) left[rows_slot] += FIXED_ONE;
            if (++i == n) return most;
            if (items[i - 1].key != items[i].key &&
                (kind != TALLY_SQUARES || squares_may_reach(&t, floor)))
                e = estimate_gain(&t, kind, floor);
        } while (!(e.at_most >= floor));
        if (scout) {
            most = MAX(most, e.at_most);
            s->reached = MAX(s->reached, e.at_least);
        } else if (beats(stats, e.at_most, s->best)) {
            sweep_judge(w, items[i - 1].key, items[i].key);
        }
    }
}

INLINE fs_status pass_tallied(worker *w, const item *items, int64_t n, tally_kind kind) {
    const statistics *stats = w->query->stats;
    sweep *s = &w->sweep;
    const size_t bytes = (size_t)stats->n_slots * sizeof *s->left;
    for (int scout = n * stats->n_terms > 2048; scout >= 0; scout--) {
        if (scout) memcpy(s->spare, s->left, bytes);
        double most = s->has_missing ? walk_tallied(w, items, n, kind, true, scout)
                                     : walk_tallied(w, items, n, kind, false, scout);
        if (!scout || most < least_useful_gain(stats, s->reached)) break;
        memcpy(s->left, s->spare, bytes);
    }
    return FS_OK;
}

fs_status sweep_rows(worker *w, const item *items, int64_t n) {
    const statistics *stats = w->query->stats;
    bool tallied = n > 3 && stats->n_limbs == 1 && !w->query->visit && !w->sweep.direction &&
                   (stats->criterion == FS_GINI || stats->criterion == FS_ENTROPY);
    if (!tallied) {
        for (int64_t i = 0; i < n; i++) {
            sweep_arrive(w, items[i].key);
            add_row(stats, w->sweep.left, items[i].position, 1);
            TRY(check_in(w, 8 * (int64_t)stats->n_slots));
        }
        return FS_OK;
    }
    sweep_arrive(w, items[0].key);
    w->sweep.last = items[n - 1].key;
    TRY(check_in(w, 16 * n));
    if (stats->criterion == FS_GINI) return pass_tallied(w, items, n, TALLY_SQUARES);
    TRY(tabulate_logs(w, n));
    return pass_tallied(w, items, n, TALLY_LOGS);
}

static void sweep_group(worker *w, uint64_t key, const int64_t *through) {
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

void sweep_judge_present(worker *w) {
    const statistics *stats = w->query->stats;
    const sweep *s = &w->sweep;
    if (!s->has_missing) return;
    for (int32_t i = 0; i < stats->n_slots; i++)
        if (s->left[i] + s->missing[i] != stats->total[i]) return;
    sweep_judge_cut(w, (cut){.present = true});
    report_to_curve(w);
}

fs_status sweep_end(worker *w) {
    const statistics *stats = w->query->stats;
    const sweep *s = &w->sweep;
    if (s->best.gain < MAX(least_useful_gain(stats, s->reached), 0)) return FS_OK;
    if (stats->criterion == FS_NEWTON && !beats(stats, s->best.gain, (cut){stats->toll}))
        return FS_OK;
    finalist *all = EXTEND(w->scratch.finalists, finalist, w->n_finalists + 1, w->n_finalists);
    if (!all) return FS_NO_MEMORY;
    finalist *added = &all[w->n_finalists++];
    const query *q = w->query;
    *added = (finalist){s->best, q->places ? q->places[s->position] : s->position,
                        feature_at(q, s->position), w, -1};
    if (stats->counting && stats->n_copies == 1 && stats->n_slots <= MAX_KEPT_CLASSES) {
        int64_t at = w->n_kept_counts;
        int64_t *counts = EXTEND(w->scratch.kept_counts, int64_t, at + stats->n_slots, at);
        if (!counts) return FS_NO_MEMORY;
        for (int32_t i = 0; i < stats->n_slots; i++) counts[at + i] = s->best_left[i];
        added->counts_at = at;
        w->n_kept_counts += stats->n_slots;
    }
    return FS_OK;
}
