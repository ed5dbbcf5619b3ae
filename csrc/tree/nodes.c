#include "tree/nodes.h"

#include <stdlib.h>

fs_tree *new_tree(int64_t n_nodes, int64_t n_values, int64_t n_levels, bool plain) {
    const fs_tree sizes = {.n_nodes = n_nodes, n_values, n_levels};
    int64_t starts[N_NODE_FIELDS + 1] = {sizeof sizes};
    for (int i = 0; i < N_NODE_FIELDS; i++) {
        const bool is_special =
            NODE_FIELDS[i].length == PER_SPECIAL_NODE || NODE_FIELDS[i].length == PER_SPECIAL_SIDE;
        starts[i + 1] =
            starts[i] + (plain && is_special
                             ? 0
                             : (field_size(&sizes, i) * NODE_FIELDS[i].item_size + 7) / 8 * 8);
    }
    fs_tree *tree = calloc(1, (size_t)starts[N_NODE_FIELDS]);
    if (!tree) return NULL;
    memcpy(tree, &sizes, sizeof sizes);
    tree->n_bytes = starts[N_NODE_FIELDS];
    for (int i = 0; i < N_NODE_FIELDS; i++)
        if (starts[i + 1] > starts[i]) *field_of(tree, i) = (char *)tree + starts[i];
    return tree;
}

fs_split split_at(const fs_tree *tree, int64_t node) {
    fs_split split = {tree->rule[node],      tree->feature[node],      tree->missing_left[node],
                      tree->threshold[node], .gain = tree->gain[node], .exact = tree->exact[node]};
    if (tree->limit) split.limit.integer = split.lower.integer = tree->limit[node];
    if (split.rule != FS_LEVELS) return split;
    const int64_t *ends = tree->level_ends + 2 * node, start = node ? ends[-1] : 0;
    split.levels = tree->levels + start;
    split.n_left_levels = (int32_t)(ends[0] - start);
    split.n_right_levels = (int32_t)(ends[1] - ends[0]);
    return split;
}
