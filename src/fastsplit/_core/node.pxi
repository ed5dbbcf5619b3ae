# Searching one node. _split/search.py puts the results in the user's terms.


cdef extern from "tree/gap.h":
    ctypedef struct gap:
        pass
    gap gap_of(const c.fs_split *split, c.fs_type type)
    uint8_t threshold_precision(const c.fs_split *split, c.fs_type type, gap between)


cdef class Objective:
    """`targets` is an array or a sparse Table. With None, this holds only the criterion."""

    cdef c.fs_objective objective
    cdef Columns targets, weights
    cdef tuple kept
    cdef readonly size_t address

    def __cinit__(self, criterion, targets=None, int32_t n_classes=0, weights=None,
                  int64_t min_rows_leaf=0, double min_weight_leaf=0):
        cdef c.fs_objective *o = &self.objective
        source = criterion.source
        self.kept, self.address = (source, targets), <size_t>o
        o.size, o.criterion = sizeof(c.fs_objective), <c.fs_criterion><int>criterion.code
        o.n_classes, o.min_rows_leaf, o.min_weight_leaf = n_classes, min_rows_leaf, min_weight_leaf
        if type(targets) is Table:
            o.sparse_targets = (<Table>targets).table
            o.n_rows, o.n_targets = targets.n_rows, targets.n_columns
        elif targets is not None:
            self.targets = Columns.__new__(Columns, (targets,))
            o.targets = self.targets.columns
            o.n_rows, o.n_targets = self.targets.n_rows, self.targets.n_columns
        if o.criterion == c.FS_NEWTON:
            o.reg_lambda, o.reg_alpha = source.reg_lambda, source.reg_alpha
        elif source is not None:
            score, prepare, value, context = source.addresses
            o.score, o.score_context = <c.fs_score><size_t>score, <void *><size_t>context
            o.prepare, o.n_state = <c.fs_node_function><size_t>prepare, source.n_state
            o.value, o.n_values = <c.fs_node_function><size_t>value, source.n_values
            o.is_convex, o.is_total = source.convex, source.total
        if weights is not None:
            self.weights = Columns.__new__(Columns, (weights,))
            if self.weights.n_rows != o.n_rows:
                raise ValueError("weights and targets must have one length")
            o.weights = self.weights.columns


cdef object cut_of(const c.fs_split *split):
    cdef int32_t i, n_left = split.n_left_levels
    if split.rule == c.FS_LEVELS:
        return (tuple([split.levels[i] for i in range(n_left)]),
                tuple([split.levels[n_left + i] for i in range(split.n_right_levels)]))
    if split.rule == c.FS_INTEGER_THRESHOLD:
        return split.limit.integer
    if split.rule == c.FS_NATURAL_THRESHOLD:
        return split.limit.natural
    return split.threshold


cdef object new_object = object.__new__
cdef object frombuffer = np.frombuffer
cdef object ndarray = np.ndarray
cdef object FLOAT64 = np.dtype(np.float64)


cdef int put(record, name, value) except -1:
    """Fills a frozen dataclass many times sooner than its own constructor would."""
    return PyObject_GenericSetAttr(record, name, value)


cdef object summary_of(const c.fs_summary *summary, kind, value):
    record = new_object(kind)
    put(record, "n_samples", summary.n_rows)
    put(record, "weight", summary.weight)
    put(record, "impurity", summary.impurity)
    put(record, "value", value)
    return record


cdef struct curve_cut:
    double threshold, lower, gain
    int64_t limit
    uint8_t rule, missing_left

cdef object CURVE_CUT = np.dtype(
    [("threshold", "f8"), ("lower", "f8"), ("gain", "f8"), ("limit", "i8"), ("rule", "u1"),
     ("missing_left", "?")], align=True)


