/* A table's insides. */
#ifndef FS_TABLE_H
#define FS_TABLE_H

#include "cells.h"

typedef struct {
    fs_column cells;
    /* How many columns from this one on lie side by side in memory, so one load can take them. */
    int32_t n_adjacent;
} table_column;

struct fs_table {
    int64_t n_rows;
    int32_t n_columns;
    table_column columns[];
};

static inline bool is_valid_column(const fs_column *column) {
    return column && column->data && (unsigned)column->type <= FS_FLOAT64;
}

#endif
