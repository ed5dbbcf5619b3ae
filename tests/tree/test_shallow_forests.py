"""Many small trees are tested a block at a time, and give what walking each one does."""

import numpy as np
import pandas as pd
import pytest
from engines import ISAS, engine

import fastsplit as fs
from fastsplit.estimators import ExactGradientBoostingClassifier


def table(rng, n, as_frame):
    X = rng.normal(size=(n, 5))
    X[:, 1] = X[:, 1].round()
    for odd in np.nan, np.inf, -np.inf, -0.0:
        X[rng.random(X.shape) < 0.04] = odd
    if not as_frame:
        return X.astype(rng.choice([np.float32, np.float64]), order=rng.choice(["C", "F"]))
    text = pd.Series(rng.integers(12, size=n)).map("l{}".format).mask(rng.random(n) < 0.1)
    return pd.DataFrame(X).rename(columns=str).assign(text=text, count=rng.integers(-9, 9, n))


def on_thresholds(rng, X, trees):
    """Cells on a threshold, or one step from it."""
    X = np.array(X, float)
    for j in range(X.shape[1]):
        cuts = np.concatenate([tree.nodes.threshold[tree.nodes.feature == j] for tree in trees])
        cuts = rng.choice(cuts, len(X))
        X[:, j] = np.nextafter(
            cuts, rng.choice([-np.inf, np.inf], len(X)), where=rng.random(len(X)) < 0.6, out=cuts
        )
    return X


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("depth", [1, 6, 8])
def test_a_forest(as_frame, n_classes, depth):
    rng = np.random.default_rng(depth + n_classes)
    X = table(rng, 1500, as_frame)
    y = rng.integers(n_classes, size=len(X)) if n_classes else rng.normal(size=len(X))
    criterion = "gini" if n_classes else "squared_error"
    forest = fs.grow_forest(
        X, y, criterion, n_trees=43, max_depth=depth, max_features=1, random_state=0
    )
    assert forest._runs[0][-1].is_shallow()
    for new in (
        table(rng, 601, as_frame),
        X[:50] if as_frame else on_thresholds(rng, X, forest.trees),
    ):
        wanted = sum(tree.nodes.value[tree.apply(new)] for tree in forest.trees) / 43
        few = forest.predict_proba(new[:7]) if n_classes else forest.predict(new[:7])[:, None]
        np.testing.assert_array_equal(few, wanted[:7])
        for isa in ISAS:
            with engine(isa):
                found = forest.predict_proba(new) if n_classes else forest.predict(new)[:, None]
            np.testing.assert_array_equal(found, wanted)


def test_a_booster_of_several_classes_on_threads():
    rng = np.random.default_rng(0)
    X = table(rng, 2000, True)
    model = ExactGradientBoostingClassifier(max_iter=19, n_jobs=2)
    model.fit(X, rng.integers(3, size=len(X)))
    assert model.booster_._runs[0][-1].is_shallow()
    new = table(rng, 20_000, True)
    *_, wanted = model.staged_decision_function(new)
    np.testing.assert_array_equal(model.decision_function(new), wanted)
    np.testing.assert_array_equal(model.decision_function(new[:5]), wanted[:5])
