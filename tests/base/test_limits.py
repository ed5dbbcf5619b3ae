"""Jobs past the limits are refused quickly, and those near them take little, under hard caps."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.tree
from engines import on_every_engine
from processes import output_of

import fastsplit as fs
from fastsplit import estimators
from fastsplit._base import limits
from fastsplit._data import classes

CAPPED = """
import resource, time, numpy as np, pandas as pd, scipy.sparse, fastsplit as fs
from fastsplit.estimators import *
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

def ones(*shape):
    return np.broadcast_to(np.int8(1), shape)

def own(n):
    "Each row is its own class."
    return np.random.default_rng(0).random((n, 2), "f4"), np.arange(n)

for call in {calls!r}:
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10, 1000))
    try:
        answer = eval(call)
    except (ValueError, MemoryError) as error:
        answer = repr(error)
    print(answer)
"""

TOO_MANY_CLASSES = "y has more classes than the limit of 100,000"
UNIQUE_LABELS = "y has 50,000 classes in only 50,000 rows"
REFUSED = {
    "fs.best_split(ones(2**31), ones(2**31))": "X comes to 2,147,483,648 rows",
    "fs.Splitter(ones(2, 10**9))": "X comes to 1,000,000,000 columns",
    "fs.Splitter(scipy.sparse.coo_array((2**40, 2)))": "X comes to 1,099,511,627,776 rows",
    "fs.grow_tree(scipy.sparse.csr_array((2, 2**30)), [0, 1])": "X comes to 1,073,741,824 columns",
    "fs.grow_tree([1, 2], [0, 1]).predict(ones(2**33, 1))": "X comes to 8,589,934,592 rows",
    "fs.best_split([1, 2], ones(2, 2**32), 'squared_error')": "y comes to 4,294,967,296 columns",
    "fs.best_split(ones(2**20), ones(2**20, 2**12))": "y comes to 4,294,967,296 labels",
    "fs.Splitter([1, 2]).best_split([0, 1], rows=ones(2**31))": "rows comes to 2,147,483,648",
    "RandomForestRegressor(10**9).fit(*own(9))": "n_estimators comes to 1,000,000,000 trees",
    "RandomForestRegressor(max_samples=1e9).fit(*own(9))": "max_samples comes to 9,000,000,000",
    "fs.best_split(*own(10**7))": TOO_MANY_CLASSES,
    "fs.best_split(ones(10**7), np.arange(10**7) * 1e9)": TOO_MANY_CLASSES,
    "fs.best_split(ones(200_000), pd.Series(range(200_000)).astype('string'))": TOO_MANY_CLASSES,
    "fs.best_split(ones(200_000), list(map(str, range(200_000))))": TOO_MANY_CLASSES,
    "fs.feature_splits(*own(10**6))": TOO_MANY_CLASSES,
    "fs.Splitter(ones(10**6)).best_split(range(10**6))": TOO_MANY_CLASSES,
    "fs.grow_tree(*own(10**6))": TOO_MANY_CLASSES,
    "DecisionTreeClassifier().fit(*own(10**6))": TOO_MANY_CLASSES,
    "RandomForestClassifier().fit(*own(10**6))": TOO_MANY_CLASSES,
    "fs.best_split(*own(50_000), 'misclassification')": UNIQUE_LABELS,
    "fs.gain_curve(range(50_000), range(50_000))": UNIQUE_LABELS,
    "fs.grow_tree(*own(50_000))": UNIQUE_LABELS,
    "DecisionTreeClassifier().fit(*own(50_000))": UNIQUE_LABELS,
    "ExtraTreesClassifier(n_jobs=2).fit(*own(50_000))": UNIQUE_LABELS,
    "RandomForestClassifier().fit(*own(2000))": "y has 2,000 classes in only 2,000 rows",
    "fs.feature_splits(ones(50_000, 50_000), range(50_000))": "splits of 50,000 columns of X",
    "fs.grow_tree(range(10**6), np.arange(10**6) % 50_000)": "y needs 50,000 values in each of",
    "fs.grow_tree(own(10**5)[0], np.arange(10**5) % 20_000, 'entropy')": "limit for a tree is",
    "RandomForestClassifier(10**4).fit(own(10**4)[0], np.arange(10**4) % 500)": (
        "limit for each of 10,000 trees (n_estimators"
    ),
}
ANSWERED = {
    "fs.best_split(*own(100_000)).left.n_samples": "1",
    "fs.best_split(*own(100_000), 'entropy').left.n_samples": "50000",
    "len(fs.feature_splits(*own(100_000), sample_weight=np.arange(100_000) + 0.5))": "2",
    "len(fs.Splitter(own(100_000)[0]).best_split(range(100_000)).classes)": "100000",
    "fs.grow_tree(*own(100_000), 'entropy', max_depth=4).n_leaves": "16",
    "fs.best_split(np.arange(100_000).astype(str), range(100_000), 'entropy').gain > 0.99": "True",
    "RandomForestClassifier(2, max_depth=2).fit(*own(2000)).predict(ones(10**5, 2)).size": "100000",
    "fs.best_split(scipy.sparse.eye_array(2, 10**8, k=7), [0, 1]).feature": "7",
}


@pytest.fixture(scope="module")
def under_caps():
    """Each call's answer, given 1 GiB of memory and ten seconds of CPU time."""
    calls = [*REFUSED, *ANSWERED]
    # Each thread of a library takes memory of its own, which would count against the cap.
    printed = output_of(CAPPED.format(calls=calls), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    return dict(zip(calls, printed.splitlines(), strict=True))


@pytest.mark.parametrize("call", REFUSED)
def test_refused(under_caps, call):
    answer = under_caps[call]
    assert answer.startswith("ValueError")
    assert REFUSED[call] in answer


@pytest.mark.parametrize("call", ANSWERED)
def test_answered(under_caps, call):
    assert under_caps[call] == ANSWERED[call]


def test_the_limit_on_classes_itself_is_allowed():
    y = np.arange(limits.MAX_CLASSES + 1)
    assert len(fs.best_split(y[1:], y[1:]).classes) == limits.MAX_CLASSES
    with pytest.raises(ValueError, match=TOO_MANY_CLASSES):
        fs.best_split(y, y)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_small_target_of_unique_labels_works_as_in_scikit_learn():
    X, y = np.random.default_rng(0).random((500, 3), "f4"), np.arange(500)
    ours = estimators.DecisionTreeClassifier().fit(X, y)
    theirs = sklearn.tree.DecisionTreeClassifier().fit(X, y)
    assert (ours.predict_proba(X) == theirs.predict_proba(X)).all()
    assert estimators.RandomForestClassifier(30, random_state=0).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, scipy.sparse.csr_array, "columns"])
