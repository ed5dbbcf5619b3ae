/* Threads that wait for tasks by spinning, so that a few microseconds' work is worth sharing. */
#pragma once

#include "base/common.h"

bool is_team(const fs_host *executor);

/* As `threads_for`, for work that is counted in nanoseconds or so. */
static inline int32_t team_threads(const fs_host *executor, int64_t work) {
    return threads_for(executor, work, is_team(executor) ? 1 << 12 : 1 << 19);
}
