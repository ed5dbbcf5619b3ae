#include "table/each_column.h"

#include <stdatomic.h>

enum {
    MOST_COPIED_COLUMNS = 16, /* a cache line of a row-major table */
    MOST_COPIED_BYTES = 1 << 23,
    MIN_CELLS_PER_THREAD = 1 << 16
};

typedef struct {
    const fs_table *table;
    const fs_host *executor;
    column_step step;
    void *context;
    int32_t group_size;
    _Atomic int64_t next_column;
    _Atomic fs_status status;
} preparation;

/* Copies some columns side by side, a few rows at a time, so that the table is read only once. */
static void copy_columns(const table_column *columns, const fs_column *copies, int32_t n,
                         int64_t n_rows) {
    for (int64_t start = 0; start < n_rows; start += 64)
        for (int32_t k = 0; k < n; k++) {
            const fs_column from = columns[k].cells;
            char *to = (char *)copies[k].data;
            const int64_t end = from.n_levels ? 0 : MIN(start + 64, n_rows);
            WITH_SIZE(from.type, _Pragma("GCC unroll 4") for (int64_t i = start; i < end; i++)
                                     memcpy(to + i * size, cell_address(&from, i), (size_t)size));
        }
}

static fs_status prepare_group(const preparation *p, int32_t first, ranking_room *room,
                               int64_t *work) {
    const fs_table *table = p->table;
    const table_column *columns = table->columns + first;
    const int32_t n = MIN(p->group_size, table->n_columns - first);
    fs_column copies[MOST_COPIED_COLUMNS];
    int64_t starts[MOST_COPIED_COLUMNS + 1] = {0};
    /* An odd number of cache lines apart, so that the copies do not compete for the cache. */
    for (int32_t k = 0; k < n; k++)
        starts[k + 1] =
            starts[k] + ((table->n_rows * type_size(columns[k].cells.type) / 64 + 1) | 1) * 64;
    char *memory = RESERVE(room->copies, char, starts[n]);
    if (!memory) return FS_NO_MEMORY;
    for (int32_t k = 0; k < n; k++) {
        const fs_column *from = &columns[k].cells;
        copies[k] =
            (fs_column){memory + starts[k], type_size(from->type), from->type, from->swapped};
    }
    copy_columns(columns, copies, n, table->n_rows);
    for (int32_t k = 0; k < n; k++) {
        if (columns[k].cells.n_levels) continue;
        TRY(p->step(p->context, first + k, &copies[k], room));
        TRY(poll_cancelled(p->executor, work, 16 * table->n_rows));
    }
    return FS_OK;
}

static void prepare_groups(void *argument, int32_t index) {
    (void)index;
    preparation *p = argument;
    ranking_room room = {0};
    for (int64_t first, work = 0;
         p->status == FS_OK &&
         (first = atomic_fetch_add(&p->next_column, p->group_size)) < p->table->n_columns;) {
        fs_status status = prepare_group(p, (int32_t)first, &room, &work);
        if (status != FS_OK) p->status = status;
    }
    free_buffers(&room, sizeof room);
}

fs_status for_each_column(const fs_table *table, const fs_host *executor, column_step step,
                          void *context) {
    const int32_t n_columns = table->n_columns;
    const int32_t n_threads =
        threads_for(executor, table->n_rows * n_columns, MIN_CELLS_PER_THREAD);
    const int64_t fitting =
        MOST_COPIED_BYTES / (table->n_rows * type_size(table->columns->cells.type));
    const int64_t share = n_threads > 1 ? n_columns / (2 * n_threads) : n_columns;
    preparation p = {table, executor, step, context,
                     (int32_t)CLAMP(MIN(fitting, share), 1, MOST_COPIED_COLUMNS)};
    run_tasks(executor, prepare_groups, &p, n_threads);
    return p.status;
}
