/* Preparing a table for many searches: one row-major copy, in which no column loses anything.
 *
 * A column is copied as it is where the copy's type holds it exactly. Otherwise, or where it has
 * few distinct values that are not small integers, the copy holds its dense ranks. Those are small
 * integers, which are counted without sorting. The copy is float32, which is searched fastest,
 * unless sorting the columns into ranks would cost more than that saves. Then it is float64. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "table/ranks.h"
#include "table/table.h"

enum {
    MAX_RANKS = 1 << 24,        /* float32 counts no further */
    COPY_BLOCK_CELLS = 1 << 14, /* so that a block of the copy stays in cache while it is filled */
    MIN_CELLS_PER_THREAD = 1 << 18,
    PASSES_PER_COPY = 4, /* how many passes over a column repay copying it */
    PASSES_PER_SORT = 50 /* and sorting it */
};

typedef struct {
    fs_table *table;
    const fs_host *executor;
    int32_t n_threads;
    fs_type type;          /* of the copy */
    _Atomic bool *inexact; /* per column: the copy must hold its ranks */
    bool *tied;            /* per column, as its sample says */
    _Atomic int32_t next_column;
    _Atomic fs_status status;
} preparation;

static bool should_stop(preparation *p, int64_t *work, int64_t cells) {
    if (poll_cancelled(p->executor, work, cells) != FS_OK) p->status = FS_CANCELLED;
    return p->status != FS_OK;
}

/* Tells whether the copy holds all of the cells. */
INLINE bool copy_cells(const table_column *column, row_set rows, fs_type copy_type) {
    char *out = (char *)cell_address(&column->cells, rows.first);
    const int64_t stride = column->cells.stride;
    bool exact = true;
    FOR_EACH_CELL(&column->source, rows, {
        double x = value_to_double(value, type);
        store_number(out + i * stride, copy_type, x);
        if (type != FS_FLOAT32) exact &= holds(copy_type, type, x);
    });
    return exact;
}

static void copy_rows(void *argument, int32_t index) {
    preparation *p = argument;
    const fs_table *table = p->table;
    int64_t width = table->n_columns - table->n_categorical,
            block = MAX(COPY_BLOCK_CELLS / width, 16), work = 0;
    int64_t end = share_start(table->n_rows, index + 1, p->n_threads);
    for (int64_t first = share_start(table->n_rows, index, p->n_threads); first < end;
         first += block) {
        row_set rows = {NULL, first, MIN(block, end - first)};
        for (int32_t j = 0; j < table->n_columns; j++) {
            if (p->inexact[j] || table->columns[j].source.n_levels) continue;
            if (!(p->type == FS_FLOAT32 ? copy_cells(&table->columns[j], rows, FS_FLOAT32)
                                        : copy_cells(&table->columns[j], rows, FS_FLOAT64)))
                p->inexact[j] = true;
        }
        if (should_stop(p, &work, block * width)) return;
    }
}

static fs_status rank_column(const preparation *p, int32_t j, buffer *rank_room,
                             buffer *item_room) {
    const fs_table *table = p->table;
    table_column *column = &p->table->columns[j];
    int64_t n_rows = table->n_rows, n_ranks = 0;
    float *ranks = RESERVE(*rank_room, float, n_rows);
    item *items =
        RESERVE(*item_room, item, 2 * (p->inexact[j] ? MAX(n_rows, FEW_VALUES) : FEW_VALUES));
    if (!ranks || !items) return FS_NO_MEMORY;
    rank_few(&column->source, n_rows, ranks, items, &n_ranks);
    if (!n_ranks && p->inexact[j]) n_ranks = rank_many(&column->source, n_rows, ranks, items);
    if (!n_ranks || n_ranks > MAX_RANKS) {
        if (p->inexact[j]) column->cells = column->source;
        return FS_OK;
    }
    if (!(column->row_of_rank = malloc((size_t)n_ranks * sizeof(uint32_t)))) return FS_NO_MEMORY;
    for (int64_t rank = 0; rank < n_ranks; rank++) column->row_of_rank[rank] = items[rank].position;
    for (int64_t i = 0; i < n_rows; i++)
        store_number((char *)cell_address(&column->cells, i), p->type, ranks[i]);
    return FS_OK;
}

