"""An ONNX graph that is put together from NumPy arrays."""

from collections.abc import Collection
from itertools import count
from typing import Any, NamedTuple

import numpy as np
lazy import onnx

from fastsplit._base.arguments import Array
from fastsplit._base.config import __version__

MAX_BYTES = 2**31 - 1  # of a protobuf message
FRAMING_BYTES = 64  # more than the names, tags and lengths around one array or operator
OPSETS = frozendict({"": 21, "ai.onnx.ml": 5})
ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")


class Ints(NamedTuple):
    """An attribute that is a list of natural numbers. A bare array stands for a tensor."""

    values: Array


def check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"model is too large for ONNX, whose files hold {MAX_BYTES:,} bytes; "
            "fit fewer trees, or limit their depth or leaves"
        )


def _stored_size(item: int | Array | Ints) -> int:
    if isinstance(item, Ints):  # each has a tag, and a byte for every seven bits
        longer = (np.count_nonzero(item.values >= 128**n) for n in range(1, 5))
        return 2 * len(item.values) + int(sum(longer))
    if isinstance(item, int):
        return 0
    if item.dtype == object:
        return sum(len(text.encode()) + 6 for text in item.flat)
    return item.nbytes


def _attribute(name: str, value: int | Array | Ints) -> onnx.AttributeProto:
    if isinstance(value, Ints):  # onnx's helper would check each one's type in Python
        ints = value.values.astype(np.int64).tolist()
        return onnx.AttributeProto(name=name, type=onnx.AttributeProto.INTS, ints=ints)
    plain = value if isinstance(value, int) else onnx.numpy_helper.from_array(value)
    return onnx.helper.make_attribute(name, plain)


def _declare(name: str, dtype: Any, row: tuple[int, ...], note: str) -> onnx.ValueInfoProto:
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, kind, ["rows", *row], note)


class Graph:
    """Values are known by their names. Text is held in arrays of objects."""

    def __init__(self, input_names: Collection[str]) -> None:
        self._taken = set(input_names)
        self._fresh = (name for i in count() if (name := f"v{i}") not in self._taken)
        self._n_bytes = 4 * FRAMING_BYTES
        self._model = onnx.helper.make_model_gen_version(
            onnx.GraphProto(name="fastsplit"),
            opset_imports=[onnx.helper.make_opsetid(*pair) for pair in OPSETS.items()],
            producer_name="fastsplit",
            producer_version=__version__,
        )

    def _reserve(self, *items: int | Array | Ints, text: str = "") -> None:
        """Comes before anything is stored, since protobuf's own failure says nothing of why."""
        self._n_bytes += sum(FRAMING_BYTES + _stored_size(item) for item in items)
        self._n_bytes += FRAMING_BYTES + 2 * len(text.encode())
        check_size(self._n_bytes)

    def input(self, name: str, dtype: Any, row: tuple[int, ...], note: str) -> None:
        self._reserve(text=name + note)
        self._model.graph.input.append(_declare(name, dtype, row, note))

    def output(self, name: str, value: str, dtype: Any, row: tuple[int, ...]) -> None:
        while name in self._taken:
            name += "_"
        self._reserve(text=name)
        self._model.graph.node.add(op_type="Identity", input=[value], output=[name])
        self._model.graph.output.append(_declare(name, dtype, row, ""))

    def constant(self, values: Any) -> str:
        self._reserve(array := np.asarray(values))
        name = next(self._fresh)
        self._model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

    def add(self, operator: str, *inputs: Any, **attributes: int | Array | Ints) -> str:
        """Applies an operator. An input that is not a name is a constant."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        self._reserve(*attributes.values(), text="".join(names))
        node = self._model.graph.node.add(op_type=operator, input=names, output=[next(self._fresh)])
        if operator in ML_OPERATORS:
            node.domain = "ai.onnx.ml"
        node.attribute.extend(_attribute(*pair) for pair in attributes.items())
        return str(node.output[0])

    def as_doubles(self, value: str) -> str:
        return self.add("Cast", value, to=onnx.TensorProto.DOUBLE)

    def as_indices(self, value: str) -> str:
        return self.add("Cast", value, to=onnx.TensorProto.INT64)

    def finish(self) -> onnx.ModelProto:
        return self._model
