/* The sparse route. It reads only the values that the node's rows store.
 *
 * Every cut has the zeros on one side, so its other side is some part of the column's non-zeros.
 * They are summed as one bucket and bounded, and only the columns that survive are sorted. */
#ifndef FS_SPARSE_H
#define FS_SPARSE_H

#include "bound.h"
#include "screen_rows.h"

enum { MAX_BOUNDED_SLOTS = 64 }; /* past this, the sums would outgrow the stored values */

/* A column in which the node has non-zeros. */
typedef struct {
    int32_t column, position;
    int64_t count, end; /* of its items */
    float bound;
    bool negative, other; /* it has values below 0; above 0 or missing */
    bool survives;
} touched;

typedef struct {
    worker *worker;
    const statistics *stats;
    const fs_sparse *matrix;
    /* Per column: 0, or once touched 1 + its index. With a list of features, each of those starts
     * as -1 - its position, and a column at 0 is not wanted. All return to 0 after the search. */
    int32_t *numbers;
    touched *columns;
    int64_t *sums; /* per touched column, the statistics of its non-zeros; or NULL */
    int32_t n_touched;
} sparse_search;

/* Runs the statements for each stored value of the node that is not 0, with `at` its index. */
#define FOR_EACH_STORED(ss, ...)                                                                   \
    for (int64_t position = 0; position < (ss)->stats->rows.count; position++) {                   \
        const int64_t *starts = (ss)->matrix->row_starts + row_at((ss)->stats->rows, position);    \
        const int32_t *stored_columns = (ss)->matrix->columns + starts[0];                         \
        FOR_EACH_CELL(&(ss)->matrix->values, ((row_set){NULL, starts[0], starts[1] - starts[0]}),  \
                      {                                                                            \
                          int32_t column = stored_columns[i];                                      \
                          if (value_to_double(value, type) != 0) {                                 \
                              __VA_ARGS__;                                                         \
                          }                                                                        \
                      });                                                                          \
    }

static fs_status sum_stored(sparse_search *ss) {
    worker *w = ss->worker;
    const statistics *stats = ss->stats;
    int64_t n_stored = 0, width = stats->n_slots;
    for (int64_t i = 0; i < stats->rows.count; i++) {
        const int64_t *starts = ss->matrix->row_starts + row_at(stats->rows, i);
        n_stored += starts[1] - starts[0];
    }
    int64_t most = MIN(n_stored, w->query->n_features);
    bool bounded = width <= MAX_BOUNDED_SLOTS, listed = w->query->features;
    touched *columns = ss->columns = RESERVE(w->scratch.touched, touched, most);
    int64_t *sums = ss->sums = bounded ? RESERVE(w->scratch.counts, int64_t, most *width) : NULL;
    if (!columns || (bounded && !sums)) return FS_NO_MEMORY;
    if (sums) memset(sums, 0, (size_t)(most * width) * sizeof *sums);
    int32_t *numbers = ss->numbers, n = 0;
    FOR_EACH_STORED(ss, {
        int32_t number = numbers[column];
        if (number <= 0) {
            if (listed && !number) continue;
            columns[n] = (touched){column, listed ? -1 - number : column, .bound = INFINITY};
            number = numbers[column] = ++n;
        }
        touched *t = &columns[number - 1];
        t->count++;
        *(value_to_double(value, type) < 0 ? &t->negative : &t->other) = true;
        if (sums) add_row(stats, sums + (number - 1) * width, position, 1);
    });
    ss->n_touched = n;
    return check_in(w, 8 * n_stored);
}

/* Bounds a panel of touched columns. Returns the best estimates of the cuts that are real: zeros
 * against non-zeros is one, where those all lie on the same side. */
INLINE vf bound_columns(const sparse_search *ss, const screen *sc, formula f, int32_t first) {
    vi none[MAX_BOUNDED_SLOTS], all[MAX_BOUNDED_SLOTS], one_sided = {0};
    int n_lanes = MIN(LANES, ss->n_touched - first);
    touched *columns = ss->columns + first;
    for (int32_t s = 0; s < sc->n_slots; s++) none[s] = all[s] = (vi){0};
    for (int lane = 0; lane < n_lanes; lane++) {
        const int64_t *sums = ss->sums + (int64_t)(first + lane) * ss->stats->n_slots;
        for (int32_t s = 0; s < sc->n_slots; s++) all[s][lane] = whole_units(ss->stats, sums[s]);
        one_sided[lane] = -(columns[lane].negative != columns[lane].other);
    }
    vf best = {0}, bound = screen_cut(sc, f, all, NULL, 1, &best);
    bound = greater(bound_between(sc, f, none, all, 1), bound);
    for (int lane = 0; lane < n_lanes; lane++) columns[lane].bound = bound[lane];
    return keep(one_sided, best);
}

