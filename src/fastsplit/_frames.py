"""Data frames and series, through narwhals. Imported when the first one arrives."""

from typing import Any

import narwhals as nw
import numpy as np
lazy import pandas
lazy import pyarrow

from fastsplit._arguments import Array
from fastsplit._columns import (
    Column,
    ColumnReader,
    Kind,
    as_category,
    is_core_type,
    object_array,
    read_column,
    recode,
    with_gaps,
)

# Below this many rows, copying a pandas frame costs less than visiting its columns.
SHORT_FRAME_ROWS = 20_000
# Past this many unused categories, finding the used ones costs less than reading them all.
MANY_LEVELS = 1000


def _native_codes(series: nw.Series[Any]) -> tuple[Array, Array]:
    """Codes and levels, by the library's own hashing: narwhals has no call for that."""
    native = series.to_native()
    if series.implementation.is_polars():
        polars = nw.get_native_namespace(series)
        if series.dtype != nw.Enum:
            native = native.cast(polars.String)
            native = native.cast(polars.Enum(native.drop_nulls().unique()))
        codes = native.to_physical().cast(polars.Int32).fill_null(-1)
        return codes.to_numpy(), native.dtype.categories.to_numpy()
    if series.implementation.is_pyarrow():
        coded = native.dictionary_encode().unify_dictionaries().combine_chunks()
        codes = coded.indices.cast("int32").fill_null(-1)
        return codes.to_numpy(), coded.dictionary.to_numpy(zero_copy_only=False)
    codes, levels = native.factorize()
    return codes, object_array(levels.tolist())


def _is_ordered(series: nw.Series[Any]) -> bool:
    if series.implementation.is_pyarrow():
        return bool(getattr(series.to_native().type, "ordered", False))
    return series.dtype == nw.Enum


def _is_pandas_categorical(native: Any) -> bool:
    return hasattr(getattr(native, "dtype", None), "ordered")


def _read_pandas_categories(array: Any) -> Column:
    codes, levels = array.codes, array.categories
    if not array.ordered and len(levels) > len(array) + MANY_LEVELS:
        codes, levels = array.factorize()
    column = Column(Kind.ORDERED, codes, levels.to_numpy())
    return column if array.ordered else as_category(column)


def _read_native(native: Any, label: str) -> Column:
    if isinstance(getattr(native, "dtype", None), np.dtype):
        return read_column(native.to_numpy(), label)
    if _is_pandas_categorical(native):  # sooner than narwhals could open it
        return _read_pandas_categories(native.array)
    return _read_series(nw.from_native(native, series_only=True), label)


def _read_series(series: nw.Series[Any], label: str) -> Column:
    dtype, native = series.dtype, series.to_native()
    if _is_pandas_categorical(native):
        return _read_pandas_categories(native.array)
    if series.implementation.is_pyarrow() and str(native.type) == "string_view":
        return _read_native(native.cast("large_string"), label)  # few functions take views
    if dtype.is_nested():
        raise TypeError(f"{label} holds values of type {dtype}, which cannot be split")
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum):
        column = Column(Kind.ORDERED, *_native_codes(series))
        if not _is_ordered(series):
            return as_category(column)._replace(is_text=dtype == nw.String)
        present = np.array([level is not None for level in column.levels], bool)
        codes = recode(column.values, np.where(present, present.cumsum() - 1, -1))
        return Column(Kind.ORDERED, codes, column.levels[present])
    missing = series.is_null().to_numpy() if series.null_count() else np.zeros(0, bool)
    if len(missing):
        series = series.filter(~series.is_null())
    wide = isinstance(dtype, nw.Int128 | nw.UInt128)
    column = read_column(object_array(series.to_list()) if wide else series.to_numpy(), label)
    if isinstance(dtype, nw.Datetime):
        column = column._replace(time_zone=dtype.time_zone)
    return with_gaps(column, missing)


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


def open_frame(X: Any, name: str) -> tuple[int, list[Any], Array | ColumnReader]:
    """A frame's rows and column names, and either its matrix or a reader of its columns."""
    if type(X).__module__.startswith("pyarrow") and not hasattr(X, "column"):
        X = pyarrow.chunked_array(getattr(X, "chunks", [X]), X.type)
    elif hasattr(X, "isna") and not hasattr(X, "iloc"):  # an Index, or an extension array
        X = pandas.Series(X)
    elif type(X).__name__ == "RecordBatch":
        X = pyarrow.table(X)
    if nw.dependencies.is_pandas_dataframe(X):
        names, matrix = X.columns.tolist(), _pandas_matrix(X)
        if matrix is not None:
            return len(X), names, matrix
        if all(type(name) is str for name in names):  # twice as quick as by position
            return len(X), names, lambda index, label: _read_native(X[names[index]], label)
        return len(X), names, lambda index, label: _read_native(X.iloc[:, index], label)
    try:
        frame = nw.from_native(X, allow_series=True)
    except ValueError as error:
        raise ValueError(f"{name} cannot be read as a table: {error}") from error
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame; collect it first")
    if isinstance(frame, nw.Series):
        native = frame.to_native()
        return len(frame), [frame.name or None], lambda _, label: _read_native(native, label)
    names = frame.columns
    return len(frame), names, lambda index, label: _read_series(frame[names[index]], label)
