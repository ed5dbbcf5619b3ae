/* Predicting with many small trees, without walking them.
 *
 * A block's cells become *codes*: each one's place among the thresholds that any tree has for its
 * feature, or else its level. Those become *planes* of a byte per row. Every node of every tree
 * then tests a whole plane at once, so no load depends on another. */
#pragma once

#include "predict/walker.h"

enum { SHALLOW_ROWS = 256, MOST_SHALLOW_LEAVES = 256, CUTS_PER_PLANE = 254, SETS_PER_PLANE = 7 };

/* A feature, and the planes that are made from it. */
typedef struct {
    uint32_t feature;
    bool has_levels;
    int32_t n_codes;   /* of present cells; a missing one has this as its code */
    int64_t first_cut; /* its thresholds rise, and infinities pad them to a power of two, less 1 */
    int32_t first_plane, n_planes;
} shallow_source;

typedef struct {
    int64_t start; /* the code that the plane counts from, or with levels, its table's place */
    bool missing_is_high;
} shallow_plane;

/* A row's leaf starts as 0. Node by node in preorder, it moves from `low_leaf` to `high_leaf` if
 * its byte of the plane, under the mask, exceeds the cut. Each is four copies of one byte. */
typedef struct {
    uint32_t plane, mask, cut, low_leaf, high_leaf;
} shallow_node;

typedef struct {
    const walker *walker;
    int64_t first_node, first_leaf;
    bool has_masks;
} shallow_tree;

typedef struct shallow_forest {
    int64_t n_trees, n_sources, n_planes;
    shallow_tree *trees; /* and one more, for the ends */
    shallow_node *nodes;
    int32_t *outcomes; /* per leaf */
    double *values;    /* per leaf, its first */
    shallow_source *sources;
    shallow_plane *planes;
    double *cuts;
    uint8_t *tables; /* per level, a bit for each of a plane's sets */
} shallow_forest;

/* Leaves `*out` NULL if walking the trees would be quicker, or they have rules that it lacks. */
fs_status new_shallow_forest(const walker *const *walkers, int64_t n_trees, shallow_forest **out);
void free_shallow_forest(shallow_forest *forest);

/* As `sum_values`, for rows that are neither sparse nor masked. */
fs_status sum_shallow_values(const shallow_forest *forest, const walk_rows *rows, fs_isa isa,
                             const fs_host *executor, const tree_values *values);
