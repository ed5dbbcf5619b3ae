/* The fields of a table. */
#pragma once

#include "table/cells.h"

typedef struct {
    fs_column cells;       /* what searches read */
    fs_column source;      /* the caller's column, of which `cells` may be a copy */
    uint32_t *row_of_rank; /* if the copy holds ranks: for each, a row of `source` that has it */
    /* How many columns from this one on lie side by side in memory, so one load can take them. */
    int32_t n_adjacent;
    int32_t run; /* the same for all those columns, and for no others */
    /* The end of the last row of those columns. A load may run past them, up to here. */
    uintptr_t end;
} table_column;

/* Where a sparse matrix stores a value. */
typedef struct {
    uint32_t row, offset; /* the second, among that row's values */
} stored_place;

struct fs_table {
    int64_t n_rows;
    int32_t n_columns, n_categorical;
    bool has_wide;    /* some numeric column's cells have a wide type */
    fs_sparse sparse; /* if `row_starts` is set, and then `columns` has only its values */
    /* If it is also prepared: its places column by column, and where each column's start. Owned. */
    stored_place *places;
    int64_t *column_starts;
    char *copy; /* owned, or NULL */
    table_column columns[];
};

/* A table whose columns are still to be filled, or NULL. */
fs_table *allocate_table(int32_t n_columns, int64_t n_rows);

/* Fills in which columns are adjacent. */
void link_columns(fs_table *table);

static inline bool is_valid_column(const fs_column *column) {
    return column && column->data && (unsigned)column->type <= FS_FLOAT64 &&
           column->n_levels >= 0 && column->n_levels < INT32_MAX;
}

static inline bool is_sparse(const fs_table *table) { return table->sparse.row_starts; }

static inline fs_value read_stored(const fs_table *table, stored_place place) {
    return read_cell(&table->sparse.values, table->sparse.row_starts[place.row] + place.offset);
}

/* Fills `places` and `column_starts`. */
fs_status index_columns(fs_table *table);

static inline const table_column *column_of(const fs_table *table, int32_t feature) {
    return &table->columns[is_sparse(table) ? 0 : feature];
}
