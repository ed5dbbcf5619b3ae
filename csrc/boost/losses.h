/* The losses of gradient boosting, row by row. Only the Python package has these. */
#pragma once

#include "base/common.h"

typedef enum {
    SQUARED_LOSS,
    PINBALL_LOSS,  /* the parameter is the quantile */
    ABSOLUTE_LOSS, /* twice that, for the parameter 0.5 */
    HUBER_LOSS,    /* the parameter is where it turns linear */
    TWEEDIE_LOSS,  /* of the mean's logarithm; the parameter is the power, from 1 to 2 */
    LOGISTIC_LOSS, /* the targets are 0 and 1 */
    /* The targets are class codes. Derivatives are those of the class that the parameter names, and
     * take its shares in place of scores. */
    SOFTMAX_LOSS
} loss_kind;

typedef enum {
    DERIVATIVES, /* `first` gets the gradients, and `second` the hessians */
    LOSSES,      /* `first` gets each row's, times its weight if there are `weights` */
    MEANS,       /* `first` gets what the scores stand for; shares have a run per class */
    STEPS        /* `first` is raised by the `scores` that the `leaves` name */
} loss_task;

/* Each array has `n_rows` entries, or for softmax's scores so many per class. */
typedef struct {
    loss_task task;
    loss_kind kind;
    double parameter;
    int64_t n_rows, n_classes;
    const double *scores, *targets, *weights;
    const int64_t *leaves;
    double *first, *second;
} loss_job;

/* Every instruction set gives the same bits. */
void run_loss_job(const loss_job *job, fs_isa isa, const fs_host *executor, int32_t n_shares);
