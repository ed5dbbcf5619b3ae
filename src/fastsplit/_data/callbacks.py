"""Users' compiled functions: their addresses, and the errors that they cannot raise."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import numpy as np


def address_of(name: str, given: Any, returns: bool) -> int:
    """For a function of three pointers, which `returns` a double or nothing."""
    function = getattr(given, "ctypes", given)
    if not hasattr(function, "restype"):
        raise TypeError(f"{name} must be a Numba cfunc or a ctypes function; got {given!r}")
    kinds = function.argtypes or ()
    takes_pointers = len(kinds) == 3 and all(
        kind is ctypes.c_void_p or issubclass(kind, ctypes._Pointer) for kind in kinds
    )
    if function.restype is not (ctypes.c_double if returns else None) or not takes_pointers:
        wanted = (
            "double (double *, double *, void *)"
            if returns
            else "void (double *, void *, double *)"
        )
        raise TypeError(f"{name} must have the type {wanted}")
    if not (address := ctypes.cast(function, ctypes.c_void_p).value):
        raise ValueError(f"{name} is a null pointer")
    return address


def context_address(context: Any) -> int:
    if context is None:
        return 0
    if isinstance(context, np.ndarray):
        if not context.flags.c_contiguous or context.dtype.hasobject:
            raise ValueError("context must be a C-contiguous array of plain numbers")
        return context.ctypes.data
    try:
        return ctypes.addressof(context)
    except TypeError:
        raise TypeError(
            f"context must be a NumPy array or a ctypes object; got {context!r}"
        ) from None


class _Hook:
    """Numba and ctypes report a function's error to `sys.unraisablehook`, and return a wrong
    number. This stands in for that hook while any call is being watched."""

    def __init__(self) -> None:
        self.lock, self.previous = Lock(), sys.unraisablehook
        self.first_errors: dict[object, BaseException | None] = {}

    def __call__(self, report: Any) -> None:
        if "ctypes" not in (report.err_msg or "") and not (
            isinstance(report.object, str) and "numba" in report.object
        ):
            self.previous(report)
            return
        with self.lock:
            for call, error in self.first_errors.items():
                self.first_errors[call] = error or report.exc_value


_HOOK = _Hook()


@contextmanager
def raising_errors() -> Iterator[None]:
    call = object()
    with _HOOK.lock:
        if sys.unraisablehook is not _HOOK:
            _HOOK.previous, sys.unraisablehook = sys.unraisablehook, _HOOK
        _HOOK.first_errors[call] = None
    try:
        yield
    finally:
        with _HOOK.lock:
            error = _HOOK.first_errors.pop(call)
            if not _HOOK.first_errors and sys.unraisablehook is _HOOK:
                sys.unraisablehook = _HOOK.previous
    if isinstance(error, Exception):
        raise ValueError(f"a function of the criterion raised {error!r}") from error
    if error:
        raise error
