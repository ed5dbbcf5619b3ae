"""Growing trees on one table."""

from dataclasses import replace

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, frozen
from fastsplit._base.limits import check_class_model, too_many_values
from fastsplit._core import Rule
from fastsplit._data.classes import each_target
from fastsplit._data.columns import Kind, object_array
from fastsplit._data.criteria import NEWTON
from fastsplit._data.features import Feature
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets
from fastsplit._tree.rules import UNLIMITED, GrowthRules
from fastsplit._tree.signature import Signature
from fastsplit._tree.tree import Tree
lazy from fastsplit._tree.level_scores import PLENTY_FOR_BOOSTING, PLENTY_OF_ROWS, ScoredTable

SCATTERED_READ_COST = 4  # of a drawn feature's cell, beside one that is read with its neighbours
MOST_RANDOM_PASSES = 11  # a random cut gains from the ranks of few values, but not of many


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
        _core.NodeBlock.of(nodes._replace(threshold=cuts, limit=limits), tree.n_features),
        replace(tree._signature, schema=replace(schema, features=features), header=None),
    )


class Grower:
    """Grows trees that differ only in their seeds and in the weights of `targets`."""

    def __init__(
        self, table: Table, targets: Targets, rules: GrowthRules, boosts: bool = False
    ) -> None:
        """A grower that `boosts` grows Newton trees, and takes `targets` only to score levels."""
        schema, classes, criterion = table.schema, targets.classes, targets.criterion
        self.n_rows = n_rows = table.cells.n_rows if targets.rows is None else len(targets.rows)
        self.n_cells = n_rows * table.cells.n_columns
        if classes is not None and not boosts:
            n_classes = max(len(frozen(labels)) for labels in each_target(classes))
            most_leaves = min(
                2 ** min(rules.max_depth, 31),
                rules.max_leaf_nodes or UNLIMITED,
                n_rows // targets.min_rows_leaf,
            )
            check_class_model(rules.n_trees, most_leaves, n_classes, n_rows)
        self.scored: ScoredTable | None = None
        self._table, self._cells, self._rules = table, table.cells, rules
        if schema.features:
            targets.check_table(schema)
            plenty = PLENTY_FOR_BOOSTING if boosts else PLENTY_OF_ROWS
            self.scored = scored = ScoredTable(table, targets, rules.random, rules.features, plenty)
            has_exact = any(f.kind is Kind.EXACT for f in schema.features.values())
            schema, self._cells = scored.schema, scored.cells
            self._rules = rules._replace(inexact=bool(scored.held_out), keeps_lower=has_exact)
        self._signature = (
            Signature(schema, NEWTON.name, None, True, True)
            if boosts
            else Signature(
                schema, criterion.name, classes, targets.has_one_value, criterion.is_total
            )
        )

    def prepare(self, n_threads: int) -> None:
        """Lays the table out, as far as the trees are likely to repay that."""
        cells, rules = self._cells, self._rules
        if cells.is_prepared or (cells.is_sparse and not rules.max_features):
            return
        levels = min(rules.max_depth, (rules.max_leaf_nodes or self.n_rows).bit_length() + 2)
        passes = rules.n_trees * levels * self.n_rows // cells.n_rows
        if rules.max_features:
            passes = SCATTERED_READ_COST * passes * rules.max_features // cells.n_columns
        if rules.random:
            passes = min(passes, MOST_RANDOM_PASSES)
        if self._rules.inexact:
            self._cells = cells.prepared(n_threads, passes)
        else:
            self._table.prepare(n_threads, passes)
            self._cells = self._table.cells

    def prepare_boosting(self, n_threads: int, max_bins: int, weights: Array | None) -> None:
        self._cells = self._cells.binned(n_threads, max_bins, weights)

    def grow_in(self, space: _core.Workspace, targets: Targets, seed: int, leaves: Array) -> Tree:
        """A boosted tree, whose values the caller may still change."""
        tree = Tree(
            _core.grow(
                self._cells, targets.objective(), self._rules, seed, space, None, leaves, None
            ),
            self._signature,
        )
        return _settle_exact_features(tree, False) if self._rules.keeps_lower else tree

    def grow(
        self,
        targets: Targets,
        seed: int,
        space: _core.Workspace,
        recount: bool = False,
        leaves: Array | None = None,
    ) -> Tree:
        """With `recount`, the nodes describe the rows that the finished rules send there, even
        where they were grown on held-out scores. The rows' leaves are written to `leaves`."""
        rules = self._rules
        arguments = (
            targets.objective(),
            rules,
            seed,
            space,
            targets.rows,
            leaves,
        )
        try:
            with targets.criterion.watch():
                tree = Tree(_core.grow(self._cells, *arguments, None), self._signature)
                is_midway = not rules.random
                if recount and self.scored and self.scored.held_out.keys() & tree._used_features:
                    block = _core.grow(self.scored.true_cells(), *arguments, tree._block)
                    tree, is_midway = Tree(block, self._signature), False
        except _core.BadTarget:
            raise targets.bad_value_error() from None
        except _core.TooLarge:
            raise too_many_values(
                rules.n_trees, "y needs more values than the nodes may hold"
            ) from None
        return _settle_exact_features(tree, is_midway) if rules.keeps_lower else tree
