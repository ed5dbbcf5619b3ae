"""Twenty extra trees beside scikit-learn's."""

import sklearn.ensemble
from cases import load
from peers import N_TREES
from report import BASELINE, US

from fastsplit import estimators

CASES = ["cancer"]
LARGE_CASES = ["1e5"]
MODULES = {US: estimators, BASELINE: sklearn.ensemble}


def contests(case):
    return [("gini", name) for name in MODULES if "gini" in load(case).criteria]


def test_extra_trees(race, case, criterion, contender):
    X, y, _ = load(case)
    forest = MODULES[contender].ExtraTreesClassifier(N_TREES, n_jobs=1, random_state=0)
    assert race("extra trees", lambda: forest.fit(X, y), X.size).score(X, y) > 0.9
