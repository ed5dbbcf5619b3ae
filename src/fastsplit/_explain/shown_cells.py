"""The explained rows in the user's terms, with their columns in the fitted order."""

from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._data.columns import Column, Kind, object_array
from fastsplit._data.reader import Source
from fastsplit._data.schema import Schema


def _as_objects(values: Array) -> Array:
    # NumPy would turn times in nanoseconds into integers.
    return object_array(values) if values.dtype.kind in "mM" else values.astype(object)


def _decoded(column: Column) -> Array:
    if column.kind in (Kind.NUMBER, Kind.TIME):
        return _as_objects(column.values)
    return np.append(_as_objects(column.levels), np.array([None]))[column.values]


def _fits_floats(column: Column) -> bool:
    values = column.values
    return column.kind is Kind.NUMBER and (
        values.dtype.kind not in "iu" or -(2**53) <= int(values.min()) <= int(values.max()) <= 2**53
    )


def shown_cells(source: Source, schema: Schema) -> Any:
    """A matrix is kept as it is. Other tables become floats, or objects if they hold more."""
    places = schema._locate(source, in_order=True)
    if source.sparse is not None:
        return source.sparse.tocsr()
    if source.matrix is not None:
        return source.matrix[:, places] if places else source.matrix
    if not source.n_rows:
        return np.empty((0, schema.n_features))
    columns = [source.column(place) for place in places or range(schema.n_features)]
    if all(map(_fits_floats, columns)):
        return np.stack([column.values for column in columns], 1, dtype=np.float64)
    return np.stack([_decoded(column) for column in columns], 1)
