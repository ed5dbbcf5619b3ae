/* fastsplit: exact split search for decision trees.
 *
 * Glossary
 *   table      The feature matrix, as typed and strided columns.
 *   objective  What a split should achieve: criterion, targets, weights and leaf limits.
 *   node       Some rows of a table under an objective, and the scratch space to search them.
 *   split      A feature and a rule that sends each row left or right.
 *
 * Outline
 *   fs_table_new    describe the columns
 *   fs_node_set     choose the rows; their summary is then known
 *   fs_node_search  find the split that a sorted sweep of every column would find
 *   fs_partition    divide the rows, and set the node to either part
 *
 *   fs_tree_grow    or have all of that done for a whole tree
 *   fs_tree_predict and send rows down it
 *
 * Ownership
 *   The caller frees each table, node and tree, in any order. The library never frees, changes or
 * keeps the caller's memory, except where a function says so.
 *
 * Threads
 *   The library has no global mutable state and starts no threads. Tables and trees never change,
 * so threads may share them. A node serves one call at a time: give each thread its own.
 *
 * Errors
 *   A function that can fail returns a status, and never prints or aborts. After a failure its
 *   outputs mean nothing, there is nothing new to free, and a node can be set again. Indices and
 *   options are checked; that an array is as long as stated cannot be.
 *
 * Structs that begin with `size` must have it set to their sizeof, and every field that is not
 * wanted set to zero. Fields are only ever added at the end, so older programs keep working.
 */
#ifndef FASTSPLIT_H
#define FASTSPLIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(fastsplit_EXPORTS)
#define FS_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define FS_API __attribute__((visibility("default")))
#else
#define FS_API
#endif

/* Rises with every change that would break a compiled caller. New functions, and new constants at
 * the end of an enum, leave it as it is. */
#define FS_INTERFACE_VERSION 1

/* The FS_INTERFACE_VERSION of the library that is loaded. Call nothing else if the two differ. */
FS_API int32_t fs_interface_version(void);

#define FS_MAX_ROWS INT32_MAX
#define FS_MAX_CONVEX_SUMS 6

typedef enum {
    FS_OK,
    FS_NO_MEMORY,
    FS_CANCELLED,
    FS_BAD_ARGUMENT, /* a pointer is NULL, or a count or index is out of range */
    FS_BAD_ROW,
    FS_BAD_FEATURE,
    FS_BAD_WEIGHT,
    FS_NO_WEIGHT,
    FS_BAD_TARGET,
    FS_SCATTERED_LABELS, /* no function returns this */
    FS_BAD_SIZE,         /* a struct's `size` is not set */
    FS_BAD_COLUMN,       /* a column or a sparse matrix is not valid */
    FS_BAD_CRITERION,    /* it is unknown, or its settings or targets do not suit it */
    FS_BAD_LIMIT,        /* a limit on leaves, depth or gains is negative or NaN */
    FS_BAD_CONSTRAINT,   /* `monotone` or its bounds do not suit the objective */
    FS_WRONG_TABLE,      /* its rows or columns do not fit the objective, split or tree */
    FS_NODE_NOT_READY,   /* it has not been set, or has not found the split that is asked for */
    FS_BAD_VALUE,        /* a custom criterion gave a leaf value that is not finite */
    FS_TOO_LARGE         /* a tree would exceed `max_values` */
} fs_status;

/* A static sentence that explains `status`. */
FS_API const char *fs_status_message(fs_status status);

/* ---- Instruction sets. Every one gives the same bits. ---- */

typedef enum { FS_PORTABLE, FS_NEON, FS_AVX2, FS_AVX512 } fs_isa;

/* The widest instruction set up to `cap` that this build and this CPU can run. */
FS_API fs_isa fs_usable_isa(fs_isa cap);

/* ---- Threads and cancellation, both lent by the caller ---- */

typedef void (*fs_task)(void *argument, int32_t index);

typedef struct {
    void *context;
    /* The most tasks that `run` is given at once. Below 2, `run` is never called. */
    int32_t n_threads;
    /* Calls task(argument, i) for each i below n_tasks, on any threads, and waits for all. */
    void (*run)(void *context, fs_task task, void *argument, int32_t n_tasks);
    /* Optional. Asked every few milliseconds, from any of those threads; nonzero stops the call. */
    int (*cancelled)(void *context);
    /* Optional. Sleeps for a moment, in a task that is waiting for work. */
    void (*pause)(void *context);
} fs_host;

