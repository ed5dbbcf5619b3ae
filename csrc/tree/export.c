/* Numbers a grown tree's nodes in preorder, so that nothing shows which thread made which. */
#include <stdlib.h>

#include "grown.h"

int64_t count_nodes(const grown_tree *tree) {
    int64_t n = 0;
    for (int32_t i = 0; i < tree->n_lists; i++) n += tree->lists[i].n_records;
    return n;
}

void free_tree(grown_tree *tree) {
    for (int32_t i = 0; tree && i < tree->n_lists; i++) {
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

static void write_node(const node_record *r, const links *nodes, int32_t at, const tree_arrays *out) {
    int32_t i = nodes[at].number;
    bool split = nodes[at].children[0], integer = r->rule == FS_INTEGER_THRESHOLD;
    out->left[i] = split ? nodes[nodes[at].children[0]].number : -1;
    out->right[i] = split ? nodes[nodes[at].children[1]].number : -1;
    out->feature[i] = split ? r->feature : -1;
    out->rule[i] = split ? r->rule : FS_NO_SPLIT;
    out->threshold[i] = split && !integer ? r->threshold.real : 0;
    out->lower[i] = split && integer ? r->threshold.integer : 0;
    out->missing_left[i] = split && r->missing_left;
    out->gain[i] = split ? r->gain : 0;
    out->n_rows[i] = r->n_rows;
    out->weight[i] = r->weight;
    out->impurity[i] = r->impurity;
}

fs_status export_tree(const grown_tree *tree, const tree_arrays *out) {
    links *nodes = calloc((size_t)count_nodes(tree), sizeof *nodes);
    int32_t *starts = calloc((size_t)tree->n_lists + 1, sizeof *starts);
    bool allocated = nodes && starts;
    for (int32_t l = 0; allocated && l < tree->n_lists; l++)
        starts[l + 1] = starts[l] + (int32_t)tree->lists[l].n_records;
    for (int32_t l = 0; allocated && l < tree->n_lists; l++) {
        const node_record *r = tree->lists[l].records.data;
        for (int32_t at = starts[l]; at < starts[l + 1]; at++, r++) {
            if (r->parent.list < 0) continue;
            nodes[at].parent = starts[r->parent.list] + r->parent.index;
            nodes[nodes[at].parent].children[r->is_right] = at;
        }
    }
    if (allocated) number_in_preorder(nodes);
    for (int32_t l = 0; allocated && l < tree->n_lists; l++) {
        const node_record *r = tree->lists[l].records.data;
        const node_value *v = tree->lists[l].values.data;
        for (int32_t at = starts[l]; at < starts[l + 1]; at++, r++) {
            write_node(r, nodes, at, out);
            for (const node_value *end = v + r->n_values; v < end; v++)
                out->values[nodes[at].number * out->n_values + v->index] = v->value;
        }
    }
    free(nodes);
    free(starts);
    return allocated ? FS_OK : FS_NO_MEMORY;
}
