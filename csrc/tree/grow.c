/* A node is *opened* by finding its split and dividing its rows, while they are in the cache. It is
 * *expanded* by opening both children. Open nodes wait in a heap that all threads share. Without a
 * limit on the leaves, the order does not matter: a thread keeps small nodes on a stack of its own.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "table/cells.h"
#include "tree/open_nodes.h"
#include "tree/plan.h"

enum { MIN_SHARED_CELLS = 1 << 14, MIN_CELLS_PER_THREAD = 1 << 16, MAX_NODES = INT32_MAX };

typedef struct {
    const fs_table *table;
    const fs_objective *objective;
    const growth_options *options;
    int32_t n_features;
    uint32_t *rows; /* those with weight, then those without */
    side_column sides;
    double root_weight;
    bool is_total; /* gains already count their node's weight */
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
    const growth *shared = g->shared;
    const fs_table *searched = shared->options->plan ? shared->sides.table : shared->table;
    TRY(fs_node_children(g->node, searched, 0, children, values));
    double middle = constrained_value(&children[0]) / 2 + constrained_value(&children[1]) / 2;
    node->middle = CLAMP(middle, node->lowest, node->highest);
    return FS_OK;
}

static fs_status divide(grower *g, const fs_split *split, row_span *span) {
    int64_t n_left;
    TRY(fs_partition(g->node, g->shared->table, split, g->shared->rows + span->start, span->count,
                     &n_left));
    span->n_left = (int32_t)n_left;
    return FS_OK;
}

/* Finds the first rule of the plan, from the node's own down, that its rows allow. One that they do
 * not is passed over, towards the side that has most of them. */
static fs_status follow_plan(grower *g, fs_summary *summary, open_node *node, fs_split *split) {
    const growth *shared = g->shared;
    const tree_arrays *plan = shared->options->plan;
    const uint32_t *rows = shared->rows + node->rows.start;
    for (int32_t *at = &node->planned; plan->left[*at] >= 0;) {
        fs_split rule = planned_split(plan, *at), found;
        TRY(divide(g, &rule, &node->rows));
        for (int32_t i = 0; i < node->rows.count; i++)
            shared->sides.cells[rows[i]] = i >= node->rows.n_left;
        fs_search search = g->search;
        if (search.monotone) search.monotone += rule.feature;
        TRY(fs_node_set(g->node, shared->objective, rows, node->rows.count, summary));
        TRY(fs_node_search(g->node, shared->sides.table, &search, &found));
        if (found.rule != FS_NO_SPLIT) {
            *split = rule;
            split->gain = found.gain;
            break;
        }
        *at = node->rows.n_left > node->rows.count / 2 ? plan->left[*at] : plan->right[*at];
    }
    return FS_OK;
}

/* Leaves the rule as FS_NO_SPLIT if the node is to be a leaf. */
static fs_status choose_split(grower *g, fs_summary *summary, open_node *node, fs_split *split) {
    const growth *shared = g->shared;
    const growth_options *options = shared->options;
    if (summary->pure || node->depth >= options->max_depth ||
        summary->n_rows < options->min_rows_split)
        return FS_OK;
    g->search.seed = ~node->seed;
    g->search.lowest = node->lowest;
    g->search.highest = node->highest;
    TRY(options->plan           ? follow_plan(g, summary, node, split)
        : options->max_features ? search_drawn(g, node->seed, split)
                                : fs_node_search(g->node, shared->table, &g->search, split));
    if (split->rule == FS_NO_SPLIT) return FS_OK;
    if (options->inexact) split->exact = false;
    /* A gain that equals a minimum must not miss it by rounding. */
    double gain = split->gain * (1 + TIE_TOLERANCE),
           share = shared->is_total ? 1 : summary->weight / shared->root_weight;
    if (gain < options->min_gain || gain * share < options->min_weighted_gain)
        split->rule = FS_NO_SPLIT;
    node->priority = (fs_merit){node->rows.count};
    return options->max_leaves ? fs_node_merit(g->node, 0, &node->priority) : FS_OK;
}

