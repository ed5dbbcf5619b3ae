/* A table laid out for boosting: fixed bins, each column's order, and the bins again by row.
 *
 * A histogram has an entry for each bin of each column, after entry 0, which is always empty. */
#pragma once

#include "table/table.h"

enum {
    MAX_CODES = 256,
    MAX_PASS_LANES = 8,
    MAX_BUNDLED = 8,
    MAX_SPAN_BINS = 16,
    ORDER_PADDING = 8
};

/* The least and the greatest key of something, or the keys on either side of something. */
typedef struct {
    uint64_t low, high;
} key_pair;

/* A numeric column's bins are runs of values, and a categorical one's are its levels. */
typedef struct {
    int32_t n_bins; /* of present cells; missing ones have the bin after those */
    bool has_missing;
    int32_t common; /* the fullest bin, which is found by subtraction */
    int64_t n_uncommon;
    uint32_t first; /* its first entry in a histogram */
    /* Per row, or per stored value of a sparse table. NULL if they would not fit a byte. */
    uint8_t *bins;
    key_pair *extents; /* per bin */
    /* The rows of bins that have a cut inside, by value. Bin b's begin at `starts[b]`. */
    uint32_t *order, *starts;
    uint8_t *steps; /* a bit per place in `order`, set if a cut may be made before it */
    /* With `order`, if the table is dense: per row, 256 times its bin plus its place within that.
     */
    uint16_t *fine_bins;
    /* If the column is coarsened: the only gaps in which it may be cut. */
    key_pair *gaps;
    int32_t n_gaps;
    bool is_plain; /* its spans are cuts, and need no bounds */
    uint32_t first_span, n_spans;
} binned_column;

/* Some bins side by side, as entries of a cumulative histogram. */
typedef struct {
    uint32_t before, through, missing;
    int32_t feature;
} bin_span;

/* A byte per row. It names a bin of one column, or of several narrow ones at once. */
typedef struct {
    uint32_t first; /* its entries among the counts */
    int32_t n_codes, n_columns;
    int32_t columns[MAX_BUNDLED]; /* the first varies fastest */
} bundle;

/* Bundles that are counted together. A row's bytes start at `codes + row * stride`. */
typedef struct {
    const uint8_t *codes;
    int32_t stride, first_bundle, n_bundles;
} counting_pass;

typedef struct binned_table {
    int64_t n_entries; /* of a histogram */
    int64_t n_counts;  /* those, and then the entries of bundles of several columns */
    bool has_order;
    bin_span *spans[2]; /* by `is_plain` */
    bundle *bundles;
    counting_pass *passes;
    int32_t n_bundles, n_passes;
    uint8_t *codes;
    /* The other columns list their uncommon cells row by row, as entries. NULL if none does. */
    int64_t *list_starts;
    uint32_t *lists;
    binned_column columns[];
} binned_table;

static inline int32_t codes_of(const binned_column *c) { return c->n_bins + c->has_missing; }

static inline bool has_inner_cuts(const binned_column *c, int32_t bin) {
    return c->starts && c->starts[bin + 1] > c->starts[bin];
}

static inline bin_span span_of(const binned_column *c, int32_t feature, int32_t first,
                               int32_t last) {
    return (bin_span){first ? c->first + (uint32_t)first - 1 : 0, c->first + (uint32_t)last,
                      c->has_missing ? c->first + (uint32_t)c->n_bins : 0, feature};
}

static inline uint64_t key_in_order(const fs_table *table, int32_t feature, int64_t place) {
    const uint32_t row = table->binned->columns[feature].order[place];
    return value_to_key(cell_of(table, feature, row), column_of(table, feature)->cells.type);
}

/* Given each column's bins, fills in the rest. */
fs_status pack_bins(const fs_table *table, binned_table *binned);

void free_binned(binned_table *binned, int32_t n_columns);
