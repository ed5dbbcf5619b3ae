"""Models to export, with rows to try them on. onnx's evaluator and onnxruntime get the same."""

from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
from onnx.helper import tensor_dtype_to_np_dtype

import fastsplit as fs
from fastsplit import estimators
from fastsplit.estimators import ExactGradientBoostingClassifier as BoostedClassifier
from fastsplit.estimators import ExactGradientBoostingRegressor as BoostedRegressor

N = 120
CASES = {}  # each takes a generator, and gives a model and a table


def case(function):
    CASES[function.__name__] = function
    return function


def as_input(column, dtype):
    """What the manual tells a user to pass."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_time = column.cat.categories.dtype.kind in "mM"
        column = column.astype(column.cat.categories.dtype if is_time else object)
    if column.dtype.kind in "mM":
        return column.to_numpy(f"{column.dtype.kind}8[{column.dt.unit}]").view(np.int64)
    gap = {"O": "", "f": np.nan, "i": -(2**63), "u": 2**64 - 1}[dtype.kind]
    cells = [gap if pd.isna(cell) else cell for cell in column.astype(object)]
    return np.array(list(map(str, cells)) if dtype.kind == "O" else cells, dtype)


def feeds(proto, X):
    if not isinstance(X, pd.DataFrame):
        return {"X": np.asarray(X, np.float64)}
    return {
        given.name: as_input(
            X.rename(columns=str)[given.name],
            tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type),
        )
        for given in proto.graph.input
    }


def expected(model, X):
    """The outputs, in order."""
    if getattr(model, "classes", getattr(model, "classes_", None)) is None:
        return [model.predict(X)]
    shares = model.predict_proba(X)
    return [model.predict(X), *(shares if isinstance(shares, list) else [shares])]


def leaf_numbers(tree):
    return tree.with_values(np.arange(tree.n_nodes))


def with_gaps(rng, column, share=0.2):
    return pd.Series(column).mask(rng.random(len(column)) < share)


def mixed_table(rng):
    X = pd.DataFrame(
        {
            "age": with_gaps(rng, rng.normal(size=N)),
            "city": with_gaps(rng, rng.choice(["Lyon", "Köln", "東京", "a,b"], N)),
            "size": pd.Categorical.from_codes(rng.integers(-1, 3, N), ["S", "M", "L"], True),
            "member": rng.random(N) < 0.5,
            "constant": "same",
        }
    )
    signal = X.age.fillna(1) + (X.city == "Köln") + X["size"].cat.codes / 2 + X.member
    return X, signal.to_numpy() + rng.normal(size=N) / 3


@case
def rows_beside_thresholds(rng):
    X = np.column_stack([2**24 + rng.permutation(N), 1 + rng.permutation(N) * 2.0**-52])
    tree = fs.grow_tree(X, rng.normal(size=N), "squared_error")
    inner = np.flatnonzero(tree.nodes.left >= 0)
    through = tree.decision_path(X)
    row_at = {node: row for row in range(N) for node in through[row].tolist()}
    rows = [X]
    for toward in -np.inf, None, np.inf:
        rows.append(near := X[[row_at[node] for node in inner]])
        cuts = tree.nodes.threshold[inner]
        cuts = cuts if toward is None else np.nextafter(cuts, toward)
        near[np.arange(len(inner)), tree.nodes.feature[inner]] = cuts
    return leaf_numbers(tree), np.vstack(rows)


@case
def five_hundred_trees_near_a_million(rng):
    X, y = rng.normal(size=(40, 3)), 1e6 + rng.normal(size=40)
    return fs.grow_forest(X, y, "squared_error", n_trees=500, max_depth=2, random_state=0), X


@case
def missing_and_infinite(rng):
    X = rng.normal(size=(N, 3))
    X[rng.random(X.shape) < 0.2] = np.nan
    X[:10, 0], X[10:20, 1], X[20:30, 1] = np.inf, -np.inf, np.inf
    tree = fs.grow_tree(X, 9 * np.isnan(X[:, 0]) + rng.normal(size=N), "squared_error")
    assert tree.threshold(0) == np.inf
    assert set(tree.nodes.missing_left[tree.nodes.left >= 0]) == {False, True}
    return leaf_numbers(tree), np.vstack([X, rng.permuted(X, axis=0)])


@case
def forty_levels_odd_against_even(rng):
    codes = np.arange(4000) % 40
    X = pd.DataFrame({"shop": [f"shop {code}" for code in codes]})
    tree = fs.grow_tree(X, codes % 2)
    assert tree.n_leaves == 2
    return tree, pd.DataFrame({"shop": [*X.shop[:40], "unseen", None]})


@case
def sets_within_sets(rng):
    X = pd.DataFrame({name: with_gaps(rng, rng.choice(list("abcdefg"), N)) for name in "pqr"})
    trees = fs.grow_forest(X, rng.normal(size=N), "squared_error", n_trees=4, random_state=0).trees
    return fs.Forest(map(leaf_numbers, trees)), pd.concat([X, X.replace("c", "unseen")])


@case
def scored_levels(rng):
    codes = rng.integers(0, 150, 600)
    X = pd.DataFrame({"zip": with_gaps(rng, [f"z{code}" for code in codes], 0.05)})
    y = codes % 5 + rng.normal(size=600) / 9
    forest = fs.grow_forest(X, y, "squared_error", n_trees=3, max_depth=5, random_state=0)
    assert forest.trees[0]._schema.feature(0).scores is not None
    return forest, pd.DataFrame({"zip": [*(f"z{code}" for code in range(160)), None]})


@case
def two_class_forest(rng):
    X, y = rng.integers(0, 3, (N, 3)), rng.random(N) < 0.5
    return fs.grow_forest(X, y, n_trees=6, random_state=0), X


@case
def tied_shares(rng):
    """Each class gets the same shares in another order, so only rounding parts their sums."""
    X = np.arange(30)[:, None]
    tree = fs.grow_tree(X, np.arange(30) % 3)
    tables = rng.dirichlet([1, 1, 1], (4, tree.n_nodes))
    forest = fs.Forest(tree.with_values(np.roll(own, k, 1)) for k in range(3) for own in tables)
    assert np.ptp(forest.predict_proba(X)) < 1e-14
    assert len(set(forest.predict(X))) > 1
    return forest, X


def booster_of_single_leaves(n_first, rng):
    X, y = np.zeros((10, 2)), np.where(np.arange(10) < n_first, "no", "yes")
    return BoostedClassifier(max_iter=3).fit(X, y), X


for n_first in 3, 5, 7:
    CASES[f"booster_of_single_leaves_{n_first}"] = partial(booster_of_single_leaves, n_first)


@case
def lone_leaves_among_trees(rng):
    X, y = mixed_table(rng)
    trees = [fs.grow_tree(X, own, "squared_error") for own in (y, y * 0 + 7, -y / 2, y * 0 - 2)]
    return fs.Forest(trees), X


@case
def frame_with_no_split_and_one_class(rng):
    X = pd.DataFrame({"city": ["a", "b"], "empty": pd.Categorical([None, None])})
    return fs.grow_tree(X, ["only", "only"]), X


@case
def booster_of_one_class(rng):
    X = rng.normal(size=(9, 2))
    return BoostedClassifier(max_iter=2).fit(X, [4] * 9), X


def estimator(name, rng):
    X, y = mixed_table(rng)
    model = getattr(estimators, name)(random_state=0)
    sizes = {"n_estimators": 4, "max_iter": 4}
    model.set_params(**{key: sizes[key] for key in sizes.keys() & model.get_params().keys()})
    if name.endswith("Classifier"):
        y = np.array(["low", "mid", "high"])[np.digitize(y, [0.5, 1.5])]
    return model.fit(X, y), pd.concat([X, X[:20].replace("Lyon", "Oslo")])


for name in estimators.__all__:
    CASES[name] = partial(estimator, name)


@case
def logit_link(rng):
    X, y = mixed_table(rng)
    return BoostedClassifier(max_iter=5, learning_rate=1).fit(X, y > 1).booster_, X


@case
def log_link(rng):
    X, y = mixed_table(rng)
    return BoostedRegressor(loss="poisson", max_iter=5, max_bins=8).fit(X, np.exp(y)), X


@case
def several_numeric_targets(rng):
    X, y = mixed_table(rng)
    return fs.grow_forest(X, np.column_stack([y, y**2]), "squared_error", n_trees=3), X


@case
def one_target_as_a_column(rng):
    X, y = mixed_table(rng)
    return fs.grow_tree(X, y[:, None], "squared_error"), X


@case
def several_class_targets(rng):
    X, y = mixed_table(rng)
    labels = np.column_stack([10 * (y > 1), np.digitize(y, [0, 1, 2])])
    return estimators.RandomForestClassifier(3, random_state=0).fit(X, labels), X


@case
def array_with_categories(rng):
    X = np.column_stack([rng.normal(size=N), with_gaps(rng, rng.integers(-2, 5, N) / 10)])
    tree = fs.grow_tree(X, rng.integers(0, 3, N), categorical_features=[1])
    return tree, np.vstack([X, X.astype(np.float32), [[0, 77], [0, -0.0]]])


@case
def names_like_the_graphs_own(rng):
    names = ["label", "probabilities", "v0", "v3", "X", "two words"]
    X = pd.DataFrame(rng.normal(size=(N, 6)), columns=names)
    return fs.grow_tree(X, rng.integers(0, 2, N)), X


@case
def frame_with_numbers_for_names(rng):
    X = pd.DataFrame({5: rng.normal(size=N), 2: rng.choice(["a", "b"], N)})
    return fs.grow_tree(X, rng.integers(0, 2, N)), X


@case
def warm_start_on_other_levels(rng):
    tables = [pd.DataFrame({"city": rng.choice(list(own), N)}) for own in ("abcd", "cdefg")]
    model = estimators.RandomForestRegressor(warm_start=True, random_state=0)
    for n_trees, X in zip((2, 4), tables, strict=True):
        model.set_params(n_estimators=n_trees).fit(X, rng.normal(size=N))
    return model, pd.concat(tables)


def moments(rng, n_distinct=N):
    return with_gaps(rng, (17 * 10**17 + rng.integers(0, n_distinct, N)).view("M8[ns]"))


def spread(rng):
    """Neighbours, and gaps that are a little wider than those between doubles."""
    return rng.choice([1, 200, 700, 3000], N).cumsum()


COLUMNS = {
    "int64": lambda rng: 2**60 + spread(rng),
    "negative_int64": lambda rng: -(2**63) + np.append([0], spread(rng)[1:]),
    "small_and_large_int64": lambda rng: spread(rng) + rng.choice([0, 2**55], N),
    "uint64": lambda rng: 2**63 - 30_000 + spread(rng).astype(np.uint64),
    "nullable_int64": lambda rng: with_gaps(rng, pd.array(2**60 + spread(rng))),
    "nullable_uint64": lambda rng: with_gaps(rng, pd.array(2**63 + spread(rng).astype(np.uint64))),
    "float32": lambda rng: rng.normal(size=N).astype(np.float32),
    "prices": lambda rng: with_gaps(rng, [Decimal(int(n)) / 100 for n in spread(rng)]),
    "nanoseconds": moments,
    "zoned_times": lambda rng: moments(rng).dt.tz_localize("Asia/Tokyo"),
    "durations": lambda rng: with_gaps(rng, (spread(rng) - 9000).view("m8[ms]")),
    "ordered_levels": lambda rng: pd.Categorical.from_codes(
        rng.integers(-1, 5, N), [5, 3, 9, 1, 2], True
    ),
    "levels_of_times": lambda rng: moments(rng, 6).astype("category"),
    "levels_of_large_integers": lambda rng: pd.Categorical(2**60 + rng.integers(0, 6, N)),
    "levels_past_int64": lambda rng: pd.Categorical(2**63 + rng.integers(0, 6, N, np.uint64)),
    "levels_of_intervals": lambda rng: pd.cut(rng.random(N), 5),
}


def column_of(kind, splitter, rng):
    """Each tree leaves some rows out, and those must agree too."""
    X = pd.DataFrame({"column": COLUMNS[kind](rng)})
    model = splitter(3, bootstrap=True, random_state=0)
    return model.fit(X, rng.normal(size=N) + 3 * X.column.isna()), X


for kind in COLUMNS:
    CASES[kind] = partial(column_of, kind, estimators.RandomForestRegressor)
    CASES[f"{kind}_cut_at_random"] = partial(column_of, kind, estimators.ExtraTreesRegressor)


@case
def boosted_large_integers(rng):
    X = pd.DataFrame({kind: COLUMNS[kind](rng) for kind in ("int64", "nullable_int64")})
    return BoostedRegressor(max_iter=3, min_samples_leaf=1).fit(X, rng.normal(size=N)), X


def make(name):
    return CASES[name](np.random.default_rng(0))