/* Calls `work` once, as the first of `host`'s tasks. Until it returns the other threads spin, so
 * the host that it is given starts tasks within a microsecond. That one serves one call at a time.
 */
FS_API fs_status fs_host_keep(const fs_host *host,
                              void (*work)(void *argument, const fs_host *kept), void *argument);

/* ---- Tables ---- */

typedef enum {
    FS_BOOL,
    FS_INT8,
    FS_UINT8,
    FS_INT16,
    FS_UINT16,
    FS_INT32,
    FS_UINT32,
    FS_INT64,
    FS_UINT64,
    FS_TIME, /* int64, with INT64_MIN for missing */
    FS_FLOAT16,
    FS_FLOAT32,
    FS_FLOAT64
} fs_type;

/* One value per row. NaN is missing. The data needs no alignment. */
typedef struct {
    const void *data;
    int64_t stride; /* bytes from one row to the next, of either sign */
    fs_type type;
    int32_t swapped; /* nonzero if the byte order is not the machine's */
    /* If positive, the column is categorical: its cells are codes below this, or else missing. */
    int32_t n_levels;
} fs_column;

/* Compressed sparse rows. Cells that are not stored are 0. */
typedef struct {
    const int64_t *row_starts; /* one per row, and one more */
    const int32_t *columns;    /* of each stored value; strictly rising within a row */
    fs_column values;
    int64_t n_values;
} fs_sparse;

typedef struct fs_table fs_table;

/* Copies the column descriptions, but not their data, which must outlive the table. */
FS_API fs_status fs_table_new(const fs_column *columns, int32_t n_columns, int64_t n_rows,
                              fs_table **table);

/* The same for a sparse matrix, whose three arrays must outlive the table. Time and memory then
 * follow the stored values. */
FS_API fs_status fs_table_new_sparse(const fs_sparse *matrix, int32_t n_columns, int64_t n_rows,
                                     fs_table **table);

/* Makes a table that gives the same answers as `source`, laid out for many searches on parts of
 * its rows. It takes 1 to 9 bytes per cell, or 8 per stored value and column. It refers to the data
 * of `source`, but `source` itself may be freed. `host` may be NULL. */
FS_API fs_status fs_table_prepare(const fs_table *source, const fs_host *host, fs_table **table);

/* The same, but it takes only the trouble that about `n_passes` readings of each cell would repay.
 * A tree makes one pass per level. */
FS_API fs_status fs_table_prepare_for(const fs_table *source, int64_t n_passes, const fs_host *host,
                                      fs_table **table);

/* The same, laid out for many trees under FS_NEWTON, in up to 8 bytes per cell. Without `rows` or a
 * `plan`, fs_tree_grow then rounds each weighted gradient and hessian once, to 2^-62 of their total
 * size, and grows the exact tree for those. Rows are left out by a weight of 0. Its threads pay
 * only from fs_host_keep.
 *
 * `max_bins` is 0, or from 2 to 255: such trees then cut a column of more values only between that
 * many quantiles, under `weights`, which may be NULL. */
FS_API fs_status fs_table_prepare_boosting(const fs_table *source, int32_t max_bins,
                                           const fs_column *weights, const fs_host *host,
                                           fs_table **table);

/* Frees a table, but not its columns' data. Accepts NULL. */
FS_API void fs_table_free(fs_table *table);

/* ---- Nodes ---- */

typedef enum {
    FS_GINI,
    FS_ENTROPY,
    FS_MISCLASSIFICATION,
    FS_SQUARED_ERROR,
    /* Two targets: gradients and hessians. The gain is the fall in loss, and must be positive. With
     * G moved towards 0 by alpha, a summary's weight is H, its value -G / (H + lambda), and its
     * impurity -G^2 / (H + lambda). */
    FS_NEWTON,
    /* The targets are any additive statistics, and the gain is what `score` makes of their
     * weighted sums. A summary's values are those sums, and its impurity is 0. */
    FS_CUSTOM,
    FS_POISSON,        /* half the deviance; targets are not negative, and no side may sum to 0 */
    FS_ABSOLUTE_ERROR, /* about the weighted median; not for categorical columns */
    /* As FS_CUSTOM for one column of codes below `n_classes`. The sums are the classes' weights,
       and a summary's values their shares. */
    FS_CUSTOM_CLASSES
} fs_criterion;

