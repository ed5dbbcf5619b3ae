/* The fields of a table. */
#pragma once

#include "table/cells.h"

typedef struct {
    fs_column cells;
    /* How many columns from this one on lie side by side in memory, so one load can take them. */
    int32_t n_adjacent;
    int32_t run; /* the same for all those columns, and for no others */
    /* The end of the last row of those columns. A load may run past them, up to here. */
    uintptr_t end;
} table_column;

enum { MAX_BINS_PER_COLUMN = 256 };

/* A numeric column of a prepared table. Its distinct values are ranked from 0, and a missing cell
 * has the rank `n_values`. Ranks are grouped into bins, and missing cells have the bin `n_bins`. */
typedef struct {
    const void *ranks;   /* per row, `width` bytes; three more bytes may be read */
    const uint8_t *bins; /* per row */
    int32_t width, n_values, n_bins;
    bool has_missing;
    int64_t first_bin;          /* in a histogram of the whole table */
    const int32_t *first_ranks; /* per bin, and one more; NULL if each rank has its own bin */
    /* Each rank's value is in `values`, at the rank itself or else at its entry in `places`. */
    fs_column values;
    const uint32_t *places;
    void *memory;
} ranked_column;

/* Where a sparse matrix stores a value. */
typedef struct {
    uint32_t row, offset; /* the second, among that row's values */
} stored_place;

struct fs_table {
    int64_t n_rows;
    int32_t n_columns, n_categorical;
    fs_sparse sparse; /* if `row_starts` is set, and then `columns` has only its values */
    /* If it is also prepared: its places column by column, and where each column's start. Owned. */
    stored_place *places;
    int64_t *column_starts;
    ranked_column *ranked;       /* per column, if a dense table is prepared; else NULL. Owned. */
    int64_t n_bins;              /* of all ranked columns, those for missing cells included */
    struct binned_table *binned; /* if it is laid out for boosting; else NULL. Owned. */
    table_column columns[];
};

static inline bool is_valid_column(const fs_column *column) {
    return column && column->data && (unsigned)column->type <= FS_FLOAT64 &&
           column->n_levels >= 0 && column->n_levels < INT32_MAX;
}

static inline bool is_sparse(const fs_table *table) { return table->sparse.row_starts; }

static inline bool is_prepared(const fs_table *table) { return table->ranked || table->places; }

static inline fs_value read_stored(const fs_table *table, stored_place place) {
    return read_cell(&table->sparse.values, table->sparse.row_starts[place.row] + place.offset);
}

/* A copy of a table that is laid out in no way. NULL without memory. */
fs_table *plain_copy(const fs_table *source);

/* Fills `places` and `column_starts`. */
fs_status index_columns(fs_table *table);

static inline const table_column *column_of(const fs_table *table, int32_t feature) {
    return &table->columns[is_sparse(table) ? 0 : feature];
}

static inline fs_value cell_of(const fs_table *table, int32_t feature, int64_t row) {
    return is_sparse(table) ? read_sparse_cell(&table->sparse, row, feature)
                            : read_cell(&table->columns[feature].cells, row);
}

static inline fs_value value_of_rank(const ranked_column *column, int64_t rank) {
    return read_cell(&column->values, column->places ? column->places[rank] : rank);
}

INLINE int32_t rank_at(const void *ranks, int width, int64_t row) {
    return width == 1   ? ((const uint8_t *)ranks)[row]
           : width == 2 ? ((const uint16_t *)ranks)[row]
                        : ((const int32_t *)ranks)[row];
}

INLINE uint32_t four_bytes(const char *from) {
    uint32_t bits;
    memcpy(&bits, from, sizeof bits);
    return bits;
}

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define FIRST_BYTES(bits, n) ((bits) & UINT32_MAX >> (32 - 8 * (n)))
#else
#define FIRST_BYTES(bits, n) ((bits) >> (32 - 8 * (n)))
#endif

/* For a few rows, a branch on the width would cost more than reading four bytes. */
INLINE int32_t any_rank_at(const ranked_column *column, int64_t row) {
    return (int32_t)FIRST_BYTES(four_bytes((const char *)column->ranks + row * column->width),
                                column->width);
}

/* Runs the statement with `width` a constant. */
#define WITH_WIDTH(given, ...)                                                                     \
    do {                                                                                           \
        if ((given) == 1) {                                                                        \
            const int width = 1;                                                                   \
            __VA_ARGS__;                                                                           \
        } else if ((given) == 2) {                                                                 \
            const int width = 2;                                                                   \
            __VA_ARGS__;                                                                           \
        } else {                                                                                   \
            const int width = 4;                                                                   \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)
