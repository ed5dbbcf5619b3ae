"""What a tree takes and gives."""

from typing import Any, NamedTuple

from fastsplit._classes import Classes
from fastsplit._table import Schema
lazy from fastsplit._tree_state import header_of, read_signature


class Signature(NamedTuple):
    """All of a tree but its nodes. A forest's trees share one, in a pickle too."""

    schema: Schema
    criterion: str
    classes: Classes | None
    one_target: bool  # a prediction is a number rather than a row

    def __reduce__(self) -> tuple[Any, ...]:
        return read_signature, (header_of(self),)
