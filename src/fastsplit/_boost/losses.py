"""What boosting minimises. Raw scores have a row per output, and class targets are codes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
lazy from scipy.optimize import elementwise

from fastsplit import _core
from fastsplit._base.arguments import Array, as_numbers, frozen
from fastsplit._core import LossKind, Workspace

MOST_LOG_VALUE = 100.0  # a Newton step on a logarithmic scale means nothing beyond this
LEAST_SHARE = 1e-15  # of a class that has no weight
BASELINE_ROUNDS = 100
HUBER_SPREADS = 1.345 * 1.4826  # Huber's constant, in median absolute deviations


def quantile_of(values: Array, weights: Array | None, level: float) -> float:
    """What minimises the pinball loss; where a whole gap does, its middle. No weight may be 0."""
    if weights is None:
        below = level * len(values)
        places = [min(max(math.ceil(below * (1 - 1e-12)) - 1, 0), len(values) - 1)]
        places.append(min(int(below * (1 + 1e-12)), len(values) - 1))
        low, high = np.partition(values, places)[places]
    else:
        order = values.argsort()
        ends = weights[order].cumsum()
        found = ends.searchsorted(level * ends[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
        low, high = values[order.take(found, mode="clip")]
    return float(low / 2 + high / 2)


@dataclass(frozen=True)
class Loss:
    """Half the squared error, unless a subclass says otherwise."""

    kind: int = LossKind.SQUARED
    parameter: float = 0.0
    link: ClassVar[str] = "identity"
    refits_leaves: ClassVar[bool] = False  # to the `centre` of their residuals
    is_logarithmic: ClassVar[bool] = False  # its hessian changes no faster than exp does

    def fitted_to(self, y: Array, weights: Array | None, offset: Array) -> Loss:
        """The loss with whatever settings the training rows decide."""
        return self

    def centre(self, residuals: Array, weights: Array | None) -> float:
        return float(np.average(residuals, weights=weights))

    def baseline(self, y: Array, weights: Array | None, offset: Array) -> Array:
        """The best constant scores. No weight may be 0."""
        return np.array([self.centre(y - offset[0], weights)])

    def shared_part(self, space: Workspace, scores: Array, y: Array, last: Any) -> Any:
        """What the trees of one round have in common. `last` is the last round's, or None."""
        return scores

    def derive(self, space: Workspace, shared: Any, y: Array, output: int, out: Array) -> None:
        """Writes one output's gradients and hessians, without weights."""
        _core.derive(space, self.kind, self.parameter, shared, y, out)

    def losses(self, space: Workspace, scores: Array, y: Array, weights: Array | None) -> Array:
        """Each row's, times its weight."""
        return _core.find_losses(space, self.kind, self.parameter, scores, y, weights)

    def alone(self, shared: Any, y: Array, output: int, rows: Array) -> tuple[Loss, Array, Array]:
        """Some rows' loss, scores and targets, as if only one output could change."""
        return self, shared[:, rows], y[rows]


@dataclass(frozen=True)
class Quantile(Loss):
    kind: int = LossKind.PINBALL
    refits_leaves = True

    def centre(self, residuals: Array, weights: Array | None) -> float:
        return quantile_of(residuals, weights, self.parameter)


@dataclass(frozen=True)
class Huber(Loss):
    """A parameter of 0 is chosen from the spread of the targets."""

    kind: int = LossKind.HUBER
    refits_leaves = True

    def fitted_to(self, y: Array, weights: Array | None, offset: Array) -> Loss:
        if self.parameter:
            return self
        distances = np.abs(y - offset[0] - quantile_of(y - offset[0], weights, 0.5))
        spread = quantile_of(distances, weights, 0.5) or np.average(distances, weights=weights)
        return replace(self, parameter=HUBER_SPREADS * float(spread) or 1.0)

    def centre(self, residuals: Array, weights: Array | None) -> float:
        """Friedman's single step from the median."""
        median = quantile_of(residuals, weights, 0.5)
        pulls = (residuals - median).clip(-self.parameter, self.parameter)
        return median + super().centre(pulls, weights)


@dataclass(frozen=True)
class Tweedie(Loss):
    kind: int = LossKind.TWEEDIE
    link = "log"
    is_logarithmic = True

    def baseline(self, y: Array, weights: Array | None, offset: Array) -> Array:
        most = offset.max()
        falling = np.exp((1 - self.parameter) * (offset[0] - most)) * y
        rising = np.broadcast_to(np.exp((2 - self.parameter) * (offset[0] - most)), y.shape)
        return np.array(
            [math.log(self.centre(falling, weights) / self.centre(rising, weights)) - most]
        )


