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
    bool has_items; /* every touched column's non-zeros are already in `scratch.items` */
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

static fs_status make_sums(sparse_search *ss, int64_t n_columns) {
    worker *w = ss->worker;
    int64_t n = n_columns * ss->stats->n_slots;
    if (!(ss->columns = RESERVE(w->scratch.touched, touched, n_columns))) return FS_NO_MEMORY;
    if (ss->stats->n_slots > MAX_BOUNDED_SLOTS) return FS_OK;
    if (!(ss->sums = RESERVE(w->scratch.counts, int64_t, n))) return FS_NO_MEMORY;
    memset(ss->sums, 0, (size_t)n * sizeof *ss->sums);
    return FS_OK;
}

INLINE void add_stored(const sparse_search *ss, int32_t index, int64_t position, double value) {
    touched *t = &ss->columns[index];
    t->count++;
    *(value < 0 ? &t->negative : &t->other) = true;
    if (ss->sums) add_row(ss->stats, ss->sums + (int64_t)index * ss->stats->n_slots, position, 1);
}

INLINE item stored_item(fs_value value, fs_type type, int64_t position) {
    return (item){value_to_key(value, type), (uint32_t)position, value_is_missing(value, type)};
}

/* `positions` has, per row of the table, 1 + its position in the node, or 0. */
static void list_columns(sparse_search *ss, const uint32_t *positions, item *items) {
    const query *q = ss->worker->query;
    const fs_table *table = q->table;
    const fs_type type = ss->matrix->values.type;
    int64_t n_items = 0;
    for (int32_t i = 0; i < q->n_features; i++) {
        int32_t column = q->features[i];
        if (ss->numbers[column] != -1 - i) continue; /* listed before */
        touched *t = &ss->columns[ss->n_touched];
        *t = (touched){column, i, .bound = INFINITY};
        for (int64_t at = table->column_starts[column]; at < table->column_starts[column + 1];
             at++) {
            int64_t position = (int64_t)positions[table->places[at].row] - 1;
            if (position < 0) continue;
            fs_value value = read_stored(table, table->places[at]);
            if (value_to_double(value, type) == 0) continue;
            add_stored(ss, ss->n_touched, position, value_to_double(value, type));
            items[n_items++] = stored_item(value, type, position);
        }
        t->end = n_items;
        ss->n_touched += t->count > 0;
    }
    ss->has_items = true;
}

/* Reads the listed columns instead of the node's rows, if they store fewer values. */
static fs_status read_by_column(sparse_search *ss) {
    worker *w = ss->worker;
    const query *q = w->query;
    const row_set rows = ss->stats->rows;
    const int64_t *starts = q->table->column_starts;
    if (!starts || !q->features) return FS_OK;
    int64_t n_stored = 0, n_numbered = 0;
    for (int32_t i = 0; i < q->n_features; i++)
        n_stored += starts[q->features[i] + 1] - starts[q->features[i]];
    double per_row = (double)starts[q->table->n_columns] / (double)q->table->n_rows;
    if ((double)n_stored > 2 * (double)rows.count * per_row) return FS_OK;
    uint32_t *positions =
        reserve_zeros(&w->scratch.row_numbers, (size_t)q->table->n_rows * sizeof *positions);
    item *items = RESERVE(w->scratch.items, item, n_stored);
    if (!positions || !items) return FS_NO_MEMORY;
    TRY(make_sums(ss, q->n_features));
    while (n_numbered < rows.count && !positions[row_at(rows, n_numbered)]) {
        positions[row_at(rows, n_numbered)] = (uint32_t)n_numbered + 1;
        n_numbered++;
    }
    if (n_numbered == rows.count) list_columns(ss, positions, items); /* else a row repeats */
    for (int64_t i = 0; i < n_numbered; i++) positions[row_at(rows, i)] = 0;
    return check_in(w, 4 * (n_stored + rows.count));
}

