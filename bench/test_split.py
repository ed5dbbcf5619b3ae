"""`best_split` beside the peers' stumps."""

import pytest
from cases import FORMS, load
from peers import PEERS, split_peers
from report import BASELINE, READ, US
from sweep import best_gain, gain_of

import fastsplit as fs

CASES = ["tiny", "cancer", "1e5", "1e5, 10 classes", "skewed", "integers", "noise", *FORMS]
LARGE_CASES = ["1e6"]


def contests(case):
    first, *others = load(case).criteria
    rivals = split_peers(load(case)) if case not in FORMS else [BASELINE]
    yield from ((criterion, US) for criterion in [first, *others])
    yield from ((first, contender) for contender in [READ, *rivals])
    yield from ((criterion, BASELINE) for criterion in others)


def test_split(race, case, criterion, contender):
    X, y, weights = data = load(case)

    def search(criterion=criterion):
        return fs.best_split(X, y, criterion, sample_weight=weights, n_jobs=1)

    if contender == READ:
        assert race("split", X.max, X.size) is not None
    elif contender == US:
        split = race("split", search, X.size)
        assert split.gain == pytest.approx(best_gain(data, criterion), rel=1e-7)
        assert split.gain == pytest.approx(gain_of(data, criterion, split.goes_left(X)), rel=1e-7)
        if criterion == "gini" and case.endswith(".npz"):
            assert search("misclassification").gain == pytest.approx(
                best_gain(data, "misclassification"), abs=1e-12
            )
    else:
        peer = PEERS[contender]
        leaves = race("split", lambda: peer.fit(data, criterion, 1), X.size)(X)
        share = gain_of(data, criterion, leaves == leaves[0]) / search().gain
        assert share <= 1 + 1e-7
        if peer.module in ("sklearn", "numpy", "numba"):  # the others score in float32
            assert share == pytest.approx(1, rel=1e-6)
