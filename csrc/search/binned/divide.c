/* Dividing rows by their bins, on several threads. */
#include "base/team.h"
#include "search/binned/branch.h"

enum { MOST_SHARES = 64 };

typedef struct {
    const binned_kernels *kernels;
    bin_rule rule;
    uint32_t *rows, *spare;
    int64_t n_rows;
    int32_t n_shares;
    int64_t n_left[MOST_SHARES];
} division;

/* A share's rows, and where its two sides wait. */
typedef struct {
    int64_t first, count;
    uint32_t *left, *right;
} share;

static share share_of(const division *job, int32_t index) {
    const int64_t first = share_start(job->n_rows, index, job->n_shares);
    const int64_t count = share_start(job->n_rows, index + 1, job->n_shares) - first;
    uint32_t *right = job->spare + 2 * (first + index * MOST_LANES);
    return (share){first, count, index ? right + count + MOST_LANES : job->rows, right};
}

static void divide_share(void *argument, int32_t index) {
    division *job = argument;
    const share own = share_of(job, index);
    job->n_left[index] =
        job->kernels->divide(&job->rule, job->rows + own.first, own.count, own.left, own.right);
}

static void place_share(void *argument, int32_t index) {
    const division *job = argument;
    const share own = share_of(job, index);
    int64_t earlier = 0, all = 0;
    for (int32_t i = 0; i < job->n_shares; i++)
        all += job->n_left[i], earlier += i < index ? job->n_left[i] : 0;
    if (index)
        memcpy(job->rows + earlier, own.left, (size_t)job->n_left[index] * sizeof *job->rows);
    memcpy(job->rows + all + own.first - earlier, own.right,
           (size_t)(own.count - job->n_left[index]) * sizeof *job->rows);
}

static bin_rule locate(const fs_table *table, const fs_split *split) {
    const binned_column *c = &table->binned->columns[split->feature];
    const fs_type type = table->columns[split->feature].cells.type;
    if (split->rule == FS_LEVELS) {
        bin_rule rule = {table, split};
        memset(rule.goes_right, !split->missing_left, sizeof rule.goes_right);
        for (int32_t i = 0; i < split->n_left_levels + split->n_right_levels; i++)
            if (split->levels[i] >= 0 && split->levels[i] < c->n_bins)
                rule.goes_right[split->levels[i]] = i >= split->n_left_levels;
        return rule;
    }
    int32_t n = 0;
    for (int32_t end = c->n_bins, middle; n < end;)
        if (goes_left(split, key_to_value(c->extents[middle = (n + end) / 2].high, type), type))
            n = middle + 1;
        else
            end = middle;
    const bool is_inside =
        n < c->n_bins && goes_left(split, key_to_value(c->extents[n].low, type), type);
    if (!is_inside || !has_inner_cuts(c, n)) {
        const int32_t step = c->fine_bins ? 256 : 1;
        return (bin_rule){table, split, n * step, is_inside * step};
    }
    uint32_t last = c->starts[n];
    for (uint32_t end = c->starts[n + 1] - 1, middle; last + 1 < end;)
        if (goes_left(split,
                      cell_of(table, split->feature, c->order[middle = last + (end - last) / 2]),
                      type))
            last = middle;
        else
            end = middle;
    const int32_t first_right = c->fine_bins[c->order[last + 1]];
    return (bin_rule){table, split, first_right, c->fine_bins[c->order[last]] == first_right};
}

fs_status divide_by_bins(fs_node *node, const fs_table *table, const fs_split *split,
                         uint32_t *rows, int64_t n_rows, const fs_host *executor, int64_t *n_left) {
    division job;
    job.kernels = node->kernels->binned, job.rule = locate(table, split);
    job.rows = rows, job.n_rows = n_rows;
    job.n_shares = MIN(team_threads(executor, n_rows / 2), MOST_SHARES);
    job.spare =
        RESERVE(node->scratch.divided_rows, uint32_t, 2 * (n_rows + job.n_shares * MOST_LANES));
    if (!job.spare) return FS_NO_MEMORY;
    run_tasks(executor, divide_share, &job, job.n_shares);
    run_tasks(executor, place_share, &job, job.n_shares);
    for (int32_t i = *n_left = 0; i < job.n_shares; i++) *n_left += job.n_left[i];
    return FS_OK;
}
