"""What the installed package offers to other tree code: the C library, Cython and leaves."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fastsplit as fs
from fastsplit import capi

HEADER = Path(fs.get_include(), "fastsplit.h").read_text("utf-8")
DECLARATIONS = re.sub(r"/\*.*?\*/", "", HEADER, flags=re.DOTALL)
FUNCTIONS = set(re.findall(r"\b(fs_\w+)\(", DECLARATIONS))
[LIBRARY] = Path(fs.get_library_dir()).glob("libfastsplit*")

PROGRAM = """
#include <fastsplit.h>
#include <stdio.h>

int main(void) {
    fs_table *table;
    puts(fs_status_message(fs_table_new(NULL, 1, 1, &table)));
    return fs_interface_version() != FS_INTERFACE_VERSION;
}
"""


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.mark.parametrize(
    ("compiler", "language", "standard"), [("cc", "c", "c99"), ("c++", "c++", "c++11")]
)
def test_a_program_builds_with_plain_flags(compiler, language, standard, tmp_path):
    strict = f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    folder = fs.get_library_dir()
    flags = f"-I{fs.get_include()}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lfastsplit"
    output_of(compiler, *strict, "-x", language, "-", *flags, input=PROGRAM, cwd=tmp_path)
    assert output_of(tmp_path / "a.out").startswith("an argument is NULL")


def interface_lines(include, tmp_path):
    folder, source = fs.get_library_dir(), Path(__file__).with_name("interface.c")
    flags = f"-I{include}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lfastsplit"
    output_of("cc", source, *flags, cwd=tmp_path)
    return output_of(tmp_path / "a.out").splitlines()


def test_a_program_of_the_first_header_still_works(tmp_path):
    """Bounds that are left at zero are no bounds."""
    lines = interface_lines(Path(__file__).parents[1] / "fixtures/header-v1", tmp_path)
    assert lines == ["2.5", "2.5", "nan", "nan", "1.5"]


def test_statuses_tell_what_went_wrong(tmp_path):
    starts = [
        "a column",
        "a struct's size",
        "the table's rows",
        "a monotone",
        "a limit",
        "rows holds",
        "the tree has more",
        "the node has not",
        "no error",
        "the table's rows",
        "the criterion is",
    ]
    lines = interface_lines(fs.get_include(), tmp_path)[5:]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts


def test_the_library_exports_the_header_and_nothing_else():
    symbols = output_of("nm", "--dynamic", "--defined-only", LIBRARY)
    assert {line.split()[-1] for line in symbols.splitlines()} == FUNCTIONS


def test_the_cmake_package_has_the_interface_version():
    version = ctypes.CDLL(LIBRARY).fs_interface_version()
    package = Path(fs.get_cmake_dir(), "fastsplit-config-version.cmake").read_text("utf-8")
    assert f'set(PACKAGE_VERSION "{version}")' in package


def test_cython_sees_the_whole_header():
    assert set(capi.__pyx_capi__) == FUNCTIONS
    names = re.compile(r"\b(?:fs|FS)_\w+")
    pxd = Path(fs.__file__).with_name("capi.pxd").read_text("utf-8")
    assert set(names.findall(pxd)) == set(names.findall(DECLARATIONS)) - {"FS_API"}


@pytest.mark.parametrize(
    ("y", "criterion"),
    [
        (["a", "c", "b", "c"], "entropy"),
        ([1.0, 2.5, 4.0, 0.0], "squared_error"),
        ([[1, 2], [3, 1], [0, 1], [-2, 1]], "squared_error"),
        ([[1, 2], [3, 1], [0, 1], [-2, 1]], fs.Newton()),
    ],
)
def test_a_leaf_is_the_parent_of_a_split(y, criterion):
    splitter = fs.Splitter([1, 2, 3, 4])
    options = {"rows": [0, 1, 3, 3], "sample_weight": [1, 2, 3, 0.5]}
    split = splitter.best_split(y, criterion, **options)
    leaf = splitter.leaf(y, criterion, **options)
    np.testing.assert_equal(vars(leaf), vars(split.parent) | {"classes": split.classes})


def test_a_leaf_needs_rows():
    with pytest.raises(ValueError, match="rows is empty"):
        fs.Splitter([1, 2]).leaf([0, 1], rows=[])
