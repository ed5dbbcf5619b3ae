#include "search/binned/branch.h"

#include "base/team.h"
#include "search/heritage.h"

enum { MIN_HISTOGRAM_BUDGET = 1 << 24, MOST_SHARES = 64 };

static int32_t shares_for(const fs_host *executor, int64_t work) {
    return MIN(team_threads(executor, work), MOST_SHARES);
}

typedef struct {
    void (*step)(rounding_share *share);
    rounding_share shares[MOST_SHARES];
} rounding_job;

static void round_share(void *argument, int32_t index) {
    rounding_job *job = argument;
    job->step(&job->shares[index]);
}

/* The power of two that brings a total to 62 bits. */
static double scale_of(double total) {
    return power_of_two(61 - exponent_of(MAX(total, 0x1p-900)));
}

fs_status start_boosted_tree(fs_node *node, const fs_table *table, const fs_host *executor) {
    const int64_t n_rows = table->n_rows, n_blocks = (n_rows - 1) / ROUNDED_BLOCK + 1;
    const fs_objective *objective = &node->own.objective;
    boosted_rows *tree = &node->boosted;
    *tree = (boosted_rows){table, RESERVE(node->scratch.amounts, row_amounts, n_rows + MOST_LANES),
                           .tags = RESERVE(node->scratch.tags, uint32_t, n_rows + MOST_LANES),
                           ROOT_MARK + 1};
    double *sums = RESERVE(node->scratch.sibling, double, 2 * n_blocks), hessians = 0,
           gradients = 0;
    if (!tree->amounts || !tree->tags || !sums) return FS_NO_MEMORY;
    const int32_t n = (int32_t)MIN(shares_for(executor, n_rows / 2), n_blocks);
    rounding_job job;
    for (int32_t i = 0; i < n; i++) {
        const int64_t first = share_start(n_blocks, i, n), end = share_start(n_blocks, i + 1, n);
        const row_set rows = {NULL, first * ROUNDED_BLOCK,
                              MIN(end * ROUNDED_BLOCK, n_rows) - first * ROUNDED_BLOCK};
        job.shares[i] = (rounding_share){tree, rows, objective, sums + 2 * first};
    }
    job.step = node->kernels->binned->size_up;
    run_tasks(executor, round_share, &job, n);
    for (int32_t i = 0; i < n; i++) TRY(job.shares[i].status);
    for (int64_t b = 0; b < n_blocks; b++) hessians += sums[2 * b], gradients += sums[2 * b + 1];
    if (!isfinite(hessians) || !isfinite(gradients)) return FS_BAD_TARGET;
    tree->hessian_scale = scale_of(MAX(hessians, objective->reg_lambda * 0x1p-100));
    tree->gradient_scale = scale_of(gradients);
    job.step = node->kernels->binned->round;
    run_tasks(executor, round_share, &job, n);
    /* This also shows whether another thread has changed the targets since they were sized up. */
    hessians = gradients = 0;
    for (int32_t i = 0; i < n; i++) {
        TRY(job.shares[i].status);
        hessians += job.shares[i].sizes[0], gradients += job.shares[i].sizes[1];
    }
    if (!(hessians < 0x1.1p62 && gradients < 0x1.1p62)) return FS_BAD_TARGET;
    for (int s = 0; s < ROWS; s++) {
        uint64_t total = 0;
        for (int32_t i = 0; i < n; i++) total += (uint64_t)job.shares[i].total[s];
        node->root_total[s] = (int64_t)total;
    }
    return FS_OK;
}

static void mark_rows(const boosted_rows *tree, row_set rows, int32_t mark) {
    uint8_t *marks = (uint8_t *)tree->tags + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 3 : 0);
    if (!tree->table->binned->has_order || !rows.count) return;
    FOR_LISTED_ROWS(rows.list, rows.count, marks[4 * row] = (uint8_t)mark);
}

