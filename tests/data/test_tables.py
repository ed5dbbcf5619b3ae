"""Data frames, and NumPy arrays of things other than plain numbers."""

import datetime as dt
import io
import pickle
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

import fastsplit as fs

Y = [0, 1, 0, 1]  # each column below is: low, high, missing, high
NOON = dt.datetime(2024, 3, 1, 12)
SECOND = dt.timedelta(seconds=1)
TOKYO = ZoneInfo("Asia/Tokyo")


def cells(low, high):
    return [low, high, None, high]


def everywhere(values, pandas_type, polars_type, arrow_type):
    return [
        pd.Series(values, dtype=pandas_type),
        pd.Series(values, dtype=pd.ArrowDtype(arrow_type)),
        pl.Series(values, dtype=polars_type),
        pa.array(values, arrow_type),
        pa.chunked_array([values[:1], values[1:]], arrow_type),
        values,
    ]


COLUMNS = {
    "x[0] <= 2.5": [
        *everywhere(cells(2, 3), "Int8", pl.Int8, pa.int8()),
        *everywhere(cells(2.0, 3.0), "Float32", pl.Float32, pa.float32()),
        pl.Series([2.0, 3.0, np.nan, 3.0]),
        pl.Series(cells(2, 3), dtype=pl.Int128),
        np.ma.array([2, 3, 99, 3], mask=[0, 0, 1, 0]),
        [2, np.float32(3), pd.NA, 3],
        pd.array(cells(2, 3), "Int64"),
        pd.Index(cells(2.0, 3.0), dtype=float),
    ],
    "x[0] <= 0.5": everywhere(cells(False, True), "boolean", pl.Boolean, pa.bool_()),
    f"x[0] <= {2**60}": everywhere(cells(2**60, 2**60 + 1), "Int64", pl.Int64, pa.int64()),
    f"x[0] <= {2**64 - 2}": everywhere(
        cells(2**64 - 2, 2**64 - 1), "UInt64", pl.UInt64, pa.uint64()
    ),
    "x[0] <= 1.000000000000000000015": everywhere(
        cells(Decimal("1.00000000000000000001"), Decimal("1.00000000000000000002")),
        object,
        pl.Decimal(30, 20),
        pa.decimal128(30, 20),
    ),
    "x[0] in {02134}": [
        *everywhere(cells("02134", "2134"), "string", pl.String, pa.string()),
        pd.Series(cells("02134", "2134"), dtype=pd.CategoricalDtype(["unused", "2134", "02134"])),
        pl.Series(cells("02134", "2134"), dtype=pl.Categorical),
        pa.array(cells("02134", "2134")).dictionary_encode(null_encoding="encode"),
        pa.array(cells("02134", "2134"), pa.string_view()),
        np.array(cells("02134", "2134"), np.dtypes.StringDType(na_object=None)),
        np.ma.array(["02134", "2134", "", "2134"], mask=[0, 0, 1, 0]),
    ],
    "x[0] <= small": [
        pd.Series(cells("small", "large"), dtype=pd.CategoricalDtype(["small", "large"], True)),
        pd.Categorical(cells("small", "large"), ["small", "large"], ordered=True),
        pl.Series(cells("small", "large"), dtype=pl.Enum(["small", "large"])),
        pa.DictionaryArray.from_arrays(cells(0, 1), ["small", "large"], ordered=True),
    ],
    "x[0] <= 2024-03-01": everywhere(
        cells(dt.date(2024, 2, 29), dt.date(2024, 3, 2)), object, pl.Date, pa.date32()
    ),
    "x[0] <= 2024-03-01T12:00:00.500": [
        *everywhere(cells(NOON, NOON + SECOND), "M8[ns]", pl.Datetime("ms"), pa.timestamp("us")),
        np.array(cells(NOON, NOON + SECOND), "M8[ms]"),
    ],
    "x[0] <= 2024-03-01 12:00:01+09:00": everywhere(
        cells(NOON.replace(tzinfo=TOKYO), NOON.replace(tzinfo=TOKYO) + 2 * SECOND),
        "datetime64[ns, Asia/Tokyo]",
        pl.Datetime("us", "Asia/Tokyo"),
        pa.timestamp("s", "Asia/Tokyo"),
    ),
    "x[0] <= 0:00:02": everywhere(
        cells(SECOND, 3 * SECOND), "m8[ns]", pl.Duration("ms"), pa.duration("s")
    ),
}


