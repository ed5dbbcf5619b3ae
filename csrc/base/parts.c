#include "base/parts.h"

typedef struct {
    part_work *work;
    const void *arguments;
    int64_t n_rows;
    char *results;
    size_t result_size;
    int32_t n_parts, n_tasks;
} job;

static int64_t part_start(const job *j, int64_t part) {
    return part == j->n_parts ? j->n_rows
                              : share_start(j->n_rows, part, j->n_parts) & -PART_ALIGNMENT;
}

static void run_share(void *argument, int32_t index) {
    const job *j = argument;
    const int64_t end = share_start(j->n_parts, index + 1, j->n_tasks);
    for (int64_t p = share_start(j->n_parts, index, j->n_tasks); p < end; p++)
        j->work(j->arguments, part_start(j, p), part_start(j, p + 1) - part_start(j, p),
                j->results + (size_t)p * j->result_size);
}

int32_t run_parts(const fs_host *executor, part_work *work, const void *arguments, int64_t n_rows,
                  void *results, size_t result_size) {
    /* A power of two divides evenly among the usual numbers of threads. */
    const int32_t n_parts =
        (int32_t)MIN(1 << exponent_of((double)n_rows / LEAST_PART_ROWS), MOST_PARTS);
    job j = {work,
             arguments,
             n_rows,
             results,
             result_size,
             n_parts,
             executor ? threads_for(executor, n_parts, 1) : 1};
    run_tasks(executor, run_share, &j, j.n_tasks);
    return n_parts;
}
