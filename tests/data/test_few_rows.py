"""A few rows are read cell by cell, and must mean what they do when read as columns."""

import datetime as dt
import random
import subprocess
import sys
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastsplit as fs
from fastsplit import estimators
from fastsplit._data import features
from fastsplit._data.reader import read

DAY = dt.datetime(2031, 3, 28)
FITTED = {
    "real": [0.1, 0.3, -2.5, 7.0, np.inf, np.nan],
    "narrow": np.float32([0.1, 0.3, 1.7]).tolist(),
    "whole": [0, 1, 2, 3, 40],
    "huge": [5, 2**53 - 1, 2**53, 2**53 + 1, 2**53 + 2, 2**62 + 1],
    "flag": [False, True],
    "exact": [Decimal("0.1"), Decimal(2), Decimal("2.5")],
    "text": ["a", "b", "c", "1", "(0, 2]", None],
    "code": [0, 1, 2, 2**53 + 1],
    "tenth": [0.1, 0.3, 2.0],
    "mixed": [1, 2, "3+", "a"],
    "size": ["small", "medium", "large"],
    "thin": [f"t{i}" for i in range(300)],
    "when": [DAY + dt.timedelta(days) for days in range(3)],
    "holiday": [DAY + dt.timedelta(days) for days in range(3)],
}
TYPES = {
    "narrow": "float32",
    "size": pd.CategoricalDtype(FITTED["size"], ordered=True),
    **dict.fromkeys(["code", "tenth", "mixed", "holiday"], "category"),
}
ODD = [
    *(None, np.nan, pd.NA, pd.NaT, np.float32("nan"), Decimal("nan"), np.datetime64("NaT", "s")),
    *(True, False, np.True_, 0, -0.0, 1, 1.0, 2, 0.1, -np.inf, 1e300, Decimal(1), 1j),
    *(2**53 - 1, 2**53 + 1, float(2**53), -(2**53) - 1, 2**64, 10**30, np.uint64(2**63 + 1)),
    *(np.int8(2), np.float16(0.3), np.float32(0.1), np.float64(0.3), np.longdouble(0.1)),
    *("", "new", "1", "2", "0.1", "nan", "a", "(0.0, 2.0]", np.str_("b"), b"a", pd.Interval(0, 2)),
    *(DAY, DAY.date(), DAY.replace(tzinfo=dt.UTC), dt.timedelta(1), np.timedelta64(1, "s"), [1]),
]


@pytest.fixture(scope="module")
def table():
    rng = random.Random(0)
    X = pd.DataFrame({name: rng.choices(own, k=900) for name, own in FITTED.items()}).astype(TYPES)
    return X, [rng.random() + int(level[1:]) % 2 for level in X["thin"]]


@pytest.fixture(scope="module")
def forest(table):
    """One that looks at every column of nearly every row."""
    forest = fs.grow_forest(
        *table, n_trees=12, criterion="squared_error", max_features=2, random_state=0
    )
    schema = forest.trees[0]._schema
    assert schema.feature(list(FITTED).index("thin")).scores is not None
    assert len({j for tree in forest.trees for j in tree._used_features}) == len(FITTED)
    return forest


def outcome(model, X):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = model.predict(X).tolist()
        except (TypeError, ValueError) as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught]


def by_columns(X):
    source = read(X)
    source.cell = None
    return source


def awkward_columns(rng):
    n_rows = rng.choice([1, 1, 2, 3, 5])
    columns = {name: rng.choices(own, k=n_rows) for name, own in FITTED.items()}
    for name in rng.sample(list(FITTED), rng.choice([0, 1, 1, 2])):
        odd, share = rng.choice(ODD), rng.choice([0.5, 1])
        columns[name] = [odd if rng.random() < share else cell for cell in columns[name]]
    if rng.random() < 0.3:
        columns = dict(rng.sample([*columns.items(), ("extra", [0] * n_rows)], len(columns) + 1))
    return columns


def as_records(columns, rng):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if rng.random() < 0.2:
        del rows[0][rng.choice(list(columns))]
    return rows if len(rows) > 1 or rng.random() < 0.5 else rows[0]


def as_objects(columns, rng):
    return np.column_stack([np.fromiter(own, object) for own in columns.values()])


def as_lists(columns, rng):
    return {name: np.fromiter(own, object) for name, own in columns.items()}


def as_pandas(columns, rng):
    def series(own):
        plain = pd.Series(np.fromiter(own, object))
        try:
            return rng.choice(
                [
                    lambda: plain,
                    plain.infer_objects,
                    plain.convert_dtypes,
                    lambda: plain.convert_dtypes(dtype_backend="pyarrow"),
                    lambda: plain.astype("category").cat.add_categories(["unused", -77]),
                    lambda: plain.astype("category").cat.as_ordered(),
                ]
            )()
        except TypeError, ValueError, OverflowError, NotImplementedError:
            return plain

    return pd.DataFrame({name: series(own) for name, own in columns.items()})


