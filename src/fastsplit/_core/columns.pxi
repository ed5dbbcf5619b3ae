# NumPy arrays as typed C columns, without copying.

cdef extern from "table/table.h":
    bint is_prepared(const c.fs_table *table)

cdef char FOREIGN_ORDER = b">" if sys.byteorder == "little" else b"<"


cdef c.fs_type type_of(char code, Py_ssize_t size) except *:
    cdef int doublings = 0 if size == 1 else 1 if size == 2 else 2 if size == 4 else 3
    if code == b"?":
        return c.FS_BOOL
    if code in b"efd":
        return <c.fs_type>(c.FS_FLOAT16 + doublings - 1)
    if code in b"bhilq":
        return <c.fs_type>(c.FS_INT8 + 2 * doublings)
    if code in b"BHILQ":
        return <c.fs_type>(c.FS_UINT8 + 2 * doublings)
    raise TypeError(f"the core cannot read buffers of format {chr(code)!r}")


cdef c.fs_column first_column(const Py_buffer *view) except *:
    return c.fs_column(view.buf, view.strides[0],
                       type_of(view.format[view.format[1] != 0], view.itemsize),
                       view.format[0] == FOREIGN_ORDER, 0)


cdef void *address(array, Py_ssize_t item_size) except? NULL:
    """Where a contiguous array's items are. The caller keeps the array alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void *items = view.buf
    cdef bint fits = view.itemsize == item_size
    PyBuffer_Release(&view)
    if not fits:
        raise TypeError(f"expected items of {item_size} bytes")
    return items


cdef class Columns:
    """The columns of some 1-D and 2-D arrays of one length, which it keeps alive. `n_levels` has,
    per array, its number of levels, or 0 for numbers, or TIMES."""

    cdef Py_buffer *views
    cdef Py_ssize_t n_views
    cdef c.fs_column *columns
    cdef int32_t n_columns
    cdef int64_t n_rows

    def __cinit__(self, tuple arrays, tuple n_levels=None):
        cdef Py_buffer *view
        cdef Py_ssize_t i, j, width = 0
        self.views = <Py_buffer *>allocate(len(arrays), sizeof(Py_buffer))
        for array in arrays:
            view = &self.views[self.n_views]
            PyObject_GetBuffer(array, view, PyBUF_RECORDS_RO)
            self.n_views += 1
            if not 1 <= view.ndim <= 2 or view.shape[0] != self.views.shape[0]:
                raise ValueError("columns must be 1-D or 2-D arrays of one length")
            self.n_rows = view.shape[0]
            width += view.shape[1] if view.ndim == 2 else 1

        self.columns = <c.fs_column *>allocate(width, sizeof(c.fs_column))
        cdef c.fs_column column
        for i in range(self.n_views):
            view = &self.views[i]
            column = first_column(view)
            if n_levels is not None and n_levels[i] == TIMES:
                column.type = c.FS_TIME
            elif n_levels is not None:
                column.n_levels = n_levels[i]
            for j in range(view.shape[1] if view.ndim == 2 else 1):
                column.data = <char *>view.buf + (j * view.strides[1] if j else 0)
                self.columns[self.n_columns] = column
                self.n_columns += 1

    def __dealloc__(self):
        for i in range(self.n_views):
            PyBuffer_Release(&self.views[i])
        PyMem_Free(self.views)
        PyMem_Free(self.columns)


cdef class Indices:
    """A checked copy of int64 indices, which no other thread can change."""

    cdef uint32_t *items
    cdef int64_t count

    def __cinit__(self, array, int64_t limit, str name):
        cdef const int64_t *given = <int64_t *>address(array, 8)
        cdef int64_t i, index
        self.count = len(array)
        self.items = <uint32_t *>allocate(self.count, sizeof(uint32_t))
        for i in range(self.count):
            index = given[i]
            if not 0 <= index < limit:
                raise ValueError(f"{name} must hold indices from 0 to {limit - 1}; found {index}")
            self.items[i] = <uint32_t>index

    def __dealloc__(self):
        PyMem_Free(self.items)


cdef class Table:
    cdef c.fs_table *table
    cdef c.fs_sparse sparse
    cdef Columns columns  # of a sparse matrix, its values
    cdef const uint8_t **masks  # only prediction heeds them
    cdef tuple structure  # the arrays that `sparse` or `masks` point to
    cdef readonly int64_t n_rows
    cdef readonly int32_t n_columns
    cdef readonly bint is_sparse, is_prepared, is_binned

    def __dealloc__(self):
        c.fs_table_free(self.table)
        PyMem_Free(self.masks)

    def __len__(self):
        return self.n_rows

    cdef Table for_route(self):
        """For tests: a prepared copy, where a route that needs ranks is forced."""
        if route < c.FS_STRIP_ROUTE or self.is_sparse or self.is_binned:
            return self
        return self.prepared(1, INT64_MAX)

    @property
    def n_stored(self):
        return self.sparse.n_values if self.is_sparse else self.n_rows * self.n_columns

    cdef Table twin(self):
        """A table of the same cells, which still lacks its fs_table."""
        cdef Table copy = Table.__new__(Table)
        copy.columns, copy.n_rows, copy.n_columns = self.columns, self.n_rows, self.n_columns
        copy.sparse, copy.structure, copy.is_sparse = self.sparse, self.structure, self.is_sparse
        return copy

    def binned(self, int32_t n_threads, int32_t max_bins, weights):
        """The same cells, laid out for boosting."""
        cdef Table copy = self.twin()
        cdef Columns own = None if weights is None else Columns.__new__(Columns, (weights,))
        cdef const c.fs_column *column = NULL if own is None else own.columns
        cdef Executor executor = new_executor(n_threads)
        cdef c.fs_host lent = executor.lend()
        cdef c.fs_status status
        with nogil:
            status = c.fs_table_prepare_boosting(self.table, max_bins, column, &lent, &copy.table)
        executor.finish(status)
        copy.is_binned = True
        return copy

    def prepared(self, int32_t n_threads, int64_t n_passes):
        """The same cells, laid out as far as that many passes over them would repay."""
        cdef Table copy = self.twin()
        cdef Executor executor = new_executor(n_threads)
        cdef c.fs_host lent = executor.lend()
        cdef c.fs_status status
        with nogil:
            status = c.fs_table_prepare_for(self.table, n_passes, &lent, &copy.table)
        executor.finish(status)
        copy.is_prepared = is_prepared(copy.table)
        return copy


def dense_table(tuple arrays, tuple n_levels=None, tuple masks=()):
    """`masks` has, per array, None or a mask of missing cells. Such an array must be 1-D."""
    cdef Table self = Table.__new__(Table)
    self.columns = Columns.__new__(Columns, arrays, n_levels)
    self.n_rows, self.n_columns = self.columns.n_rows, self.columns.n_columns
    cdef Py_ssize_t j = 0
    self.structure = masks
    for array, mask in zip(arrays, masks):
        if mask is not None:
            if not self.masks:
                self.masks = <const uint8_t **>allocate(self.n_columns, sizeof(void *))
            self.masks[j] = <uint8_t *>address(mask, 1)
        j += array.shape[1] if array.ndim == 2 else 1
    check(c.fs_table_new(self.columns.columns, self.n_columns, self.n_rows, &self.table))
    return self


def sparse_table(row_starts, columns, values, int32_t n_columns):
    """Nothing may change `row_starts` or `columns` afterwards."""
    cdef Table self = Table.__new__(Table)
    self.columns = Columns.__new__(Columns, (values,))
    self.structure, self.is_sparse = (row_starts, columns), True
    self.n_rows, self.n_columns = len(row_starts) - 1, n_columns
    self.sparse = c.fs_sparse(<int64_t *>address(row_starts, 8), <int32_t *>address(columns, 4),
                              self.columns.columns[0], min(len(columns), len(values)))
    check(c.fs_table_new_sparse(&self.sparse, n_columns, self.n_rows, &self.table))
    return self


def check_rows(rows, int64_t n_rows):
    Indices.__new__(Indices, rows, n_rows, "rows")
