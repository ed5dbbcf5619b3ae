/* A node's insides, and the state of a search over it. */
#ifndef FS_NODE_H
#define FS_NODE_H

#include "buffer.h"
#include "statistics.h"
#include "table.h"

/* A place to divide a column, between two neighbouring keys. */
typedef struct {
    double gain; /* in units; negative for no cut */
    uint64_t lower, upper;
    bool missing_left;
    bool present; /* the keys mean nothing: present against missing, or a subset of levels */
} cut;

/* A column's best cut, kept if it may be the answer. */
typedef struct {
    cut best;
    int32_t place; /* in the caller's order of features */
    int32_t feature;
    const struct worker *owner;
    int64_t counts_at; /* where the left side's class counts are kept, or -1 */
    int64_t levels_at; /* where its levels are kept, if it has any */
    int32_t n_left_levels, n_right_levels;
    bool heuristic;
} finalist;

/* One call's question, shared by its workers. */
typedef struct {
    const statistics *stats;
    const fs_table *table;
    /* By *position*: the numeric features, then the categorical ones. NULL for all in order. */
    const int32_t *features;
    const int32_t *places; /* by position, where the caller had each; NULL for the same */
    int32_t n_features, n_categorical; /* the first counts only the numeric ones */
    bool each; /* every column wants its own best, so none may prune another */
    fs_route route;
    fs_host host;
    void (*visit)(void *context, const fs_split *split); /* wants every threshold */
    void *context;
 _Atomic double *reached; /* what the workers that share the columns have told each other */
} query;

/* The sweep's place in one column. */
typedef struct {
    int32_t position;
    cut best;
    double reached; /* some allowed cut that competes with this column has at least this gain */
    bool has_missing;
    bool has_last; /* the greatest key on the left is known, and is `last` */
    uint64_t last;
    int64_t *left, *missing; /* statistics of the present rows passed, and of the missing rows */
    int64_t *best_left;      /* statistics of the best cut's left side */
    int64_t *group;          /* room for a route's own use */
    int64_t *spare;          /* room for two more groups */
    double *sums;            /* room for two sides */
} sweep;

/* One thread's part of a search. */
typedef struct worker {
    const query *query;
    fs_status status;
    int32_t n_helpers; /* this and the workers after it may share the rows of a column */
    int64_t work;      /* cells read since the host was asked whether to stop */
    sweep sweep;
    int32_t n_finalists;
    bool guessed; /* some categorical column took the heuristic */
int64_t n_kept_counts, n_kept_levels, n_column_numbers, n_items, n_logs;
    struct {
        buffer groups, finalists, kept_counts, logs;       /* sweep */
        buffer levels, level_stats, kept_levels; /* categories */
 buffer column_numbers, touched; /* sparse */
 buffer items, spare_items;                         /* sort */
        buffer screen, tile, pairs;                        /* vector routes */
        buffer panels, counts, units, codes, edges, bounds, survivors, numbers; /* bucket route */
    } scratch;
} worker;

/* The functions that are compiled once per instruction set. */
typedef struct {
    /* Fills the node's statistics and summary. With `summary_only`, it cannot be searched. */
    fs_status (*measure)(fs_node *node, row_set rows, bool summary_only);
    /* Sweeps the features at `count` positions from `first` on. */
    fs_status (*search)(worker *w, int32_t first, int32_t count);
} kernels;

struct fs_node {
    const kernels *kernels;
    fs_objective objective;
    row_set given_rows;
    enum { UNSET, SEARCHABLE, LENT } state; /* LENT: `per_row` holds a child's values */
    statistics stats;
    fs_summary summary;

    worker *workers;
    int32_t n_workers;
    int32_t n_results; /* splits of the last search */
    fs_node *child;    /* for summarising a side of a split */

    struct per_row {
        buffer weights, slots, targets, limbs;
    } per_row;
    struct {
        buffer kept_rows, channels, total, sums, values, labels, census, spreads;
        buffer features, finalists, results, divided_rows;
    } scratch;
};

/* A split of the last search. */
typedef struct {
    fs_split split;
    const int64_t *left_counts; /* NULL if they were not kept */
} result;

const kernels *kernels_for(fs_isa isa);

/* Makes the node searchable again after its per-row values were lent. */
fs_status restore_node(fs_node *node);

/* Finds the best subset of a categorical column's levels, as a finalist. */
fs_status search_levels(worker *w, int32_t position);

/* The public form of a cut. */
fs_split split_from_cut(const query *q, int32_t feature, cut c);

/* Writes `rows` to `out`: the left side in order, then the right side
 * in reverse. */
fs_status divide_rows(const fs_table *table, const fs_split *split, row_set rows, uint32_t *out,
                      row_set sides[2]);

static inline bool are_rows_below(const uint32_t *rows, int64_t n, int64_t limit) {
    uint32_t outside = 0;
    for (int64_t i = 0; i < n; i++) outside |= rows[i] >= (uint32_t)limit;
    return !outside;
}

static inline int32_t feature_at(const query *q, int32_t position) {
    return q->features ? q->features[position] : position;
}

static inline const fs_column *column_at(const query *q, int32_t position) {
    return &q->table->columns[feature_at(q, position)].cells;
}

enum {
    MAX_PAIR_ROWS = 256,    /* the most that the pair route can take */
    MAX_BUCKET_SLOTS = 4096 /* past this, a table of a few buckets no longer fits any cache */
};

static inline fs_route choose_route(const query *q) {
    const statistics *stats = q->stats;
    int64_t n = stats->rows.count;
    if (q->route == FS_SORT_ROUTE || is_sparse(q->table) || stats->n_slots > MAX_BUCKET_SLOTS) return FS_SORT_ROUTE;
    if (q->route == FS_BUCKET_ROUTE) return FS_BUCKET_ROUTE;
    int64_t pair_rows = q->route == FS_PAIR_ROUTE ? MAX_PAIR_ROWS : KNOB(2, 48);
    if (n <= pair_rows) return FS_PAIR_ROUTE;
    return stats->n_slots > 256 && n < 16 * stats->n_slots ? FS_SORT_ROUTE : FS_BUCKET_ROUTE;
}

static inline fs_status check_in(worker *w, int64_t cells) { return ask_host(&w->query->host, &w->work, cells); }

/* Runs `task` for the first `n` workers from `w` on, and gives the first failure. */
static inline fs_status run_workers(worker *w, int32_t n, fs_task task, void *argument) {
run_tasks(&w->query->host, task, argument, n);
    for (int32_t i = 0; i < n; i++) TRY(w[i].status);
    return FS_OK;
}

#endif
