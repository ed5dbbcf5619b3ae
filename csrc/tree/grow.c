/* Growing a tree. Open nodes wait in a heap that all threads share. Without a limit on the leaves,
 * the order does not matter: a thread keeps small nodes on a stack of its own. */
#include <stdlib.h>

#include "tree/leaves.h"

enum { MIN_SHARED_CELLS = 1 << 14, MIN_CELLS_PER_THREAD = 1 << 16, MOST_WAITING_HERITAGES = 256 };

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
    const fs_host *executor = &shared->search->host;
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

/* Lists the rows whose weight is not 0. The others fill the list from its end. */
static fs_status list_rows(growth *shared) {
    const row_set given = {shared->options->rows, 0, shared->n_rows};
    uint32_t *rows = shared->rows;
    int64_t n = 0;
    if (given.list && !shared->growers->node->kernels->are_rows_below(given.list, given.count,
                                                                      shared->table->n_rows))
        return FS_BAD_ROW;
    if (shared->objective->weights)
        FOR_EACH_CELL(shared->objective->weights, given, {
            rows[n] = rows[given.count - 1 - (i - n)] = (uint32_t)row_at(given, i);
            n += value_to_double(value, type) != 0;
        });
    else
        list_all_rows(given, rows), n = given.count;
    return (shared->n_weighted = (int32_t)n) ? FS_OK : FS_NO_WEIGHT;
}

/* Whether rounding to a float could carry some cell across a threshold. The rows of weight 0 then
 * go down the tree too, so that the narrow thresholds divide them as the true ones do. */
static bool has_wide_numbers(const fs_table *table) {
    for (int32_t j = 0; j < (is_sparse(table) ? 1 : table->n_columns); j++)
        if (is_wide_type(table->columns[j].cells.type) && !table->columns[j].cells.n_levels)
            return true;
    return false;
}

/* Drops the nodes for which no leaves are left. A new one then matters only if it beats the last of
 * the others, which spares most of its search. */
static void trim_heap(growth *shared, int64_t n_splits_left) {
    node_pile *heap = &shared->heap;
    open_node *nodes = heap->nodes.data;
    fs_node *node = shared->growers->node;
    if (!n_splits_left || heap->count < n_splits_left || n_splits_left > MOST_WAITING_HERITAGES)
        return;
    int64_t last = last_of_heap(heap);
    for (; heap->count > n_splits_left; last = last_of_heap(heap)) {
        drop_boosted_split(node, nodes[last].heritage);
        const open_node moved = nodes[--heap->count];
        if (last < heap->count) sift_up(nodes, last, &moved);
    }
    const fs_merit least = nodes[last].priority;
    node->boosted.least_gain = MAX(ldexp(least.gain - 4 * least.tolerance, least.exponent), 0);
}

static fs_status grow(growth *shared) {
    const fs_growth *options = shared->options;
    grower *first = shared->growers;
    TRY(list_rows(shared));
    const int32_t n = shared->n_weighted;
    open_node nodes[2] = {{.rows = {0, n},
                           .seed = mix(shared->search->seed),
                           .lowest = -INFINITY,
                           .highest = INFINITY}};
    if (n < shared->n_rows && !shared->is_boosted && has_wide_numbers(shared->table))
        nodes->unseen = (row_span){n, shared->n_rows - n};
    if (options->plan) TRY(open_sides(&shared->sides, shared->objective->n_rows));
    if (shared->is_boosted)
        TRY(start_boosted_tree(first->node, shared->table, &shared->search->host));
    shared->is_full = options->max_leaves == 1;
    /* While nodes are taken one at a time, the threads share each search. */
    first->search.host = shared->search->host;
    TRY(make_room(&shared->heap, 2));
    fs_status status = open_rows(first, &(open_node){.id = {-1, -1}}, false, nodes);
    if (status != FS_OK) fs_heritage_free(first->node, nodes->heritage);
    TRY(status);
    for (int64_t n_leaves = 1;; n_leaves++) {
        for (open_node *node = nodes; node < nodes + 2; node++) {
            /* A long queue of histograms would outgrow the table. */
            if (shared->heap.count >= MOST_WAITING_HERITAGES && !shared->is_boosted) {
                fs_heritage_free(first->node, node->heritage);
                node->heritage = NULL;
            }
            if (node->is_split) push_heap(&shared->heap, node);
        }
        if (!shared->heap.count || n_leaves == options->max_leaves) return FS_OK;
        if (!options->max_leaves && shared->heap.count >= shared->tree->n_lists) break;
        TRY(make_room(&shared->heap, 1));
        open_node parent = pop_heap(&shared->heap);
        /* With drawn features, a node that found nothing would draw more. */
        if (shared->is_boosted && options->max_leaves && !options->max_features)
            trim_heap(shared, options->max_leaves - n_leaves - 1);
        shared->is_full = n_leaves + 1 == options->max_leaves;
        TRY(expand(first, &parent, nodes));
    }
    TRY(make_room(&shared->heap, 16 * shared->tree->n_lists));
    if (shared->tree->n_lists > 1) first->search.host.n_threads = 1;
    run_tasks(&shared->search->host, grow_branches, shared, shared->tree->n_lists);
    return shared->status;
}

