"""The one place where the caller's X is recognised, for fitting and predicting alike."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, as_array
from fastsplit._columns import Column, ColumnReader, is_core_type, read_column
from fastsplit._limits import MAX_COLUMNS, MAX_ROWS, check_count
lazy from fastsplit._frames import open_frame

_FRAME_LIBRARIES = {"pandas", "polars", "pyarrow", "narwhals"}


def is_frame(X: Any) -> bool:
    """Whether X is a table or column of a data frame library."""
    libraries = {cls.__module__.partition(".")[0] for cls in type(X).__mro__}
    is_table = (
        any(hasattr(X, name) for name in ("join", "to_frame", "isna")) or "pyarrow" in libraries
    )
    return is_table and not libraries.isdisjoint(_FRAME_LIBRARIES)


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


class Source:
    """X's shape and names. Its cells are a numeric `matrix`, a `sparse` one, or else columns that
    are interpreted when asked for."""

    __slots__ = ("_read", "argument", "matrix", "n_columns", "n_rows", "names", "sparse")

    def __init__(self, X: Any, argument: str = "X") -> None:
        self.argument = argument
        self.names: tuple[str, ...] | None = None
        self.matrix: Array | None = None
        self.sparse: Any = None
        self._read: ColumnReader
        if type(X) is np.ndarray:
            self._take_array(X)
        elif is_sparse(X):
            self.sparse = X.reshape(-1, 1) if X.ndim == 1 else X
            self._take_shape(self.sparse.shape)
        elif is_frame(X):
            self._take_frame(X)
        elif isinstance(X, np.ndarray) and np.ma.is_masked(X):
            self._take_array(X)
        else:
            self._take_array(as_array(argument, X))

    def _take_shape(self, shape: tuple[int, ...]) -> None:
        if len(shape) != 2:
            raise ValueError(f"{self.argument} must be 1-D or 2-D; got shape {shape}")
        self.n_rows, self.n_columns = shape
        if self.n_rows > MAX_ROWS or self.n_columns > MAX_COLUMNS:
            check_count(self.argument, self.n_rows, "rows", MAX_ROWS)
            check_count(self.argument, self.n_columns, "columns", MAX_COLUMNS)

    def _take_array(self, array: Array) -> None:
        if array.ndim == 1:
            if array.dtype.names:
                self._take_shape((len(array), len(array.dtype.names)))
                self.names = names = array.dtype.names
                self._read = lambda index, label: _read_field(array[names[index]], label)
                return
            array = array[:, None]
        self._take_shape(array.shape)
        if is_core_type(array.dtype) and type(array) is np.ndarray:
            self.matrix = array
        elif array.dtype.kind == "c":
            raise TypeError(f"{self.argument} holds complex numbers, which have no order")
        else:
            self._read = lambda index, label: read_column(array[:, index], label)

    def _take_frame(self, X: Any) -> None:
        n_rows, names, cells = open_frame(X, self.argument)
        self._take_shape((n_rows, len(names)))
        if all(isinstance(name, str) for name in names):
            self.names = tuple(map(str, names))
            if len(set(names)) < len(names):
                twice = Counter(names).most_common(1)[0][0]
                raise ValueError(f"{self.argument} has several columns named {twice!r}")
        if callable(cells):
            self._read = cells
        else:
            self.matrix = cells

    def label(self, index: int) -> str:
        """A column, as errors name it."""
        return f"column {self.names[index] if self.names else index!r} of {self.argument}"

    def column(self, index: int) -> Column:
        if self.sparse is not None:
            return read_column(self.sparse.tocsr()[:, [index]].toarray()[:, 0], self.label(index))
        if self.matrix is not None:
            return read_column(self.matrix[:, index], self.label(index))
        return self._read(index, self.label(index))

    def sparse_table(self, copy: bool = False) -> _core.Table:
        """The sparse matrix as sorted rows without duplicates."""
        if not is_core_type(self.sparse.dtype):
            raise TypeError(
                f"{self.argument} is sparse, with the unusable dtype {self.sparse.dtype}"
            )
        given = self.sparse
        if given.format == "csr" and given.indices.dtype == np.int32:
            with suppress(ValueError):  # the core checks the rows, and most need no mending
                return self._rows_as_table(given, copy)
        try:
            # SciPy's check may rebind the arrays, so it is made on a new view of them.
            if given.format in ("csr", "csc"):
                given = type(given)((given.data, given.indices, given.indptr), given.shape)
                given.check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"{self.argument} is a damaged sparse matrix: {error}") from error
        rows = given.tocsr()
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return self._rows_as_table(rows, copy)

    def _rows_as_table(self, rows: Any, copy: bool) -> _core.Table:
        shapes = rows.indptr.shape, rows.indices.shape, rows.data.ndim
        if shapes != ((self.n_rows + 1,), rows.data.shape, 1) or rows.indptr[0]:
            raise ValueError(f"{self.argument} is a damaged sparse matrix")
        values = rows.data.copy() if copy else rows.data
        return _core.sparse_table(
            rows.indptr.astype(np.int64), rows.indices.astype(np.int32), values, self.n_columns
        )


def _read_field(values: Array, label: str) -> Column:
    if values.ndim > 1:
        raise TypeError(f"{label} holds arrays, which cannot be split")
    return read_column(values, label)