static fs_status sum_stored(sparse_search *ss) {
    worker *w = ss->worker;
    const statistics *stats = ss->stats;
    int64_t n_stored = 0;
    for (int64_t i = 0; i < stats->rows.count; i++) {
        const int64_t *starts = ss->matrix->row_starts + row_at(stats->rows, i);
        n_stored += starts[1] - starts[0];
    }
    TRY(make_sums(ss, MIN(n_stored, w->query->n_features)));
    const bool listed = w->query->features;
    touched *columns = ss->columns;
    int32_t *numbers = ss->numbers, n = 0;
    FOR_EACH_STORED(ss, {
        int32_t number = numbers[column];
        if (number <= 0) {
            if (listed && !number) continue;
            columns[n] = (touched){column, listed ? -1 - number : column, .bound = INFINITY};
            number = numbers[column] = ++n;
        }
        add_stored(ss, number - 1, position, value_to_double(value, type));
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
static fs_status sweep_stored(worker *w, const screen *sc, const touched *t) {
    item *items = (item *)w->scratch.items.data + t->end - t->count;
    item *spare = RESERVE(w->scratch.spare_items, item, t->count);
    if (!spare) return FS_NO_MEMORY;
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
    if (w->query->random) return judge_random_cut(w, items, n, t->count < stats->rows.count);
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

/* Fetches the non-zeros of the columns whose bounds reach the cutoff. */
static fs_status fetch_survivors(sparse_search *ss, float cutoff) {
    touched *columns = ss->columns, *end = columns + ss->n_touched;
    int64_t n_items = 0;
    for (touched *t = columns; t < end; t++) {
        int64_t start = t->end = n_items;
        if (t->bound < cutoff)
            ss->numbers[t->column] = 0;
        else
            n_items += t->count;
        t->count = start; /* for now */
    }
    item *items = RESERVE(ss->worker->scratch.items, item, n_items);
    if (!items) return FS_NO_MEMORY;
    const int32_t *numbers = ss->numbers;
    FOR_EACH_STORED(
        ss, if (numbers[column] > 0) {
            touched *t = &columns[numbers[column] - 1];
            /* The limit holds even if another thread changes the values meanwhile. */
            if (t->end < (t + 1 < end ? t[1].count : n_items))
                items[t->end++] = stored_item(value, type, position);
        });
    for (touched *t = columns; t < end; t++) t->count = t->end - t->count;
    return FS_OK;
}

static fs_status sweep_touched(sparse_search *ss) {
    worker *w = ss->worker;
    const query *q = w->query;
    /* Medians need every row of a column. Only the columns without non-zeros are spared. */
    for (int32_t i = 0; ss->stats->ranked && i < ss->n_touched; i++)
        TRY(sweep_column(w, ss->columns[i].position));
    if (ss->stats->ranked) return FS_OK;
    screen sc;
    TRY(screen_for_sums(&sc, w));
    bool pruning = ss->sums && !q->monotone && !q->random && is_screened(ss->stats) && !q->each &&
                   q->route != FS_SORT_ROUTE;
    vf best = {0};
    for (int32_t first = 0; pruning && first < ss->n_touched; first += LANES)
        WITH_FORMULA(sc.formula, best = greater(bound_columns(ss, &sc, f, first), best));
    float cutoff = raise_cutoffs(w, &sc, best)[0];
    if (!ss->has_items) TRY(fetch_survivors(ss, cutoff));
    for (const touched *t = ss->columns; t < ss->columns + ss->n_touched; t++)
        if (!(t->bound < cutoff) && !(t->bound < cutoff_for(&sc, q->each ? 0 : w->sweep.reached)))
            TRY(sweep_stored(w, &sc, t));
    return FS_OK;
}

static fs_status search_sparse(worker *w) {
    const query *q = w->query;
    int32_t *numbers =
        reserve_zeros(&w->scratch.column_numbers, (size_t)q->table->n_columns * sizeof *numbers);
    if (!numbers) return FS_NO_MEMORY;
    for (int32_t i = q->features ? q->n_features - 1 : -1; i >= 0; i--)
        numbers[q->features[i]] = -1 - i;

    sparse_search ss = {w, q->stats, &q->table->sparse, numbers};
    fs_status status = read_by_column(&ss);
    if (status == FS_OK && !ss.has_items) status = sum_stored(&ss);
    if (status == FS_OK) status = sweep_touched(&ss);
    for (int32_t i = 0; i < ss.n_touched; i++) numbers[ss.columns[i].column] = 0;
    for (int32_t i = 0; q->features && i < q->n_features; i++) numbers[q->features[i]] = 0;
    return status;
}

#endif