@dataclass(frozen=True)
class Logistic(Loss):
    kind: int = LossKind.LOGISTIC
    link = "logit"
    is_logarithmic = True

    def baseline(self, y: Array, weights: Array | None, offset: Array) -> Array:
        """Scales the classes' odds until their mean shares are those of `y`."""
        n = len(offset)
        totals = np.bincount(y.astype(np.intp), weights, max(n, 2))
        wanted, baseline = np.maximum(totals / totals.sum(), LEAST_SHARE), np.zeros(n)
        varies = offset.shape[1] > 1
        for _ in range(BASELINE_ROUNDS if varies else 1):
            scores = np.ascontiguousarray(offset + baseline[:, None])
            shares = _core.find_means(Workspace(1), self.kind, scores)
            means = np.average(shares, 1, weights if varies else None)
            steps = np.array(list(map(math.log, wanted / means)))
            baseline += steps - steps.mean() if n > 1 else steps[1] - steps[0]
            if np.abs(steps).max() < 1e-10:
                break
        return baseline


@dataclass(frozen=True)
class Softmax(Logistic):
    kind: int = LossKind.SOFTMAX
    link = "softmax"

    def shared_part(self, space: Workspace, scores: Array, y: Array, last: Any) -> Any:
        return _core.find_means(space, self.kind, scores, last)

    def derive(self, space: Workspace, shared: Any, y: Array, output: int, out: Array) -> None:
        _core.derive(space, self.kind, output, shared[output], y, out)

    def alone(self, shared: Any, y: Array, output: int, rows: Array) -> tuple[Loss, Array, Array]:
        shares = shared[output, rows].clip(1e-300, 1 - 1e-16)
        return Logistic(), np.log(shares / (1 - shares))[None], (y[rows] == output) * 1.0


class FunctionLoss(Loss):
    """The user's `function(y, raw)`. Classes take their link and baseline from `like`."""

    def __init__(self, function: Callable[[Array, Array], Any], like: Loss) -> None:
        self.__dict__.update(function=function, like=like, link=like.link)

    function: Callable[[Array, Array], Any]
    like: Loss

    def call(self, scores: Array, y: Array) -> list[Array]:
        """The gradients, the hessians and perhaps the losses, each with a row per output."""
        raw = scores[0] if len(scores) == 1 else scores.T
        given = self.function(
            frozen(y.view()) if self.link == "identity" else y.astype(np.intp), raw.copy()
        )
        if not isinstance(given, tuple | list) or len(given) not in (2, 3):
            raise TypeError("loss must return gradients and hessians, and perhaps then losses")
        parts = [as_numbers("what loss returns", part).astype(np.float64) for part in given]
        for name, part, shape in zip(
            ("gradients", "hessians", "losses"),
            parts,
            (raw.shape, raw.shape, y.shape),
            strict=False,
        ):
            if part.shape != shape and part.ndim:
                raise ValueError(f"loss must return {name} of shape {shape}; got {part.shape}")
            if not np.isfinite(part).all():
                raise ValueError(f"loss returned {name} that are not finite")
        parts[1] = np.maximum(parts[1], 0)
        return [np.broadcast_to(part.T, scores.shape) for part in parts]

    def baseline(self, y: Array, weights: Array | None, offset: Array) -> Array:
        if self.link != "identity":
            return self.like.baseline(y, weights, offset)

        @np.vectorize(otypes=[float])
        def slope(score: float) -> float:
            return self.centre(self.call(np.zeros((1, len(y))) + offset + score, y)[0][0], weights)

        bracket = elementwise.bracket_root(slope, -0.5, 0.5, maxiter=7).bracket
        # A score that is no logarithm may lie as far out as the targets do.
        if slope(bracket[0]) * slope(bracket[1]) > 0:
            bracket = (y - offset).min() - 1, (y - offset).max() + 1
        root = elementwise.find_root(slope, bracket)
        return np.array([root.x if root.success else 0.0])

    def shared_part(self, space: Workspace, scores: Array, y: Array, last: Any) -> Any:
        return self.call(scores, y)

    def derive(self, space: Workspace, shared: Any, y: Array, output: int, out: Array) -> None:
        out[0], out[1] = shared[0][output], shared[1][output]

    def losses(self, space: Workspace, scores: Array, y: Array, weights: Array | None) -> Array:
        parts = self.call(scores, y)
        if len(parts) < 3:
            raise ValueError(
                "early stopping needs scoring, or a loss that also returns each row's loss"
            )
        losses: Array = parts[2][0] * (1.0 if weights is None else weights)
        return losses
