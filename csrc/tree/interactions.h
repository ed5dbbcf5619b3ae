/* The features that may join those above a node. */
#pragma once

#include "tree/grown.h"

static inline bool limits_interactions(const fs_growth *options) {
    return options->groups || options->max_branch_features;
}

/* Lists those of `search` that a child of `parent` may split, and returns how many. The tree must
 * have one list. `room` has two ints per column of the table. */
static int32_t allow_features(const fs_growth *options, const fs_search *search, int32_t n_columns,
                              const node_list *list, node_id parent, int32_t *room,
                              int32_t *allowed) {
    int32_t *is_allowed = memset(room, 0, (size_t)n_columns * sizeof *room),
            *above = room + n_columns, n_above = 0;
    for (const node_record *r; parent.list >= 0; parent = r->parent) {
        r = (const node_record *)list->records.data + parent.index;
        const int32_t feature = ((const split_record *)list->splits.data)[r->split].feature;
        if (!is_allowed[feature]++) above[n_above++] = feature;
    }
    const bool is_full = options->max_branch_features && n_above >= options->max_branch_features;
    for (int32_t g = 0; !is_full && options->groups && g < options->n_groups; g++) {
        const uint8_t *group = options->groups + (int64_t)g * n_columns;
        int32_t k = 0;
        while (k < n_above && group[above[k]]) k++;
        for (int32_t j = 0; k == n_above && j < n_columns; j++) is_allowed[j] |= group[j];
    }
    int32_t n = 0;
    for (int32_t i = 0; i < (search->features ? search->n_features : n_columns); i++) {
        allowed[n] = search->features ? search->features[i] : i;
        n += is_allowed[allowed[n]] || (!is_full && !options->groups);
    }
    return n;
}
