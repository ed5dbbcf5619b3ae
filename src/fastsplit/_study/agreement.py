"""How often Gini and entropy choose alike, when both are asked at each node of the Gini tree."""

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._core import TIE_TOLERANCE
from fastsplit._split.impurity import information_gain
from fastsplit._split.split import Split
from fastsplit._split.splitter import Splitter

SIZE_BANDS = ((2, 9), (10, 49), (50, 199), (200, 999), (1000, None))


class Choice(NamedTuple):
    """The two criteria at one node. A loss is the share of a criterion's best gain that it would
    give up by taking the other's split."""

    n_rows: int
    same: bool
    gini_loss: float = 0.0
    entropy_loss: float = 0.0

    @property
    def agreed(self) -> bool:
        """Whether one of the two splits is best under both, so that only a tie parted them."""
        return not (self.gini_loss and self.entropy_loss)


def _loss(own: Split, other: Split) -> float:
    counts = [np.rint(side.value * side.weight) for side in (other.left, other.right)]
    lost: float = own.gain - information_gain(counts, own.criterion)
    return lost / own.gain if lost > TIE_TOLERANCE * own.parent.impurity else 0.0


def choices(
    splitter: Splitter,
    codes: Array,
    max_depth: int | None,
    min_samples_leaf: int,
    on_leaf: Callable[[int], Any],
) -> Iterator[Choice]:
    """One choice per split of the Gini tree. `on_leaf` is told the rows of each leaf."""
    options: dict[str, Any] = {"min_samples_leaf": min_samples_leaf, "n_jobs": 1}
    pending = [(np.arange(len(codes)), 0)]
    while pending:
        rows, depth = pending.pop()
        gini = None if depth == max_depth else splitter.best_split(codes, rows=rows, **options)
        if gini is None:
            on_leaf(len(rows))
            continue
        entropy = splitter.best_split(codes, "entropy", rows=rows, **options)
        assert entropy is not None  # the same cuts are allowed
        sides = splitter.partition(gini, rows)
        # Another feature may give the same two groups the other way round.
        entropy_left = splitter.partition(entropy, rows)[0]
        if any(np.array_equal(side, entropy_left) for side in sides):
            yield Choice(len(rows), True)
        else:
            yield Choice(len(rows), False, _loss(gini, entropy), _loss(entropy, gini))
        pending += [(side, depth + 1) for side in sides]


def _tally(nodes: list[Choice]) -> dict[str, Any]:
    differing = [node for node in nodes if not node.agreed]
    n_agreed = len(nodes) - len(differing)
    return {
        "n_nodes": len(nodes),
        "n_same": sum(node.same for node in nodes),
        "n_agreed": n_agreed,
        "rate": n_agreed / len(nodes) if nodes else None,
        "gini_loss": fmean(node.gini_loss for node in differing) if differing else None,
        "entropy_loss": fmean(node.entropy_loss for node in differing) if differing else None,
    }


def summarise_choices(nodes: list[Choice]) -> dict[str, Any]:
    """Counts and mean losses, over all nodes and for each band of sizes that has any."""
    by_size = []
    for least, most in SIZE_BANDS:
        if band := [node for node in nodes if least <= node.n_rows <= (most or node.n_rows)]:
            by_size.append({"min_rows": least, "max_rows": most, **_tally(band)})
    return {**_tally(nodes), "by_size": by_size}


def band_name(band: dict[str, Any]) -> str:
    least, most = band["min_rows"], band["max_rows"]
    return f"{least} to {most}" if most else f"{least:,} or more"
