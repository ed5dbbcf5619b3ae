"""The one place where the caller's X is recognised, for fitting and predicting alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array, as_array
from fastsplit._base.limits import MAX_COLUMNS, MAX_ROWS, check_count
from fastsplit._data.arrays import read_column
from fastsplit._data.columns import (
    CORE_TYPES,
    FEW_CELLS,
    FEW_ROWS,
    CellReader,
    Column,
    ColumnReader,
    is_core_type,
    object_array,
)
lazy from fastsplit._data.frames import open_frame


def is_matrix(X: Any, n_columns: int) -> bool:
    """Whether the core can take X as it is. This is for calls too short to make a `Source`."""
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.char in CORE_TYPES
    return is_plain and X.shape[1] == n_columns and 0 < len(X) <= MAX_ROWS


def read(X: Any, argument: str = "X") -> Source:
    """X may be a stream that can be read only once, so a source is passed on in its place."""
    return X if type(X) is Source else Source(X, argument)


def read_row(row: Any) -> Source:
    """As `read`, but something of one dimension is a row and not a column."""
    if getattr(row, "ndim", None) == 1 and hasattr(row, "items") and not hasattr(row, "tocsr"):
        row = dict(row.items())
    elif isinstance(row, np.void):
        row = np.array([row])
    elif isinstance(row, list | tuple) and all(map(_is_cell, row)):
        row = object_array(row)[None]
    elif getattr(row, "ndim", None) == 1 and not row.dtype.names:
        row = row.reshape(1, -1)
    return Source(row, "row")


def _is_cell(value: Any) -> bool:
    return isinstance(value, (str, bytes)) or not getattr(value, "ndim", hasattr(value, "__len__"))


class Source:
    """X's shape and names. Its cells are a numeric `matrix`, a `sparse` one, or else columns that
    are interpreted when asked for.

    `labels` are the columns' names of any type, as text. They are also `names` if all were text.
    `cell` is there if the rows are so few that single cells are the quickest way to read them.
    """

    __slots__ = (
        "_read",
        "argument",
        "cell",
        "is_vector",
        "labels",
        "matrix",
        "n_columns",
        "n_rows",
        "names",
        "sparse",
    )

    def __init__(self, X: Any, argument: str) -> None:
        self.argument = argument
        self.names: tuple[str, ...] | None = None
        self.labels: tuple[str, ...] | None = None
        self.matrix: Array | None = None
        self.sparse: Any = None
        self.cell: CellReader | None = None
        self._read: ColumnReader
        if isinstance(X, np.ndarray):
            self._take_array(X if type(X) is np.ndarray or np.ma.is_masked(X) else np.asarray(X))
        elif hasattr(type(X), "tocsr"):  # pandas is slow to say that it lacks an attribute
            self._take_shape(X.shape)
            self.sparse = X.reshape(-1, 1) if self.is_vector else X
        elif isinstance(X, Mapping):
            if not X or any(map(_is_cell, X.values())):
                self._take_records([X], list(X))
            else:
                self._take_columns(X)
        elif isinstance(X, Sequence):
            if not len(X) or not isinstance(X[0], Mapping):
                self._take_array(as_array(argument, X))
            elif all(isinstance(row, Mapping) for row in X):
                self._take_records(X, list(dict.fromkeys(chain.from_iterable(X))))
            else:
                raise TypeError(f"{argument} mixes mappings with other kinds of row")
        elif hasattr(type(X), "__dask_graph__"):
            if hasattr(X, "index"):  # its rows may come in any order
                raise TypeError(f"{argument} is a lazy frame; compute it, or use fastsplit.dask")
            self._take_array(X.compute())
        elif frame := open_frame(X, argument):
            self._take_named(*frame)
        else:
            self._take_array(as_array(argument, X))

    def _take_shape(self, shape: tuple[int, ...]) -> None:
        self.is_vector = len(shape) == 1
        if len(shape) != 2 and not self.is_vector:
            raise ValueError(f"{self.argument} must be 1-D or 2-D; got shape {shape}")
        self.n_rows, self.n_columns = (*shape, 1) if self.is_vector else shape
        if self.n_rows > MAX_ROWS or self.n_columns > MAX_COLUMNS:
            check_count(self.argument, self.n_rows, "rows", MAX_ROWS)
            check_count(self.argument, self.n_columns, "columns", MAX_COLUMNS)

    def _take_array(self, array: Array) -> None:
        if (names := array.dtype.names) and array.ndim == 1:
            shape = len(array), len(names)
            self._take_named(shape, names, lambda j, label, _: read_column(array[names[j]], label))
            return
        self._take_shape(array.shape)
        if self.is_vector:
            array = array[:, None]
        if type(array) is np.ndarray:
            most_rows = FEW_ROWS if is_core_type(array.dtype) else FEW_CELLS
            if array.dtype.char in CORE_TYPES + "OU" and len(array) <= most_rows:
                self.cell = array.item
        if is_core_type(array.dtype) and type(array) is np.ndarray:
            self.matrix = array
        elif array.dtype.kind == "c":
            raise TypeError(f"{self.argument} holds complex numbers, which have no order")
        else:
            self._read = lambda index, label, _: read_column(array[:, index], label)

    def _take_records(self, rows: Sequence[Any], names: list[Any]) -> None:
        def column(index: int, label: str, _: bool) -> Column:
            return read_column(object_array([row.get(names[index]) for row in rows]), label)

        self._take_named((len(rows), len(names)), names, column)
        if len(rows) <= FEW_CELLS:
            self.cell = lambda row, index: rows[row].get(names[index])

    def _take_columns(self, X: Mapping[Any, Any]) -> None:
        columns = [Source(X[name], f"column {name!r} of {self.argument}") for name in X]
        if len({(own.n_rows, own.n_columns) for own in columns} | {(columns[0].n_rows, 1)}) > 1:
            raise ValueError(f"{self.argument} must map names to single columns of one length")
        shape = columns[0].n_rows, len(columns)
        self._take_named(shape, list(X), lambda index, *how: columns[index].column(0, *how))
        if len(cells := [own.cell for own in columns if own.cell]) == len(columns):
            self.cell = lambda row, index: cells[index](row, 0)

    def _take_named(
        self,
        shape: tuple[int, ...],
        names: Sequence[Any],
        cells: Array | ColumnReader,
        cell: CellReader | None = None,
    ) -> None:
        self._take_shape(shape)
        self.cell = cell if self.n_rows <= FEW_ROWS else None
        if (types := set(map(type, names))) == {str}:
            labels, is_text = tuple(names), [True]
        else:
            labels, is_text = tuple(map(str, names)), [issubclass(own, str) for own in types]
        if len(set(labels)) == len(labels):
            self.labels = labels or None
            self.names = self.labels if all(is_text) else None
        elif any(is_text):
            twice = Counter(labels).most_common(1)[0][0]
            raise ValueError(f"{self.argument} has several columns named {twice!r}")
        if callable(cells):
            self._read = cells
        else:
            self.matrix = cells

    def label(self, index: int) -> str:
        """A column, as errors name it."""
        name = self.labels[index] if self.labels else str(index)
        shown = name if name.isdecimal() and not self.names else repr(name)
        return f"column {shown} of {self.argument}"

    def column(self, index: int, label: str | None = None, to_match: bool = False) -> Column:
        """A column that is read `to_match` a fitted one may lose its order and unused levels."""
        label = label or self.label(index)
        if self.sparse is not None:
            return read_column(self.sparse.tocsr()[:, [index]].toarray()[:, 0], label)
        if self.matrix is not None:
            return read_column(self.matrix[:, index], label)
        return self._read(index, label, to_match)
