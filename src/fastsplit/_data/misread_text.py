"""Noticing numbers and dates that are held as text, and so would become categories."""

import re

from fastsplit._base.arguments import Array, warn

SAMPLE = 40  # levels
# Stray cells such as "N/A" are the usual reason that a column was read as text.
LEAST_SHARE = 0.8

_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?\s*(z|utc|gmt|[-+]\d\d:?\d*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = "|".join(
    [
        r"\d{4}([-/.]\d\d?){1,2}",
        r"(\d\d?[-/.]){1,2}\d{4}",
        r"(\d\d?[-/.]){2}\d\d",
        rf"([a-z]+,\s)?(\d{{1,4}}[-\s])?{_MONTH}([-\s,]+\d{{1,4}}){{1,2}}",
    ]
)
_DIGITS = r"(\d{1,3}([,.'\s]\d{3}|,\d\d(?=,))+|\d+)([.,]\d*)?|\.\d+"
_PATTERNS = frozendict(
    numbers=rf"\(?[-+\u2212]?[$€£¥₹]?\s?-?({_DIGITS})(e[-+]?\d+)?\s?[%$€£]?\)?",
    times=rf"({_DAY})([t\s,]+{_CLOCK})?|{_CLOCK}",
)


def check_text(levels: Array, label: str) -> None:
    """Warns if nearly all of a text column's levels look like numbers, or like times."""
    sample = [
        (level.decode("latin-1") if isinstance(level, bytes) else level).strip()
        for level in levels[:: len(levels) // SAMPLE + 1].tolist()
    ]
    if any(re.fullmatch(r"0\d+", text) for text in sample):
        return  # a leading zero marks a code
    for what, pattern in _PATTERNS.items():
        found = [text for text in sample if len(text) < 50 and re.fullmatch(pattern, text, re.I)]
        if len(found) >= LEAST_SHARE * len(sample):
            warn(
                f"{label} holds {what} as text, such as {found[0]!r}, so its {len(levels):,} "
                f"values are split as unordered categories. Convert it to {what}; or if they are "
                "codes, give it a categorical type or name it in categorical_features"
            )
            return
