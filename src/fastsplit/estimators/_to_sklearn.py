"""Our models as scikit-learn's own.

A real estimator is fitted on a few stand-in rows, which gives it every attribute that its version
wants. Then its nodes are replaced by ours.
"""

import copy
import warnings
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
lazy import pandas

from fastsplit._arguments import Array
from fastsplit._classes import each_target
from fastsplit._columns import Kind
from fastsplit._nodes import Rule
from fastsplit._table import Schema
from fastsplit._tree import Tree
from fastsplit.estimators._tree_arrays import TreeArrays

LEAF, NUMERIC, CATEGORICAL = -1, 0, 1  # a node's `split_kind`, from version 1.10 on


def _refuse(schema: Schema, index: int, reason: str) -> ValueError:
    return ValueError(
        f"scikit-learn {sklearn.__version__} cannot hold the split on {schema.name(index)}: "
        f"{reason}"
    )


def _check(tree: Tree, schema: Schema, takes_categories: bool) -> None:
    for index in tree._used_features:
        feature = schema.feature(index)
        if feature.kind is Kind.CATEGORY and not takes_categories:
            raise _refuse(schema, index, "it has no categorical splits")
        if feature.kind not in (Kind.NUMBER, Kind.CATEGORY):
            raise _refuse(schema, index, f"it has no columns of kind '{feature.kind}'")
        if tree._schema.feature(index) != feature:
            raise _refuse(schema, index, "the trees were fitted on different levels")
    merged = np.isnan(tree.nodes.narrow) & (tree.nodes.rule != Rule.LEVELS)
    if merged.any():
        raise _refuse(
            schema, tree.nodes.feature[merged][0], "float32 merges values that it separates"
        )


def _stand_in_table(schema: Schema, categorical: list[int], n_rows: int) -> Any:
    if not categorical:
        return np.zeros((n_rows, schema.n_features), np.float32)
    X = np.zeros((n_rows, schema.n_features), object)
    for index in categorical:
        X[:, index] = np.resize(schema.feature(index).levels, n_rows)
    if not schema.names:
        return X
    return pandas.DataFrame(X, columns=schema.names).infer_objects()


def _left_bits(tree: Tree, node: int, n_words: int) -> Array:
    """A bit per level. Those that the node never saw go where missing goes."""
    left, right = tree.nodes.cut(node)  # type: ignore[misc]
    goes_left = np.full(32 * n_words, tree.nodes.missing_left[node])
    goes_left[list(left)], goes_left[list(right)] = True, False
    return np.packbits(goes_left, bitorder="little").view("<u4")


def _with_our_nodes(stand_in: Any, tree: Tree) -> Any:
    ours, (kind, arguments, state) = TreeArrays(tree), stand_in.__reduce__()
    nodes, leaves = np.zeros(tree.n_nodes, state["nodes"].dtype), tree.nodes.left < 0
    nodes["left_child"], nodes["right_child"] = ours.children_left, ours.children_right
    for name in (
        "feature",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
        "missing_go_to_left",
    ):
        nodes[name] = getattr(ours, name)
    by_levels = tree.nodes.rule == Rule.LEVELS
    nodes["threshold"] = np.select(
        [leaves, by_levels], [ours.threshold, -np.inf], tree.nodes.narrow
    )
    if "split_kind" in (nodes.dtype.names or ()):
        nodes["split_kind"] = np.select([leaves, by_levels], [LEAF, CATEGORICAL], NUMERIC)
        bits = nodes["left_cat_bitset"]
        for node in np.flatnonzero(by_levels).tolist():
            bits[node] = _left_bits(tree, node, bits.shape[1])
    theirs = kind(*arguments)
    values = np.ascontiguousarray(ours.value)
    theirs.__setstate__(
        {"max_depth": tree.depth, "node_count": tree.n_nodes, "nodes": nodes, "values": values}
    )
    return theirs


def convert(model: Any, trees: list[Tree]) -> Any:
    is_forest, schema = hasattr(model, "estimators_"), trees[0]._schema
    name = next(c.__name__ for c in type(model).__mro__ if c.__module__.startswith("fastsplit."))
    theirs = getattr(sklearn.ensemble if is_forest else sklearn.tree, name)()
    known = theirs.get_params()
    for tree in trees:
        _check(tree, schema, "categorical_features" in known)
    categorical = [j for j, feature in schema.features.items() if feature.kind is Kind.CATEGORY]
    if categorical := categorical * ("categorical_features" in known):
        theirs.set_params(categorical_features=categorical)
    if is_forest:
        theirs.set_params(n_estimators=len(trees), bootstrap=False, max_depth=1)

    classes = each_target(model.classes_) if model._classifies else [np.ones(1)] * model.n_outputs_
    n_rows = max(map(len, [*classes, *(schema.feature(j).levels for j in categorical)]))
    y = np.column_stack([np.arange(n_rows) % len(own) for own in classes])
    try:
        with warnings.catch_warnings(action="ignore"):  # they would be about the stand-in rows
            theirs.fit(
                _stand_in_table(schema, categorical, n_rows), y if len(classes) > 1 else y[:, 0]
            )
    except (ValueError, NotImplementedError) as error:
        widest = max(categorical, key=lambda j: len(schema.feature(j).levels), default=0)
        raise _refuse(schema, widest, str(error)) from error

    for member, tree in zip(theirs.estimators_ if is_forest else [theirs], trees, strict=True):
        member.tree_ = _with_our_nodes(member.tree_, tree)
    shared = {key: value for key, value in model.get_params().items() if key in known}
    theirs.set_params(
        **shared | {"categorical_features": categorical or None}
        if "categorical_features" in known
        else shared
    )
    for attribute in (
        "classes_",
        "feature_names_in_",
        "max_features_",
        "oob_score_",
        "oob_decision_function_",
        "oob_prediction_",
    ):
        if hasattr(model, attribute):
            setattr(theirs, attribute, copy.deepcopy(getattr(model, attribute)))
    vars(theirs).pop("_n_samples", None)  # `estimators_samples_` would list the stand-in rows
    return theirs
