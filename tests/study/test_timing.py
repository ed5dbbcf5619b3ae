"""The timing harness: what it computes and says. No test judges how fast anything is."""

import json
import math
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from processes import without

import fastsplit as fs
from fastsplit._core import ISAS
from fastsplit._study import stopwatch, sweep_costs
from fastsplit._study.sample_data import make_sample
from fastsplit._study.stopwatch import estimate, time_in_turn, timer_of, times_as_long
from fastsplit._study.sweep_costs import CLASS_COUNTS, VARIANTS, measure_sweeps, planted_column
from fastsplit._study.sweeps import Trial
from fastsplit._study.timing_report import TimingReport, time_criteria

SCORED = [name for name, variant in VARIANTS.items() if variant.criterion]


@pytest.fixture(autouse=True)
def brief_samples(monkeypatch):
    monkeypatch.setattr(stopwatch, "SAMPLE_SECONDS", 1e-6)
    monkeypatch.setattr(sweep_costs, "N_ROWS", 2000)


@pytest.fixture
def report():
    return time_criteria(*make_sample(200, 3), rounds=6)


@pytest.mark.parametrize("name", SCORED)
@pytest.mark.parametrize("n_classes", [2, 3, 10, 100])
def test_each_variant_finds_a_best_cut_of_its_criterion(name, n_classes):
    rng, variant = np.random.default_rng(n_classes), VARIANTS[name]
    for n_rows in (2, 3, 15, 16, 17, 18, 33, 100, 500):
        values = rng.permutation(np.arange(n_rows) // rng.integers(1, min(n_rows, 4))) - 3.0
        labels = rng.integers(n_classes, size=n_rows, dtype=np.int32)
        curve = fs.gain_curve(values, labels, variant.criterion)
        gains = {(values <= t).sum(): g for t, g in zip(curve.thresholds, curve.gains, strict=True)}
        n_left = Trial(values, labels, n_classes).time(name, 2)[1]
        slack = 1e-4 if name.startswith("vector") else 1e-10
        assert gains[n_left] == pytest.approx(curve.gains.max(), abs=slack)


def test_a_constant_column_has_no_cut():
    trial = Trial(np.ones(40), np.arange(40, dtype=np.int32) % 2, 2)
    assert {trial.time(name)[1] for name in VARIANTS} == {0}


PLANTED_CUTS = """
from fastsplit._study.sweep_costs import CLASS_COUNTS, N_ROWS, VARIANTS, Trial, planted_column
trials = [Trial(*planted_column(k, N_ROWS), k) for k in CLASS_COUNTS]
print(*{t.time(name)[1] for t in trials for name, v in VARIANTS.items() if v.criterion}, N_ROWS)
"""


@pytest.mark.parametrize("isa", ISAS)
def test_all_variants_find_the_planted_cut(isa):
    command = [sys.executable, "-c", PLANTED_CUTS]
    *cuts, n_rows = subprocess.check_output(
        command, env={**os.environ, "FASTSPLIT_ISA": isa}
    ).split()
    assert list(map(int, cuts)) == [2 * int(n_rows) // 5]


def test_a_variant_that_finds_another_split_is_an_error(monkeypatch):
    swapped = VARIANTS | {"scalar_counting": VARIANTS["scalar_gini"]}
    monkeypatch.setattr("fastsplit._study.sweep_costs.VARIANTS", swapped)
    with pytest.raises(RuntimeError, match="put 0 rows on the left"):
        measure_sweeps(2, range(6))


def test_trial_refuses_what_would_be_unsafe():
    values, labels = planted_column(10, 50)
    for arguments in [(values, labels, 2), (values[1:], labels, 10), (values * np.nan, labels, 10)]:
        with pytest.raises(ValueError, match="labels"):
            Trial(*arguments)
    with pytest.raises(KeyError, match="GUESSING"):
        Trial(values, labels, 10).time("guessing")


@pytest.mark.parametrize("n", [6, 7, 9, 20, 31, 101])
def test_interval_is_the_narrowest_that_covers_the_median(n):
    found = estimate(np.random.default_rng(n).permutation(n))
    low = int(found["low"])
    coverage = [sum(math.comb(n, i) for i in range(k + 1, n - k)) / 2**n for k in (low, low + 1)]
    assert coverage[0] >= 0.95 > coverage[1]
    assert (found["median"], found["high"]) == ((n - 1) / 2, n - 1 - low)


def test_timers_warm_up_and_then_take_turns():
    calls = []
    timers = {key: lambda n, key=key: calls.append(key) or key * n * 1e-7 for key in (1, 2, 30)}
    seconds = time_in_turn(timers, range(8))
    rounds = np.reshape(calls[-24:], (8, 3))
    assert set(calls[:-24]) == set(timers)
    assert (np.sort(rounds) == list(timers)).all()
    assert len(np.unique(rounds, axis=0)) > 1
    for key in timers:
        assert seconds[key] == pytest.approx([key * 1e-7] * 8)


def test_time_off_the_core_is_not_counted():
    assert timer_of(lambda: time.sleep(0.2))(1) < 0.1


def test_sweeps_leave_out_time_off_the_core():
    class Interrupted:
        def time(self, name, repeats):
            time.sleep(0.2)
            return 0.2, 7

    assert sweep_costs._checked_seconds(Interrupted(), "scalar_gini", 7, 1) < 0.1


def test_a_coarse_clock_gets_longer_samples(monkeypatch):
    monkeypatch.setattr(stopwatch, "_clock_tick", lambda: 1 / 64)
    seconds = time_in_turn({"call": lambda n: math.ceil(n * 1e-3 * 64) / 64}, range(6))
    assert seconds["call"] == pytest.approx([1e-3] * 6, rel=0.05)


def test_noise_is_admitted():
    assert "noise" in times_as_long({"median": 1.1, "low": 0.9, "high": 1.2})
    assert times_as_long({"median": 1.1, "low": 1.05, "high": 1.2}) == "1.10 times as long"


def test_report_holds_plain_figures(report):
    figures = report.to_dict()
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    assert tuple(sweep["n_classes"] for sweep in figures["sweeps"]) == CLASS_COUNTS
    for sweep in figures["sweeps"]:
        assert list(sweep["ns_per_threshold"]) == list(VARIANTS)
        assert all(x["low"] <= x["median"] <= x["high"] for x in sweep["ns_per_threshold"].values())
    [whole] = figures["calls"]
    assert whole["data"] == {"n_rows": 200, "n_features": 3, "n_classes": 2}
    assert len(whole["times"]) == 4
    assert "scikit-learn" in figures["machine"]["versions"]


def test_report_shows_its_figures(report):
    for view in (str(report), report._repr_html_()):
        assert all(variant.label in view for variant in VARIANTS.values())
    assert " ".join(str(report).split()).startswith(report.conclusion)
    assert report._repr_html_().index("a threshold takes") < report._repr_html_().index("<table>")
    assert len(report.plot().get_yticklabels()) == len(VARIANTS)


def test_conclusion_follows_the_figures(report):
    figures = report.to_dict()
    ratio = {"median": 77.0, "low": 0.5, "high": 99.0}
    figures["calls"][0]["times"]["grow_tree"]["entropy_over_gini"] = ratio
    assert "tree 77.00 times as long (noise" in TimingReport(figures).conclusion
    assert "tree 77.00" not in report.conclusion


@pytest.mark.parametrize(
    ("X", "note"),
    [
        (pd.DataFrame({"a": list("xyzx") * 5}), "categories"),
        (np.r_[np.inf, np.arange(19.0)], "infinity"),
        (scipy.sparse.eye_array(20, format="csr"), ""),
    ],
)
def test_other_tables(X, note):
    [whole] = time_criteria(X, ["p", "q"] * 10, rounds=6).to_dict()["calls"]
    assert note in whole["note"]
    assert len(whole["times"]) == (2 if note else 4)


def test_without_sklearn():
    code = "import fastsplit; print(fastsplit.time_criteria([1, 2], [0, 1], rounds=6))"
    assert "scikit-learn is left out" in without("sklearn", code).stdout
    assert "scikit" not in str(time_criteria([1, 2], [0, 1], rounds=6, with_sklearn=False))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"X": [1, 2]}, TypeError, "y is missing"),
        ({"y": [1, 2]}, TypeError, "X is missing"),
        ({"rounds": 5}, ValueError, "rounds"),
        ({"X": [1, 2], "y": [1, 1]}, ValueError, "two classes"),
        ({"X": [1, 2], "y": [0, 1, 1]}, ValueError, "y must have one entry"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        time_criteria(**arguments)