cdef void keep_cut(void *place, const c.fs_split *split) noexcept nogil:
    cdef curve_cut **end = <curve_cut **>place
    end[0][0] = curve_cut(split.threshold, split.lower.real, split.gain, split.limit.integer,
                          split.rule, split.missing_left != 0)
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
    cdef c.fs_split *splits
    cdef Table table
    cdef Objective objective
    cdef Executor executor
    cdef Indices rows, features
    cdef bint small
    cdef readonly int32_t n_classes  # 0 for numeric targets

    def __cinit__(self, Table table not None, Objective objective not None, int32_t n_threads,
                  rows=None, features=None):
        self.table = table.for_route()
        self.objective = objective
        self.executor = new_executor(n_threads)
        self.options.size, self.options.route = sizeof(c.fs_search), route
        self.options.host = self.executor.lend()
        cdef const uint32_t *row_list = NULL
        cdef int64_t n_rows = table.n_rows
        if rows is not None:
            self.rows = Indices.__new__(Indices, rows, table.n_rows, "rows")
            row_list, n_rows = self.rows.items, self.rows.count
        if features is not None:
            self.features = Indices.__new__(Indices, features, table.n_columns, "features")
            self.options.features = <int32_t *>self.features.items
        self.options.n_features = table.n_columns if features is None else self.features.count
        self.small = n_rows * objective.objective.n_targets <= MAX_SPARE_TARGETS
        self.node = take_node()
        cdef c.fs_status status
        with nogil:
            status = c.fs_node_set_with(self.node, &objective.objective, row_list, n_rows,
                                        &self.options.host, &self.summary)
        self.executor.finish(status)
        self.n_classes = self.summary.n_values if self.summary.labels else 0

    def __dealloc__(self):
        release_node(self.node, self.small)
        PyMem_Free(self.splits)

    def labels(self):
        """Those of the classes present."""
        return [self.summary.labels[i] for i in range(self.n_classes)]

    def parent(self, kind, read_values):
        """`read_values` makes a summary's value from an array. With None, it is the first."""
        cdef const double *values = self.summary.values
        if read_values is None:
            return summary_of(&self.summary, kind, values[0])
        copy = PyBytes_FromStringAndSize(<char *>values, self.summary.n_values * sizeof(double))
        return summary_of(&self.summary, kind, read_values(frombuffer(copy)))

    def search(self, bint each, kind, dict shared, read_values, names, coded, recode):
        """The best split or None, or one for each feature. Each has the `shared` fields, and for a
        feature in `coded` also those that `recode` gives."""
        cdef int32_t i, s, n = self.options.n_features if each else 1
        cdef c.fs_status status
        self.splits = <c.fs_split *>allocate(n, sizeof(c.fs_split))
        with nogil:
            status = (c.fs_node_search_each if each else c.fs_node_search)(
                self.node, self.table.table, &self.options, self.splits)
        self.executor.finish(status)
        global taken_routes
        taken_routes |= c.fs_node_routes(self.node)

        cdef Py_ssize_t width = self.summary.n_values
        room = PyBytes_FromStringAndSize(NULL, 2 * width * n * sizeof(double))
        cdef double *values = <double *><char *>room
        memset(values, 0, len(room))
        rows = None if read_values is None else ndarray((2 * <int64_t>n, width), FLOAT64, room)
        cdef c.fs_summary[2] sides
        summary_kind, fields = type(shared["parent"]), list(shared.items())
        cdef list found = [None] * n
        for i in range(n):
            if self.splits[i].rule == c.FS_NO_SPLIT:
                continue
            with nogil:
                status = c.fs_node_children(self.node, self.table.table, i, sides,
                                            values + 2 * width * i)
            self.executor.finish(status)
            PyErr_CheckSignals()
            found[i] = split = self.describe(i, kind)
            for name, value in fields:
                put(split, name, value)
            for s in range(2):
                value = (<object>sides[s].values[0] if rows is None
                         else read_values(rows[2 * <int64_t>i + s]))
                put(split, "right" if s else "left", summary_of(&sides[s], summary_kind, value))
            put(split, "feature_name", names[self.splits[i].feature] if names else None)
            if coded and split.feature in coded:
                for name, value in recode(coded[split.feature], split._cut,
                                          self.splits[i].lower.real).items():
                    put(split, name, value)
        return found

    cdef object describe(self, int32_t index, kind):
        cdef const c.fs_split *split = &self.splits[index]
        cdef c.fs_merit merit
        check(c.fs_node_merit(self.node, index, &merit))
        cdef c.fs_type type = self.table.columns.columns[
            0 if self.table.is_sparse else split.feature].type
        record, cut = new_object(kind), cut_of(split)
        put(record, "feature", split.feature)
        put(record, "threshold", cut)
        put(record, "missing_left", <bint>split.missing_left)
        put(record, "gain", split.gain)
        put(record, "exact", <bint>split.exact)
        put(record, "_cut", cut)
        put(record, "_precision", threshold_precision(split, type, gap_of(split, type)))
        put(record, "_merit", (merit.gain, merit.tolerance))
        return record

    def curve(self):
        """Every cut of the table's one column, as records of CURVE_CUT."""
        cuts = empty(self.summary.n_rows, CURVE_CUT)
        cdef curve_cut *first = <curve_cut *>address(cuts, sizeof(curve_cut))
        cdef curve_cut *end = first
        cdef c.fs_status status
        with nogil:
            status = c.fs_node_curve(self.node, self.table.table, &self.options, keep_cut, &end)
        self.executor.finish(status)
        return cuts[:end - first]


def partition(Table table not None, int32_t feature, cut, bint missing_left, rows):
    """The rows that go left and right. `cut` is as `describe` gives it."""
    cdef c.fs_split split
    memset(&split, 0, sizeof(split))
    split.feature, split.missing_left, split.rule = feature, missing_left, c.FS_THRESHOLD
    if type(cut) is tuple:
        levels = np.array(cut[0] + cut[1], np.int32)
        split.rule, split.levels = c.FS_LEVELS, <int32_t *>address(levels, 4)
        split.n_left_levels, split.n_right_levels = len(cut[0]), len(cut[1])
    elif type(cut) is int:
        split.rule = c.FS_INTEGER_THRESHOLD if cut < 0 else c.FS_NATURAL_THRESHOLD
        split.limit.natural = cut & 0xffffffffffffffff
    else:
        split.threshold = cut

    cdef Indices indices = Indices.__new__(Indices, rows, table.n_rows, "rows")
    divided = empty(indices.count, INT64)
    cdef int64_t *out = <int64_t *>address(divided, 8)
    cdef int64_t i, n_left = 0
    cdef c.fs_status status
    cdef c.fs_node *node = take_node()
    with nogil:
        status = c.fs_partition(node, table.table, &split, indices.items, indices.count, &n_left)
        for i in range(indices.count):
            out[i] = indices.items[i]
    release_node(node, indices.count <= MAX_SPARE_TARGETS)
    check(status)
    return divided[:n_left], divided[n_left:]
