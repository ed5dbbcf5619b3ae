# A tree's nodes in one piece of memory, so that growing and predicting need no NumPy array of them.

cdef extern from "tree/nodes.h" nogil:
    ctypedef struct tree_arrays "fs_tree":
        int32_t *left
        uint8_t *exact
        double *value
        int64_t n_nodes, n_values, n_levels, n_bytes
        int32_t n_features

    ctypedef struct node_field:
        const char *name
        const char *dtype
        int64_t item_size
        int length

    enum: PER_VALUE, N_NODE_FIELDS
    enum: AS_NUMBERS, AS_TICKS, AS_CODES, AS_RANKS
    const node_field *NODE_FIELDS
    void **field_of(tree_arrays *tree, int index)
    int64_t field_size(const tree_arrays *tree, int index)
    tree_arrays *new_tree(int64_t n_nodes, int64_t n_values, int64_t n_levels, bint plain)

    ctypedef struct coded_features:
        const int32_t *indices
        const int32_t *meanings
        const int32_t *n_levels
        int32_t count

    const char *find_fault(const tree_arrays *tree, int32_t n_features, const coded_features *coded)

NODE_TYPES = {NODE_FIELDS[i].name.decode(): np.dtype(NODE_FIELDS[i].dtype.decode())
              for i in range(N_NODE_FIELDS)}
NodeArrays = namedtuple("NodeArrays", NODE_TYPES)
CELL_MEANINGS = {"number": AS_NUMBERS, "time": AS_TICKS, "category": AS_CODES, "ordered": AS_RANKS,
                 "exact": AS_RANKS}


cdef NodeBlock own_tree(tree_arrays *tree):
    if not tree:
        raise MemoryError()
    cdef NodeBlock self
    try:
        self = NodeBlock.__new__(NodeBlock)
    except MemoryError:
        c.fs_tree_free(<c.fs_tree *>tree)
        raise
    self.tree, self.n_nodes, self.n_values = tree, tree.n_nodes, tree.n_values
    return self


cdef class NodeBlock:
    """Owns an fs_tree. Once it is filled, nothing changes it."""

    cdef tree_arrays *tree
    cdef readonly int64_t n_nodes, n_values

    def __dealloc__(self):
        c.fs_tree_free(<c.fs_tree *>self.tree)

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.tree, self.tree.n_bytes, True, flags)

    cdef tuple shape(self, int i):
        if NODE_FIELDS[i].length == PER_VALUE:
            return self.n_nodes, self.n_values
        return (field_size(self.tree, i),)

    cdef char *start(self, int i) noexcept:
        return <char *>field_of(self.tree, i)[0]

    @staticmethod
    def of(arrays, int32_t n_features):
        """A copy of some `NodeArrays`. Only their shapes and types are checked."""
        if arrays.value.ndim != 2 or not arrays.value.size:
            raise ValueError("the arrays do not fit together")
        cdef NodeBlock self = own_tree(
            new_tree(arrays.value.shape[0], arrays.value.shape[1], arrays.levels.size, False))
        self.tree.n_features = n_features
        cdef int i
        for i, dtype in enumerate(NODE_TYPES.values()):
            array = arrays[i]
            if array.shape != self.shape(i):
                raise ValueError("the arrays do not fit together")
            if array.dtype != dtype and array.dtype.newbyteorder() != dtype:
                raise ValueError("an array has the wrong type")
            array = np.ascontiguousarray(array, dtype)
            if self.start(i):
                memcpy(self.start(i), address(array, dtype.itemsize), array.nbytes)
        return self

    cdef object view(self, int i, dtype):
        if not self.start(i):
            return np.frombuffer(bytes(field_size(self.tree, i) * NODE_FIELDS[i].item_size), dtype)
        return np.ndarray(self.shape(i), dtype, self, self.start(i) - <char *>self.tree)

    def expanded(self):
        """A block that has every field in `tree`."""
        return self

    def views(self):
        """The fields of `NodeArrays`, read-only."""
        return [self.view(i, dtype) for i, dtype in enumerate(NODE_TYPES.values())]

    def check(self, coded):
        """`coded` has the three arrays of a coded_features as its rows. For a block from `of`."""
        cdef int32_t n = coded.shape[1]
        cdef int32_t *rows = <int32_t *>address(coded, 4)
        cdef coded_features features = coded_features(rows, rows + n, rows + 2 * n, n)
        cdef const char *fault = find_fault(self.tree, self.tree.n_features, &features)
        if fault:
            raise ValueError(fault.decode())
