"""What the two reports share: tables as text and HTML, progress, and their input."""

import copy
import html
import platform
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from tqdm import tqdm

from fastsplit._base.arguments import Array, flag
from fastsplit._base.config import ISA, __version__
from fastsplit._data.targets import read_targets

CRITERIA = ("gini", "entropy")
TEXT_WIDTH = 96


class Section(NamedTuple):
    """A table whose first row is its header, and whose first column names the rows."""

    title: str
    rows: list[list[str]]
    note: str = ""

    def as_text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = [
            "  ".join(
                [name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]
            ).rstrip()
            for name, *cells in [self.rows[0], ["-" * width for width in widths], *self.rows[1:]]
        ]
        return "\n".join(filter(None, [self.title, *lines, fill(self.note, TEXT_WIDTH)]))

    def as_html(self) -> str:
        parts = [f"<h4>{html.escape(self.title)}</h4><table>"]
        for index, (name, *cells) in enumerate(self.rows):
            tag = "td" if index else "th"
            parts.append(f'<tr><th style="text-align: left">{html.escape(name)}</th>')
            parts += [*(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells), "</tr>"]
        return "".join([*parts, f"</table><p>{html.escape(self.note)}</p>"])


class Report(ABC):
    """Figures that print as tables, after the `conclusion` that is drawn from them."""

    def __init__(self, figures: dict[str, Any]) -> None:
        self._figures = figures

    @property
    @abstractmethod
    def conclusion(self) -> str: ...

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes: ...

    @abstractmethod
    def _sections(self) -> Iterator[Section]: ...

    def to_dict(self) -> dict[str, Any]:
        """Every figure, in plain JSON types."""
        return {**copy.deepcopy(self._figures), "conclusion": self.conclusion}

    def _heading(self) -> str:
        machine = self._figures["machine"]
        versions = ", ".join(map(" ".join, machine["versions"].items()))
        return (
            f"{machine['cpu']} ({machine['instruction_set']}), CPU time of one thread; {versions}"
        )

    def __repr__(self) -> str:
        tables = [section.as_text() for section in self._sections()]
        return "\n\n".join(
            [fill(self.conclusion, TEXT_WIDTH), fill(self._heading(), TEXT_WIDTH), *tables]
        )

    def _repr_html_(self) -> str:
        tables = "".join(section.as_html() for section in self._sections())
        return (
            f"<div><p><b>{html.escape(self.conclusion)}</b></p>"
            f"<p>{html.escape(self._heading())}</p>{tables}</div>"
        )


def describe_machine() -> dict[str, Any]:
    cpu = None
    with suppress(OSError):
        cpu = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "cpu": cpu[1] if cpu else platform.processor() or platform.machine(),
        "instruction_set": ISA,
        "system": platform.platform(),
        "versions": {
            "fastsplit": __version__,
            "Python": platform.python_version(),
            "NumPy": np.__version__,
        },
    }


def with_progress(steps: Iterable[Any] | None, label: str, wanted: bool, **options: Any) -> Any:
    """A bar over `steps`, which shows only if it is wanted and standard error is a terminal."""
    return tqdm(
        steps, label, leave=False, disable=None if flag("progress", wanted) else True, **options
    )


def class_codes(y: Any, n_rows: int) -> Array:
    """Each row's class as a number from 0. With one class there would be nothing to compare."""
    targets = read_targets(y, "gini", n_rows, as_codes=True)
    if targets.values.min() == targets.values.max():
        raise ValueError("y must have at least two classes; got one")
    return targets.values


def describe_data(n_features: int, codes: Array) -> dict[str, int]:
    return {"n_rows": len(codes), "n_features": n_features, "n_classes": int(codes.max()) + 1}


def show_data(data: dict[str, int]) -> str:
    return f"{data['n_rows']:,} rows by {data['n_features']:,}, {data['n_classes']:,} classes"
