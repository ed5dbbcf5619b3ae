/* The best subset of a categorical column's levels. Missing is one more level.
 *
 * With two classes or one target, the best subset is a prefix of the levels ordered by their mean.
 * Otherwise, or where the leaf limits forbid that prefix, few levels are enumerated. Many levels
 * get a heuristic: order them in several ways, then move single levels while that gains.
 *
 * A random search draws one subset instead.
 *
 * With many levels and many classes, a table of both would be nearly empty and far larger than the
 * rows. The heuristic then reads the rows themselves, tries only some prefixes, and moves none. */
#include "search/draw.h"
#include "search/levels.h"

enum { MAX_ENUMERATED = 13, MAX_ORDERINGS = 8, MAX_MOVE_ROUNDS = 8, PROBES = 32 };

static int64_t *empty_sum(const level_search *ls) {
    return memset(ls->worker->sweep.left, 0, (size_t)ls->stats->n_slots * sizeof(int64_t));
}

static int64_t *sum_of(const level_search *ls, const bool *subset) {
    int64_t *sum = empty_sum(ls);
    for (int32_t level = 0; level < ls->n; level++)
        if (subset[level]) add_group(ls, sum, level, 1);
    return sum;
}

/* The gain of a subset, or -1 if the limits forbid it. */
static double allowed_gain(const level_search *ls, const int64_t *sum) {
    cut_check v;
    double gain = sweep_score(ls->worker, sum, &v);
    return v.allowed ? gain : -1;
}

static bool improves(const level_search *ls, double gain, double so_far) {
    return gain >= 0 && beats(ls->stats, gain, (cut){so_far});
}

static void offer_trial(level_search *ls, double gain) {
    if (!improves(ls, gain, ls->best.gain)) return;
    ls->best.gain = gain;
    memcpy(ls->in_best, ls->in_trial, (size_t)ls->n);
}

static side folded(const level_search *ls, const int64_t *group) {
    side s = {.sums = ls->worker->sweep.sums};
    fold(ls->stats, group, &s);
    return s;
}

static item level_by(int32_t level, double number) {
    return (item){value_to_key((fs_value){.real = number}, FS_FLOAT64), (uint32_t)level, 0};
}

/* A level's weight, and its sum along `direction`. */
typedef struct {
    double weight, along;
} projection;

static projection project(const level_search *ls, int32_t level) {
    const statistics *stats = ls->stats;
    projection p = {0};
    if (!ls->rows || stats->n_labels > 1) {
        int64_t *own = ls->rows ? empty_sum(ls) : NULL;
        if (own) add_group(ls, own, level, 1);
        side s = folded(ls, own ? own : group_of(ls, level));
        for (int32_t t = 0; t < stats->n_dims; t++) p.along += ls->direction[t] * s.sums[t];
        return (projection){s.weight, p.along};
    }
    /* Each class is summed in integers, so the order of its rows leaves no trace. */
    const item *row = ls->rows + ls->starts[level], *end = ls->rows + ls->starts[level + 1];
    for (int64_t amount = 0; row < end; row++) {
        amount += addend_amount(stats, stats->addends, row->position);
        if (row + 1 < end && row[1].key == row->key) continue;
        p.weight += (double)amount;
        p.along += (double)amount * ls->direction[stats->addends->slots[row->position]];
        amount = 0;
    }
    p.weight = MAX(p.weight, 1); /* a very light level may have nothing in the first limb */
    return p;
}

/* Orders the levels by their means along `direction`, makes the best allowed prefix the trial, and
 * returns its gain. Raises `unlimited` to the best gain of any prefix. */
static double try_prefixes(level_search *ls, double *unlimited) {
    for (int32_t level = 0; level < ls->n; level++) {
        projection p = project(ls, level);
        ls->order[level] = level_by(level, p.along / p.weight);
    }
    sort_items(ls->order, ls->order + ls->n, ls->n);
    double best = -1;
    int64_t length = 0, shortest = 1, longest = ls->n - 1;
    /* Without `groups`, evenly spaced prefixes are tried, and then closer ones around the best. */
    for (int64_t step = ls->rows ? ls->n / PROBES : 1;; step = MAX(2 * step / PROBES, 1)) {
        int64_t *sum = empty_sum(ls);
        for (int64_t n = 1, next = shortest; n <= longest; n++) {
            add_group(ls, sum, ls->order[n - 1].position, 1);
            if (n < next) continue;
            next += step;
            cut_check v;
            double gain = sweep_score(ls->worker, sum, &v);
            *unlimited = MAX(*unlimited, gain);
            if (v.allowed && improves(ls, gain, best)) {
                best = gain;
                length = n;
            }
        }
        if (step == 1) break;
        shortest = MAX(length - step, 1);
        longest = MIN(length + step, ls->n - 1);
    }
    for (int32_t i = 0; i < ls->n; i++) ls->in_trial[ls->order[i].position] = i < length;
    offer_trial(ls, best);
    return best;
}

