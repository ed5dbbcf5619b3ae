"""The criteria: by name, or as objects that carry their settings."""

import ctypes
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastsplit import _core
from fastsplit._base.arguments import amount, whole_number


@dataclass(frozen=True)
class Newton:
    """The criterion of gradient boosting. `y` has two columns: gradients and hessians.

    The gain is G_L²/(H_L+λ) + G_R²/(H_R+λ) - G²/(H+λ), and there is no split unless it is positive.
    A node's `value` is -G/(H+λ), its `weight` is H, which `min_weight_leaf` bounds, and its
    `impurity` is -G²/(H+λ).
    """

    __module__ = "fastsplit"

    reg_lambda: float = 1.0

    def __post_init__(self) -> None:
        amount("reg_lambda", self.reg_lambda)


@dataclass(frozen=True)
class CustomCriterion:
    """A compiled function that scores cuts. `y` has `n_statistics` columns of additive numbers.

    `score` is a Numba `cfunc` or a ctypes function of the C type
    `double (const double *left, const double *right, void *unused)`. It gets each side's weighted
    sums and returns the gain; a negative or NaN result forbids the cut. Several threads may call
    it at once. A node's `value` is its sums.
    """

    __module__ = "fastsplit"

    score: Any
    n_statistics: int
    address: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        whole_number("n_statistics", self.n_statistics, 1)
        function = getattr(self.score, "ctypes", self.score)
        if not hasattr(function, "restype"):
            raise TypeError(f"score must be a Numba cfunc or a ctypes function; got {self.score!r}")
        if function.restype is not ctypes.c_double or len(function.argtypes or ()) != 3:
            raise TypeError("score must have the type double (double *, double *, void *)")
        object.__setattr__(self, "address", ctypes.cast(function, ctypes.c_void_p).value or 0)


type CriterionLike = str | Newton | CustomCriterion


class Criterion(NamedTuple):
    """Its fs_criterion, and then the fields of its fs_criterion_info."""

    code: int
    name: str
    classifies: bool
    n_targets: int
    n_values: int
    is_total: bool
    takes_categories: bool
    source: Any = None  # the object with its settings


_ALL = [Criterion(code, **info) for code, info in enumerate(_core.describe_criteria())]
BY_NAME = frozendict({criterion.name: criterion for criterion in _ALL})
BY_NAME |= {"log_loss": BY_NAME["entropy"]._replace(name="log_loss")}
NEWTON, CUSTOM = BY_NAME["newton"], BY_NAME["custom"]
# Those that a name alone selects.
CRITERIA = frozendict({name: c for name, c in BY_NAME.items() if c not in (NEWTON, CUSTOM)})


def find_criterion(given: CriterionLike) -> Criterion:
    if isinstance(given, str) and given in CRITERIA:
        return CRITERIA[given]
    if isinstance(given, Newton):
        return NEWTON._replace(source=given)
    if isinstance(given, CustomCriterion):
        return CUSTOM._replace(n_targets=given.n_statistics, source=given)
    error = ValueError if isinstance(given, str) else TypeError
    names = ", ".join(map(repr, CRITERIA))
    raise error(f"criterion must be one of {names}, a Newton or a CustomCriterion; got {given!r}")
