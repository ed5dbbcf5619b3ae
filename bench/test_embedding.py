"""The engine in other people's code: a C program, boosting, FIGS, and a call on a few rows."""

import json
import runpy
import sys
import time
from unittest.mock import Mock

import c_example
import numpy as np
import pytest
from c_example import EXAMPLES
from cases import load
from sklearn.tree import DecisionTreeClassifier
from timing import best_time, best_times

import fastsplit as fs


def test_c_tree(results, c_program):
    X, y, _ = load("1e5")
    theirs = ours = np.inf
    for _ in range(9):
        seconds, printed = c_example.run(c_program, X, y)
        theirs = min(theirs, seconds)
        ours = min(ours, *best_times(lambda: fs.grow_tree(X, y, n_jobs=1), rounds=1))
    nodes = fs.grow_tree(X, y).nodes
    assert np.array_equal(printed, np.c_[nodes.feature, nodes.threshold, nodes.n_samples])
    name = f"the C example's tree ({1e3 * theirs:.0f} ms) over grow_tree, 1e5 by 20"
    results.figures.append((name, theirs / ours, "at most", 1.2))


def test_fifty_rows_of_a_million(results):
    X, y, _ = load("1e6")
    splitter, rows = fs.Splitter(X), np.random.default_rng(0).choice(len(y), 50, replace=False)
    few_X, few_y, stump = X[rows], y[rows], DecisionTreeClassifier(max_depth=1)
    ours, theirs = best_times(
        lambda: [splitter.best_split(y, rows=rows) for _ in range(20)],
        lambda: [stump.fit(few_X, few_y) for _ in range(20)],
        rounds=30,
    )
    assert splitter.best_split(y, rows=rows).gain == pytest.approx(
        stump.tree_.compute_feature_importances(normalize=False).sum()
    )
    name = f"Splitter on 50 rows of 1e6 ({1e6 * ours / 20:.1f} µs): speed-up over a stump"
    results.figures.append((name, theirs / ours, "at least", 25))


def exact_xgboost(X, y, n_rounds, **options):
    xgboost = pytest.importorskip("xgboost")
    settings = {"tree_method": "exact", "objective": "binary:logistic", "base_score": 0.5}
    return xgboost.train(
        settings | options | {"nthread": 1}, xgboost.DMatrix(X, y, nthread=1), n_rounds
    )


def xgboost_nodes(node, X, rows):
    """Each split node's rows, gain and mask of the rows that go left."""
    if "children" in node:
        feature = int(node["split"][1:])
        left = X[rows, feature] < np.float32(node["split_condition"])
        yield rows, node["gain"], left
        for child, side in zip(node["children"], (left, ~left), strict=True):
            yield from xgboost_nodes(child, X, rows[side])


def test_newton_splits_as_xgboost_does(results):
    """Node by node on XGBoost's own gradients, since two ensembles part at their first near tie."""
    X, y, _ = load("1e5")
    model, splitter = exact_xgboost(X, y, 10), fs.Splitter(X)
    same, errors, p = [], [], np.full(len(y), 0.5, np.float32)
    for index, dump in enumerate(model.get_dump(with_stats=True, dump_format="json")):
        targets = np.c_[p - y.astype(np.float32), p * (1 - p)]
        for rows, gain, left in xgboost_nodes(json.loads(dump), X, np.arange(len(y))):
            split = splitter.best_split(targets, fs.Newton(), rows=rows, min_weight_leaf=1.0)
            # XGBoost subtracts the parent's score from the children's, both in float32.
            size = split.gain - split.parent.impurity
            errors.append(abs(split.gain - gain) / size)
            same.append(np.array_equal(split.goes_left(X[rows]), left))
            if not same[-1]:
                g, h = np.array(
                    [targets[rows[s]].sum(axis=0, dtype=float) for s in (left, ~left)]
                ).T
                assert (g**2 / (h + 1)).sum() == pytest.approx(size, rel=1e-6)  # a tie
        p = model.inplace_predict(X, iteration_range=(0, index + 1))
    assert max(errors) < 1e-6
    name = (
        f"Newton's gain against XGBoost's, relative error ({sum(same)} of {len(same)} cuts equal)"
    )
    results.figures.append((name, max(errors), "at most", 1e-6))


@pytest.mark.parametrize("reg_alpha", [0.0, 5.0])
def test_newton_trees_are_xgboosts(reg_alpha):
    X, y, _ = load("1e5")
    model = exact_xgboost(X, y, 1, alpha=reg_alpha, eta=1)
    targets, criterion = np.c_[0.5 - y, np.full(len(y), 0.25)], fs.Newton(1.0, reg_alpha)
    tree = fs.grow_tree(X, targets, criterion, max_depth=6, min_weight_leaf=1.0)
    # A tie between two cuts may part a few rows.
    assert (
        np.isclose(
            tree.predict(X), model.inplace_predict(X, predict_type="margin"), atol=1e-5
        ).mean()
        > 0.999
    )