static void point_along(level_search *ls, int32_t dimension) {
    for (int32_t t = 0; t < ls->stats->n_dims; t++) ls->direction[t] = t == dimension;
}

/* The direction in which the trial's two sides differ. Where no single moves follow, a criterion's
 * own contrast does better. */
static void point_across_trial(level_search *ls) {
    const statistics *stats = ls->stats;
    side s = folded(ls, sum_of(ls, ls->in_trial));
    for (int32_t t = 0; t < stats->n_dims; t++) {
        double inside = s.sums[t] / s.weight, overall = stats->sums[t] / stats->weight;
        ls->direction[t] = inside - overall;
        if (!ls->rows || !stats->criterion->contrast) continue;
        double outside = MAX(stats->sums[t] - s.sums[t], 0) / MAX(stats->weight - s.weight, 1);
        ls->direction[t] = stats->criterion->contrast(inside, outside, overall);
    }
}

/* Every subset without the last level, each one level away from the one before. */
static void enumerate(level_search *ls) {
    int64_t *sum = empty_sum(ls);
    memset(ls->in_trial, 0, (size_t)ls->n);
    for (unsigned step = 1; step < 1u << (ls->n - 1); step++) {
        int level = __builtin_ctz(step);
        add_group(ls, sum, level, (ls->in_trial[level] ^= 1) ? 1 : -1);
        offer_trial(ls, allowed_gain(ls, sum));
    }
}

static void move_levels(level_search *ls, double gain) {
    int64_t *sum = sum_of(ls, ls->in_trial);
    for (int round = 0, moved = !ls->rows; moved && round < MAX_MOVE_ROUNDS; round++) {
        moved = false;
        for (int32_t level = 0; level < ls->n; level++) {
            int sign = ls->in_trial[level] ? -1 : 1;
            add_group(ls, sum, level, sign);
            double after = allowed_gain(ls, sum);
            if (improves(ls, after, gain)) {
                gain = after;
                ls->in_trial[level] ^= moved = true;
            } else {
                add_group(ls, sum, level, -sign);
            }
        }
    }
    offer_trial(ls, gain);
}

/* For tight leaf limits: each level, heaviest first, joins the lighter side. */
static double try_balance(level_search *ls) {
    for (int32_t level = 0; level < ls->n; level++) {
        int32_t slot = ls->stats->rows_slot;
        double size = slot < 0   ? project(ls, level).weight
                      : ls->rows ? ls->starts[level + 1] - ls->starts[level]
                                 : (double)group_of(ls, level)[slot];
        ls->order[level] = level_by(level, size);
    }
    sort_items(ls->order, ls->order + ls->n, ls->n);
    double lead = 0;
    for (int32_t i = ls->n - 1; i >= 0; i--) {
        double size = key_to_value(ls->order[i].key, FS_FLOAT64).real;
        lead += (ls->in_trial[ls->order[i].position] = lead <= 0) ? size : -size;
    }
    return allowed_gain(ls, sum_of(ls, ls->in_trial));
}

static fs_status guess(level_search *ls) {
    const statistics *stats = ls->stats;
    int32_t n_starts = MIN(stats->n_dims, MAX_ORDERINGS);
    double unused = 0;
    for (int32_t start = 0; start < n_starts; start++) {
        point_along(ls, (int32_t)share_start(stats->n_dims, start, n_starts));
        double gain = try_prefixes(ls, &unused);
        for (int round = 0; round < (ls->rows ? MAX_MOVE_ROUNDS : 2) && gain >= 0; round++) {
            double before = gain;
            point_across_trial(ls);
            gain = try_prefixes(ls, &unused);
            if (!ls->rows) continue;
            TRY(count_work(ls->worker, 16 * stats->rows.count));
            if (!improves(ls, gain, before)) break;
        }
        if (gain >= 0) move_levels(ls, gain);
        TRY(count_work(ls->worker, 64 * (int64_t)ls->n * stats->n_slots));
    }
    move_levels(ls, try_balance(ls));
    return FS_OK;
}

