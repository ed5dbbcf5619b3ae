/* Finding the non-zeros of a node's rows: row by row, or by column in a prepared table. */
#pragma once

#include "search/sweep.h"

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
    if (n_numbered == rows.count)
        list_columns(ss, positions, items); /* a list with a repeated row is read by row */
    for (int64_t i = 0; i < n_numbered; i++) positions[row_at(rows, i)] = 0;
    return count_work(w, 4 * (n_stored + rows.count));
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
    return count_work(w, 8 * n_stored);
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
        t->count = start; /* it holds the start until the items are in place */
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
