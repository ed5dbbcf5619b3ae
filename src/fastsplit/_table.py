"""A table to fit on, and the schema by which later tables are matched to it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, warn
from fastsplit._columns import (
    CORE_TYPES,
    FEW_LEVELS,
    Column,
    Kind,
    as_category,
    family_of,
    read_column,
    with_gaps,
)
from fastsplit._features import NUMBER, Feature
from fastsplit._limits import MAX_ROWS
from fastsplit._source import Source
lazy from fastsplit._misread_text import check_text

# As cell_meaning in csrc/tree/nodes.h.
_CELL_MEANINGS = frozendict(
    {Kind.NUMBER: 0, Kind.TIME: 1, Kind.CATEGORY: 2, Kind.ORDERED: 3, Kind.EXACT: 3}
)


@dataclass
class Schema:
    n_features: int
    names: tuple[str, ...] | None
    features: dict[int, Feature]  # those that are not plain numbers

    @cached_property
    def coded_features(self) -> Array:
        """For the core: a row each for the indices, kinds and numbers of levels of `features`."""
        rows = sorted(
            (j, _CELL_MEANINGS[f.kind if f.scores is None else Kind.NUMBER], len(f.levels))
            for j, f in self.features.items()
        )
        return np.array(rows, np.int32).reshape(-1, 3).T.copy()

    def feature(self, index: int) -> Feature:
        return self.features.get(index, NUMBER)

    def name(self, index: int) -> str:
        return self.names[index] if self.names else f"x[{index}]"

    def _locate(self, source: Source) -> list[int] | None:
        """Where `source` has each feature, or None if they are in place."""
        if self.names and source.names and source.names != self.names:
            return find_columns(source, self.names)
        if source.n_columns != self.n_features:
            hint = "; reshape a single row with X.reshape(1, -1)" if source.n_columns == 1 else ""
            raise ValueError(
                f"X has {source.n_columns} columns, but {self.n_features} were fitted{hint}"
            )
        return None

    def categorical(self) -> list[int]:
        return [j for j, feature in self.features.items() if feature.kind is Kind.CATEGORY]

    def cells(
        self,
        X: Any,
        used: Collection[int],
        given: Mapping[int, Array] = frozendict(),
        in_order: bool = False,
    ) -> Array | _core.Table:
        """X in the form that was fitted. Only the `used` features are read, and not those whose
        cells are `given`. `in_order` says that columns without names are known to be in place."""
        is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype.char in CORE_TYPES
        is_plain = is_matrix and not self.features and not self.names
        if is_plain and X.shape[1] == self.n_features and len(X) <= MAX_ROWS:
            return X  # type: ignore[no-any-return]
        source = Source(X)
        places = self._locate(source)
        if self.names and not source.names and not in_order:
            warn(
                "X has no column names, but the model was fitted with names; "
                "its columns are taken to be in the fitted order"
            )
        if not source.n_rows:
            return np.empty((0, self.n_features))
        if not places and not self.features:
            if source.matrix is not None:
                return source.matrix
            if source.sparse is not None:
                return source.sparse_table()
        unused = np.broadcast_to(0.0, (source.n_rows, self.n_features))
        encoded, end = [], 0
        for index in sorted(used):
            if index > end:
                encoded.append((unused[:, end:index], 0))
            place, end = places[index] if places else index, index + 1
            if index in given:
                encoded.append((given[index], 0))
                continue
            column, label = source.column(place), source.label(place)
            encoded.append(self.feature(index).encode(column, label, is_batch=True))
        encoded.append((unused[:, end:], 0))
        return _core.dense_table(*zip(*encoded, strict=True))


def find_columns(source: Source, names: Iterable[str]) -> list[int]:
    place_of = {name: place for place, name in enumerate(source.names or ())}
    if absent := [name for name in names if name not in place_of]:
        raise ValueError(f"X has no column named {', '.join(map(repr, absent[:20]))}")
    return [place_of[name] for name in names]


def column_indices(
    argument: str, chosen: Any, n_columns: int, names: tuple[str, ...] | None
) -> Array:
    """Columns given as a mask, as indices or by name."""
    items = np.asarray(list(chosen) if isinstance(chosen, set | frozenset) else chosen)
    if items.ndim != 1:
        raise ValueError(f"{argument} must be a mask, indices or column names; got {chosen!r}")
    if items.dtype.kind == "b":
        if len(items) != n_columns:
            raise ValueError(
                f"{argument} is a mask of length {len(items)}, but X has {n_columns} columns"
            )
        return np.flatnonzero(items)
    if items.dtype.kind in "iu" or not len(items):
        if len(items) and not 0 <= items.min() <= items.max() < n_columns:
            raise ValueError(
                f"{argument} must hold indices from 0 to {n_columns - 1}; got {chosen!r}"
            )
        return items.astype(np.int64)
    if items.dtype.kind not in "OTU":
        raise TypeError(f"{argument} must be a mask, indices or column names; got {chosen!r}")
    index_of = {name: index for index, name in enumerate(names or ())}
    if unknown := [name for name in items.tolist() if name not in index_of]:
        raise ValueError(f"{argument} names {unknown[0]!r}, but X has no column of that name")
    return np.array([index_of[name] for name in items.tolist()], np.int64)


def _without_categories(column: Column, label: str) -> Column:
    if len(column.levels) and family_of(type(column.levels[0])) in ("text", "bytes"):
        raise ValueError(f"{label} holds text, so categorical_features must include it")
    missing = column.values < 0
    return with_gaps(read_column(column.levels[column.values[~missing]], label), missing)


class Table:
    """X, ready for the core. With `copy`, it no longer depends on the caller's memory."""

    __slots__ = ("cells", "columns", "schema")

    def __init__(
        self, X: Any, categorical_features: Any, argument: str = "X", copy: bool = False
    ) -> None:
        source = Source(X, argument)
        if not source.n_rows or not source.n_columns:
            raise ValueError(f"{argument} is empty; got shape {source.n_rows, source.n_columns}")
        self.schema = Schema(source.n_columns, source.names, {})
        by_dtype = type(categorical_features) is str and categorical_features == "from_dtype"
        chosen: Collection[int] = ()
        if not by_dtype and categorical_features is not None:
            chosen = set(
                column_indices(
                    "categorical_features", categorical_features, source.n_columns, source.names
                ).tolist()
            )
        if source.sparse is not None:
            if chosen:
                raise ValueError("categorical_features cannot be used with a sparse X")
            self.cells = source.sparse_table(copy)
        elif source.matrix is not None and not chosen:
            self.cells = _core.dense_table((source.matrix.copy() if copy else source.matrix,))
        else:
            self._learn_columns(source, by_dtype, chosen, copy)

    def _learn_columns(
        self, source: Source, by_dtype: bool, chosen: Collection[int], copy: bool
    ) -> None:
        self.columns: list[tuple[Array, int]] = []  # each one's cells and number of levels
        for index in range(source.n_columns):
            column = source.column(index)
            if index in chosen:
                column = as_category(column)
            elif column.kind is Kind.CATEGORY and not by_dtype:
                column = _without_categories(column, source.label(index))
            elif column.is_text and len(column.levels) > FEW_LEVELS:
                check_text(column.levels, source.label(index))
            feature, cells, count = Feature.learn(column)
            if feature is not NUMBER:
                self.schema.features[index] = feature
            self.columns.append((cells.copy() if copy else cells, count))
        self.cells = _core.dense_table(*zip(*self.columns, strict=True))
