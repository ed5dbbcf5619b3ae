# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The binding to the C core. It converts and checks nothing that Python or C already does."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_RECORDS_RO, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer)
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject_GenericSetAttr
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from fastsplit cimport capi as c

import os
import sys
from _thread import start_joinable_thread
from collections import namedtuple
from enum import IntEnum

import numpy as np

cdef extern from "base/common.h":
    const double C_TIE_TOLERANCE "TIE_TOLERANCE"

TIE_TOLERANCE = C_TIE_TOLERANCE
MAX_ROWS = c.FS_MAX_ROWS
TIMES = -1  # in place of a count of levels
NO_MEMORY = <int>c.FS_NO_MEMORY
ISAS = {"portable": c.FS_PORTABLE, "neon": c.FS_NEON, "avx2": c.FS_AVX2, "avx512": c.FS_AVX512}
ROUTES = {"any": c.FS_ANY_ROUTE, "targets": c.FS_TARGETS_ROUTE,
          "sort": c.FS_SORT_ROUTE, "network": c.FS_NETWORK_ROUTE,
          "blocks": c.FS_BUCKET_ROUTE, "ranks": c.FS_STRIP_ROUTE, "pairs": c.FS_PAIR_ROUTE}
Rule = IntEnum("Rule", {
    "LEAF": c.FS_NO_SPLIT, "THRESHOLD": c.FS_THRESHOLD, "INTEGER": c.FS_INTEGER_THRESHOLD,
    "NATURAL": c.FS_NATURAL_THRESHOLD, "PRESENT": c.FS_PRESENT, "LEVELS": c.FS_LEVELS})

cdef enum:
    STEPS_PER_SIGNAL_CHECK = 1 << 20

cdef object empty = np.empty
cdef object zeros = np.zeros
cdef object INT64 = np.dtype(np.int64)
cdef object UINT8 = np.dtype(np.uint8)

cdef c.fs_isa isa = c.FS_AVX512
cdef c.fs_route route = c.FS_ANY_ROUTE
cdef uint32_t taken_routes = 0


def cap_isa(cap):
    """Use no instruction set past `cap` from now on, and return the one that leaves."""
    global isa, spare_node
    c.fs_node_free(spare_node)
    spare_node = NULL
    isa = c.fs_usable_isa(ISAS[cap])
    return list(ISAS)[isa]


def force_route(forced):
    """For tests: take one route wherever it can serve. Returns those taken since the last call."""
    global route, taken_routes, spare_node
    c.fs_node_free(spare_node)
    spare_node = NULL
    taken = {name for name, code in ROUTES.items() if taken_routes >> code & 1}
    route, taken_routes = ROUTES[forced], 0
    return taken


def describe_criteria():
    """The fields of each criterion's fs_criterion_info, in the order of their numbers."""
    found = []
    while c.fs_describe_criterion(<c.fs_criterion><int>len(found)):
        found.append(c.fs_describe_criterion(<c.fs_criterion><int>len(found))[0])
    return [{key: bool(x) if key[:2] != "n_" else x for key, x in info.items()}
            | {"name": info["name"].decode()} for info in found]


class BadTarget(ValueError):
    """A target is not finite."""


class TooLarge(ValueError):
    """A tree has more values than it may."""


cdef int check(c.fs_status status) except -1:
    if status == c.FS_OK:
        return 0
    if status == c.FS_NO_MEMORY:
        raise MemoryError()
    message = c.fs_status_message(status).decode()
    raise {c.FS_BAD_TARGET: BadTarget, c.FS_TOO_LARGE: TooLarge}.get(status, ValueError)(message)


cdef void *allocate(size_t count, size_t size) except NULL:
    cdef void *memory = PyMem_Calloc(count, size)
    if not memory:
        raise MemoryError()
    return memory


include "executor.pxi"
include "workspace.pxi"
include "columns.pxi"
include "node.pxi"
include "nodes.pxi"
include "grow.pxi"
include "boost.pxi"
include "walk.pxi"
include "shap.pxi"
include "numba.pxi"