/* Each level takes a side at random, until both sides have some. */
static void draw_subset(level_search *ls, int32_t position) {
    uint64_t seed = column_seed(ls->worker->query, position);
    for (int32_t n_left = 0; n_left % ls->n == 0; seed = mix(seed)) {
        n_left = 0;
        for (int32_t level = 0; level < ls->n; level++)
            n_left += ls->in_best[level] = mix(seed + (uint64_t)ls->codes[level]) & 1;
    }
    ls->best.gain = allowed_gain(ls, sum_of(ls, ls->in_best));
}

/* Ends the column with its subset. The best one is turned so that the lowest level is on the left.
 * A drawn one is turned only if no level but missing is. */
static fs_status keep_best(level_search *ls, int32_t missing_code, bool heuristic) {
    worker *w = ls->worker;
    if (ls->best.gain < 0) return FS_OK;
    bool has_missing = ls->codes[ls->n - 1] == missing_code;
    bool stays = w->query->random && memchr(ls->in_best, true, (size_t)(ls->n - has_missing));
    for (int32_t level = ls->n - 1; !stays && level >= 0; level--)
        ls->in_best[level] = ls->in_best[level] == ls->in_best[0];
    const int64_t *left = sum_of(ls, ls->in_best);
    cut_check v;
    double gain = sweep_score(w, left, &v);
    w->sweep.best =
        (cut){gain, .missing_left = has_missing ? ls->in_best[ls->n - 1] : v.left_is_heavier,
              .present = true, .saw_missing = has_missing};
    w->sweep.to_beat = MAX(w->sweep.to_beat, gain);
    memcpy(w->sweep.best_left, left, (size_t)ls->stats->n_slots * sizeof *left);
    int32_t n_before = w->n_winners, n = ls->n - has_missing;
    TRY(sweep_end(w));
    if (w->n_winners == n_before) return FS_OK;

    winner *f = (winner *)w->scratch.winners.data + n_before;
    int32_t *kept = EXTEND(w->scratch.kept_levels, int32_t, w->n_kept_levels + n, w->n_kept_levels);
    if (!kept) return FS_NO_MEMORY;
    f->levels_at = w->n_kept_levels;
    f->heuristic = heuristic;
    for (int on_left = 1; on_left >= 0; on_left--)
        for (int32_t level = 0; level < n; level++) {
            if (ls->in_best[level] != on_left) continue;
            kept[w->n_kept_levels++] = ls->codes[level];
            ++*(on_left ? &f->n_left_levels : &f->n_right_levels);
        }
    return FS_OK;
}

static bool is_constant(const fs_column *column, row_set rows) {
    uint64_t first = read_cell(column, row_at(rows, 0)).natural;
    FOR_EACH_CELL(column, rows, if (value.natural != first) return false);
    return true;
}

fs_status search_levels(worker *w, int32_t position) {
    const statistics *stats = w->query->stats;
    const fs_column *column = column_at(w->query, position);
    level_search ls = {w, stats, .best.gain = -1};
    if (!stats->is_boosted && is_constant(column, stats->rows)) {
        note_constant(w->query, position);
        return FS_OK;
    }
    if (stats->is_boosted) exchange_gains(w);
    sweep_begin(w, position);
    TRY(sum_levels(&ls, column));
    TRY(count_work(w, 4 * stats->rows.count));
    if (ls.n < 2) return FS_OK;
    if (w->query->random) {
        draw_subset(&ls, position);
        return keep_best(&ls, column->n_levels, false);
    }

    bool solved = false;
    if (!stats->criterion->is_opaque && stats->n_labels == 1 &&
        stats->n_dims == (stats->classes ? 2 : 1)) {
        double unlimited = 0;
        point_along(&ls, stats->n_dims - 1);
        double gain = try_prefixes(&ls, &unlimited);
        solved = !beats(stats, unlimited, (cut){gain});
        if (stats->is_boosted && unlimited < least_useful_gain(stats, w->sweep.to_beat))
            return FS_OK;
    }
    bool heuristic = !solved && ls.n > MAX_ENUMERATED;
    w->guessed |= heuristic;
    if (heuristic) {
        TRY(guess(&ls));
    } else if (!solved) {
        enumerate(&ls);
        TRY(count_work(w, (8 * (int64_t)stats->n_slots) << ls.n));
    }
    return keep_best(&ls, column->n_levels, heuristic);
}
