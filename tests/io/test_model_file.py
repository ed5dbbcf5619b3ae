"""Saving and loading."""

import datetime as dt
import enum
import os
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from damaged_models import FIXTURES, mixed_table

import fastsplit as fs
from fastsplit._io import format_1, model_file
from fastsplit.estimators import RandomForestRegressor


@pytest.fixture
def tree():
    return fs.grow_tree(*mixed_table())


@pytest.mark.parametrize("suffix", ["fastsplit", "pickle"])
def test_a_model_of_format_1_opens_whole(suffix):
    path = FIXTURES / f"tree-v1.{suffix}"
    tree = fs.Tree.load(path) if suffix == "fastsplit" else pickle.loads(path.read_bytes())
    X, y = mixed_table()
    assert tree.predict(X).tolist() == y
    assert f"{tree}\n" == (FIXTURES / "tree-v1.txt").read_text("utf-8")


def test_files_and_pickles_hold_everything(tree, tmp_path):
    tree.save(tmp_path / "tree")
    for copy in (fs.Tree.load(tmp_path / "tree"), pickle.loads(pickle.dumps(tree))):
        assert (copy, str(copy)) == (tree, str(tree))
        assert not copy.nodes.left.flags.writeable


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 7], "i1"),
        np.array([False, True]),
        np.array([1.0, 2.0], "f4"),
        np.array([b"a", b"\xff"]),
        np.array(["a", "\ud800"]),
        np.array([1, 2], "M8[D]"),
        np.array([2**70, 2**71]),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        pd.Series([(1, "a"), (2, "b")]).to_numpy(),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, tmp_path):
    fs.grow_tree([1, 2], labels).save(tmp_path / "tree")
    predicted = fs.Tree.load(tmp_path / "tree").predict([1, 2])
    assert (predicted.dtype, predicted.tolist()) == (labels.dtype, labels.tolist())


class Grade(enum.Enum):
    LOW, HIGH = 1, 2

    def __lt__(self, other):
        return self.value < other.value


def test_a_failed_save_keeps_the_old_file(tree, tmp_path, monkeypatch):
    path = tmp_path / "tree"
    tree.save(path)
    unsavable = fs.grow_tree([1, 2], list(Grade))
    with pytest.raises(TypeError, match="Grade cannot be saved; pickle"):
        unsavable.save(path)
    assert pickle.loads(pickle.dumps(unsavable)).predict([1])[0] is Grade.LOW

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fs.grow_tree([1, 2], [0, 1]).save(path)
    assert fs.Tree.load(path) == tree
    assert list(tmp_path.iterdir()) == [path]


def test_saving_keeps_links_and_permissions(tree, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    tree.save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, fs.Tree.load(target)) == (
        True,
        0o600,
        tree,
    )


def test_any_damage_is_noticed(tree, tmp_path):
    path = tmp_path / "tree"
    tree.save(path)
    good = path.read_bytes()
    for at in [*range(40), *range(40, len(good), 37)]:
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 16]) + good[at + 1 :]):
            path.write_bytes(bad)
            with pytest.raises(ValueError, match=r"damaged|format version"):
                fs.Tree.load(path)


def test_a_newer_version_is_refused(tree, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "VERSION", 99)
        tree.save(tmp_path / "tree")
    with pytest.raises(ValueError, match=r"format version 99.*upgrade"):
        fs.Tree.load(tmp_path / "tree")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("left", 0, "circle"),
        ("right", 0, "circle"),
        ("right", 999, "out of range"),
        ("right", 4, "preorder"),
        ("feature", 8, "feature is out of range"),
        ("rule", 77, "unknown rule"),
        ("rule", 0, "leaf has children"),
        ("rule", 5, "does not suit"),
        ("threshold", np.nan, "NaN"),
        ("level_ends", -1, "levels"),
        ("levels", 2, "levels"),
    ],
)
def test_nodes_that_make_no_tree_are_refused(tree, tmp_path, name, value, message):
    array = getattr(tree.nodes, name).copy()
    array[0] = value
    arrays = [array if own == name else getattr(tree.nodes, own) for own in format_1.NODE_FIELDS]
    model_file.write_model(tmp_path / "tree", tree.__getstate__()[0] | {"version": 1}, arrays)
    with pytest.raises(ValueError, match=f"damaged.*{message}"):
        fs.Tree.load(tmp_path / "tree")


@pytest.mark.parametrize(
    "change",
    [
        {"n_features": 2**40},
        {"classes": None},
        {"criterion": []},
        {"feature_names": ["a"]},
        {"features": [1]},
        {"classes": [{"dtype": "U999999999", "items": ["a"] * 9}]},
        {"model": "forest"},
    ],
    ids=str,
)
def test_a_header_that_makes_no_sense_is_refused(tree, tmp_path, change):
    header, arrays = tree.__getstate__()
    model_file.write_model(tmp_path / "tree", header | change, arrays)
    with pytest.raises(ValueError, match="damaged"):
        fs.Tree.load(tmp_path / "tree")


@pytest.mark.parametrize("categorical", [None, [0]])
@pytest.mark.parametrize("dtype", [np.longdouble, Decimal, Fraction])
def test_exact_numbers_are_split_alike_after_loading(dtype, categorical, tmp_path):
    x, y = np.array([dtype(i) / 7 for i in range(6)]), [0, 1, 0, 1, 1, 0]
    fs.grow_tree(x, y, categorical_features=categorical).save(tmp_path / "tree")
    assert fs.Tree.load(tmp_path / "tree").predict(x).tolist() == y


def test_every_estimator_of_format_1_keeps_its_predictions_and_rows():
    stored, X = pickle.loads((FIXTURES / "everything-v1.pickle").read_bytes()), mixed_table()[0]
    from_file = RandomForestRegressor.load(FIXTURES / "weighted-forest-v1.fastsplit")
    for model in [*stored["models"].values(), from_file]:
        for copy in (model, pickle.loads(pickle.dumps(model))):
            samples = [rows.tolist() for rows in getattr(copy, "estimators_samples_", [])]
            assert (copy.predict(X).tolist(), samples) == stored["expected"][type(model).__name__]
        assert model.random_state.bytes(4) == np.random.RandomState(0).bytes(12)[8:]


def test_results_pickled_under_format_1_open():
    *splits, curve, paths, leaf, newton, _ = pickle.loads(
        (FIXTURES / "everything-v1.pickle").read_bytes()
    )["results"]
    X, y = mixed_table()
    assert splits == fs.feature_splits(X, y)
    assert [split.goes_left(X).sum() for split in splits] == [s.left.n_samples for s in splits]
    assert (curve, leaf) == (fs.gain_curve(np.arange(0.0, 18, 2), y), fs.Splitter(X).leaf(y))
    assert (paths, newton) == (fs.grow_tree(X, y).decision_path(X), fs.Newton(2.0))
