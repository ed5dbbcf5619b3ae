"""The exact best split for decision trees, found fast."""

from fastsplit._config import __version__, show_config
from fastsplit._criteria import CustomCriterion, Newton
from fastsplit._grow import grow_tree
from fastsplit._impurity import impurity, information_gain
from fastsplit._search import GainCurve, best_split, feature_splits, gain_curve
from fastsplit._split import NodeSummary, Split
from fastsplit._splitter import Splitter
from fastsplit._tree import Paths, Tree

__all__ = [
    "CustomCriterion",
    "GainCurve",
    "Newton",
    "NodeSummary",
    "Paths",
    "Split",
    "Splitter",
    "Tree",
    "__version__",
    "best_split",
    "feature_splits",
    "gain_curve",
    "grow_tree",
    "impurity",
    "information_gain",
    "show_config",
]
