"""Exported models, run by onnx's reference evaluator. `.ci/onnxruntime` runs the same cases."""

import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import exported
import numpy as np
import onnx
import pandas as pd
import pytest
from onnx.reference import ReferenceEvaluator
from same_outputs import assert_same_outputs
from sklearn.exceptions import NotFittedError

import fastsplit as fs
from fastsplit._io.onnx import graph
from fastsplit.estimators import RandomForestRegressor


def run(proto, feeds):
    onnx.checker.check_model(proto, full_check=True)
    return ReferenceEvaluator(proto).run(None, feeds)


def describe(values):
    types = [value.type.tensor_type for value in values]
    return {
        value.name: (
            onnx.TensorProto.DataType.Name(own.elem_type),
            *(size.dim_value for size in own.shape.dim[1:]),
        )
        for value, own in zip(values, types, strict=True)
    }


@pytest.mark.parametrize("name", exported.CASES)
def test_every_row_agrees(name):
    model, X = exported.make(name)
    proto = fs.to_onnx(model)
    assert_same_outputs(run(proto, exported.feeds(proto, X)), exported.expected(model, X))


@pytest.mark.parametrize("name", ["prices", "nullable_int64", "scored_levels", "logit_link"])
def test_a_loaded_model_gives_the_same_file(name, tmp_path):
    model, _ = exported.make(name)
    model.save(tmp_path / "model")
    assert fs.to_onnx(fs.load(tmp_path / "model")) == fs.to_onnx(model)


def test_an_array_is_one_input_of_doubles():
    proto = fs.to_onnx(exported.make("two_class_forest")[0])
    assert describe(proto.graph.input) == {"X": ("DOUBLE", 3)}
    assert describe(proto.graph.output) == {"label": ("BOOL",), "probabilities": ("DOUBLE", 2)}


def test_a_frame_has_an_input_for_every_column():
    proto = fs.to_onnx(exported.make("DecisionTreeRegressor")[0])
    numbers, text = ("DOUBLE",), ("STRING",)
    wanted = {"age": numbers, "city": text, "size": text, "member": numbers, "constant": text}
    assert describe(proto.graph.input) == wanted
    assert describe(proto.graph.output) == {"prediction": numbers}


def test_outputs_give_way_to_columns():
    proto = fs.to_onnx(exported.make("names_like_the_graphs_own")[0])
    assert list(describe(proto.graph.output)) == ["label_", "probabilities_"]


def test_an_input_of_times_states_its_unit():
    [given] = fs.to_onnx(exported.make("zoned_times")[0]).graph.input
    assert given.doc_string.startswith("datetime64[ns] in UTC")


@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        (np.array([3, 200], np.uint8), [3, 200]),
        (np.array([1, 2**60], object), [1, 2**60]),
        (np.array([-1, 2**63 + 1], object), ["-1", "9223372036854775809"]),
        (np.array([b"a", b"b"]), ["a", "b"]),
        (np.array(["2024-01-01", "2024-02-29"], "M8[D]"), ["2024-01-01", "2024-02-29"]),
    ],
)
def test_labels_are_numbers_or_text(labels, wanted):
    X = np.array([[0.0], [1.0]])
    assert run(fs.to_onnx(fs.grow_tree(X, labels, "gini")), {"X": X})[0].tolist() == wanted


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([Decimal("0.99999999999999999999"), Decimal("1.00000000000000000001")], "may merge"),
        ([Decimal("1e-400"), Decimal("3e-400")], "may merge"),
        ([Fraction(1, 3), Fraction(1, 3) + Fraction(1, 10**30)], "may merge"),
        ([2**70, 2**70 + 1], "64 bits"),
        ([b"\xfe", b"\xff"], "UTF-8"),
        (pd.Categorical([1, "1"]), "the same as text"),
        (pd.Categorical([Decimal(1), Decimal("1.00000000000000000001")]), "the same as doubles"),
    ],
)
def test_a_column_that_would_not_agree_is_named(cells, reason):
    tree = fs.grow_tree(pd.DataFrame({"fine": [0, 0], "odd": cells}), [0, 1])
    with pytest.raises(ValueError, match=f"'odd'.*{reason}"):
        fs.to_onnx(tree)


@pytest.mark.parametrize("cells", [[2**70, 2**70 + 1], [b"\xfe", b"\xff"]])
def test_such_a_column_does_no_harm_if_it_is_not_split(cells):
    tree = fs.grow_tree(pd.DataFrame({"fine": [0, 1], "odd": cells}), [0, 1])
    assert run(fs.to_onnx(tree), {"fine": np.array([1.0, 0.0])})[0].tolist() == [1, 0]


@pytest.mark.parametrize(
    "X",
    [
        np.array([[0, 2**53], [0, 2**53 + 1]]),
        np.array([[0, 1], [0, 2]], "M8[s]"),
        np.array([["a", "a"], ["a", "b"]]),
    ],
)
def test_an_array_that_doubles_cannot_hold_is_refused(X):
    with pytest.raises(ValueError, match=r"x\[1\].*fit on a frame"):
        fs.to_onnx(fs.grow_tree(X, [0, 1]))


@pytest.mark.parametrize(
    "other",
    [
        {"when": np.array([0, 1], "M8[ms]")},
        {"when": [0.0, 1.0]},
        {"then": np.array([0, 1], "M8[s]")},
    ],
)
def test_trees_that_read_a_column_differently_are_refused(other):
    trees = [fs.grow_tree(X, [0, 1]) for X in ({"when": np.array([0, 1], "M8[s]")}, other)]
    with pytest.raises(ValueError, match=r"'when'.*differ"):
        fs.to_onnx(fs.Forest(trees))


def test_a_column_needs_a_name():
    with pytest.raises(ValueError, match=r"index 1.*empty"):
        fs.to_onnx(fs.grow_tree({"a": [0, 0], "": [0, 1]}, [0, 1]))


def test_only_fitted_models_are_taken():
    with pytest.raises(TypeError, match="model must be"):
        fs.to_onnx("model.npz")
    with pytest.raises(NotFittedError):
        fs.to_onnx(RandomForestRegressor())


@pytest.mark.parametrize("name", ["sets_within_sets", "several_class_targets", "scored_levels"])
def test_no_model_past_the_size_limit_is_returned(name, monkeypatch):
    model, _ = exported.make(name)
    size = fs.to_onnx(model).ByteSize()
    monkeypatch.setattr(graph, "MAX_BYTES", size - 1)
    with pytest.raises(ValueError, match="too large for ONNX"):
        fs.to_onnx(model)


def test_a_forest_past_the_real_limit_is_refused_at_once():
    tree = fs.grow_tree(np.arange(5000), np.arange(5000), "squared_error")
    assert graph.MAX_BYTES == onnx.checker.MAXIMUM_PROTOBUF
    with pytest.raises(ValueError, match="too large for ONNX"):
        fs.to_onnx(fs.Forest([tree] * 20_000))


def test_without_onnx_the_extra_is_named():
    code = "import sys; sys.modules['onnx'] = None; from fastsplit import *; to_onnx(None)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[onnx]"' in result.stderr
