"""Checks of plain arguments, with errors that name them."""

import math
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def is_integer(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def whole_number(name: str, value: Any, least: int) -> int:
    """`value` as an int that the core can hold. Larger ones limit nothing, so they are capped."""
    if type(value) is not int and not is_integer(value):
        raise TypeError(f"{name} must be an integer; got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}; got {value}")
    return min(int(value), 2**62)


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. Text is refused, since "False" would count as true."""
    if not isinstance(value, bool | np.bool_) and not (is_integer(value) and value in (0, 1)):
        raise TypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def warn(message: str) -> None:
    """Warns at the line that called the package."""
    warnings.warn(
        message, skip_file_prefixes=(os.path.dirname(os.path.dirname(__file__)) + os.sep,)
    )


def amount(name: str, value: Any) -> float:
    """`value` as a finite float that is not negative."""
    if not isinstance(value, float | np.floating) and not is_integer(value):
        raise TypeError(f"{name} must be a number; got {value!r}")
    if not 0 <= value < math.inf or (type(value) is int and value > sys.float_info.max):
        raise ValueError(f"{name} must be finite and not negative; got {value}")
    return float(value)


def as_array(name: str, data: Any) -> Array:
    """`np.asarray`, except that nothing turns into text or loses digits, and masked cells are
    refused."""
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
    if array.dtype == float and not hasattr(data, "dtype") and _has_huge_numbers(array):
        return np.asarray(data, dtype=object)  # beside floats, integers may have been rounded
    return array


def _has_huge_numbers(array: Array) -> bool:
    sizes = np.abs(array)
    return bool(((sizes >= 2**53) & (sizes <= 2**64)).any())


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
        return _keep_integers(name, array, array.astype(np.float64))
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
    return _keep_integers(name, array, numbers)


def _keep_integers(name: str, given: Array, rounded: Array) -> Array:
    """`rounded`, unless that has lost digits of integers which the core could read."""
    huge = np.isfinite(rounded) & (np.abs(rounded) >= 2**53)
    if not huge.any():
        return rounded
    if np.isfinite(rounded).all() and all(x == int(x) for x in given.flat):
        with suppress(OverflowError):
            dtype = np.int64 if rounded.min() < 0 else np.uint64
            return np.array(list(map(int, given.flat)), dtype).reshape(given.shape)
    if len(set(given[huge].tolist())) > len(np.unique(rounded[huge])):
        raise ValueError(
            f"{name} has distinct numbers that a float64 would merge; subtract their common part"
        )
    return rounded


def frozen(array: Array) -> Array:
    array.setflags(write=False)
    return array
