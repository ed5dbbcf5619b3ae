# Lends Python's threads and signal handling to the C core, for the length of one call.


cdef int32_t n_helpers = 0  # the threads that all calls together have started; the GIL guards it
cdef int32_t n_cores = 1


def share_cores(int32_t count):
    """From now on, calls that run at once start no more threads between them than this allows."""
    global n_cores
    n_cores = count


def forget_helpers():
    global n_helpers
    n_helpers = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_helpers)


cdef class Executor:
    """No thread outlives the call, so there is nothing for a fork to break."""

    cdef int32_t n_threads
    cdef object error
    cdef object stop  # an Event or None: signals reach only the main thread, which may set this
    cdef bint sets_stop  # at its first error

    cdef c.fs_host lend(self):
        return c.fs_host(<void *>self, self.n_threads, run_tasks, is_cancelled, pause)

    cdef int finish(self, c.fs_status status) except -1:
        error, self.error = self.error, None
        if error is not None:
            raise error
        return check(status)

    cdef void fail(self, error) noexcept:
        if self.error is None:
            self.error = error
        if self.sets_stop:
            self.stop.set()

    cdef void run(self, Tasks tasks) noexcept:
        """Whatever interrupts this, every task has ended on return: C owns their memory.

        `threading.Thread.start` would wait for the thread to report, and so hang if it ran out of
        memory first. Here the caller does whatever work no helper takes.
        """
        global n_helpers
        cdef int32_t n_started = 0
        handles = None
        try:
            handles = [None] * min(tasks.n_tasks - 1, max(self.n_threads, n_cores) - 1 - n_helpers)
            while n_started < len(handles):
                handles[n_started] = start_joinable_thread(tasks)
                n_started += 1
                n_helpers += 1
        except (RuntimeError, MemoryError):  # no more threads can be started
            pass
        except BaseException as error:
            self.fail(error)
        tasks.work()
        while n_started:
            try:
                handles[n_started - 1].join()
                n_started -= 1
                n_helpers -= 1
            except BaseException as error:
                self.fail(error)


cdef class Tasks:
    """Each call runs tasks until none is left, so any number of threads can finish them."""

    cdef c.fs_task task
    cdef void *argument
    cdef int32_t n_tasks, n_started  # the GIL guards these

    def __call__(self):
        self.work()

    cdef void work(self) noexcept:
        cdef int32_t index
        while self.n_started < self.n_tasks:
            index = self.n_started
            self.n_started += 1
            with nogil:
                self.task(self.argument, index)


cdef void call_function(void *job, int32_t index) noexcept with gil:
    executor, function = <tuple>job
    try:
        function()
    except BaseException as error:
        (<Executor>executor).fail(error)


def run_together(function, int32_t n_threads, stop):
    """Calls `function` `n_threads` times, at once if threads can be had. The first error, or
    Ctrl-C, sets the Event `stop`, and is raised when all the calls have ended."""
    cdef Executor executor = new_executor(n_threads)
    executor.stop, executor.sets_stop = stop, True
    job = executor, function
    run_tasks(<void *>executor, call_function, <void *>job, n_threads)
    executor.finish(c.FS_OK)


cdef void run_tasks(void *executor, c.fs_task task, void *argument,
                    int32_t n_tasks) noexcept with gil:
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
    (<Executor>executor).run(tasks)


cdef int is_cancelled(void *executor) noexcept with gil:
    try:
        PyErr_CheckSignals()
        if (<Executor>executor).stop is not None and (<Executor>executor).stop.is_set():
            raise InterruptedError("the work was called off")
    except BaseException as error:
        (<Executor>executor).fail(error)
    return (<Executor>executor).error is not None


cdef extern from "pythread.h" nogil:
    void *PyThread_allocate_lock()
    int PyThread_acquire_lock_timed(void *lock, long long microseconds, int is_interruptible)

# Waiting for a lock that is never released is the one portable sleep that needs no GIL.
cdef void *held_lock = PyThread_allocate_lock()
PyThread_acquire_lock_timed(held_lock, 0, False)


cdef void pause(void *executor) noexcept nogil:
    PyThread_acquire_lock_timed(held_lock, 10, False)


cdef Executor new_executor(int32_t n_threads):
    cdef Executor executor = Executor.__new__(Executor)
    executor.n_threads = n_threads
    return executor