def test_labels_are_found_in_blocks_of_rows(form):
    rng = np.random.default_rng(0)
    X, y = rng.random((10_000, 3)), rng.integers(1000, size=10_000)
    assert len(X) * 1000 > 2 * classes.BLOCK_VALUES
    X = pd.DataFrame(X).astype({0: "f4"}) if form == "columns" else form(X)
    forest = estimators.RandomForestClassifier(2, min_samples_leaf=2, random_state=0).fit(X, y)
    for model in forest, forest[0]:
        assert (model.predict(X) == model.classes_[model.predict_proba(X).argmax(axis=1)]).all()


@pytest.mark.parametrize("criterion", ["gini", "entropy", "misclassification"])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_levels_and_many_classes(criterion, weighted):
    rng = np.random.default_rng(0)
    x = rng.integers(700, size=9000)
    is_odd = x % 3 == 1  # these levels have classes of their own
    y = 2 * np.minimum(rng.geometric(0.05, len(x)), 60) + is_odd
    w = rng.random(len(x)) if weighted else np.ones(len(x))

    def search(rows, **options):
        options |= {"sample_weight": w[rows] if weighted else None, "categorical_features": [0]}
        return fs.best_split(x[rows], y[rows], criterion, **options)

    def gain(left):
        counts = [np.bincount(y[side], w[side], y.max() + 1) for side in (left, ~left)]
        return fs.information_gain(counts, criterion)

    split = on_every_engine(search, slice(None))
    assert split.gain == pytest.approx(gain(split.goes_left(x)), rel=1e-9)
    assert split.gain >= gain(is_odd) * (1 - 1e-9)
    assert not split.exact
    assert search(rng.permutation(len(x))).left_categories == split.left_categories
    tight = search(slice(None), min_samples_leaf=4490)
    assert min(tight.left.n_samples, tight.right.n_samples) >= 4490


def test_predicting_leaves_no_trace_in_a_pickle():
    split = fs.best_split(["a", "b"], [0, 1])
    before = pickle.dumps(split)
    assert split.goes_left(["b", "a"]).tolist() == [False, True]
    assert pickle.dumps(split) == before
