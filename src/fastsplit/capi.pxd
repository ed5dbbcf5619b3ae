# The C interface. fastsplit.h documents it.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "fastsplit.h" nogil:
    enum: FS_INTERFACE_VERSION, FS_MAX_ROWS, FS_MAX_CONVEX_SUMS

    ctypedef enum fs_status:
        FS_OK, FS_NO_MEMORY, FS_CANCELLED, FS_BAD_ARGUMENT, FS_BAD_ROW, FS_BAD_FEATURE
        FS_BAD_WEIGHT, FS_NO_WEIGHT, FS_BAD_TARGET, FS_SCATTERED_LABELS, FS_BAD_SIZE, FS_BAD_COLUMN
        FS_BAD_CRITERION, FS_BAD_LIMIT, FS_BAD_CONSTRAINT, FS_WRONG_TABLE, FS_NODE_NOT_READY
        FS_BAD_VALUE, FS_TOO_LARGE

    ctypedef enum fs_isa:
        FS_PORTABLE, FS_NEON, FS_AVX2, FS_AVX512

    ctypedef void (*fs_task)(void *argument, int32_t index) noexcept nogil

    ctypedef struct fs_host:
        void *context
        int32_t n_threads
        void (*run)(void *context, fs_task task, void *argument, int32_t n_tasks) noexcept nogil
        int (*cancelled)(void *context) noexcept nogil
        void (*pause)(void *context) noexcept nogil

    ctypedef enum fs_type:
        FS_BOOL, FS_INT8, FS_UINT8, FS_INT16, FS_UINT16, FS_INT32, FS_UINT32, FS_INT64, FS_UINT64
        FS_TIME, FS_FLOAT16, FS_FLOAT32, FS_FLOAT64

    ctypedef struct fs_column:
        const void *data
        int64_t stride
        fs_type type
        int32_t swapped
        int32_t n_levels

    ctypedef struct fs_sparse:
        const int64_t *row_starts
        const int32_t *columns
        fs_column values
        int64_t n_values

    ctypedef struct fs_table

    ctypedef enum fs_criterion:
        FS_GINI, FS_ENTROPY, FS_MISCLASSIFICATION, FS_SQUARED_ERROR, FS_NEWTON, FS_CUSTOM
        FS_POISSON, FS_ABSOLUTE_ERROR, FS_CUSTOM_CLASSES

    ctypedef struct fs_criterion_info:
        const char *name
        int32_t classifies
        int32_t n_targets
        int32_t n_values
        int32_t is_total
        int32_t takes_categories

    ctypedef double (*fs_score)(const double *left, const double *right,
                                void *context) noexcept nogil

    ctypedef void (*fs_node_function)(const double *sums, void *context, double *out) noexcept nogil

    ctypedef struct fs_objective:
        size_t size
        fs_criterion criterion
        int64_t n_rows
        const fs_column *targets
        int32_t n_targets
        int32_t n_classes
        const fs_column *weights
        int64_t min_rows_leaf
        double min_weight_leaf
        double reg_lambda
        fs_score score
        void *score_context
        double reg_alpha
        int32_t is_convex
        int32_t is_total
        fs_node_function prepare
        int32_t n_state
        int32_t n_values
        fs_node_function value
        const fs_table *sparse_targets

    ctypedef struct fs_summary:
        int64_t n_rows
        double weight
        double impurity
        int32_t pure
        int32_t n_values
        const double *values
        const int64_t *labels

    ctypedef struct fs_node

    ctypedef enum fs_rule:
        FS_NO_SPLIT, FS_THRESHOLD, FS_INTEGER_THRESHOLD, FS_NATURAL_THRESHOLD, FS_PRESENT, FS_LEVELS

    ctypedef union fs_value:
        double real
        int64_t integer
        uint64_t natural

    ctypedef struct fs_split:
        fs_rule rule
        int32_t feature
        int32_t missing_left
        double threshold
        fs_value limit
        fs_value lower
        fs_value upper
        double gain
        int32_t exact
        int32_t n_left_levels
        int32_t n_right_levels
        const int32_t *levels

    ctypedef struct fs_merit:
        double gain
        double tolerance
        int32_t exponent

    ctypedef enum fs_route:
        FS_ANY_ROUTE, FS_SORT_ROUTE, FS_NETWORK_ROUTE, FS_BUCKET_ROUTE, FS_STRIP_ROUTE
        FS_PAIR_ROUTE, FS_TARGETS_ROUTE, FS_RANDOM_ROUTE, FS_SPARSE_ROUTE
        FS_BOOSTING_ROUTE

    ctypedef struct fs_heritage

    ctypedef struct fs_search:
        size_t size
        const int32_t *features
        int32_t n_features
        fs_route route
        fs_host host
        int32_t random
        uint64_t seed
        const signed char *monotone
        double lowest
        double highest

    ctypedef struct fs_tree

    ctypedef struct fs_growth:
        size_t size
        const uint32_t *rows
        int64_t n_rows
        const fs_search *search
        int32_t max_features
        int64_t max_depth
        int64_t max_leaves
        int64_t min_rows_split
        double min_gain
        double min_weighted_gain
        int64_t max_values
        const fs_tree *plan
        int32_t keeps_lower
        int64_t *leaves
        const uint8_t *groups
        int32_t n_groups
        int32_t max_branch_features

    ctypedef struct fs_tree_node:
        int64_t left
        int64_t right
        fs_summary summary
        fs_split split


