# Searching one node. Results are plain tuples, which _split.py gives their names.


cdef class Objective:
    cdef c.fs_objective objective
    cdef Columns targets, weights

    def __cinit__(self, int criterion, targets, int32_t n_classes, weights, int64_t min_rows_leaf,
                  double min_weight_leaf):
        self.targets = Columns.__new__(Columns, (targets,))
        self.objective = c.fs_objective(
            sizeof(c.fs_objective), <c.fs_criterion>criterion, self.targets.n_rows,
            self.targets.columns, self.targets.n_columns, n_classes, NULL, min_rows_leaf,
            min_weight_leaf)
        if weights is not None:
            self.weights = Columns.__new__(Columns, (weights,))
            if self.weights.n_rows != self.targets.n_rows:
                raise ValueError("weights and targets must have one length")
            self.objective.weights = self.weights.columns


cdef tuple summary_tuple(const c.fs_summary *summary):
    values = PyBytes_FromStringAndSize(<char *>summary.values, summary.n_values * sizeof(double))
    return summary.n_rows, summary.weight, summary.impurity, values


cdef tuple split_tuple(const c.fs_split *split, Table table):
    cdef c.fs_type type = table.columns[split.feature].type
    if split.rule != c.FS_INTEGER_THRESHOLD:
        threshold = <object>split.threshold
    elif type == c.FS_UINT64:
        threshold = <object>split.lower.natural
    else:
        threshold = <object>split.lower.integer
    neighbours = None
    if split.rule != c.FS_PRESENT and type == c.FS_FLOAT64:
        neighbours = split.lower.real, split.upper.real
    return split.feature, threshold, <bint>split.missing_left, split.gain, neighbours


cdef void keep_split(void *place, const c.fs_split *split) noexcept nogil:
    cdef c.fs_split **end = <c.fs_split **>place
    end[0][0] = split[0]
    end[0] += 1


# The last small node is kept for the next call, as fresh scratch costs a page fault per page.
cdef c.fs_node *spare_node = NULL
cdef int64_t MAX_SPARE_TARGETS = 1 << 18


cdef c.fs_node *take_node() except NULL:
    global spare_node
    cdef c.fs_node *node = spare_node if spare_node else c.fs_node_new(isa)
    spare_node = NULL
    if not node:
        raise MemoryError()
    return node


cdef void release_node(c.fs_node *node, bint small) noexcept:
    global spare_node
    if small and not spare_node:
        spare_node = node
    else:
        c.fs_node_free(node)


cdef class Node:
    """A table's rows under an objective. It serves one call."""

    cdef c.fs_node *node
    cdef c.fs_summary summary
    cdef c.fs_search options
    cdef Table table
    cdef Objective objective
    cdef Host host
    cdef bint small

    def __cinit__(self, Table table not None, Objective objective not None, int32_t n_threads):
        self.table = table
        self.objective = objective
        self.host = new_host(n_threads)
        self.options = c.fs_search(sizeof(c.fs_search), NULL, 0, route, self.host.lend())
        self.small = objective.targets.n_rows * objective.targets.n_columns <= MAX_SPARE_TARGETS
        self.node = take_node()
        cdef c.fs_status status
        with nogil:
            status = c.fs_node_set(self.node, &objective.objective, NULL, 0, &self.summary)
        check(status)

    def __dealloc__(self):
        release_node(self.node, self.small)

    def parent(self):
        """The node's summary, and its labels or None."""
        labels = None
        if self.summary.labels:
            labels = [self.summary.labels[i] for i in range(self.summary.n_values)]
        return summary_tuple(&self.summary), labels

    def search(self, bint each):
        """A list with the best (split, left, right) or None, or with one for each feature."""
        cdef int32_t n = self.table.n_columns if each else 1
        cdef c.fs_split *splits = <c.fs_split *>allocate(n, sizeof(c.fs_split))
        cdef c.fs_status status
        try:
            with nogil:
                if each:
                    status = c.fs_node_search_each(self.node, self.table.table, &self.options,
                                                   splits)
                else:
                    status = c.fs_node_search(self.node, self.table.table, &self.options, splits)
            self.host.finish(status)
            return [self.describe(&splits[i], i) for i in range(n)]
        finally:
            PyMem_Free(splits)

    cdef tuple describe(self, const c.fs_split *split, int32_t index):
        if split.rule == c.FS_NO_SPLIT:
            return None
        PyErr_CheckSignals()
        cdef c.fs_summary[2] children
        cdef c.fs_status status
        cdef double *values = <double *>allocate(2 * self.summary.n_values, sizeof(double))
        try:
            with nogil:
                status = c.fs_node_children(self.node, self.table.table, index, children, values)
            check(status)
            return (split_tuple(split, self.table), summary_tuple(&children[0]),
                    summary_tuple(&children[1]))
        finally:
            PyMem_Free(values)

    def curve(self):
        """Every split of the table's one column."""
        cdef c.fs_split *splits = <c.fs_split *>allocate(self.summary.n_rows, sizeof(c.fs_split))
        cdef c.fs_split *end = splits
        cdef c.fs_status status
        try:
            with nogil:
                status = c.fs_node_curve(self.node, self.table.table, &self.options, keep_split,
                                         &end)
            self.host.finish(status)
            return [split_tuple(&splits[i], self.table) for i in range(end - splits)]
        finally:
            PyMem_Free(splits)
