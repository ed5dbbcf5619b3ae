import os
import time
from pathlib import Path

import c_example
import pytest
from cases import short_name
from report import Results, summary
from threadpoolctl import threadpool_limits

RESULTS = Results()
SECONDS_PER_CONTENDER = 0.25
SECONDS_WORTH_REPEATING = 5  # more than any peer takes to import or compile

# For the peers; our own calls name their n_jobs. scikit-learn has started its OpenMP already.
os.environ["OMP_NUM_THREADS"] = "1"
threadpool_limits(1, "openmp")


def pytest_addoption(parser):
    parser.addoption(
        "--large", action="store_true", help="add the cases of a million rows and more"
    )
    parser.addoption("--data", type=Path, metavar="DIR", help="add every .npz file (X, y) in DIR")
    parser.addoption("--publish", action="store_true", help="write the figures into the docs")
    parser.addoption("--survival-python", metavar="PATH", help="a Python that has scikit-survival")
    parser.addoption("--seed", type=int, default=0, help="for the survey's inputs")


def pytest_configure(config):
    config.option.benchmark_quiet = True
    config.addinivalue_line("markers", "large: runs only under --large")
    config.addinivalue_line("filterwarnings", "ignore")  # the peers' warnings are not ours to mend
    folder = config.getoption("data")
    if folder and not any(folder.glob("*.npz")):
        raise pytest.UsageError(f"--data: no .npz files in {folder}")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("large"):
        items[:] = [item for item in items if not item.get_closest_marker("large")]


def pytest_generate_tests(metafunc):
    """Runs a test that takes `case` on its module's CASES, LARGE_CASES and the given files."""
    if "case" in metafunc.fixturenames:
        folder = metafunc.config.getoption("data")
        cases = [
            *metafunc.module.CASES,
            *(metafunc.module.LARGE_CASES if metafunc.config.getoption("large") else []),
            *(map(str, sorted(folder.glob("*.npz"))) if folder else []),
        ]
        contests = [(case, *rest) for case in cases for rest in metafunc.module.contests(case)]
        ids = ["-".join([short_name(case), *rest]) for case, *rest in contests]
        metafunc.parametrize(("case", "criterion", "contender"), contests, ids=ids)


@pytest.fixture
def results(request):
    """A test's figures go to the table that its module names as TABLE."""
    yield RESULTS
    while RESULTS.figures:
        mark = getattr(request.module, "TABLE", "other figures")
        RESULTS.figures_by_mark[mark].append(RESULTS.figures.pop(0))


@pytest.fixture
def timed(benchmark):
    """Runs a call, and gives its result and its best time (None when timing is off)."""

    def run(call, group=None):
        benchmark.group = group
        start = time.perf_counter()
        result = call()
        once = time.perf_counter() - start
        if once > SECONDS_WORTH_REPEATING and not benchmark.disabled:
            return result, once
        result = benchmark.pedantic(call, rounds=min(int(SECONDS_PER_CONTENDER / once) + 1, 5000))
        return result, None if benchmark.disabled else min(benchmark.stats["min"], once)

    return run


@pytest.fixture
def race(timed, case, criterion, contender):
    """Times a contender, files that for the closing table, and gives the call's result."""

    def run(work, call, cells):
        key = work, short_name(case), criterion
        result, seconds = timed(call, " ".join(key))
        if seconds is not None:
            entry = RESULTS.races[key]
            entry.cells, entry.real, entry.seconds[contender] = (
                cells,
                case.endswith(".npz"),
                seconds,
            )
        return result

    return run


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    from fastsplit._base.config import ISA

    terminalreporter.section(f"ratios ({ISA})")
    for line in summary(RESULTS):
        terminalreporter.write_line(line)
    if terminalreporter.config.getoption("publish"):
        from publish import publish

        publish(RESULTS)


@pytest.fixture(scope="session")
def c_program(tmp_path_factory):
    return c_example.build(tmp_path_factory.mktemp("c"))
