/* Prints what a caller of the C interface sees. It builds against the first header too. */
#include <fastsplit.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define SHOW(call) puts(fs_status_message(call))

int main(void) {
    const double x[] = {1, 2, 3, 4}, y[] = {-5, -5, 7, 7};
    const fs_column column = {x, 8, FS_FLOAT64}, target = {y, 8, FS_FLOAT64};
    struct {
        fs_objective known;
        char after[256]; /* a newer library must not read this */
    } memory;
    memset(&memory, 0xff, sizeof memory);
    fs_objective *objective = &memory.known;
    *objective = (fs_objective){sizeof *objective, FS_SQUARED_ERROR, 4, &target, 1};
    fs_table *table;
    fs_node *node = fs_node_new(FS_AVX512);
    fs_split split;
    const int8_t rising = 1;
    if (fs_interface_version() != FS_INTERFACE_VERSION || fs_table_new(&column, 1, 4, &table) ||
        fs_node_set(node, objective, NULL, 0, NULL))
        return 1;
    const double bounds[][2] = {{0, 0}, {-9, 9}, {0, 9}, {-0.0, 0}, {-9, 6}};
    for (int i = 0; i < 5; i++) {
        fs_search search = {sizeof search, .monotone = &rising, bounds[i][0], bounds[i][1]};
        if (fs_node_search(node, table, &search, &split)) return 1;
        printf("%g\n", split.rule == FS_NO_SPLIT ? NAN : split.threshold);
    }
#ifdef FS_MAX_CONVEX_SUMS
    fs_tree *tree;
    fs_table *short_table, *wide_table;
    int64_t leaves[4];
    if (fs_table_new(&column, 1, 3, &short_table) ||
        fs_table_new((fs_column[]){column, column}, 2, 4, &wide_table))
        return 1;
    SHOW(fs_table_new(&(fs_column){NULL}, 1, 4, &table));
    SHOW(fs_node_search(node, table, &(fs_search){0}, &split));
    SHOW(fs_node_search(node, short_table, &(fs_search){sizeof(fs_search)}, &split));
    SHOW(fs_node_search(node, table, &(fs_search){sizeof(fs_search), .monotone = &rising, 2, 1},
                        &split));
    SHOW(fs_tree_grow(node, table, objective, &(fs_growth){sizeof(fs_growth), .max_depth = -1},
                      &tree));
    SHOW(fs_tree_grow(node, table, objective, &(fs_growth){sizeof(fs_growth), (uint32_t[]){4}, 1},
                      &tree));
    SHOW(fs_tree_grow(node, table, objective, &(fs_growth){sizeof(fs_growth), .max_values = 2},
                      &tree));
    SHOW(fs_node_search(node, table, &(fs_search){sizeof(fs_search)}, &split));
    SHOW(fs_tree_grow(node, table, objective, NULL, &tree));
    SHOW(fs_tree_apply(tree, wide_table, NULL, leaves));
    objective->criterion = FS_NEWTON;
    SHOW(fs_node_set(node, objective, NULL, 0, NULL));
    fs_tree_free(tree);
    fs_table_free(short_table);
    fs_table_free(wide_table);
#endif
    fs_node_free(node);
    fs_table_free(table);
}
