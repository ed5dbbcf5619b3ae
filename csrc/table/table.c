#include "table/table.h"

#include <stdlib.h>

#include "table/binned.h"

static bool follows(const fs_column *a, const fs_column *b) {
    return a->type == b->type && a->stride == b->stride && !a->swapped && !b->swapped &&
           (uintptr_t)b->data - (uintptr_t)a->data == (uintptr_t)type_size(a->type);
}

/* Fills in which columns are adjacent. */
static void link_columns(fs_table *table) {
    const table_column *next = NULL;
    for (int32_t j = table->n_columns - 1; j >= 0; j--) {
        table_column *column = &table->columns[j];
        const fs_column *cells = &column->cells;
        if (cells->n_levels) continue;
        bool joined = next && follows(cells, &next->cells);
        uintptr_t last = (uintptr_t)cell_address(cells, cells->stride < 0 ? 0 : table->n_rows - 1);
        column->n_adjacent = joined ? next->n_adjacent + 1 : 1;
        column->run = joined ? next->run : j;
        column->end = joined ? next->end : last + (uintptr_t)type_size(cells->type);
        next = column;
    }
}

static fs_table *allocate_table(int32_t n_columns, int64_t n_rows) {
    fs_table *table = malloc(sizeof *table + (size_t)n_columns * sizeof(table_column));
    if (table) *table = (fs_table){.n_rows = n_rows, .n_columns = n_columns};
    return table;
}

fs_status fs_table_new(const fs_column *columns, int32_t n_columns, int64_t n_rows,
                       fs_table **out) {
    if (!out || !columns || n_columns < 1 || n_rows < 1 || n_rows > FS_MAX_ROWS)
        return FS_BAD_ARGUMENT;
    for (int32_t j = 0; j < n_columns; j++)
        if (!is_valid_column(&columns[j])) return FS_BAD_COLUMN;
    fs_table *table = allocate_table(n_columns, n_rows);
    if (!table) return FS_NO_MEMORY;
    for (int32_t j = 0; j < n_columns; j++) {
        table->columns[j] = (table_column){columns[j]};
        table->n_categorical += columns[j].n_levels > 0;
    }
    link_columns(table);
    *out = table;
    return FS_OK;
}

static bool is_valid_sparse(const fs_sparse *m, int32_t n_columns, int64_t n_rows) {
    if (!m || !m->row_starts || !m->columns || !is_valid_column(&m->values) || m->values.n_levels)
        return false;
    /* Columns may fall only where a row starts. One long loop counts all falls, in vectors. */
    const int64_t first = m->row_starts[0], last = m->row_starts[n_rows];
    const int32_t *columns = m->columns;
    int64_t n_falls = 0;
    if (first < 0 || last > m->n_values) return false;
    for (int64_t row = 0; row < n_rows; row++) {
        int64_t start = m->row_starts[row], end = m->row_starts[row + 1];
        if (end < start || end > last) return false;
        if (start == end) continue;
        if (columns[start] < 0 || columns[end - 1] >= n_columns) return false;
        n_falls -= start > first && columns[start] <= columns[start - 1];
    }
    for (int64_t at = first + 1; at < last; at++) n_falls += columns[at] <= columns[at - 1];
    return n_falls == 0;
}

fs_status fs_table_new_sparse(const fs_sparse *matrix, int32_t n_columns, int64_t n_rows,
                              fs_table **out) {
    if (!out || n_columns < 1 || n_rows < 1 || n_rows > FS_MAX_ROWS) return FS_BAD_ARGUMENT;
    if (!is_valid_sparse(matrix, n_columns, n_rows)) return FS_BAD_COLUMN;
    fs_table *table = allocate_table(1, n_rows);
    if (!table) return FS_NO_MEMORY;
    table->n_columns = n_columns;
    table->sparse = *matrix;
    table->columns[0] = (table_column){matrix->values};
    *out = table;
    return FS_OK;
}

fs_table *plain_copy(const fs_table *source) {
    const int32_t n = is_sparse(source) ? 1 : source->n_columns;
    fs_table *table = allocate_table(n, source->n_rows);
    if (!table) return NULL;
    *table = (fs_table){source->n_rows, source->n_columns, source->n_categorical, source->sparse};
    memcpy(table->columns, source->columns, (size_t)n * sizeof(table_column));
    return table;
}

fs_status index_columns(fs_table *table) {
    const int64_t *rows = table->sparse.row_starts, n_columns = table->n_columns;
    const int32_t *columns = table->sparse.columns;
    int64_t *starts = table->column_starts = calloc((size_t)n_columns + 2, sizeof *starts);
    table->places = malloc((size_t)(rows[table->n_rows] + 1) * sizeof *table->places);
    if (!starts || !table->places) return FS_NO_MEMORY;
    /* Each count is kept two entries late. Filling a column then moves its entry on to the next
     * column's start.
     */
    for (int64_t at = rows[0]; at < rows[table->n_rows]; at++) starts[columns[at] + 2]++;
    for (int64_t j = 0; j < n_columns; j++) starts[j + 2] += starts[j + 1];
    for (int64_t row = 0; row < table->n_rows; row++)
        for (int64_t at = rows[row]; at < rows[row + 1]; at++)
            table->places[starts[columns[at] + 1]++] =
                (stored_place){(uint32_t)row, (uint32_t)(at - rows[row])};
    return FS_OK;
}

void fs_table_free(fs_table *table) {
    if (!table) return;
    for (int32_t j = 0; table->ranked && j < table->n_columns; j++) free(table->ranked[j].memory);
    free_binned(table->binned, table->n_columns);
    free(table->places);
    free(table->column_starts);
    free(table->ranked);
    free(table);
}
