"""The binding of the timing harness in csrc/timing."""

from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from fastsplit._base.config import ISA
from fastsplit._core import ISAS


cdef extern from "timing/trial.h":
    ctypedef enum fs_isa:
        pass
    cpdef enum Variant "trial_variant":
        ORDERING, SCALAR_COUNTING, SCALAR_GINI, SCALAR_LOG2, RUNNING_GINI, RUNNING_TABLE
        VECTOR_COUNTING, VECTOR_GINI, VECTOR_LOG, VECTOR_ROUGH_LOG
    ctypedef struct trial:
        pass
    trial *trial_new(const double *, const int32_t *, int32_t, int32_t, fs_isa)
    void trial_free(trial *)
    double trial_time(trial *, Variant, int64_t, int32_t *)


cdef class Trial:
    """One column and its class codes, sorted and ready to be swept."""

    cdef trial *handle

    def __cinit__(self, const double[::1] values, const int32_t[::1] labels, int32_t n_classes):
        cdef Py_ssize_t i, n_rows = values.shape[0]
        cdef int isa = ISAS[ISA]
        if labels.shape[0] != n_rows or not 2 <= n_rows <= INT32_MAX // 2:
            raise ValueError("values and labels must have the same length, from 2 to 2**30 - 1")
        for i in range(n_rows):
            if isnan(values[i]) or not 0 <= labels[i] < n_classes:
                raise ValueError("values must not be NaN, and labels must be below n_classes")
        self.handle = trial_new(&values[0], &labels[0], <int32_t>n_rows, n_classes, <fs_isa>isa)
        if not self.handle:
            raise MemoryError

    def __dealloc__(self):
        trial_free(self.handle)

    def time(self, str name, int64_t repeats=1):
        """The seconds for `repeats` passes of a variant, and the rows left of its best cut."""
        cdef Variant code = Variant[name.upper()]
        # The GIL stays held, since passes share the trial's scratch space.
        cdef int32_t n_left = 0
        seconds = trial_time(self.handle, code, repeats, &n_left)
        if n_left < 0:
            raise MemoryError
        return seconds, n_left
