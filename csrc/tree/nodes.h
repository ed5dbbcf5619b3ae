/* A finished tree's nodes. */
#pragma once

#include "base/common.h"

/* Each field's name, its type in C and in NumPy, and how many entries it has. Nodes are in
 * preorder, and a leaf has -1 for its children and feature. Python learns the fields from this
 * list. */
#define EACH_NODE_FIELD(FIELD)                                                                     \
    FIELD(left, int32_t, "i4", PER_NODE)                                                           \
    FIELD(right, int32_t, "i4", PER_NODE)                                                          \
    FIELD(feature, int32_t, "i4", PER_NODE)                                                        \
    FIELD(rule, uint8_t, "u1", PER_NODE)                                                           \
    FIELD(threshold, double, "f8", PER_NODE)                                                       \
    /* The bits of fs_split.limit, or under a rule without one, perhaps of fs_split.lower. */      \
    FIELD(limit, int64_t, "i8", PER_SPECIAL_NODE)                                                  \
    FIELD(missing_left, uint8_t, "?", PER_NODE)                                                    \
    FIELD(exact, uint8_t, "?", PER_NODE)                                                           \
    FIELD(n_samples, int64_t, "i8", PER_NODE)                                                      \
    FIELD(weight, double, "f8", PER_NODE)                                                          \
    FIELD(impurity, double, "f8", PER_NODE)                                                        \
    FIELD(gain, double, "f8", PER_NODE)                                                            \
    /* A threshold that divides the training rows alike as floats, or NaN. */                      \
    FIELD(narrow, float, "f4", PER_NODE)                                                           \
    /* How many of the threshold's leading bits are worth printing; 0 for all. */                  \
    FIELD(precision, uint8_t, "u1", PER_NODE)                                                      \
    /* Class shares, indexed by label, or fitted targets. */                                       \
    FIELD(value, double, "f8", PER_VALUE)                                                          \
    /* Where a node's left codes end in `levels`, and where its right ones do. */                  \
    FIELD(level_ends, int64_t, "i8", PER_SPECIAL_SIDE)                                             \
    FIELD(levels, int32_t, "i4", PER_LEVEL)                                                        \
    /* Whether any of the node's training rows lacked its split's feature. */                      \
    FIELD(saw_missing, uint8_t, "?", PER_NODE)

/* The special fields may be absent from a tree whose rules are all plain thresholds. */
typedef enum { PER_NODE, PER_SPECIAL_NODE, PER_SPECIAL_SIDE, PER_VALUE, PER_LEVEL } field_length;

/* It starts one block of memory, which also holds its arrays. */
struct fs_tree {
#define MEMBER(name, type, dtype, length) type *name;
    EACH_NODE_FIELD(MEMBER)
    int64_t n_nodes, n_values, n_levels;
    int64_t n_bytes; /* of the whole block */
    int32_t n_features;
    _Atomic(struct walker *) walker; /* made when it is first needed */
};

typedef struct {
    const char *name, *dtype;
    int64_t item_size, offset; /* the second is that of its pointer in a fs_tree */
    field_length length;
} node_field;

#define DESCRIPTION(name, type, dtype, length)                                                     \
    {#name, dtype, sizeof(type), offsetof(fs_tree, name), length},
static const node_field NODE_FIELDS[] = {EACH_NODE_FIELD(DESCRIPTION)};
enum { N_NODE_FIELDS = sizeof NODE_FIELDS / sizeof *NODE_FIELDS };

static inline void **field_of(fs_tree *tree, int index) {
    return (void **)((char *)tree + NODE_FIELDS[index].offset);
}

static inline int64_t field_size(const fs_tree *tree, int index) {
    const field_length length = NODE_FIELDS[index].length;
    return length == PER_LEVEL ? tree->n_levels
                               : tree->n_nodes * (length == PER_VALUE          ? tree->n_values
                                                  : length == PER_SPECIAL_SIDE ? 2
                                                                               : 1);
}

/* A tree of zeros, or NULL without memory. With `plain`, the special fields are absent. */
fs_tree *new_tree(int64_t n_nodes, int64_t n_values, int64_t n_levels, bool plain);

/* If a node has several values, which are 1 for one class and 0 for the others: that class. Else
 * -1. */
static inline int32_t sole_class_of(const fs_tree *tree, int64_t node) {
    const double *values = tree->value + node * tree->n_values;
    int64_t n_zeros = 0, found = -1;
    for (int64_t v = 0; v < tree->n_values; v++) {
        n_zeros += !(fs_value){.real = values[v]}.natural;
        found = values[v] == 1 ? v : found;
    }
    return n_zeros && n_zeros == tree->n_values - 1 ? (int32_t)found : -1;
}

/* A node's split, with the rule FS_NO_SPLIT at a leaf. */
fs_split split_at(const fs_tree *tree, int64_t node);

/* How a feature's cells stand for its values, which decides the rules that suit it. */
typedef enum { AS_NUMBERS, AS_TICKS, AS_CODES, AS_RANKS } cell_meaning;

/* The features whose cells are not AS_NUMBERS, in rising order. */
typedef struct {
    const int32_t *indices, *meanings, *n_levels;
    int32_t count;
} coded_features;

/* What keeps arrays of the right lengths from being a tree that is safe to use, or NULL. */
const char *find_fault(const fs_tree *tree, int32_t n_features, const coded_features *coded);
