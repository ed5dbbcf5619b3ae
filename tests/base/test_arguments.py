"""What callers may pass, what they get back, and the errors for the rest."""

import dataclasses
import pickle

import numpy as np
import pytest

import fastsplit as fs

X = np.array([[1.0, 5.0], [2.0, 5.0], [3.0, 5.0], [4.0, 5.0]])
Y = [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"X": np.zeros((4, 2, 2))}, ValueError, "X must be 1-D or 2-D"),
        ({"X": 3.0}, ValueError, "X must be 1-D or 2-D"),
        ({"X": None}, ValueError, "X must be 1-D or 2-D"),
        ({"X": np.zeros((0, 2)), "y": []}, ValueError, "X is empty"),
        ({"X": np.zeros((4, 0))}, ValueError, "X is empty"),
        ({"X": [[1], [2, 3], [4], [5]]}, ValueError, "X"),
        ({"X": X + 1j}, TypeError, "X holds complex"),
        ({"X": np.broadcast_to(1.0, (2**31, 1))}, ValueError, "X comes to 2,147,483,648 rows"),
        ({"y": None}, TypeError, "y must"),
        ({"y": [0, 1]}, ValueError, r"y must have one entry per row of X \(4\)"),
        ({"y": 1}, ValueError, "y must have one entry"),
        ({"y": np.zeros((4, 1, 1))}, ValueError, "y must be 1-D"),
        ({"y": [0, 0.5, 1, 1]}, ValueError, "y has fractional.*squared_error"),
        ({"y": np.array([0, 0.5, 1, 1], object)}, ValueError, "y has fractional"),
        ({"y": [0, np.nan, 1, 1]}, ValueError, "y has missing"),
        ({"y": ["a", np.nan, "b", "b"]}, ValueError, "y has missing"),
        ({"y": ["a", None, "b", "b"]}, ValueError, "y has missing"),
        ({"y": np.array([1, "NaT", 2, 2], "M8[D]")}, ValueError, "y has missing"),
        ({"y": np.ma.array(Y, mask=[0, 1, 0, 0])}, ValueError, "y has missing"),
        ({"y": [0, np.inf, 1, 1]}, ValueError, "y has infinite"),
        ({"y": ["a", 1, "b", "b"]}, TypeError, "y must hold labels of one kind"),
        ({"y": [1j, 0, 0, 0]}, TypeError, "y must hold labels; got complex"),
        ({"y": [0, None, 1, 1], "criterion": "squared_error"}, ValueError, "y has missing"),
        ({"y": [0, np.inf, 1, 1], "criterion": "squared_error"}, ValueError, "y has infinite"),
        ({"y": list("aabb"), "criterion": "squared_error"}, TypeError, "y must hold numbers"),
        ({"criterion": "ginny"}, ValueError, "criterion must be one of 'gini'"),
        ({"criterion": None}, TypeError, "criterion must be"),
        ({"sample_weight": [1, 1]}, ValueError, "sample_weight must have one entry"),
        ({"sample_weight": np.ones((4, 2))}, ValueError, "sample_weight must be 1-D"),
        ({"sample_weight": [1, -1, 1, 1]}, ValueError, "sample_weight must be finite and not neg"),
        ({"sample_weight": [1, np.nan, 1, 1]}, ValueError, "sample_weight must be finite"),
        ({"sample_weight": [1, np.inf, 1, 1]}, ValueError, "sample_weight must be finite"),
        ({"sample_weight": [0, 0, -0.0, 0]}, ValueError, "sample_weight is zero for every row"),
        ({"sample_weight": list("1111")}, TypeError, "sample_weight must hold numbers"),
        ({"min_samples_leaf": 0}, ValueError, "min_samples_leaf must be at least 1"),
        ({"min_samples_leaf": 0.5}, TypeError, "min_samples_leaf must be an integer"),
        ({"min_weight_leaf": -1}, ValueError, "min_weight_leaf must be finite"),
        ({"min_weight_leaf": np.nan}, ValueError, "min_weight_leaf must be finite"),
        ({"min_weight_leaf": "1"}, TypeError, "min_weight_leaf must be a number"),
        ({"n_jobs": 0}, ValueError, "n_jobs must not be 0"),
        ({"n_jobs": 1.5}, TypeError, "n_jobs must be an integer"),
    ],
)
@pytest.mark.parametrize("search", [fs.best_split, fs.feature_splits])
def test_bad_input(search, change, error, message):
    with pytest.raises(error, match=message):
        search(**{"X": X, "y": Y, **change})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fs.gain_curve(X, Y), "x must be one column"),
        (lambda: fs.impurity([1, -1]), "counts must be finite and not negative"),
        (lambda: fs.impurity([]), "counts must hold"),
        (lambda: fs.impurity([1, 2], "squared_error"), "criterion must be one for class counts"),
        (lambda: fs.information_gain([1, 2]), "children must hold one row"),
        (lambda: fs.best_split(X[:, ::-1], Y).goes_left(X[:, :1]), "X has 1 columns"),
    ],
)
def test_other_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes"]),
        np.array([b"no", b"yes"]),
        np.array(["no", "yes"], object),
        np.array(["no", "yes"], np.dtypes.StringDType()),
        np.array([False, True]),
        np.array([-1, 1], "i1"),
        np.array([-(2**63), 2**63 - 1]),
        np.array([2**64 - 2, 2**64 - 1], "u8"),
        np.array([3, 2**64 - 1], "u8"),
        np.array([2**70, 2**71], object),
        np.array([-3.0, 7.0], "f4"),
        np.array([0, 1e30]),
        np.array([3, 7], ">i2"),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels(labels):
    split = fs.best_split(X, labels[[1, 1, 1, 0]])
    assert split.classes.tolist() == labels.tolist()
    assert (split.threshold, split.parent.value.tolist()) == (3.5, [0.25, 0.75])


