/* Growing a tree. It searches and divides nodes through the public interface alone. */
#ifndef FS_GROW_H
#define FS_GROW_H

#include "fastsplit.h"

typedef struct {
    int64_t max_depth, min_rows_split;
    int64_t max_leaves;       /* if positive, the nodes that gain most are split first */
    double min_gain;          /* of the node itself */
    double min_weighted_gain; /* times the node's share of the weight */
    int32_t max_features;     /* if positive, each node draws this many, in random order */
    uint64_t seed;
    fs_isa isa;
    fs_route route;
    fs_host host;
    int32_t random; /* these two are as in fs_search */
    const int8_t *monotone;
    const fs_column *columns; /* the table's, for their types; a sparse one has just one */
    int32_t n_columns;
} growth_options;

/* One entry per node, in preorder, and zero to begin with. A leaf has -1 for its children and
 * feature. */
typedef struct {
    int32_t *left, *right, *feature;
    double *threshold;
    uint8_t *rule, *missing_left, *exact;
    int64_t *limit;      /* the bits of fs_split.limit */
    int64_t *level_ends; /* two apiece: where in `levels` its left levels end, and its right ones */
    int32_t *levels;
    int64_t *n_rows;
    double *weight, *impurity, *gain;
    float *narrow; /* a threshold that divides the node's rows alike once they are floats, or NaN */
    double *values; /* `n_values` apiece. Labels index them. */
    int64_t n_values, n_levels;
    int32_t wants_lower; /* under a rule without a limit, `limit` is to get fs_split.lower */
} tree_arrays;

typedef struct grown_tree grown_tree;

/* Class labels must be codes. The caller frees `*tree`, whatever the status. */
fs_status grow_tree(const fs_table *table, int32_t n_features, const fs_objective *objective,
                    const growth_options *options, grown_tree **tree);

int64_t count_nodes(const grown_tree *tree);

/* At least as many as `export_tree` writes. */
int64_t count_levels(const grown_tree *tree);
fs_status export_tree(const grown_tree *tree, const tree_arrays *out);
void free_tree(grown_tree *tree);

#endif