/* Sweeps one column, given its non-zeros. */
static fs_status sweep_stored(worker *w, const screen *sc, const touched *t, item *items,
                              item *spare) {
    const statistics *stats = sc->stats;
    sweep *s = &w->sweep;
    sweep_begin(w, t->position);
    int64_t n = 0;
    for (int64_t i = 0; i < t->count; i++) {
        if (items[i].tag)
            add_row(stats, s->missing, items[i].position, 1);
        else
            items[n++] = items[i];
    }
    s->has_missing = n < t->count;
    sort_items(items, spare, n);
    if (t->count == stats->rows.count) {
        TRY(sweep_screened_rows(w, sc, items, n));
    } else {
        for (int32_t i = 0; i < stats->n_slots; i++) s->group[i] = stats->total[i] - s->missing[i];
        uint64_t zero = double_to_key(0, w->query->table->sparse.values.type);
        TRY(sweep_around(w, items, n, zero, s->group, sweep_screened_rows, sc));
    }
    sweep_judge_present(w);
    return sweep_end(w);
}

static fs_status sweep_touched(sparse_search *ss) {
    worker *w = ss->worker;
    /* These need every row of a column. Only the columns without non-zeros are spared. */
    bool whole_columns = w->query->random || ss->stats->ranked;
    for (int32_t i = 0; whole_columns && i < ss->n_touched; i++)
        TRY(sweep_column(w, ss->columns[i].position));
    if (whole_columns) return FS_OK;
    screen sc;
    TRY(screen_for_sums(&sc, w));
    bool pruning = ss->sums && !w->query->monotone && is_screened(ss->stats) && !w->query->each &&
                   w->query->route != FS_SORT_ROUTE;
    vf best = {0};
    for (int32_t first = 0; pruning && first < ss->n_touched; first += LANES)
        WITH_FORMULA(sc.formula, best = greater(bound_columns(ss, &sc, f, first), best));
    float cutoff = raise_cutoffs(w, &sc, best)[0];

    touched *columns = ss->columns, *end = columns + ss->n_touched;
    int64_t n_items = 0, longest = 0;
    for (touched *t = columns; t < end; t++) {
        t->end = n_items;
        if ((t->survives = !(t->bound < cutoff)))
            n_items += t->count;
        else
            ss->numbers[t->column] = 0;
        longest = MAX(longest, t->count);
    }
    item *items = RESERVE(w->scratch.items, item, n_items),
         *spare = RESERVE(w->scratch.spare_items, item, longest);
    if (!items || !spare) return FS_NO_MEMORY;
    const int32_t *numbers = ss->numbers;
    for (touched *t = columns; t < end; t++) t->count = t->end; /* its start, for now */
    FOR_EACH_STORED(
        ss, if (numbers[column] > 0) {
            touched *t = &columns[numbers[column] - 1];
            /* The limit holds even if another thread changes the values meanwhile. */
            if (t->end < (t + 1 < end ? t[1].count : n_items))
                items[t->end++] = (item){value_to_key(value, type), (uint32_t)position,
                                         value_is_missing(value, type)};
        });
    for (touched *t = columns; t < end; t++) {
        t->count = t->end - t->count;
        if (t->survives && !(t->bound < cutoff_for(&sc, w->query->each ? 0 : w->sweep.reached)))
            TRY(sweep_stored(w, &sc, t, items + t->end - t->count, spare));
    }
    return FS_OK;
}

static fs_status search_sparse(worker *w) {
    const query *q = w->query;
    int64_t n_columns = q->table->n_columns;
    int32_t *numbers = RESERVE(w->scratch.column_numbers, int32_t, n_columns);
    if (!numbers) return FS_NO_MEMORY;
    if (n_columns > w->n_column_numbers) memset(numbers, 0, (size_t)n_columns * sizeof *numbers);
    w->n_column_numbers = MAX(w->n_column_numbers, n_columns);
    for (int32_t i = q->features ? q->n_features - 1 : -1; i >= 0; i--)
        numbers[q->features[i]] = -1 - i;

    sparse_search ss = {w, q->stats, &q->table->sparse, numbers};
    fs_status status = sum_stored(&ss);
    if (status == FS_OK) status = sweep_touched(&ss);
    for (int32_t i = 0; i < ss.n_touched; i++) numbers[ss.columns[i].column] = 0;
    for (int32_t i = 0; q->features && i < q->n_features; i++) numbers[q->features[i]] = 0;
    return status;
}

#endif