typedef struct {
    const char *name;
    int32_t classifies;       /* nonzero if the targets are class labels */
    int32_t n_targets;        /* the number of targets that it needs, or 0 for any */
    int32_t n_values;         /* in a summary, or 0 for one per class or target */
    int32_t is_total;         /* nonzero if gain and impurity are totals, not means over weight */
    int32_t takes_categories; /* nonzero if it can split categorical columns */
} fs_criterion_info;

/* Static facts about a criterion, or NULL past the last one. */
FS_API const fs_criterion_info *fs_describe_criterion(fs_criterion criterion);

/* The gain of a cut, given one sum per target for each side. A result that is negative or NaN
 * forbids the cut. It may be called from several threads at once. */
typedef double (*fs_score)(const double *left, const double *right, void *context);

/* Fills `out`, which starts as zeros, from the sums of a whole node. It too may be called from
 * several threads at once. */
typedef void (*fs_node_function)(const double *sums, void *context, double *out);

typedef struct {
    size_t size;
    fs_criterion criterion;
    int64_t n_rows; /* the length of the targets and weights, and of the table */
    /* Class criteria take a column of integer labels, or several columns of codes of which no two
     * share a code. The others take columns of numbers. */
    const fs_column *targets;
    int32_t n_targets;
    /* If positive, labels are codes below this. If 0, they are any integers. */
    int32_t n_classes;
    const fs_column *weights; /* NULL for all 1. A row of weight 0 does not exist. */
    int64_t min_rows_leaf;
    double min_weight_leaf;
    double reg_lambda; /* for FS_NEWTON */
    fs_score score;    /* for the two custom criteria, as is all that follows `reg_alpha` */
    void *score_context;
    double reg_alpha; /* for FS_NEWTON */
    /* Nonzero if the score is convex in the left sums wherever it is positive. Most cuts are then
     * ruled out unscored, if there are at most FS_MAX_CONVEX_SUMS sums. */
    int32_t is_convex;
    int32_t
        is_total; /* nonzero if the score grows with the node's weight, and is not a mean over it */
    /* Optional. It writes `n_state` numbers once per node, and `score` gets those as its context.
     */
    fs_node_function prepare;
    int32_t n_state;
    /* Optional, and only for FS_CUSTOM: a function that writes a summary's `n_values` values, and a
     * sparse table of `n_targets` columns in place of `targets`. */
    int32_t n_values;
    fs_node_function value;
    const fs_table *sparse_targets;
} fs_objective;

typedef struct {
    int64_t n_rows;
    double weight;
    double impurity;
    int32_t pure;     /* nonzero if all rows have the same target */
    int32_t n_values; /* the classes present, or the targets */
    /* Class shares or fitted targets, and for classes their labels in rising order. The node owns
     * both, until it is set again. */
    const double *values;
    const int64_t *labels;
} fs_summary;

typedef struct fs_node fs_node;

/* A node that uses fs_usable_isa(cap), or NULL without memory. Reuse it: it keeps its scratch. */
FS_API fs_node *fs_node_new(fs_isa cap);

/* Frees a node, and with it all that its summaries and splits point to. Accepts NULL. */
FS_API void fs_node_free(fs_node *node);

/* Makes `node` stand for `n_rows` row indices, which may repeat, or for every row if `rows` is
 * NULL. `rows` and all that `objective` points to must stay as they are until the node's last
 * search, summary of children or curve on these rows. `summary` may be NULL. */
FS_API fs_status fs_node_set(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                             int64_t n_rows, fs_summary *summary);

/* The same, but `host` shares the measuring of many rows, and later that of their children. It may
 * be NULL, and must last as long as `rows`. */
FS_API fs_status fs_node_set_with(fs_node *node, const fs_objective *objective,
                                  const uint32_t *rows, int64_t n_rows, const fs_host *host,
                                  fs_summary *summary);

/* ---- Splits ---- */

typedef enum {
    FS_NO_SPLIT,
    FS_THRESHOLD,         /* x <= threshold goes left */
    FS_INTEGER_THRESHOLD, /* x <= limit.integer goes left: for times, and where no double would
                             separate */
    FS_NATURAL_THRESHOLD, /* the same with limit.natural, for FS_UINT64 */
    FS_PRESENT,           /* present goes left and missing goes right; threshold is infinite */
    FS_LEVELS             /* by `levels`; a level on neither side goes where missing goes */
} fs_rule;

/* A cell: `real` for float columns, `natural` for FS_UINT64, and `integer` for the rest. */
typedef union {
    double real;
    int64_t integer;
    uint64_t natural;
} fs_value;

