"""Arrow's text and dictionaries, whose chunks may each have levels of their own."""

from collections.abc import Callable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fastsplit._base.arguments import Array
from fastsplit._data.arrays import read_column
from fastsplit._data.columns import MANY_LEVELS, Column, Kind, as_category, recode


def is_coded(values: Any) -> bool:
    return pa.types.is_dictionary(values.type) or any(
        word in str(values.type).partition("<")[0] for word in ("string", "binary")
    )


def _common_order(orders: list[Array], label: str) -> Array:
    """The one order of the codes that agrees with every chunk's."""
    graph = TopologicalSorter[int]({code: () for order in orders for code in order.tolist()})
    for order in orders:
        for lower, upper in pairwise(order.tolist()):
            graph.add(upper, lower)
    merged: list[int] = []
    with suppress(CycleError):
        graph.prepare()
        while len(ready := graph.get_ready()) == 1:
            merged += ready
            graph.done(*ready)
        if not ready:
            return np.array(merged, int)
    raise ValueError(f"{label} has chunks whose dictionaries do not give its levels one order")


def _is_worth_decoding(values: Any) -> bool:
    """Whether a dictionary has far more entries than the rows can use. Arrow decodes no views."""
    most = max(len(chunk.dictionary) for chunk in values.chunks)
    return most > len(values) + MANY_LEVELS and not str(values.type.value_type).endswith("_view")


def read_coded(
    values: Any, label: str, read: Callable[[Any, str], Column], to_match: bool
) -> Column:
    """`read` takes an Arrow column of any other type."""
    is_declared = pa.types.is_dictionary(values.type)
    if is_declared and to_match and _is_worth_decoding(values):
        return read(values.cast(values.type.value_type), label)
    if not is_declared:
        if str(values.type).endswith("_view"):  # few of Arrow's functions take views
            values = values.cast("large_" + str(values.type).removesuffix("_view"))
        values = values.dictionary_encode()
    dictionaries, parts, start = [], [], 0
    for dictionary, chunks in groupby(values.chunks, lambda chunk: chunk.dictionary):
        indices = pa.chunked_array([chunk.indices for chunk in chunks]).cast("int32")
        codes = indices.fill_null(-1).to_numpy()
        parts.append(np.where(codes < 0, -1, codes + start) if start else codes)
        dictionaries.append(dictionary)
        start += len(dictionary)
    entries = pa.chunked_array(dictionaries, values.type.value_type)
    own = as_category(
        read(entries, label) if is_declared else read_column(entries.to_numpy(), label)
    )
    if values.type.ordered and not to_match:
        orders = np.split(own.values, np.cumsum(list(map(len, dictionaries))))
        order = _common_order([codes[codes >= 0] for codes in orders], label)
        own = own._replace(
            kind=Kind.ORDERED, values=recode(own.values, order.argsort()), levels=own.levels[order]
        )
    return own._replace(values=recode(np.concatenate(parts), own.values), is_declared=is_declared)
