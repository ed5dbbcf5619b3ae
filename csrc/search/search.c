/* The public searches: sharing the work among threads, and choosing among the columns' cuts. */
#include <stdlib.h>

#include "base/team.h"
#include "search/heritage.h"
#include "search/sweep.h"

enum {
    MIN_CELLS_PER_THREAD = 1 << 20, /* about half a millisecond, far above a thread's hand-over */
    MIN_COLUMNS_PER_THREAD = 48,    /* with fewer, the threads share rows instead, if they can */
};

/* Leaves out the features that are known to be constant. The numeric ones come first, so that they
 * can share blocks. */
static fs_status list_features(fs_node *node, query *q, const uint64_t *constant) {
    const int32_t n = q->n_features;
    int32_t *features = RESERVE(node->scratch.features, int32_t, 2 * (int64_t)n + 2), count = 0;
    if (!features) return FS_NO_MEMORY;
    int32_t *places = features + n + 1;
    const bool is_mixed = q->table->n_categorical;
    for (int is_categorical = 0; is_categorical <= is_mixed; is_categorical++) {
        for (int32_t i = 0; i < n; i++) {
            const uint32_t feature = (uint32_t)feature_at(q, i);
            features[count] = (int32_t)feature;
            places[count] = i;
            bool is_wanted = !constant || !(constant[feature / 64] >> feature % 64 & 1);
            if (is_mixed)
                is_wanted &= (q->table->columns[feature].cells.n_levels > 0) == is_categorical;
            count += is_wanted;
        }
        if (!is_categorical) q->n_features = count;
    }
    q->features = features;
    q->places = places;
    q->n_categorical = count - q->n_features;
    return FS_OK;
}

fs_status check_search(const fs_node *node, const fs_table *table, const fs_search *search) {
    const fs_objective *objective = &node->own.objective;
    const criterion *c = node->own.stats.criterion;
    if (!table || !search) return FS_BAD_ARGUMENT;
    if (search->size != sizeof *search) return FS_BAD_SIZE;
    if (table->n_rows != objective->n_rows || (table->n_categorical && !c->info.takes_categories))
        return FS_WRONG_TABLE;
    if (search->features && search->n_features < 1) return FS_BAD_ARGUMENT;
    for (int32_t i = 0; search->features && i < search->n_features; i++)
        if ((uint32_t)search->features[i] >= (uint32_t)table->n_columns) return FS_BAD_FEATURE;
    const int32_t n_values = c->info.n_values ? c->info.n_values : objective->n_targets;
    return search->monotone && (n_values > 1 || c->is_opaque) ? FS_BAD_CONSTRAINT : FS_OK;
}

/* States the range of the sides' values in units. */
static fs_status read_bounds(statistics *stats, const fs_search *search, query *q) {
    double lowest = search->lowest, highest = search->highest;
    const bool has_none = !search->monotone || (!lowest && !highest && !signbit(lowest));
    if (has_none || (!lowest && highest < 0)) lowest = -INFINITY;
    if (has_none || (!highest && lowest > 0)) highest = INFINITY;
    if (!(lowest <= highest) || (search->monotone && stats->classes && stats->n_dims > 2))
        return FS_BAD_CONSTRAINT;
    q->lowest = -INFINITY;
    q->highest = INFINITY;
    if (stats->pure) return FS_OK;
    if (stats->criterion->hold_values) {
        stats->criterion->hold_values(stats, lowest, highest);
    } else if (search->monotone) {
        q->lowest = stats->classes ? lowest : (lowest - stats->centre) / stats->value_unit;
        q->highest = stats->classes ? highest : (highest - stats->centre) / stats->value_unit;
    }
    return FS_OK;
}

