/* A node is *opened* by summarising its rows and finding its split, and *expanded* by dividing its
 * rows and opening both children. Open nodes wait in a heap that all threads share. Without a limit
 * on the leaves, the order does not matter: a thread keeps small nodes on a stack of its own. */
#include <stdatomic.h>
#include <stdlib.h>

#include "../cells.h"
#include "grown.h"

enum { MIN_SHARED_CELLS = 1 << 14, MIN_CELLS_PER_THREAD = 1 << 16, MAX_NODES = INT32_MAX };

typedef struct {
    node_id id;
    int64_t start, count, depth;    /* its rows, within the tree's list of them */
    uint64_t seed;                  /* from its parent's, never from the schedule */
    double lowest, highest, middle; /* monotone trees: its values' range, and where that divides */
    double priority;
    fs_split split;
} open_node;

typedef struct {
    buffer nodes;
    int64_t count;
} node_pile;

typedef struct {
    const fs_table *table;
    const fs_objective *objective;
    const growth_options *options;
    int32_t n_features;
    uint32_t *rows;
    double root_weight;
    grown_tree *tree;
    struct grower *growers;
    atomic_flag lock; /* over the heap and `n_busy` */
    node_pile heap;
    int32_t n_busy;
    _Atomic fs_status status;
} growth;

/* One thread's part. */
typedef struct grower {
    growth *shared;
    int32_t list;
    fs_node *node;
    fs_search search;
    int32_t *features; /* a permutation, then the swaps that undo it */
    node_pile stack;
    int64_t work;
} grower;

static void swap(int32_t *a, int32_t *b) {
    int32_t held = *a;
    *a = *b;
    *b = held;
}

/* Searches `max_features` drawn features, and draws more for as long as none can be split. */
static fs_status search_drawn(grower *g, uint64_t seed, fs_split *split) {
    int32_t n = g->shared->n_features, n_drawn = 0, *features = g->features, *swaps = features + n;
    fs_search search = g->search;
    fs_status status;
    do {
        search.features = features + n_drawn;
        search.n_features = MIN(g->shared->options->max_features, n - n_drawn);
        for (int32_t end = n_drawn + search.n_features; n_drawn < end; n_drawn++) {
            seed = mix(seed);
            swaps[n_drawn] = n_drawn + (int32_t)((seed >> 32) * (uint64_t)(n - n_drawn) >> 32);
            swap(&features[n_drawn], &features[swaps[n_drawn]]);
        }
        status = fs_node_search(g->node, g->shared->table, &search, split);
    } while (status == FS_OK && split->rule == FS_NO_SPLIT && n_drawn < n);
    while (n_drawn--) swap(&features[n_drawn], &features[swaps[n_drawn]]);
    return status;
}

static float narrow_threshold(fs_type type, const fs_split *split) {
    if (split->rule == FS_PRESENT || split->rule == FS_LEVELS)
        return split->rule == FS_PRESENT ? INFINITY : NAN;
    float lower = (float)value_to_double(split->lower, type),
          upper = (float)value_to_double(split->upper, type);
    float nearest = (float)split->threshold;
    return lower == upper ? NAN : nearest >= lower && nearest < upper ? nearest : lower;
}

/* The one number that a monotone tree constrains. */
static double constrained_value(const fs_summary *summary) {
    int32_t last = summary->n_values - 1;
    return !summary->labels || summary->labels[last] ? summary->values[last] : 0;
}

/* Under constraints a node's value is held to its range, which may give it a class that it lacks.
 */
static fs_summary held_summary(const open_node *node, const fs_summary *summary, double values[2]) {
    static const int64_t both[] = {0, 1};
    double value = constrained_value(summary), held = CLAMP(value, node->lowest, node->highest);
    fs_summary out = *summary;
    if (held == value) return out;
    values[0] = summary->labels ? 1 - held : held;
    values[1] = held;
    out.values = values;
    out.labels = summary->labels ? both : NULL;
    out.n_values = summary->labels ? 2 : 1;
    return out;
}

