"""Hands the C library's functions to Cython modules that `cimport fastsplit.capi`."""

# Each of these is the body of its namesake in capi.pxd. Cython checks that the two agree.
cdef extern from "fastsplit.h" nogil:
    int32_t fs_interface_version()
    const char *fs_status_message(fs_status status)
    fs_isa fs_usable_isa(fs_isa cap)
    fs_status fs_table_new(const fs_column *columns, int32_t n_columns, int64_t n_rows,
                           fs_table **table)
    fs_status fs_table_new_sparse(const fs_sparse *matrix, int32_t n_columns, int64_t n_rows,
                                  fs_table **table)
    fs_status fs_table_prepare(const fs_table *source, const fs_host *host, fs_table **table)
    fs_status fs_table_prepare_for(const fs_table *source, int64_t n_passes, const fs_host *host,
                                   fs_table **table)
    fs_status fs_table_prepare_boosting(
        const fs_table *source, int32_t max_bins, const fs_column *weights, const fs_host *host,
        fs_table **table)
    fs_status fs_host_keep(
        const fs_host *host, void (*work)(void *argument, const fs_host *kept) noexcept nogil,
        void *argument)
    void fs_table_free(fs_table *table)
    const fs_criterion_info *fs_describe_criterion(fs_criterion criterion)
    fs_node *fs_node_new(fs_isa cap)
    void fs_node_free(fs_node *node)
    fs_status fs_node_set(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                          int64_t n_rows, fs_summary *summary)
    fs_status fs_node_set_with(fs_node *node, const fs_objective *objective, const uint32_t *rows,
                               int64_t n_rows, const fs_host *host, fs_summary *summary)
    fs_status fs_node_search(fs_node *node, const fs_table *table, const fs_search *search,
                             fs_split *split)
    fs_status fs_node_search_each(fs_node *node, const fs_table *table, const fs_search *search,
                                  fs_split *splits)
    fs_status fs_node_children(fs_node *node, const fs_table *table, int32_t index,
                               fs_summary *children, double *values)
    fs_status fs_node_merit(const fs_node *node, int32_t index, fs_merit *merit)
    fs_status fs_node_curve(fs_node *node, const fs_table *table, const fs_search *search,
                            void (*visit)(void *context, const fs_split *split) noexcept nogil,
                            void *context)
    fs_status fs_partition(fs_node *node, const fs_table *table, const fs_split *split,
                           uint32_t *rows, int64_t n_rows, int64_t *n_left)
    uint32_t fs_node_routes(const fs_node *node)
    fs_status fs_node_set_branch(
        fs_node *node, const fs_objective *objective, const fs_table *table, const uint32_t *rows,
        int64_t n_rows, fs_heritage *parent, const fs_host *host, fs_summary *summary)
    fs_status fs_node_divide(
        fs_node *node, uint32_t *rows, int64_t *n_left, fs_heritage **heritage)
    void fs_heritage_free(fs_node *node, fs_heritage *heritage)
    fs_status fs_goes_left(
        const fs_table *table, const fs_split *split, int64_t row, int32_t *left)
    fs_status fs_tree_grow(
        fs_node *node, const fs_table *table, const fs_objective *objective,
        const fs_growth *growth, fs_tree **tree)
    void fs_tree_free(fs_tree *tree)
    int64_t fs_tree_size(const fs_tree *tree)
    fs_status fs_tree_describe(
        const fs_tree *tree, int64_t index, fs_tree_node *node)
    fs_status fs_tree_apply(
        const fs_tree *tree, const fs_table *table, const fs_host *host,
        int64_t *leaves)
    fs_status fs_tree_predict(
        const fs_tree *tree, const fs_table *table, const fs_host *host,
        double *values)
