/* Preparing a table for many searches: one row-major float32 copy, in which no column is blurred.
 *
 * A column is copied as it is where float32 holds it exactly. Otherwise, or where it has few
 * distinct values that are not small integers, the copy holds its dense ranks. Those are small
 * integers, so they take the count route. */
#include <stdatomic.h>
#include <stdlib.h>

#include "buffer.h"
#include "sort.h"
#include "table.h"

enum {
    FEW_VALUES = 512,
    HASH_BITS = 11,
    SAMPLE_ROWS = 128,
    MAX_RANKS = 1 << 24,        /* float32 counts no further */
    COPY_BLOCK_CELLS = 1 << 14, /* so that a block of the copy stays in cache while it is filled */
    MIN_CELLS_PER_THREAD = 1 << 18,
};

/* Whether a sample suggests that the count route would gain from ranks: a second value repeats
 * often, and the values are not small integers. */
static bool has_heavy_ties(const fs_column *column, int64_t n_rows) {
    enum { BITS = 9 };
    int64_t n = MIN(SAMPLE_ROWS, n_rows / 16), n_repeats = 0, most_repeats = 0;
    fs_column spread = {column->data, column->stride * (n_rows / MAX(n, 1)), column->type,
                        column->swapped};
    double values[SAMPLE_ROWS];
    FOR_EACH_CELL(&spread, ((row_set){NULL, 0, n}), values[i] = value_to_double(value, type));
    bool small_integers = true;
    for (int64_t i = 0; i < n; i++)
        small_integers &=
            isnan(values[i]) || (fabs(values[i]) < 32768 && values[i] == (int32_t)values[i]);
    if (small_integers) return false;
    uint8_t first_with[1 << BITS] = {0}, repeats[SAMPLE_ROWS] = {0};
    for (int64_t i = 0; i < n; i++) {
        uint8_t *first =
            &first_with[(fs_value){.real = values[i]}.natural * 0x9e3779b97f4a7c15 >> (64 - BITS)];
        if (!*first)
            *first = (uint8_t)(i + 1);
        else if (values[*first - 1] == values[i]) {
            n_repeats++;
            repeats[*first - 1]++;
            most_repeats = MAX(most_repeats, repeats[*first - 1]);
        }
    }
    return 8 * (n_repeats - most_repeats) > n;
}

/* Ranks a column through a hash table, if it has few values. Leaves `*n_ranks` 0 otherwise. */
static void rank_few(const fs_column *column, int64_t n_rows, float *ranks, item *distinct,
                     int64_t *n_ranks) {
    uint16_t numbers[1 << HASH_BITS] = {0}; /* 1 + an index into `distinct` */
    uint32_t n = 0;
    FOR_EACH_CELL(column, ((row_set){NULL, 0, n_rows}), {
        uint64_t key = value_to_key(value, type), at = key * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS);
        if (value_is_missing(value, type)) {
            ranks[i] = NAN;
            continue;
        }
        while (numbers[at] && distinct[numbers[at] - 1].key != key)
            at = (at + 1) % (1 << HASH_BITS);
        if (!numbers[at]) {
            if (n == FEW_VALUES) return;
            distinct[n] = (item){key, (uint32_t)i, n};
            numbers[at] = (uint16_t)++n;
        }
        ranks[i] = (float)(numbers[at] - 1);
    });
    float rank_of[FEW_VALUES];
    sort_items(distinct, distinct + FEW_VALUES, n);
    for (uint32_t rank = 0; rank < n; rank++) rank_of[distinct[rank].tag] = (float)rank;
    for (int64_t i = 0; i < n_rows; i++)
        ranks[i] = isnan(ranks[i]) ? NAN : rank_of[(int32_t)ranks[i]];
    *n_ranks = n;
}

