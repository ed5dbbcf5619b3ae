"""The criteria: by name, or as objects that carry their settings."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from fastsplit import _core
from fastsplit._base.arguments import amount, flag, whole_number
from fastsplit._base.limits import MAX_TARGETS, MAX_TREE_VALUES, check_count
lazy from fastsplit._data.callbacks import address_of, context_address, raising_errors

UNWATCHED = nullcontext()


@dataclass(frozen=True)
class Newton:
    """The criterion of gradient boosting. `y` has two columns: gradients and hessians.

    The gain is G_L²/(H_L+λ) + G_R²/(H_R+λ) - G²/(H+λ), and there is no split unless it is positive.
    A node's `value` is -G/(H+λ), its `weight` is H, which `min_weight_leaf` bounds, and its
    `impurity` is -G²/(H+λ). `reg_lambda` is λ, and every G is first moved towards 0 by `reg_alpha`,
    both as in XGBoost.
    """

    __module__ = "fastsplit"

    reg_lambda: float = 1.0
    reg_alpha: float = 0.0

    def __post_init__(self) -> None:
        amount("reg_lambda", self.reg_lambda)
        amount("reg_alpha", self.reg_alpha)


@dataclass(frozen=True)
class CustomCriterion:
    """A compiled function that scores cuts. `y` has `n_statistics` columns of additive numbers, and
    may be a SciPy sparse matrix.

    Each function is a Numba `cfunc` or a ctypes function. Several threads may call it at once.

    Parameters
    ----------
    score : double (const double *left, const double *right, void *context)
        It gets each side's weighted sums, and returns the gain. A negative or NaN result forbids
        the cut.
    classifies : bool
        `y` instead holds the labels of `n_statistics` classes. The sums are then the classes'
        weights, and a node's `value` is their shares.
    convex : bool
        The score is convex in the left sums wherever it is positive. With up to six dense
        statistics, most cuts are then ruled out unscored.
    total : bool
        The score grows with a node's weight, and is not a mean over it. This decides the order of
        best-first growth, importances and pruning.
    context : NumPy array or ctypes object, optional
        The functions get its address. It is not copied.
    prepare : void (const double *sums, void *context, double *state), optional
        It runs once for each node, and writes `n_state` numbers. `score` gets those in place of
        `context`.
    value : void (const double *sums, void *context, double *out), optional
        It writes a node's `value`, of `n_values` numbers. Without it, that is the sums.
    """

    __module__ = "fastsplit"

    score: Any
    n_statistics: int
    _: KW_ONLY
    classifies: bool = False
    convex: bool = False
    total: bool = False
    context: Any = field(default=None, compare=False)
    prepare: Any = None
    n_state: int = 0
    value: Any = None
    n_values: int = 0
    addresses: tuple[int, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        n_statistics = whole_number("n_statistics", self.n_statistics, 1)
        check_count("n_statistics", n_statistics, "statistics", MAX_TARGETS)
        for name in "classifies", "convex", "total":
            flag(name, getattr(self, name))
        addresses = [address_of("score", self.score, returns=True)]
        for name, size in ("prepare", "n_state"), ("value", "n_values"):
            function, count = getattr(self, name), whole_number(size, getattr(self, size), 0)
            check_count(size, count, "numbers", MAX_TREE_VALUES // 2)
            if (function is None) == bool(count):
                raise ValueError(f"{name} and {size} must be given together")
            addresses.append(0 if function is None else address_of(name, function, returns=False))
        if self.classifies and self.value is not None:
            raise ValueError("value cannot be given with classifies, whose values are class shares")
        object.__setattr__(self, "addresses", (*addresses, context_address(self.context)))

    @cached_property
    def _settings(self) -> _core.Objective:
        """For compiled callers."""
        return _core.Objective(find_criterion(self), None, self.n_statistics * self.classifies)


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

    def watch(self) -> AbstractContextManager[None]:
        """Calls into the core go inside this, so that an error in a user's function is raised."""
        return raising_errors() if isinstance(self.source, CustomCriterion) else UNWATCHED


_ALL = [Criterion(code, **info) for code, info in enumerate(_core.describe_criteria())]
BY_NAME = frozendict({criterion.name: criterion for criterion in _ALL})
BY_NAME |= {"log_loss": BY_NAME["entropy"]._replace(name="log_loss")}
NEWTON, CUSTOM, CUSTOM_CLASSES = BY_OBJECT = [
    BY_NAME[name] for name in ("newton", "custom", "custom_classes")
]
# Those that a name alone selects.
CRITERIA = frozendict({name: c for name, c in BY_NAME.items() if c not in BY_OBJECT})


def find_criterion(given: CriterionLike) -> Criterion:
    if isinstance(given, str) and given in CRITERIA:
        return CRITERIA[given]
    if isinstance(given, Newton):
        return Criterion(*NEWTON[:-1], given)
    if isinstance(given, CustomCriterion):
        known = (
            CUSTOM_CLASSES
            if given.classifies
            else CUSTOM._replace(n_targets=given.n_statistics, n_values=given.n_values)
        )
        return known._replace(is_total=bool(given.total), source=given)
    error = ValueError if isinstance(given, str) else TypeError
    names = ", ".join(map(repr, CRITERIA))
    raise error(f"criterion must be one of {names}, a Newton or a CustomCriterion; got {given!r}")
