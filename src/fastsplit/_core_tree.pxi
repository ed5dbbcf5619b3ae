# Growing and walking trees. A tree's arrays are those of `Nodes` in _nodes.py.

cdef extern from "tree/walk.h" nogil:
    ctypedef struct growth_options:
        int64_t max_depth, min_rows_split, max_leaves
        double min_gain, min_weighted_gain
        int32_t max_features
        unsigned long long seed
        c.fs_isa isa
        c.fs_route route
        c.fs_host host
        int32_t random
        const signed char *monotone
        const c.fs_column *columns
        int32_t n_columns

    ctypedef struct tree_arrays:
        int32_t *left
        int32_t *right
        int32_t *feature
        double *threshold
        uint8_t *rule
        uint8_t *missing_left
        uint8_t *exact
        int64_t *limit
        int64_t *level_ends
        int32_t *levels
        int64_t *n_rows
        double *weight
        double *impurity
        double *gain
        float *narrow
        double *values
        int64_t n_values, n_levels
        int32_t wants_lower

    ctypedef struct grown_tree
    c.fs_status grow_tree(const c.fs_table *table, int32_t n_features,
                          const c.fs_objective *objective, const growth_options *options,
                          grown_tree **tree)
    int64_t count_nodes(const grown_tree *tree)
    int64_t count_levels(const grown_tree *tree)
    c.fs_status export_tree(const grown_tree *tree, const tree_arrays *out)
    void free_tree(grown_tree *tree)

    ctypedef struct walk_rows:
        const c.fs_sparse *sparse
        const c.fs_column *columns
        c.fs_column first
        int64_t column_stride, n_rows
        int32_t n_columns

    ctypedef struct walker
    walker *new_walker(const tree_arrays *tree, int64_t n_nodes)
    void free_walker(walker *w)
    c.fs_status find_leaves(const walker *w, const walk_rows *rows, const c.fs_host *host,
                            int64_t *leaves)

    ctypedef struct tree_values:
        const double **per_tree
        int64_t width
        double *sums

    c.fs_status sum_values(const walker **walkers, int64_t n_trees, const walk_rows *rows,
                           const c.fs_host *host, const tree_values *values)


cdef tree_arrays arrays_of(nodes) except *:
    return tree_arrays(
        <int32_t *>address(nodes.left, 4), <int32_t *>address(nodes.right, 4),
        <int32_t *>address(nodes.feature, 4), <double *>address(nodes.threshold, 8),
        <uint8_t *>address(nodes.rule, 1), <uint8_t *>address(nodes.missing_left, 1),
        <uint8_t *>address(nodes.exact, 1), <int64_t *>address(nodes.limit, 8),
        <int64_t *>address(nodes.level_ends, 8), <int32_t *>address(nodes.levels, 4),
        <int64_t *>address(nodes.n_samples, 8), <double *>address(nodes.weight, 8),
        <double *>address(nodes.impurity, 8), <double *>address(nodes.gain, 8),
        <float *>address(nodes.narrow, 4),
        <double *>address(nodes.value, 8), nodes.value.shape[1], len(nodes.levels), 0)


def grow(Table table not None, Objective objective not None, rules, seed, int32_t n_threads,
         make_nodes, bint wants_lower, stop=None):
    """Grow a tree into `make_nodes(n_nodes, n_values, n_levels)`, which must give zeros."""
    cdef Host host = new_host(n_threads)
    host.stop = stop
    cdef growth_options options = growth_options(
        rules.max_depth, rules.min_samples_split, rules.max_leaf_nodes, rules.min_gain,
        rules.min_weighted_gain, rules.max_features, seed, isa, route, host.lend(), rules.random,
        NULL, table.columns.columns, table.columns.n_columns)
    if rules.monotone is not None:
        options.monotone = <signed char *>address(rules.monotone, 1)
    cdef grown_tree *tree = NULL
    cdef tree_arrays arrays
    cdef c.fs_status status
    try:
        with nogil:
            status = grow_tree(table.table, table.n_columns, &objective.objective, &options, &tree)
        host.finish(status)
        n_values = objective.objective.n_classes or objective.objective.n_targets
        if objective.objective.criterion == c.FS_NEWTON:
            n_values = 1
        nodes = make_nodes(count_nodes(tree), n_values, count_levels(tree))
        arrays = arrays_of(nodes)
        arrays.wants_lower = wants_lower
        with nogil:
            status = export_tree(tree, &arrays)
        check(status)
        return nodes
    finally:
        free_tree(tree)


cdef walk_rows rows_of(cells, int32_t n_features) except *:
    """`cells` is a Table or a 2-D array, which the caller keeps alive."""
    cdef walk_rows rows
    cdef Py_buffer view
    cdef Py_ssize_t n_columns
    memset(&rows, 0, sizeof(rows))
    if type(cells) is Table:
        rows.n_rows, n_columns = (<Table>cells).n_rows, (<Table>cells).n_columns
        rows.columns = (<Table>cells).columns.columns
        if (<Table>cells).sparse.row_starts:
            rows.sparse = &(<Table>cells).sparse
    else:
        PyObject_GetBuffer(cells, &view, PyBUF_RECORDS_RO)
        try:
            rows.first = first_column(&view)
            rows.n_rows, rows.column_stride = view.shape[0], view.strides[view.ndim - 1]
            n_columns = view.shape[1] if view.ndim == 2 else -1
        finally:
            PyBuffer_Release(&view)
    if n_columns != n_features:
        raise ValueError(f"X has {n_columns} columns, but the tree needs {n_features}")
    rows.n_columns = n_features
    return rows


