"""`Splitter` inside compiled functions, against the same calls from Python."""

import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numba.core.errors import TypingError

import fastsplit as fs
import fastsplit.numba

N = 400
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 4))
LABELS = (X[:, 1] + RNG.normal(size=N) > 0).astype(np.int64)
X[RNG.random(X.shape) < 0.1] = np.nan
SPLITTER = fs.Splitter(X)
PAIRS = np.c_[LABELS - RNG.random(N), RNG.random(N)]
ALL = np.arange(N)


@numba.njit(nogil=True)
def search(splitter, y, criterion, rows, features, sample_weight, least_rows, least_weight):
    return splitter.best_split(
        y, criterion, rows, features, sample_weight, least_rows, least_weight
    )


@numba.njit(nogil=True)
def partition(splitter, split, rows):
    return splitter.partition(split, rows)


def compiled_split(
    splitter=SPLITTER,
    y=LABELS,
    criterion="gini",
    rows=ALL,
    features=None,
    sample_weight=None,
    min_samples_leaf=1,
    min_weight_leaf=0.0,
):
    """Most calls have the same types, as each new mixture takes seconds to compile."""
    features = np.arange(splitter.n_features) if features is None else features
    weights = np.ones(splitter.n_rows) if sample_weight is None else sample_weight
    return search(
        splitter, y, criterion, rows, features, weights, min_samples_leaf, min_weight_leaf
    )


def assert_same_as_python(splitter, y, criterion="gini", rows=ALL, **options):
    want = splitter.best_split(y, criterion, rows=rows, **options)
    got = compiled_split(splitter, y, criterion, rows, **options)
    for field in "feature", "gain", "missing_left", "exact":
        assert getattr(got, field) == getattr(want, field)
    for ours, theirs in zip(
        partition(splitter, got, rows), splitter.partition(want, rows), strict=True
    ):
        assert ours.tolist() == theirs.tolist()
    return got, want


@pytest.mark.parametrize("criterion", ["gini", "entropy", "misclassification", "squared_error"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rows": RNG.integers(N, size=90)},
        {"features": np.array([3, 0, 3])},
        {"sample_weight": RNG.integers(3, size=N) / 2, "min_weight_leaf": 90.0},
        {"min_samples_leaf": 190},
    ],
)
def test_options(criterion, options):
    got, want = assert_same_as_python(SPLITTER, LABELS, criterion, **options)
    assert got.threshold == want.threshold


SIGNAL = 3 * LABELS + RNG.integers(5, size=N)
TABLES = {
    "categories": pd.DataFrame(
        {"a": pd.Categorical(SIGNAL * 5 % 8, range(8)).remove_categories(2)}
    ),
    "a level per row": np.char.add("n", ALL.astype(str)),
    "huge integers": (2**63 + SIGNAL.astype(np.uint64)),
    "times": SIGNAL.astype("datetime64[D]"),
    "missing against present": np.where(LABELS, np.nan, 1.0),
    "sparse": scipy.sparse.csr_array(np.where(X > 0, X, 0)),
}


@pytest.mark.parametrize("name", TABLES)
def test_kinds_of_column(name):
    splitter = fs.Splitter(TABLES[name])
    assert_same_as_python(splitter, LABELS)
    assert_same_as_python(splitter, LABELS, features=np.array([0, 0]))


@numba.cfunc("float64(CPointer(float64), CPointer(float64), voidptr)")
def imbalance(left, right, _):
    return abs(left[0] - right[0]) / (left[1] + right[1])


@pytest.mark.parametrize("criterion", [fs.Newton(3.0), fs.CustomCriterion(imbalance, 2)])
def test_criterion_objects(criterion):
    assert_same_as_python(SPLITTER, PAIRS, criterion)


def test_defaults_masks_lists_and_strides():
    @numba.njit
    def calls(splitter, labels, pairs):
        plain = splitter.best_split(labels)
        newton = splitter.best_split(
            pairs[::-1], fs.Newton(reg_lambda=2), rows=labels > 0, features=[2, 0]
        )
        return plain.gain, newton.gain, splitter.partition(plain)[0]

    pairs = np.asfortranarray(PAIRS, np.float32)
    plain = SPLITTER.best_split(LABELS)
    newton = SPLITTER.best_split(pairs[::-1], fs.Newton(2), rows=LABELS > 0, features=[2, 0])
    *gains, left = calls(SPLITTER, LABELS.astype(np.uint8), pairs)
    assert gains == [plain.gain, newton.gain]
    assert left.tolist() == SPLITTER.partition(plain)[0].tolist()


def test_labels_may_lie_far_apart():
    assert compiled_split(y=LABELS * 2**50).gain == compiled_split().gain


