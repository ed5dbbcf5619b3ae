/* The fields of a node, and the state of a search over it. */
#pragma once

#include "search/binned/binned.h"
#include "search/histogram/layout.h"
#include "table/table.h"
#include "targets/criterion.h"

/* A place to divide a column, between two neighbouring keys. */
typedef struct {
    double gain; /* in units; negative for no cut */
    uint64_t lower, upper;
    bool missing_left;
    bool present;  /* the keys mean nothing: present against missing, or a subset of levels */
    bool is_drawn; /* the threshold is not midway, but at the key `drawn` */
    uint64_t drawn;
    bool saw_missing;
} cut;

/* The cut that won in one column. It is kept if it may also be the best of all. */
typedef struct {
    cut best;
    int32_t place; /* in the caller's order of features */
    int32_t feature;
    const struct worker *owner;
    int64_t counts_at; /* where the left side's class counts are kept, or -1 */
    int64_t levels_at; /* where its levels are kept, if it has any */
    int32_t n_left_levels, n_right_levels;
    bool heuristic;
} winner;

enum { MAX_KEPT_SLOTS = 256 }; /* past this, keeping each winner's sums would take real memory */

/* What one search is asked to do. Its workers share this. */
typedef struct {
    const statistics *stats;
    fs_criterion criterion;
    const fs_table *table;
    /* By *position*: the numeric features, then the categorical ones. NULL for all in order. */
    const int32_t *features;
    const int32_t *places; /* by position, where the caller had each; NULL for the same */
    int32_t n_features, n_categorical; /* the first counts only the numeric ones */
    bool each;       /* every column wants its own best, so none may prune another */
    bool keeps_left; /* a winner's left sums, which spare its sides a measuring */
    fs_route forced, route;
    bool by_rank;       /* keys are the prepared table's ranks */
    uint64_t *constant; /* if not NULL, a route may set the bit of a feature that has one value */
    const char *histogram;       /* of the whole table, if the node keeps one */
    const boosted_rows *boosted; /* these two are for a node of a boosted tree */
    const branch *branch;
    fs_host executor;
    bool random;
    uint64_t seed;
    const int8_t *monotone;
    double lowest, highest;                              /* in units: of sum over weight */
    void (*visit)(void *context, const fs_split *split); /* wants every threshold */
    void *context;
    _Atomic double *to_beat; /* the best gain that any of the workers has published */
} query;

/* What absolute error's own pass found for a cut. */
typedef struct {
    double gain, left_median, right_median;
} median_cut;

/* The sweep's place in one column. */
typedef struct {
    int32_t position;
    cut best;
    double to_beat; /* some allowed cut that competes with this column has at least this gain */
    int direction;  /* the column's entry in `monotone` */
    median_cut given[2],
        current; /* absolute error: missing right, missing left, and the one in hand */
    bool has_missing;
    bool has_last; /* the greatest key on the left is known, and is `last` */
    uint64_t last;
    int64_t *left, *missing; /* statistics of the present rows passed, and of the missing rows */
    int64_t *best_left;      /* statistics of the best cut's left side */
    int64_t *group;          /* room for a route's own use */
    int64_t *spare;          /* room for two more groups */
    double *sums; /* room for two sides, and from twice `n_slots` on, for a custom score's */
} sweep;

enum { MOST_LANES = 16, MAX_REFINEMENTS = 16 };

/* One thread's part of a search. */
typedef struct worker {
    const query *query;
    fs_status status;
    int32_t n_helpers; /* this and the workers after it may share the rows of a column */
    int64_t work;      /* cells read since the executor was asked whether to stop */
    sweep sweep;
    int32_t n_winners;
    bool guessed; /* some categorical column took the heuristic */
    int64_t n_kept_counts, n_kept_levels, n_items, n_counting;
    log_table logs;
    struct {
        buffer groups, winners, kept_counts;                                    /* sweep */
        buffer levels, level_stats, kept_levels;                                /* categories */
        buffer column_numbers, row_numbers, touched;                            /* sparse */
        buffer items, spare_items;                                              /* sort */
        buffer screen, tile, network;                                           /* vector routes */
        buffer blocks, counts, units, codes, edges, bounds, survivors, numbers; /* histograms */
        buffer rows, counting, keys, addends, refinements[MAX_REFINEMENTS + 1][4]; /* ranks */
        buffer spans[5];                                                           /* boosting */
    } scratch;
} worker;

typedef struct {
    int64_t bits[4];
} four_shifts;

