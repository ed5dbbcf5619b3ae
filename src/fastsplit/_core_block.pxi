# A tree's nodes in one piece of memory, so that growing and predicting need no NumPy array of them.

cdef extern from "tree/nodes.h" nogil:
    ctypedef struct tree_arrays:
        void **each
        int64_t *level_ends
        double *values
        int64_t n_values, n_levels
        int32_t wants_lower

    ctypedef struct coded_features:
        const int32_t *indices
        const int32_t *meanings
        const int32_t *n_levels
        int32_t count

    const char *find_fault(const tree_arrays *tree, int64_t n_nodes, int32_t n_features,
                           const coded_features *coded)

# In the order of tree_arrays, and of the fields of `Nodes`.
NODE_TYPES = tuple(map(np.dtype, "i4 i4 i4 u1 f8 i8 ? ? i8 f8 f8 f8 f4 u1 f8 i8 i4".split()))
cdef enum:
    LIMIT = 5
    VALUES = 14
    LEVEL_ENDS
    LEVELS
    N_ARRAYS

cdef int64_t[N_ARRAYS] ITEM_SIZES = [dtype.itemsize for dtype in NODE_TYPES]


cdef class NodeBlock:
    """Zeros to begin with. Once it is filled, nothing changes it. If its rules are all plain
    thresholds, it holds no limits and no ends of levels."""

    cdef bytes memory
    cdef tree_arrays arrays
    cdef readonly int64_t n_nodes, n_values

    def __cinit__(self, int64_t n_nodes, int64_t n_values, int64_t n_levels, bint plain=False):
        self.n_nodes, self.n_values = n_nodes, n_values
        self.arrays.n_values, self.arrays.n_levels = n_values, n_levels
        cdef int64_t[N_ARRAYS + 1] starts
        cdef int i
        starts[0] = 0
        for i in range(N_ARRAYS):
            starts[i + 1] = starts[i]
            if not (plain and i in (LIMIT, LEVEL_ENDS)):
                starts[i + 1] += (self.length(i) * ITEM_SIZES[i] + 7) // 8 * 8
        # Pages that are never written take no memory, which NumPy's huge ones would.
        self.memory = bytes(starts[<int>N_ARRAYS])
        for i in range(N_ARRAYS):
            if starts[i + 1] > starts[i]:
                self.arrays.each[i] = <char *>self.memory + starts[i]

    cdef int64_t length(self, int i) noexcept:
        if i == LEVELS:
            return self.arrays.n_levels
        return self.n_nodes * (self.n_values if i == VALUES else 2 if i == LEVEL_ENDS else 1)

    cdef tuple shape(self, int i):
        if i == VALUES:
            return self.n_nodes, self.n_values
        return (self.length(i),)

    cdef char *start(self, int i) noexcept:
        return <char *>self.arrays.each[i]

    @staticmethod
    def of(arrays):
        """A copy of the arrays of `Nodes`. Only their shapes and types are checked."""
        if len(arrays) != N_ARRAYS or arrays[VALUES].ndim != 2 or not arrays[VALUES].size:
            raise ValueError("the arrays do not fit together")
        cdef NodeBlock self = NodeBlock(*arrays[VALUES].shape, arrays[LEVELS].size)
        cdef int i
        for i, array in enumerate(arrays):
            if array.shape != self.shape(i):
                raise ValueError("the arrays do not fit together")
            if array.dtype != NODE_TYPES[i] and array.dtype.newbyteorder() != NODE_TYPES[i]:
                raise ValueError("an array has the wrong type")
            array = np.ascontiguousarray(array, NODE_TYPES[i])
            if self.start(i):
                memcpy(self.start(i), address(array, ITEM_SIZES[i]), array.nbytes)
        return self

    cdef object view(self, int i):
        if not self.start(i):
            return np.frombuffer(bytes(self.length(i) * ITEM_SIZES[i]), NODE_TYPES[i])
        return np.ndarray(self.shape(i), NODE_TYPES[i], self.memory, self.start(i) - self.start(0))

    def views(self):
        """The arrays of `Nodes`, read-only."""
        return [self.view(i) for i in range(N_ARRAYS)]

    def check(self, int32_t n_features, coded):
        """`coded` has the three arrays of a coded_features as its rows. For a block from `of`."""
        cdef int32_t n = coded.shape[1]
        cdef int32_t *rows = <int32_t *>address(coded, 4)
        cdef coded_features features = coded_features(rows, rows + n, rows + 2 * n, n)
        cdef const char *fault = find_fault(&self.arrays, self.n_nodes, n_features, &features)
        if fault:
            raise ValueError(fault.decode())
