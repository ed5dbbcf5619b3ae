"""Results that hold arrays, yet can be compared, hashed and pickled."""

from typing import Any

import numpy as np


def are_same(a: Any, b: Any) -> bool:
    """Equality that reaches into arrays, and into lists of them."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(are_same, a, b, strict=True))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and not a.size:
        return a.shape == b.shape and (a.dtype == b.dtype or a.dtype.kind not in "mM")  # a unit
    has_array = isinstance(a, np.ndarray) or isinstance(b, np.ndarray)
    return bool(np.array_equal(a, b) if has_array else a == b)


class Record:
    """For frozen dataclasses that hold arrays: equal if their public fields are."""

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(
            are_same(x, vars(other)[name]) for name, x in vars(self).items() if name[0] != "_"
        )

    def __hash__(self) -> int:
        fields = vars(self).items()
        return hash(
            frozenset((k, x) for k, x in fields if k[0] != "_" and isinstance(x, int | float))
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        vars(self).update(state)
