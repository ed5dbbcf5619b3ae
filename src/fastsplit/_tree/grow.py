"""Growing a tree."""

import math
from dataclasses import replace
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import amount, frozen, is_integer, whole_number
from fastsplit._base.limits import check_class_model, check_model
from fastsplit._base.threads import thread_count
from fastsplit._core import Rule
from fastsplit._data.classes import each_target
from fastsplit._data.columns import Kind, object_array
from fastsplit._data.criteria import CriterionLike
from fastsplit._data.features import Feature
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._tree.signature import Signature
from fastsplit._tree.tree import Tree
lazy from fastsplit._tree.level_scores import ScoredTable

UNLIMITED = 2**62
SCATTERED_READ_COST = 4  # of a drawn feature's cell, beside one that is read with its neighbours


class GrowthRules(NamedTuple):
    """Checked options, as the core reads them."""

    max_depth: int
    min_samples_split: int
    max_leaf_nodes: int  # 0 for no limit
    max_features: int  # 0 for all, in their order
    min_gain: float = 0.0
    min_weighted_gain: float = 0.0
    random: bool = False  # one random cut per feature, instead of the best
    monotone: Any = None  # int8 per feature
    n_trees: int = 1  # those that share the limit on a model's size
    inexact: bool = False  # some column is split by its levels' scores

    @staticmethod
    def checked(
        n_features: int,
        max_depth: Any,
        min_samples_split: Any,
        max_leaf_nodes: Any,
        max_features: Any,
        **others: Any,
    ) -> GrowthRules:
        return GrowthRules(
            UNLIMITED if max_depth is None else whole_number("max_depth", max_depth, 0),
            whole_number("min_samples_split", min_samples_split, 2),
            0 if max_leaf_nodes is None else whole_number("max_leaf_nodes", max_leaf_nodes, 1),
            count_features(max_features, n_features) % n_features,
            **others,
        )


def count_features(max_features: Any, n_features: int) -> int:
    if max_features is None:
        return n_features
    if is_integer(max_features):
        return min(whole_number("max_features", max_features, 1), n_features)
    if isinstance(max_features, float | np.floating) and 0 < max_features <= 1:
        return max(int(max_features * n_features), 1)
    if isinstance(max_features, str) and max_features in ("sqrt", "log2"):
        return max(int(getattr(math, max_features)(n_features)), 1)
    raise ValueError(
        f"max_features must be a count, a share in (0, 1], 'sqrt', 'log2' or None; "
        f"got {max_features!r}"
    )


def draw_seed(random_state: Any) -> int:
    if is_integer(random_state):
        whole_number("random_state", random_state, 0)
        return int(random_state) % 2**64
    if random_state is None:
        random_state = np.random.default_rng()
    if not isinstance(random_state, np.random.Generator | np.random.RandomState):
        raise TypeError(
            f"random_state must be an integer, a NumPy generator or None; got {random_state!r}"
        )
    return int.from_bytes(random_state.bytes(8), "little")


def _settle_exact_features(tree: Tree, is_midway: bool) -> Tree:
    """Exact numbers were searched as ranks. The model keeps only their thresholds instead.

    Unless the cuts are midway between a node's own ranks, each goes between the two next to it.
    """
    nodes, schema = tree.nodes, tree._schema
    features, cuts = dict(schema.features), nodes.threshold.copy()
    for index, feature in schema.features.items():
        if feature.kind is not Kind.EXACT:
            continue
        at = np.flatnonzero((nodes.feature == index) & (nodes.rule == Rule.THRESHOLD))
        lower = nodes.limit[at].view(np.float64) if is_midway else np.floor(cuts[at])
        pairs = zip((cuts[at] if is_midway else lower + 0.5).tolist(), lower.tolist(), strict=True)
        thresholds = object_array([feature.cut_at(*pair)[0].levels[0] for pair in pairs])
        levels, cuts[at] = np.unique(thresholds, return_inverse=True)
        features[index] = Feature(Kind.EXACT, levels)
    limits = nodes.limit * np.isin(nodes.rule, (Rule.INTEGER, Rule.NATURAL))
    return Tree(
        _core.NodeBlock.of(nodes._replace(threshold=cuts, limit=limits)),
        replace(tree._signature, schema=replace(schema, features=features), header=None),
    )


