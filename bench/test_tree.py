"""Whole trees, and prediction, beside the peers'. The million rows are grown to depth 8."""

import numpy as np
import pytest
import sklearn.tree
from cases import FORMS, load
from peers import PEERS, tree_peers
from report import BASELINE, ESTIMATOR, US
from timing import best_times

import fastsplit as fs
from fastsplit import estimators

CASES = ["cancer", "1e5", "regression"]
LARGE_CASES = ["1e5, 10 classes", "1e6", "float64", "Fortran order", "weights", "10% missing"]


def contests(case):
    first, *others = load(case).criteria
    plain = case not in FORMS
    rivals = tree_peers(load(case)) if plain else [BASELINE]
    yield from ((first, contender) for contender in [US, ESTIMATOR, *rivals])
    yield from (
        (criterion, contender) for criterion in others if plain for contender in [US, BASELINE]
    )


def test_tree(race, case, criterion, contender):
    X, y, weights = data = load(case)
    options = {"max_depth": 8 if case == "1e6" else None, "n_jobs": 1}

    def grow():
        return fs.grow_tree(X, y, criterion, sample_weight=weights, **options)

    if contender == US:
        tree = race("tree", grow, X.size)
        assert (
            np.bincount(tree.apply(X), minlength=tree.n_nodes)
            == tree.nodes.n_samples * (tree.nodes.left < 0)
        ).all()
    elif contender == ESTIMATOR:
        kind = (
            estimators.DecisionTreeRegressor
            if y.dtype.kind == "f"
            else estimators.DecisionTreeClassifier
        )
        assert (
            race("tree", lambda: kind(criterion=criterion, **options).fit(*data), X.size).tree_.tree
            == grow()
        )
    else:
        leaves_of = race(
            "tree", lambda: PEERS[contender].fit(data, criterion, options["max_depth"]), X.size
        )
        assert len(leaves_of(X)) == len(X)
        if contender == BASELINE:
            # Only ties may differ, once the pure nodes that it splits by rounding are left out.
            theirs = leaves_of.__self__.tree_
            impure = (
                np.count_nonzero(theirs.value[:, 0], axis=1) > 1 if y.dtype.kind != "f" else True
            )
            n_splits = ((theirs.children_left >= 0) & impure).sum()
            assert n_splits + 1 == pytest.approx(grow().n_leaves, rel=0.05, abs=2)


@pytest.mark.parametrize(("n_rows", "rounds", "target"), [(100_000, 15, 3), (1, 3000, 20)])
def test_predict(results, n_rows, rounds, target):
    X, y, _ = load("1e5")
    theirs = sklearn.tree.DecisionTreeClassifier().fit(X, y)
    model = estimators.DecisionTreeClassifier(n_jobs=1).fit(X, y)
    rows, tree = X[:n_rows], model.tree_.tree
    calls = [
        lambda: theirs.predict(rows),
        lambda: model.predict(rows),
        lambda: tree.predict(rows, n_jobs=1),
    ]
    assert all((call() == y[:n_rows]).all() for call in calls)
    baseline, *ours = best_times(*calls, rounds=rounds)
    for name, seconds in zip(("estimator", "Tree"), ours, strict=True):
        results.figures.append(
            (f"predict {n_rows:,} rows, {name}: ratio", baseline / seconds, "at least", target)
        )
