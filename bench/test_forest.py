"""Forests of 20 trees with the default share of the features, beside the peers'."""

import numpy as np
import pytest
import sklearn.ensemble
from cases import load
from peers import N_TREES, PEERS, tree_peers
from report import US
from sklearn.model_selection import train_test_split
from timing import best_times

from fastsplit import estimators

CASES = ["cancer"]
LARGE_CASES = ["1e5"]


def contests(case):
    data = load(case)
    return [(data.criteria[0], name) for name in [US, *tree_peers(data)]]


def forest_from(module, y, **options):
    kind = module.RandomForestRegressor if y.dtype.kind == "f" else module.RandomForestClassifier
    return kind(N_TREES, **{"n_jobs": 1, "random_state": 0, **options})


def test_forest(race, case, criterion, contender):
    X, y, _ = data = load(case)
    if contender != US:
        assert len(
            race("forest", lambda: PEERS[contender].fit(data, criterion, None, True), X.size)(X)
        ) == len(X)
        return
    assert len(race("forest", lambda: forest_from(estimators, y).fit(X, y), X.size)) == N_TREES
    X, X_test, y, y_test = train_test_split(
        X[:: len(y) // 60_000 + 1], y[:: len(y) // 60_000 + 1], random_state=0
    )
    ours, theirs = (
        [
            forest_from(module, y, random_state=seed, n_jobs=2).fit(X, y).score(X_test, y_test)
            for seed in range(4)
        ]
        for module in (estimators, sklearn.ensemble)
    )
    noise = np.std(ours, ddof=1) + np.std(theirs, ddof=1)
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=2 * noise + 1 / len(y_test))


@pytest.fixture(scope="module")
def fitted():
    X, y, _ = load("1e5")
    return X, *(
        forest_from(module, y, n_jobs=2).fit(X, y).set_params(n_jobs=1)
        for module in (sklearn.ensemble, estimators)
    )


@pytest.mark.parametrize(("n_rows", "rounds"), [(100_000, 4), (1, 200)])
def test_predict(results, fitted, n_rows, rounds):
    X, theirs, ours = fitted
    assert (ours.predict(X) == theirs.predict(X)).mean() > 0.99
    baseline, seconds = best_times(
        lambda: theirs.predict(X[:n_rows]), lambda: ours.predict(X[:n_rows]), rounds=rounds
    )
    results.figures.append(
        (f"predict {n_rows:,} rows, forest: ratio", baseline / seconds, "at least", 3)
    )


@pytest.mark.parametrize("n_trees", [N_TREES, 100])
def test_two_threads(results, n_trees):
    X, y, _ = load("1e5")
    forests = [
        forest_from(estimators, y, n_jobs=n).set_params(n_estimators=n_trees) for n in (1, 2)
    ]
    one, two = best_times(*(lambda forest=forest: forest.fit(X, y) for forest in forests), rounds=4)
    assert (forests[0].predict_proba(X) == forests[1].predict_proba(X)).all()
    results.figures.append(
        (f"forest of {n_trees}, 1e5: speed-up on two threads", one / two, "at least", 1.8)
    )
