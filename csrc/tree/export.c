/* Numbers a grown tree's nodes in preorder, so that nothing shows which thread made which. */
#include <stdlib.h>

#include "table/cells.h"
#include "tree/grown.h"

/* Runs the statements with `r` each record, and `at` its place in all the lists joined. */
#define FOR_EACH_RECORD(tree, ...)                                                                 \
    for (int32_t list = 0, at = 0; list < (tree)->n_lists; list++)                                 \
        for (int64_t index = 0; index < (tree)->lists[list].n_records; index++, at++) {            \
            const node_record *r = (node_record *)(tree)->lists[list].records.data + index;        \
            __VA_ARGS__;                                                                           \
        }

void free_grown(grown_tree *tree) {
    for (int32_t i = 0; tree && i < tree->n_lists; i++) {
        buffer_free(&tree->lists[i].splits);
        buffer_free(&tree->lists[i].levels);
        buffer_free(&tree->lists[i].records);
        buffer_free(&tree->lists[i].values);
        buffer_free(&tree->lists[i].labels);
    }
    free(tree);
}

/* By a node's place in all the lists joined. The root is at 0, so 0 is no child. */
typedef struct {
    int32_t children[2], parent, number;
} links;

static void number_in_preorder(links *nodes) {
    for (int32_t at = 0, number = 0;;) {
        nodes[at].number = number++;
        if (nodes[at].children[0]) {
            at = nodes[at].children[0];
            continue;
        }
        while (at && nodes[nodes[at].parent].children[1] == at) at = nodes[at].parent;
        if (!at) return;
        at = nodes[nodes[at].parent].children[1];
    }
}

/* What a node has in place of a split if it was never expanded. */
static const split_record NO_SPLIT = {.feature = -1, .exact = true};

static const split_record *split_of(const node_list *list, const node_record *r, links node) {
    const split_record *const either[2] = {&NO_SPLIT, (split_record *)list->splits.data};
    const bool is_split = node.children[0];
    return either[is_split] + (r->split & -is_split);
}

/* Leaves and splits come in no order that could be foreseen, so nothing here branches on that. */
static inline void write_node(const node_record *r, const split_record *split, const links *nodes,
                              int32_t at, bool keeps_lower, const fs_tree *out) {
    const int64_t i = nodes[at].number;
    const int32_t at_leaf = -!nodes[at].children[0];
    out->left[i] = (int32_t)(i + 1) | at_leaf;
    out->right[i] = nodes[nodes[at].children[1]].number | at_leaf;
    out->feature[i] = split->feature;
    out->rule[i] = split->rule;
    out->threshold[i] = split->threshold;
    if (has_limit(split->rule) || keeps_lower) out->limit[i] = split->limit.integer;
    out->missing_left[i] = split->missing_left;
    out->saw_missing[i] = split->saw_missing;
    out->exact[i] = split->exact;
    if (out->n_levels) {
        out->level_ends[2 * i] = split->n_left_levels; /* counts, which become ends later */
        out->level_ends[2 * i + 1] = split->n_right_levels;
    }
    out->gain[i] = split->gain;
    out->narrow[i] = split->narrow;
    out->precision[i] = split->precision;
    out->n_samples[i] = r->n_rows;
    out->weight[i] = r->weight;
    out->impurity[i] = r->impurity;
}

static void write_nodes(const grown_tree *tree, links *nodes, int32_t *starts, bool keeps_lower,
                        const fs_tree *out) {
    for (int32_t l = 0; l < tree->n_lists; l++)
        starts[l + 1] = starts[l] + (int32_t)tree->lists[l].n_records;
    FOR_EACH_RECORD(
        tree, if (r->parent.list >= 0) {
            nodes[at].parent = starts[r->parent.list] + r->parent.index;
            nodes[nodes[at].parent].children[r->is_right] = at;
        });
    number_in_preorder(nodes);
    int64_t passed = 0;
    FOR_EACH_RECORD(tree, {
        write_node(r, split_of(&tree->lists[list], r, nodes[at]), nodes, at, keeps_lower, out);
        const double *values = tree->lists[list].values.data;
        const int32_t *labels = tree->lists[list].has_labels ? tree->lists[list].labels.data : NULL;
        if (!index) passed = 0;
        for (int32_t v = 0; v < r->n_values; v++, passed++)
            out->value[nodes[at].number * out->n_values + (labels ? labels[passed] : v)] =
                values[passed];
    });
    if (!out->n_levels) return;
    for (int64_t i = 1, n = 2 * out->n_nodes; i < n; i++)
        out->level_ends[i] += out->level_ends[i - 1];
    FOR_EACH_RECORD(tree, {
        const split_record *split = split_of(&tree->lists[list], r, nodes[at]);
        const int64_t n = (int64_t)split->n_left_levels + split->n_right_levels;
        if (n)
            memcpy(out->levels + out->level_ends[2 * (int64_t)nodes[at].number + 1] - n,
                   (int32_t *)tree->lists[list].levels.data + split->first_level,
                   (size_t)n * sizeof(int32_t));
    });
}

fs_status export_tree(const grown_tree *tree, int64_t n_values, const fs_growth *options,
                      fs_tree **out) {
    int64_t n_nodes = 0, n_levels = 0;
    bool plain = !options->keeps_lower;
    for (const node_list *list = tree->lists; list < tree->lists + tree->n_lists; list++) {
        n_nodes += list->n_records;
        n_levels += list->n_levels;
        plain &= !list->n_levels && !list->has_limits;
    }
    if (options->max_values && n_nodes * n_values > options->max_values) return FS_TOO_LARGE;
    links *nodes = calloc((size_t)n_nodes, sizeof *nodes);
    int32_t *starts = calloc((size_t)tree->n_lists + 1, sizeof *starts);
    if ((*out = nodes && starts ? new_tree(n_nodes, n_values, n_levels, plain) : NULL)) {
        fs_tree own; /* local, so that it stays in registers */
        memcpy(&own, *out, sizeof own);
        write_nodes(tree, nodes, starts, options->keeps_lower, &own);
        /* There was room for the levels of splits that were never made. */
        if (n_levels) (*out)->n_levels = own.level_ends[2 * n_nodes - 1];
    }
    free(nodes);
    free(starts);
    return *out ? FS_OK : FS_NO_MEMORY;
}
