"""The criteria by name."""

from typing import NamedTuple


class Criterion(NamedTuple):
    name: str
    code: int  # its fs_criterion
    classifies: bool


_ALL = (
    Criterion("gini", 0, classifies=True),
    Criterion("entropy", 1, classifies=True),
    Criterion("log_loss", 1, classifies=True),
    Criterion("misclassification", 2, classifies=True),
    Criterion("squared_error", 3, classifies=False),
)
CRITERIA = {criterion.name: criterion for criterion in _ALL}


def find_criterion(name: str) -> Criterion:
    if isinstance(name, str) and name in CRITERIA:
        return CRITERIA[name]
    error = ValueError if isinstance(name, str) else TypeError
    raise error(f"criterion must be one of {', '.join(map(repr, CRITERIA))}; got {name!r}")
