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

cdef extern from "predict/walk.h" nogil:
    ctypedef struct walker
    walker *new_walker(const tree_arrays *tree)
    const walker *walker_of(const tree_arrays *tree)
    void free_walker(walker *w)

cdef extern from "models/packed.h" nogil:
    ctypedef struct byte_buffer "buffer":
        void *data
    void buffer_free(byte_buffer *b)
    int64_t pack_tree(const tree_arrays *tree, byte_buffer *out)
    bint unpack_tree(const uint8_t *bytes, int64_t n_bytes, tree_arrays *tree)

cdef enum:
    MIN_COMPACT_NODES = 256  # fewer take less memory than the objects around them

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
    self.n_levels, self.n_features = tree.n_levels, tree.n_features
    return self


def unpack_nodes(int64_t n_nodes, int64_t n_values, int64_t n_levels, packed, int32_t n_features):
    """The sizes must be within the limits, but the bytes may be anything."""
    cdef NodeBlock self = own_tree(new_tree(n_nodes, n_values, n_levels, False))
    self.n_features = self.tree.n_features = n_features
    cdef const uint8_t *start = <uint8_t *>address(packed, 1)
    cdef int64_t n_bytes = len(packed)
    cdef bint is_whole
    with nogil:
        is_whole = unpack_tree(start, n_bytes, self.tree)
    if not is_whole:
        raise ValueError("the nodes do not make a tree of their stated size")
    return self


cdef class NodeBlock:
    """Owns an fs_tree, or if it is compact, a walker and the packed nodes instead. Once it is
    filled, nothing changes it."""

    cdef tree_arrays *tree
    cdef walker *own_walker
    cdef bytes own_bytes
    cdef readonly int64_t n_nodes, n_values, n_levels
    cdef readonly int32_t n_features

    def __dealloc__(self):
        c.fs_tree_free(<c.fs_tree *>self.tree)
        free_walker(self.own_walker)

    cdef tree_arrays *fields(self) except NULL:
        if not self.tree:
            raise TypeError("a compact block must be expanded first")
        return self.tree

    cdef const walker *for_walking(self) except NULL:
        cdef const walker *found = walker_of(self.tree) if self.tree else self.own_walker
        if not found:
            raise MemoryError()
        return found

    def packed(self):
        if not self.tree:
            return self.own_bytes
        cdef byte_buffer room
        cdef int64_t size
        memset(&room, 0, sizeof(room))
        with nogil:
            size = pack_tree(self.tree, &room)
        try:
            if size < 0:
                raise MemoryError()
            return PyBytes_FromStringAndSize(<char *>room.data, size)
        finally:
            buffer_free(&room)

    def compact(self, bytes packed=None):
        """The same valid nodes in a third of the memory, ready to predict."""
        if not self.tree or self.n_nodes < MIN_COMPACT_NODES:
            return self
        cdef NodeBlock own = NodeBlock.__new__(NodeBlock)
        own.n_nodes, own.n_values, own.n_levels = self.n_nodes, self.n_values, self.n_levels
        own.n_features, own.own_bytes = self.n_features, packed or self.packed()
        with nogil:
            own.own_walker = new_walker(self.tree)
        own.for_walking()
        return own

    def __getbuffer__(self, Py_buffer *view, int flags):
        cdef tree_arrays *tree = self.fields()
        PyBuffer_FillInfo(view, self, tree, tree.n_bytes, True, flags)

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
        self.n_features = self.tree.n_features = n_features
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
        if self.tree:
            return self
        return unpack_nodes(
            self.n_nodes, self.n_values, self.n_levels, self.own_bytes, self.n_features)

    def views(self):
        """The fields of `NodeArrays`, read-only."""
        self.fields()
        return [self.view(i, dtype) for i, dtype in enumerate(NODE_TYPES.values())]

    def check(self, coded):
        """`coded` has the three arrays of a coded_features as its rows. For a new block."""
        cdef int32_t n = coded.shape[1]
        cdef int32_t *rows = <int32_t *>address(coded, 4)
        cdef coded_features features = coded_features(rows, rows + n, rows + 2 * n, n)
        cdef const char *fault = find_fault(self.fields(), self.n_features, &features)
        if fault:
            raise ValueError(fault.decode())
