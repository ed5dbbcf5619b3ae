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