typedef struct {
    fs_rule rule;
    int32_t feature;
    int32_t missing_left;
    double threshold;
    fs_value limit;
    fs_value lower, upper; /* the node's values on either side of the threshold */
    double gain;
    int32_t exact; /* 0 if a search over categories had to use a heuristic */
    /* The codes that go left, then those that go right, each in rising order. The node owns them,
     * until its next search. */
    int32_t n_left_levels, n_right_levels;
    const int32_t *levels;
} fs_split;

/* How a column reaches the sweep. Every route gives the same bits; forcing one is for tests. */
typedef enum {
    FS_ANY_ROUTE,
    FS_SORT_ROUTE,    /* when forced, a plain sweep of every cut */
    FS_NETWORK_ROUTE, /* a sorting network, for small nodes */
    FS_BUCKET_ROUTE,  /* histograms of cells */
    FS_STRIP_ROUTE,   /* histograms of a prepared table's ranks */
    FS_PAIR_ROUTE,    /* each row against each, for tiny nodes of a prepared table */
    FS_TARGETS_ROUTE, /* a sorted sweep with a lane per target, for several targets */
    FS_RANDOM_ROUTE,  /* the last three cannot be forced */
    FS_SPARSE_ROUTE,
    FS_BOOSTING_ROUTE
} fs_route;

typedef struct {
    size_t size;
    const int32_t *features; /* the columns to search, earliest winning ties; NULL for all */
    int32_t n_features;
    fs_route route;
    fs_host host;
    /* If not 0, each column offers one cut or subset, drawn from `seed`. */
    int32_t random;
    uint64_t seed;
    /* Optional, for two classes or one target: per column of the table, 1 if the right side's
     * value must not be the lower, -1 if the left's, or 0. On such a column both values must also
     * lie from `lowest` to `highest`. For classes, the value is the second one's share. Under
     * FS_NEWTON, values are instead held to that range, on every column, and gains are those of the
     * held values. */
    const int8_t *monotone;
    /* If both are 0, or if a 0 would leave nothing between them, it is no bound. For 0 alone, pass
     * -0.0 and 0. */
    double lowest, highest;
} fs_search;

/* Finds the best split. Its rule is FS_NO_SPLIT if the node is pure or no cut is allowed. The node
 * must be set, and `table` must have as many rows as its objective. */
FS_API fs_status fs_node_search(fs_node *node, const fs_table *table, const fs_search *search,
                                fs_split *split);

/* Finds the best split of each feature searched. `splits` has room for one per feature. */
FS_API fs_status fs_node_search_each(fs_node *node, const fs_table *table, const fs_search *search,
                                     fs_split *splits);

/* For tests: a bit, 1 << route, for each route that the node's searches have ever taken. */
FS_API uint32_t fs_node_routes(const fs_node *node);

/* Summarises the left and right child of split number `index` of the last search (0 after
 * fs_node_search). Their values are written to `values`, which has room for twice the node's
 * n_values, and follow the node's own labels. */
FS_API fs_status fs_node_children(fs_node *node, const fs_table *table, int32_t index,
                                  fs_summary children[2], double *values);

/* A split's gain in a form that can be compared with others: neither number overflows, and both are
 * to be multiplied by 2 to the `exponent`. It is in proportion to the gain times the node's weight,
 * or under FS_NEWTON to the gain. Splits of the same rows have the same exponent. */
typedef struct {
    double gain;
    double tolerance; /* a lead of no more than this over another split is a tie */
    int32_t exponent;
} fs_merit;

/* Gives the merit of split number `index` of the last search. */
FS_API fs_status fs_node_merit(const fs_node *node, int32_t index, fs_merit *merit);

/* Calls `visit` for every allowed threshold of the one feature in `search`, in rising order, each
 * with missing values on its better side. The feature must be dense and not categorical. The split
 * lasts until `visit` returns. */
FS_API fs_status fs_node_curve(fs_node *node, const fs_table *table, const fs_search *search,
                               void (*visit)(void *context, const fs_split *split), void *context);

/* Reorders `rows` so that the `*n_left` which go left come first. Each side keeps its order.
 * The node only lends scratch space, so it need not be set. If `rows` are the ones that it was set
 * to, set it again before the next search. */
FS_API fs_status fs_partition(fs_node *node, const fs_table *table, const fs_split *split,
                              uint32_t *rows, int64_t n_rows, int64_t *n_left);

