/* Grows a regression tree in one call, prints its rules, and predicts new rows with it. */
#include <fastsplit.h>
#include <stdio.h>
#include <stdlib.h>

static void check(fs_status status) {
    if (status == FS_OK) return;
    fprintf(stderr, "whole_tree: %s\n", fs_status_message(status));
    exit(EXIT_FAILURE);
}

/* The table refers to `X`, which must outlive it. */
static fs_table *table_of(double X[][2], int64_t n_rows) {
    const fs_column columns[] = {{.data = &X[0][0], .stride = sizeof *X, .type = FS_FLOAT64},
                                 {.data = &X[0][1], .stride = sizeof *X, .type = FS_FLOAT64}};
    fs_table *table;
    check(fs_table_new(columns, 2, n_rows, &table));
    return table;
}

int main(void) {
    double X[][2] = {{30, 1}, {45, 2}, {50, 9}, {80, 1}, {95, 8}, {120, 3}},
           new_X[][2] = {{40, 5}, {100, 2}};
    const double prices[] = {100, 110, 90, 250, 180, 270};
    fs_table *table = table_of(X, 6), *new_rows = table_of(new_X, 2);
    const fs_column y = {.data = prices, .stride = sizeof *prices, .type = FS_FLOAT64};
    const fs_objective objective = {.size = sizeof objective,
                                    .criterion = FS_SQUARED_ERROR,
                                    .n_rows = 6,
                                    .targets = &y,
                                    .n_targets = 1};
    const fs_growth growth = {.size = sizeof growth, .max_leaves = 3};
    fs_node *scratch = fs_node_new(FS_AVX512);
    fs_tree *tree;
    check(scratch ? fs_tree_grow(scratch, table, &objective, &growth, &tree) : FS_NO_MEMORY);

    for (int64_t i = 0; i < fs_tree_size(tree); i++) {
        fs_tree_node node;
        int32_t is_left;
        check(fs_tree_describe(tree, i, &node));
        if (node.left < 0) continue;
        check(fs_goes_left(new_rows, &node.split, 0, &is_left));
        printf("x[%d] <= %g is %s for the first new row\n", node.split.feature,
               node.split.threshold, is_left ? "true" : "false");
    }
    double predicted[2];
    check(fs_tree_predict(tree, new_rows, NULL, predicted));
    printf("predicted %g and %g\n", predicted[0], predicted[1]);

    fs_tree_free(tree);
    fs_node_free(scratch);
    fs_table_free(new_rows);
    fs_table_free(table);
}
