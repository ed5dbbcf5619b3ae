"""The exact best split for decision trees, found fast."""

from fastsplit._config import __version__, show_config
from fastsplit._impurity import impurity, information_gain
from fastsplit._search import GainCurve, best_split, feature_splits, gain_curve
from fastsplit._split import NodeSummary, Split

__all__ = [
    "GainCurve",
    "NodeSummary",
    "Split",
    "__version__",
    "best_split",
    "feature_splits",
    "gain_curve",
    "impurity",
    "information_gain",
    "show_config",
]