@pytest.mark.parametrize("rule", COLUMNS)
def test_every_form_of_a_column_gives_one_rule_and_predicts_on_every_other(rule, tmp_path):
    for column in COLUMNS[rule]:
        split, tree = fs.best_split(column, Y), fs.grow_tree(column, Y)
        assert str(split) == f"{rule} (gini gain 0.5; 2 left, 2 right)"
        assert pickle.loads(pickle.dumps(split)) == split == fs.Splitter(column).best_split(Y)
        assert fs.Splitter(column).partition(split)[0].tolist() == [0, 2]
        tree.save(tmp_path / "tree")
        tree = fs.Tree.load(tmp_path / "tree")
        assert tree.condition(0) == f"{rule} or missing"
        for other in COLUMNS[rule]:
            assert split.goes_left(other).tolist() == [True, False, True, False]
            assert tree.predict(other).tolist() == Y
        assert tree.predict([None]).tolist() == [0]


CSV = """\
size,colour,count,day,label
1.5,red,3,2024-01-05,a
2.5,,1,2024-02-01,b
,blue,4,,b
0.5,green,,2024-01-20,a
3.5,red,9,2024-03-01,c
1.0,blue,2,2024-01-01,b
2.0,green,7,2024-02-11,c
"""


def read_everywhere():
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    frames = (
        pd.read_csv(io.StringIO(CSV)),
        pl.read_csv(CSV.encode()),
        pyarrow.csv.read_csv(io.BytesIO(CSV.encode()), convert_options=options),
    )
    names = ["size", "colour", "count"]
    return [(f.select(names) if hasattr(f, "select") else f[names], f["label"]) for f in frames]


def test_three_libraries_give_one_tree():
    tables = read_everywhere()
    tables.append((tables[2][0].to_batches()[0], tables[2][1]))
    trees = [fs.grow_tree(X, y) for X, y in tables]
    assert all(str(tree) == str(trees[0]) for tree in trees)
    assert all(fs.feature_splits(X, y) == fs.feature_splits(*tables[0]) for X, y in tables)
    assert fs.best_split(*tables[1]).feature_name in tables[1][0].columns
    for X, _ in tables:
        assert "".join(trees[0].predict(X)) == "abbacbc"


def test_columns_are_matched_by_name():
    X, y = read_everywhere()[0]
    tree, split = fs.grow_tree(X, y), fs.best_split(X, y)
    shuffled = X[["count", "size", "colour"]].assign(extra=[[1]] * 7)
    assert (tree.predict(shuffled) == y).all()
    with pytest.warns(UserWarning, match="no column names"):
        assert (tree.predict(X.to_numpy()) == y).all()
    assert (split.goes_left(shuffled) == split.goes_left(X)).all()
    assert (
        tree.explain(shuffled.iloc[2]) == tree.explain(X[2:3]) == tree.explain(X.iloc[2].to_dict())
    )
    with pytest.raises(ValueError, match="X has no column named 'colour'"):
        tree.predict(X.drop(columns="colour"))


def test_times_are_matched_by_instant():
    times = pd.Series(pd.date_range(NOON, periods=4, freq="s", tz="UTC", unit="us"))
    tree = fs.grow_tree(times, [0, 1, 2, 3])
    assert tree.predict(times.dt.as_unit("s").dt.tz_convert("America/Lima")).tolist() == [
        0,
        1,
        2,
        3,
    ]
    just_past = times.dt.as_unit("ns") + pd.Timedelta(500_000_001, "ns")
    assert tree.predict(just_past).tolist() == [1, 2, 3, 3]
    with pytest.raises(TypeError, match="has no time zone, but had one"):
        tree.predict(times.dt.tz_localize(None))
    in_nanoseconds = fs.grow_tree(np.array([1, 2], "M8[ns]") + np.timedelta64(2**60, "ns"), [0, 1])
    assert in_nanoseconds.predict(np.array(["0001", "9999"], "M8[Y]")).tolist() == [0, 1]


