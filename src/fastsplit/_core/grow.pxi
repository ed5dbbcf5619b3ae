# Growing a tree, and drawing its rows.

cdef extern from "tree/grow.h" nogil:
    ctypedef struct growth_options:
        int64_t max_depth, min_rows_split, max_leaves
        double min_gain, min_weighted_gain
        int32_t max_features
        unsigned long long seed
        c.fs_isa isa
        c.fs_route route
        c.fs_host executor
        int32_t random
        const signed char *monotone
        const c.fs_column *columns
        int32_t n_columns
        const c.fs_sparse *sparse
        const tree_arrays *plan
        int32_t inexact

    ctypedef struct grown_tree
    c.fs_status grow_tree(const c.fs_table *table, int32_t n_features,
                          const c.fs_objective *objective, const growth_options *options,
                          grown_tree **tree)
    int64_t count_nodes(const grown_tree *tree)
    uint32_t routes_taken(const grown_tree *tree)
    bint has_plain_rules(const grown_tree *tree)
    int64_t count_levels(const grown_tree *tree)
    c.fs_status export_tree(const grown_tree *tree, const tree_arrays *out)
    void free_tree(grown_tree *tree)

cdef extern from "tree/bootstrap.h" nogil:
    unsigned long long draw_bits(unsigned long long seed, int64_t index)
    void count_draws(unsigned long long seed, int64_t first, int64_t end, uint32_t n_rows,
                     uint8_t *counts)


def grow(Table table not None, Objective objective not None, rules, seed, int32_t n_threads,
         check_size, bint wants_lower, stop, NodeBlock plan=None):
    """`check_size(n_trees, n_nodes, n_values)` may refuse the tree before its values take room.
    A `plan` must have been grown on a table with the same kinds of column."""
    global taken_routes
    table = table.for_route()
    cdef Executor executor = new_executor(n_threads)
    executor.stop = stop
    cdef growth_options options = growth_options(
        rules.max_depth, rules.min_samples_split, rules.max_leaf_nodes, rules.min_gain,
        rules.min_weighted_gain, rules.max_features, seed, isa, route, executor.lend(),
        rules.random, NULL, table.columns.columns, table.columns.n_columns, NULL, NULL,
        rules.inexact)
    if table.is_sparse:
        options.sparse = &table.sparse
    if plan is not None:
        options.plan = &plan.arrays
    if rules.monotone is not None:
        options.monotone = <signed char *>address(rules.monotone, 1)
    cdef grown_tree *tree = NULL
    cdef NodeBlock nodes
    cdef c.fs_status status
    try:
        with nogil:
            status = grow_tree(table.table, table.n_columns, &objective.objective, &options, &tree)
        executor.finish(status)
        taken_routes |= routes_taken(tree)
        n_values = (c.fs_describe_criterion(objective.objective.criterion).n_values
                    or objective.objective.n_classes or objective.objective.n_targets)
        check_size(rules.n_trees, count_nodes(tree), n_values)
        nodes = NodeBlock.__new__(NodeBlock, count_nodes(tree), n_values, count_levels(tree),
                                  has_plain_rules(tree) and not wants_lower)
        nodes.arrays.wants_lower = wants_lower
        with nogil:
            status = export_tree(tree, &nodes.arrays)
        check(status)
        if nodes.arrays.n_levels:  # there was room for those of splits that were never made
            nodes.arrays.n_levels = nodes.arrays.level_ends[2 * nodes.n_nodes - 1]
        return nodes
    finally:
        free_tree(tree)


def draw_rows(unsigned long long seed, int64_t n_draws, uint32_t n_rows):
    """How often each row is drawn, modulo 256."""
    counts = zeros(n_rows, UINT8)
    cdef uint8_t *out = <uint8_t *>address(counts, 1)
    cdef int64_t first = 0
    while n_rows and first < n_draws:
        with nogil:
            count_draws(seed, first, min(first + STEPS_PER_SIGNAL_CHECK, n_draws), n_rows, out)
        first += STEPS_PER_SIGNAL_CHECK
        PyErr_CheckSignals()
    return counts


def draw_shares(unsigned long long seed, int64_t count):
    """Numbers spread evenly from 0 up to 1. Those for a seed never change."""
    shares = empty(count)
    cdef double *out = <double *>address(shares, 8)
    cdef int64_t i
    with nogil:
        for i in range(count):
            out[i] = <double>(draw_bits(seed, i) >> 11) / 9007199254740992.0
    return shares
