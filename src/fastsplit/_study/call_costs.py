"""What each criterion costs in a whole search or a whole tree."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

lazy from sklearn.tree import DecisionTreeClassifier

from fastsplit._base.arguments import Array
from fastsplit._data.reader import read
from fastsplit._split.search import best_split
from fastsplit._study.report import CRITERIA
from fastsplit._study.stopwatch import estimate, time_in_turn, timer_of
from fastsplit._tree.grow import grow_tree

Calls = dict[str, Callable[[str], Any]]  # by name; each takes a criterion


def own_calls(X: Any, codes: Array, categorical_features: Any) -> Calls:
    return {
        work.__name__: partial(work, X, codes, categorical_features=categorical_features, n_jobs=1)
        for work in (best_split, grow_tree)
    }


def sklearn_calls(X: Any, codes: Array) -> Calls:
    """Raises ImportError without scikit-learn, and ValueError or TypeError if it refuses X."""
    matrix = read(X).matrix

    def fit(max_depth: int | None, criterion: str) -> None:
        model = DecisionTreeClassifier(criterion=criterion, max_depth=max_depth, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # its advice is about a model nobody keeps
            model.fit(X if matrix is None else matrix, codes)

    fit(1, "gini")
    return {"scikit-learn stump": partial(fit, 1), "scikit-learn tree": partial(fit, None)}


def measure_calls(calls: Calls, rounds: Iterable[Any]) -> dict[str, dict[str, Any]]:
    """For each call, its seconds under either criterion, and their ratio."""
    timers = {
        (name, criterion): timer_of(partial(call, criterion))
        for name, call in calls.items()
        for criterion in CRITERIA
    }
    seconds = time_in_turn(timers, rounds)
    return {
        name: {
            "seconds": {criterion: estimate(seconds[name, criterion]) for criterion in CRITERIA},
            "entropy_over_gini": estimate(seconds[name, "entropy"] / seconds[name, "gini"]),
        }
        for name in calls
    }
