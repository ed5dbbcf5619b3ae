"""Single trees."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import Bunch, check_random_state
from sklearn.utils.validation import check_is_fitted

from fastsplit._arguments import Array, amount, whole_number
from fastsplit._criteria import CRITERIA
from fastsplit._grow import GrowthRules, count_features, grow, prepare
from fastsplit._source import is_frame
from fastsplit._table import Table
from fastsplit._targets import Targets
from fastsplit._tree import Tree
from fastsplit.estimators._inputs import as_table, as_targets, as_weights, row_count, weigh_classes
from fastsplit.estimators._tree_arrays import TreeArrays


class BaseTree(BaseEstimator):
    _classifies: ClassVar[bool]

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = not self._classifies
        return tags

    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        names = [
            name for name, criterion in CRITERIA.items() if criterion.classifies == self._classifies
        ]
        if not isinstance(self.criterion, str) or self.criterion not in names:
            raise ValueError(
                f"criterion must be one of {', '.join(map(repr, names))}; got {self.criterion!r}"
            )
        share = amount("min_weight_fraction_leaf", self.min_weight_fraction_leaf)
        if share > 0.5:
            raise ValueError(f"min_weight_fraction_leaf must be at most 0.5; got {share}")
        min_rows = row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        y = as_targets(y, self, self._classifies)
        targets = Targets(
            y, self.criterion, n_rows, as_weights(sample_weight, n_rows), min_rows, 0.0
        )
        if self._classifies and self.class_weight is not None:
            targets.weights = weigh_classes(
                self.class_weight, targets.encode(), targets.values, targets.weights
            )
        if share:
            total = n_rows if targets.weights is None else targets.weights.sum(dtype=float)
            targets.limits = min_rows, share * total if 0 < total < np.inf else 0.0
        return targets

    def _read_rules(self, n_rows: int, n_features: int) -> GrowthRules:
        if not isinstance(self.splitter, str) or self.splitter != "best":
            raise ValueError(f"splitter must be 'best'; got {self.splitter!r}")
        for name, least in (("max_depth", 1), ("max_leaf_nodes", 2)):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least)
        min_rows = row_count("min_samples_split", self.min_samples_split, 2, n_rows)
        rules = GrowthRules.checked(
            n_features, self.max_depth, min_rows, self.max_leaf_nodes, self.max_features
        )
        return rules._replace(
            min_weighted_gain=amount("min_impurity_decrease", self.min_impurity_decrease)
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. `X` is as for `fastsplit.grow_tree`, and is always checked."""
        table = Table(as_table(X, self), self.categorical_features)
        n_rows, n_features = table.cells.n_rows, table.cells.n_columns
        targets = self._read_targets(y, sample_weight, n_rows)
        rules, alpha = self._read_rules(n_rows, n_features), amount("ccp_alpha", self.ccp_alpha)
        random_state = self.random_state
        if random_state is None and rules.max_features:
            random_state = check_random_state(None)  # NumPy's global generator
        tree = grow(
            table, targets, rules, random_state, prepare(table, self.n_jobs, rules.max_depth)
        )
        self._keep_tree(tree.prune(alpha) if alpha else tree)
        return self

    def _keep_tree(self, tree: Tree) -> None:
        self.tree_ = TreeArrays(tree)
        self.n_features_in_ = tree.n_features
        self.max_features_ = count_features(self.max_features, tree.n_features)
        self.n_outputs_ = self.tree_.n_outputs
        self.__dict__.pop("feature_names_in_", None)
        if tree.feature_names:
            self.feature_names_in_ = np.array(tree.feature_names, object)
        if tree.classes is not None:
            self.classes_, self.n_classes_ = tree.classes.copy(), len(tree.classes)

    def _tree(self) -> Tree:
        if "tree_" not in vars(self):
            check_is_fitted(self)
        return self.tree_.tree

    def _checked(self, X: Any) -> Any:
        if type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,) and len(X):
            return X
        X = as_table(X, self)
        by_name = is_frame(X) and hasattr(self, "feature_names_in_")
        if not by_name and X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return X

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Each row's label or fitted targets. A frame's columns are matched by name."""
        return self._tree().predict(self._checked(X), n_jobs=self.n_jobs)

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The leaf that each row reaches."""
        return self._tree().apply(self._checked(X), n_jobs=self.n_jobs)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A CSR matrix of rows by nodes, with 1 where the row passes the node."""
        check_is_fitted(self)
        return self.tree_.decision_path(self._checked(X))

    def get_depth(self) -> int:
        return self._tree().depth

    def get_n_leaves(self) -> int:
        return self._tree().n_leaves

    @property
    def feature_importances_(self) -> Array:
        return self._tree().feature_importances

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`ccp_alphas` at which the tree on this data shrinks, and its `impurities` at each."""
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = unpruned.tree_.tree.pruning_path()
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class DecisionTreeClassifier(ClassifierMixin, BaseTree):
    """A classification tree with exact splits.

    The parameters mean what they do in scikit-learn. `criterion` may also be
    "misclassification", and `categorical_features` and `n_jobs` are those of
    `fastsplit.best_split`. `random_state` matters only with `max_features`.
    """

    _classifies = True

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict_proba(self, X: Any, check_input: bool = True) -> Array:
        """The class shares in each row's leaf, in the order of `classes_`."""
        return self._tree().predict_proba(self._checked(X), n_jobs=self.n_jobs)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            logs: Array = np.log(self.predict_proba(X))
        return logs


class DecisionTreeRegressor(RegressorMixin, BaseTree):
    """A regression tree with exact splits, for one target or several.

    The parameters mean what they do in scikit-learn. `categorical_features` and `n_jobs` are those
    of `fastsplit.best_split`. `random_state` matters only with `max_features`.
    """

    _classifies = False

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
