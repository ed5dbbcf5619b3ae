"""What this process runs on: version, instruction set and threads."""

import os

import numpy as np

from fastsplit import _core
from fastsplit._arguments import is_integer

__version__ = "0.1.0"

ISAS = ("portable", "neon", "avx2", "avx512")  # in the order of fs_isa
MAX_THREADS = 1024
# The core keeps work this small on one thread, so the count of cores is not even looked up.
SMALL_WORK_CELLS = 1 << 14


def _choose_isa() -> str:
    cap = os.environ.get("FASTSPLIT_ISA", "").strip().lower() or ISAS[-1]
    if cap not in ISAS:
        raise ValueError(f"FASTSPLIT_ISA must be one of {', '.join(ISAS)}; got {cap!r}")
    return ISAS[_core.cap_isa(ISAS.index(cap))]


ISA = _choose_isa()


def usable_cores() -> int:
    """The cores that this process may run on."""
    return os.process_cpu_count() or 1


def thread_count(n_jobs: int | None, cells: int = SMALL_WORK_CELLS) -> int:
    """The most threads that a call on this many cells may use."""
    if n_jobs is None:
        if cells < SMALL_WORK_CELLS:
            return 1
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        return min(int(limit) if limit.isdecimal() and int(limit) else MAX_THREADS, usable_cores())
    if not is_integer(n_jobs):
        raise TypeError(f"n_jobs must be an integer or None; got {n_jobs!r}")
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or -1 for every core")
    return min(int(n_jobs) if n_jobs > 0 else max(usable_cores() + 1 + n_jobs, 1), MAX_THREADS)


def show_config() -> None:
    """Print the version, the instruction set in use and the default number of threads."""
    print(f"fastsplit {__version__} (NumPy {np.__version__})")
    print(f"instruction set: {ISA}")
    print(f"threads: {thread_count(None)}")
