# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The binding to the C core. It converts and checks nothing that Python or C already does."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer)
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
from time import sleep

import numpy as np

cdef extern from "common.h":
    const double C_TIE_TOLERANCE "TIE_TOLERANCE"

TIE_TOLERANCE = C_TIE_TOLERANCE
MAX_ROWS = c.FS_MAX_ROWS
TIMES = -1  # in place of a count of levels

cdef enum:
    STEPS_PER_SIGNAL_CHECK = 1 << 20

cdef object empty = np.empty
cdef object zeros = np.zeros
cdef object INT64 = np.dtype(np.int64)
cdef object UINT8 = np.dtype(np.uint8)

cdef c.fs_isa isa = c.FS_AVX512
cdef c.fs_route route = c.FS_ANY_ROUTE


def cap_isa(int cap):
    """Use no instruction set past `cap` from now on, and return the one that leaves."""
    global isa, spare_node
    c.fs_node_free(spare_node)
    spare_node = NULL
    isa = c.fs_usable_isa(<c.fs_isa>cap)
    return <int>isa


def force_route(int forced):
    """For tests: send every column by one route."""
    global route
    route = <c.fs_route>forced


class ScatteredLabels(Exception):
    """The labels must be turned into codes first."""


class BadTarget(ValueError):
    """A target is not finite."""


cdef int check(c.fs_status status) except -1:
    if status == c.FS_OK:
        return 0
    if status == c.FS_NO_MEMORY:
        raise MemoryError()
    if status == c.FS_SCATTERED_LABELS:
        raise ScatteredLabels()
    message = c.fs_status_message(status).decode()
    raise BadTarget(message) if status == c.FS_BAD_TARGET else ValueError(message)


cdef void *allocate(size_t count, size_t size) except NULL:
    cdef void *memory = PyMem_Calloc(count, size)
    if not memory:
        raise MemoryError()
    return memory


include "_core_host.pxi"
include "_core_columns.pxi"
include "_core_node.pxi"
include "_core_block.pxi"
include "_core_grow.pxi"
include "_core_walk.pxi"
include "_core_numba.pxi"
