import time
from collections.abc import Callable
from typing import Any

import numpy as np


def best_times(*calls: Callable[[], Any], rounds: int) -> Any:
    """Takes the calls in turn, so that a slow spell of the machine hits them all."""
    best = np.full(len(calls), np.inf)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def best_time(call: Callable[[], Any], seconds: float = 0.15) -> tuple[float, Any]:
    """Repeats a call for about so long, and gives its best time and its result."""
    best, end = np.inf, time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or best == np.inf:
        result = call()
        best = min(best, time.perf_counter() - start)
    return best, result
