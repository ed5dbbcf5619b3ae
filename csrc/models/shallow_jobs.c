/* Sharing blocks of rows among threads, for small trees. */
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/per_isa.h"
#include "models/shallow.h"

enum { MIN_VISITS_PER_THREAD = 1 << 19 };

typedef void block_kernel(const shallow_forest *forest, const walk_rows *rows, row_set block,
                          int8_t *planes, const tree_values *values);
block_kernel EACH_BUILD(sum_shallow_block);

typedef struct {
    const shallow_forest *forest;
    const walk_rows *rows;
    const fs_host *executor;
    const tree_values *values;
    block_kernel *kernel;
    _Atomic int64_t next_row;
    _Atomic fs_status status;
} shallow_job;

static void sum_blocks(void *argument, int32_t index) {
    (void)index;
    shallow_job *job = argument;
    const row_set all = {NULL, job->rows->start, job->rows->n_rows};
    buffer room = {0};
    int8_t *planes = RESERVE(room, int8_t, job->forest->n_planes *SHALLOW_ROWS);
    fs_status status = planes ? FS_OK : FS_NO_MEMORY;
    for (int64_t start, work = 0;
         status == FS_OK && job->status == FS_OK &&
         (start = atomic_fetch_add(&job->next_row, SHALLOW_ROWS)) < all.count;) {
        job->kernel(job->forest, job->rows, some_rows(all, start, SHALLOW_ROWS), planes,
                    job->values);
        status = poll_cancelled(job->executor, &work,
                                SHALLOW_ROWS * job->forest->n_trees * (job->values->width + 1));
    }
    if (status != FS_OK) job->status = status;
    buffer_free(&room);
}

fs_status sum_shallow_values(const shallow_forest *forest, const walk_rows *rows, fs_isa isa,
                             const fs_host *executor, const tree_values *values) {
    shallow_job job = {forest, rows, executor, values, BUILD_FOR(isa, sum_shallow_block)};
    run_tasks(executor, sum_blocks, &job,
              threads_for(executor, rows->n_rows * forest->n_trees, MIN_VISITS_PER_THREAD));
    return job.status;
}
