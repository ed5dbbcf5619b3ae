"""What an installed fastsplit holds besides its modules."""

from importlib.metadata import distribution
from pathlib import Path

import pytest

import fastsplit as fs


def test_it_is_built_for_the_stable_abi():
    assert "\nTag: cp315-abi3-" in distribution("fastsplit").read_text("WHEEL")


@pytest.mark.parametrize(
    "name", ["py.typed", "_core/__init__.pyi", "_study/sweeps.pyi", "capi.pxd"]
)
def test_types_and_declarations(name):
    assert Path(fs.__file__).parent.joinpath(name).is_file()


def test_the_header_the_library_and_the_cmake_package():
    assert Path(fs.get_include(), "fastsplit.h").is_file()
    assert len(list(Path(fs.get_library_dir()).glob("*fastsplit.*"))) == 1
    assert {path.stem for path in Path(fs.get_cmake_dir()).iterdir()} >= {
        "fastsplit-config",
        "fastsplit-config-version",
        "fastsplit-targets",
    }
