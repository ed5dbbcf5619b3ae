# SHAP values.

cdef extern from "explain/shap.h" nogil:
    ctypedef struct shap_request:
        const tree_arrays **trees
        int64_t n_trees, n_outputs, first_output
        bint are_shares
        double *values
        double *base

    c.fs_status c_add_shap_values "add_shap_values" (
        const shap_request *request, const walk_rows *rows, c.fs_isa usable,
        const c.fs_host *executor)


def add_shap_values(blocks, cells, values, base, int64_t n_before, bint are_shares,
                    int32_t n_threads):
    """Add to `values`, by row, feature and output, and to `base`, by output. Trees of one value
    take turns among the outputs, as if `n_before` had gone first."""
    cdef list expanded = [block.expanded() for block in blocks]
    cdef NodeBlock own = <NodeBlock?>expanded[0]
    cdef walk_rows rows = rows_of(cells, own.tree.n_features)
    cdef int64_t width = own.n_values
    if values.shape != (rows.n_rows, rows.n_columns, len(base)) or width not in (1, len(base)):
        raise ValueError("the arrays do not fit together")
    cdef shap_request request = shap_request(
        NULL, len(expanded), len(base), n_before, are_shares, <double *>address(values, 8),
        <double *>address(base, 8))
    cdef Executor executor = new_executor(n_threads)
    cdef c.fs_host lent = executor.lend()
    cdef c.fs_status status
    request.trees = <const tree_arrays **>allocate(request.n_trees, sizeof(void *))
    try:
        for i, own in enumerate(expanded):
            if own.tree.n_features != rows.n_columns or own.n_values != width:
                raise ValueError("the trees differ in their features or classes")
            request.trees[i] = own.tree
        with nogil:
            status = c_add_shap_values(&request, &rows, isa, &lent)
    finally:
        PyMem_Free(request.trees)
    if status == c.FS_BAD_WEIGHT:
        raise ValueError("model has a node whose weight is negative or not finite")
    executor.finish(status)
