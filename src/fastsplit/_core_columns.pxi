# NumPy arrays as typed C columns, without copying.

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


cdef class Columns:
    """The columns of some 1-D and 2-D arrays of one length, which it keeps alive."""

    cdef Py_buffer *views
    cdef Py_ssize_t n_views
    cdef c.fs_column *columns
    cdef readonly int32_t n_columns
    cdef readonly int64_t n_rows

    def __cinit__(self, tuple arrays):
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
            column.type = type_of(view.format[view.format[1] != 0], view.itemsize)
            column.swapped = view.format[0] == FOREIGN_ORDER
            column.stride = view.strides[0]
            for j in range(view.shape[1] if view.ndim == 2 else 1):
                column.data = <char *>view.buf + (j * view.strides[1] if j else 0)
                self.columns[self.n_columns] = column
                self.n_columns += 1

    def __dealloc__(self):
        for i in range(self.n_views):
            PyBuffer_Release(&self.views[i])
        PyMem_Free(self.views)
        PyMem_Free(self.columns)


cdef class Table(Columns):
    cdef c.fs_table *table

    def __cinit__(self, tuple arrays):
        check(c.fs_table_new(self.columns, self.n_columns, self.n_rows, &self.table))

    def __dealloc__(self):
        c.fs_table_free(self.table)
