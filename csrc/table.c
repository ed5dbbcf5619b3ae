#include "table.h"

#include <stdlib.h>

static bool follows(const fs_column *a, const fs_column *b) {
    return a->type == b->type && a->stride == b->stride && !a->swapped && !b->swapped &&
           (uintptr_t)b->data - (uintptr_t)a->data == (uintptr_t)type_size(a->type);
}

fs_status fs_table_new(const fs_column *columns, int32_t n_columns, int64_t n_rows,
                       fs_table **out) {
    if (!out || !columns || n_columns < 1 || n_rows < 1 || n_rows > FS_MAX_ROWS)
        return FS_BAD_ARGUMENT;
    for (int32_t j = 0; j < n_columns; j++)
        if (!is_valid_column(&columns[j])) return FS_BAD_ARGUMENT;
    fs_table *table = malloc(sizeof *table + (size_t)n_columns * sizeof(table_column));
    if (!table) return FS_NO_MEMORY;
    *table = (fs_table){.n_rows = n_rows, .n_columns = n_columns};
    for (int32_t j = n_columns - 1; j >= 0; j--) {
        bool joined = j + 1 < n_columns && follows(&columns[j], &columns[j + 1]);
        table->columns[j] =
            (table_column){columns[j], joined ? table->columns[j + 1].n_adjacent + 1 : 1};
    }
    *out = table;
    return FS_OK;
}

void fs_table_free(fs_table *table) { free(table); }
