"""A coverage-guided fuzzer: any model file is refused with a ValueError, or else works.

The checksum is put on afterwards, or hardly an input would reach the parser.
"""

import argparse
import random
import sys
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
import damaged_models

branches = []


def note_branch(code, source, destination):
    """Each branch reports once, so an input that lengthens the list has reached new code."""
    if "fastsplit" in Path(code.co_filename).parts:
        branches.append((code, source, destination))
    return sys.monitoring.DISABLE


def watch_branches():
    tool, events = sys.monitoring.COVERAGE_ID, sys.monitoring.events
    sys.monitoring.use_tool_id(tool, "fuzz_models")
    for event in events.BRANCH_LEFT, events.BRANCH_RIGHT:
        sys.monitoring.register_callback(tool, event, note_branch)
    sys.monitoring.set_events(tool, events.BRANCH_LEFT | events.BRANCH_RIGHT)


def mutate(body, rng):
    if rng.random() < 0.8:
        with suppress(ValueError, RecursionError):  # the header is no longer JSON
            return damaged_models.damage(body, rng)
    at, other = rng.randrange(len(body)), rng.randrange(len(body))
    piece = rng.choice([b"", rng.randbytes(1), body[other : other + rng.randint(1, 16)]])
    return body[:at] + piece + body[at + rng.choice([0, len(piece), 1]) :]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where an input that fails is left, as `model`")
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--runs", type=int, default=sys.maxsize)
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    rng, end = random.Random(options.seed), time.monotonic() + options.seconds
    corpus, n_runs = list(damaged_models.good_bodies(options.folder / "model")), 0
    watch_branches()
    while n_runs < options.runs and time.monotonic() < end:
        body, n_known = rng.choice(corpus), len(branches)
        for _ in range(rng.choice([1, 1, 2, 4])):
            body = mutate(body, rng)
        damaged_models.load_and_use(body, options.folder / "model")
        corpus += [body] * (len(branches) > n_known)
        n_runs += 1
    print(f"{n_runs:,} inputs, {len(branches):,} branches, {len(corpus):,} in the corpus")