/* The functions that are compiled once per instruction set. */
typedef struct {
    const criterion *const *criteria; /* by fs_criterion */
    uint32_t n_criteria;
    /* Fills the node's summary and state, and perhaps its statistics. */
    fs_status (*measure)(measurement *node, const uint32_t *rows, int64_t n_rows, detail wanted);
    /* Sweeps the features at `count` positions from `first` on. */
    fs_status (*search)(worker *w, int32_t first, int32_t count);
    bool (*are_rows_below)(const uint32_t *rows, int64_t n, int64_t limit);
    /* Adds the node's rows in those features to a histogram of the whole table. */
    fs_status (*count)(worker *w, int32_t first, int32_t count, const counting *what,
                       char *histogram);
    /* For histograms of four sums. Subtracts `taken` shifted down, or if it is NULL, shifts up. */
    void (*rescale_bins)(void *bins, const void *taken, int64_t n_bins, const four_shifts *shifts);
    /* As fs_partition, with the ranks up to `last` going left. `spare` has room for the rows and
     * MOST_LANES more. Returns how many go left. */
    int64_t (*divide_ranks)(const ranked_column *column, int32_t last, bool missing_left,
                            uint32_t *rows, int64_t n_rows, uint32_t *spare);
    /* The same by `find_sides`, after whose bytes MOST_LANES more can be read. */
    int64_t (*divide_sides)(const uint8_t *goes_right, uint32_t *rows, int64_t n_rows,
                            uint32_t *spare);
    const binned_kernels *binned;
} kernels;

struct fs_node {
    const kernels *kernels;
    const uint32_t *given_rows;
    int64_t n_given_rows;
    measurement own, child; /* the second serves to summarise a side of a split */
    worker *workers;
    int32_t n_workers;
    int32_t n_results; /* splits of the last search */
    uint32_t routes;   /* a bit for each that has been taken */
    /* What is known of these rows, if fs_node_set_branch set them; and a list of spare ones. */
    fs_heritage *known, *spare_heritage;
    boosted_rows boosted;
    int64_t root_total[ROWS];
    struct {
        buffer features, winners, results, divided_rows, sides, marks, sibling;
        buffer amounts, tags, counts; /* boosting */
        buffer grown[5];              /* a tree's records, kept for the next tree */
    } scratch;
};

/* A split of the last search. */
typedef struct {
    fs_split split;
    double gain;                /* in units */
    const int64_t *left_counts; /* NULL if they were not kept */
    int64_t last_rank;          /* the greatest that goes left, or -1 if that is not known */
    bool saw_missing;
} result;

const kernels *kernels_for(fs_isa isa);

/* Gives the node a checked copy of an objective, in which fields that the caller lacks are 0. */
fs_status set_objective(fs_node *node, const fs_objective *objective);

/* Makes the node forget its rows. */
void unset_node(fs_node *node);

/* Makes a node searchable if it is only summarised. */
fs_status restore_node(fs_node *node);

/* Checks the options of a search, as far as they do not depend on the rows. */
fs_status check_search(const fs_node *node, const fs_table *table, const fs_search *search);

/* Starts a query on the node, and lists the features that may have a cut. */
fs_status start_query(fs_node *node, const fs_table *table, const fs_search *search, bool each,
                      query *q);

/* Readies as many of the node's workers as the query repays, and tells how many. */
fs_status prepare_workers(fs_node *node, const query *q, int32_t *n);

/* Finds the best subset of a categorical column's levels, as a winner. */
fs_status search_levels(worker *w, int32_t position);

/* The public form of a cut. */
void describe_cut(const query *q, int32_t feature, const cut *c, fs_split *split);

/* Writes a byte for each row: 1 if it goes right, and else 0. */
fs_status find_sides(const fs_table *table, const fs_split *split, row_set rows,
                     uint8_t *goes_right);

/* fs_partition, for rows that are known to be valid. */
fs_status partition(fs_node *node, const fs_table *table, const fs_split *split, uint32_t *rows,
                    int64_t n_rows, const fs_host *executor, int64_t *n_left);

static inline int32_t feature_at(const query *q, int32_t position) {
    return q->features ? q->features[position] : position;
}

static inline int direction_at(const query *q, int32_t position) {
    return q->monotone ? q->monotone[feature_at(q, position)] : 0;
}

static inline const fs_column *column_at(const query *q, int32_t position) {
    return &q->table->columns[feature_at(q, position)].cells;
}

static inline const ranked_column *ranks_of(const query *q, int32_t position) {
    return &q->table->ranked[feature_at(q, position)];
}

static inline void note_constant(const query *q, int32_t position) {
    const uint32_t feature = (uint32_t)feature_at(q, position);
    if (q->constant) q->constant[feature / 64] |= (uint64_t)1 << feature % 64;
}

static inline fs_status count_work(worker *w, int64_t cells) {
    return poll_cancelled(&w->query->executor, &w->work, cells);
}

/* Runs `task` for the first `n` workers from `w` on, and gives the first failure. */
static inline fs_status run_workers(worker *w, int32_t n, fs_task task, void *argument) {
    run_tasks(&w->query->executor, task, argument, n);
    for (int32_t i = 0; i < n; i++) TRY(w[i].status);
    return FS_OK;
}
