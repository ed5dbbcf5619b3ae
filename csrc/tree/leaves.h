/* Telling each row which leaf of the finished tree it reached. */
#pragma once

#include "base/team.h"
#include "tree/open.h"

typedef struct {
    const growth *shared;
    const fs_tree *tree;
    int32_t n_shares;
} leaf_job;

/* The rows with weight lie leaf by leaf, in preorder. If they are all the table's, each leaf's
 * rise, so threads can take a range of rows apiece and write to different cache lines. */
static void write_share(void *argument, int32_t index) {
    const leaf_job *job = argument;
    const growth *shared = job->shared;
    const uint32_t *rows = shared->rows, *last = rows + shared->n_weighted;
    int64_t *leaves = shared->options->leaves;
    for (int64_t node = 0; node < job->tree->n_nodes; node++) {
        if (job->tree->left[node] >= 0) continue;
        const int64_t n = MIN(job->tree->n_samples[node], last - rows);
        int64_t ends[2] = {0, n};
        for (int k = 0; job->n_shares > 1 && k < 2; k++)
            ends[k] = lower_bound((const int32_t *)rows, n,
                                  (int32_t)share_start(shared->n_rows, index + k, job->n_shares));
        FOR_LISTED_ROWS(rows + ends[0], ends[1] - ends[0], leaves[row] = node);
        rows += n;
    }
}

/* The rows without weight go down together. In preorder a node's rows follow the last leaf's, and
 * `ends` holds where they stop. */
static fs_status send_down(const growth *shared, const fs_tree *tree, int32_t *ends) {
    uint32_t *rows = shared->rows;
    ends[0] = shared->n_rows;
    for (int32_t node = 0, start = shared->n_weighted; node < tree->n_nodes; node++) {
        if (tree->left[node] < 0) {
            for (; start < ends[node]; start++) shared->options->leaves[rows[start]] = node;
            continue;
        }
        const fs_split split = split_at(tree, node);
        int64_t n_left;
        TRY(fs_partition(shared->growers->node, shared->table, &split, rows + start,
                         ends[node] - start, &n_left));
        ends[tree->left[node]] = start + (int32_t)n_left;
        ends[tree->right[node]] = ends[node];
    }
    return FS_OK;
}

static fs_status write_leaves(const growth *shared, const fs_tree *tree) {
    const fs_host *executor = &shared->search->host;
    leaf_job job = {shared, tree,
                    shared->options->rows ? 1 : team_threads(executor, shared->n_rows / 2)};
    run_tasks(executor, write_share, &job, job.n_shares);
    if (shared->n_weighted == shared->n_rows) return FS_OK;
    int32_t *ends = malloc((size_t)tree->n_nodes * sizeof *ends);
    const fs_status status = ends ? send_down(shared, tree, ends) : FS_NO_MEMORY;
    free(ends);
    return status;
}
