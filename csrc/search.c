/* A search from outside: sharing the work among threads, and choosing among the columns' cuts. */
#include <stdlib.h>

#include "sweep.h"

enum {
    MIN_CELLS_PER_THREAD = 1 << 20, /* about half a millisecond, far above a thread's hand-over */
    MIN_COLUMNS_PER_THREAD = 48,    /* with fewer, the threads share rows instead, if they can */
};

static fs_status start_query(fs_node *node, const fs_table *table, const fs_search *search,
                             query *q) {
    if (!node || !table || !search || search->size != sizeof *search) return FS_BAD_ARGUMENT;
    node->n_results = 0;
    TRY(restore_node(node));
    if (table->n_rows != node->objective.n_rows) return FS_BAD_ARGUMENT;
    if (search->features && search->n_features < 1) return FS_BAD_ARGUMENT;
    for (int32_t i = 0; search->features && i < search->n_features; i++)
        if (search->features[i] < 0 || search->features[i] >= table->n_columns)
            return FS_BAD_FEATURE;
    *q = (query){.stats = &node->stats,
                 .table = table,
                 .features = search->features,
                 .n_features = search->features ? search->n_features : table->n_columns,
                 .route = search->route,
                 .host = search->host};
    return FS_OK;
}

static fs_status hire_workers(fs_node *node, const query *q, int32_t n) {
    if (n > node->n_workers) {
        worker *workers = realloc(node->workers, (size_t)n * sizeof *workers);
        if (!workers) return FS_NO_MEMORY;
        node->workers = workers;
        while (node->n_workers < n) workers[node->n_workers++] = (worker){0};
    }
    for (int32_t i = 0; i < n; i++) TRY(sweep_prepare(&node->workers[i], q));
    return FS_OK;
}

typedef struct {
    fs_node *node;
    int32_t n_shares;
} column_shares;

static void search_share(void *argument, int32_t index) {
    const column_shares *shares = argument;
    worker *w = &shares->node->workers[index];
    int32_t n = w->query->n_features;
    int32_t first = (int32_t)share_start(n, index, shares->n_shares);
    int32_t end = (int32_t)share_start(n, index + 1, shares->n_shares);
    w->status = shares->node->kernels->search(w, first, end - first);
}

/* Sweeps every feature, and tells how many workers then hold finalists. */
static fs_status sweep_features(fs_node *node, const query *q, int32_t *n_shares) {
    int64_t cells = q->stats->rows.count * q->n_features;
    int32_t n_threads =
        threads_for(&q->host, cells, MIN_CELLS_PER_THREAD);
    bool share_rows = q->n_features / MIN_COLUMNS_PER_THREAD < n_threads &&
                      choose_route(q) == FS_BUCKET_ROUTE;
    TRY(hire_workers(node, q, n_threads));
    *n_shares = share_rows ? 1 : MIN(n_threads, q->n_features);
    node->workers->n_helpers = share_rows ? n_threads : 1;
    return run_workers(node->workers, *n_shares, search_share, &(column_shares){node, *n_shares});
}

static result result_of(const worker *w, const finalist *f) {
    const int64_t *counts = w->scratch.kept_counts.data;
    return (result){split_from_cut(w->query, f->feature, f->best),
                    f->counts_at < 0 ? NULL : counts + f->counts_at};
}

static fs_status find_splits(fs_node *node, const fs_table *table, const fs_search *search,
                             bool each, fs_split *splits) {
    query q;
    if (!splits) return FS_BAD_ARGUMENT;
    TRY(start_query(node, table, search, &q));
    _Atomic double reached = 0;
q.each = each;
q.reached = &reached;
    int32_t n_results = each ? q.n_features : 1, n_shares = 0;
    result *results = RESERVE(node->scratch.results, result, n_results);
    if (!results) return FS_NO_MEMORY;
    for (int32_t i = 0; i < n_results; i++) results[i] = (result){.split.feature = -1};
    if (!q.stats->pure && q.stats->weight >= 2 * q.stats->min_weight)
        TRY(sweep_features(node, &q, &n_shares));

    /* Workers and their finalists come in the order of the features, as the tie rule needs. */
    cut best = {.gain = -1};
    for (int32_t i = 0; i < n_shares; i++) {
        const worker *w = &node->workers[i];
        const finalist *finalists = w->scratch.finalists.data;
        for (int32_t f = 0; f < w->n_finalists; f++) {
            if (!each && !beats(q.stats, finalists[f].best.gain, best)) continue;
            best = finalists[f].best;
            results[each ? finalists[f].position : 0] = result_of(w, &finalists[f]);
        }
    }
    for (int32_t i = 0; i < n_results; i++) splits[i] = results[i].split;
    node->n_results = n_results;
    return FS_OK;
}

fs_status fs_node_search(fs_node *node, const fs_table *table, const fs_search *search,
                         fs_split *split) {
    return find_splits(node, table, search, false, split);
}

fs_status fs_node_search_each(fs_node *node, const fs_table *table, const fs_search *search,
                              fs_split *splits) {
    return find_splits(node, table, search, true, splits);
}

fs_status fs_node_curve(fs_node *node, const fs_table *table, const fs_search *search,
                        void (*visit)(void *context, const fs_split *split), void *context) {
    query q;
    TRY(start_query(node, table, search, &q));
    if (!visit || q.n_features != 1) return FS_BAD_ARGUMENT;
    q.visit = visit;
    q.context = context;
    TRY(hire_workers(node, &q, 1));
    return sweep_sorted_column(node->workers, 0);
}