/* Sets `*left` to whether one row of the table goes left. */
FS_API fs_status fs_goes_left(const fs_table *table, const fs_split *split, int64_t row,
                              int32_t *left);

/* ---- Passing knowledge from a node to its children ----
 *
 * These calls can replace fs_node_set and fs_partition in a tree whose targets stay the same from
 * node to node. Children then skip the columns that have become constant, and the larger child's
 * histogram is what the smaller leaves of its parent's. */

typedef struct fs_heritage fs_heritage;

/* As fs_node_set, for searches of `table` alone. `parent` is NULL at the root. Otherwise `rows`
 * must be one side of the division that gave `parent`, under the same objective, and each side may
 * be set only once. It is quickest to set the smaller side first. `host` may be NULL. */
FS_API fs_status fs_node_set_branch(fs_node *node, const fs_objective *objective,
                                    const fs_table *table, const uint32_t *rows, int64_t n_rows,
                                    fs_heritage *parent, const fs_host *host, fs_summary *summary);

/* As fs_partition, by the split that fs_node_search last found. `rows` are those that the node was
 * set to, by fs_node_set_branch. `*heritage` is for both sides, and the caller frees it. */
FS_API fs_status fs_node_divide(fs_node *node, uint32_t *rows, int64_t *n_left,
                                fs_heritage **heritage);

/* Accepts NULL. `node` may be any node, and keeps the memory for its own use. */
FS_API void fs_heritage_free(fs_node *node, fs_heritage *heritage);

/* ---- Whole trees ---- */

typedef struct fs_tree fs_tree;

typedef struct {
    size_t size;
    const uint32_t *rows; /* they may repeat; NULL for all */
    int64_t n_rows;
    /* Its `features`, `random`, `seed`, `monotone`, `route` and `host` apply to every node. A
     * constraint then holds for the whole tree. */
    const fs_search *search;
    int32_t
        max_features; /* each node draws so many of the features, and more if none can be split */
    int64_t max_depth;
    int64_t max_leaves; /* the nodes that gain most are then split first */
    int64_t min_rows_split;
    double min_gain;          /* of the node itself */
    double min_weighted_gain; /* times the node's share of the weight, unless gains are totals */
    int64_t max_values;       /* of all nodes together */
    /* If given, nothing is searched for. The tree takes its rules from this one, and drops those
     * that its own rows leave empty or the limits forbid. */
    const fs_tree *plan;
    int32_t keeps_lower; /* nonzero if the tree is to remember each split's `lower` */
    /* If given, it has an entry per row of the table. Those of `rows` get their leaves. */
    int64_t *leaves;
    /* Optional limits on the features from the root to a leaf: they must all be in one of
     * `n_groups` groups, each a byte per column that is nonzero for its members; and they must be
     * no more than so many. `max_features` is then scaled to the features that a node may use. */
    const uint8_t *groups;
    int32_t n_groups, max_branch_features;
} fs_growth;

/* Grows a tree in which each node has the split that fs_node_search finds. Class labels must be
 * codes, with `n_classes` set. `node` lends its instruction set and scratch space, and is left
 * unset. The tree refers to none of the arguments. `growth` and its `search` may be NULL. */
FS_API fs_status fs_tree_grow(fs_node *node, const fs_table *table, const fs_objective *objective,
                              const fs_growth *growth, fs_tree **tree);

/* Accepts NULL. */
FS_API void fs_tree_free(fs_tree *tree);

/* The number of nodes. They are numbered in preorder, so the root is 0. */
FS_API int64_t fs_tree_size(const fs_tree *tree);

typedef struct {
    int64_t left, right; /* -1 at a leaf */
    /* It has a value for every class, and no `labels`. `pure` is not set. */
    fs_summary summary;
    fs_split split; /* `upper` is not set, and `lower` only if it was kept */
} fs_tree_node;

/* Describes one node. What it points to lasts as long as the tree. */
FS_API fs_status fs_tree_describe(const fs_tree *tree, int64_t index, fs_tree_node *node);

/* Writes the leaf that each row of `table` reaches. It must have the columns that the tree was
 * grown on, though their types may differ. `host` may be NULL. */
FS_API fs_status fs_tree_apply(const fs_tree *tree, const fs_table *table, const fs_host *host,
                               int64_t *leaves);

/* The same, but it writes each leaf's values, row after row. */
FS_API fs_status fs_tree_predict(const fs_tree *tree, const fs_table *table, const fs_host *host,
                                 double *values);

#ifdef __cplusplus
}
#endif

#endif
