"""Timing rivals in turn, and saying how sure the result is."""

import math
import time
import timeit
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from typing import Any, TypedDict

import numpy as np

from fastsplit._base.arguments import Array

type Timer = Callable[[int], float]  # from a number of repeats to the seconds that they take

SAMPLE_SECONDS = 0.003  # long beside the cost of a call, and short beside a slow spell
SAMPLE_TICKS = 20  # where the clock is coarse, as on Windows, a sample is longer
FEWEST_ROUNDS = 6  # fewer samples cannot bracket their median with 95% confidence


class Estimate(TypedDict):
    """A median, and its 95% confidence interval."""

    median: float
    low: float
    high: float


def estimate(samples: Array) -> Estimate:
    """The interval runs between order statistics, so it assumes no distribution."""
    ordered, n = np.sort(samples), len(samples)
    dropped, tail = 0, 1 + n
    while 40 * tail <= 2**n:  # the chance, at each end, that the median is among those dropped
        dropped += 1
        tail += math.comb(n, dropped + 1)
    return Estimate(
        median=float(np.median(ordered)),
        low=float(ordered[dropped]),
        high=float(ordered[n - 1 - dropped]),
    )


def timer_of(call: Callable[[], Any]) -> Timer:
    """By the thread's CPU time, which leaves out what other work takes of the core."""
    return timeit.Timer(call, timer=time.thread_time).timeit


@cache
def _clock_tick() -> float:
    """Measured, since a system may state a finer resolution than its clock has."""
    start = time.thread_time()
    while (now := time.thread_time()) == start:
        pass
    return now - start


def time_in_turn[Key: Hashable](
    timers: Mapping[Key, Timer], rounds: Iterable[Any]
) -> dict[Key, Array]:
    """Seconds per repeat, with one sample of each timer per round.

    Each round has a new order, so a slow spell or a cold cache favours none of them.
    """
    keys, rng = list(timers), np.random.default_rng(0)
    repeats: dict[Key, int] = {}
    samples: dict[Key, list[float]] = {key: [] for key in keys}
    for _ in rounds:
        # Inside the loop, so that a progress bar over `rounds` already shows.
        repeats = repeats or {key: _warm_up(timers[key]) for key in keys}
        for index in rng.permutation(len(keys)):
            key = keys[index]
            samples[key].append(timers[key](repeats[key]) / repeats[key])
    return {key: np.array(seconds) for key, seconds in samples.items()}


def _warm_up(timer: Timer) -> int:
    """Runs a timer until it fills a sample, and returns the repeats that this takes."""
    repeats = 1
    while timer(repeats) < max(SAMPLE_SECONDS, SAMPLE_TICKS * _clock_tick()):
        repeats *= 2
    return repeats


def show_estimate(value: Estimate, scale: float = 1) -> str:
    median, low, high = (scale * x for x in (value["median"], value["low"], value["high"]))
    digits = 2 if 0.5 <= median < 10 else max(2 - math.floor(math.log10(max(median, 1e-3))), 0)
    return f"{median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def times_as_long(ratio: Estimate) -> str:
    """A ratio of times in words, which admit it if the interval includes 1."""
    noise = " (noise is larger than the difference)" * (ratio["low"] <= 1 <= ratio["high"])
    return f"{ratio['median']:.2f} times as long{noise}"