fs_status start_query(fs_node *node, const fs_table *table, const fs_search *search, bool each,
                      query *q) {
    if (!node) return FS_BAD_ARGUMENT;
    node->n_results = 0;
    if (node->own.state == UNSET) return FS_NODE_NOT_READY;
    TRY(check_search(node, table, search));
    if (node->known && node->known->table != table) return FS_WRONG_TABLE;
    if (!node->own.stats.pure) TRY(restore_node(node));
    *q = (query){.stats = &node->own.stats,
                 .criterion = node->own.objective.criterion,
                 .table = table,
                 .features = search->features,
                 .n_features = search->features ? search->n_features : table->n_columns,
                 .each = each,
                 .forced = search->route,
                 .executor = search->host,
                 .random = search->random,
                 .seed = search->seed,
                 .monotone = search->monotone};
    TRY(read_bounds(&node->own.stats, search, q));
    /* A tree measures its children in any case. */
    q->keeps_left = q->stats->is_boosted ||
                    (q->stats->classes && q->stats->n_labels == 1 &&
                     q->stats->n_slots <= MAX_KEPT_SLOTS && (!node->known || search->monotone));
    if (q->stats->is_boosted) {
        q->boosted = &node->boosted;
        q->branch = &node->known->branch;
        q->histogram = node->known->histogram.data;
    }
    /* The block routes read a run of columns faster than a list of them. */
    if (node->known && table->ranked && table->n_columns <= MOST_TRACKED_COLUMNS)
        q->constant = node->known->constant;
    return table->n_categorical || q->constant ? list_features(node, q, q->constant) : FS_OK;
}