def test_a_label_that_is_rare_in_a_long_column():
    y = np.full(50_000, "a")
    y[-1] = "b"
    split = fs.best_split(np.arange(50_000), y)
    assert (split.threshold, split.classes.tolist()) == (49_998.5, ["a", "b"])


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_inputs_are_not_modified(criterion):
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(500, 3)), rng.integers(3, size=500).astype(float), rng.random(500)
    copies = [array.copy() for array in arrays]
    fs.feature_splits(*arrays[:2], criterion, sample_weight=arrays[2])
    assert all(map(np.array_equal, arrays, copies, strict=True))


def test_a_limit_past_any_size_gives_no_split():
    assert fs.best_split(X, Y, min_samples_leaf=10**30) is None
    assert (
        fs.best_split(X, Y, min_weight_leaf=1e308, sample_weight=[1e-9, 2e-9, 1e-9, 1e-9]) is None
    )


def test_values_follow_the_shape_of_the_targets():
    assert fs.best_split(X, [1, 1, 3, 5], "squared_error").right.value == 4.0
    assert fs.best_split(X, [[1], [1], [3], [5]], "squared_error").right.value.tolist() == [4.0]


def test_split_prints_as_a_rule():
    assert str(fs.best_split(X, Y)) == "x[0] <= 2.5 (gini gain 0.5; 2 left, 2 right)"
    assert str(fs.best_split([1, 2, np.nan], [0, 0, 1])).startswith("x[0] is not missing (")


def test_split_is_immutable_and_picklable():
    split = fs.best_split(X, list("aabb"))
    copy = pickle.loads(pickle.dumps(split))
    assert copy == split
    assert len({copy, split}) == 1
    assert split != fs.best_split(X, list("aacc"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        split.threshold = 0
    for array in (split.classes, split.left.value, copy.classes, copy.left.value):
        assert not array.flags.writeable
