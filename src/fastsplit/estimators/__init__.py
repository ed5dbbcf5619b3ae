"""Decision trees, forests and gradient boosting with scikit-learn's interface."""

from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ImportError(
        "fastsplit.estimators needs scikit-learn. Install it with `pip install scikit-learn`, "
        'or with `pip install ".[sklearn]"` in the fastsplit folder.'
    )

from fastsplit.estimators._boosting import (
    ExactGradientBoostingClassifier,
    ExactGradientBoostingRegressor,
)
from fastsplit.estimators._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fastsplit.estimators._tree_arrays import TreeArrays as TreeArrays
from fastsplit.estimators._trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExactGradientBoostingClassifier",
    "ExactGradientBoostingRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
