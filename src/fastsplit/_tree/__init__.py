"""Growing trees, predicting with them and showing them."""

from fastsplit._tree.tree import Tree

__all__ = ["Tree"]  # pickles of format 1 look for it here
