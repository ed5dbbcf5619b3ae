"""Pickles name only what is public, so that they outlive any move within the package."""

import io
import pickle

import numpy as np
import pytest
import scipy.sparse
from damaged_models import FIXTURES, mixed_table

import fastsplit as fs
from fastsplit import estimators

X, Y = mixed_table()


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("fastsplit"):
            assert "._" not in f"{module}.{name}"
        return super().find_class(module, name)


def copy_of(thing):
    return PublicUnpickler(io.BytesIO(pickle.dumps(thing))).load()


def test_results():
    tree = fs.grow_tree(X, Y)
    results = [*fs.feature_splits(X, Y), fs.gain_curve(range(9), Y), fs.Splitter(X).leaf(Y)]
    results += [tree, tree.decision_path(X), fs.Newton(2.0)]
    assert copy_of(results) == results
    np.testing.assert_equal(copy_of(tree.nodes), tree.nodes)


@pytest.mark.parametrize("name", estimators.__all__)
def test_estimators(name):
    model = getattr(estimators, name)().fit(X, np.arange(9) % 3, np.arange(9) + 1)
    expected = model.predict(X)
    np.testing.assert_array_equal(copy_of(model).predict(X), expected)


def test_a_forests_trees_share_their_levels_after_loading():
    forest = copy_of(estimators.RandomForestClassifier(3).fit(X[["text"]], Y))
    assert len({id(member.tree_.tree._schema) for member in forest}) == 1


@pytest.mark.parametrize("table", [X, np.eye(9), scipy.sparse.csr_array(np.eye(9))], ids=type)
def test_a_splitter(table):
    splitter = fs.Splitter(table)
    assert copy_of(splitter).feature_splits(Y, rows=[0, 3, 4]) == splitter.feature_splits(
        Y, rows=[0, 3, 4]
    )


def test_nodes_and_reports_of_format_1():
    stored = pickle.loads((FIXTURES / "everything-v1.pickle").read_bytes())
    nodes, now = pickle.loads(stored["results"][-1]), fs.grow_tree(X, Y).nodes
    for name in "left", "feature", "n_samples", "value":
        np.testing.assert_array_equal(getattr(copy_of(nodes), name), getattr(now, name))
    for report in pickle.loads((FIXTURES / "reports-v1.pickle").read_bytes()):
        assert copy_of(report).conclusion in " ".join(str(report).split())
