"""Growing a tree."""

from typing import Any

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._base.threads import thread_count
from fastsplit._data.criteria import CriterionLike
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._tree.grower import Grower
from fastsplit._tree.rules import GrowthRules, draw_seed
from fastsplit._tree.tree import Tree


def grow_one(
    table: Table,
    targets: Targets,
    rules: GrowthRules,
    random_state: Any,
    n_jobs: int | None,
    leaves: Array | None = None,
) -> Tree:
    is_seeded = rules.max_features or rules.random or random_state is not None
    seed = draw_seed(random_state) if is_seeded else 0
    grower = Grower(table, targets, rules)
    n_threads = thread_count(n_jobs, grower.n_cells)
    grower.prepare(n_threads)
    return grower.grow(targets, seed, _core.Workspace(n_threads), recount=True, leaves=leaves)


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
    monotonic: Any = None,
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
    monotonic : sequence or mapping, optional
        For each column, or for some by name: 1 if predictions must never fall as it rises, -1 if
        they must never rise, or 0. It needs one numeric target, two classes or `Newton`.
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
        table,
        targets,
        max_depth,
        min_samples_split,
        max_leaf_nodes,
        max_features,
        min_gain,
        monotonic,
    )
    return grow_one(table, targets, rules, random_state, n_jobs)
