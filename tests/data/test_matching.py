"""A later table is matched to the fitted one by name and by value, whatever types hold those."""

import datetime as dt
import io
import pickle
import uuid
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastsplit as fs
from fastsplit.estimators import DecisionTreeClassifier, RandomForestClassifier

Y = [1, 0, 1, 0]
DAYS = pd.date_range("2031-03-28", periods=4)
ZONED = DAYS.tz_localize("Europe/Rome")
CLOCK = [dt.time(6), dt.time(7, 30), dt.time(12), dt.time(23, 59, 59)]
MONTHS = pd.period_range("2030-11", periods=4, freq="M")
TENTHS = [0.1, 0.3, 1.7, 2.9]


def frame(values):
    return pd.DataFrame({"x": values})


def levels(values, **options):
    return frame(pd.Categorical(values, **options))


def through_csv(X):
    return pd.read_csv(io.StringIO(X.to_csv(index=False)))


def coded(codes, names, ordered=False):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), names, ordered=ordered)


BINS = frame(pd.cut([1, 3, 5, 7], [0, 2, 4, 6, 8]))
PAIRS = {
    "float32 and float64": (levels(np.float32(TENTHS)), frame(TENTHS)),
    "floats and decimals": (levels(TENTHS), frame([Decimal(str(x)) for x in TENTHS])),
    "integers and floats": (levels([1, 2, 3, 2**40]), frame([1.0, 2.0, 3.0, 2.0**40])),
    "integer and float edges": (BINS, frame(pd.cut([1, 3, 5, 7], np.arange(0.0, 9, 2)))),
    "intervals and their text": (BINS, through_csv(BINS)),
    "intervals, plain": (BINS, frame(pd.interval_range(0, 8, freq=2))),
    "dates and datetime64": (levels(DAYS.date), frame(DAYS)),
    "units of time": (levels(DAYS.as_unit("ns")), levels(DAYS.as_unit("s"))),
    "durations": (levels(DAYS - DAYS[0]), frame([dt.timedelta(d) for d in range(4)])),
    "zones": (levels(ZONED), frame(ZONED.tz_convert("America/Lima"))),
    "a dateutil zone": (frame(ZONED.tz_convert(dateutil.tz.gettz("Asia/Tokyo"))), frame(ZONED)),
    "zoned in Arrow": (levels(ZONED), pa.table({"x": pa.array(ZONED).dictionary_encode()})),
    "mixed levels": (levels([1, 2, "3+", "n/a"]), frame([1, 2, "3+", "n/a"])),
    "mixed levels as text": (levels([1, 2, "3+", "no"]), frame(["1", "2", "3+", "no"])),
    "periods": (frame(MONTHS), levels(MONTHS)),
    "periods and their starts": (frame(MONTHS), frame(MONTHS.start_time)),
    "times of day": (frame(CLOCK), pl.DataFrame({"x": CLOCK})),
    "times of day as levels": (levels(CLOCK), pa.table({"x": CLOCK})),
    "identifiers": (
        frame([uuid.UUID(int=i) for i in range(4)]),
        frame([str(uuid.UUID(int=i)) for i in range(4)]),
    ),
    "records": (frame(list("abcd")), [{"other": 0, "x": x} for x in "abcd"]),
    "columns by name": (frame(list("abcd")), {"other": range(4), "x": pl.Series(list("abcd"))}),
    "a structured array": (
        frame(TENTHS),
        np.array([(0, x) for x in TENTHS], [("y", "i1"), ("x", "f8")]),
    ),
    "views of bytes": (
        frame([b"a", b"b", b"c", None]),
        pa.table({"x": pa.array([b"a", b"b", b"c", None], pa.binary_view())}),
    ),
}
# The second table of these has a column more, or cannot be fitted on.
ONE_WAY = ("mixed levels", "records", "columns by name", "a structured array")


@pytest.mark.parametrize("name", PAIRS)
def test_a_value_is_the_same_in_another_type(name, tmp_path):
    for fitted, given in [PAIRS[name], PAIRS[name][::-1]][: 1 if name in ONE_WAY else 2]:
        tree = fs.grow_tree(fitted, Y)
        tree.save(tmp_path / "tree")
        estimator = DecisionTreeClassifier().fit(fitted, Y)
        for model in tree, fs.Tree.load(tmp_path / "tree"), pickle.loads(pickle.dumps(estimator)):
            assert model.predict(given).tolist() == Y
        split = fs.best_split(fitted, Y)
        assert split.goes_left(given).tolist() == split.goes_left(fitted).tolist()


@pytest.mark.parametrize(
    "names", [["a", 7], [2030, 2031], [0, 1], [("a", 1), ("a", 2)], DAYS[:2]], ids=str
)
def test_columns_are_found_by_names_of_any_type(names, tmp_path):
    X = pd.DataFrame(np.c_[Y, [5, 5, 0, 0]], columns=names)
    fs.grow_tree(X, Y).save(tmp_path / "tree")
    forest = RandomForestClassifier(3, bootstrap=False, max_features=None).fit(X, Y)
    for model in fs.Tree.load(tmp_path / "tree"), forest:
        assert model.predict(X.iloc[:, ::-1]).tolist() == Y
    assert fs.best_split(X, Y).goes_left(X.iloc[:, ::-1]).tolist() == [y == 0 for y in Y]


