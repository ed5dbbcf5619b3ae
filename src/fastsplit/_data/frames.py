"""Data frames and series, which narwhals recognises."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies as libraries
lazy import pyarrow

from fastsplit._base.arguments import Array
from fastsplit._data.arrays import read_column
from fastsplit._data.columns import (
    Column,
    ColumnReader,
    Kind,
    as_category,
    is_core_type,
    object_array,
    with_gaps,
)
lazy from fastsplit._data.arrow import is_coded, read_coded

# Below this many rows, copying a pandas frame costs less than visiting its columns.
SHORT_FRAME_ROWS = 20_000
# Past this many unused categories, finding the used ones costs less than reading them all.
MANY_LEVELS = 1000


def _plain_categories(codes: Array, levels: Array, is_declared: bool) -> Column:
    return as_category(Column(Kind.ORDERED, codes, levels, is_declared=is_declared))


def _read_pandas(series: Any, label: str) -> Column:
    array, dtype = series.array, series.dtype
    if isinstance(dtype, np.dtype):
        return read_column(series.to_numpy(), label)
    if dtype == "category":
        codes, levels = array.codes, array.categories
        if array.ordered:
            return Column(Kind.ORDERED, codes, levels.to_numpy())
        if len(levels) > len(array) + MANY_LEVELS:
            codes, levels = array.factorize()
        return _plain_categories(codes, levels.to_numpy(), True)
    if hasattr(dtype, "pyarrow_dtype"):
        return _read_series(array.__arrow_array__(), label)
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


def _read_series(native: Any, label: str) -> Column:
    if libraries.is_pandas_series(native):
        return _read_pandas(native, label)
    if libraries.is_pyarrow_chunked_array(native) and is_coded(native):
        return read_coded(native, label, _read_series)
    return _read_values(nw.from_native(native, series_only=True), label)


def _pandas_matrix(frame: Any) -> Array | None:
    """A frame of one numeric type as a matrix, where that is a view or else a small copy."""
    dtype, *others = set(frame.dtypes.tolist()) or {None}
    if others or not isinstance(dtype, np.dtype) or not is_core_type(dtype):
        return None
    if len(frame) < SHORT_FRAME_ROWS or np.may_share_memory(
        frame.iloc[:1].to_numpy(), frame.iloc[:, 0].to_numpy()
    ):
        return np.asarray(frame.to_numpy())
    return None


def _as_native(X: Any) -> Any:
    """Wraps the relatives of frames and series that narwhals does not take."""
    pandas, arrow = libraries.get_pandas(), libraries.get_pyarrow()
    if pandas and isinstance(X, pandas.Index | pandas.api.extensions.ExtensionArray):
        return pandas.Series(X)
    if arrow and isinstance(X, arrow.Array):
        return arrow.chunked_array([X])
    return nw.to_native(X, pass_through=True)


def open_frame(
    X: Any, argument: str
) -> tuple[tuple[int, ...], list[Any], Array | ColumnReader] | None:
    """A frame's or series' shape, its column names, and either its matrix or a reader of its
    columns. None if X is neither."""
    if libraries.is_pandas_dataframe(X):  # narwhals would refuse or rename some columns
        names, matrix = X.columns.tolist(), _pandas_matrix(X)
        if matrix is not None:
            return X.shape, names, matrix
        if all(type(name) is str for name in names):  # twice as quick as by position
            return X.shape, names, lambda index, label: _read_pandas(X[names[index]], label)
        return X.shape, names, lambda index, label: _read_pandas(X.iloc[:, index], label)
    X = _as_native(X)
    try:
        frame = nw.from_native(X, allow_series=True, pass_through=True)
        if frame is X and hasattr(X, "__arrow_c_stream__"):
            frame = nw.from_native(pyarrow.table(X))
    except ValueError as error:
        raise ValueError(f"{argument} cannot be read as a table: {error}") from error
    if isinstance(frame, nw.Series):
        names = [frame.name] if isinstance(frame.name, str) and frame.name else []
        return frame.shape, names, lambda _, label: _read_series(X, label)
    if isinstance(frame, nw.DataFrame):
        names = frame.columns
        return frame.shape, names, lambda j, label: _read_series(frame[names[j]].to_native(), label)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{argument} is a lazy frame; collect it first")
    return None
