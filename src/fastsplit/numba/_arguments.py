"""Checks of the arguments that compiled code gives a splitter."""

from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload, register_jitable

from fastsplit._data import criteria
from fastsplit.numba._types import CUSTOM, NEWTON, CriterionFacts, core, criterion_facts

NAMES = tuple(criteria.CRITERIA)
NAMED_FACTS = tuple(map(criterion_facts, NAMES))
NEWTON_FACTS = criterion_facts(criteria.Newton())
UNKNOWN_CRITERION = f"criterion must be one of {NAMES}, a Newton or a CustomCriterion"
MESSAGES = core.status_messages()
NO_MEMORY = core.NO_MEMORY


def is_absent(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def require_numbers(name: str, kind: Any, most_dimensions: int) -> None:
    if not (
        isinstance(kind, types.Array)
        and isinstance(kind.dtype, types.Boolean | types.Integer | types.Float)
        and 1 <= kind.ndim <= most_dimensions
    ):
        shape = "1-D" if most_dimensions == 1 else "1-D or 2-D"
        raise TypingError(f"{name} must be a {shape} array of real numbers; got {kind}")


@register_jitable
def check_status(status: int) -> None:
    if status == NO_MEMORY:
        raise MemoryError
    if status:
        raise ValueError(MESSAGES[status])


@overload(criteria.Newton)
def _make_newton(reg_lambda: Any = 1.0, reg_alpha: Any = 0.0) -> Any:
    def make(reg_lambda: Any = 1.0, reg_alpha: Any = 0.0) -> Any:
        if not 0 <= reg_lambda < np.inf:
            raise ValueError("reg_lambda must be finite and not negative")
        if not 0 <= reg_alpha < np.inf:
            raise ValueError("reg_alpha must be finite and not negative")
        return CriterionFacts(NEWTON_FACTS.code, 2, False, float(reg_lambda), float(reg_alpha), 0)

    return make


def _look_up(given: Any) -> Any:
    for index in range(len(NAMES)):
        if given == NAMES[index]:
            return NAMED_FACTS[index]
    raise ValueError(UNKNOWN_CRITERION)


@overload(criterion_facts, strict=False)
def _criterion_facts(given: Any) -> Any:
    if given in (NEWTON, CUSTOM):
        return lambda given: given._facts
    if given == NEWTON.facts:
        return lambda given: given
    if isinstance(given, types.UnicodeType | types.StringLiteral):
        return _look_up
    raise TypingError(f"{UNKNOWN_CRITERION}; got {given}")


def _index_reader(name: str) -> Any:
    """A compiled function from a mask or indices to a checked uint32 copy. None stays None."""
    bad_mask = f"{name} is a mask of the wrong length"
    bad_index = f"{name} holds an index that is out of range"

    def keep_none(chosen: Any, limit: Any) -> Any:
        return None

    def from_mask(chosen: Any, limit: Any) -> Any:
        if len(chosen) != limit:
            raise ValueError(bad_mask)
        return np.nonzero(np.asarray(chosen))[0].astype(np.uint32)

    def from_indices(chosen: Any, limit: Any) -> Any:
        indices = np.empty(len(chosen), np.uint32)
        for at in range(len(chosen)):
            index = chosen[at]
            if not 0 <= index < limit:
                raise ValueError(bad_index)
            indices[at] = index
        return indices

    @overload(keep_none, strict=False)
    def _(chosen: Any, limit: Any) -> Any:
        if is_absent(chosen):
            return keep_none
        item = getattr(chosen, "dtype", None) if getattr(chosen, "ndim", 1) == 1 else None
        if not isinstance(item, types.Boolean | types.Integer):
            raise TypingError(f"{name} must be a 1-D mask or integer indices; got {chosen}")
        return from_mask if item == types.boolean else from_indices

    return keep_none


read_rows, read_features = _index_reader("rows"), _index_reader("features")