def test_numbered_columns_that_do_not_match_go_by_position():
    X = pd.DataFrame(np.c_[Y, [5, 5, 0, 0]], columns=[1, 2])
    assert fs.grow_tree(X, Y).predict(pd.DataFrame(X.to_numpy())).tolist() == Y
    with pytest.raises(ValueError, match="no column named 'a'"):
        fs.grow_tree(X.set_axis(["a", 2], axis=1), Y).predict(X.set_axis(["b", 2], axis=1))


@pytest.mark.parametrize("start", [-(2**63), 2**62, 2**63 - 1, 2**64 - 4])
def test_a_null_moves_no_other_long_integer(start):
    values, dtype = [start + i for i in range(4)], "Int64" if start < 0 else "UInt64"
    fitted, given = frame(pd.array(values, dtype)), frame(pd.array([*values, None] * 9, dtype))
    tree, split = fs.grow_tree(fitted, Y), fs.best_split(fitted, Y)
    assert tree.predict(given).tolist() == [*Y, *tree.predict(frame([np.nan]))] * 9
    assert split.goes_left(given)[:5].tolist() == [*split.goes_left(fitted), split.missing_left]


@pytest.mark.parametrize(
    "values", [ZONED, DAYS - DAYS[0], CLOCK, list("abcd"), TENTHS], ids=range(5)
)
@pytest.mark.parametrize("gap", [pd.NaT, None, np.nan, np.timedelta64("NaT", "s")])
def test_a_lone_missing_cell_may_have_any_type(values, gap):
    tree = fs.grow_tree(
        frame(values).where(lambda X: np.c_[[True, True, False, False]]), [0, 0, 1, 1]
    )
    assert tree.predict(frame([gap])).tolist() == tree.predict({"x": gap}).tolist() == [1]


def test_thresholds_keep_the_column_type():
    y = [0, 0, 1, 1]
    assert fs.best_split(CLOCK, y).threshold == dt.time(9, 45)
    assert fs.best_split(MONTHS, y).threshold == np.datetime64("2030-12-16T12")
    with pytest.raises(TypeError, match="holds durations, but held times of day"):
        fs.grow_tree(CLOCK, y).predict(np.array([1], "m8[h]"))


def test_the_end_of_time_stays_last():
    last = dt.datetime.max
    assert fs.best_split([last, *DAYS[:3].as_unit("ns")], [1, 0, 0, 0]).right.n_samples == 1
    west = [last.replace(tzinfo=dt.timezone(dt.timedelta(hours=-9))), *ZONED[:3]]
    assert fs.best_split(west, [1, 0, 0, 0]).right.n_samples == 1
    with pytest.raises(ValueError, match=r"column 0 .* too far apart"):
        fs.best_split([last, DAYS[0].as_unit("ns") + pd.Timedelta(1)], [0, 1])


def test_ordered_chunks_share_one_order():
    def table(*orders):
        return pa.table({"size": pa.chunked_array([coded([0, 1], own, True) for own in orders])})

    X = table(["S", "M"], ["L", "XL"], ["M", "L"])
    for form in X, X.to_pandas(types_mapper=pd.ArrowDtype):
        assert fs.best_split(form, [0, 0, 1, 1, 0, 1]).threshold == "M"
    for other in ["M", "S"], ["L", "XL"]:
        with pytest.raises(ValueError, match=r"'size' .* one order"):
            fs.best_split(table(["S", "M"], other), Y)


def test_chunks_with_dictionaries_of_their_own():
    chunks = [coded(range(120), [f"{letter}{i}" for i in range(119)] + [None]) for letter in "pq"]
    X, y = pa.table({"x": pa.chunked_array(chunks)}), np.arange(240) % 3
    assert fs.best_split(X, y) == fs.best_split(frame(X["x"].to_pylist()), y)


def test_a_stream_is_read_once():
    table, y = pa.table({"a": range(60), "b": list("uv") * 30}), np.arange(60) % 2
    forest = RandomForestClassifier(30, oob_score=True, random_state=0).fit(table.to_reader(7), y)
    assert forest.predict(table.to_reader(9)).tolist() == y.tolist()


def test_lazy_tables():
    with pytest.raises(TypeError, match="X is a lazy frame"):
        fs.best_split(dd.from_pandas(frame(TENTHS), 2), Y)
    masked = np.ma.masked_array(TENTHS, Y)
    assert fs.best_split(da.from_array(masked, 2), Y) == fs.best_split(masked, Y)


def test_a_row_in_any_form_has_one_explanation():
    X = BINS.assign(when=ZONED, word=list("aabb"))
    tree = fs.grow_tree(X, list(range(4)))
    row = X.iloc[2]
    for form in row, dict(row), row[::-1], list(row), [dict(row)]:
        assert tree.explain(form) == tree.explain(X.iloc[[2]])


@pytest.mark.parametrize(
    "X", [{"a": [1, 2], "b": [1]}, {"a": np.eye(2)}, [{"a": 1}, [1]], {}], ids=str
)
def test_ragged_records_are_refused(X):
    with pytest.raises((TypeError, ValueError), match=r"^X "):
        fs.best_split(X, [0, 1])