/* The first thread uses the caller's node. */
static fs_status start_grower(grower *g, growth *shared, int32_t list, fs_node *given) {
    const fs_search *search = shared->search;
    *g = (grower){shared, list, list ? fs_node_new(FS_PORTABLE) : given, *search};
    g->search.host.n_threads = 1;
    if (shared->options->plan) g->search.random = false, g->search.features = NULL;
    if (!g->node) return FS_NO_MEMORY;
    g->node->kernels = given->kernels;
    TRY(make_room(&g->stack, 34)); /* the smaller child is always taken first */
    const bool is_limited = limits_interactions(shared->options);
    if (!shared->options->max_features && !is_limited) return FS_OK;
    const size_t room =
        (size_t)shared->n_features + (is_limited ? (size_t)shared->table->n_columns : 0);
    if (!(g->features = malloc(2 * room * sizeof *g->features))) return FS_NO_MEMORY;
    for (int32_t j = 0; j < shared->n_features; j++)
        g->features[j] = search->features ? search->features[j] : j;
    return FS_OK;
}

static fs_status finish_tree(const growth *shared, int64_t n_values, fs_tree **tree) {
    TRY(export_tree(shared->tree, n_values, shared->options, tree));
    (*tree)->n_features = shared->table->n_columns;
    const fs_status status = shared->options->leaves ? write_leaves(shared, *tree) : FS_OK;
    if (status != FS_OK) free(*tree);
    return status;
}

static fs_status check_growth(const fs_node *node, const fs_table *table, const fs_growth *o,
                              const fs_search *search) {
    const fs_objective *objective = &node->own.objective;
    TRY(check_search(node, table, search));
    if (o->rows && (o->n_rows < 1 || o->n_rows > FS_MAX_ROWS)) return FS_BAD_ARGUMENT;
    if (o->plan && o->plan->n_features != table->n_columns) return FS_WRONG_TABLE;
    if (node->own.stats.criterion->info.classifies && !objective->n_classes)
        return FS_BAD_CRITERION;
    if (search->monotone && objective->n_classes > 2) return FS_BAD_CONSTRAINT;
    const bool are_valid = (o->max_features | o->max_depth | o->max_leaves | o->min_rows_split |
                            o->max_values | o->n_groups | o->max_branch_features) >= 0;
    return are_valid && o->min_gain >= 0 && o->min_weighted_gain >= 0 ? FS_OK : FS_BAD_LIMIT;
}

/* The first list borrows the node's memory, as fresh pages would cost a fault each. */
static void swap_records(node_list *list, fs_node *node) {
    buffer *own[] = {&list->records, &list->splits, &list->values, &list->labels, &list->levels};
    _Static_assert(sizeof own / sizeof *own == sizeof node->scratch.grown / sizeof(buffer),
                   "one for each");
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
        const buffer held = *own[i];
        *own[i] = node->scratch.grown[i];
        node->scratch.grown[i] = held;
    }
}

static void free_growth(growth *shared, fs_node *given, int32_t n_threads) {
    free_pile(given, &shared->heap);
    for (grower *g = shared->growers; g && g < shared->growers + n_threads; g++) {
        free_pile(given, &g->stack);
        given->routes |= fs_node_routes(g->node);
        if (g->node != given) fs_node_free(g->node);
        free(g->features);
    }
    unset_node(given);
    close_sides(&shared->sides);
    if (shared->tree && shared->tree->n_lists) swap_records(shared->tree->lists, given);
    free_grown(shared->tree);
    free(shared->growers);
    free(shared->rows);
}

fs_status fs_tree_grow(fs_node *node, const fs_table *table, const fs_objective *given,
                       const fs_growth *options, fs_tree **tree) {
    static const fs_growth usual_growth = {sizeof usual_growth};
    static const fs_search usual_search = {sizeof usual_search};
    if (!node || !tree) return FS_BAD_ARGUMENT;
    if (!options) options = &usual_growth;
    if (options->size != sizeof *options) return FS_BAD_SIZE;
    const fs_search *search = options->search ? options->search : &usual_search;
    unset_node(node);
    TRY(set_objective(node, given));
    TRY(check_growth(node, table, options, search));
    const fs_objective *o = &node->own.objective;
    const criterion *c = node->own.stats.criterion;
    const int64_t n_values = c->info.classifies         ? o->n_classes
                             : c->info.n_values         ? c->info.n_values
                             : c->is_opaque && o->value ? o->n_values
                                                        : o->n_targets;
    growth shared = {table,
                     given,
                     options,
                     search,
                     search->features ? search->n_features : table->n_columns,
                     options->max_depth ? options->max_depth : INT64_MAX,
                     (int32_t)(options->rows ? options->n_rows : table->n_rows),
                     .is_total = c->info.is_total || (c->is_opaque && o->is_total),
                     .is_boosted = table->binned && c->has_hessians && !options->rows &&
                                   !options->plan && !search->random,
                     .lock = ATOMIC_FLAG_INIT};
    const int64_t n_searched = options->max_features ? options->max_features : shared.n_features;
    const int32_t n =
        shared.is_boosted || limits_interactions(options)
            ? 1
            : threads_for(&search->host, shared.n_rows * n_searched, MIN_CELLS_PER_THREAD);
    shared.rows = malloc(((size_t)shared.n_rows + ROWS_PADDING) * sizeof *shared.rows);
    if (shared.rows) memset(shared.rows + shared.n_rows, 0, ROWS_PADDING * sizeof *shared.rows);
    shared.tree = calloc(1, sizeof *shared.tree + (size_t)n * sizeof(node_list));
    shared.growers = calloc((size_t)n, sizeof *shared.growers);
    fs_status status = shared.tree && shared.rows && shared.growers ? FS_OK : FS_NO_MEMORY;
    for (int32_t i = 0; status == FS_OK && i < n; i++)
        status = start_grower(&shared.growers[i], &shared, i, node);
    if (status == FS_OK) {
        shared.tree->n_lists = n;
        swap_records(shared.tree->lists, node);
        status = grow(&shared);
    }
    if (status == FS_OK) status = finish_tree(&shared, n_values, tree);
    free_growth(&shared, node, n);
    return status;
}
