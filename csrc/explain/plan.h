/* What SHAP needs to know of some trees, whatever the rows. */
#pragma once

#include "explain/shap.h"

enum { MOST_POINTS = 24, MOST_OUTPUTS = 16, LEVELS_IN_MASK = 64 };

typedef enum { BY_THRESHOLD, BY_LIMIT, BY_MASK, BY_LEVELS } fork_test;

/* An inner node. Each pair has the left side first. */
typedef struct {
    union {
        double threshold; /* of a limit, the nearest double */
        uint64_t mask;    /* the levels on the side that does not take missing values */
    };
    double left_share; /* of the node's weight */
    double kept[2];    /* the product of this feature's shares, from the root to each child */
    int32_t node, slot, depth;
    /* Twice the depth of the last node above with this feature, plus the side taken there; or -1 */
    int64_t earlier;
    int32_t leaves[2]; /* each child's node, or -1 if it is not a leaf */
    uint8_t side;      /* of its parent */
    uint8_t test, missing_left;
} fork_plan;

typedef struct {
    const fs_tree *tree;
    const fork_plan *forks; /* in preorder */
    int64_t n_forks, depth;
    int64_t first_output;
    int32_t n_points;
    const double *rule; /* the points, and then their weights */
    /* How many of each one pass over the tree takes. A deep tree takes few, to bound its stacks. */
    int32_t points_at_once, outputs_at_once;
} tree_plan;

/* The features that the trees use are numbered, as slots. */
typedef struct {
    int32_t feature;
    bool has_masks;
} slot_plan;

typedef struct {
    tree_plan *trees;
    int64_t n_trees, n_forks;
    fork_plan *forks;
    slot_plan *slots;
    int32_t n_slots;
    double **rules; /* by number of points, or NULL */
    int32_t n_rules;
    /* There are two shares that add up to 1, so the first's values are minus the second's. */
    bool mirrors;
} shap_plan;

/* Also adds to the request's `base`. The plan must be freed even if this fails. */
fs_status make_shap_plan(const shap_request *request, int32_t n_features, shap_plan *plan);
void free_shap_plan(shap_plan *plan);

/* The vectors that a pass keeps for each level of a tree: four for the sides that the rows take,
 * and for each point a chance and each output's mean. */
static inline int64_t vectors_per_level(const tree_plan *tree) {
    return 4 + tree->points_at_once * (1 + tree->outputs_at_once);
}

/* The side of a split on levels that does not take missing values. */
static inline const int32_t *listed_levels(const fs_split *split, int32_t *count) {
    *count = split->missing_left ? split->n_right_levels : split->n_left_levels;
    return split->levels + (split->missing_left ? split->n_left_levels : 0);
}
