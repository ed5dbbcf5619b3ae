"""The labels of one class target, or of several side by side."""

from typing import Any

import numpy as np

from fastsplit._base.arguments import Array

# With several targets, codes and class shares run on from one target's labels to the next's.
type Classes = Array | list[Array]

BLOCK_VALUES = 1 << 22  # the most class shares that are held just to find the greatest


def each_target(classes: Classes) -> list[Array]:
    return classes if isinstance(classes, list) else [classes]


def count_classes(classes: Classes) -> int:
    return sum(map(len, classes)) if isinstance(classes, list) else len(classes)


def shares_by_target(classes: Classes | None, shares: Array) -> Any:
    """`shares` as they are for one target, and as a list for several."""
    if not isinstance(classes, list):
        return shares
    return np.split(shares, np.cumsum([len(own) for own in classes[:-1]]), axis=-1)


def _greatest(shares: Array) -> Any:
    # NumPy's argmax copies a read-only array, so it gets a part at a time.
    step = max(BLOCK_VALUES // shares.shape[-1], 1)
    if shares.ndim == 1 or len(shares) <= step:
        return shares.argmax(axis=-1)
    return np.concatenate([shares[i : i + step].argmax(-1) for i in range(0, len(shares), step)])


def likeliest(classes: Classes, shares: Array) -> Array:
    """The label with the greatest share (the lowest, in a tie); with several targets, of each."""
    if not isinstance(classes, list):
        return np.asarray(classes[_greatest(shares)])
    return np.stack(
        list(map(likeliest, classes, shares_by_target(classes, shares), strict=True)), axis=-1
    )


def as_indices(classes: Classes) -> Classes:
    indices = [np.arange(len(own), dtype=float) for own in each_target(classes)]
    return indices if isinstance(classes, list) else indices[0]
