"""What this process runs on: version, instruction set and threads."""

import os

import numpy as np

from fastsplit import _core
from fastsplit._base.threads import thread_count

__version__ = "0.1.0"


def _choose_isa() -> str:
    cap = os.environ.get("FASTSPLIT_ISA", "").strip().lower() or [*_core.ISAS][-1]
    if cap not in _core.ISAS:
        raise ValueError(f"FASTSPLIT_ISA must be one of {', '.join(_core.ISAS)}; got {cap!r}")
    return _core.cap_isa(cap)


ISA = _choose_isa()


def show_config() -> None:
    """Print the version, the instruction set in use and the default number of threads."""
    print(f"fastsplit {__version__} (NumPy {np.__version__})")
    print(f"instruction set: {ISA}")
    print(f"threads: {thread_count(None)}")