def as_arrow(columns, rng):
    def array(own):
        try:
            values = pa.array(own)
            return values.dictionary_encode() if rng.random() < 0.3 else values
        except TypeError, ValueError, OverflowError, NotImplementedError:
            return pa.nulls(len(own), rng.choice([pa.null(), pa.string(), pa.list_(pa.int8())]))

    return pa.table({name: array(own) for name, own in columns.items()})


def as_polars(columns, rng):
    frame = pl.from_arrow(as_arrow(columns, rng))
    if frame.schema.get("size") == pl.String:
        return frame.cast(
            {"size": pl.Enum(["unused", *frame["size"].drop_nulls().unique().sort()])}
        )
    return frame


@pytest.mark.parametrize(
    ("hold", "n_tries"),
    [
        (as_records, 300),
        (as_objects, 60),
        (as_lists, 40),
        (as_pandas, 60),
        (as_arrow, 50),
        (as_polars, 40),
    ],
)
def test_cells_mean_what_their_columns_do(forest, hold, n_tries):
    rng, n_refused = random.Random(1), 0
    for _ in range(n_tries):
        X = hold(awkward_columns(rng), rng)
        assert read(X).cell
        expected = outcome(forest, by_columns(X))
        assert outcome(forest, X) == expected, X
        n_refused += isinstance(expected[0], tuple)
    assert 0 < n_refused < 0.7 * n_tries


@pytest.mark.parametrize("name", FITTED)
def test_every_odd_cell_in_every_column(table, name):
    tree = fs.grow_tree(table[0][[name]], table[1], criterion="squared_error")
    assert tree.n_nodes > 1
    for cell in [*ODD, *FITTED[name][:6]]:
        for rows in ({name: cell}, [{name: cell}, {name: FITTED[name][1]}, {}]):
            assert outcome(tree, rows) == outcome(tree, by_columns(rows)), rows


def test_a_few_unseen_rows_still_warn(forest, table):
    with pytest.warns(UserWarning, match="'text'.*not seen at fit in 4 of 4 rows"):
        forest.predict(table[0][:4].assign(text="new"))


@pytest.mark.parametrize(
    "kind",
    [
        estimators.DecisionTreeRegressor,
        estimators.RandomForestRegressor,
        estimators.ExactGradientBoostingRegressor,
    ],
)
def test_plain_rows_need_no_column_and_agree_with_the_batch(table, kind, monkeypatch):
    X = table[0].drop(columns=["huge", "exact", "code", "mixed", "when", "holiday"])
    model = kind(random_state=0).fit(X, table[1])
    expected = model.predict(X)
    monkeypatch.delattr(features.Feature, "encode")
    for i in range(10):
        row = X[i : i + 1]
        [record] = row.to_dict("records")
        for given in (row, record, [record], pl.from_pandas(row), pa.table(row)):
            assert model.predict(given) == expected[i]


MANY = [f"level {i}" for i in range(5000)]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("n_rows", [1, 30])
def test_only_the_levels_that_the_rows_use_are_read(ordered, n_rows, monkeypatch):
    X = pd.DataFrame({"x": pd.Categorical([*MANY[:30], None] * 40, MANY, ordered=ordered)})
    y = np.tile(np.arange(31) % 3, 40)
    tree, rows = fs.grow_tree(X, y), X[31 - n_rows : 31]
    sizes, find = [0], features.Feature.find
    monkeypatch.setattr(
        features.Feature, "find", lambda self, own: sizes.append(len(own)) or find(self, own)
    )
    for given in (rows, pa.table(rows), pl.from_pandas(rows).cast(pl.String).cast(pl.Enum(MANY))):
        assert tree.predict(given).tolist() == y[31 - n_rows : 31].tolist()
        assert tree.predict(by_columns(given)).tolist() == y[31 - n_rows : 31].tolist()
    assert max(sizes) <= n_rows


@pytest.mark.parametrize("frame", [pa.table, pl.from_arrow])
def test_a_date_that_python_cannot_hold_is_refused_like_any_date(frame):
    tree = fs.grow_tree({"x": [0, 1]}, [0, 1])
    with pytest.raises(TypeError, match="'x' of X holds times, but held numbers"):
        tree.predict(frame(pa.table({"x": pa.array([2**30], pa.date32())})))


def test_a_first_row_waits_for_no_library(tmp_path):
    fs.grow_tree({"x": ["a", "b"], "z": [0, 1]}, [0, 1]).save(tmp_path / "tree")
    script = """
import sys, fastsplit, polars
tree = fastsplit.load(sys.argv[1])
assert tree.predict(polars.DataFrame({"x": ["b"], "z": [1]})) == 1
assert not {"narwhals", "pandas", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "tree"], check=True)
