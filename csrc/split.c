/* A cut in the caller's terms: its threshold, and the rows that it sends either way. */
#include "criteria.h"
#include "node.h"

static double round_to_type(double x, fs_type type) {
    if (type == FS_FLOAT32) return (float)x;
    if (type != FS_FLOAT16 || !isfinite(x)) return x;
    double step = power_of_two(MAX(exponent_of(x), -14) - 10);
    return nearbyint(x / step) * step;
}

static double float_threshold(double lower, double upper, fs_type type) {
    double sum = lower + upper;
    double middle = round_to_type(isfinite(sum) ? sum / 2 : lower / 2 + upper / 2, type);
    return middle < upper ? middle + 0.0 : lower;
}

/* Whether the double `threshold` is at least the integer `value`, exactly. */
static bool covers(double threshold, fs_value value, fs_type type) {
    if (type == FS_UINT64) return threshold >= 0x1p64 || (uint64_t)threshold >= value.natural;
    return threshold >= 0x1p63 || (int64_t)floor(threshold) >= value.integer;
}

/* The caller's own cell for a key of the cells that were searched. */
static fs_value source_value(const table_column *column, uint64_t key) {
    fs_value value = key_to_value(key, column->cells.type);
    if (column->row_of_rank) return read_cell(&column->source, column->row_of_rank[(int64_t)value.real]);
    if (column->source.type == column->cells.type || is_float_type(column->source.type)) return value;
    return (fs_value){.integer = (int64_t)value.real};
}

fs_split split_from_cut(const query *q, int32_t feature, cut c) {
    fs_split split = {FS_PRESENT, feature, c.missing_left, INFINITY,
                      .gain = reported(q->stats, c.gain)};
    split.exact = true;
if (c.present) return split;
    const table_column *column = column_of(q->table, feature);
fs_type type = column->source.type;
    split.rule = FS_THRESHOLD;
    split.lower = source_value(column, c.lower);
 split.upper = source_value(column, c.upper);
    double lower = value_to_double(split.lower, type), upper = value_to_double(split.upper, type);
    if (is_float_type(type)) {
        split.threshold = float_threshold(lower, upper, type);
        return split;
    }
    /* Integers past 2^53 are rounded when compared with a double. The threshold must separate
     * them both so and exactly. */
    uint64_t gap = split.upper.natural - split.lower.natural;
    fs_value middle = {.natural = split.lower.natural + gap / 2};
    split.threshold = value_to_double(middle, type) + 0.5 * (gap & 1);
    split.limit = type == FS_TIME ? middle : split.lower;
    if (type == FS_TIME || split.threshold >= upper || !covers(split.threshold, split.lower, type))
        split.rule = type == FS_UINT64 ? FS_NATURAL_THRESHOLD : FS_INTEGER_THRESHOLD;
    return split;
}

INLINE bool goes_left(const fs_split *split, fs_value value, fs_type type) {
    if (has_limit(split->rule))
        return value_is_missing(value, type) ? split->missing_left : !exceeds(value, type, split->limit, split->rule);
    double x = value_to_double(value, type);
    return split->missing_left ? !(x > split->threshold) : x <= split->threshold;
}

/* Each row is written to both ends, and only one end moves on: no branch to mispredict. */
#define PLACE_ROW(left)                                                                            \
    out[n_left] = out[rows.count - 1 - i + n_left] = (uint32_t)row_at(rows, i);                    \
    n_left += (left)

static int64_t divide_by_levels(const fs_column *column, const fs_split *split, row_set rows, uint32_t *out) {
    enum { MAX_MARKED_LEVELS = 1024 };
    /* Only the levels that go the other way than missing need looking for. */
    bool usual = split->missing_left, others[MAX_MARKED_LEVELS + 1];
    const int32_t *levels = split->levels + (usual ? split->n_left_levels : 0);
    int32_t n = usual ? split->n_right_levels : split->n_left_levels, n_levels = column->n_levels;
    int64_t n_left = 0;
    if (n_levels > MAX_MARKED_LEVELS) {
        FOR_EACH_CELL(column, rows, PLACE_ROW(usual != contains(levels, n, value_to_level(value, type, n_levels))));
        return n_left;
    }
    memset(others, 0, (size_t)n_levels + 1);
    for (int32_t i = 0; i < n; i++)
        if (levels[i] >= 0 && levels[i] < n_levels) others[levels[i]] = true;
    FOR_EACH_CELL(column, rows, PLACE_ROW(usual != others[value_to_level(value, type, n_levels)]));
    return n_left;
}

fs_status divide_rows(const fs_table *table, const fs_split *given, row_set rows, uint32_t *out,
                      row_set sides[2]) {
    if (!table || !given || given->rule == FS_NO_SPLIT) return FS_BAD_ARGUMENT;
    if (given->feature < 0 || given->feature >= table->n_columns) return FS_BAD_FEATURE;
    const fs_split split = *given;
    const table_column *both = column_of(table, split.feature);
    const fs_column *column = both->row_of_rank ? &both->source : &both->cells;
    if ((split.rule == FS_LEVELS) != (column->n_levels > 0)) return FS_BAD_ARGUMENT;
    int64_t n_left = 0;
    if (split.rule == FS_LEVELS) {
        n_left = divide_by_levels(column, &split, rows, out);
    } else if (is_sparse(table)) {
        for (int64_t i = 0; i < rows.count; i++) {
            PLACE_ROW(goes_left(&split, read_sparse_cell(&table->sparse, row_at(rows, i), split.feature), column->type));
        }
    } else {
        FOR_EACH_CELL(column, rows, PLACE_ROW(goes_left(&split, value, type)));
    }
    sides[0] = (row_set){out, 0, n_left};
    sides[1] = (row_set){out, n_left, rows.count - n_left};
    return FS_OK;
}

fs_status fs_partition(fs_node *node, const fs_table *table, const fs_split *split, uint32_t *rows,
                       int64_t n_rows, int64_t *n_left) {
    if (!node || !table || !rows || !n_left || n_rows < 0) return FS_BAD_ARGUMENT;
    if (!are_rows_below(rows, n_rows, table->n_rows)) return FS_BAD_ROW;
    uint32_t *divided = RESERVE(node->scratch.divided_rows, uint32_t, n_rows);
    if (!divided) return FS_NO_MEMORY;
    row_set sides[2];
    TRY(divide_rows(table, split, (row_set){rows, 0, n_rows}, divided, sides));
    *n_left = sides[0].count;
    memcpy(rows, divided, (size_t)*n_left * sizeof *rows);
    for (int64_t i = 0, n = *n_left; n + i < n_rows; i++) rows[n + i] = divided[n_rows - 1 - i];
    return FS_OK;
}
