"""`compare_criteria`: how the splits and trees of Gini and entropy differ."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from fastsplit._base.arguments import amount, whole_number
from fastsplit._split.splitter import Splitter
from fastsplit._study.agreement import band_name, choices, summarise_choices
from fastsplit._study.call_costs import measure_calls
from fastsplit._study.holdout import measure_trees
from fastsplit._study.report import (
    CRITERIA,
    Report,
    Section,
    class_codes,
    describe_data,
    describe_machine,
    show_data,
    with_progress,
)
from fastsplit._study.stopwatch import FEWEST_ROUNDS, show_estimate, times_as_long
from fastsplit._tree.grow import grow_tree
from fastsplit._tree.rules import draw_seed
lazy from fastsplit.plot import agreement

# Each measure's label, scale and decimals
MEASURES = frozendict(
    {
        "depth": ("depth", 1, 1),
        "mean_depth": ("mean depth of a row", 1, 2),
        "leaves": ("leaves", 1, 1),
        "balance": ("balance (0.5 is even)", 1, 3),
        "accuracy": ("held-out accuracy, %", 100, 2),
    }
)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _agreement_row(name: str, tally: dict[str, Any]) -> list[str]:
    n_nodes = tally["n_nodes"]
    same = tally["n_same"] / n_nodes if n_nodes else None
    shares = same, tally["rate"], tally["gini_loss"], tally["entropy_loss"]
    return [name, f"{n_nodes:,}", *map(_percent, shares)]


class ComparisonReport(Report):
    """The result of `compare_criteria`."""

    __module__ = "fastsplit"

    @property
    def conclusion(self) -> str:
        """The figures in a sentence."""
        agreement = self._figures["agreement"]
        if not agreement["n_nodes"]:
            return "There is no split to make, so the criteria cannot differ."
        difference = self._figures["trees"]["accuracy"]["difference"]
        gap = difference["mean"]
        noise = "within" if abs(gap) <= 2 * difference["standard_error"] else "beyond"
        accuracy = f"{100 * abs(gap):.2f} points {'more' if gap > 0 else 'less'} accurate"
        return (
            f"The criteria agree at {agreement['n_agreed']:,} of {agreement['n_nodes']:,} nodes "
            f"({agreement['rate']:.0%}); entropy's trees are "
            f"{f'{accuracy}, which is {noise} the noise,' if gap else 'just as accurate,'} "
            f"and take {times_as_long(self._figures['fit']['entropy_over_gini'])} to fit."
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The agreement by node size."""
        return agreement(self, ax=ax)

    def _sections(self) -> Iterator[Section]:
        figures, agreement = self._figures, self._figures["agreement"]
        yield Section(
            f"Both criteria at each node of the Gini tree: {show_data(figures['data'])}",
            [
                ["rows in node", "nodes", "same", "same or tied", "Gini loses", "entropy loses"],
                *(_agreement_row(band_name(band), band) for band in agreement["by_size"]),
                _agreement_row("all", agreement),
            ],
            "Same: the rows fall into the same two groups. Tied: one's split is also a best one "
            "for the other. At the remaining nodes, each loses this mean share of its gain by "
            "taking the other's split.",
        )
        rows = [["", "Gini", "entropy", "entropy - Gini"]]
        for name, (label, scale, digits) in MEASURES.items():
            spreads = (figures["trees"][name][column] for column in (*CRITERIA, "difference"))
            cells = (
                f"{scale * x['mean']:.{digits}f} +/- {scale * x['sd']:.{digits}f}" for x in spreads
            )
            rows.append([label, *cells])
        fit_times = (show_estimate(figures["fit"]["seconds"][c], 1e3) for c in CRITERIA)
        yield Section(
            f"Trees over {figures['n_repeats']} stratified divisions, "
            f"each with {figures['n_test_rows']:,} rows held out",
            [*rows, ["fit on all rows, ms", *fit_times, ""]],
            "Means with standard deviations. Times are medians with 95% intervals.",
        )


def compare_criteria(
    X: Any,
    y: Any,
    *,
    max_depth: int | None = None,
    min_samples_leaf: int = 1,
    categorical_features: Any = "from_dtype",
    n_repeats: int = 20,
    test_size: float = 0.3,
    random_state: Any = 0,
    progress: bool = False,
) -> ComparisonReport:
    """Compare the splits that Gini and entropy choose on your data, and the trees that they grow.

    Parameters
    ----------
    X, y, max_depth, min_samples_leaf, categorical_features
        As for `grow_tree`. `y` holds classes.
    n_repeats : int
        How many times the rows are divided into training and test rows; at least 2.
    test_size : float
        The share of each class that is held out.
    random_state : int, NumPy generator or None
        Seeds those divisions.
    progress : bool
        Show a progress bar, if standard error is a terminal.

    Examples
    --------
    >>> report = compare_criteria([1, 2, 3, 4, 5, 6], ["a", "a", "a", "b", "b", "b"])
    >>> report.to_dict()["agreement"]["rate"]
    1.0
    """
    n_repeats = whole_number("n_repeats", n_repeats, 2)
    if not 0 < amount("test_size", test_size) < 1:
        raise ValueError(f"test_size must be a share between 0 and 1; got {test_size}")
    if max_depth is not None:
        whole_number("max_depth", max_depth, 0)
    rng = np.random.default_rng(draw_seed(random_state))
    splitter = Splitter(X, categorical_features=categorical_features)
    codes = class_codes(y, splitter.n_rows)
    with with_progress(None, "agreement", progress, total=len(codes), unit="row") as bar:
        nodes = list(choices(splitter, codes, max_depth, min_samples_leaf, bar.update))

    grow = partial(
        grow_tree,
        X,
        codes,
        max_depth=max_depth,
        min_samples_leaf=min_samples_leaf,
        categorical_features=categorical_features,
    )
    n_test = min(max(round(float(test_size) * len(codes)), 1), len(codes) - 1)
    repeats = with_progress(range(n_repeats), "held-out accuracy", progress)
    trees = measure_trees(grow, X, codes, n_test, rng, repeats)
    rounds = with_progress(range(max(n_repeats // 2, FEWEST_ROUNDS)), "fit times", progress)
    return ComparisonReport(
        {
            "machine": describe_machine(),
            "data": describe_data(splitter.n_features, codes),
            "agreement": summarise_choices(nodes),
            "n_repeats": n_repeats,
            "n_test_rows": n_test,
            "trees": trees,
            "fit": measure_calls({"fit": partial(grow, n_jobs=1)}, rounds)["fit"],
        }
    )
