/* Numbers a grown tree's nodes in preorder, so that nothing shows which thread made which. */
#include <stdlib.h>

#include "../cells.h"
#include "grown.h"

/* Runs the statements with `r` each record, and `at` its place in all the lists joined. */
#define FOR_EACH_RECORD(tree, ...)                                                                 \
    for (int32_t list = 0, at = 0; list < (tree)->n_lists; list++)                                 \
        for (int64_t index = 0; index < (tree)->lists[list].n_records; index++, at++) {            \
            const node_record *r = (node_record *)(tree)->lists[list].records.data + index;        \
            __VA_ARGS__;                                                                           \
        }

int64_t count_nodes(const grown_tree *tree) {
    int64_t n = 0;
    for (int32_t i = 0; i < tree->n_lists; i++) n += tree->lists[i].n_records;
    return n;
}

int64_t count_levels(const grown_tree *tree) {
    int64_t n = 0;
    FOR_EACH_RECORD(tree, n += r->n_left_levels + r->n_right_levels);
    return n;
}

void free_tree(grown_tree *tree) {
    for (int32_t i = 0; tree && i < tree->n_lists; i++) {
        const node_record *records = tree->lists[i].records.data;
        for (int64_t r = 0; r < tree->lists[i].n_records; r++)
            if (records[r].levels) free(records[r].levels);
        buffer_free(&tree->lists[i].records);
        buffer_free(&tree->lists[i].values);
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

static void write_node(const node_record *r, const links *nodes, int32_t at,
                       const tree_arrays *out) {
    int32_t i = nodes[at].number;
    bool split = nodes[at].children[0];
    out->left[i] = split ? nodes[nodes[at].children[0]].number : -1;
    out->right[i] = split ? nodes[nodes[at].children[1]].number : -1;
    out->feature[i] = split ? r->feature : -1;
    out->rule[i] = split ? r->rule : FS_NO_SPLIT;
    out->threshold[i] = split ? r->threshold : 0;
    /* What is rarely needed is left untouched, which takes no memory. */
    if (split && (has_limit(r->rule) || out->wants_lower)) out->limit[i] = r->limit.integer;
    out->missing_left[i] = split && r->missing_left;
    out->exact[i] = !split || r->exact;
    if (split && r->levels) {
        out->level_ends[2 * (int64_t)i] = r->n_left_levels; /* counts, for now */
        out->level_ends[2 * (int64_t)i + 1] = r->n_right_levels;
    }
    out->gain[i] = split ? r->gain : 0;
    out->narrow[i] = split ? r->narrow : 0;
    out->n_rows[i] = r->n_rows;
    out->weight[i] = r->weight;
    out->impurity[i] = r->impurity;
}

static void write_nodes(const grown_tree *tree, links *nodes, int32_t *starts,
                        const tree_arrays *out) {
    for (int32_t l = 0; l < tree->n_lists; l++)
        starts[l + 1] = starts[l] + (int32_t)tree->lists[l].n_records;
    FOR_EACH_RECORD(
        tree, if (r->parent.list >= 0) {
            nodes[at].parent = starts[r->parent.list] + r->parent.index;
            nodes[nodes[at].parent].children[r->is_right] = at;
        });
    number_in_preorder(nodes);
    const node_value *v = NULL;
    FOR_EACH_RECORD(tree, {
        write_node(r, nodes, at, out);
        if (!index) v = tree->lists[list].values.data;
        for (const node_value *end = v + r->n_values; v < end; v++)
            out->values[nodes[at].number * out->n_values + v->index] = v->value;
    });
    if (!out->n_levels) return;
    for (int64_t i = 1, n = 2 * count_nodes(tree); i < n; i++)
        out->level_ends[i] += out->level_ends[i - 1];
    FOR_EACH_RECORD(
        tree, if (r->levels && nodes[at].children[0]) {
            int64_t n = (int64_t)r->n_left_levels + r->n_right_levels;
            memcpy(out->levels + out->level_ends[2 * (int64_t)nodes[at].number + 1] - n, r->levels,
                   (size_t)n * sizeof *r->levels);
        });
}

fs_status export_tree(const grown_tree *tree, const tree_arrays *out) {
    links *nodes = calloc((size_t)count_nodes(tree), sizeof *nodes);
    int32_t *starts = calloc((size_t)tree->n_lists + 1, sizeof *starts);
    fs_status status = nodes && starts ? FS_OK : FS_NO_MEMORY;
    if (status == FS_OK) write_nodes(tree, nodes, starts, out);
    free(nodes);
    free(starts);
    return status;
}
