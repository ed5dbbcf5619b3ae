/* Taking a node's rule from a tree that was grown before.
 *
 * The rule is evaluated by writing each row's side to a column of 0 and 1, and searching that
 * column. So its gain, the leaf limits and the constraints all mean what they do in any other
 * search. */
#pragma once

#include <stdlib.h>

#include "tree/nodes.h"

typedef struct {
    uint8_t *cells; /* per row. Threads write only those of their own nodes. */
    fs_table *table;
} side_column;

static fs_status open_sides(side_column *sides, int64_t n_rows) {
    if (!(sides->cells = calloc((size_t)n_rows, 1))) return FS_NO_MEMORY;
    return fs_table_new(&(fs_column){sides->cells, 1, FS_UINT8}, 1, n_rows, &sides->table);
}

static void close_sides(side_column *sides) {
    fs_table_free(sides->table);
    free(sides->cells);
}
