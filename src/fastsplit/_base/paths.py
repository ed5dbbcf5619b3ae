"""Where the installed package keeps the C library."""

import os

from fastsplit import _core

# Beside the compiled module, which an editable install keeps apart from the Python files.
_ROOT = os.path.dirname(_core.__file__)


def get_include() -> str:
    """The folder of `fastsplit.h`, for a C, C++ or Cython build's include path."""
    return os.path.join(_ROOT, "include")


def get_library_dir() -> str:
    """The folder of the shared library that `-lfastsplit` links."""
    return os.path.join(_ROOT, "lib")


def get_cmake_dir() -> str:
    """The `fastsplit_DIR` in which CMake finds the target `fastsplit::fastsplit`."""
    return os.path.join(get_library_dir(), "cmake", "fastsplit")
