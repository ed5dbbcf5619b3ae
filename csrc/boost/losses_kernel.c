#include "boost/losses.h"

#include "base/per_isa.h"
#include "boost/elementary.h"

typedef struct {
    vd loss, gradient, hessian;
} loss_at;

/* Compilers drop whatever part of the result goes unused. Terms without the score are left out. */
INLINE loss_at evaluate(loss_kind kind, double p, vd score, vd y) {
    const vd miss = score - y, one = all_lanes(1);
    switch (kind) {
    case SQUARED_LOSS: return (loss_at){miss * miss / 2, miss, one};
    case PINBALL_LOSS:
    case ABSOLUTE_LOSS: {
        vd slope = only((vbits)(miss > 0), one) - p;
        if (kind == ABSOLUTE_LOSS) slope *= 2;
        /* A row that is met exactly pulls neither way. */
        return (loss_at){slope * miss, only((vbits)(miss != 0), slope), one};
    }
    case HUBER_LOSS: {
        const vd slope = held(miss, -p, p);
        return (loss_at){slope * (miss - slope / 2), slope, one};
    }
    case TWEEDIE_LOSS: {
        vd rising = one, falling = y, up = score, down = y * score;
        if (p < 2) rising = exponential((2 - p) * score), up = rising / (2 - p);
        if (p > 1) falling *= exponential((1 - p) * score), down = falling / (1 - p);
        return (loss_at){up - down, rising - falling, (2 - p) * rising + (p - 1) * falling};
    }
    case LOGISTIC_LOSS: {
        /* Each class is treated alike, so the share that is near 0 keeps its digits. */
        const vd sign = 1 - 2 * y, against = sign * score, e = exponential(-size_of(score)),
                 likely = 1 / (1 + e), unlikely = e * likely;
        const vbits is_wrong = (vbits)(against > 0);
        return (loss_at){only(is_wrong, against) + log_one_plus(e),
                         sign * (only(is_wrong, likely) + only(~is_wrong, unlikely)),
                         likely * unlikely};
    }
    default: return (loss_at){one, score - only((vbits)(y == p), one), score * (1 - score)};
    }
}

/* `n` is how many lanes are real. */
INLINE vd load(const double *from, int64_t n) {
    vd x = {0};
    memcpy(&x, from, (size_t)n * sizeof *from);
    return x;
}

INLINE void store(double *to, vd x, int64_t n) { memcpy(to, &x, (size_t)n * sizeof *to); }

INLINE void store_loss(const loss_job *job, int64_t i, int64_t n, vd loss) {
    vd weight = all_lanes(1);
    if (job->weights) weight = load(job->weights + i, n);
    store(job->first + i, only((vbits)(weight != 0), loss * weight), n);
}

INLINE void softmax(const loss_job *job, loss_task task, int64_t i, int64_t n) {
    const double *scores = job->scores + i;
    const int64_t stride = job->n_rows;
    vd most = all_lanes(-INFINITY), sum = {0}, own = {0};
    for (int64_t k = 0; k < job->n_classes; k++)
        most = max_doubles(load(scores + k * stride, n), most);
    for (int64_t k = 0; k < job->n_classes; k++) {
        const vd score = load(scores + k * stride, n) - most, e = exponential(score);
        sum += e;
        if (task == MEANS) store(job->first + k * stride + i, e, n);
        if (task == LOSSES) own += only((vbits)(load(job->targets + i, n) == (double)k), score);
    }
    if (task == LOSSES) store_loss(job, i, n, log_one_plus(sum - 1) - own);
    sum = 1 / sum;
    for (int64_t k = 0; task == MEANS && k < job->n_classes; k++)
        store(job->first + k * stride + i, load(job->first + k * stride + i, n) * sum, n);
}

INLINE void run_lanes(const loss_job *job, loss_kind kind, loss_task task, int64_t i, int64_t n) {
    const vd score = load(job->scores + i, n);
    if (kind == SOFTMAX_LOSS && task != DERIVATIVES) {
        softmax(job, task, i, n);
    } else if (task == MEANS && kind == LOGISTIC_LOSS) {
        store(job->first + i, -evaluate(kind, 0, score, all_lanes(1)).gradient, n);
        store(job->first + job->n_rows + i, evaluate(kind, 0, score, all_lanes(0)).gradient, n);
    } else if (task == MEANS) {
        store(job->first + i, score, n);
        if (kind == TWEEDIE_LOSS) store(job->first + i, exponential(score), n);
    } else {
        const loss_at at = evaluate(kind, job->parameter, score, load(job->targets + i, n));
        if (task == LOSSES) store_loss(job, i, n, at.loss);
        if (task == DERIVATIVES)
            store(job->first + i, at.gradient, n), store(job->second + i, at.hessian, n);
    }
}

INLINE void run_rows(const loss_job *given, loss_kind kind, loss_task task, int64_t i,
                     int64_t end) {
    const loss_job job = *given;
    for (; i + HALF_LANES <= end; i += HALF_LANES) run_lanes(&job, kind, task, i, HALF_LANES);
    for (; i < end; i++) run_lanes(&job, kind, task, i, 1);
}

void WITH_ISA(run_losses, FS_ISA)(const loss_job *job, int64_t first, int64_t end) {
    if (job->task == STEPS) {
        double *restrict raised = job->first;
        const double *restrict steps = job->scores;
        const int64_t *restrict leaves = job->leaves;
        _Pragma("GCC unroll 4") for (int64_t i = first; i < end; i++) raised[i] += steps[leaves[i]];
        return;
    }
#define KIND(kind)                                                                                 \
    case kind:                                                                                     \
        job->task == DERIVATIVES ? run_rows(job, kind, DERIVATIVES, first, end)                    \
        : job->task == LOSSES    ? run_rows(job, kind, LOSSES, first, end)                         \
                                 : run_rows(job, kind, MEANS, first, end);                         \
        break
    switch (job->kind) {
        KIND(SQUARED_LOSS);
        KIND(PINBALL_LOSS);
        KIND(ABSOLUTE_LOSS);
        KIND(HUBER_LOSS);
        KIND(TWEEDIE_LOSS);
        KIND(LOGISTIC_LOSS);
        KIND(SOFTMAX_LOSS);
    }
}