static fs_status find_middle(grower *g, open_node *node) {
    fs_summary children[2];
    double values[4];
    TRY(fs_node_children(g->node, g->shared->table, 0, children, values));
    double middle = constrained_value(&children[0]) / 2 + constrained_value(&children[1]) / 2;
    node->middle = CLAMP(middle, node->lowest, node->highest);
    return FS_OK;
}

static fs_status record_node(grower *g, node_id parent, bool is_right, const fs_summary *summary,
                             open_node *node) {
    node_list *list = &g->shared->tree->lists[g->list];
    int64_t n = list->n_records, n_values = list->n_values;
    node_record *records = EXTEND(list->records, node_record, n + 1, n);
    node_value *values = EXTEND(list->values, node_value, n_values + summary->n_values, n_values);
    if (!records || !values || n * g->shared->tree->n_lists >= MAX_NODES) return FS_NO_MEMORY;
    for (int32_t v = 0; v < summary->n_values; v++)
        values[list->n_values++] =
            (node_value){summary->labels ? summary->labels[v] : v, summary->values[v]};
    node_record *record = &records[n];
    record->parent = parent;
    record->is_right = is_right;
    record->levels = NULL;
    record->n_left_levels = record->n_right_levels = 0;
    const fs_split *split = &node->split;
    record->feature = split->feature;
    record->rule = (uint8_t)split->rule;
    record->missing_left = split->missing_left;
    record->threshold = split->rule == FS_LEVELS ? 0 : split->threshold;
    record->limit = has_limit(split->rule) ? split->limit : split->lower;
    record->gain = split->gain;
    if (split->rule != FS_NO_SPLIT)
        record->narrow = narrow_threshold(
            g->shared->options->columns[g->shared->options->n_columns > 1 ? split->feature : 0]
                .type,
            split);
    record->exact = split->exact;
    if (split->rule == FS_LEVELS) {
        /* The split's own list lasts only until the next search. */
        size_t n_levels = (size_t)split->n_left_levels + (size_t)split->n_right_levels;
        if (!(record->levels = malloc(n_levels * sizeof *record->levels))) return FS_NO_MEMORY;
        node->split.levels =
            memcpy(record->levels, split->levels, n_levels * sizeof *record->levels);
        record->n_left_levels = split->n_left_levels;
        record->n_right_levels = split->n_right_levels;
    }
    record->n_rows = (int32_t)summary->n_rows;
    record->n_values = summary->n_values;
    record->weight = summary->weight;
    record->impurity = summary->impurity;
    list->n_records++;
    node->id = (node_id){g->list, (int32_t)n};
    return FS_OK;
}

/* Leaves the node's split as FS_NO_SPLIT if it is to be a leaf. */
static fs_status open_rows(grower *g, node_id parent, bool is_right, open_node *node) {
    growth *shared = g->shared;
    const growth_options *options = shared->options;
    fs_summary summary;
    TRY(fs_node_set(g->node, shared->objective, shared->rows + node->start, node->count, &summary));
    if (!node->depth) shared->root_weight = summary.weight;
    g->search.seed = ~node->seed;
    g->search.lowest = node->lowest;
    g->search.highest = node->highest;
    if (!summary.pure && node->depth < options->max_depth &&
        summary.n_rows >= options->min_rows_split)
        TRY(options->max_features
                ? search_drawn(g, node->seed, &node->split)
                : fs_node_search(g->node, shared->table, &g->search, &node->split));
    /* A gain that equals a minimum must not miss it by rounding. */
    double gain = node->split.gain * (1 + TIE_TOLERANCE),
           share = summary.weight / shared->root_weight;
    if (shared->objective->criterion == FS_NEWTON) share = 1; /* its gain is already a total */
    if (gain < options->min_gain || gain * share < options->min_weighted_gain)
        node->split.rule = FS_NO_SPLIT;
    node->priority = options->max_leaves ? gain * share : (double)node->count;
    if (!options->monotone) return record_node(g, parent, is_right, &summary, node);
    double values[2];
    fs_summary held = held_summary(node, &summary, values);
    TRY(record_node(g, parent, is_right, &held, node));
    return node->split.rule != FS_NO_SPLIT && options->monotone[node->split.feature]
               ? find_middle(g, node)
               : FS_OK;
}

