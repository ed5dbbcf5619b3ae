"""What was learnt about a table's columns, and the matching of later tables to that."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, warn
from fastsplit._data.columns import Kind
from fastsplit._data.features import NUMBER, Cells, Feature, as_core_table
from fastsplit._data.few_rows import read_plain_cells
from fastsplit._data.reader import Source, is_matrix, read
from fastsplit._data.sparse import read_sparse

type Names = tuple[str, ...] | None


def _are_named(names: Names, labels: Names) -> bool:
    """Labels that are all whole numbers may be no more than positions."""
    return bool(names or (labels and not all(map(str.isdecimal, labels))))


def goes_by_name(names: Names, labels: Names, source: Source) -> bool:
    """Whether columns that were fitted with `names`, or else `labels`, are looked up by those."""
    wanted, given = names or labels, source.labels
    if not wanted or not given:
        return False
    if _are_named(names, labels) and _are_named(source.names, given):
        return True
    return given[: len(wanted)] != wanted and set(wanted) <= set(given)


def find_columns(source: Source, names: Iterable[str]) -> list[int]:
    place_of = {name: place for place, name in enumerate(source.labels or ())}
    if absent := [name for name in names if name not in place_of]:
        raise ValueError(
            f"{source.argument} has no column named {', '.join(map(repr, absent[:20]))}"
        )
    return [place_of[name] for name in names]


@dataclass
class Schema:
    n_features: int
    names: Names
    features: dict[int, Feature]  # those that are not plain numbers
    labels: Names = None  # of a frame whose column names are not all text

    @cached_property
    def coded_features(self) -> Array:
        """For the core: a row each for the indices, kinds and numbers of levels of `features`."""
        rows = sorted(
            (j, _core.CELL_MEANINGS[f.kind if f.scores is None else Kind.NUMBER], len(f.levels))
            for j, f in self.features.items()
        )
        return np.array(rows, np.int32).reshape(-1, 3).T.copy()

    def feature(self, index: int) -> Feature:
        return self.features.get(index, NUMBER)

    def name(self, index: int) -> str:
        return self.names[index] if self.names else f"x[{index}]"

    def categorical(self) -> list[int]:
        return [j for j, feature in self.features.items() if feature.kind is Kind.CATEGORY]

    def _locate(self, source: Source, in_order: bool) -> list[int] | None:
        """Where `source` has each feature, or None if they are in place."""
        if (wanted := self.names or self.labels) and wanted == source.labels:
            return None
        if wanted and goes_by_name(self.names, self.labels, source):
            return find_columns(source, wanted)
        if source.n_columns != self.n_features:
            hint = "; reshape a single row with X.reshape(1, -1)" if source.n_columns == 1 else ""
            raise ValueError(
                f"{source.argument} has {source.n_columns} columns, "
                f"but {self.n_features} were fitted{hint}"
            )
        if _are_named(self.names, self.labels) and not in_order:
            warn(
                "X has no column names, but the model was fitted with names; "
                "its columns are taken to be in the fitted order"
            )
        return None

    def cells(
        self,
        X: Any,
        used: Collection[int],
        given: Mapping[int, Array] = frozendict(),
        in_order: bool = False,
    ) -> Array | _core.Table:
        """X in the form that was fitted. Only the `used` features are read, and not those whose
        cells are `given`. `in_order` says that columns without names are known to be in place."""
        if (
            not self.features
            and not self.names
            and not self.labels
            and is_matrix(X, self.n_features)
        ):
            return X  # type: ignore[no-any-return]
        source = read(X)
        places = self._locate(source, in_order)
        if not source.n_rows:
            return np.empty((0, self.n_features))
        if not places and not self.features:
            if source.matrix is not None:
                return source.matrix
            if source.sparse is not None:
                return read_sparse(source.sparse, source.argument)[0]
        if source.cell and not given:
            matrix, used = read_plain_cells(source, places, self.features, self.n_features, used)
            if not used:
                return matrix
        else:
            matrix = np.broadcast_to(0.0, (source.n_rows, self.n_features))
        encoded, end = [], 0
        for index in sorted(used):
            if index > end:
                encoded.append(Cells(matrix[:, end:index]))
            place, end = places[index] if places else index, index + 1
            if index in given:
                encoded.append(Cells(given[index]))
                continue
            label = source.label(place)
            column = source.column(place, label, to_match=True)
            encoded.append(self.feature(index).encode(column, label, is_batch=True))
        encoded.append(Cells(matrix[:, end:]))
        return as_core_table(encoded)


def column_indices(argument: str, chosen: Any, n_columns: int, names: Names) -> Array:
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