fs_status prepare_workers(fs_node *node, const query *q, int32_t *n_workers) {
    const int64_t cells = q->stats->rows.count * (q->n_features + q->n_categorical);
    const int32_t n = *n_workers =
        q->boosted
            ? team_threads(&q->executor, q->table->binned->n_entries +
                                             q->stats->rows.count * q->table->binned->has_order)
        : is_sparse(q->table) ? 1
                              : threads_for(&q->executor, cells, MIN_CELLS_PER_THREAD);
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

static void search_level_share(void *argument, int32_t index) {
    const column_shares *shares = argument;
    worker *w = &shares->node->workers[index];
    for (int32_t i = index; i < w->query->n_categorical && w->status == FS_OK;
         i += shares->n_shares)
        w->status = search_levels(w, w->query->n_features + i);
}

/* Sweeps every feature, and tells how many workers took part. */
static fs_status sweep_features(fs_node *node, query *q, bool has_all, int32_t *n_threads) {
    q->route = choose_route(q);
    node->routes |= 1u << q->route;
    q->by_rank = q->table->ranked && q->route != FS_BUCKET_ROUTE &&
                 (q->route != FS_SORT_ROUTE || !q->random);
    if (has_all && node->known && q->route == FS_STRIP_ROUTE) TRY(offer_histogram(node, q));
    TRY(prepare_workers(node, q, n_threads));
    const int32_t n = *n_threads;
    if (n == 1 && !q->n_categorical) return node->kernels->search(node->workers, 0, q->n_features);
    if (n > 1) q->constant = NULL; /* threads would write to the same words */
    bool share_rows = q->n_features / MIN_COLUMNS_PER_THREAD < n && q->route == FS_BUCKET_ROUTE;
    node->workers->n_helpers = share_rows ? n : 1;
    column_shares shares = {node, MIN(share_rows ? 1 : n, q->n_features)};
    if (shares.n_shares) TRY(run_workers(node->workers, shares.n_shares, search_share, &shares));
    shares.n_shares = MIN(n, q->n_categorical);
    if (shares.n_shares)
        TRY(run_workers(node->workers, shares.n_shares, search_level_share, &shares));
    return FS_OK;
}

static int by_place(const void *a, const void *b) {
    return ((const winner *)a)->place - ((const winner *)b)->place;
}

/* Joins the workers' winners onto the first's, in the order that the tie rule needs. */
static fs_status join_winners(worker *first, int32_t n_workers) {
    for (const worker *w = first + 1; w < first + n_workers; w++) {
        int32_t n = first->n_winners;
        winner *all = EXTEND(first->scratch.winners, winner, n + w->n_winners, n);
        if (!all) return FS_NO_MEMORY;
        if (w->n_winners)
            memcpy(all + n, w->scratch.winners.data, (size_t)w->n_winners * sizeof *all);
        first->n_winners += w->n_winners;
        first->guessed |= w->guessed;
    }
    const query *q = first->query;
    if (first->n_winners > 1 && (q->n_categorical || q->boosted || is_sparse(q->table)))
        qsort(first->scratch.winners.data, (size_t)first->n_winners, sizeof(winner), by_place);
    return FS_OK;
}

static void describe_winner(const winner *f, result *r) {
    const worker *w = f->owner;
    const int64_t *counts = w->scratch.kept_counts.data;
    r->left_counts = f->counts_at < 0 ? NULL : counts + f->counts_at;
    r->gain = f->best.gain;
    r->saw_missing = f->best.saw_missing;
    const bool has_rank = w->query->by_rank && !f->best.present;
    r->last_rank = has_rank ? (int64_t)f->best.lower : -1;
    describe_cut(w->query, f->feature, &f->best, &r->split);
    if (!f->n_left_levels) return;
    r->split.rule = FS_LEVELS;
    r->split.exact = !f->heuristic;
    r->split.levels = (const int32_t *)w->scratch.kept_levels.data + f->levels_at;
    r->split.n_left_levels = f->n_left_levels;
    r->split.n_right_levels = f->n_right_levels;
}

static void choose_results(const worker *w, result *results) {
    const winner *f = w->scratch.winners.data, *best = f;
    for (int32_t i = 0; i < w->n_winners; i++) {
        if (w->query->each) describe_winner(&f[i], &results[f[i].place]);
        if (beats(w->query->stats, f[i].best.gain, best->best)) best = &f[i];
    }
    if (w->query->each || !w->n_winners) return;
    describe_winner(best, results);
    if (!w->query->boosted)
        results->split.exact = !w->guessed; /* the heuristic may have missed something better */
}

static double least_boosted_gain(const query *q) {
    const statistics *stats = q->stats;
    const double gain =
        q->boosted->least_gain / stats->value_unit * stats->hessian_unit / stats->value_unit;
    return stats->penalty + (isfinite(gain) ? gain : 0);
}

static fs_status find_splits(fs_node *node, const fs_table *table, const fs_search *search,
                             bool each, fs_split *splits) {
    query q;
    if (!splits) return FS_BAD_ARGUMENT;
    TRY(start_query(node, table, search, each, &q));
    _Atomic double to_beat = q.boosted ? least_boosted_gain(&q) : 0;
    q.to_beat = &to_beat;
    int32_t n_results = !each              ? 1
                        : search->features ? search->n_features
                                           : table->n_columns,
            n_workers;
    result *results = RESERVE(node->scratch.results, result, n_results);
    if (!results) return FS_NO_MEMORY;
    for (int32_t i = 0; i < n_results; i++) results[i] = (result){.split.feature = -1};
    if (!q.stats->pure && q.n_features + q.n_categorical &&
        q.stats->weight >= 2 * q.stats->min_weight) {
        TRY(sweep_features(node, &q, !search->features, &n_workers));
        TRY(join_winners(node->workers, n_workers));
        choose_results(node->workers, results);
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
    TRY(start_query(node, table, search, false, &q));
    if (!visit || (search->features ? search->n_features : table->n_columns) != 1)
        return FS_BAD_ARGUMENT;
    if (q.n_categorical || is_sparse(table)) return FS_WRONG_TABLE;
    TRY(restore_node(node));
    q.visit = visit;
    q.context = context;
    int32_t n_workers;
    TRY(prepare_workers(node, &q, &n_workers));
    return q.n_features ? sweep_column(node->workers, 0) : FS_OK;
}

uint32_t fs_node_routes(const fs_node *node) { return node ? node->routes : 0; }