static fs_status expand(grower *g, const open_node *parent, open_node children[2]) {
    growth *shared = g->shared;
    int64_t n_left;
    TRY(fs_partition(g->node, shared->table, &parent->split, shared->rows + parent->start,
                     parent->count, &n_left));
    int direction =
        shared->options->monotone ? shared->options->monotone[parent->split.feature] : 0;
    for (int side = 0; side < 2; side++, direction = -direction) {
        children[side] = (open_node){
            .start = parent->start + (side ? n_left : 0),
            .count = side ? parent->count - n_left : n_left,
            .depth = parent->depth + 1,
            .lowest = direction < 0 ? parent->middle : parent->lowest,
            .highest = direction > 0 ? parent->middle : parent->highest,
            .seed = mix(parent->seed ^ (side ? 0x5555555555555555 : 0x3333333333333333))};
        TRY(open_rows(g, parent->id, side, &children[side]));
    }
    return ask_host(&shared->options->host, &g->work, (parent->count + 64) * shared->n_features);
}

static fs_status push(node_pile *pile, const open_node *node) {
    open_node *nodes = EXTEND(pile->nodes, open_node, pile->count + 1, pile->count);
    if (!nodes) return FS_NO_MEMORY;
    nodes[pile->count++] = *node;
    return FS_OK;
}

/* Of nodes that gain the same but for rounding, the leftmost comes first. */
static bool precedes(const open_node *a, const open_node *b) {
    if (a->priority > b->priority * (1 + TIE_TOLERANCE)) return true;
    return b->priority <= a->priority * (1 + TIE_TOLERANCE) && a->start < b->start;
}