static const fs_column *column_of(const growth_options *options, int32_t feature) {
    return &options->columns[options->n_columns > 1 ? feature : 0];
}

/* Narrows a gap so that the rows of a divided span lie outside it too. */
static gap exclude_rows(const growth *shared, int32_t feature, row_span span, gap between) {
    const growth_options *options = shared->options;
    const row_set rows = {shared->rows, span.start, span.count};
#define EXCLUDE(x)                                                                                 \
    if (i < span.n_left)                                                                           \
        between.lower = MAX(x, between.lower); /* these two pass over NaN */                       \
    else                                                                                           \
        between.upper = MIN(x, between.upper)
    if (!options->sparse)
        FOR_EACH_CELL(column_of(options, feature), rows, EXCLUDE(value_to_double(value, type)));
    for (int64_t i = 0; options->sparse && i < rows.count; i++) {
        double x = value_to_double(read_sparse_cell(options->sparse, row_at(rows, i), feature),
                                   options->sparse->values.type);
        EXCLUDE(x);
    }
#undef EXCLUDE
    return between;
}

/* Divides a node's rows, and records its split. */
static fs_status apply_split(grower *g, const fs_split *split, open_node *node) {
    const growth *shared = g->shared;
    const fs_type type = column_of(shared->options, split->feature)->type;
    gap between = gap_of(split, type);
    int64_t n_left;
    if (shared->options->plan) {
        TRY(divide(g, split, &node->rows));
    } else {
        TRY(fs_node_divide(g->node, shared->rows + node->rows.start, &n_left, &node->heritage));
        node->rows.n_left = (int32_t)n_left;
    }
    if (shared->options->plan)
        between = exclude_rows(shared, split->feature, node->rows, (gap){-INFINITY, INFINITY});
    const uint8_t precision = threshold_precision(split, type, between);
    if (node->unseen.count) {
        TRY(divide(g, split, &node->unseen));
        if (is_wide_type(type) && has_threshold(split))
            between = exclude_rows(shared, split->feature, node->unseen, between);
    }
    return record_split(&shared->tree->lists[g->list], split, narrow_threshold(split, between),
                        precision);
}

static fs_status open_rows(grower *g, const open_node *parent, bool is_right, open_node *node) {
    growth *shared = g->shared;
    const growth_options *options = shared->options;
    node_list *list = &shared->tree->lists[g->list];
    fs_summary summary;
    fs_split split;
    double held_values[2];
    if (list->n_records * shared->tree->n_lists >= MAX_NODES) return FS_NO_MEMORY;
    TRY(fs_node_set_branch(g->node, shared->objective, shared->table,
                           shared->rows + node->rows.start, node->rows.count,
                           node->depth < options->max_depth ? parent->heritage : NULL,
                           &g->search.host, &summary));
    if (!node->depth) {
        shared->root_weight = summary.weight;
        shared->is_total = fs_describe_criterion(shared->objective->criterion)->is_total;
    }
    split.rule = FS_NO_SPLIT;
    TRY(choose_split(g, &summary, node, &split));
    if (options->monotone) summary = held_summary(node, &summary, held_values);
    node->id = (node_id){g->list, (int32_t)list->n_records};
    TRY(record_node(list, parent->id, is_right, &summary));
    if (!(node->is_split = split.rule != FS_NO_SPLIT)) return FS_OK;
    node->direction = options->monotone ? options->monotone[split.feature] : 0;
    if (node->direction) TRY(find_middle(g, node));
    return apply_split(g, &split, node);
}

