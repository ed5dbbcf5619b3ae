/* The best subset of a categorical column's levels. Missing is one more level.
 *
 * With two classes or one target, the best subset is a prefix of the levels ordered by their mean.
 * Otherwise, or where the leaf limits forbid that prefix, few levels are enumerated. Many levels
 * get a heuristic: order them in several ways, then move single levels while that gains. */
#include "criteria.h"
#include "sweep.h"

enum { MAX_ENUMERATED = 13, MAX_ORDERINGS = 8, MAX_MOVE_ROUNDS = 8 };

typedef struct {
    worker *worker;
    const statistics *stats;
    int32_t n;                /* levels present, in rising order; missing comes last */
    int32_t *codes;           /* per level */
    int64_t *groups;          /* per level, its statistics */
    item *order;              /* room for twice the levels */
    bool *in_trial, *in_best; /* per level, whether it is in the subset */
    double *direction;        /* per term */
    cut best;
} level_search;

static const int64_t *group_of(const level_search *ls, int64_t level) {
    return ls->groups + level * ls->stats->n_slots;
}

static void add_group(const level_search *ls, int64_t *sum, int64_t level, int sign) {
    const int64_t *group = group_of(ls, level);
    for (int32_t s = 0; s < ls->stats->n_slots; s++) sum[s] += sign * group[s];
}

/* With few levels for the rows, each has a place in a table. Otherwise the rows are sorted. */
static fs_status sum_levels(level_search *ls, const fs_column *column) {
    worker *w = ls->worker;
    const statistics *stats = ls->stats;
    int64_t n_rows = stats->rows.count, width = stats->n_slots, n_levels = column->n_levels;
    int64_t most = MIN(n_rows, n_levels + 1);
    int64_t size = (n_levels + 1) * width;
    bool direct = size <= 6 * n_rows + 8;
    /* Rows take turns among copies of a small table, so that a common level is no bottleneck. */
    int64_t n_copies = stats->counting && n_rows > 16 * size ? 4 : 1;
    int64_t *groups =
        RESERVE(w->scratch.level_stats, int64_t, direct ? n_copies * size : most * width);
    double *room = RESERVE(w->scratch.levels, double, stats->n_terms + most + 1);
    item *items = ls->order = RESERVE(w->scratch.items, item, 2 * (direct ? most : n_rows));
    if (!groups || !room || !items) return FS_NO_MEMORY;
    ls->groups = groups;
    ls->direction = room;
    ls->codes = (int32_t *)(room + stats->n_terms);
    ls->in_trial = (bool *)(ls->codes + most + 1);
    ls->in_best = ls->in_trial + most;

    if (!direct) {
        FOR_EACH_CELL(column, stats->rows,
                      items[i] = (item){(uint64_t)value_to_level(value, type, column->n_levels),
                                        (uint32_t)i, 0});
        sort_items(items, items + n_rows, n_rows);
        for (int64_t i = 0; i < n_rows; i++) {
            if (!i || items[i].key != items[i - 1].key) {
                memset(groups + ls->n * width, 0, (size_t)width * sizeof *groups);
                ls->codes[ls->n++] = (int32_t)items[i].key;
            }
            add_row(stats, groups + (ls->n - 1) * width, items[i].position, 1);
        }
        return FS_OK;
    }
    memset(groups, 0, (size_t)(n_copies * size) * sizeof *groups);
    const int32_t *classes = stats->channels->slots;
    if (stats->counting)
        FOR_EACH_CELL(
            column, stats->rows,
            groups[(i & (n_copies - 1)) * size +
                   value_to_level(value, type, (int32_t)n_levels) * width + classes[i]]++);
    else
        FOR_EACH_CELL(
            column, stats->rows,
            add_row(stats, groups + value_to_level(value, type, (int32_t)n_levels) * width, i, 1));
    for (int64_t i = (n_copies - 1) * size - 1; i >= 0; i--) groups[i] += groups[i + size];
    for (int32_t code = 0; code <= n_levels; code++) {
        int64_t filled = 0;
        for (int64_t s = 0; s < width; s++)
            filled |= groups[ls->n * width + s] = groups[code * width + s];
        ls->codes[ls->n] = code;
        ls->n += filled != 0;
    }
    return FS_OK;
}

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
    verdict v;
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

/* Orders the levels by their means along `direction`, makes the best allowed prefix the trial, and
 * returns its gain. Raises `unlimited` to the best gain of any prefix. */