class Grower:
    """Grows trees that differ only in their seeds and in the weights of `targets`."""

    def __init__(self, table: Table, targets: Targets, rules: GrowthRules) -> None:
        schema, classes, self._has_exact = table.schema, targets.classes, False
        if schema.features:
            targets.check_table(schema)
            self._has_exact = any(f.kind is Kind.EXACT for f in schema.features.values())
        if classes is not None:
            n_rows = table.cells.n_rows
            n_classes = max(len(frozen(labels)) for labels in each_target(classes))
            most_leaves = min(
                2 ** min(rules.max_depth, 31),
                rules.max_leaf_nodes or UNLIMITED,
                n_rows // targets.min_rows_leaf,
            )
            check_class_model(rules.n_trees, most_leaves, n_classes, n_rows)
        self.n_cells = table.cells.n_rows * table.cells.n_columns
        self.scored: ScoredTable | None = None
        self._cells, self._rules = table.cells, rules
        if schema.features:
            self.scored = scored = ScoredTable(table, targets, rules.random)
            schema, self._cells = scored.schema, scored.cells
            self._rules = rules._replace(inexact=bool(scored.held_out))
        self._signature = Signature(schema, targets.criterion.name, classes, targets.has_one_value)

    def prepare(self, n_threads: int) -> None:
        """Lays the table out, as far as the trees are likely to repay that."""
        cells, rules = self._cells, self._rules
        if cells.is_sparse and not rules.max_features:
            return
        levels = min(rules.max_depth, (rules.max_leaf_nodes or cells.n_rows).bit_length() + 2)
        passes = rules.n_trees * levels
        if rules.max_features:
            passes = SCATTERED_READ_COST * passes * rules.max_features // cells.n_columns
        cells.prepare(n_threads, passes)

    def grow(
        self,
        targets: Targets,
        seed: int,
        n_threads: int,
        stop: Event | None = None,
        recount: bool = False,
    ) -> Tree:
        """Another thread may set `stop` to call the work off. With `recount`, the nodes describe
        the rows that the finished rules send there, even where they were grown on held-out
        scores."""
        objective, exact, rules = targets.objective(), self._has_exact, self._rules
        try:
            block = _core.grow(
                self._cells, objective, rules, seed, n_threads, check_model, exact, stop
            )
        except _core.BadTarget:
            raise targets.bad_value_error() from None
        tree, is_midway = Tree(block, self._signature), not rules.random
        if recount and self.scored and self.scored.held_out.keys() & tree._used_features:
            cells, is_midway = self.scored.true_cells(), False
            block = _core.grow(
                cells, objective, rules, seed, n_threads, check_model, exact, stop, block
            )
            tree = Tree(block, self._signature)
        return _settle_exact_features(tree, is_midway) if exact else tree


def grow_one(
    table: Table, targets: Targets, rules: GrowthRules, random_state: Any, n_jobs: int | None
) -> Tree:
    is_seeded = rules.max_features or rules.random or random_state is not None
    seed = draw_seed(random_state) if is_seeded else 0
    grower = Grower(table, targets, rules)
    n_threads = thread_count(n_jobs, grower.n_cells)
    grower.prepare(n_threads)
    return grower.grow(targets, seed, n_threads, recount=True)


def grow_tree(
    X: Any,
    y: Any,
    criterion: CriterionLike = "gini",
    *,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    min_gain: float = 0.0,
    max_leaf_nodes: int | None = None,
    max_features: int | float | str | None = None,
    sample_weight: Any = None,
    categorical_features: Any = "from_dtype",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Tree:
    """Grow a tree in which each node has the `best_split` of its rows.

    The one exception is a column of many thinly filled levels, such as identifiers. Its best subset
    would fit noise, so its levels are ordered by held-out targets and split at a point in that
    order. The arguments that are not listed here are those of `best_split`.

    Parameters
    ----------
    max_depth : int, optional
        The most splits from the root to a leaf.
    min_samples_split : int
        The fewest rows that a node needs to be split.
    min_gain : float
        The least gain that a node's own split must have.
    max_leaf_nodes : int, optional
        The most leaves. The nodes that lower the whole tree's impurity most are split first.
    max_features : int, float, "sqrt" or "log2", optional
        Each node searches this many features, or this share, drawn at random. It draws more if
        none of them can be split.
    random_state : int or NumPy generator, optional
        Seeds those draws. Without `max_features`, nothing is random.

    Examples
    --------
    >>> tree = grow_tree([[1], [2], [3], [4]], ["a", "a", "b", "c"])
    >>> tree.predict([[0], [3.2]])
    array(['a', 'b'], dtype=object)
    """
    table = Table(X, categorical_features)
    targets = read_targets(
        y,
        criterion,
        table.cells.n_rows,
        sample_weight,
        min_samples_leaf,
        min_weight_leaf,
        as_codes=True,
    )
    rules = GrowthRules.checked(
        table.cells.n_columns,
        max_depth,
        min_samples_split,
        max_leaf_nodes,
        max_features,
        min_gain=amount("min_gain", min_gain),
    )
    return grow_one(table, targets, rules, random_state, n_jobs)
