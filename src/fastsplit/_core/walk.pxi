# Sending rows down trees.

cdef extern from "predict/walk.h" nogil:
    ctypedef struct walk_rows:
        const c.fs_sparse *sparse
        const c.fs_column *columns
        c.fs_column first
        int64_t column_stride, n_rows
        int32_t n_columns
        int64_t start
        const uint8_t **masks

    void mark_features(const walker *w, uint8_t *marks)
    c.fs_status find_leaves(const walker *w, const walk_rows *rows, const c.fs_host *executor,
                            int64_t *leaves)

    ctypedef struct tree_values:
        int64_t width
        double *sums
        int64_t n_outputs, first_output

    c.fs_status sum_values(const walker **walkers, int64_t n_trees, const walk_rows *rows,
                           const c.fs_host *executor, const tree_values *values)

cdef extern from "models/shallow.h" nogil:
    ctypedef struct shallow_forest
    c.fs_status new_shallow_forest(const walker **walkers, int64_t n_trees, shallow_forest **out)
    void free_shallow_forest(shallow_forest *forest)
    c.fs_status sum_shallow_values(const shallow_forest *forest, const walk_rows *rows,
                                   c.fs_isa usable, const c.fs_host *executor,
                                   const tree_values *values)

cdef enum:
    MIN_SHALLOW_ROWS = 48  # fewer are walked sooner than a whole block is tested


cdef walk_rows rows_of(cells, int32_t n_features) except *:
    """`cells` is a Table or a 2-D array, which the caller keeps alive."""
    cdef walk_rows rows
    cdef Py_buffer view
    cdef Py_ssize_t n_columns
    memset(&rows, 0, sizeof(rows))
    if type(cells) is Table:
        rows.n_rows, n_columns = (<Table>cells).n_rows, (<Table>cells).n_columns
        rows.columns, rows.masks = (<Table>cells).columns.columns, (<Table>cells).masks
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


def leaves_of(NodeBlock nodes not None, cells, int32_t n_threads):
    """The nodes must be valid."""
    cdef const walker *w = nodes.for_walking()
    cdef walk_rows rows = rows_of(cells, nodes.n_features)
    leaves = empty(rows.n_rows, INT64)
    cdef int64_t *out = <int64_t *>address(leaves, 8)
    cdef Executor executor = new_executor(n_threads)
    cdef c.fs_host lent = executor.lend()
    cdef c.fs_status status
    with nogil:
        status = find_leaves(w, &rows, &lent, out)
    executor.finish(status)
    return leaves


cdef class Walkers:
    """Valid trees with one number of features, and one of values."""

    cdef tuple kept
    cdef const walker **walkers
    cdef shallow_forest *shallow
    cdef bint has_tried_shallow
    cdef int64_t n_trees, width
    cdef int32_t n_features

    def __cinit__(self, tuple blocks):
        cdef NodeBlock own = <NodeBlock?>blocks[0]
        self.kept, self.n_trees = blocks, len(blocks)
        self.n_features, self.width = own.n_features, own.n_values
        self.walkers = <const walker **>allocate(self.n_trees, sizeof(void *))
        for i, own in enumerate(blocks):
            if own.n_features != self.n_features or own.n_values != self.width:
                raise ValueError("the trees differ in their features or classes")
            self.walkers[i] = own.for_walking()

    def __dealloc__(self):
        PyMem_Free(self.walkers)
        free_shallow_forest(self.shallow)

    def used_features(self):
        marks = zeros(self.n_features, UINT8)
        cdef uint8_t *out = <uint8_t *>address(marks, 1)
        for i in range(self.n_trees):
            mark_features(self.walkers[i], out)
        return marks.nonzero()[0].tolist()

    def is_shallow(self):
        """Whether blocks of rows are tested against every node, and not walked."""
        if not self.has_tried_shallow:
            check(new_shallow_forest(self.walkers, self.n_trees, &self.shallow))
            self.has_tried_shallow = True
        return self.shallow != NULL

    def add_values(self, cells, sums, int32_t n_threads, int64_t start=0, int64_t n_before=0):
        """Add to `sums` the leaves' values for as many rows as it has, from `start` on. Trees of
        one value take turns among its columns, as if `n_before` had gone first."""
        cdef walk_rows rows = rows_of(cells, self.n_features)
        cdef int64_t n_outputs = sums.shape[1] if self.width == 1 else 1
        if sums.shape[1:] != (self.width * n_outputs,) or not 0 <= start <= rows.n_rows - len(sums):
            raise ValueError("the trees differ in their features or classes")
        cdef tree_values values = tree_values(
            self.width, <double *>address(sums, 8), n_outputs, n_before)
        cdef Executor executor = new_executor(n_threads)
        cdef c.fs_host lent = executor.lend()
        cdef c.fs_status status
        rows.start, rows.n_rows = start, len(sums)
        cdef bint is_shallow = (rows.n_rows >= MIN_SHALLOW_ROWS and not rows.sparse
                                and not rows.masks and self.is_shallow())
        with nogil:
            if is_shallow:
                status = sum_shallow_values(self.shallow, &rows, isa, &lent, &values)
            else:
                status = sum_values(self.walkers, self.n_trees, &rows, &lent, &values)
        executor.finish(status)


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
                if at % STEPS_PER_SIGNAL_CHECK == 0:
                    with gil:
                        PyErr_CheckSignals()
    return paths
