"""Atheris's entry: any model file is refused with a ValueError, or else works.

The checksum is put on afterwards, or hardly an input would reach the parser.
"""

import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["fastsplit"]):
    import damaged_models

    import fastsplit._tree_views  # noqa: F401


def mutate(body, max_size, seed):
    rng = random.Random(seed)
    if rng.random() < 0.8:
        with suppress(ValueError, RecursionError):  # the header is no longer JSON
            return damaged_models.damage(body, rng)[:max_size]
    return atheris.Mutate(body, max_size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path, corpus = Path(folder, "model"), Path(sys.argv[-1])
        for number, good in enumerate(damaged_models.good_bodies(path)):
            (corpus / f"good-{number}").write_bytes(good)
        atheris.Setup(
            sys.argv, lambda body: damaged_models.load_and_use(body, path), custom_mutator=mutate
        )
        atheris.Fuzz()