typedef struct {
    fs_node *node;
    row_set rows;
    int32_t n_shares, mark; /* the second is -1 if the rows keep theirs */
    bool shares_columns;
    void *counts[MOST_SHARES];
    accumulation sums;
} counting_job;

static void count_share(void *argument, int32_t index) {
    const counting_job *job = argument;
    const boosted_rows *tree = &job->node->boosted;
    const binned_kernels *own = job->node->kernels->binned;
    const int64_t first = share_start(job->rows.count, index, job->n_shares);
    const row_set part = {job->rows.list + first, 0,
                          share_start(job->rows.count, index + 1, job->n_shares) - first};
    if (job->mark >= 0) mark_rows(tree, part, job->mark);
    if (job->shares_columns)
        own->count(tree, job->rows.list, job->rows.count, index, job->n_shares, job->counts[0]);
    else
        own->count(tree, part.list, part.count, 0, 1, job->counts[index]);
}

static void accumulate_share(void *argument, int32_t index) {
    const counting_job *job = argument;
    const int32_t n = job->node->boosted.table->n_columns;
    job->node->kernels->binned->accumulate(&job->sums,
                                           (int32_t)share_start(n, index, job->n_shares),
                                           (int32_t)share_start(n, index + 1, job->n_shares));
}

/* Gives the node's heritage a histogram, and takes that from `parent`'s, unless that is NULL. */
static fs_status count_node(fs_node *node, row_set rows, int32_t mark, void *parent,
                            const fs_host *executor) {
    const fs_table *table = node->boosted.table;
    const binned_table *binned = table->binned;
    const size_t entry_bytes = N_SUMS * sizeof(int64_t),
                 bytes = (size_t)binned->n_counts * entry_bytes;
    const int64_t per_row =
        2 + binned->n_bundles +
        (binned->lists ? binned->list_starts[table->n_rows] / table->n_rows : 0);
    const int64_t work = rows.count * per_row;
    const int32_t most = shares_for(executor, work / 2);
    /* Threads that share the rows need counts of their own, which have to be cleared and added. */
    const bool shares_columns = !binned->lists && binned->n_passes >= 4 * most;
    const int32_t n = shares_columns ? 1 : (int32_t)CLAMP(work / (4 * binned->n_counts), 1, most);
    char *counts = reserve_zeros(&node->scratch.counts, (size_t)n * (bytes + 128));
    void *own = reserve(&node->known->histogram, (size_t)binned->n_entries * entry_bytes);
    if (!counts || !own) return FS_NO_MEMORY;
    memset(own, 0, entry_bytes);
    counting_job job;
    job.node = node, job.rows = rows, job.mark = mark;
    job.shares_columns = shares_columns, job.n_shares = shares_columns ? most : n;
    for (int32_t i = 0; i < n; i++) job.counts[i] = counts + (size_t)i * (bytes + 128);
    run_tasks(executor, count_share, &job, job.n_shares);
    job.sums = (accumulation){binned, job.counts, n, node->known->branch.total, own, parent};
    job.n_shares = shares_for(executor, 3 * binned->n_entries);
    run_tasks(executor, accumulate_share, &job, job.n_shares);
    node->known->histogram_of = OWN_HISTOGRAM;
    return FS_OK;
}

double find_reach(const boosted_rows *tree, row_set rows, double slope, double enough) {
    double reach = 0;
    for (int64_t i = 0; i < rows.count && reach <= enough; i++) {
        const row_amounts own = tree->amounts[rows.list[i]];
        const double hessian = (double)own.hessian;
        const double excess = fabs((double)own.gradient - slope * hessian) - (1 + fabs(slope));
        if (excess > reach * hessian) reach = excess / hessian;
    }
    return reach;
}

