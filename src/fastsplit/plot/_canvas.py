"""Opening and saving figures, and the look that all pictures share."""

from pathlib import Path
from types import ModuleType
from typing import Any

lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes

from fastsplit._tree.labels import wrapped

# Okabe and Ito's colours, which stay apart for colour-blind readers
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442", "#777777")
BLUE, ORANGE, GREEN, GREY = *PALETTE[:3], PALETTE[-1]
LITERAL = frozendict[str, Any](parse_math=False, usetex=False)  # for text that is the user's


def pyplot() -> ModuleType:
    try:
        return plt
    except ImportError as error:
        raise ImportError(
            'plots need matplotlib: run pip install ".[plot]" in your clone of fastsplit'
        ) from error


def axes_or_new(ax: Axes | None, width: float = 7, height: float = 4.2) -> Axes:
    subplots = pyplot().subplots
    if ax is None:
        new: Axes = subplots(figsize=(width, height), layout="constrained")[1]
        new.spines[["top", "right"]].set_visible(False)
        return new
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a matplotlib Axes or None; got {type(ax).__name__}")
    return ax


def label(text: str, letters: int) -> str:
    """The user's text in a few lines of so many letters."""
    return "\n".join(wrapped(text, letters, 3 * letters))


def add_legend(ax: Axes, entries: list[tuple[Any, str]], **options: Any) -> None:
    """A legend of artists and labels, which shows each label as it is."""
    handles = [handle for handle, _ in entries]
    legend = ax.legend(handles, ["-"] * len(entries), frameon=False, **options)
    # Set afterwards, since matplotlib drops a label that starts with an underscore.
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **LITERAL)


def check_picture_path(path: Path) -> None:
    formats = pyplot().FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in formats:
        raise ValueError(f"{str(path)!r} must end in one of .{', .'.join(formats)}")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {str(path.parent)!r}")


def save_picture(ax: Axes, path: Path) -> None:
    """Writes the figure that `ax` is in, and closes it."""
    figure: Any = ax.figure
    try:
        figure.savefig(path, dpi=120)
    finally:
        pyplot().close(figure)
