# Growing a tree, and drawing its rows.

cdef extern from "tree/bootstrap.h" nogil:
    unsigned long long draw_bits(unsigned long long seed, int64_t index)
    void count_draws(unsigned long long seed, int64_t first, int64_t end, uint32_t n_rows,
                     uint8_t *counts)


def grow(Table table not None, Objective objective not None, rules, seed,
         Workspace space not None, rows, leaves, NodeBlock plan):
    """A `plan` must have been grown on a table with the same kinds of column."""
    global taken_routes
    table = table.for_route()
    cdef c.fs_search search = c.fs_search(
        sizeof(c.fs_search), NULL, 0, route, space.host, rules.random, seed, NULL, 0, 0)
    cdef c.fs_growth growth = c.fs_growth(
        sizeof(c.fs_growth), NULL, table.n_rows, &search, rules.max_features, rules.max_depth,
        rules.max_leaf_nodes if rules.max_depth else 1, rules.min_samples_split, rules.min_gain,
        rules.min_weighted_gain, rules.max_values, NULL, rules.keeps_lower, NULL, NULL, 0,
        rules.max_branch_features)
    cdef Indices row_list, features
    if rows is not None:
        row_list = Indices.__new__(Indices, rows, table.n_rows, "rows")
        growth.rows, growth.n_rows = row_list.items, row_list.count
    if rules.features is not None:
        features = Indices.__new__(Indices, rules.features, table.n_columns, "features")
        search.features, search.n_features = <int32_t *>features.items, features.count
    if rules.monotone is not None:
        search.monotone = <signed char *>address(rules.monotone, 1)
    if rules.groups is not None:
        growth.groups, growth.n_groups = <uint8_t *>address(rules.groups, 1), len(rules.groups)
    if leaves is not None:
        growth.leaves = <int64_t *>address(leaves, 8)
    if plan is not None:
        growth.plan = <c.fs_tree *>plan.fields()
    cdef c.fs_tree *tree = NULL
    cdef c.fs_status status
    cdef bint is_small = not table.is_binned and (
        growth.n_rows * max(table.n_columns, objective.objective.n_targets) <= MAX_SPARE_TARGETS)
    cdef c.fs_node *node = take_node() if is_small else space.own_node()
    with nogil:
        status = c.fs_tree_grow(node, table.table, &objective.objective, &growth, &tree)
    taken_routes |= c.fs_node_routes(node)
    if is_small:
        release_node(node, True)
    cdef NodeBlock nodes = own_tree(<tree_arrays *>tree) if status == c.FS_OK else None
    space.executor.finish(status)
    cdef int64_t i
    for i in range(nodes.n_nodes if rules.inexact else 0):
        nodes.tree.exact[i] = nodes.tree.left[i] < 0
    return nodes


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
