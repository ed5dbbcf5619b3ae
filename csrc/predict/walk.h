/* Sending rows down trees. */
#pragma once

#include "tree/nodes.h"

/* The rows to send: a sparse matrix, a list of columns, or else a matrix. */
typedef struct {
    const fs_sparse *sparse;
    const fs_column *columns;
    fs_column first; /* of a matrix, whose other columns follow at `column_stride` bytes */
    int64_t column_stride;
    int64_t n_rows;
    int32_t n_columns;
    int64_t start; /* the first of those rows */
    /* Optional, beside `columns`: for each, NULL or a mask of cells that count as missing. */
    const uint8_t *const *masks;
} walk_rows;

static inline fs_column column_of_rows(const walk_rows *rows, uint32_t feature) {
    if (rows->sparse) return rows->sparse->values;
    if (rows->columns) return rows->columns[feature];
    fs_column column = rows->first;
    column.data = (const char *)column.data + feature * rows->column_stride;
    return column;
}

typedef struct walker walker;

/* A valid tree, laid out for walking; NULL without memory. It does not refer to the tree. */
walker *new_walker(const fs_tree *tree);
void free_walker(walker *w);

/* Sets the byte of each feature that the tree splits. */
void mark_features(const walker *w, uint8_t *marks);

/* The same, but the tree owns it. Any thread may be the first to ask. */
const walker *walker_of(const fs_tree *tree);

/* Writes the leaf that each row reaches. */
fs_status find_leaves(const walker *w, const walk_rows *rows, const fs_host *executor,
                      int64_t *leaves);

typedef struct {
    int64_t width;
    double *sums; /* `width` per row, or `n_outputs` */
    /* If over 1, the trees have one value each, and take turns among so many sums. */
    int64_t n_outputs, first_output;
} tree_values;

/* Adds to each row's sums the values of its leaves, tree by tree in order. */
fs_status sum_values(const walker *const *walkers, int64_t n_trees, const walk_rows *rows,
                     const fs_host *executor, const tree_values *values);
