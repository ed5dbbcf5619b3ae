# Threads and scratch space that last through many short calls.

cdef class Workspace:
    """It serves one call at a time. Another thread may set the Event `stop` to call that off."""

    cdef c.fs_node *node
    cdef Executor executor
    cdef c.fs_host host
    cdef bint is_kept
    cdef object work

    def __cinit__(self, int32_t n_threads, stop=None):
        self.executor = new_executor(n_threads)
        self.executor.stop = stop
        self.host = self.executor.lend()

    def __dealloc__(self):
        c.fs_node_free(self.node)

    cdef c.fs_node *own_node(self) except NULL:
        if not self.node:
            self.node = c.fs_node_new(isa)
        if not self.node:
            raise MemoryError()
        return self.node

    def keep_threads(self, work):
        """Calls `work`, while the other threads spin in wait for its calls to the core."""
        cdef c.fs_host lent = self.host
        cdef c.fs_status status
        self.work = work
        with nogil:
            status = c.fs_host_keep(&lent, work_with_team, <void *>self)
        self.host, self.is_kept, self.work = lent, False, None
        self.executor.finish(status)


cdef void work_with_team(void *space, const c.fs_host *kept) noexcept with gil:
    cdef Workspace own = <Workspace>space
    own.host, own.is_kept = kept[0], True
    try:
        own.work()
    except BaseException as error:
        own.executor.fail(error)
