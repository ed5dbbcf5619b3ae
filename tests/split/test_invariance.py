"""Changes to the input that must leave the split alone."""

import numpy as np
import pytest
from engines import ISAS, engine
from problems import CRITERIA, make_problem

import fastsplit as fs

SEEDS = range(30)


def rule(split):
    return split and (split.feature, split.threshold, split.missing_left)


def plain_problem(seed, criterion, n=400, d=6):
    rng = np.random.default_rng(seed)
    X = np.round(rng.normal(size=(n, d)), 2)
    signal = X[:, -1] + X[:, 1] ** 2 + rng.normal(size=n)
    return rng, X, np.round(signal) if criterion == "squared_error" else np.digitize(signal, [0, 2])


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order(seed):
    X, y, criterion, options = make_problem(seed, 500, 4)
    order = np.random.default_rng(seed).permutation(len(y))
    before = fs.best_split(X, y, criterion, **options)
    if options["sample_weight"] is not None:
        options["sample_weight"] = options["sample_weight"][order]
    assert fs.best_split(X[order], y[order], criterion, **options) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_layout(seed, tmp_path):
    X, y, criterion, options = make_problem(seed, 300, 11)
    spaced = np.repeat(np.repeat(X[::-1], 2, axis=0), 2, axis=1)
    unaligned = np.frombuffer(b"x" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)
    np.save(tmp_path / "X.npy", X)
    want = fs.best_split(np.ascontiguousarray(X), y, criterion, **options)
    for same in (
        np.asfortranarray(X),
        spaced[::-2, ::2],
        X[::-1].copy()[::-1],
        X[:, ::-1].copy()[:, ::-1],
        unaligned,
        X.astype(X.dtype.newbyteorder()),
        np.load(tmp_path / "X.npy", mmap_mode="r"),
    ):
        assert fs.best_split(same, np.repeat(y, 2, axis=0)[::2], criterion, **options) == want


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("transform", [np.exp, np.cbrt, lambda x: 1e-30 * x, lambda x: 1e9 + x])
def test_rising_transforms(criterion, transform):
    _, X, y = plain_problem(0, criterion)
    before, after = fs.best_split(X, y, criterion), fs.best_split(transform(X), y, criterion)
    assert (after.feature, after.gain) == (before.feature, before.gain)
    assert (after.goes_left(transform(X)) == before.goes_left(X)).all()


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(8))
def test_weights_are_repeats_at_any_scale(criterion, seed):
    rng, X, y = plain_problem(seed, criterion, n=10 + 60 * seed)
    weights = rng.integers(4, size=len(y))
    want = fs.best_split(X.repeat(weights, axis=0), y.repeat(weights), criterion)
    for scale in (1, 0.1, 1e-300, 1e300):
        got = fs.best_split(X, y, criterion, sample_weight=weights * scale)
        assert rule(got) == rule(want)
        assert got.gain == pytest.approx(want.gain, rel=1e-12)


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (-1e307, 0), (1, 1e15), (0.1, 0.7)])
def test_target_scale_and_shift(scale, shift):
    _, X, y = plain_problem(1, "squared_error")
    want = fs.best_split(X, y, "squared_error")
    assert rule(fs.best_split(X, y * scale + shift, "squared_error")) == rule(want)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_blanking_the_left_side_keeps_the_partition(criterion):
    _, X, y = plain_problem(2, criterion)
    before = fs.best_split(X, y, criterion)
    left = before.goes_left(X)
    X[left, before.feature] = np.nan
    after = fs.best_split(X, y, criterion)
    assert after.gain == pytest.approx(before.gain, rel=1e-12)
    assert (after.goes_left(X) == ~left).all()


@pytest.mark.parametrize(("n", "d"), [(400_000, 11), (12_000, 400)])
@pytest.mark.parametrize("seed", range(6))
def test_thread_count(n, d, seed):
    X, y, criterion, options = make_problem(seed, n, d)
    for search in (fs.best_split, fs.feature_splits):
        want = search(X, y, criterion, n_jobs=1, **options)
        for isa, n_jobs in zip(ISAS, (2, 4, 3), strict=False):
            with engine(isa):
                assert search(X, y, criterion, n_jobs=n_jobs, **options) == want


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_true_tie_among_a_million_real_weights(criterion):
    rng, X, y = plain_problem(3, criterion, n=1_000_000, d=2)
    X = np.column_stack([-X[:, 1], X[:, 1], np.exp(X[:, 1])])
    weights = rng.choice([0.1, 0.7, 1 / 3], len(y))
    for order in ([0, 1, 2], [2, 0, 1]):
        assert fs.best_split(X[:, order], y, criterion, sample_weight=weights).feature == 0
