"""Our models as scikit-learn's own.

A real estimator is fitted on a few stand-in rows, which gives it every attribute that it
wants. Then its nodes are replaced by ours.
"""

import copy
import warnings
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
lazy import pandas

from fastsplit._base.arguments import Array
from fastsplit._base.record import are_same
from fastsplit._data.classes import each_target
from fastsplit._data.columns import Kind
from fastsplit._data.schema import Schema
from fastsplit._tree.tree import Tree
from fastsplit.estimators._out_of_bag import ATTRIBUTES
from fastsplit.estimators._tree_arrays import CATEGORICAL, NUMERIC, TreeArrays

MAX_LEVELS = 256
SHARED_ARRAYS = (
    "feature",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
    "missing_go_to_left",
    "split_kind",
)
AS_NUMBERS = "convert the column to numbers and fit again"


def _refuse(schema: Schema, index: int, reason: str, remedy: str) -> ValueError:
    return ValueError(
        f"scikit-learn cannot hold the split on {schema.name(index)}: {reason}; {remedy}"
    )


def _check_columns(schema: Schema) -> None:
    """Even a column that no node uses must be one that scikit-learn can read."""
    for index, feature in schema.features.items():
        if feature.kind in (Kind.TIME, Kind.ORDERED):
            raise _refuse(schema, index, f"it has no columns of kind '{feature.kind}'", AS_NUMBERS)
        if feature.kind is Kind.CATEGORY and len(feature.levels) > MAX_LEVELS:
            reason = f"its sets hold {MAX_LEVELS} levels, and there are {len(feature.levels):,}"
            raise _refuse(schema, index, reason, "pool the rare levels and fit again")


def _check_nodes(tree: Tree, schema: Schema) -> None:
    for index in tree._used_features:
        own, first = tree._schema.feature(index), schema.feature(index)
        if own.kind is Kind.EXACT:
            raise _refuse(
                schema, index, "it has only floats", "cast the column to float32 and fit again"
            )
        if own.kind is not first.kind or not are_same(own.levels, first.levels):
            reason = "the trees were fitted on different levels"
            raise _refuse(schema, index, reason, "fit them all in one call")
    merged = np.isnan(tree.nodes.narrow) & (TreeArrays(tree).split_kind == NUMERIC)
    if merged.any():
        raise _refuse(
            schema,
            tree.nodes.feature[merged][0],
            "float32 merges values that it separates",
            "subtract the column's common part, or cast it to float32, and fit again",
        )


def _stand_in_table(schema: Schema, n_rows: int) -> Any:
    """Its categorical columns have every level, in the type that they were fitted in."""
    levels = {j: np.resize(schema.feature(j).levels, n_rows) for j in schema.categorical()}
    if schema.names and levels:
        zeros = np.zeros(n_rows)
        return pandas.DataFrame({name: levels.get(j, zeros) for j, name in enumerate(schema.names)})
    are_numbers = all(own.dtype.kind in "biuf" for own in levels.values())
    X = np.zeros((n_rows, schema.n_features), float if are_numbers else object)
    for index, own in levels.items():
        X[:, index] = own
    return X


def _left_bits(tree: Tree, node: int, n_words: int) -> Array:
    """A bit per level. Those that the node never saw go where missing goes."""
    left, right = tree._cut(node)  # type: ignore[misc]
    goes_left = np.full(32 * n_words, tree.nodes.missing_left[node])
    goes_left[list(left)], goes_left[list(right)] = True, False
    return np.packbits(goes_left, bitorder="little").view("<u4")


def _with_our_nodes(stand_in: Any, tree: Tree) -> Any:
    ours, (kind, arguments, state) = TreeArrays(tree), stand_in.__reduce__()
    nodes, by_levels = np.zeros(tree.n_nodes, state["nodes"].dtype), ours.split_kind == CATEGORICAL
    nodes["left_child"], nodes["right_child"] = ours.children_left, ours.children_right
    for name in SHARED_ARRAYS:
        nodes[name] = getattr(ours, name)
    nodes["threshold"] = np.select(
        [tree.nodes.left < 0, by_levels], [ours.threshold, -np.inf], tree.nodes.narrow
    )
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
    _check_columns(schema)
    for tree in trees:
        _check_nodes(tree, schema)
    categorical = sorted(schema.categorical())
    theirs.set_params(categorical_features=categorical or None)
    if is_forest:
        theirs.set_params(n_estimators=len(trees), bootstrap=False, max_depth=1)

    classes = each_target(model.classes_) if model._classifies else [np.ones(1)] * model.n_outputs_
    n_rows = max(map(len, [*classes, *(schema.feature(j).levels for j in categorical)]))
    y = np.column_stack([np.arange(n_rows) % len(own) for own in classes])
    try:
        with warnings.catch_warnings(action="ignore"):  # they would be about the stand-in rows
            theirs.fit(_stand_in_table(schema, n_rows), y if len(classes) > 1 else y[:, 0])
    except (ValueError, NotImplementedError) as error:
        widest = max(categorical, key=lambda j: len(schema.feature(j).levels), default=0)
        raise _refuse(schema, widest, str(error).rstrip("."), AS_NUMBERS) from error

    pairs = list(zip(theirs.estimators_, model.estimators_, strict=True)) if is_forest else []
    for (member, _), tree in zip(pairs or [(theirs, model)], trees, strict=True):
        member.tree_ = _with_our_nodes(member.tree_, tree)
    for target, source in (*pairs, (theirs, model)):
        _copy_settings(source, target)
    if schema.names:
        theirs.feature_names_in_ = model.feature_names_in_.copy()
    vars(theirs).pop("_n_samples", None)  # `estimators_samples_` would list the stand-in rows
    return theirs


def _copy_settings(source: Any, target: Any) -> None:
    """The parameters that both have, and the fitted attributes that follow from no node."""
    shared = source.get_params().keys() & target.get_params().keys() - {"categorical_features"}
    target.set_params(**{name: getattr(source, name) for name in shared})
    for name in ("classes_", "max_features_", *ATTRIBUTES):
        if hasattr(source, name):
            setattr(target, name, copy.deepcopy(getattr(source, name)))
