/* A tree while it grows. Each thread keeps the nodes that it made in a list of its own. */
#ifndef FS_GROWN_H
#define FS_GROWN_H

#include "../buffer.h"
#include "../common.h"
#include "grow.h"

typedef struct {
    int32_t list, index; /* list -1 for none */
} node_id;

typedef struct {
    node_id parent;
    int32_t feature, n_rows;
    bool is_right, missing_left, exact;
    uint8_t rule;
    float narrow;
    int32_t n_values; /* they follow those of the node before */
    double threshold;
    fs_value limit;
    int32_t n_left_levels, n_right_levels;
    int32_t *levels; /* owned */
    double weight, impurity, gain;
} node_record;

typedef struct {
    int64_t index;
    double value;
} node_value;

typedef struct {
    buffer records, values;
    int64_t n_records, n_values;
} node_list;

struct grown_tree {
    int32_t n_lists;
    node_list lists[];
};

#endif