void summarise_sums(const statistics *stats, const int64_t *group, fs_summary *out, double *value) {
    double sum;
    side own = {.sums = &sum};
    fold(stats, group, &own);
    const double curvature = own.weight + stats->lambda;
    const double best = curvature > 0 ? stats->criterion->held_value(stats, own) : 0;
    *value = best * stats->value_unit / stats->hessian_unit + 0.0;
    *out = (fs_summary){group[ROWS] / FIXED_ONE, own.weight * stats->weight_unit,
                        -*value * (best * curvature * stats->value_unit), .n_values = 1, value};
}

/* Fills in the node's statistics from its totals. */
static fs_status describe_node(fs_node *node, row_set rows) {
    measurement *m = &node->own;
    statistics *stats = &m->stats;
    const boosted_rows *tree = &node->boosted;
    int64_t *total = node->known->branch.total;
    double *numbers = RESERVE(m->scratch.values, double, 2);
    if (!numbers) return FS_NO_MEMORY;
    const double unit = FIXED_ONE / tree->hessian_scale;
    *stats = (statistics){stats->criterion,
                          .rows = rows,
                          .weighted = true,
                          .is_boosted = true,
                          .n_dims = 1,
                          .n_sums = 1,
                          .limb_size = N_SUMS,
                          .n_limbs = 1,
                          .n_slots = N_SUMS,
                          .rows_slot = ROWS,
                          .total = total,
                          .sums = numbers + 1,
                          .lambda = m->objective.reg_lambda / unit,
                          .lowest = -INFINITY,
                          .highest = INFINITY,
                          .min_rows = CLAMP(m->objective.min_rows_leaf, 1, FS_MAX_ROWS),
                          .weight_unit = unit,
                          .hessian_unit = unit,
                          .value_unit = FIXED_ONE / tree->gradient_scale,
                          .n_labels = 1,
                          .objective = &m->objective};
    stats->alpha = m->objective.reg_alpha / stats->value_unit;
    stats->min_weight = MAX(m->objective.min_weight_leaf / unit * (1 - TIE_TOLERANCE),
                            stats->lambda ? 0 : 1.0 / FIXED_ONE);
    side all = {.sums = stats->sums};
    fold(stats, total, &all);
    stats->weight = all.weight;
    const double mass = ((double)total[POSITIVE] - (double)total[NEGATIVE]) / FIXED_ONE;
    stats->tie_scale = mass / (all.weight + 2 * stats->lambda) * mass;
    summarise_sums(stats, total, &m->summary, numbers);
    stats->pure = rows.count == 1 || mass <= stats->alpha || all.weight + stats->lambda == 0;
    if (!stats->pure && !(total[POSITIVE] && total[NEGATIVE]) && all.weight > 0) {
        const double slope = *stats->sums / all.weight,
                     rounding_error = fabs(slope) * TIE_TOLERANCE;
        stats->pure = find_reach(tree, rows, slope, rounding_error) <= rounding_error;
    }
    m->summary.pure = stats->pure;
    m->state = SEARCHABLE;
    return FS_OK;
}

static bool can_split(const statistics *stats, const int64_t *total) {
    return total[ROWS] / FIXED_ONE >= 2 * stats->min_rows &&
           (double)total[HESSIANS] / FIXED_ONE >= 2 * stats->min_weight;
}

