"""The sweeps of `python -m fastsplit timing`, one benchmark apiece."""

from collections import defaultdict

import pytest
from report import table

import fastsplit as fs
from fastsplit._study.sweep_costs import CLASS_COUNTS, N_ROWS, VARIANTS, planted_column
from fastsplit._study.sweeps import Trial


@pytest.fixture(scope="module")
def costs(pytestconfig):
    """Nanoseconds by variant and classes. They have no targets, so they get their own table."""
    found = defaultdict(dict)
    yield found
    if found:
        rows = [["Least ns per threshold", *(f"{k} classes" for k in CLASS_COUNTS)]]
        rows += [[name, *(ns.get(k, "") for k in CLASS_COUNTS)] for name, ns in found.items()]
        with pytestconfig.pluginmanager.get_plugin("capturemanager").global_and_fixture_disabled():
            print("\n", *table(rows), sep="\n")


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("n_classes", CLASS_COUNTS)
def test_sweep(timed, costs, n_classes, name):
    values, labels = planted_column(n_classes, N_ROWS)
    trial, variant = Trial(values, labels, n_classes), VARIANTS[name]
    (_, n_left), seconds = timed(lambda: trial.time(name), f"sweep, {n_classes} classes")
    split = variant.criterion and fs.best_split(values, labels, variant.criterion)
    assert n_left == (split.left.n_samples if split else 0)
    if seconds is not None:
        costs[variant.label][n_classes] = f"{1e9 * seconds / (N_ROWS - 1):.2f}"
