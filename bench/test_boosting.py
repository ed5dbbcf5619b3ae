"""Boosting beside the fastest binned peer: 31 leaves, lambda 1, and no early stopping."""

from importlib import import_module
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest
from cases import load, short_name
from report import against
from sklearn.datasets import make_classification
from timing import best_times

CASES = ["cancer", "1e5"]
LARGE_CASES = ["1e6", "float64", "1,000 columns", "frame with text"]
TARGETS = {None: (1.5, 0.9, 2.5), 255: (2, 1.2, 4)}  # the mean's least, any set's, and the goal
REAL_RATIOS = {max_bins: [] for max_bins in TARGETS}


def contests(case):
    return [("boosting", "all")]


def data_for(case):
    if case == "1,000 columns":
        X, y = make_classification(10_000, 1000, n_informative=10, flip_y=0.05, random_state=0)
        return X.astype(np.float32), y
    if case != "frame with text":
        return load(case)[:2]
    X, y, _ = load("1e5")
    frame = pd.DataFrame(X).rename(columns=str)
    for name, scale in ("0", 1), ("1", 2), ("2", 4), ("3", 8):
        frame[name] = (scale * frame[name]).round().map("level {}".format).astype("category")
    return frame, y


def models_for(y, n_jobs=1):
    kind = "Regressor" if y.dtype.kind == "f" else "Classifier"
    n = 20 if kind == "Classifier" and len(np.unique(y)) > 2 else 100
    plain = {"max_iter": n, "l2_regularization": 1.0, "early_stopping": False}
    theirs = {"n_estimators": n, "reg_lambda": 1, "learning_rate": 0.1, "n_jobs": 1}
    leafwise = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    ours = getattr(import_module("fastsplit.estimators"), f"ExactGradientBoosting{kind}")
    peers = {
        "scikit-learn": ("sklearn.ensemble", "HistGradientBoosting", plain),
        "LightGBM": ("lightgbm", "LGBM", theirs | {"verbose": -1}),
        "XGBoost": ("xgboost", "XGB", theirs | leafwise | {"enable_categorical": True}),
    }
    return {bins: ours(max_bins=bins, n_jobs=n_jobs, **plain) for bins in TARGETS} | {
        name: getattr(import_module(module), start + kind)(**options)
        for name, (module, start, options) in peers.items()
        if find_spec(module)
    }


def test_boosting(results, case, criterion, contender):
    X, y = data_for(case)
    models = models_for(y) | {"two": models_for(y, 2)[None]}
    fits = {name: lambda model=model: model.fit(X, y) for name, model in models.items()}
    seconds = dict(zip(fits, best_times(*fits.values(), rounds=1), strict=True))
    peer = min(seconds.keys() - {*TARGETS, "two"}, key=seconds.get)
    names = [*TARGETS, "two", peer]
    again = best_times(*map(fits.get, names), rounds=min(int(4 / seconds[peer]), 3))
    seconds |= {name: min(seconds[name], own) for name, own in zip(names, again, strict=True)}
    assert models["two"].booster_ == models[None].booster_
    assert models[None].score(X, y) == pytest.approx(models[peer].score(X, y), abs=0.03)

    rows = results.tables["boosting"]
    row = {"Case": short_name(case), "ms": f"{1e3 * seconds[None]:.0f}", "Fastest peer": peer}
    mean, missed = {"Case": "real, geometric mean"}, []
    for max_bins, heading in (None, "Exact"), (255, "255 bins"):
        row[heading] = f"{(ratio := seconds[peer] / seconds[max_bins]):.2f}"
        if case.endswith(".npz"):
            REAL_RATIOS[max_bins].append(ratio)
            mean[heading] = f"{(average := geometric_mean(REAL_RATIOS[max_bins])):.2f}"
            must, least, goal = TARGETS[max_bins]
            missed.append((against(ratio, least), against(average, must, goal)))
    if case.endswith(".npz"):
        results.boosting[load(case).criteria[0]].append(seconds[peer] / seconds[None])
    row["Two threads over one"] = f"{seconds[None] / seconds['two']:.2f}"
    rows[row["Case"]] = row | {"Must / goal": ", ".join(own for own, _ in missed)}
    if missed:
        rows.pop(mean["Case"], None)
        rows[mean["Case"]] = mean | {"Must / goal": ", ".join(own for _, own in missed)}