cdef class Walker:
    """Sends rows down valid nodes, of which it keeps a copy."""

    cdef walker *walker
    cdef int32_t n_features
    cdef int64_t n_nodes

    def __cinit__(self, nodes, int32_t n_features):
        cdef tree_arrays arrays = arrays_of(nodes)
        self.n_features, self.n_nodes = n_features, len(nodes.left)
        self.walker = new_walker(&arrays, self.n_nodes)
        if not self.walker:
            raise MemoryError()

    def __dealloc__(self):
        free_walker(self.walker)

    def leaves(self, cells, int32_t n_threads):
        cdef walk_rows rows = rows_of(cells, self.n_features)
        leaves = empty(rows.n_rows, INT64)
        cdef int64_t *out = <int64_t *>address(leaves, 8)
        cdef Host host = new_host(n_threads)
        cdef c.fs_host lent = host.lend()
        cdef c.fs_status status
        with nogil:
            status = find_leaves(self.walker, &rows, &lent, out)
        host.finish(status)
        return leaves


cdef c.fs_column from_row(c.fs_column column, int64_t start) noexcept:
    column.data = <const char *>column.data + start * column.stride
    return column


cdef class Forest:
    """Walkers with one number of features, each with values of one width for its nodes."""

    cdef tuple kept
    cdef const walker **walkers
    cdef const double **values
    cdef int64_t n_trees, width
    cdef int32_t n_features

    def __cinit__(self, tuple walkers, tuple values):
        cdef Walker own
        self.kept = walkers, values
        self.n_trees, self.width = len(walkers), values[0].shape[1]
        self.n_features = (<Walker?>walkers[0]).n_features
        self.walkers = <const walker **>allocate(self.n_trees, sizeof(void *))
        self.values = <const double **>allocate(self.n_trees, sizeof(void *))
        for i, (own, array) in enumerate(zip(walkers, values, strict=True)):
            if own.n_features != self.n_features or array.shape != (own.n_nodes, self.width):
                raise ValueError("the trees differ in their features or classes")
            self.walkers[i], self.values[i] = own.walker, <double *>address(array, 8)

    def __dealloc__(self):
        PyMem_Free(self.walkers)
        PyMem_Free(self.values)

    def add_values(self, cells, sums, int32_t n_threads, int64_t start=0):
        """Add to `sums` the leaves' values for as many rows as it has, from `start` on."""
        cdef walk_rows rows = rows_of(cells, self.n_features)
        if sums.shape[1:] != (self.width,) or not 0 <= start <= rows.n_rows - len(sums):
            raise ValueError("the trees differ in their features or classes")
        cdef tree_values values = tree_values(self.values, self.width, <double *>address(sums, 8))
        cdef Host host = new_host(n_threads)
        cdef c.fs_host lent = host.lend()
        cdef c.fs_status status
        cdef c.fs_sparse sparse
        cdef c.fs_column *columns = NULL
        rows.n_rows = len(sums)
        if rows.sparse:
            sparse = rows.sparse[0]
            sparse.row_starts += start
            rows.sparse = &sparse
        elif not rows.columns:
            rows.first = from_row(rows.first, start)
        elif start:
            columns = <c.fs_column *>allocate(rows.n_columns, sizeof(c.fs_column))
            for j in range(rows.n_columns):
                columns[j] = from_row(rows.columns[j], start)
            rows.columns = columns
        with nogil:
            status = sum_values(self.walkers, self.n_trees, &rows, &lent, &values)
        PyMem_Free(columns)
        host.finish(status)


def trace_paths(parents, leaves, ends):
    """The nodes from the root to each leaf, one path after another. `ends` says where each stops.
    All three are int64."""
    cdef Py_ssize_t row, n_rows = len(leaves)
    paths = empty(ends[n_rows - 1] if n_rows else 0, INT64)
    cdef int64_t *up = <int64_t *>address(parents, 8)
    cdef int64_t *last = <int64_t *>address(leaves, 8)
    cdef int64_t *stops = <int64_t *>address(ends, 8)
    cdef int64_t *out = <int64_t *>address(paths, 8)
    cdef int64_t at, node
    with nogil:
        for row in range(n_rows):
            node = last[row]
            for at in range(stops[row] - 1, (stops[row - 1] if row else 0) - 1, -1):
                out[at] = node
                node = up[node]
    return paths


cdef extern from "tree/bootstrap.h" nogil:
    void count_draws(unsigned long long seed, int64_t n_draws, uint32_t n_rows, uint8_t *counts)


def draw_rows(unsigned long long seed, int64_t n_draws, uint32_t n_rows):
    """How often each row is drawn, modulo 256."""
    counts = np.zeros(n_rows, np.uint8)
    cdef uint8_t *out = <uint8_t *>address(counts, 1)
    with nogil:
        count_draws(seed, n_draws if n_rows else 0, n_rows, out)
    return counts