# These are not `extern`, so Cython fetches their addresses from the module fastsplit.capi on
# import, and a caller has nothing to link.
cdef int32_t fs_interface_version() noexcept nogil
cdef const char *fs_status_message(fs_status status) noexcept nogil
cdef fs_isa fs_usable_isa(fs_isa cap) noexcept nogil
cdef fs_status fs_table_new(const fs_column *columns, int32_t n_columns, int64_t n_rows,
                            fs_table **table) noexcept nogil
cdef fs_status fs_table_new_sparse(const fs_sparse *matrix, int32_t n_columns, int64_t n_rows,
                                   fs_table **table) noexcept nogil
cdef fs_status fs_table_prepare(const fs_table *source, const fs_host *host,
                                fs_table **table) noexcept nogil
cdef fs_status fs_table_prepare_for(const fs_table *source, int64_t n_passes, const fs_host *host,
                                    fs_table **table) noexcept nogil
cdef fs_status fs_table_prepare_boosting(
    const fs_table *source, int32_t max_bins, const fs_column *weights, const fs_host *host,
    fs_table **table) noexcept nogil
cdef fs_status fs_host_keep(
    const fs_host *host, void (*work)(void *argument, const fs_host *kept) noexcept nogil,
    void *argument) noexcept nogil
cdef void fs_table_free(fs_table *table) noexcept nogil
cdef const fs_criterion_info *fs_describe_criterion(fs_criterion criterion) noexcept nogil
cdef fs_node *fs_node_new(fs_isa cap) noexcept nogil
cdef void fs_node_free(fs_node *node) noexcept nogil
cdef fs_status fs_node_set(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                           int64_t n_rows, fs_summary *summary) noexcept nogil
cdef fs_status fs_node_set_with(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                                int64_t n_rows, const fs_host *host,
                                fs_summary *summary) noexcept nogil
cdef fs_status fs_node_search(fs_node *node, const fs_table *table, const fs_search *search,
                              fs_split *split) noexcept nogil
cdef fs_status fs_node_search_each(fs_node *node, const fs_table *table, const fs_search *search,
                                   fs_split *splits) noexcept nogil
cdef fs_status fs_node_children(fs_node *node, const fs_table *table, int32_t index,
                                fs_summary *children, double *values) noexcept nogil
cdef fs_status fs_node_merit(const fs_node *node, int32_t index, fs_merit *merit) noexcept nogil
cdef fs_status fs_node_curve(fs_node *node, const fs_table *table, const fs_search *search,
                             void (*visit)(void *context, const fs_split *split) noexcept nogil,
                             void *context) noexcept nogil
cdef fs_status fs_partition(fs_node *node, const fs_table *table, const fs_split *split,
                            uint32_t *rows, int64_t n_rows, int64_t *n_left) noexcept nogil
cdef uint32_t fs_node_routes(const fs_node *node) noexcept nogil
cdef fs_status fs_node_set_branch(
    fs_node *node, const fs_objective *objective, const fs_table *table, const uint32_t *rows,
    int64_t n_rows, fs_heritage *parent, const fs_host *host, fs_summary *summary) noexcept nogil
cdef fs_status fs_node_divide(
    fs_node *node, uint32_t *rows, int64_t *n_left, fs_heritage **heritage) noexcept nogil
cdef void fs_heritage_free(fs_node *node, fs_heritage *heritage) noexcept nogil
cdef fs_status fs_goes_left(
    const fs_table *table, const fs_split *split, int64_t row, int32_t *left) noexcept nogil
cdef fs_status fs_tree_grow(
    fs_node *node, const fs_table *table, const fs_objective *objective, const fs_growth *growth,
    fs_tree **tree) noexcept nogil
cdef void fs_tree_free(fs_tree *tree) noexcept nogil
cdef int64_t fs_tree_size(const fs_tree *tree) noexcept nogil
cdef fs_status fs_tree_describe(
    const fs_tree *tree, int64_t index, fs_tree_node *node) noexcept nogil
cdef fs_status fs_tree_apply(
    const fs_tree *tree, const fs_table *table, const fs_host *host,
    int64_t *leaves) noexcept nogil
cdef fs_status fs_tree_predict(
    const fs_tree *tree, const fs_table *table, const fs_host *host,
    double *values) noexcept nogil
