/* A finished tree's nodes. */
#ifndef FS_NODES_H
#define FS_NODES_H

#include "fastsplit.h"

/* One entry per node, in preorder. A leaf has -1 for its children and feature. */
typedef struct {
    union {
        struct {
            int32_t *left, *right, *feature;
            uint8_t *rule;
            double *threshold;
            int64_t *limit; /* the bits of fs_split.limit */
            uint8_t *missing_left, *exact;
            int64_t *n_rows;
            double *weight, *impurity, *gain;
            float *narrow;       /* a threshold that divides the rows alike as floats, or NaN */
            uint8_t *precision;  /* how many bits of the threshold are worth printing; 0 for all */
            double *values;      /* `n_values` apiece. Labels index them. */
            int64_t *level_ends; /* two apiece: where its left and its right `levels` end */
            int32_t *levels;
        };
        void *each[17];
    };
    int64_t n_values, n_levels;
    int32_t wants_lower; /* under a rule without a limit, `limit` is to get fs_split.lower */
} tree_arrays;

/* How a feature's cells stand for its values, which decides the rules that suit it. */
typedef enum { AS_NUMBERS, AS_TICKS, AS_CODES, AS_RANKS } cell_meaning;

/* The features whose cells are not AS_NUMBERS, in rising order. */
typedef struct {
    const int32_t *indices, *meanings, *n_levels;
    int32_t count;
} coded_features;

/* What keeps arrays of the right lengths from being a tree that is safe to use, or NULL. */
const char *find_fault(const tree_arrays *tree, int64_t n_nodes, int32_t n_features,
                       const coded_features *coded);

#endif