def test_python_around_a_tree(results):
    """Nothing is split, so nearly all of the time is Python's."""
    rng = np.random.default_rng(0)
    splitter, y = fs.Splitter(rng.random((100, 8))), rng.random((100, 2))
    options = {"rows": np.arange(50), "features": [1, 2, 5], "return_leaves": True, "max_depth": 0}
    seconds, (tree, _) = best_time(lambda: splitter.grow_tree(y, fs.Newton(), **options))
    assert tree.nodes.n_samples.tolist() == [50]
    results.figures.append(("Splitter.grow_tree's own microseconds", 1e6 * seconds, "at most", 50))


def test_boosting(results):
    X, y, _ = load("1e5")
    boost = runpy.run_path(EXAMPLES / "boosting.py")["boost"]
    models = []
    theirs, ours = best_times(
        lambda: models.append(exact_xgboost(X, y, 100)),
        lambda: models.append(boost(X, y, n_jobs=1)),
        rounds=1,
    )
    margins = models[0].inplace_predict(X, predict_type="margin"), models[1][1]
    their_loss, our_loss = (np.mean(np.logaddexp(0, m) - y * m) for m in margins)
    assert our_loss == pytest.approx(their_loss, rel=0.02)
    name = f"100 rounds of boosting, 1e5 by 20 ({ours:.2f} s): speed-up over XGBoost exact"
    results.figures.append((name, theirs / ours, "at least", 5))


def figs_on_splitter(figs):
    """FIGS from the module `figs`, with `Splitter` in place of its scikit-learn stumps."""

    class FastFIGS(figs.FIGSRegressor):
        def _construct_node_with_stump(
            self, X, y, idxs, tree_num, sample_weight, max_features, depth
        ):
            if not self.trees_:  # the first search of a fit
                self.splitter_ = fs.Splitter(X, n_jobs=1)

            def node(rows, summary, depth, **rule):
                return figs.Node(
                    idxs=rows,
                    value=summary.value,
                    impurity=summary.impurity,
                    tree_num=tree_num,
                    depth=depth,
                    **rule,
                )

            options = {"rows": idxs, "sample_weight": sample_weight}
            split = self.splitter_.best_split(y, "squared_error", n_jobs=1, **options)
            if split is None:
                return node(idxs, self.splitter_.leaf(y, "squared_error", **options), depth)
            parent = node(
                idxs,
                split.parent,
                depth,
                feature=split.feature,
                threshold=split.threshold,
                impurity_reduction=split.gain * split.parent.weight,
            )
            left = idxs & (X[:, split.feature] <= split.threshold)
            right = idxs & ~left
            parent.left_temp = node(left, split.left, depth + 1)
            parent.right_temp = node(right, split.right, depth + 1)
            return parent

    return FastFIGS


def fit_figs(cls, X, y):
    """The model's rules, its predictions, and the seconds that it spent in split search."""
    seconds = []

    class Timed(cls):
        def _construct_node_with_stump(self, **arguments):
            start = time.perf_counter()
            node = super()._construct_node_with_stump(**arguments)
            seconds.append(time.perf_counter() - start)
            return node

    def rules(node):
        return (
            [(node.feature, node.threshold), *rules(node.left), *rules(node.right)]
            if node.left
            else []
        )

    model = Timed(max_rules=20).fit(X, y)
    return (
        np.array([rule for tree in model.trees_ for rule in rules(tree)]),
        model.predict(X),
        sum(seconds),
    )


@pytest.mark.parametrize("n_rows", [1000, 20_000])
def test_figs(results, n_rows, monkeypatch):
    # This part of imodels cannot be imported beside scikit-learn 1.10, and FIGS does not use it.
    monkeypatch.setitem(sys.modules, "imodels.util.automl", Mock())
    figs = pytest.importorskip("imodels.tree.figs")
    X, y, _ = load("regression")
    X, y = X[:n_rows], y[:n_rows]
    their_rules, their_predictions, theirs = fit_figs(figs.FIGSRegressor, X, y)
    rules, predictions, ours = fit_figs(figs_on_splitter(figs), X, y)
    assert rules == pytest.approx(their_rules, rel=1e-6)  # our midpoints are rounded to float32
    assert predictions == pytest.approx(their_predictions)
    name = f"FIGS, 20 rules on {n_rows:,} rows ({1e3 * ours:.0f} ms): speed-up of its split search"
    results.figures.append((name, theirs / ours, "at least", 15))
