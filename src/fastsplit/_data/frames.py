"""Data frames and series, which narwhals recognises."""

import sys
from typing import Any

import numpy as np
lazy import narwhals as nw  # it takes longer to import than many rows do to predict
lazy import pyarrow

from fastsplit._base.arguments import Array
from fastsplit._data.arrays import read_column
from fastsplit._data.columns import (
    FEW_ROWS,
    MANY_LEVELS,
    CellReader,
    Column,
    ColumnReader,
    Kind,
    as_category,
    is_core_type,
    object_array,
    with_gaps,
)
lazy from fastsplit._data.arrow import is_coded, read_coded

# A shape, the columns' names, either a matrix or a reader of columns, and perhaps one of cells.
type Frame = tuple[tuple[int, ...], list[Any], Array | ColumnReader, CellReader | None]

# Below this many rows, copying a frame's cells costs less than visiting its columns or levels.
SHORT_FRAME_ROWS = 20_000


def _is(X: Any, library: str, kind: str) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), kind, ()))


def _plain_categories(codes: Array, levels: Array, is_declared: bool) -> Column:
    return as_category(Column(Kind.ORDERED, codes, levels, is_declared=is_declared))


def _read_pandas(series: Any, label: str, to_match: bool) -> Column:
    array, dtype = series.array, series.dtype
    if isinstance(dtype, np.dtype):
        return read_column(series.to_numpy(), label)
    if dtype == "category":
        codes, levels = array.codes, array.categories
        if array.ordered and not to_match:
            return Column(Kind.ORDERED, codes, levels.to_numpy())
        # An unused level of another type must not make the column a mismatch.
        if len(levels) > len(array) + MANY_LEVELS or (to_match and levels.dtype == object):
            codes, levels = array.factorize()
        return _plain_categories(codes, levels.to_numpy(), True)
    if hasattr(dtype, "pyarrow_dtype"):
        return _read_series(array.__arrow_array__(), label, to_match)
    if dtype.kind == "M":
        return read_column(array.tz_convert(None).to_numpy(), label)._replace(
            time_zone=str(dtype.tz)
        )
    if dtype.kind == "O" and dtype.type is not np.object_:  # text, periods or intervals
        codes, levels = array.factorize()
        return _plain_categories(codes, object_array(levels.tolist()), False)
    return _read_values(nw.from_native(series, series_only=True), label)


def _read_polars_text(series: nw.Series[Any]) -> Column:
    """By polars' own hashing: narwhals has no call for that."""
    native, polars = series.to_native(), nw.get_native_namespace(series)
    if series.dtype != nw.Enum:
        native = native.cast(polars.String)
        native = native.cast(polars.Enum(native.drop_nulls().unique()))
    codes = native.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    levels = native.dtype.categories.to_numpy()
    if series.dtype == nw.Enum:
        return Column(Kind.ORDERED, codes, levels)
    return _plain_categories(codes, levels, series.dtype != nw.String)


def _read_values(series: nw.Series[Any], label: str) -> Column:
    dtype = series.dtype
    if dtype.is_nested():
        if series.null_count() == len(series):  # missing cells may have any type
            return Column(Kind.NUMBER, np.full(len(series), np.nan))
        raise TypeError(f"{label} holds values of type {dtype}, which cannot be split")
    if series.implementation.is_polars() and dtype in (nw.String, nw.Categorical, nw.Enum):
        return _read_polars_text(series)
    missing = series.is_null().to_numpy() if series.null_count() else np.zeros(0, bool)
    if len(missing):
        series = series.filter(~series.is_null())
    wide = isinstance(dtype, nw.Int128 | nw.UInt128)
    column = read_column(object_array(series.to_list()) if wide else series.to_numpy(), label)
    if isinstance(dtype, nw.Datetime):
        column = column._replace(time_zone=dtype.time_zone)
    return with_gaps(column, missing)


