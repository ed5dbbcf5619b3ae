"""Growing a forest's trees, each on its own sample of the rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any, NamedTuple

import numpy as np
lazy from tqdm.auto import tqdm

from fastsplit import _core
from fastsplit._base.arguments import Array, amount, flag, is_integer, whole_number
from fastsplit._base.limits import MAX_ROWS, MAX_TREES, check_count
from fastsplit._base.threads import check_n_jobs, thread_count
from fastsplit._data.criteria import CriterionLike, CustomCriterion
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._tree.forest import Forest
from fastsplit._tree.grower import Grower
from fastsplit._tree.rules import GrowthRules, draw_seed, is_random
from fastsplit._tree.tree import Tree

MOST_EVEN_DRAWS = 8  # per row; the chance that one is then drawn 256 times is below 1e-250
# The first two count a row once for each tree. Smaller trees than the third are mostly Python.
ROWS_PER_BATCH = 1 << 13
MIN_ROWS_PER_THREAD = 1 << 14
MIN_THREADED_ROWS = 200

type Report = Callable[..., object]  # told how many more steps are done, and perhaps a remark


class Bootstrap(NamedTuple):
    n_rows: int
    n_draws: int | None  # None takes each row once
    weights: Array | None  # the chances of being drawn
    by_pcg64: bool = True  # how format 1 made uneven draws, and so what its models unpickle as

    @staticmethod
    def checked(bootstrap: Any, max_samples: Any, weights: Array | None, n_rows: int) -> Bootstrap:
        if not flag("bootstrap", bootstrap):
            if max_samples is not None:
                raise ValueError("max_samples needs bootstrap=True")
            return Bootstrap(n_rows, None, None)
        if is_integer(max_samples):
            n_draws = whole_number("max_samples", max_samples, 1)
        elif max_samples is None or amount("max_samples", max_samples):
            # A share is of the rows and not of their weight, whose scale must not matter.
            n_draws = max(int(min(max_samples or 1, MAX_ROWS + 1) * n_rows), 1)
        else:
            raise ValueError("max_samples must be above 0")
        check_count("max_samples", n_draws, "draws", MAX_ROWS)
        weights = None if weights is None else weights.astype(np.float64)
        return Bootstrap(n_rows, n_draws, weights, by_pcg64=False)

    def _shares(self, seed: int, count: int) -> Array:
        if not self.by_pcg64:
            return _core.draw_shares(seed, count)
        # NumPy guarantees this stream, but not what its Generator makes of it.
        return (np.random.PCG64(seed).random_raw(count) >> 11) * 2.0**-53

    def counts(self, seed: int) -> Array:
        """How often each row is drawn: in bytes where they fit, which the core reads fastest."""
        if self.n_draws is None:
            return np.ones(self.n_rows, np.uint8)
        if self.weights is None and self.n_draws <= MOST_EVEN_DRAWS * self.n_rows:
            return _core.draw_rows(seed, self.n_draws, self.n_rows)
        # Sorted draws read the cumulative weights in order, which is several times quicker.
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        ends = (weights / weights.max()).cumsum()
        draws = np.sort(self._shares(seed, self.n_draws)) * ends[-1]
        counts = np.bincount(ends.searchsorted(draws, "right"), minlength=self.n_rows)
        return counts.astype(np.min_scalar_type(counts.max()))


def check_weights(weights: Array | None) -> None:
    """A bootstrap uses them before the core can check them."""
    if weights is not None and not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError("sample_weight must be finite and not negative")
    if weights is not None and not weights.any():
        raise ValueError("sample_weight is zero for every row")


def draw_seeds(name: str, n_trees: Any, random_state: Any) -> list[int]:
    """One for each tree. More trees leave the first ones' seeds as they are."""
    check_count(name, whole_number(name, n_trees, 1), "trees", MAX_TREES)
    generator = np.random.default_rng(draw_seed(random_state))
    seeds: list[int] = generator.integers(2**31 - 1, size=int(n_trees)).tolist()
    return seeds


@contextmanager
def progress(n_steps: int, verbose: int, unit: str = "tree") -> Iterator[Report]:
    if not verbose:
        yield lambda *_: None
        return
    with tqdm(total=n_steps, unit=unit) as bar:

        def report(n_more: int, remark: str = "") -> None:
            bar.set_postfix_str(remark, refresh=False)
            bar.update(n_more)

        yield report


