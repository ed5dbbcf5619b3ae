"""A regression stump on one feature. Build it with `python setup.py build_ext --inplace`."""

from libc.string cimport memset

cimport fastsplit.capi as fs

if fs.fs_interface_version() != fs.FS_INTERFACE_VERSION:
    raise ImportError("stump was built for another fastsplit; build it again")


def best_threshold(const double[:] x, const double[:] y):
    """The threshold and its gain, or None if there is no split."""
    if len(x) != len(y) or not len(x):
        raise ValueError("x and y must have one length, and not be empty")
    cdef fs.fs_column feature = fs.fs_column(&x[0], x.strides[0], fs.FS_FLOAT64, 0, 0)
    cdef fs.fs_column target = fs.fs_column(&y[0], y.strides[0], fs.FS_FLOAT64, 0, 0)
    cdef fs.fs_split split
    cdef fs.fs_status status
    with nogil:
        status = search(&feature, &target, x.shape[0], &split)
    if status != fs.FS_OK:
        raise ValueError(fs.fs_status_message(status).decode())
    return None if split.rule == fs.FS_NO_SPLIT else (split.threshold, split.gain)


cdef fs.fs_status search(const fs.fs_column *feature, const fs.fs_column *target,
                         Py_ssize_t n_rows, fs.fs_split *split) noexcept nogil:
    cdef fs.fs_objective objective
    cdef fs.fs_search options
    memset(&objective, 0, sizeof(objective))
    memset(&options, 0, sizeof(options))
    objective.size, options.size = sizeof(objective), sizeof(options)
    objective.criterion, objective.n_rows = fs.FS_SQUARED_ERROR, n_rows
    objective.targets, objective.n_targets = target, 1

    cdef fs.fs_table *table = NULL
    cdef fs.fs_node *node = fs.fs_node_new(fs.FS_AVX512)
    cdef fs.fs_status status = fs.fs_table_new(feature, 1, n_rows, &table)
    if status == fs.FS_OK:
        status = fs.fs_node_set(node, &objective, NULL, 0, NULL) if node else fs.FS_NO_MEMORY
    if status == fs.FS_OK:
        status = fs.fs_node_search(node, table, &options, split)
    fs.fs_node_free(node)
    fs.fs_table_free(table)
    return status
