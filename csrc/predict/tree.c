/* The public calls on a finished tree. */
#include <stdlib.h>

#include "predict/walk.h"
#include "table/table.h"

void fs_tree_free(fs_tree *tree) {
    if (tree) free_walker(tree->walker);
    free(tree);
}

int64_t fs_tree_size(const fs_tree *tree) { return tree ? tree->n_nodes : 0; }

fs_status fs_tree_describe(const fs_tree *tree, int64_t index, fs_tree_node *node) {
    if (!tree || !node || index < 0 || index >= tree->n_nodes) return FS_BAD_ARGUMENT;
    *node =
        (fs_tree_node){tree->left[index],
                       tree->right[index],
                       {tree->n_samples[index], tree->weight[index], tree->impurity[index],
                        .n_values = (int32_t)tree->n_values, tree->value + index * tree->n_values},
                       split_at(tree, index)};
    return FS_OK;
}

/* Evenly spaced columns of one type are walked as a matrix, which is quicker. */
static walk_rows rows_of(const fs_table *table, fs_column *columns) {
    walk_rows rows = {is_sparse(table) ? &table->sparse : NULL, NULL, table->columns->cells,
                      .n_rows = table->n_rows, table->n_columns};
    for (int32_t j = 0; !rows.sparse && j < table->n_columns; j++) {
        const fs_column c = columns[j] = table->columns[j].cells;
        const int64_t offset = (int64_t)((uintptr_t)c.data - (uintptr_t)rows.first.data);
        if (j == 1) rows.column_stride = offset;
        if ((uint64_t)offset != (uint64_t)j * (uint64_t)rows.column_stride ||
            c.type != rows.first.type || c.stride != rows.first.stride ||
            c.swapped != rows.first.swapped)
            rows.columns = columns;
    }
    return rows;
}

/* Writes `leaves`, or without those, `values`. */
static fs_status walk_table(const fs_tree *tree, const fs_table *table, const fs_host *host,
                            int64_t *leaves, double *values) {
    if (!tree || !table || !(leaves || values)) return FS_BAD_ARGUMENT;
    if (table->n_columns != tree->n_features) return FS_WRONG_TABLE;
    const walker *w = walker_of(tree);
    fs_column *columns =
        w ? malloc((size_t)(is_sparse(table) ? 1 : table->n_columns) * sizeof *columns) : NULL;
    if (!columns) return FS_NO_MEMORY;
    const walk_rows rows = rows_of(table, columns);
    const fs_host none = {0};
    if (values) memset(values, 0, (size_t)(table->n_rows * tree->n_values) * sizeof *values);
    const tree_values sums = {tree->n_values, values};
    const fs_status status = leaves ? find_leaves(w, &rows, host ? host : &none, leaves)
                                    : sum_values(&w, 1, &rows, host ? host : &none, &sums);
    free(columns);
    return status;
}

fs_status fs_tree_apply(const fs_tree *tree, const fs_table *table, const fs_host *host,
                        int64_t *leaves) {
    return walk_table(tree, table, host, leaves, NULL);
}

fs_status fs_tree_predict(const fs_tree *tree, const fs_table *table, const fs_host *host,
                          double *values) {
    return walk_table(tree, table, host, NULL, values);
}
