# The row-by-row work of gradient boosting. Arrays are contiguous, and of doubles but for `leaves`.

cdef extern from "boost/losses.h" nogil:
    ctypedef enum loss_kind:
        SQUARED_LOSS, PINBALL_LOSS, ABSOLUTE_LOSS, HUBER_LOSS, TWEEDIE_LOSS, LOGISTIC_LOSS
        SOFTMAX_LOSS

    ctypedef enum loss_task:
        DERIVATIVES, LOSSES, MEANS, STEPS

    ctypedef struct loss_job:
        loss_task task
        loss_kind kind
        double parameter
        int64_t n_rows, n_classes
        const double *scores
        const double *targets
        const double *weights
        const int64_t *leaves
        double *first
        double *second

    void run_loss_job(const loss_job *job, c.fs_isa usable, const c.fs_host *executor,
                      int32_t n_shares)

LossKind = IntEnum("LossKind", {
    "SQUARED": SQUARED_LOSS, "PINBALL": PINBALL_LOSS, "ABSOLUTE": ABSOLUTE_LOSS,
    "HUBER": HUBER_LOSS, "TWEEDIE": TWEEDIE_LOSS, "LOGISTIC": LOGISTIC_LOSS,
    "SOFTMAX": SOFTMAX_LOSS})


cdef double *doubles(array, int64_t count) except? NULL:
    if array is None:
        return NULL
    if array.size != count:
        raise ValueError("the arrays do not fit together")
    return <double *>address(array, 8)


cdef int run_job(Workspace space, loss_job job) except -1:
    cdef int64_t least = 1 << (13 if space.is_kept else 17)
    cdef int32_t n = max(min(space.host.n_threads, job.n_rows * job.n_classes // least), 1)
    with nogil:
        run_loss_job(&job, isa, &space.host, n)
    return space.executor.finish(c.FS_OK)


def derive(Workspace space not None, int kind, double parameter, scores, targets, out):
    """`out` has a row for the gradients, and one for the hessians."""
    cdef int64_t n = len(targets)
    cdef double *both = doubles(out, 2 * n)
    run_job(space, loss_job(DERIVATIVES, <loss_kind>kind, parameter, n, 1, doubles(scores, n),
                            doubles(targets, n), NULL, NULL, both, both + n))


def find_losses(Workspace space not None, int kind, double parameter, scores, targets, weights):
    """`scores` has a row per output."""
    cdef int64_t n = len(targets), k = len(scores)
    losses = empty(n)
    run_job(space, loss_job(LOSSES, <loss_kind>kind, parameter, n, k, doubles(scores, n * k),
                            doubles(targets, n), doubles(weights, n), NULL, doubles(losses, n),
                            NULL))
    return losses


def find_means(Workspace space not None, int kind, scores, out=None):
    """`scores` has a row per output, and the result one per class."""
    cdef int64_t k = len(scores), n = scores.shape[1], width = 2 if kind == LOGISTIC_LOSS else k
    means = empty((width, n)) if out is None else out
    run_job(space, loss_job(MEANS, <loss_kind>kind, 0, n, k, doubles(scores, n * k), NULL, NULL,
                            NULL, doubles(means, n * width), NULL))
    return means


def take_steps(Workspace space not None, NodeBlock nodes not None, leaves, scores):
    """Adds the tree's values to `scores`. The `leaves` must be that tree's."""
    cdef int64_t n = len(leaves)
    run_job(space, loss_job(STEPS, SQUARED_LOSS, 0, n, 1, nodes.fields().value, NULL, NULL,
                            <int64_t *>address(leaves, 8), doubles(scores, n), NULL))


def shrink_values(NodeBlock nodes not None, double rate, double most):
    """For a new tree that nothing shares yet: holds its values to `most`, and multiplies them by
    `rate`. Returns the greatest size that a leaf then has."""
    cdef double *values = nodes.fields().value
    cdef double greatest = 0
    cdef int64_t i
    for i in range(nodes.n_nodes):
        values[i] = rate * max(min(values[i], most), -most)
        if nodes.tree.left[i] < 0:
            greatest = max(greatest, abs(values[i]))
    return greatest
