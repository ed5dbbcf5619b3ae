"""A table to fit on: its schema, and its cells as the core reads them."""

from collections.abc import Collection
from typing import Any

from fastsplit import _core
from fastsplit._data.arrays import as_values, families_in, refuse_families
from fastsplit._data.columns import FEW_LEVELS, Column, Kind, as_category
from fastsplit._data.features import NUMBER, Cells, Feature, as_core_table
from fastsplit._data.reader import Source, read
from fastsplit._data.schema import Schema, column_indices
from fastsplit._data.sparse import SparseRows, read_sparse
lazy from fastsplit._data.misread_text import check_text


def _decide_kind(column: Column, by_dtype: bool, label: str) -> Column:
    """For categories that `categorical_features` does not list."""
    if by_dtype and column.is_declared:
        return column
    families = families_in(column.levels)
    if len(families) > 1:
        raise refuse_families(families, label)
    if not by_dtype or not families <= {"text", "bytes"}:
        column = as_values(column, label)
    elif len(column.levels) > FEW_LEVELS:
        check_text(column.levels, label)
    if column.kind is Kind.CATEGORY and not by_dtype:
        raise ValueError(f"{label} holds {families.pop()}, so categorical_features must include it")
    return column


class Table:
    """With `copy`, it no longer depends on the caller's memory."""

    __slots__ = ("cells", "columns", "n_passes", "schema", "sparse")

    def __init__(
        self, X: Any, categorical_features: Any, argument: str = "X", copy: bool = False
    ) -> None:
        source = read(X, argument)
        if not source.n_rows or not source.n_columns:
            raise ValueError(f"{argument} is empty; got shape {source.n_rows, source.n_columns}")
        labels = None if source.names else source.labels
        self.schema = Schema(source.n_columns, source.names, {}, labels)
        self.columns: list[Cells] = []  # one matrix, or else each column by itself
        self.sparse: SparseRows | None = None
        self.n_passes = 0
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
            self.cells, self.sparse = read_sparse(source.sparse, argument, copy)
        elif source.matrix is not None and not chosen:
            self.columns.append(Cells(source.matrix.copy() if copy else source.matrix))
            self.cells = _core.dense_table((self.columns[0].values,))
        else:
            self._learn_columns(source, by_dtype, chosen, copy)

    def _learn_columns(
        self, source: Source, by_dtype: bool, chosen: Collection[int], copy: bool
    ) -> None:
        for index in range(source.n_columns):
            column = source.column(index)
            if index in chosen:
                column = as_category(column)
            elif column.kind is Kind.CATEGORY:
                column = _decide_kind(column, by_dtype, source.label(index))
            feature, cells = Feature.learn(column)
            if feature is not NUMBER:
                self.schema.features[index] = feature
            self.columns.append(cells._replace(values=cells.values.copy()) if copy else cells)
        self.cells = as_core_table(self.columns)

    def prepare(self, n_threads: int, n_passes: int) -> None:
        """Lays the cells out, once the passes that have been announced would repay that."""
        if not self.cells.is_prepared:
            self.n_passes += n_passes
            self.cells = self.cells.prepared(n_threads, self.n_passes)

    def __getstate__(self) -> dict[str, Any]:
        """It has none of our own types, so a `Splitter` pickles as this too."""
        features = {j: feature.to_plain() for j, feature in self.schema.features.items()}
        schema = self.schema.n_features, self.schema.names, features, self.schema.labels
        return {"schema": schema, "columns": list(map(tuple, self.columns)), "sparse": self.sparse}

    def __setstate__(self, state: dict[str, Any]) -> None:
        n_features, names, plain, labels = state["schema"]
        features = {j: Feature.from_plain(feature) for j, feature in plain.items()}
        self.schema = Schema(n_features, names, features, labels)
        self.columns, self.sparse = [Cells(*own) for own in state["columns"]], state["sparse"]
        self.n_passes = 0
        self.cells = (
            _core.sparse_table(*self.sparse) if self.sparse else as_core_table(self.columns)
        )
