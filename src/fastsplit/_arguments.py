"""Checks of plain arguments, with errors that name them."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def whole_number(name: str, value: Any, least: int) -> int:
    """`value` as an int that the core can hold. Larger ones limit nothing, so they are capped."""
    if type(value) is not int and not is_integer(value):
        raise TypeError(f"{name} must be an integer; got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}; got {value}")
    return min(int(value), 2**62)


def amount(name: str, value: Any) -> float:
    """`value` as a finite float that is not negative."""
    if not isinstance(value, float | np.floating) and not is_integer(value):
        raise TypeError(f"{name} must be a number; got {value!r}")
    if not 0 <= value < math.inf or (type(value) is int and value > sys.float_info.max):
        raise ValueError(f"{name} must be finite and not negative; got {value}")
    return float(value)


def as_array(name: str, data: Any) -> Array:
    """`np.asarray`, except that nothing turns into text, and masked cells are refused."""
    if type(data) is np.ndarray:
        return data
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} must be dense; got a sparse {type(data).__name__}")
    if isinstance(data, np.ndarray) and np.ma.is_masked(data):
        raise ValueError(f"{name} has missing (masked) values")
    try:
        array = np.asarray(data)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} cannot be read as an array: {error}") from error
    if array.dtype.kind in "US" and isinstance(data, list | tuple):
        return np.asarray(data, dtype=object)
    return array


def is_missing(value: Any) -> bool:
    """Whether a Python object is None, NaN, NaT or pandas' NA."""
    same = value == value
    return value is None or (not same if isinstance(same, bool | np.bool_) else same is value)


def as_numbers(name: str, data: Any) -> Array:
    """An array of a real type that the core reads. Missing objects become NaN."""
    array = as_array(name, data)
    kind = array.dtype.kind
    if kind in "biu" or (kind == "f" and array.dtype.char != "g"):
        return array
    if kind == "c":
        raise TypeError(f"{name} holds complex numbers, which have no order")
    if kind == "f":
        return array.astype(np.float64)
    if kind != "O":
        raise TypeError(f"{name} must hold numbers; got dtype {array.dtype}")
    numbers = np.empty(array.shape)
    for index, value in enumerate(array.flat):
        try:
            if isinstance(value, str | bytes | complex | np.complexfloating):
                raise TypeError
            numbers.flat[index] = math.nan if is_missing(value) else value
        except TypeError, ValueError, OverflowError:
            raise TypeError(f"{name} must hold numbers; found {value!r}") from None
    return numbers


def frozen(array: Array) -> Array:
    array.setflags(write=False)
    return array
