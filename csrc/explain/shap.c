/* Sizing the blocks of rows, and sharing them among threads. */
#include "base/per_isa.h"
#include "explain/job.h"

enum { MOST_ROWS = 128, LEAST_ROWS = 4, STACK_BYTES = 1 << 24, LEAST_WORK_PER_THREAD = 1 << 17 };

typedef void shap_kernel(void *job, int32_t index);
shap_kernel EACH_BUILD(explain_blocks);

static fs_status run_job(shap_job *job, fs_isa isa) {
    const shap_plan *plan = job->plan;
    const int64_t n_rows = job->rows->n_rows;
    for (const tree_plan *tree = plan->trees; tree < plan->trees + plan->n_trees; tree++) {
        job->depth = MAX(job->depth, tree->depth);
        job->stacked = MAX(job->stacked, tree->depth * vectors_per_level(tree));
    }
    const int32_t n_threads =
        threads_for(job->executor, n_rows * plan->n_forks, LEAST_WORK_PER_THREAD);
    /* A power of two fills whole vectors. */
    job->block_rows = MOST_ROWS;
    while (job->block_rows > LEAST_ROWS &&
           (job->block_rows / 2 * n_threads >= n_rows ||
            job->block_rows * job->stacked * (int64_t)sizeof(double) > STACK_BYTES))
        job->block_rows /= 2;
    const int64_t n_blocks = (n_rows - 1) / job->block_rows + 1;
    run_tasks(job->executor, BUILD_FOR(isa, explain_blocks), job,
              (int32_t)MIN(n_threads, n_blocks));
    return job->status;
}

fs_status add_shap_values(const shap_request *request, const walk_rows *rows, fs_isa isa,
                          const fs_host *executor) {
    shap_plan plan;
    fs_status status = make_shap_plan(request, rows->n_columns, &plan);
    if (status == FS_OK && plan.n_trees && rows->n_rows)
        status = run_job(&(shap_job){request, &plan, rows, executor}, isa);
    free_shap_plan(&plan);
    return status;
}
