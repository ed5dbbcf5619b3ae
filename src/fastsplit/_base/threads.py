"""How many threads a call may use."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
lazy from pathlib import Path

from fastsplit import _core
from fastsplit._base.arguments import is_integer

MAX_THREADS = 1024
# The core keeps work this small on one thread, so the limits are not even looked up.
SMALL_WORK_CELLS = 1 << 16
# Where Linux mounts each version of cgroups, and the files that hold a quota and its period.
_QUOTA_FILES = frozendict({"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]})


@cache
def cpu_quota(root: str = "/") -> int:
    """The cores' worth of time that this process's control group and those above it allow."""
    cores, lines = MAX_THREADS, []
    with suppress(OSError):
        lines = Path(root, "proc/self/cgroup").read_text().splitlines()
    for line in lines:
        _, controllers, group = line.split(":", 2)
        for mount in _QUOTA_FILES.keys() & controllers.split(","):
            for folder in (own := Path(group.lstrip("/"))), *own.parents:
                place = Path(root, "sys/fs/cgroup", mount, folder)
                with suppress(OSError, ValueError):  # no such group, or a quota of "max"
                    text = " ".join((place / name).read_text() for name in _QUOTA_FILES[mount])
                    quota, period = map(int, text.split())
                    cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def usable_cores() -> int:
    """The cores that this process may run on, and has the time for."""
    return min(os.process_cpu_count() or 1, cpu_quota())


def _pool_limit() -> int:
    """What `threadpool_limits` has set. fastsplit has no pool for it to find, so it follows
    OpenMP's, or else that of NumPy's BLAS."""
    if not (threadpoolctl := sys.modules.get("threadpoolctl")):
        return MAX_THREADS
    # It is the user's own copy, which may be too old to cache.
    find = getattr(threadpoolctl, "get_cached_controller", threadpoolctl.ThreadpoolController)
    pools = find().lib_controllers
    chosen = [pool for pool in pools if pool.user_api == "openmp"] or pools
    return min((pool.num_threads or MAX_THREADS for pool in chosen), default=MAX_THREADS)


def joblib_settings() -> tuple[int | None, bool]:
    """The `n_jobs` of `joblib.parallel_config`, and whether this is one of joblib's workers."""
    if not (parallel := sys.modules.get("joblib.parallel")):
        return None, False
    backend, n_jobs = parallel.get_active_backend()
    return n_jobs, bool(backend.nesting_level)


def check_n_jobs(n_jobs: object) -> None:
    if n_jobs is not None and not is_integer(n_jobs):
        raise TypeError(f"n_jobs must be an integer or None; got {n_jobs!r}")
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or -1 for every core")


def thread_count(n_jobs: int | None, cells: int = SMALL_WORK_CELLS) -> int:
    """The most threads that a call on this many cells may use."""
    if n_jobs is not None:
        check_n_jobs(n_jobs)
    if cells < SMALL_WORK_CELLS or n_jobs == 1:
        return 1
    cores = usable_cores()
    _core.share_cores(cores)
    if n_jobs is None:
        n_jobs, is_worker = joblib_settings()
    if n_jobs is None:
        # joblib shares the cores among its processes by this variable. Its threads get one each.
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        n_jobs = int(limit) if limit.isdecimal() and int(limit) else 1 if is_worker else cores
        return min(n_jobs, cores, _pool_limit())
    return min(int(n_jobs) if n_jobs > 0 else max(cores + 1 + n_jobs, 1), MAX_THREADS)
