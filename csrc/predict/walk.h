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

typedef struct walker walker;

void free_walker(walker *w);

/* A valid tree, laid out for walking. The tree owns it, and any thread may be the first to ask.
 * NULL without memory. */
const walker *walker_of(const fs_tree *tree);

/* Writes the leaf that each row reaches. */
fs_status find_leaves(const walker *w, const walk_rows *rows, const fs_host *executor,
                      int64_t *leaves);

typedef struct {
    const double *const *per_tree; /* each `width` per node */
    int64_t width;
    double *sums; /* `width` per row, or `n_outputs` */
    /* If over 1, the trees have one value each, and take turns among so many sums. */
    int64_t n_outputs, first_output;
} tree_values;

/* Adds to each row's sums the values of its leaves, tree by tree in order. */
fs_status sum_values(const walker *const *walkers, int64_t n_trees, const walk_rows *rows,
                     const fs_host *executor, const tree_values *values);
