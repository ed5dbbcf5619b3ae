/* Checking nodes that come from a file. */
#include "table/cells.h"
#include "tree/nodes.h"

static const char NOT_PREORDER[] = "the nodes are not a tree in preorder";
static const char BAD_LEVELS[] = "a node's levels are out of range";

static int64_t last_below(const fs_tree *tree, int64_t node) {
    while (tree->rule[node] != FS_NO_SPLIT) node = tree->right[node];
    return node;
}

/* The nodes after `node` must be sound. No two left children then share a way down, so checking
 * all nodes takes linear time. */
static const char *fault_in_links(const fs_tree *tree, int64_t node, int64_t n_nodes) {
    const int64_t left = tree->left[node], right = tree->right[node];
    if (tree->rule[node] > FS_LEVELS || tree->missing_left[node] > 1)
        return "a node has an unknown rule";
    if (tree->rule[node] == FS_NO_SPLIT)
        return (left & right & tree->feature[node]) == -1 ? NULL : "a leaf has children";
    if (left != node + 1 || right <= left || right >= n_nodes)
        return "a node's children are out of range or lead in a circle";
    return right == last_below(tree, left) + 1 ? NULL : NOT_PREORDER;
}

static bool suits(fs_rule rule, double threshold, cell_meaning meaning, int32_t n_levels) {
    bool present = rule == FS_PRESENT && threshold == INFINITY;
    switch (meaning) {
    case AS_NUMBERS: return rule != FS_LEVELS;
    case AS_TICKS: return present || rule == FS_INTEGER_THRESHOLD;
    case AS_CODES: return rule == FS_LEVELS;
    default: return present || (rule == FS_THRESHOLD && threshold >= 0 && threshold < n_levels);
    }
}

static const char *fault_in_rule(const fs_tree *tree, int64_t node, int32_t n_features,
                                 const coded_features *coded) {
    const int32_t feature = tree->feature[node];
    const int64_t at = lower_bound(coded->indices, coded->count, feature);
    const bool is_coded = at < coded->count && coded->indices[at] == feature;
    const int32_t n_levels = is_coded ? coded->n_levels[at] : 0;
    if (isnan(tree->threshold[node])) return "a threshold is NaN";
    if (tree->rule[node] != FS_NO_SPLIT) {
        if (feature < 0 || feature >= n_features) return "a node's feature is out of range";
        if (!suits(tree->rule[node], tree->threshold[node],
                   is_coded ? (cell_meaning)coded->meanings[at] : AS_NUMBERS, n_levels))
            return "a node's rule does not suit its feature";
    }
    const int64_t *ends = tree->level_ends + 2 * node, start = node ? ends[-1] : 0;
    if (start < 0 || ends[0] < start || ends[1] < ends[0]) return BAD_LEVELS;
    if (ends[1] > start && tree->rule[node] != FS_LEVELS) return BAD_LEVELS;
    for (int64_t i = start; i < ends[1]; i++)
        if (tree->levels[i] < 0 || tree->levels[i] >= n_levels) return BAD_LEVELS;
    return NULL;
}

const char *find_fault(const fs_tree *tree, int32_t n_features, const coded_features *coded) {
    const int64_t n_nodes = tree->n_nodes;
    const char *fault = tree->level_ends[2 * n_nodes - 1] == tree->n_levels ? NULL : BAD_LEVELS;
    for (int64_t node = n_nodes - 1; !fault && node >= 0; node--)
        if (!(fault = fault_in_links(tree, node, n_nodes)))
            fault = fault_in_rule(tree, node, n_features, coded);
    return fault || last_below(tree, 0) == n_nodes - 1 ? fault : NOT_PREORDER;
}
