"""`time_criteria`: the cost of a logarithm, measured."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

lazy from matplotlib.axes import Axes

from fastsplit._base.arguments import flag, whole_number
from fastsplit._data.table import Table
from fastsplit._study.call_costs import measure_calls, own_calls, sklearn_calls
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
from fastsplit._study.sample_data import make_sample
from fastsplit._study.stopwatch import FEWEST_ROUNDS, show_estimate, times_as_long
from fastsplit._study.sweep_costs import CLASS_COUNTS, VARIANTS, measure_sweeps
lazy from fastsplit.plot import threshold_costs


class TimingReport(Report):
    """The result of `time_criteria`."""

    __module__ = "fastsplit"

    @property
    def conclusion(self) -> str:
        """The figures in a sentence, for the first data set and the sweep nearest to it."""
        whole = self._figures["calls"][0]
        n_classes = whole["data"]["n_classes"]
        sweep = min(self._figures["sweeps"], key=lambda s: abs(s["n_classes"] - n_classes))
        score = {name: times_as_long(x) for name, x in sweep["entropy_over_gini"].items()}
        call = {name: times_as_long(x["entropy_over_gini"]) for name, x in whole["times"].items()}
        return (
            f"With {sweep['n_classes']} classes, a threshold takes {score['scalar_log2']} under "
            f"entropy as under Gini by the textbook's log2, {score['running_table']} by table and "
            f"{score['vector_log']} in vectors; on {show_data(whole['data'])}, a whole best_split "
            f"takes {call['best_split']} and a whole tree {call['grow_tree']}."
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The cost per threshold of each variant."""
        return threshold_costs(self, ax=ax)

    def _sweep_rows(self, figure: str, scale: float = 1) -> list[list[str]]:
        sweeps = self._figures["sweeps"]
        rows = [
            [VARIANTS[name].label, *(show_estimate(sweep[figure][name], scale) for sweep in sweeps)]
            for name in sweeps[0][figure]
        ]
        return [["", *(f"{sweep['n_classes']} classes" for sweep in sweeps)], *rows]

    def _sections(self) -> Iterator[Section]:
        yield Section(
            "Nanoseconds per threshold",
            self._sweep_rows("ns_per_threshold"),
            f"Medians of {self._figures['rounds']} rounds, with 95% intervals, on a generated "
            f"column of {self._figures['sweeps'][0]['n_thresholds']:,} thresholds. Each sweep "
            "includes its counting, and every score found the same best split.",
        )
        yield Section("Entropy over Gini, in the same sweep", self._sweep_rows("entropy_over_gini"))
        yield Section(
            "Percentage of a sort and a sweep that goes to the sort",
            self._sweep_rows("ordering_share", 100),
        )
        for whole in self._figures["calls"]:
            rows = [
                [
                    name,
                    *(show_estimate(times["seconds"][c], 1e3) for c in CRITERIA),
                    show_estimate(times["entropy_over_gini"]),
                ]
                for name, times in whole["times"].items()
            ]
            yield Section(
                f"Whole calls on {show_data(whole['data'])}",
                [["", "Gini, ms", "entropy, ms", "entropy over Gini"], *rows],
                whole["note"],
            )


def _time_whole_calls(
    X: Any, y: Any, categorical_features: Any, rounds: int, with_sklearn: bool, progress: bool
) -> dict[str, Any]:
    table = Table(X, categorical_features)
    codes = class_codes(y, table.cells.n_rows)
    steps = with_progress(range(rounds), "whole calls", progress)
    times, note = measure_calls(own_calls(X, codes, categorical_features), steps), ""
    if with_sklearn and table.schema.categorical():
        note = "scikit-learn is left out: X has categories."
    elif with_sklearn:
        try:
            calls = sklearn_calls(X, codes)
        except (ImportError, ValueError, TypeError) as error:
            note = f"scikit-learn is left out: {error}".splitlines()[0]
        else:
            # Its calls are long, so they get fewer rounds.
            few = range(max(rounds // 4, FEWEST_ROUNDS))
            times |= measure_calls(calls, with_progress(few, "scikit-learn", progress))
    return {"data": describe_data(table.cells.n_columns, codes), "times": times, "note": note}


def time_criteria(
    X: Any = None,
    y: Any = None,
    *,
    categorical_features: Any = "from_dtype",
    rounds: int = 31,
    with_sklearn: bool = True,
    progress: bool = False,
) -> TimingReport:
    """Measure what entropy costs beside Gini: per threshold, per search and per tree.

    Parameters
    ----------
    X, y, categorical_features : optional
        The data for whole searches and trees, as for `best_split`. The default is generated, with
        2 and with 10 classes. The cost per threshold is always taken on a generated column.
    rounds : int
        How many samples to take of each time; at least 6. More give narrower intervals.
    with_sklearn : bool
        Time scikit-learn's stump and tree too, if it is installed and takes X. On large data,
        that is most of the wait.
    progress : bool
        Show a progress bar, if standard error is a terminal.
    """
    if (X is None) != (y is None):
        raise TypeError(f"give both X and y, or neither; {'X' if X is None else 'y'} is missing")
    rounds = whole_number("rounds", rounds, FEWEST_ROUNDS)
    data = [make_sample(5000, n_classes=k) for k in (2, 10)] if X is None else [(X, y)]
    calls = [
        _time_whole_calls(
            table,
            labels,
            categorical_features,
            rounds,
            flag("with_sklearn", with_sklearn),
            progress,
        )
        for table, labels in data
    ]
    sweeps = [
        measure_sweeps(k, with_progress(range(rounds), f"sweeps, {k} classes", progress))
        for k in CLASS_COUNTS
    ]
    machine = describe_machine()
    if "scikit-learn tree" in calls[0]["times"]:
        machine["versions"]["scikit-learn"] = version("scikit-learn")
    return TimingReport({"machine": machine, "rounds": rounds, "sweeps": sweeps, "calls": calls})
