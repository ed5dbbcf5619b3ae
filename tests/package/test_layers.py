"""Each folder imports only from those before it."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHON = ["_core", "_base", "_data", "_split", "_tree", "_boost", "_explain", "_io", "_study"]
PYTHON += ["plot", "numba", "estimators", "dask", "__main__"]
C = ["include", "base", "table", "targets", "screen", "criteria", "search", "tree", "predict"]
C += ["models", "explain", "boost", "timing"]


def imports_in(path):
    """A lazy import is a convenience, such as `Tree.save`, and may reach any folder."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and not node.is_lazy:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import) and not node.is_lazy:
            yield from (alias.name for alias in node.names)


def test_every_folder_has_its_place():
    package = {path.stem for path in (ROOT / "src/fastsplit").iterdir()}
    assert package - {"__init__", "__pycache__", "capi", "py"} == set(PYTHON)
    assert {path.name for path in (ROOT / "csrc").iterdir()} == set(C)


@pytest.mark.parametrize("folder", PYTHON)
def test_python_imports_go_one_way(folder):
    package, later = ROOT / "src/fastsplit", PYTHON[PYTHON.index(folder) + 1 :]
    paths = [
        *package.glob(f"{folder}.py"),
        *package.glob(f"{folder}/*.py"),
        *package.glob(f"{folder}/*.pyi"),
    ]
    ours = [
        (p.name, name) for p in paths for name in imports_in(p) if name.startswith("fastsplit.")
    ]
    assert paths
    assert [(file, name) for file, name in ours if name.split(".")[1] in later] == []


@pytest.mark.parametrize("folder", C)
def test_c_includes_go_one_way(folder):
    text = "".join(path.read_text("utf-8") for path in (ROOT / "csrc" / folder).rglob("*.[ch]"))
    assert set(re.findall(r'#include "([^/"]*)/', text)) <= set(C[: C.index(folder) + 1])


def test_only_the_table_names_a_criterion():
    naming = re.compile(r"\bFS_(GINI|ENTROPY|MISCLASSIFICATION|\w+_ERROR|NEWTON|CUSTOM|POISSON)\b")
    engine = [p for folder in C[1:-1] for p in (ROOT / "csrc" / folder).rglob("*.[ch]")]
    assert [p.name for p in engine if naming.search(p.read_text("utf-8"))] == ["table.h"]
