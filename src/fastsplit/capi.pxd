# The C interface. fastsplit.h documents it.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "fastsplit.h" nogil:
    enum: FS_INTERFACE_VERSION, FS_MAX_ROWS

    ctypedef enum fs_status:
        FS_OK, FS_NO_MEMORY, FS_CANCELLED, FS_BAD_ARGUMENT, FS_BAD_ROW, FS_BAD_FEATURE
        FS_BAD_WEIGHT, FS_NO_WEIGHT, FS_BAD_TARGET, FS_SCATTERED_LABELS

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
        FS_POISSON, FS_ABSOLUTE_ERROR

    ctypedef struct fs_criterion_info:
        const char *name
        int32_t classifies
        int32_t n_targets
        int32_t n_values
        int32_t is_total
        int32_t takes_categories

    ctypedef double (*fs_score)(const double *left, const double *right,
                                void *context) noexcept nogil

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
cdef void fs_table_free(fs_table *table) noexcept nogil
cdef const fs_criterion_info *fs_describe_criterion(fs_criterion criterion) noexcept nogil
cdef fs_node *fs_node_new(fs_isa cap) noexcept nogil
cdef void fs_node_free(fs_node *node) noexcept nogil
cdef fs_status fs_node_set(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                           int64_t n_rows, fs_summary *summary) noexcept nogil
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
