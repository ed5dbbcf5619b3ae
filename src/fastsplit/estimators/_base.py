"""What the estimators share: their parameters, their checks of X, and saving."""

import os
import types
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from fastsplit._base.arguments import Array, amount, whole_number
from fastsplit._base.threads import check_n_jobs
from fastsplit._data.classes import Classes, each_target
from fastsplit._data.criteria import CRITERIA
from fastsplit._data.reader import is_matrix
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._io import ensembles
from fastsplit._tree.rules import GrowthRules, count_features, is_random, read_directions
from fastsplit._tree.tree import Tree
from fastsplit.estimators._inputs import as_targets, as_weights, read_table, row_count
lazy from fastsplit.estimators._to_sklearn import convert

_CRITERION_NAMES = frozendict(
    {
        classifies: [name for name, known in CRITERIA.items() if known.classifies == classifies]
        for classifies in (False, True)
    }
)


class Classifier(ClassifierMixin):
    """It goes before `TreeModel`, as scikit-learn's mixins do."""

    _classifies: ClassVar[bool] = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict_log_proba(self, X: Any) -> Any:
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)


def with_defaults(init: Any, **defaults: Any) -> Any:
    """A copy of an `__init__` in which some keyword parameters have other defaults."""
    copied = types.FunctionType(init.__code__, init.__globals__, init.__name__, init.__defaults__)
    copied.__kwdefaults__, copied.__annotations__ = (
        init.__kwdefaults__ | defaults,
        init.__annotations__,
    )
    return copied


class Model(BaseEstimator):
    _classifies: ClassVar[bool]

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def is_categorical_(self) -> Array | None:
        """A mask of the columns that are split into sets of levels, or None if none is."""
        schema = self._trees()[0]._schema
        mask = np.isin(np.arange(schema.n_features), schema.categorical())
        return mask if mask.any() else None

    def _describe_columns(self, tree: Tree) -> None:
        self.n_features_in_ = tree.n_features
        self.__dict__.pop("feature_names_in_", None)
        if tree.feature_names:
            self.feature_names_in_ = np.array(tree.feature_names, object)

    def _checked(self, X: Any) -> Any:
        if is_matrix(X, self.n_features_in_):
            return X
        source = read_table(X, self)
        if not source.labels and source.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {source.n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return source

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file. An existing file is replaced whole, or not at all."""
        trees = self._trees()
        count_features(self.max_features, trees[0].n_features)  # loading needs it to be valid
        ensembles.save(path, type(self).__name__, self.get_params(), trees, self._extras())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote. No code from the file is run."""
        with ensembles.load(path, cls.__name__) as (parameters, trees, extras):
            model = cls(**parameters)
            model._restore(trees, extras)
        return model


class TreeModel(Model):
    """A tree or a forest."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        check_n_jobs(self.n_jobs)
        names = _CRITERION_NAMES[self._classifies]
        if not isinstance(self.criterion, str) or self.criterion not in names:
            raise ValueError(f"criterion must be one of {names}; got {self.criterion!r}")
        if (share := amount("min_weight_fraction_leaf", self.min_weight_fraction_leaf)) > 0.5:
            raise ValueError(f"min_weight_fraction_leaf must be at most 0.5; got {share}")
        min_rows = row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        y = as_targets(y, self, self._classifies, warn_of_column=hasattr(self, "n_estimators"))
        targets = read_targets(
            y, self.criterion, n_rows, as_weights(sample_weight, n_rows), min_rows, as_codes=True
        )
        if self.criterion == "poisson" and not targets.values.any():
            raise ValueError("y is all zeros, so the Poisson criterion has no positive mean to fit")
        return targets

    def _read_rules(self, table: Table, targets: Targets, splitter: str) -> GrowthRules:
        random = is_random(splitter)
        amount("ccp_alpha", self.ccp_alpha)
        for name, least in (("max_depth", 1), ("max_leaf_nodes", 2)):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least)
        min_rows = row_count("min_samples_split", self.min_samples_split, 2, table.cells.n_rows)
        limits = self.max_depth, min_rows, self.max_leaf_nodes, self.max_features
        return GrowthRules.checked(table, targets, *limits)._replace(
            min_weighted_gain=amount("min_impurity_decrease", self.min_impurity_decrease),
            random=random,
            monotone=read_directions("monotonic_cst", self.monotonic_cst, table.schema, targets),
        )

    def _describe(self, tree: Tree, classes: Classes | None) -> None:
        """Sets the attributes that tell what was fitted."""
        self._describe_columns(tree)
        self.n_outputs_ = tree._block.n_values if classes is None else len(each_target(classes))
        if classes is not None:
            self.classes_ = (
                [own.copy() for own in classes] if isinstance(classes, list) else classes.copy()
            )
            self.n_classes_ = (
                np.array(list(map(len, classes))) if isinstance(classes, list) else len(classes)
            )

    def to_sklearn(self) -> Any:
        """The same model as scikit-learn's own class, for tools that need one.

        It raises a ValueError that names the column, if that model could not predict the same on
        the training data.
        """
        return convert(self, self._trees())