def _without_enum(series: Any) -> Any:
    """An enum as text. Even asking polars for an enum's type would copy all its levels."""
    polars = sys.modules["polars"]
    is_enum = series.to_frame().select(polars.selectors.enum()).width
    return series.cast(polars.String) if is_enum else series


def _read_series(native: Any, label: str, to_match: bool = False) -> Column:
    if _is(native, "pandas", "Series"):
        return _read_pandas(native, label, to_match)
    if _is(native, "pyarrow", "ChunkedArray") and is_coded(native):
        return read_coded(native, label, _read_series, to_match)
    if to_match and _is(native, "polars", "Series") and len(native) < SHORT_FRAME_ROWS:
        native = _without_enum(native)
    return _read_values(nw.from_native(native, series_only=True), label)


def _pandas_matrix(frame: Any) -> Array | None:
    """A frame of one numeric type as a matrix, where that is a view or else a small copy."""
    dtypes = frame.dtypes.tolist()
    # Pandas' own types go first, since hashing a categorical one reads all its levels.
    if not all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return None
    if len(set(dtypes)) != 1 or not is_core_type(dtypes[0]):
        return None
    if len(frame) < SHORT_FRAME_ROWS or np.may_share_memory(
        frame.iloc[:1].to_numpy(), frame.iloc[:, 0].to_numpy()
    ):
        return np.asarray(frame.to_numpy())
    return None


def _as_native(X: Any) -> Any:
    """Wraps the relatives of frames and series that narwhals does not take."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(X, pandas.Index | pandas.api.extensions.ExtensionArray):
        return pandas.Series(X)
    if arrow and isinstance(X, arrow.Array):
        return arrow.chunked_array([X])
    return nw.to_native(X, pass_through=True)


def _open_pandas(X: Any) -> Frame:
    names, matrix = X.columns.tolist(), _pandas_matrix(X)
    if matrix is not None:
        return X.shape, names, matrix, matrix.item
    by_name, at = set(map(type, names)) == {str}, X.iat  # twice as quick as by position

    def column(index: int, label: str, to_match: bool) -> Column:
        return _read_pandas(X[names[index]] if by_name else X.iloc[:, index], label, to_match)

    return X.shape, names, column, lambda row, index: at[row, index]


def _open_polars(X: Any) -> Frame:
    names, selectors = X.columns, sys.modules["polars"].selectors

    def column(index: int, label: str, to_match: bool) -> Column:
        return _read_series(X.to_series(index), label, to_match)

    if len(X) > FEW_ROWS:
        return X.shape, names, column, None
    # Polars panics when asked for a time that Python cannot hold.
    times = X.select(selectors.temporal() | selectors.nested()).columns
    return X.shape, names, column, lambda row, j: ... if names[j] in times else X.item(row, j)


def open_frame(X: Any, argument: str) -> Frame | None:
    """None if X is neither a frame nor a series."""
    if _is(X, "pandas", "DataFrame"):  # narwhals would refuse or rename some columns
        return _open_pandas(X)
    if _is(X, "polars", "DataFrame"):
        return _open_polars(X)
    if _is(X, "pyarrow", "Table"):
        return (
            X.shape,
            X.schema.names,
            lambda index, *how: _read_series(X.column(index), *how),
            lambda row, index: X.column(index)[row].as_py(),
        )
    X = _as_native(X)
    try:
        frame = nw.from_native(X, allow_series=True, pass_through=True)
        if frame is X and hasattr(X, "__arrow_c_stream__"):
            return open_frame(pyarrow.table(X), argument)
    except ValueError as error:
        raise ValueError(f"{argument} cannot be read as a table: {error}") from error
    if isinstance(frame, nw.Series):
        names = [frame.name] if isinstance(frame.name, str) and frame.name else []
        return frame.shape, names, lambda _, *how: _read_series(X, *how), None
    if isinstance(frame, nw.DataFrame):
        names = frame.columns

        def column(index: int, label: str, to_match: bool) -> Column:
            return _read_series(frame[names[index]].to_native(), label, to_match)

        return frame.shape, names, column, None
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{argument} is a lazy frame; collect it first")
    return None