static fs_status push_heap(node_pile *heap, const open_node *node) {
    TRY(push(heap, node));
    open_node *nodes = heap->nodes.data;
    int64_t at = heap->count - 1;
    for (; at && precedes(node, &nodes[(at - 1) / 2]); at = (at - 1) / 2)
        nodes[at] = nodes[(at - 1) / 2];
    nodes[at] = *node;
    return FS_OK;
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

static void lock(growth *shared) {
    while (atomic_flag_test_and_set_explicit(&shared->lock, memory_order_acquire)) continue;
}

static void unlock(growth *shared) {
    atomic_flag_clear_explicit(&shared->lock, memory_order_release);
}

/* Grows all below `node`, except for what it hands to the other threads. */
static fs_status grow_branch(grower *g, open_node node) {
    growth *shared = g->shared;
    while (shared->status == FS_OK) {
        open_node children[2];
        TRY(expand(g, &node, children));
        bool larger = children[1].count > children[0].count;
        const open_node *small = &children[!larger], *large = &children[larger];
        if (large->split.rule != FS_NO_SPLIT) TRY(push(&g->stack, large));
        if (small->split.rule != FS_NO_SPLIT) {
            if (shared->tree->n_lists > 1 &&
                small->count * shared->n_features >= MIN_SHARED_CELLS) {
                lock(shared);
                fs_status status = push_heap(&shared->heap, small);
                unlock(shared);
                TRY(status);
            } else {
                TRY(push(&g->stack, small));
            }
        }
        if (!g->stack.count) break;
        node = ((open_node *)g->stack.nodes.data)[--g->stack.count];
    }
    return FS_OK;
}

static void grow_branches(void *argument, int32_t index) {
    growth *shared = argument;
    const fs_host *host = &shared->options->host;
    for (bool busy = false; shared->status == FS_OK;) {
        open_node node;
        lock(shared);
        shared->n_busy -= busy;
        if ((busy = shared->heap.count > 0)) node = pop_heap(&shared->heap);
        bool finished = !(shared->n_busy += busy);
        unlock(shared);
        if (finished) return;
        if (!busy && host->pause) host->pause(host->context);
        fs_status status = busy ? grow_branch(&shared->growers[index], node) : FS_OK;
        if (!busy && host->cancelled && host->cancelled(host->context)) status = FS_CANCELLED;
        if (status != FS_OK) shared->status = status;
    }
}

/* Lists the rows whose weight is not 0. */
static int64_t list_rows(const fs_objective *objective, uint32_t *rows) {
    int64_t n = 0;
    if (objective->weights)
        FOR_EACH_CELL(objective->weights, ((row_set){NULL, 0, objective->n_rows}), {
            rows[n] = (uint32_t)i;
            n += value_to_double(value, type) != 0;
        });
    else
        for (; n < objective->n_rows; n++) rows[n] = (uint32_t)n;
    return n;
}

static fs_status grow(growth *shared) {
    const growth_options *options = shared->options;
    grower *first = shared->growers;
    open_node nodes[2] = {{.count = list_rows(shared->objective, shared->rows),
                           .seed = mix(options->seed),
                           .lowest = -INFINITY,
                           .highest = INFINITY}};
    if (!nodes->count) return FS_NO_WEIGHT;
    /* While nodes are taken one at a time, the threads share each search. */
    first->search.host = options->host;
    TRY(open_rows(first, (node_id){-1, -1}, false, nodes));
    for (int64_t n_leaves = 1;; n_leaves++) {
        for (int i = 0; i < 2; i++)
            if (nodes[i].split.rule != FS_NO_SPLIT) TRY(push_heap(&shared->heap, &nodes[i]));
        if (!shared->heap.count || n_leaves == options->max_leaves) return FS_OK;
        if (!options->max_leaves && shared->heap.count >= shared->tree->n_lists) break;
        open_node parent = pop_heap(&shared->heap);
        TRY(expand(first, &parent, nodes));
    }
    first->search.host.n_threads = 1;
    run_tasks(&options->host, grow_branches, shared, shared->tree->n_lists);
    return shared->status;
}

static fs_status start_grower(grower *g, growth *shared, int32_t list) {
    const growth_options *options = shared->options;
    *g = (grower){shared,
                  list,
                  fs_node_new(options->isa),
                  {sizeof(fs_search), .route = options->route, .host = options->host,
                   .random = options->random, .monotone = options->monotone}};
    g->search.host.n_threads = 1;
    if (!g->node) return FS_NO_MEMORY;
    if (!options->max_features) return FS_OK;
    if (!(g->features = malloc(2 * (size_t)shared->n_features * sizeof *g->features)))
        return FS_NO_MEMORY;
    for (int32_t j = 0; j < shared->n_features; j++) g->features[j] = j;
    return FS_OK;
}

fs_status grow_tree(const fs_table *table, int32_t n_features, const fs_objective *objective,
                    const growth_options *options, grown_tree **tree) {
    int64_t n_rows = objective->n_rows;
    int32_t n = threads_for(&options->host, n_rows * n_features, MIN_CELLS_PER_THREAD);
    *tree = calloc(1, sizeof **tree + (size_t)n * sizeof(node_list));
    growth shared = {table,
                     objective,
                     options,
                     n_features,
                     malloc((size_t)n_rows * sizeof(uint32_t)),
                     .tree = *tree,
                     .growers = calloc((size_t)n, sizeof(grower)),
                     .lock = ATOMIC_FLAG_INIT};
    fs_status status = *tree && shared.rows && shared.growers ? FS_OK : FS_NO_MEMORY;
    for (int32_t i = 0; status == FS_OK && i < n; i++)
        status = start_grower(&shared.growers[i], &shared, i);
    if (status == FS_OK) {
        shared.tree->n_lists = n;
        status = grow(&shared);
    }
    for (int32_t i = 0; shared.growers && i < n; i++) {
        fs_node_free(shared.growers[i].node);
        free(shared.growers[i].features);
        buffer_free(&shared.growers[i].stack.nodes);
    }
    buffer_free(&shared.heap.nodes);
    free(shared.growers);
    free(shared.rows);
    return status;
}