INLINE fs_status open_child(grower *g, const open_node *parent, bool is_right, open_node *child) {
    const tree_arrays *plan = g->shared->options->plan;
    const int direction = is_right ? -parent->direction : parent->direction;
    set_child_span(&parent->rows, is_right, &child->rows);
    set_child_span(&parent->unseen, is_right, &child->unseen);
    child->planned = plan ? (is_right ? plan->right : plan->left)[parent->planned] : 0;
    child->depth = parent->depth + 1;
    child->lowest = direction < 0 ? parent->middle : parent->lowest;
    child->highest = direction > 0 ? parent->middle : parent->highest;
    child->seed = mix(parent->seed ^ (is_right ? 0x5555555555555555 : 0x3333333333333333));
    child->heritage = NULL;
    return open_rows(g, parent, is_right, child);
}

/* Opens the smaller child first, and frees the parent's heritage. After a failure the children have
 * none. */
static fs_status expand(grower *g, const open_node *parent, open_node children[2]) {
    const bool right_first = 2 * (int64_t)parent->rows.n_left > parent->rows.count;
    children[1].heritage = NULL;
    fs_status status = open_child(g, parent, right_first, &children[0]);
    if (status == FS_OK) status = open_child(g, parent, !right_first, &children[1]);
    if (status == FS_OK)
        status = poll_cancelled(&g->shared->options->executor, &g->work,
                                ((int64_t)parent->rows.count + 64) * g->shared->n_features);
    fs_heritage_free(g->node, parent->heritage);
    for (int i = 0; status != FS_OK && i < 2; i++) fs_heritage_free(g->node, children[i].heritage);
    return status;
}

static void lock(growth *shared) {
    while (atomic_flag_test_and_set_explicit(&shared->lock, memory_order_acquire)) continue;
}

static void unlock(growth *shared) {
    atomic_flag_clear_explicit(&shared->lock, memory_order_release);
}

/* Hands a node to the other threads if it is large enough, and tells whether it did. */
static bool share(growth *shared, const open_node *node) {
    if (shared->tree->n_lists == 1 ||
        (int64_t)node->rows.count * shared->n_features < MIN_SHARED_CELLS)
        return false;
    lock(shared);
    const bool has_room =
        shared->heap.count < (int64_t)(shared->heap.nodes.capacity / sizeof *node);
    if (has_room) push_heap(&shared->heap, node);
    unlock(shared);
    return has_room;
}

/* Grows all below `node`, except for what it hands to the other threads. */
static fs_status grow_branch(grower *g, const open_node *top) {
    growth *shared = g->shared;
    push(&g->stack, top);
    while (g->stack.count && shared->status == FS_OK) {
        open_node children[2];
        const open_node node = ((open_node *)g->stack.nodes.data)[--g->stack.count];
        TRY(expand(g, &node, children));
        const open_node *small = &children[0], *large = &children[1];
        if (large->is_split) push(&g->stack, large);
        if (small->is_split && !share(shared, small)) push(&g->stack, small);
    }
    return FS_OK;
}

static void grow_branches(void *argument, int32_t index) {
    growth *shared = argument;
    const fs_host *executor = &shared->options->executor;
    for (bool busy = false; shared->status == FS_OK;) {
        open_node node;
        lock(shared);
        shared->n_busy -= busy;
        if ((busy = shared->heap.count > 0)) node = pop_heap(&shared->heap);
        bool finished = !(shared->n_busy += busy);
        unlock(shared);
        if (finished) return;
        if (!busy && executor->pause) executor->pause(executor->context);
        fs_status status = busy ? grow_branch(&shared->growers[index], &node) : FS_OK;
        if (!busy && executor->cancelled && executor->cancelled(executor->context))
            status = FS_CANCELLED;
        if (status != FS_OK) shared->status = status;
    }
}

/* Lists the rows whose weight is not 0, and counts them. The others fill the list from its end. */
static int32_t list_rows(const fs_objective *objective, uint32_t *rows) {
    int64_t n = 0, last = objective->n_rows - 1;
    if (objective->weights)
        FOR_EACH_CELL(objective->weights, ((row_set){NULL, 0, objective->n_rows}), {
            rows[n] = rows[last - (i - n)] = (uint32_t)i;
            n += value_to_double(value, type) != 0;
        });
    else
        for (; n <= last; n++) rows[n] = (uint32_t)n;
    return (int32_t)n;
}