class Bagging:
    """All that a tree needs but its seed. Subclasses may adjust each sample, and each tree."""

    def __init__(
        self, table: Table, targets: Targets, rules: GrowthRules, bootstrap: Bootstrap, n_trees: int
    ) -> None:
        # Even all the features are taken in random order, so that no column wins every tie.
        rules = rules._replace(
            max_features=rules.max_features or table.cells.n_columns, n_trees=n_trees
        )
        self.table, self.targets, self.rules, self.bootstrap = table, targets, rules, bootstrap
        self.grower = Grower(table, targets, rules)

    def adjust_sample(self, targets: Targets) -> Targets:
        return targets

    def adjust_tree(self, tree: Tree) -> Tree:
        return tree

    def grow_batch(self, seeds: list[int], space: _core.Workspace) -> list[Tree]:
        trees = []
        for seed in seeds:
            targets = self.targets
            if self.bootstrap.n_draws is not None:
                targets = targets._replace(weights=self.bootstrap.counts(seed))
            tree = self.grower.grow(self.adjust_sample(targets), seed, space)
            tree = self.adjust_tree(tree)
            trees.append(Tree(tree._block.compact(), tree._signature))
        return trees

    def grow_all(self, seeds: list[int], n_threads: int, report: Report) -> list[Tree]:
        n_rows = self.bootstrap.n_rows
        self.grower.prepare(n_threads)
        size, stop = -(-ROWS_PER_BATCH // n_rows), Event()
        starts = range(0, len(seeds), size)
        waiting, batches = iter(starts), {}

        def work() -> None:
            space = _core.Workspace(max(n_threads // len(seeds), 1), stop)
            while not stop.is_set() and (at := next(waiting, None)) is not None:
                batches[at] = self.grow_batch(seeds[at : at + size], space)
                report(len(batches[at]))

        n_workers = min(n_threads, len(starts), n_rows * len(seeds) // MIN_ROWS_PER_THREAD)
        _core.run_together(work, max(n_workers, 1) if n_rows >= MIN_THREADED_ROWS else 1, stop)
        return [*batches[at] for at in starts]


def grow_forest(
    X: Any,
    y: Any,
    criterion: CriterionLike = "gini",
    *,
    n_trees: int = 100,
    max_features: int | float | str | None = "auto",
    bootstrap: bool = True,
    max_samples: int | float | None = None,
    splitter: str = "best",
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    min_gain: float = 0.0,
    max_leaf_nodes: int | None = None,
    monotonic: Any = None,
    sample_weight: Any = None,
    categorical_features: Any = "from_dtype",
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Forest:
    """Grow a random forest under any criterion. The arguments that are not listed here are those of
    `grow_tree`.

    Parameters
    ----------
    max_features : int, float, "sqrt", "log2", "auto" or None
        "auto" is "sqrt" for classes and custom criteria, and else all the features.
    bootstrap : bool
        Each tree draws its rows with replacement, and `sample_weight` gives their chances.
    max_samples : int or float, optional
        How many rows it draws, or what share of them. By default, as many as there are.
    splitter : "best" or "random"
        With "random", each feature offers one random cut, as in extra trees.
    verbose : bool
        Show a progress bar.

    Examples
    --------
    >>> forest = grow_forest([[1], [2], [8], [9]], ["a", "a", "b", "b"], random_state=0)
    >>> forest.predict([[0], [10]])
    array(['a', 'b'], dtype=object)
    """
    check_n_jobs(n_jobs)
    table = Table(X, categorical_features)
    n_rows, limits = table.cells.n_rows, (min_samples_leaf, min_weight_leaf)
    targets = read_targets(y, criterion, n_rows, sample_weight, *limits, as_codes=True)
    check_weights(targets.weights)
    targets.check_values(table)  # a sample might miss a bad row
    if isinstance(max_features, str) and max_features == "auto":
        is_custom = isinstance(criterion, CustomCriterion)
        max_features = "sqrt" if targets.criterion.classifies or is_custom else None
    rules = GrowthRules.checked(
        table,
        targets,
        max_depth,
        min_samples_split,
        max_leaf_nodes,
        max_features,
        min_gain,
        monotonic,
    )._replace(random=is_random(splitter))
    seeds = draw_seeds("n_trees", n_trees, random_state)
    samples = Bootstrap.checked(bootstrap, max_samples, targets.weights, n_rows)
    bagging = Bagging(table, targets, rules, samples, len(seeds))
    n_threads = thread_count(n_jobs, bagging.grower.n_cells * len(seeds))
    with progress(len(seeds), flag("verbose", verbose)) as report:
        return Forest(bagging.grow_all(seeds, n_threads, report))
