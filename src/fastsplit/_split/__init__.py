"""Searches of one node: `best_split`, `Splitter` and gain curves."""

from fastsplit._split.split import NodeSummary, Split

__all__ = ["NodeSummary", "Split"]  # pickles of format 1 look for these here
