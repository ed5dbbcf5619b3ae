"""Running examples/c, which grows a full Gini tree and times itself."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np

import fastsplit as fs
from fastsplit._base.config import ISA

EXAMPLES = Path(__file__).parent.parent / "examples"


def build(folder: Path) -> Path:
    options = (
        "-GNinja",
        f"-DCMAKE_C_FLAGS=-O2 -DWIDEST_ISA=FS_{ISA.upper()}",
        f"-Dfastsplit_DIR={fs.get_cmake_dir()}",
    )
    subprocess.run(["cmake", EXAMPLES / "c", *options], cwd=folder, check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder / "tree"


def run(program: Path, X: Any, y: Any) -> tuple[float, Any]:
    """Its seconds, and each node's feature, threshold and number of rows."""
    data = X.tobytes() + y.astype(np.int32).tobytes()
    done = subprocess.run(
        [program, *map(str, X.shape)], input=data, capture_output=True, check=True
    )
    return float(done.stderr.split()[0]), np.loadtxt(done.stdout.splitlines())