static double try_prefixes(level_search *ls, double *unlimited) {
    for (int32_t level = 0; level < ls->n; level++) {
        side s = folded(ls, group_of(ls, level));
        double along = 0;
        for (int32_t t = 0; t < ls->stats->n_terms; t++) along += ls->direction[t] * s.sums[t];
        ls->order[level] = level_by(level, along / s.weight);
    }
    sort_items(ls->order, ls->order + ls->n, ls->n);
    int64_t *sum = empty_sum(ls);
    double best = -1;
    int32_t length = 0;
    for (int32_t i = 0; i + 1 < ls->n; i++) {
        add_group(ls, sum, ls->order[i].position, 1);
        verdict v;
        double gain = sweep_score(ls->worker, sum, &v);
        *unlimited = MAX(*unlimited, gain);
        if (v.allowed && improves(ls, gain, best)) {
            best = gain;
            length = i + 1;
        }
    }
    for (int32_t i = 0; i < ls->n; i++) ls->in_trial[ls->order[i].position] = i < length;
    offer_trial(ls, best);
    return best;
}

static void point_at_term(level_search *ls, int32_t term) {
    for (int32_t t = 0; t < ls->stats->n_terms; t++) ls->direction[t] = t == term;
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
    for (int round = 0, moved = true; moved && round < MAX_MOVE_ROUNDS; round++) {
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
        const int64_t *group = group_of(ls, level);
        int32_t rows = ls->stats->rows_slot;
        ls->order[level] =
            level_by(level, rows < 0 ? folded(ls, group).weight : (double)group[rows]);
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
    int32_t n_starts = MIN(stats->n_terms, MAX_ORDERINGS);
    double unused = 0;
    for (int32_t start = 0; start < n_starts; start++) {
        point_at_term(ls, (int32_t)share_start(stats->n_terms, start, n_starts));
        double gain = try_prefixes(ls, &unused);
        /* Order again, along the direction in which the two sides came to differ. */
        for (int round = 0; round < 2 && gain >= 0; round++) {
            side s = folded(ls, sum_of(ls, ls->in_trial));
            for (int32_t t = 0; t < stats->n_terms; t++)
                ls->direction[t] = s.sums[t] / s.weight - stats->sums[t] / stats->weight;
            gain = try_prefixes(ls, &unused);
        }
        if (gain >= 0) move_levels(ls, gain);
        TRY(check_in(ls->worker, 64 * (int64_t)ls->n * stats->n_slots));
    }
    move_levels(ls, try_balance(ls));
    return FS_OK;
}

/* Ends the column with the best subset, turned so that the lowest level is on the left. */
static fs_status keep_best(level_search *ls, int32_t missing_code, bool heuristic) {
    worker *w = ls->worker;
    if (ls->best.gain < 0) return FS_OK;
    for (int32_t level = ls->n - 1; level >= 0; level--)
        ls->in_best[level] = ls->in_best[level] == ls->in_best[0];
    const int64_t *left = sum_of(ls, ls->in_best);
    bool has_missing = ls->codes[ls->n - 1] == missing_code;
    verdict v;
    double gain = sweep_score(w, left, &v);
    w->sweep.best =
        (cut){gain, .missing_left = has_missing ? ls->in_best[ls->n - 1] : v.left_is_heavier,
              .present = true};
    w->sweep.reached = MAX(w->sweep.reached, gain);
    memcpy(w->sweep.best_left, left, (size_t)ls->stats->n_slots * sizeof *left);
    int32_t n_before = w->n_finalists, n = ls->n - has_missing;
    TRY(sweep_end(w));
    if (w->n_finalists == n_before) return FS_OK;

    finalist *f = (finalist *)w->scratch.finalists.data + n_before;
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
    if (is_constant(column, stats->rows)) return FS_OK;
    sweep_begin(w, position);
    TRY(sum_levels(&ls, column));
    TRY(check_in(w, 4 * stats->rows.count));
    if (ls.n < 2) return FS_OK;

    bool solved = false;
    if (!stats->score && stats->n_copies == 1 &&
        stats->n_terms == (is_class_criterion(stats->criterion) ? 2 : 1)) {
        double unlimited = 0;
        point_at_term(&ls, stats->n_terms - 1);
        solved =
            try_prefixes(&ls, &unlimited) >= MAX(unlimited - tie_tolerance(stats, unlimited), 0);
    }
    bool heuristic = !solved && ls.n > MAX_ENUMERATED;
    w->guessed |= heuristic;
    if (heuristic) {
        TRY(guess(&ls));
    } else if (!solved) {
        enumerate(&ls);
        TRY(check_in(w, (8 * (int64_t)stats->n_slots) << ls.n));
    }
    return keep_best(&ls, column->n_levels, heuristic);
}
