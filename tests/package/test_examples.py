"""Each embedding example, built and run against the installed package as an outsider would."""

import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import fastsplit as fs

EXAMPLES = Path(__file__).parents[2] / "examples"
# The environment's cmake and ninja, even if it has not been activated.
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def run(*command, **options):
    environment = os.environ | {"PATH": PATH}
    done = subprocess.run(command, capture_output=True, env=environment, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


@pytest.fixture
def script(capsys):
    """Runs a Python example, and gives what it defines and what it prints."""

    def run_script(name):
        return runpy.run_path(EXAMPLES / name, run_name="__main__"), capsys.readouterr().out

    return run_script


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6)).astype(np.float32)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=3000), [-1, 1]).astype(np.int32)
    X[:, 1] = X[:, 1].round(1)
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y


@pytest.fixture(scope="module")
def our_nodes(data):
    nodes = fs.grow_tree(*data).nodes
    thresholds = np.where(nodes.feature < 0, 0, nodes.threshold)
    return np.c_[nodes.feature, thresholds, nodes.n_samples]


def test_python_tree(script, data, our_nodes):
    example, printed = script("python_tree.py")
    assert [line.split()[0] for line in printed.splitlines()] == ["x[0]", "no", "x[2]", "yes", "no"]

    def preorder(node):
        if not isinstance(node, tuple):
            return [[-1, 0]]
        split, left, right = node
        return [[split.feature, split.threshold], *preorder(left), *preorder(right)]

    X, y = data
    tree = example["grow"](fs.Splitter(X), y, np.arange(len(y)), depth=len(y))
    assert preorder(tree) == our_nodes[:, :2].tolist()


def test_numba_tree(script, data, our_nodes):
    example, printed = script("numba_tree.py")
    assert printed == "[(1, 7.5, 4), (-1, 0.0, 2), (-1, 0.0, 2)]\n"
    assert np.array_equal(example["grow"](fs.Splitter(data[0]), data[1]), our_nodes)


def test_c_tree(data, our_nodes, tmp_path):
    source = shutil.copytree(EXAMPLES / "c", tmp_path / "source")
    run("cmake", source, "-GNinja", f"-Dfastsplit_DIR={fs.get_cmake_dir()}", cwd=tmp_path)
    run("cmake", "--build", tmp_path)
    X, y = data
    printed = run(tmp_path / "tree", *map(str, X.shape), input=X.tobytes() + y.tobytes())
    assert np.array_equal(np.loadtxt(printed.splitlines()), our_nodes)
    assert run(tmp_path / "whole_tree").splitlines() == [
        "x[0] <= 65 is true for the first new row",
        "x[1] <= 5.5 is true for the first new row",
        "predicted 100 and 260",
    ]


def test_cython_stump(tmp_path):
    source = shutil.copytree(EXAMPLES / "cython", tmp_path / "source")
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=source)
    code = """if True:
        import numpy as np, stump
        x, y = np.arange(4.0), np.array([5.0, 1, 1, 1])
        print(stump.best_threshold(x[::-1], y), stump.best_threshold(x, x * 0))
        try:
            stump.best_threshold(x, x * np.nan)
        except ValueError as error:
            print(error)
    """
    found, refused = run(sys.executable, "-c", code, cwd=source).splitlines()
    assert found == "(2.5, 3.0) None"
    assert refused.startswith("y holds a value that is missing")


def test_boosting(script, data):
    example, printed = script("boosting.py")
    assert printed == "20 trees, training accuracy 1.00\n"
    X, y = data[0], data[1] > 0
    [tree], log_odds = example["boost"](X, y, n_rounds=1, max_depth=2)
    leaves = tree.apply(X)
    gradient, hessian = np.bincount(leaves, 0.5 - y), np.bincount(leaves) / 4
    assert log_odds == pytest.approx(-0.3 * (gradient / (hessian + 1))[leaves])


def test_gain_ratio_in_numba(script, data):
    example, printed = script("gain_ratio.py")
    assert [line[:11] for line in printed.splitlines()] == ["x[0] <= 3.5", "x[0] <= 7.5"]
    X, one_hot = data[0][:150], np.eye(3)[data[1][:150]]

    def ratio(left):
        counts = np.array([one_hot[left].sum(axis=0), one_hot[~left].sum(axis=0)])
        sizes = counts.sum(axis=1)
        if sizes.min() < 2:
            return 0
        return fs.information_gain(counts) / fs.impurity(sizes, "entropy")

    criterion = example["gain_ratio"](n_classes=3)
    split = fs.best_split(X, one_hot, criterion)
    best = max(ratio(left) for x in X.T for cut in x for left in (x <= cut, ~(x > cut)))
    assert split.gain == pytest.approx(best)
    assert ratio(split.goes_left(X)) == pytest.approx(best)
    assert fs.best_split(X, np.eye(3)[[0] * 150], criterion) is None


def test_line_search(script, data):
    example, printed = script("line_search.py")
    assert printed == "median error on new rows: 0.1\n"
    X, y = data[0], np.random.default_rng(0).exponential(size=3000)
    start, [tree] = example["boost"](X, y, n_rounds=1, learning_rate=1)
    for leaf in np.unique(leaves := tree.apply(X)):
        assert start + tree.nodes.value[leaf, 0] == pytest.approx(np.median(y[leaves == leaf]))


def test_hellinger_tree_in_numba(script):
    example, printed = script("hellinger_tree.py")
    assert printed.splitlines()[1].startswith("  x[0] <= 1.4")
    rng = np.random.default_rng(0)
    x, y = np.arange(500), rng.random(500) < np.linspace(0, 0.2, 500)
    left = np.c_[np.cumsum(~y) / (~y).sum(), np.cumsum(y) / y.sum()][:-1]
    distances = np.diff(np.sqrt(left)) ** 2 + np.diff(np.sqrt(1 - left)) ** 2
    split = fs.best_split(x, y, example["HELLINGER"])
    assert (split.threshold, split.gain) == pytest.approx(
        (distances.argmax() + 0.5, distances.max())
    )


def test_survival_forest_in_numba(script):
    example, printed = script("survival_forest.py")
    assert printed == "concordance on new rows: 0.7\n"
    X, times, events = example["make_data"](80)
    times = times.round(1)
    options = {"n_trees": 1, "bootstrap": False, "max_depth": 1, "max_features": None}
    grid, forest = example["survival_forest"](X, times, events, min_samples_leaf=1, **options)
    at_risk, dying = times[:, None] >= grid, (times[:, None] == grid) & events[:, None]

    def log_rank(left):
        n, d, share = at_risk.sum(0), dying.sum(0), at_risk[left].sum(0) / at_risk.sum(0)
        variance = (share * (1 - share) * d * (n - d) / np.maximum(n - 1, 1)).sum()
        return (dying[left].sum() - (share * d).sum()) ** 2 / variance if variance else 0

    [nodes] = [tree.nodes for tree in forest.trees]
    assert nodes.gain[0] == pytest.approx(max(log_rank(x <= cut) for x in X.T for cut in x))
    assert nodes.value[0] == pytest.approx(np.cumsum(dying.sum(0) / at_risk.sum(0)))
