"""Single trees."""

from typing import Any, Self

from sklearn.base import RegressorMixin, clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from fastsplit._base.arguments import Array
from fastsplit._data.table import Table
from fastsplit._tree.grow import grow_one
from fastsplit._tree.rules import count_features
from fastsplit._tree.tree import Tree
from fastsplit.estimators._base import Classifier, TreeModel, with_defaults
from fastsplit.estimators._inputs import limit_leaf_weight, or_global, read_table, weigh_classes
from fastsplit.estimators._tree_arrays import TreeArrays


class BaseTree(TreeModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. `X` is as for `fastsplit.grow_tree`, and is always checked."""
        table = Table(read_table(X, self), self.categorical_features)
        targets = self._read_targets(y, sample_weight, table.cells.n_rows)
        if self._classifies and self.class_weight is not None:
            targets = weigh_classes(self.class_weight, targets)
        targets = limit_leaf_weight(targets, self.min_weight_fraction_leaf)
        rules = self._read_rules(table, targets, self.splitter)
        is_random = rules.max_features or rules.random
        random_state = or_global(self.random_state) if is_random else self.random_state
        tree = grow_one(table, targets, rules, random_state, self.n_jobs)
        self._keep_tree(tree.prune(self.ccp_alpha) if self.ccp_alpha else tree)
        return self

    def _keep_tree(self, tree: Tree) -> None:
        self.tree_ = TreeArrays(tree)
        self.max_features_ = count_features(self.max_features, tree.n_features)
        self._describe(tree, tree.classes)

    def _tree(self) -> Tree:
        if "tree_" not in self.__dict__:
            check_is_fitted(self)
        return self.tree_.tree

    def _plain_model(self) -> Tree:
        return self._trees()[0]

    def _trees(self) -> list[Tree]:
        return [self._tree()]

    def _extras(self) -> dict[str, Any]:
        return {}

    def _restore(self, trees: list[Tree], extras: dict[str, Any]) -> None:
        [tree] = trees
        self._keep_tree(tree)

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


class DecisionTreeClassifier(Classifier, BaseTree):
    """A classification tree with exact splits.

    The parameters mean what they do in scikit-learn. `criterion` may also be
    "misclassification", and `categorical_features` and `n_jobs` are those of
    `fastsplit.best_split`. `random_state` matters only with `max_features`
    or the random splitter.
    """

    __module__ = "fastsplit.estimators"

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
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """The class shares in each row's leaf, in the order of `classes_`."""
        return self._tree().predict_proba(self._checked(X), n_jobs=self.n_jobs)


class DecisionTreeRegressor(RegressorMixin, BaseTree):
    """A regression tree with exact splits, for one target or several.

    The parameters mean what they do in scikit-learn. `categorical_features` and `n_jobs` are those
    of `fastsplit.best_split`. `random_state` matters only with `max_features`
    or the random splitter.
    """

    __module__ = "fastsplit.estimators"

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
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreeClassifier(DecisionTreeClassifier):
    """A classification tree that takes the best of one random cut per drawn feature."""

    __module__ = "fastsplit.estimators"

    __init__ = with_defaults(
        DecisionTreeClassifier.__init__, splitter="random", max_features="sqrt"
    )


class ExtraTreeRegressor(DecisionTreeRegressor):
    """A regression tree that takes the best of one random cut per drawn feature."""

    __module__ = "fastsplit.estimators"

    __init__ = with_defaults(DecisionTreeRegressor.__init__, splitter="random", max_features=1.0)