/* Whether rounding to a float could carry some cell across a threshold. The rows of weight 0 then
 * go down the tree too, so that the narrow thresholds divide them as the true ones do. */
static bool has_wide_numbers(const growth_options *options) {
    for (const fs_column *c = options->columns; c < options->columns + options->n_columns; c++)
        if (is_wide_type(c->type) && !c->n_levels) return true;
    return false;
}

static fs_status grow(growth *shared) {
    const growth_options *options = shared->options;
    grower *first = shared->growers;
    const int32_t n = list_rows(shared->objective, shared->rows);
    if (!n) return FS_NO_WEIGHT;
    open_node nodes[2] = {
        {.rows = {0, n}, .seed = mix(options->seed), .lowest = -INFINITY, .highest = INFINITY}};
    if (n < shared->objective->n_rows && has_wide_numbers(options))
        nodes->unseen = (row_span){n, (int32_t)shared->objective->n_rows - n};
    if (options->plan) TRY(open_sides(&shared->sides, shared->objective->n_rows));
    /* While nodes are taken one at a time, the threads share each search. */
    first->search.host = options->executor;
    TRY(make_room(&shared->heap, 2));
    fs_status status = open_rows(first, &(open_node){.id = {-1, -1}}, false, nodes);
    if (status != FS_OK) fs_heritage_free(first->node, nodes->heritage);
    TRY(status);
    for (int64_t n_leaves = 1;; n_leaves++) {
        for (int i = 0; i < 2; i++)
            if (nodes[i].is_split) push_heap(&shared->heap, &nodes[i]);
        if (!shared->heap.count || n_leaves == options->max_leaves) return FS_OK;
        if (!options->max_leaves && shared->heap.count >= shared->tree->n_lists) break;
        TRY(make_room(&shared->heap, 1));
        open_node parent = pop_heap(&shared->heap);
        TRY(expand(first, &parent, nodes));
    }
    TRY(make_room(&shared->heap, 16 * shared->tree->n_lists));
    first->search.host.n_threads = 1;
    run_tasks(&options->executor, grow_branches, shared, shared->tree->n_lists);
    return shared->status;
}

static fs_status start_grower(grower *g, growth *shared, int32_t list) {
    const growth_options *options = shared->options;
    *g = (grower){shared,
                  list,
                  fs_node_new(options->isa),
                  {sizeof(fs_search), .route = options->route, .host = options->executor,
                   .random = options->random && !options->plan, .monotone = options->monotone}};
    g->search.host.n_threads = 1;
    if (!g->node) return FS_NO_MEMORY;
    TRY(make_room(&g->stack, 34)); /* the smaller child is always taken first */
    if (!options->max_features) return FS_OK;
    if (!(g->features = malloc(2 * (size_t)shared->n_features * sizeof *g->features)))
        return FS_NO_MEMORY;
    for (int32_t j = 0; j < shared->n_features; j++) g->features[j] = j;
    return FS_OK;
}

fs_status grow_tree(const fs_table *table, int32_t n_features, const fs_objective *objective,
                    const growth_options *options, grown_tree **tree) {
    int64_t n_rows = objective->n_rows;
    int32_t n_searched = options->max_features ? options->max_features : n_features;
    int32_t n = threads_for(&options->executor, n_rows * n_searched, MIN_CELLS_PER_THREAD);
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
    if (shared.growers) free_pile(shared.growers->node, &shared.heap);
    for (int32_t i = 0; shared.growers && i < n; i++) {
        free_pile(shared.growers[i].node, &shared.growers[i].stack);
        if (*tree) (*tree)->routes |= fs_node_routes(shared.growers[i].node);
        fs_node_free(shared.growers[i].node);
        free(shared.growers[i].features);
    }
    close_sides(&shared.sides);
    free(shared.growers);
    free(shared.rows);
    return status;
}
