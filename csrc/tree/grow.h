/* Growing a tree. It searches and divides nodes through the public interface alone. */
#pragma once

#include <stdbool.h>

#include "tree/nodes.h"

typedef struct {
    int64_t max_depth, min_rows_split;
    int64_t max_leaves;       /* if positive, the nodes that gain most are split first */
    double min_gain;          /* of the node itself */
    double min_weighted_gain; /* times the node's share of the weight */
    int32_t max_features;     /* if positive, each node draws this many, in random order */
    uint64_t seed;
    fs_isa isa;
    fs_route route;
    fs_host executor;
    int32_t random; /* these two are as in fs_search */
    const int8_t *monotone;
    const fs_column *columns; /* the table's, for their types; a sparse one has just one */
    int32_t n_columns;
    const fs_sparse *sparse; /* the table's cells, if it is sparse */
    /* If given, nothing is searched for. The tree takes its rules from this one, which was grown on
     * other cells, and drops those that its own rows leave empty or the limits forbid. */
    const tree_arrays *plan;
    int32_t inexact; /* some column stands in for categories, so no split is known to be the best */
} growth_options;

typedef struct grown_tree grown_tree;

/* Class labels must be codes. The caller frees `*tree`, whatever the status. */
fs_status grow_tree(const fs_table *table, int32_t n_features, const fs_objective *objective,
                    const growth_options *options, grown_tree **tree);

int64_t count_nodes(const grown_tree *tree);
uint32_t routes_taken(const grown_tree *tree);

/* Whether none is on levels or has a limit. `limit` and `level_ends` are then not written. */
bool has_plain_rules(const grown_tree *tree);

/* At least as many as `export_tree` writes. */
int64_t count_levels(const grown_tree *tree);

/* The arrays must be zero to begin with. */
fs_status export_tree(const grown_tree *tree, const tree_arrays *out);
void free_tree(grown_tree *tree);