/* Ranks a column by sorting it, and leaves its distinct values first in `items`. */
static int64_t rank_many(const fs_column *column, int64_t n_rows, float *ranks, item *items) {
    int64_t n = 0, n_ranks = 0;
    FOR_EACH_CELL(column, ((row_set){NULL, 0, n_rows}), {
        ranks[i] = NAN;
        items[n] = (item){value_to_key(value, type), (uint32_t)i, 0};
        n += !value_is_missing(value, type);
    });
    sort_items(items, items + n_rows, n);
    for (int64_t i = 0; i < n; i++) {
        item next = items[i];
        n_ranks += !n_ranks || next.key != items[n_ranks - 1].key;
        items[n_ranks - 1] = next;
        ranks[next.position] = (float)(n_ranks - 1);
    }
    return n_ranks;
}

typedef struct {
    fs_table *table;
    const fs_host *host;
    int32_t n_threads;
    _Atomic bool *inexact; /* per column: float32 does not hold it */
    bool *tied;            /* per column: has_heavy_ties */
    _Atomic int32_t next_column;
    _Atomic fs_status status;
} preparation;

static bool should_stop(preparation *p, int64_t *work, int64_t cells) {
    if (ask_host(p->host, work, cells) != FS_OK) p->status = FS_CANCELLED;
    return p->status != FS_OK;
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
            float *out = (float *)cell_address(&table->columns[j].cells, first);
            bool inexact = false;
            FOR_EACH_CELL(&table->columns[j].source, rows, {
                double x = value_to_double(value, type);
                out[i * width] = (float)x;
                if (type != FS_FLOAT32)
                    inexact |=
                        is_float_type(type) ? (float)x < x || (float)x > x : fabs(x) > 0x1p22;
            });
            if (inexact) p->inexact[j] = true;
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
    for (int64_t i = 0; i < n_rows; i++) *(float *)cell_address(&column->cells, i) = ranks[i];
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

static fs_status make_copy(preparation *p) {
    fs_table *table = p->table;
    int32_t width = table->n_columns - table->n_categorical, n_in_place = 0;
    bool needed = false;
    for (int32_t j = 0; j < table->n_columns; j++) {
        const fs_column *source = &table->columns[j].source;
        if (source->n_levels) continue;
        n_in_place = MAX(n_in_place, table->columns[j].n_adjacent);
        p->inexact[j] = source->type == FS_TIME; /* its copy would not tell what is missing */
        p->tied[j] = type_size(source->type) > 1 && has_heavy_ties(source, table->n_rows);
        needed |= p->tied[j] || source->swapped || source->type == FS_FLOAT16 ||
                  is_wide_type(source->type);
    }
    if (!needed && n_in_place == width) return FS_OK;
    size_t row_bytes = (size_t)width * sizeof(float);
    if (!(table->copy = malloc((size_t)table->n_rows * row_bytes))) return FS_NO_MEMORY;
    for (int32_t j = 0, place = 0; j < table->n_columns; j++)
        if (!table->columns[j].source.n_levels)
            table->columns[j].cells =
                (fs_column){table->copy + place++, (int64_t)row_bytes, FS_FLOAT32};
    run_tasks(p->host, copy_rows, p, p->n_threads);
    TRY(p->status);
    run_tasks(p->host, rank_columns, p, p->n_threads);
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

fs_status fs_table_prepare(const fs_table *source, const fs_host *host, fs_table **out) {
    if (!source || !out) return FS_BAD_ARGUMENT;
    if (is_sparse(source)) return prepare_sparse(source, out);
    size_t n = (size_t)source->n_columns;
    preparation p = {allocate_table(source->n_columns, source->n_rows), host ? host : &(fs_host){0},
                     .inexact = calloc(n, sizeof *p.inexact), .tied = calloc(n, sizeof *p.tied)};
    p.n_threads = threads_for(p.host, source->n_rows * source->n_columns, MIN_CELLS_PER_THREAD);
    for (size_t j = 0; p.table && j < n; j++)
        p.table->columns[j] = (table_column){source->columns[j].source, source->columns[j].source};
    if (p.table) {
        p.table->n_categorical = source->n_categorical;
        link_columns(p.table);
    }
    fs_status status = p.table && p.inexact && p.tied ? make_copy(&p) : FS_NO_MEMORY;
    free((void *)p.inexact);
    free(p.tied);
    if (status == FS_OK)
        *out = p.table;
    else
        fs_table_free(p.table);
    return status;
}
