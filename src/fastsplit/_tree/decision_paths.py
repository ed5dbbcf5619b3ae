"""The ways that rows take through a tree."""

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._base.record import Record


class Paths(Record):
    """The nodes that each row passes, from the root to its leaf: `paths[i]` for row i.

    `indices`, `indptr` and `shape` are those of a CSR matrix of rows by nodes.
    """

    __module__ = "fastsplit"

    def __init__(self, indices: Array, indptr: Array, n_nodes: int) -> None:
        self.indices, self.indptr, self.shape = indices, indptr, (len(indptr) - 1, n_nodes)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, row: int) -> Array:
        row = range(len(self))[row]
        return self.indices[self.indptr[row] : self.indptr[row + 1]]

    def toarray(self) -> Array:
        """A mask of rows by nodes."""
        mask = np.zeros(self.shape, bool)
        mask[np.arange(len(self)).repeat(np.diff(self.indptr)), self.indices] = True
        return mask

    def __repr__(self) -> str:
        return f"Paths({self.shape[0]} rows through {self.shape[1]} nodes)"
