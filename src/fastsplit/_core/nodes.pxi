# A tree's nodes in one piece of memory, so that growing and predicting need no NumPy array of them.

cdef extern from "tree/nodes.h" nogil:
    ctypedef struct tree_arrays:
        int64_t *level_ends
        double *value
        int64_t n_values, n_levels
        int32_t wants_lower

    ctypedef struct node_field:
        const char *name
        const char *dtype
        int64_t item_size
        int length

    enum: PER_SPECIAL_NODE, PER_SPECIAL_SIDE, PER_VALUE, PER_LEVEL, N_NODE_FIELDS
    enum: AS_NUMBERS, AS_TICKS, AS_CODES, AS_RANKS
    const node_field *NODE_FIELDS
    void **field_of(tree_arrays *tree, int index)

    ctypedef struct coded_features:
        const int32_t *indices
        const int32_t *meanings
        const int32_t *n_levels
        int32_t count

    const char *find_fault(const tree_arrays *tree, int64_t n_nodes, int32_t n_features,
                           const coded_features *coded)

NODE_TYPES = {NODE_FIELDS[i].name.decode(): np.dtype(NODE_FIELDS[i].dtype.decode())
              for i in range(N_NODE_FIELDS)}
NodeArrays = namedtuple("NodeArrays", NODE_TYPES)
CELL_MEANINGS = {"number": AS_NUMBERS, "time": AS_TICKS, "category": AS_CODES, "ordered": AS_RANKS,
                 "exact": AS_RANKS}


cdef class NodeBlock:
    """It starts as zeros. Once it is filled, nothing changes it. With `plain`, it leaves out the
    fields that only special rules need."""

    cdef bytes memory
    cdef tree_arrays arrays
    cdef readonly int64_t n_nodes, n_values

    def __cinit__(self, int64_t n_nodes, int64_t n_values, int64_t n_levels, bint plain=False):
        self.n_nodes, self.n_values = n_nodes, n_values
        self.arrays.n_values, self.arrays.n_levels = n_values, n_levels
        cdef int64_t[N_NODE_FIELDS + 1] starts
        cdef int i
        starts[0] = 0
        for i in range(N_NODE_FIELDS):
            starts[i + 1] = starts[i]
            if not (plain and NODE_FIELDS[i].length in (PER_SPECIAL_NODE, PER_SPECIAL_SIDE)):
                starts[i + 1] += (self.length(i) * NODE_FIELDS[i].item_size + 7) // 8 * 8
        # Pages that are never written take no memory, which NumPy's huge ones would.
        self.memory = bytes(starts[<int>N_NODE_FIELDS])
        for i in range(N_NODE_FIELDS):
            if starts[i + 1] > starts[i]:
                field_of(&self.arrays, i)[0] = <char *>self.memory + starts[i]

    cdef int64_t length(self, int i) noexcept:
        cdef int kind = NODE_FIELDS[i].length
        if kind == PER_LEVEL:
            return self.arrays.n_levels
        if kind == PER_VALUE:
            return self.n_nodes * self.n_values
        return self.n_nodes * (2 if kind == PER_SPECIAL_SIDE else 1)

    cdef tuple shape(self, int i):
        if NODE_FIELDS[i].length == PER_VALUE:
            return self.n_nodes, self.n_values
        return (self.length(i),)

    cdef char *start(self, int i) noexcept:
        return <char *>field_of(&self.arrays, i)[0]

    @staticmethod
    def of(arrays):
        """A copy of some `NodeArrays`. Only their shapes and types are checked."""
        if arrays.value.ndim != 2 or not arrays.value.size:
            raise ValueError("the arrays do not fit together")
        cdef NodeBlock self = NodeBlock(*arrays.value.shape, arrays.levels.size)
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
            return np.frombuffer(bytes(self.length(i) * NODE_FIELDS[i].item_size), dtype)
        return np.ndarray(self.shape(i), dtype, self.memory, self.start(i) - self.start(0))

    def views(self):
        """The fields of `NodeArrays`, read-only."""
        return [self.view(i, dtype) for i, dtype in enumerate(NODE_TYPES.values())]

    def check(self, int32_t n_features, coded):
        """`coded` has the three arrays of a coded_features as its rows. For a block from `of`."""
        cdef int32_t n = coded.shape[1]
        cdef int32_t *rows = <int32_t *>address(coded, 4)
        cdef coded_features features = coded_features(rows, rows + n, rows + 2 * n, n)
        cdef const char *fault = find_fault(&self.arrays, self.n_nodes, n_features, &features)
        if fault:
            raise ValueError(fault.decode())
