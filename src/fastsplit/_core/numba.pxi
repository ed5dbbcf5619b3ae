# What Numba's compiled code calls, without the GIL. fastsplit.numba checks all lengths beforehand.

cdef extern from * nogil:
    """
    #include <stdatomic.h>
    typedef _Atomic(fs_node *) node_slot;
    """
    ctypedef struct node_slot:
        pass
    c.fs_node *atomic_exchange(node_slot *slot, c.fs_node *node)


cdef struct shared_table:
    const c.fs_table *table
    node_slot spare  # a call takes it out, so that no two threads have the same node


# An array, as numba/_types.py describes it. None is all zeros.
cdef struct array_view:
    char *data
    int64_t length, stride, width, column_stride, type


cdef class SharedTable:
    """A table, and scratch space that lasts from one compiled call to the next."""

    cdef shared_table shared
    cdef Table table
    cdef readonly size_t address
    cdef readonly int32_t max_levels

    def __cinit__(self, Table table not None):
        self.table = table
        self.shared.table = table.table
        self.address = <size_t>&self.shared
        for j in range(table.columns.n_columns):
            self.max_levels = max(self.max_levels, table.columns.columns[j].n_levels)

    def __dealloc__(self):
        keep_node(&self.shared, NULL)


cdef c.fs_node *borrow_node(shared_table *shared) noexcept nogil:
    cdef c.fs_node *node = atomic_exchange(&shared.spare, NULL)
    return node if node else c.fs_node_new(isa)


cdef void keep_node(shared_table *shared, c.fs_node *node) noexcept nogil:
    c.fs_node_free(atomic_exchange(&shared.spare, node))


cdef c.fs_column view_column(const array_view *view, int64_t j) noexcept nogil:
    return c.fs_column(view.data + j * view.column_stride, view.stride, <c.fs_type>view.type, 0, 0)


cdef int64_t numba_search(
    shared_table *shared, int64_t criterion, double reg_lambda, double reg_alpha,
    const c.fs_objective *custom,
    const array_view *y, const array_view *weights, int64_t min_rows_leaf, double min_weight_leaf,
    const array_view *rows, const array_view *features, const array_view *levels,
    int64_t *rule, int64_t *feature, double *threshold, int64_t *limit, int64_t *missing_left,
    double *gain, int64_t *exact, int64_t *n_left_levels, int64_t *n_levels,
) noexcept nogil:
    cdef c.fs_column *targets = <c.fs_column *>malloc(y.width * sizeof(c.fs_column))
    cdef c.fs_column weight_column
    cdef c.fs_objective objective
    memset(&objective, 0, sizeof(objective))
    if custom:
        objective = custom[0]
    objective.size, objective.criterion = sizeof(objective), <c.fs_criterion>criterion
    objective.n_rows, objective.targets, objective.n_targets = y.length, targets, <int32_t>y.width
    objective.min_rows_leaf, objective.min_weight_leaf = min_rows_leaf, min_weight_leaf
    objective.reg_lambda, objective.reg_alpha = reg_lambda, reg_alpha
    if weights.data:
        weight_column = view_column(weights, 0)
        objective.weights = &weight_column
    cdef c.fs_search options = c.fs_search(
        sizeof(c.fs_search), <int32_t *>features.data, <int32_t>features.length, route,
        c.fs_host(NULL, 1, NULL, NULL, NULL), 0, 0, NULL, 0, 0)
    cdef c.fs_split split
    cdef c.fs_node *node = borrow_node(shared)
    cdef c.fs_status status = c.FS_NO_MEMORY
    cdef int64_t j
    if node and targets:
        for j in range(y.width):
            targets[j] = view_column(y, j)
        status = c.fs_node_set(node, &objective, <uint32_t *>rows.data, rows.length, NULL)
    if status == c.FS_OK:
        status = c.fs_node_search(node, shared.table, &options, &split)
    if status == c.FS_OK:
        rule[0], feature[0], threshold[0] = split.rule, split.feature, split.threshold
        limit[0], missing_left[0] = split.limit.integer, split.missing_left
        gain[0], exact[0], n_left_levels[0] = split.gain, split.exact, split.n_left_levels
        n_levels[0] = split.n_left_levels + split.n_right_levels
        if n_levels[0]:
            memcpy(levels.data, split.levels, n_levels[0] * sizeof(int32_t))
    keep_node(shared, node)
    free(targets)
    return status


cdef int64_t numba_partition(
    shared_table *shared, int64_t rule, int64_t feature, double threshold, int64_t limit,
    int64_t missing_left, const array_view *levels, int64_t n_left_levels, const array_view *rows,
    int64_t *n_left,
) noexcept nogil:
    cdef c.fs_split split
    memset(&split, 0, sizeof(split))
    split.rule, split.feature, split.threshold = <c.fs_rule>rule, <int32_t>feature, threshold
    split.limit.integer, split.missing_left = limit, missing_left != 0
    split.levels, split.n_left_levels = <int32_t *>levels.data, <int32_t>n_left_levels
    split.n_right_levels = <int32_t>(levels.length - n_left_levels)
    cdef c.fs_node *node = borrow_node(shared)
    if not node:
        return c.FS_NO_MEMORY
    cdef c.fs_status status = c.fs_partition(node, shared.table, &split, <uint32_t *>rows.data,
                                             rows.length, n_left)
    keep_node(shared, node)
    return status


def numba_symbols():
    return {"fastsplit_search": <size_t>numba_search,
            "fastsplit_partition": <size_t>numba_partition}


def status_messages():
    """The message of each fs_status, in order."""
    return tuple([c.fs_status_message(<c.fs_status>status).decode()
                  for status in range(<int>c.FS_TOO_LARGE + 1)])


def type_code(dtype):
    return <int>type_of(ord(dtype.char), dtype.itemsize)
