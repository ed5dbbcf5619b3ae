"""A SciPy sparse matrix as the core wants it: sorted rows without duplicates."""

from contextlib import suppress
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._data.columns import is_core_type

type SparseRows = tuple[Array, Array, Array, int]  # row starts, columns, values, and the width


def read_sparse(given: Any, argument: str, copy: bool = False) -> tuple[_core.Table, SparseRows]:
    def open_rows(rows: Any) -> tuple[_core.Table, SparseRows]:
        shapes = rows.indptr.shape, rows.indices.shape, rows.data.ndim
        if shapes != ((given.shape[0] + 1,), rows.data.shape, 1) or rows.indptr[0]:
            raise ValueError(f"{argument} is a damaged sparse matrix")
        values = rows.data.copy() if copy else rows.data
        parts = rows.indptr.astype(np.int64), rows.indices.astype(np.int32), values, given.shape[1]
        return _core.sparse_table(*parts), parts

    if not is_core_type(given.dtype):
        raise TypeError(f"{argument} is sparse, with the unusable dtype {given.dtype}")
    if given.format == "csr" and given.indices.dtype == np.int32:
        with suppress(ValueError):  # the core checks the rows, and most need no mending
            return open_rows(given)
    try:
        # SciPy's check may rebind the arrays, so it is made on a new view of them.
        if given.format in ("csr", "csc"):
            given = type(given)((given.data, given.indices, given.indptr), given.shape)
            given.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{argument} is a damaged sparse matrix: {error}") from error
    rows = given.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return open_rows(rows)
