/* One call's rows, which threads take a block at a time. */
#pragma once

#include <stdatomic.h>

#include "explain/plan.h"

typedef struct {
    const shap_request *request;
    const shap_plan *plan;
    const walk_rows *rows;
    const fs_host *executor;
    int64_t block_rows;
    int64_t depth, stacked; /* the most levels of any tree, and the most vectors for all of them */
    _Atomic int64_t next_row;
    _Atomic fs_status status;
} shap_job;
