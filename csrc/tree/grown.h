/* A tree while it grows. Each thread keeps the nodes that it made in a list of its own. */
#pragma once

#include "base/buffer.h"
#include "tree/gap.h"
#include "tree/nodes.h"

typedef struct {
    int32_t list, index; /* list -1 for none */
} node_id;

typedef struct {
    node_id parent;
    int32_t n_rows;
    int32_t n_values; /* they follow those of the node before */
    double weight, impurity;
    int32_t split; /* its index in the list's splits, or -1 */
    bool is_right;
} node_record;

typedef struct {
    int32_t feature;
    float narrow;
    double threshold, gain;
    fs_value limit;
    int64_t first_level; /* in the list's levels */
    int32_t n_left_levels, n_right_levels;
    uint8_t rule, precision;
    bool missing_left, exact, saw_missing;
} split_record;

typedef struct {
    buffer records, splits, values, labels, levels; /* only classes have a label for each value */
    int64_t n_records, n_splits, n_values, n_levels;
    bool has_labels, has_limits;
} node_list;

typedef struct {
    int32_t n_lists;
    node_list lists[];
} grown_tree;

/* Makes the finished tree. */
fs_status export_tree(const grown_tree *tree, int64_t n_values, const fs_growth *options,
                      fs_tree **out);
void free_grown(grown_tree *tree);

static inline fs_status record_node(node_list *list, node_id parent, bool is_right,
                                    const fs_summary *summary) {
    const int64_t n = list->n_records, n_values = list->n_values;
    node_record *records = EXTEND(list->records, node_record, n + 1, n);
    double *values = EXTEND(list->values, double, n_values + summary->n_values, n_values);
    if (!records || !values) return FS_NO_MEMORY;
    for (int32_t v = 0; v < summary->n_values; v++) values[n_values + v] = summary->values[v];
    if ((list->has_labels = summary->labels)) {
        int32_t *labels = EXTEND(list->labels, int32_t, n_values + summary->n_values, n_values);
        if (!labels) return FS_NO_MEMORY;
        for (int32_t v = 0; v < summary->n_values; v++)
            labels[n_values + v] = (int32_t)summary->labels[v];
    }
    records[n] = (node_record){parent,          (int32_t)summary->n_rows, summary->n_values,
                               summary->weight, summary->impurity,        -1,
                               is_right};
    list->n_values += summary->n_values;
    list->n_records++;
    return FS_OK;
}

/* Gives the last node a split. */
static inline fs_status record_split(node_list *list, const fs_split *split, float narrow,
                                     uint8_t precision, bool saw_missing) {
    const int64_t n = list->n_splits, first = list->n_levels;
    const int64_t n_levels = (int64_t)split->n_left_levels + split->n_right_levels;
    split_record *splits = EXTEND(list->splits, split_record, n + 1, n);
    if (!splits) return FS_NO_MEMORY;
    splits[n] = (split_record){split->feature,
                               narrow,
                               split->rule == FS_LEVELS ? 0 : split->threshold,
                               split->gain,
                               has_limit(split->rule) ? split->limit : split->lower,
                               first,
                               split->n_left_levels,
                               split->n_right_levels,
                               (uint8_t)split->rule,
                               precision,
                               split->missing_left,
                               split->exact,
                               saw_missing};
    ((node_record *)list->records.data)[list->n_records - 1].split = (int32_t)list->n_splits++;
    list->has_limits |= has_limit(split->rule);
    if (!n_levels) return FS_OK;
    int32_t *levels = EXTEND(list->levels, int32_t, first + n_levels, first);
    if (!levels) return FS_NO_MEMORY;
    memcpy(levels + first, split->levels, (size_t)n_levels * sizeof *levels);
    list->n_levels += n_levels;
    return FS_OK;
}