/* The first side to be set is counted and marked. The second takes over what its parent had. */
static fs_status inherit(fs_node *node, fs_heritage *parent, row_set rows,
                         const fs_host *executor) {
    const statistics *stats = &node->own.stats;
    fs_heritage *own = node->known;
    const bool is_wanted = !stats->pure && can_split(stats, own->branch.total);
    if (parent->n_rows == rows.count) {
        own->branch.mark = parent->branch.mark;
        if (parent->histogram_of != REMAINDER)
            return is_wanted ? count_node(node, rows, -1, NULL, executor) : FS_OK;
        const buffer taken = parent->histogram;
        parent->histogram = own->histogram;
        own->histogram = taken;
        own->histogram_of = OWN_HISTOGRAM;
        return FS_OK;
    }
    int64_t rest[N_SUMS];
    for (int s = 0; s < N_SUMS; s++) rest[s] = parent->branch.total[s] - own->branch.total[s];
    const bool subtracts = parent->histogram_of == OWN_HISTOGRAM && can_split(stats, rest);
    node->boosted.n_histograms -= parent->histogram_of == OWN_HISTOGRAM;
    parent->histogram_of = subtracts ? REMAINDER : NO_HISTOGRAM;
    parent->n_rows -= rows.count;
    own->branch.mark = node->boosted.n_marks < LENT_MARK ? node->boosted.n_marks++ : NO_MARK;
    if (is_wanted || subtracts)
        return count_node(node, rows, own->branch.mark, subtracts ? parent->histogram.data : NULL,
                          executor);
    mark_rows(&node->boosted, rows, own->branch.mark);
    return FS_OK;
}

fs_status set_boosted_node(fs_node *node, fs_heritage *parent, bool is_right, const uint32_t *rows,
                           int64_t n_rows, bool is_searched, const fs_host *executor,
                           fs_summary *summary) {
    boosted_rows *tree = &node->boosted;
    mark_rows(tree, tree->borrowers, NO_MARK);
    tree->borrowers.count = 0;
    unset_node(node);
    TRY(start_heritage(node, node->boosted.table, n_rows));
    branch *own = &node->known->branch;
    for (int s = 0; s < ROWS; s++)
        own->total[s] = !parent    ? node->root_total[s]
                        : is_right ? parent->branch.total[s] - parent->branch.left[s]
                                   : parent->branch.left[s];
    own->total[ROWS] = n_rows * FIXED_ONE;
    own->mark = ROOT_MARK;
    const row_set all = {rows, 0, n_rows};
    TRY(describe_node(node, all));
    *summary = node->own.summary;
    if (is_searched)
        TRY(parent ? inherit(node, parent, all, executor)
                   : count_node(node, all, -1, NULL, executor));
    summary->pure |=
        node->known->histogram_of != OWN_HISTOGRAM || !can_split(&node->own.stats, own->total);
    if (own->mark == NO_MARK && !summary->pure) mark_rows(tree, tree->borrowers = all, LENT_MARK);
    return FS_OK;
}

fs_status keep_boosted_split(fs_node *node, int64_t *n_left, fs_heritage **heritage) {
    const result *found = node->scratch.results.data;
    const fs_table *table = node->boosted.table;
    fs_heritage *own = node->known;
    own->branch.split = found->split;
    memcpy(own->branch.left, found->left_counts, sizeof own->branch.left);
    *n_left = found->left_counts[ROWS] / FIXED_ONE;
    if (found->split.rule == FS_LEVELS) {
        const int32_t n = found->split.n_left_levels + found->split.n_right_levels;
        int32_t *levels = RESERVE(own->labels, int32_t, n);
        if (!levels) return FS_NO_MEMORY;
        own->branch.split.levels = memcpy(levels, found->split.levels, (size_t)n * sizeof *levels);
    }
    /* The histograms of waiting nodes must not outgrow the table. */
    const int64_t n_cells =
        is_sparse(table) ? table->sparse.n_values : table->n_rows * table->n_columns;
    if (node->boosted.n_histograms * (int64_t)own->histogram.capacity >
        MAX(4 * n_cells, MIN_HISTOGRAM_BUDGET)) {
        buffer_free(&own->histogram);
        own->histogram = (buffer){0};
        own->histogram_of = NO_HISTOGRAM;
    }
    node->boosted.n_histograms += own->histogram_of == OWN_HISTOGRAM;
    *heritage = own;
    node->known = NULL;
    return FS_OK;
}

void drop_boosted_split(fs_node *node, fs_heritage *heritage) {
    node->boosted.n_histograms -= heritage->histogram_of == OWN_HISTOGRAM;
    fs_heritage_free(node, heritage);
}
