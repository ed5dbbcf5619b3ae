/* Dividing rows by a split. */
#include "search/binned/branch.h"
#include "search/heritage.h"

#define FIND_SIDES(is_right) FOR_EACH_CELL(column, rows, goes_right[i] = (is_right))

static void find_sides_of_levels(const fs_column *column, const fs_split *split, row_set rows,
                                 uint8_t *restrict goes_right) {
    enum { MAX_MARKED_LEVELS = 1024 };
    /* Only the levels that go the other way than missing need looking for. */
    const bool usual = !split->missing_left;
    uint8_t sides[MAX_MARKED_LEVELS + 1];
    const int32_t *levels = split->levels + (usual ? 0 : split->n_left_levels);
    int32_t n = usual ? split->n_left_levels : split->n_right_levels, n_levels = column->n_levels;
    if (n_levels > MAX_MARKED_LEVELS) {
        FIND_SIDES(usual != contains(levels, n, value_to_level(value, type, n_levels)));
        return;
    }
    memset(sides, usual, (size_t)n_levels + 1);
    for (int32_t i = 0; i < n; i++)
        if (levels[i] >= 0 && levels[i] < n_levels) sides[levels[i]] = !usual;
    FIND_SIDES(sides[value_to_level(value, type, n_levels)]);
}

static fs_status find_column(const fs_table *table, const fs_split *split, const fs_column **out) {
    if (!table || !split || split->rule == FS_NO_SPLIT) return FS_BAD_ARGUMENT;
    if (split->feature < 0 || split->feature >= table->n_columns) return FS_BAD_FEATURE;
    *out = &column_of(table, split->feature)->cells;
    return (split->rule == FS_LEVELS) == ((*out)->n_levels > 0) ? FS_OK : FS_WRONG_TABLE;
}

fs_status find_sides(const fs_table *table, const fs_split *split, row_set rows,
                     uint8_t *restrict goes_right) {
    const fs_column *column;
    TRY(find_column(table, split, &column));
    const double threshold = split->threshold;
    const float narrow = float_at_most(threshold);
#define COMPARED(relation)                                                                         \
    (type == FS_FLOAT32 ? (float)value.real relation narrow                                        \
                        : value_to_double(value, type) relation threshold)
    if (split->rule == FS_LEVELS) {
        find_sides_of_levels(column, split, rows, goes_right);
    } else if (is_sparse(table) || has_limit(split->rule)) {
        for (int64_t i = 0; i < rows.count; i++)
            goes_right[i] =
                !goes_left(split, cell_of(table, split->feature, row_at(rows, i)), column->type);
    } else if (split->missing_left) {
        FIND_SIDES(COMPARED(>));
    } else {
        FIND_SIDES(!COMPARED(<=));
    }
    return FS_OK;
}

fs_status fs_goes_left(const fs_table *table, const fs_split *split, int64_t row, int32_t *left) {
    if (!table || !left) return FS_BAD_ARGUMENT;
    if (row < 0 || row >= table->n_rows) return FS_BAD_ROW;
    uint8_t goes_right;
    TRY(find_sides(table, split, (row_set){NULL, row, 1}, &goes_right));
    *left = !goes_right;
    return FS_OK;
}

/* Marks the rows that go the other way than a 0, or with `marking` false clears them again. */
static void mark_stored(const fs_table *table, const fs_split *split, bool *marks, bool marking) {
    const fs_type type = table->sparse.values.type;
    const bool usual = goes_left(split, (fs_value){0}, type);
    const int64_t *starts = table->column_starts + split->feature;
    for (const stored_place *p = table->places + starts[0]; p < table->places + starts[1]; p++)
        marks[p->row] = marking && goes_left(split, read_stored(table, *p), type) != usual;
}