def test_a_time_threshold_works_in_plain_numpy():
    x = np.array(["2024-01-01", "NaT", "2024-01-04", "2024-01-09"], "M8[D]")
    assert (x <= fs.best_split(x, [0, 1, 0, 1]).threshold).tolist() == [True, False, True, False]
    assert fs.best_split(x, [0, 1, 0, 0]).threshold == np.inf
    assert fs.gain_curve(x[[0, 2, 3]], [0, 0, 1]).thresholds.astype(str).tolist() == [
        "2024-01-02",
        "2024-01-06",
    ]


def test_decimals_in_a_tree_cut_between_the_nodes_own_values():
    X = pd.DataFrame({"group": [0, 0, 1, 1], "price": list(map(Decimal, ["1", "9", "2", "4"]))})
    tree = fs.grow_tree(X, [0, 1, 10, 11], "squared_error")
    assert [tree.threshold(node) for node in (1, 4)] == [5, 3]
    assert tree.predict(pd.DataFrame({"group": [0, 0, 1], "price": [5, 5.1, 3.5]})).tolist() == [
        0,
        1,
        11,
    ]


def test_interval_levels_survive_saving(tmp_path):
    x = pd.cut(pd.Series([1, 5, 9]), [0, 3, 6, 9])
    fs.grow_tree(x, [0, 1, 2]).save(tmp_path / "tree")
    assert fs.Tree.load(tmp_path / "tree").predict(x).tolist() == [0, 1, 2]


@pytest.mark.parametrize("chosen", [["a"], [0], [True, False], np.array([0]), pd.Index(["a"])])
def test_ways_to_name_categorical_features(chosen):
    X = pd.DataFrame({"a": [1, 2, 3], "b": pd.Categorical([5, 6, 7])})
    a, b = fs.feature_splits(X, [0, 1, 0], categorical_features=chosen)
    assert (a.left_categories, b.threshold) == ((1, 3), 5.5)


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "string", "category"])
def test_labels_from_a_series(dtype):
    y = pd.Series([True, False, True]).astype(dtype)
    assert fs.grow_tree([1, 2, 3], y).predict([1, 2, 3]).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        (pd.DataFrame({"a": [[1], [2]]}), {}, TypeError, "column 'a' of X holds list"),
        (
            pl.DataFrame({"a": [[1], [2]]}),
            {},
            TypeError,
            "column 'a' of X holds values of type List",
        ),
        (pd.DataFrame({"a": ["x", 1]}), {}, TypeError, "column 'a' of X holds numbers and text"),
        ([[1, "x"], [2, 3]], {}, TypeError, "column 1 of X holds numbers and text"),
        (pd.DataFrame({"a": [1j, 2]}), {}, TypeError, "column 'a' of X holds complex"),
        ([NOON, NOON.replace(tzinfo=TOKYO)], {}, TypeError, "with and without a time zone"),
        (
            pd.DataFrame([[1, 2]] * 2, columns=["a", "a"]),
            {},
            ValueError,
            "several columns named 'a'",
        ),
        (pl.LazyFrame({"a": [1, 2]}), {}, TypeError, "collect it first"),
        (pd.DataFrame(index=[0, 1]), {}, ValueError, "X is empty"),
        (
            pd.DataFrame({"a": ["x", "y"]}),
            {"categorical_features": None},
            ValueError,
            "column 'a' of X holds text",
        ),
        ([1, 2], {"categorical_features": ["a"]}, ValueError, "categorical_features names 'a'"),
        (
            [1, 2],
            {"categorical_features": [1]},
            ValueError,
            "categorical_features must hold indices",
        ),
        ([1, 2], {"categorical_features": "all"}, ValueError, "categorical_features must be"),
    ],
)
def test_unusable_tables(X, options, error, message):
    with pytest.raises(error, match=message):
        fs.best_split(X, [0, 1], **options)
