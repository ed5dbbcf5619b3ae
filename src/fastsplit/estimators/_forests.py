"""Random forests."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fastsplit._base.arguments import Array, flag, warn, whole_number
from fastsplit._base.record import are_same
from fastsplit._data.classes import Classes, as_indices, shares_by_target
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets
from fastsplit._tree.bagging import Bootstrap, check_weights, draw_seeds
from fastsplit._tree.forest import Forest, with_classes
from fastsplit._tree.tree import Tree
from fastsplit.estimators import _out_of_bag
from fastsplit.estimators._bagging import EstimatorBagging
from fastsplit.estimators._base import Classifier, TreeModel, with_defaults
from fastsplit.estimators._inputs import or_global, read_table, weigh_classes
from fastsplit.estimators._tree_arrays import TreeArrays, as_matrix
from fastsplit.estimators._trees import (
    BaseTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

_Cache = dict  # pickles of format 1 name this


def _as_tuples(bootstraps: list[Bootstrap]) -> list[tuple[Any, ...]]:
    """Those that were one object stay so."""
    plain = {id(bootstrap): tuple(bootstrap) for bootstrap in bootstraps}
    return [plain[id(bootstrap)] for bootstrap in bootstraps]


class BaseForest(TreeModel):
    """Each member keeps an `_origin`, so that it can be moved to another forest: the parts of its
    Bootstrap, and its forest's classes."""

    _tree_type: ClassVar[type[BaseTree]]
    estimators_: list[BaseTree]

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return state | {"_cache": {}} if "_cache" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 listed the bootstraps beside the trees, and did not follow changes to those.
        bootstraps = _as_tuples(state.pop("_bootstraps", []))
        for at, member in enumerate(state["estimators_"] if bootstraps else []):
            member._origin = bootstraps[min(at, len(bootstraps) - 1)], state.get("classes_")
        super().__setstate__(state)

    def _check_switches(self) -> None:
        flag("bootstrap", self.bootstrap)
        flag("warm_start", self.warm_start)
        if not callable(self.oob_score):
            flag("oob_score", self.oob_score)
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True")
        if not isinstance(self.verbose, bool | np.bool_):
            whole_number("verbose", self.verbose, 0)

    def _weigh_rows(self, targets: Targets) -> tuple[Targets, bool]:
        """Applies `class_weight`, and tells whether each sample is to be balanced instead."""
        weights = targets.weights
        check_weights(weights)
        given = getattr(self, "class_weight", None)
        each = isinstance(given, str) and given == "balanced_subsample"
        if given is not None and not (each and self.bootstrap):
            targets = weigh_classes("balanced" if each else given, targets, weights)
            if not np.any(targets.weights):
                raise ValueError("class_weight leaves no row with any weight")
        return targets, each and bool(self.bootstrap)

    def _trees_to_keep(self, table: Table, classes: Classes | None) -> int:
        n_kept = len(self.estimators_) if self.warm_start and hasattr(self, "estimators_") else 0
        if whole_number("n_estimators", self.n_estimators, 1) < n_kept:
            raise ValueError(
                f"n_estimators is {self.n_estimators}, but warm_start would keep {n_kept} trees"
            )
        if not n_kept:
            return 0
        first, schema = self.estimators_[0].tree_.tree, table.schema
        if (schema.n_features, schema.names) != (first.n_features, first.feature_names) or (
            classes is not None and not are_same(classes, self.classes_)
        ):
            raise ValueError("warm_start needs the columns and classes that were fitted before")
        if self.n_estimators == n_kept:
            warn("warm_start adds no trees unless n_estimators is raised")
        return n_kept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. With `bootstrap`, weights are each row's chance of being drawn."""
        self._check_switches()
        X = read_table(X, self)
        table = Table(X, self.categorical_features)
        n_rows = table.cells.n_rows
        targets = self._read_targets(y, sample_weight, n_rows)
        classes = targets.classes
        if self.oob_score and isinstance(classes, list) and {*map(len, classes)} != {2}:
            raise ValueError("oob_score needs one class target, or several with two classes each")
        existing = np.ones(n_rows, bool) if targets.weights is None else targets.weights != 0
        targets, balance_each = self._weigh_rows(targets)
        bootstrap = Bootstrap.checked(self.bootstrap, self.max_samples, targets.weights, n_rows)
        rules = self._read_rules(table, targets, self._tree_type().splitter)
        n_kept = self._trees_to_keep(table, classes)
        seeds = draw_seeds("n_estimators", self.n_estimators, or_global(self.random_state))[n_kept:]
        if classes is not None:
            targets = targets._replace(classes=as_indices(classes))  # the trees predict indices
        bagging = EstimatorBagging(
            table,
            targets,
            rules,
            bootstrap,
            int(self.n_estimators),
            balance_each=balance_each,
            leaf_share=self.min_weight_fraction_leaf,
            ccp_alpha=self.ccp_alpha,
        )
        trees = bagging.grow_on_backend(seeds, self.n_jobs, self.verbose) if seeds else []
        if self.oob_score and n_kept and any(b[0] != n_rows for b in self._bootstraps()):
            raise ValueError("oob_score needs the rows on which every tree was fitted")
        self._keep_trees(n_kept, trees, seeds, [bootstrap] * len(trees), classes)
        if self.oob_score:
            leaves = self._plain_model()._leaves(X, self.n_jobs, bagging.grower.scored)
            means, predicted = _out_of_bag.mean_values(
                self._trees(), leaves, self._counts(), n_rows
            )
            scored = _out_of_bag.rows_to_score(predicted, existing, bootstrap.weights)
            self.__dict__.update(
                _out_of_bag.attributes(means, scored, targets.values, classes, self.oob_score)
            )
        return self

    def _keep_trees(
        self,
        n_kept: int,
        trees: list[Tree],
        seeds: list[int],
        bootstraps: list[Bootstrap],
        classes: Classes | None,
    ) -> None:
        self.estimator_ = self._tree_type()
        names = vars(self.estimator_).keys() - {"class_weight", "random_state", "splitter"}
        self.estimator_.__dict__.update({name: getattr(self, name) for name in names})
        first = object.__new__(self._tree_type)
        first.__dict__.update(vars(self.estimator_))
        added = [object.__new__(self._tree_type) for _ in trees]
        if trees:
            first._keep_tree(trees[0])
        for member, tree, seed, bootstrap in zip(
            added, trees, seeds, _as_tuples(bootstraps), strict=True
        ):
            # They share the first one's names and classes, which may be many.
            member.__dict__ = vars(first) | {
                "random_state": seed,
                "tree_": TreeArrays(tree),
                "_origin": (bootstrap, classes),
            }
        self.estimators_ = self.estimators_ + added if n_kept else added
        self._cache: dict[str, tuple[list[Any], Forest]] = {}
        for name in _out_of_bag.ATTRIBUTES:
            self.__dict__.pop(name, None)
        self._describe(self.estimators_[0].tree_.tree, classes)

    def _trees(self) -> list[Tree]:
        """The user may have changed `estimators_`, so this checks that they still belong
        together."""
        check_is_fitted(self)
        if not len(self.estimators_):
            raise ValueError("estimators_ is empty")
        trees, matched = [], getattr(self, "classes_", None)
        for member in self.estimators_:
            trees.append(tree := member.tree_.tree)
            classes = member._origin[1] if hasattr(member, "_origin") else tree.classes
            if classes is not matched and not are_same(classes, getattr(self, "classes_", None)):
                raise ValueError("estimators_ has a tree whose classes are not the forest's")
            matched = classes
        return trees

    def _bootstraps(self) -> list[tuple[Any, ...]]:
        """A tree that was fitted on its own took each of its rows once."""
        return [
            member._origin[0]
            if hasattr(member, "_origin")
            else (int(member.tree_.n_node_samples[0]), None, None)
            for member in self.estimators_
        ]

    def _counts(self) -> Iterator[Array]:
        for parts, member in zip(self._bootstraps(), self.estimators_, strict=True):
            yield Bootstrap(*parts).counts(member.random_state)

    def _plain_model(self) -> Forest:
        """The trees, laid out for prediction. That is done again if `estimators_` is changed."""
        if "estimators_" not in self.__dict__:
            check_is_fitted(self)
        key, last = [member.tree_ for member in self.estimators_], self._cache.get("forest")
        if last is None or last[0] != key:
            last = self._cache["forest"] = (
                key,
                Forest(with_classes(self._trees(), getattr(self, "classes_", None))),
            )
        return last[1]

    def _extras(self) -> dict[str, Any]:
        runs = [list(run) for _, run in groupby(self._bootstraps(), id)]
        extras = {
            name: getattr(self, name)
            for name in (*_out_of_bag.ATTRIBUTES, "classes_")
            if hasattr(self, name)
        }
        extras["seeds"] = [estimator.random_state for estimator in self.estimators_]
        extras["bootstraps"] = [[len(run), *run[0]] for run in runs]
        return extras

    def _restore(self, trees: list[Tree], extras: dict[str, Any]) -> None:
        bootstraps: list[Bootstrap] = []
        for n_trees, *parts in extras["bootstraps"]:
            bootstraps += [Bootstrap(*parts)] * min(n_trees, len(trees) - len(bootstraps))
        classes = extras["classes_"] if self._classifies else None
        self._keep_trees(0, trees, extras["seeds"], bootstraps, classes)
        self.__dict__.update(
            {name: extras[name] for name in _out_of_bag.ATTRIBUTES if name in extras}
        )

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches, with a column per tree."""
        return self._plain_model().apply(self._checked(X), n_jobs=self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """The trees' path matrices side by side, and the column at which each starts."""
        forest = self._plain_model()
        leaves = forest._leaves(self._checked(X), self.n_jobs)
        paths = list(map(as_matrix, map(Tree._paths, forest.trees, leaves, strict=True)))
        return scipy.sparse.hstack(paths, "csr"), np.cumsum([0, *(p.shape[1] for p in paths)])

    @property
    def feature_importances_(self) -> Array:
        return self._plain_model().feature_importances

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows drawn for each tree, in rising order."""
        check_is_fitted(self)
        return [np.arange(len(c), dtype=np.int32).repeat(c) for c in self._counts()]

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]


class RandomForestClassifier(Classifier, BaseForest):
    """A forest of classification trees with exact splits.

    The parameters mean what they do in scikit-learn. `categorical_features` is that of
    `fastsplit.best_split`, and `n_jobs=None` uses the cores that the process may use.
    """

    __module__ = "fastsplit.estimators"

    _tree_type: ClassVar[type[BaseTree]] = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> Array:
        """The class with the greatest mean share."""
        return self._plain_model()._labels(self._checked(X), self.classes_, self.n_jobs)

    def predict_proba(self, X: Any) -> Any:
        """The mean of the trees' class shares, in the order of `classes_`."""
        shares = self._plain_model()._mean_values(self._checked(X), self.n_jobs)
        return shares_by_target(self.classes_, shares)


class RandomForestRegressor(RegressorMixin, BaseForest):
    """A forest of regression trees with exact splits, for one target or several.

    The parameters mean what they do in scikit-learn. `categorical_features` is that of
    `fastsplit.best_split`, and `n_jobs=None` uses the cores that the process may use.
    """

    __module__ = "fastsplit.estimators"

    _classifies = False
    _tree_type: ClassVar[type[BaseTree]] = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> Array:
        """The mean of the trees' predictions."""
        return self._plain_model().predict(self._checked(X), n_jobs=self.n_jobs)


class ExtraTreesClassifier(RandomForestClassifier):
    """A forest of `ExtraTreeClassifier`s, by default on all the rows."""

    __module__ = "fastsplit.estimators"

    _tree_type = ExtraTreeClassifier
    __init__ = with_defaults(RandomForestClassifier.__init__, bootstrap=False)


class ExtraTreesRegressor(RandomForestRegressor):
    """A forest of `ExtraTreeRegressor`s, by default on all the rows."""

    __module__ = "fastsplit.estimators"

    _tree_type = ExtraTreeRegressor
    __init__ = with_defaults(RandomForestRegressor.__init__, bootstrap=False)