static void rank_columns(void *argument, int32_t index) {
    (void)index;
    preparation *p = argument;
    buffer ranks = {0}, items = {0};
    int64_t work = 0;
    for (int32_t j; (j = p->next_column++) < p->table->n_columns;) {
        if (!p->inexact[j] && !p->tied[j]) continue;
        fs_status status = rank_column(p, j, &ranks, &items);
        if (status != FS_OK) p->status = status;
        if (should_stop(p, &work, 16 * p->table->n_rows)) break;
    }
    buffer_free(&ranks);
    buffer_free(&items);
}

/* Chooses the copy's type, and tells whether it would differ from the source. */
static bool plan_copy(preparation *p, int64_t n_passes) {
    const fs_table *table = p->table;
    const int32_t width = table->n_columns - table->n_categorical;
    int64_t n_in_place = 0, n_to_sort = 0;
    for (int32_t j = 0; j < table->n_columns; j++) {
        const fs_column *source = &table->columns[j].source;
        if (source->n_levels || type_size(source->type) == 1) continue;
        column_sample sample = sample_column(source, table->n_rows);
        p->tied[j] = sample.tied;
        /* A copy of times would not tell what is missing. */
        p->inexact[j] = source->type == FS_TIME || sample.extreme;
        n_to_sort += sample.inexact && !sample.tied && !p->inexact[j];
    }
    p->type = n_to_sort * PASSES_PER_SORT > MIN(n_passes, PASSES_PER_SORT) * width ? FS_FLOAT64
                                                                                   : FS_FLOAT32;
    bool differs = false;
    for (int32_t j = 0; j < table->n_columns; j++) {
        const fs_column *source = &table->columns[j].source;
        if (source->n_levels) continue;
        n_in_place = MAX(n_in_place, table->columns[j].n_adjacent);
        differs |= p->tied[j] || p->inexact[j] || source->swapped || source->type == FS_FLOAT16 ||
                   (is_wide_type(source->type) && source->type != p->type);
    }
    return differs || n_in_place < width;
}

static fs_status make_copy(preparation *p, int64_t n_passes) {
    if (n_passes < PASSES_PER_COPY || !plan_copy(p, n_passes)) return FS_OK;
    fs_table *table = p->table;
    const int64_t size = type_size(p->type),
                  row_bytes = (table->n_columns - table->n_categorical) * size;
    if (!(table->copy = malloc((size_t)(table->n_rows * row_bytes)))) return FS_NO_MEMORY;
    for (int32_t j = 0, place = 0; j < table->n_columns; j++)
        if (!table->columns[j].source.n_levels)
            table->columns[j].cells = (fs_column){table->copy + size * place++, row_bytes, p->type};
    run_tasks(p->executor, copy_rows, p, p->n_threads);
    TRY(p->status);
    run_tasks(p->executor, rank_columns, p, p->n_threads);
    link_columns(table);
    return p->status;
}

static fs_status prepare_sparse(const fs_table *source, fs_table **out) {
    fs_table *table;
    TRY(fs_table_new_sparse(&source->sparse, source->n_columns, source->n_rows, &table));
    fs_status status = index_columns(table);
    if (status == FS_OK)
        *out = table;
    else
        fs_table_free(table);
    return status;
}

fs_status fs_table_prepare_for(const fs_table *source, int64_t n_passes, const fs_host *executor,
                               fs_table **out) {
    if (!source || !out) return FS_BAD_ARGUMENT;
    if (is_sparse(source)) return prepare_sparse(source, out);
    size_t n = (size_t)source->n_columns;
    preparation p = {allocate_table(source->n_columns, source->n_rows),
                     executor ? executor : &(fs_host){0}, .inexact = calloc(n, sizeof *p.inexact),
                     .tied = calloc(n, sizeof *p.tied)};
    p.n_threads = threads_for(p.executor, source->n_rows * source->n_columns, MIN_CELLS_PER_THREAD);
    for (size_t j = 0; p.table && j < n; j++)
        p.table->columns[j] = (table_column){source->columns[j].source, source->columns[j].source};
    if (p.table) {
        p.table->n_categorical = source->n_categorical;
        link_columns(p.table);
    }
    fs_status status = p.table && p.inexact && p.tied ? make_copy(&p, n_passes) : FS_NO_MEMORY;
    free((void *)p.inexact);
    free(p.tied);
    if (status == FS_OK)
        *out = p.table;
    else
        fs_table_free(p.table);
    return status;
}

fs_status fs_table_prepare(const fs_table *source, const fs_host *executor, fs_table **out) {
    return fs_table_prepare_for(source, INT64_MAX, executor, out);
}