def test_no_split_and_no_rows():
    assert compiled_split(y=LABELS * 0) is None
    assert [len(side) for side in partition(SPLITTER, compiled_split(), ALL[:0])] == [0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": LABELS[1:]}, "y must have one entry per row"),
        ({"y": PAIRS}, "y must hold integer labels"),
        ({"y": PAIRS * np.nan, "criterion": "squared_error"}, "missing, infinite"),
        ({"y": PAIRS[:, :1].copy(), "criterion": fs.Newton()}, "wrong number of columns"),
        ({"criterion": "gain"}, "criterion must be one of"),
        ({"rows": np.array([N])}, "rows holds an index that is out of range"),
        ({"rows": np.array([-1])}, "rows holds an index that is out of range"),
        ({"rows": np.array([2**32])}, "rows holds an index that is out of range"),
        ({"rows": ALL[:0]}, "rows is empty"),
        ({"rows": np.ones(N + 1, bool)}, "rows is a mask of the wrong length"),
        ({"features": np.array([4])}, "features holds an index that is out of range"),
        ({"features": ALL[:0]}, "features is empty"),
        ({"sample_weight": np.ones(N - 1)}, "sample_weight must have one entry per row"),
        ({"sample_weight": -np.ones(N)}, "sample_weight must be finite"),
        ({"min_samples_leaf": 0}, "min_samples_leaf must be at least 1"),
        ({"min_weight_leaf": np.nan}, "min_weight_leaf must be finite"),
    ],
)
def test_bad_values(options, message):
    with pytest.raises(ValueError, match=message):
        compiled_split(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": LABELS + 0j}, "y must be a 1-D or 2-D array of real numbers"),
        ({"sample_weight": PAIRS}, "sample_weight must be a 1-D array"),
        ({"rows": ALL / 2}, "rows must be a 1-D mask or integer indices"),
        ({"criterion": 1}, "criterion must be one of"),
        ({"min_samples_leaf": 0.5}, "min_samples_leaf must be an integer"),
    ],
)
def test_bad_types(options, message):
    with pytest.raises(TypingError, match=message):
        compiled_split(**options)


@pytest.mark.parametrize(
    ("changes", "rows", "message"),
    [
        ({}, [N], "rows holds an index"),
        ({"feature": 2**32}, [0], "a column that X does not have"),
        ({"n_left_levels": 9}, [0], "not one that best_split gives"),
        ({"rule": 99}, [0], "not one that best_split gives"),
        ({"rule": 5}, [0], "do not fit the objective, split"),
    ],
)
def test_bad_partitions(changes, rows, message):
    with pytest.raises(ValueError, match=message):
        partition(SPLITTER, compiled_split()._replace(**changes), np.array(rows))


def test_none_cannot_partition():
    divide = numba.njit(lambda splitter, y: splitter.partition(splitter.best_split(y)))
    with pytest.raises(TypeError, match="split must be a Split; got None"):
        divide(SPLITTER, LABELS * 0)


def test_a_global_splitter_is_refused():
    with pytest.raises(TypingError, match="pass a Splitter as an argument"):
        numba.njit(lambda: SPLITTER.n_rows)()


def test_a_splitter_lives_as_long_as_compiled_code_holds_it():
    splitter = fs.Splitter(X)
    alive = weakref.ref(splitter)
    holder = numba.njit(lambda splitter: numba.typed.List([splitter]))(splitter)
    del splitter
    gc.collect()
    assert holder[0] is alive()
    assert compiled_split(holder[0]).gain == compiled_split().gain
    del holder
    gc.collect()
    assert alive() is None


def test_threads_share_a_splitter():
    @numba.njit(nogil=True)
    def gains(splitters, y):
        return [splitters[0].best_split(y, rows=np.arange(n)).gain for n in range(20, N)]

    # In a typed list, all threads have the same copy, and so compete for its scratch space.
    shared = numba.typed.List([SPLITTER])
    want = [SPLITTER.best_split(LABELS, rows=ALL[:n]).gain for n in range(20, N)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gains, [shared] * 20, [LABELS] * 20)) == [want] * 20


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_a_cached_function_works_in_another_process(tmp_path):
    script = tmp_path / "cached.py"
    script.write_text("""if True:
        import numba, numpy as np, fastsplit.numba
        @numba.njit(cache=True)
        def threshold(splitter, y):
            return splitter.best_split(y).threshold
        found = threshold(fastsplit.Splitter([1, 2]), np.arange(2))
        print(found, len(threshold.stats.cache_hits))
    """)
    assert [run_python(script).stdout for _ in range(2)] == ["1.5 0\n", "1.5 1\n"]


def test_without_numba_the_error_says_how_to_install_it():
    code = f"import sys; sys.modules['numba'] = None; import {fastsplit.numba.__name__}"
    assert 'pip install ".[numba]"' in run_python("-c", code).stderr


def test_the_settings_of_a_criterion_reach_compiled_code():
    @numba.cfunc("float64(CPointer(float64), CPointer(float64), CPointer(float64))")
    def scaled_lead(left, right, context):
        return context[0] * abs(left[0] - left[1])

    @numba.njit
    def gains(splitter, y, labels, criterion):
        return splitter.best_split(y, fs.Newton(1.0, 0.5)).gain, splitter.best_split(
            labels, criterion
        ).gain

    criterion = fs.CustomCriterion(scaled_lead, 2, classifies=True, context=np.array([10.0]))
    y = np.array([[2.0, 1], [2, 1], [-3, 1]])
    found = gains(fs.Splitter([1, 2, 3]), y, np.array([0, 0, 1]), criterion)
    assert found == pytest.approx((3.5**2 / 3 + 2.5**2 / 2 - 0.5**2 / 4, 20))


def test_an_error_in_a_cfunc_is_raised():
    @numba.cfunc("float64(CPointer(float64), CPointer(float64), voidptr)")
    def score(left, right, _):
        return 1 / left[0]

    with pytest.raises(ValueError, match="criterion raised ZeroDivisionError"):
        fs.best_split([1, 2], [0, 1], fs.CustomCriterion(score, 1))
