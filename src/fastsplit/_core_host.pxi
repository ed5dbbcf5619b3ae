# Lends Python's threads and signal handling to the C core, for the length of one call.


cdef class Tasks:
    """Each call runs tasks until none is left, so any number of threads can finish them."""

    cdef c.fs_task task
    cdef void *argument
    cdef int32_t n_tasks, n_started, n_ended  # the GIL guards these

    def __call__(self):
        self.work()

    cdef void work(self) noexcept:
        cdef int32_t index
        while self.n_started < self.n_tasks:
            index = self.n_started
            self.n_started += 1
            with nogil:
                self.task(self.argument, index)
            self.n_ended += 1


cdef class Host:
    """No thread outlives the call, so there is nothing for a fork to break."""

    cdef int32_t n_threads
    cdef object pool, error
    cdef object stop  # an Event or None: signals reach only the main thread, which may set this

    cdef c.fs_host lend(self):
        return c.fs_host(<void *>self, self.n_threads, run_tasks, is_cancelled, pause)

    cdef int finish(self, c.fs_status status) except -1:
        if self.pool is not None:
            self.pool.shutdown()
            self.pool = None
        error, self.error = self.error, None
        if error is not None:
            raise error
        return check(status)

    cdef void run(self, Tasks tasks) noexcept:
        # Whatever interrupts this, every task must have ended on return: C owns their memory.
        futures = None
        try:
            futures = []
            if self.pool is None:
                from concurrent.futures import ThreadPoolExecutor
                self.pool = ThreadPoolExecutor(self.n_threads - 1, "fastsplit")
            for _ in range(tasks.n_tasks - 1):
                futures.append(self.pool.submit(tasks))
        except RuntimeError:  # no thread could be started, so this one does the work
            pass
        except BaseException as error:
            self.error = error
        tasks.work()
        while tasks.n_ended < tasks.n_tasks:
            try:
                futures.pop().result() if futures else sleep(0.001)
            except BaseException as error:
                self.error = error


cdef void run_tasks(void *host, c.fs_task task, void *argument, int32_t n_tasks) noexcept with gil:
    cdef Tasks tasks
    try:
        tasks = Tasks.__new__(Tasks)
    except MemoryError:  # the core cannot be told, and counts on every task having run
        for index in range(n_tasks):
            task(argument, index)
        return
    tasks.task = task
    tasks.argument = argument
    tasks.n_tasks = n_tasks
    (<Host>host).run(tasks)


cdef int is_cancelled(void *host) noexcept with gil:
    try:
        PyErr_CheckSignals()
        if (<Host>host).stop is not None and (<Host>host).stop.is_set():
            raise InterruptedError("the work was called off")
    except BaseException as error:
        (<Host>host).error = error
    return (<Host>host).error is not None


cdef void pause(void *host) noexcept with gil:
    try:
        sleep(1e-5)
    except BaseException as error:
        (<Host>host).error = error


cdef Host new_host(int32_t n_threads):
    cdef Host host = Host.__new__(Host)
    host.n_threads = n_threads
    return host
