/* Nodes that wait to be expanded, in a stack or a heap. */
#pragma once

#include "tree/grown.h"

/* A node's part of the tree's list of rows. */
typedef struct {
    int32_t start, count, n_left;
} row_span;

static void set_child_span(const row_span *parent, bool is_right, row_span *child) {
    child->start = parent->start + (parent->n_left & -is_right);
    child->count = is_right ? parent->count - parent->n_left : parent->n_left;
    child->n_left = 0;
}

typedef struct {
    node_id id;
    row_span rows;
    int64_t depth;
    uint64_t seed;                  /* from its parent's, never from the schedule */
    double lowest, highest, middle; /* monotone trees: its values' range, and where that divides */
    fs_merit priority;
    fs_heritage *heritage; /* for its children; owned, or NULL */
    row_span unseen;       /* the rows of weight 0 that reach it, if they are followed */
    int32_t planned;       /* its node in the plan, if there is one */
    int8_t direction;      /* the constraint on its split's feature */
    bool is_split;
} open_node;

typedef struct {
    buffer nodes;
    int64_t count;
} node_pile;

/* Room is made beforehand, so that a node's heritage always has an owner. */
static fs_status make_room(node_pile *pile, int64_t n_more) {
    return EXTEND(pile->nodes, open_node, pile->count + n_more, pile->count) ? FS_OK : FS_NO_MEMORY;
}

static void push(node_pile *pile, const open_node *node) {
    ((open_node *)pile->nodes.data)[pile->count++] = *node;
}

static void free_pile(fs_node *any, node_pile *pile) {
    while (pile->count)
        fs_heritage_free(any, ((open_node *)pile->nodes.data)[--pile->count].heritage);
    buffer_free(&pile->nodes);
}

static bool leads(fs_merit a, fs_merit b) {
    return ldexp(a.gain - a.tolerance, a.exponent - b.exponent) > b.gain;
}

/* Of nodes that gain the same but for rounding, the leftmost comes first. */
static bool precedes(const open_node *a, const open_node *b) {
    if (leads(a->priority, b->priority)) return true;
    return !leads(b->priority, a->priority) && a->rows.start < b->rows.start;
}

static void sift_up(open_node *nodes, int64_t at, const open_node *node) {
    for (; at && precedes(node, &nodes[(at - 1) / 2]); at = (at - 1) / 2)
        nodes[at] = nodes[(at - 1) / 2];
    nodes[at] = *node;
}

static void push_heap(node_pile *heap, const open_node *node) {
    sift_up(heap->nodes.data, heap->count++, node);
}

/* The place of the node that would come last. The heap must not be empty. */
static int64_t last_of_heap(const node_pile *heap) {
    const open_node *nodes = heap->nodes.data;
    int64_t last = heap->count / 2;
    for (int64_t at = last + 1; at < heap->count; at++)
        if (precedes(&nodes[last], &nodes[at])) last = at;
    return last;
}

static open_node pop_heap(node_pile *heap) {
    open_node *nodes = heap->nodes.data, top = nodes[0], last = nodes[--heap->count];
    int64_t at = 0;
    for (int64_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && precedes(&nodes[child + 1], &nodes[child]);
        if (!precedes(&nodes[child], &last)) break;
        nodes[at] = nodes[child];
    }
    nodes[at] = last;
    return top;
}
