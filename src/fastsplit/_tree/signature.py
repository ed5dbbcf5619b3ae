"""What a tree takes and gives."""

from dataclasses import dataclass

from fastsplit._data.classes import Classes
from fastsplit._data.schema import Schema


@dataclass(eq=False)
class Signature:
    """All of a tree but its nodes. A forest's trees share one."""

    schema: Schema
    criterion: str
    classes: Classes | None
    one_target: bool  # a prediction is a number rather than a row
    is_total: bool  # gains and impurities are not means over a node's weight
    header: dict[str, object] | None = None  # the same in plain types, once it has been stored
    read_from: object = None  # the header that it was loaded from, which must keep its identity