/* For a prepared sparse table. */
static fs_status find_sides_by_marks(fs_node *node, const fs_table *table, const fs_split *split,
                                     row_set rows, uint8_t *restrict goes_right) {
    bool *marks = reserve_zeros(&node->scratch.marks, (size_t)table->n_rows);
    if (!marks) return FS_NO_MEMORY;
    const bool usual = goes_left(split, (fs_value){0}, table->sparse.values.type);
    mark_stored(table, split, marks, true);
    for (int64_t i = 0; i < rows.count; i++) goes_right[i] = marks[rows.list[i]] == usual;
    mark_stored(table, split, marks, false);
    return FS_OK;
}

static fs_status divide_by_rank(fs_node *node, const ranked_column *column, int64_t last,
                                bool missing_left, uint32_t *rows, int64_t n_rows,
                                int64_t *n_left) {
    uint32_t *spare = RESERVE(node->scratch.divided_rows, uint32_t, n_rows + MOST_LANES);
    if (!spare) return FS_NO_MEMORY;
    *n_left = node->kernels->divide_ranks(column, (int32_t)last, missing_left, rows, n_rows, spare);
    return FS_OK;
}

fs_status partition(fs_node *node, const fs_table *table, const fs_split *split, uint32_t *rows,
                    int64_t n_rows, const fs_host *executor, int64_t *n_left) {
    const fs_column *column;
    TRY(find_column(table, split, &column));
    if (table->binned && !is_sparse(table) && table->binned->columns[split->feature].bins)
        return divide_by_bins(node, table, split, rows, n_rows, executor, n_left);
    if (table->ranked && !column->n_levels) {
        const ranked_column *ranked = &table->ranked[split->feature];
        int64_t n_below = 0;
        for (int64_t end = ranked->n_values, middle; n_below < end;)
            if (goes_left(split, value_of_rank(ranked, middle = (n_below + end) / 2), column->type))
                n_below = middle + 1;
            else
                end = middle;
        return divide_by_rank(node, ranked, n_below - 1, split->missing_left, rows, n_rows, n_left);
    }
    uint32_t *spare = RESERVE(node->scratch.divided_rows, uint32_t, n_rows + MOST_LANES);
    uint8_t *goes_right = RESERVE(node->scratch.sides, uint8_t, n_rows + MOST_LANES);
    if (!spare || !goes_right) return FS_NO_MEMORY;
    const row_set all = {rows, 0, n_rows};
    const int64_t *starts = table->column_starts;
    TRY(!starts || starts[split->feature + 1] - starts[split->feature] > n_rows
            ? find_sides(table, split, all, goes_right)
            : find_sides_by_marks(node, table, split, all, goes_right));
    *n_left = node->kernels->divide_sides(goes_right, rows, n_rows, spare);
    return FS_OK;
}

fs_status fs_partition(fs_node *node, const fs_table *table, const fs_split *split, uint32_t *rows,
                       int64_t n_rows, int64_t *n_left) {
    if (!node || !table || !rows || !n_left || n_rows < 0) return FS_BAD_ARGUMENT;
    if (!node->kernels->are_rows_below(rows, n_rows, table->n_rows)) return FS_BAD_ROW;
    return partition(node, table, split, rows, n_rows, &(fs_host){0}, n_left);
}

fs_status fs_node_divide(fs_node *node, uint32_t *rows, int64_t *n_left, fs_heritage **heritage) {
    if (!node || !n_left || !heritage) return FS_BAD_ARGUMENT;
    if (!node->known || rows != node->given_rows || !node->n_results) return FS_NODE_NOT_READY;
    const result *found = node->scratch.results.data;
    const fs_split *split = &found->split;
    const fs_table *table = node->known->table;
    /* A row of weight 0 may lie between the cut's two ranks, where only the threshold places it. */
    if (split->rule != FS_NO_SPLIT && found->last_rank >= 0 && node->own.stats.rows.list == rows)
        TRY(divide_by_rank(node, &table->ranked[split->feature], found->last_rank,
                           split->missing_left, rows, node->n_given_rows, n_left));
    else
        TRY(fs_partition(node, table, split, rows, node->n_given_rows, n_left));
    *heritage = node->known;
    node->known = NULL;
    return FS_OK;
}
