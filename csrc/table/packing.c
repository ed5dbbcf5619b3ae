/* Laying a table's bins out by row, in whichever way is quickest to count, and listing its spans.
 */
#include <stdlib.h>

#include "base/sort.h"
#include "table/binned.h"

enum { MAX_ROW_BYTES = 32, BLOCK_ROWS = 512 };
enum { MAX_PASS_CODES = 1536, WIDE_COLUMN = 96 };

/* In additions to a histogram: the cost of a listed cell, and of finding a row's list. */
#define LISTED_CELL_COST 1.25
#define LIST_COST 8

/* A bundle is taken apart in each node, which must cost little beside counting its rows. */
static int32_t most_codes(int64_t n_rows) { return (int32_t)CLAMP(n_rows / 64, 4, MAX_CODES); }

/* What listing a column's uncommon cells would save a row. */
static double list_saving(const binned_column *c, int64_t n_rows) {
    const double share = MIN(log(codes_of(c)) / log(most_codes(n_rows)), 1);
    return share - LISTED_CELL_COST * (double)c->n_uncommon / (double)n_rows;
}

/* Puts each column that can be cut in `items`: the bundled ones by width, then the listed ones. */
static void sort_columns(const fs_table *table, const binned_table *b, item *items,
                         int32_t *n_bundled, int32_t *n_all) {
    double saving = 0;
    for (const binned_column *c = b->columns; c < b->columns + table->n_columns; c++)
        if (c->n_uncommon) saving += c->bins ? MAX(list_saving(c, table->n_rows), 0) : LIST_COST;
    *n_bundled = *n_all = 0;
    for (int32_t j = table->n_columns; j--;) {
        const binned_column *c = &b->columns[j];
        if (!c->n_uncommon) continue;
        const bool is_listed = is_sparse(table) || !c->bins ||
                               (saving > LIST_COST && list_saving(c, table->n_rows) > 0);
        items[(*n_all)++] = (item){is_listed ? MAX_CODES + 1 : (uint64_t)codes_of(c), (uint32_t)j};
        *n_bundled += !is_listed;
    }
    sort_items(items, items + *n_all, *n_all);
}

/* The widest column left takes as many of the narrowest as fit. Equally wide ones keep their order.
 */
static void plan_bundles(binned_table *b, const item *items, int32_t n, int64_t n_rows) {
    const int32_t most = most_codes(n_rows);
    for (int32_t low = 0; low < n;) {
        bundle *own = &b->bundles[b->n_bundles++];
        const item widest = items[--n];
        *own = (bundle){
            b->columns[widest.position].first, (int32_t)widest.key, 1, {(int32_t)widest.position}};
        for (; low < n && own->n_columns < MAX_BUNDLED &&
               own->n_codes * (int32_t)items[low].key <= most;
             low++) {
            own->columns[own->n_columns++] = (int32_t)items[low].position;
            own->n_codes *= (int32_t)items[low].key;
        }
        if (own->n_columns == 1) continue;
        own->first = (uint32_t)b->n_counts;
        b->n_counts += own->n_codes;
    }
}

static void store_codes(const binned_table *b, const bundle *own, int32_t stride, int64_t n_rows,
                        uint8_t *out) {
    for (int64_t start = 0; start < n_rows; start += BLOCK_ROWS)
        for (int64_t k = 0, n = MIN(BLOCK_ROWS, n_rows - start); k < stride; k++) {
            uint8_t codes[BLOCK_ROWS] = {0};
            for (int32_t m = own[k].n_columns; m--;) {
                const binned_column *c = &b->columns[own[k].columns[m]];
                const uint8_t width = (uint8_t)codes_of(c), *bins = c->bins + start;
                for (int64_t i = 0; i < n; i++) codes[i] = (uint8_t)(codes[i] * width + bins[i]);
            }
            for (int64_t i = 0; i < n; i++) out[(start + i) * stride + k] = codes[i];
        }
}

/* A row's bytes lie together if they are few, and else in parts. A pass takes as many as keep its
 * part of the histogram in the first-level cache. */
static void plan_passes(binned_table *b, int64_t n_rows) {
    const int32_t n_parts = b->n_bundles <= MAX_ROW_BYTES
                                ? b->n_bundles > 0
                                : (b->n_bundles - 1) / (2 * MAX_PASS_LANES) + 1;
    for (int32_t part = 0; part < n_parts; part++) {
        const int32_t first = (int32_t)share_start(b->n_bundles, part, n_parts);
        const int32_t stride = (int32_t)share_start(b->n_bundles, part + 1, n_parts) - first;
        uint8_t *codes = b->codes + first * n_rows;
        store_codes(b, b->bundles + first, stride, n_rows, codes);
        int32_t n_codes = 0;
        for (int32_t k = 0; k < stride; k++) n_codes += b->bundles[first + k].n_codes;
        const int32_t n = MAX((n_codes - 1) / MAX_PASS_CODES, (stride - 1) / MAX_PASS_LANES) + 1;
        for (int32_t k = 0; k < n; k++) {
            const int32_t start = (int32_t)share_start(stride, k, n);
            b->passes[b->n_passes++] =
                (counting_pass){codes + start, stride, first + start,
                                (int32_t)share_start(stride, k + 1, n) - start};
        }
    }
}

/* Counts each row's uncommon cells in `next`, or with `lists`, writes them there. */
INLINE void visit_uncommon(const fs_table *table, const binned_table *b, int32_t feature,
                           row_set rows, int64_t *next, uint32_t *lists) {
    const binned_column c = b->columns[feature];
    const fs_column *cells = &column_of(table, feature)->cells;
    const stored_place *places =
        is_sparse(table) ? table->places + table->column_starts[feature] : NULL;
    if (places) rows.count = table->column_starts[feature + 1] - table->column_starts[feature];
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        const int32_t bin =
            c.bins ? c.bins[i] : value_to_level(read_cell(cells, i), cells->type, c.n_bins);
        const int64_t row = places ? places[i].row : i;
        if (!lists)
            next[row] += bin != c.common;
        else if (bin != c.common && next[row] < b->list_starts[row + 1])
            lists[next[row]++] = c.first + (uint32_t)bin;
    }
}

static fs_status store_lists(const fs_table *table, binned_table *b, const item *items, int32_t n) {
    const row_set all = {NULL, 0, table->n_rows};
    const int64_t step = is_sparse(table) ? all.count : BLOCK_ROWS;
    int64_t *starts = b->list_starts = calloc(2 * (size_t)all.count + 1, sizeof *starts);
    if (!starts) return FS_NO_MEMORY;
    int64_t *next = starts + all.count + 1;
    for (int32_t k = 0; k < n; k++)
        visit_uncommon(table, b, (int32_t)items[k].position, all, starts + 1, NULL);
    for (int64_t row = 0; row < all.count; row++) starts[row + 1] += next[row] = starts[row];
    if (!(b->lists = calloc((size_t)starts[all.count] + 4, sizeof *b->lists))) return FS_NO_MEMORY;
    for (int64_t start = 0; start < all.count; start += step)
        for (int32_t k = 0; k < n; k++)
            visit_uncommon(table, b, (int32_t)items[k].position, some_rows(all, start, step), next,
                           b->lists);
    return FS_OK;
}

/* A span of several bins is bounded first, so that most of them need no look. Returns how many
 * there are, and writes them if `out` is given. */
static uint32_t list_spans(const binned_column *c, int32_t feature, bin_span *out) {
    const int32_t width = c->is_plain ? 1 : c->n_bins >= WIDE_COLUMN / 2 ? 8 : 4;
    const int32_t end = c->n_bins - (c->is_plain && !c->has_missing);
    uint32_t n = 0;
    for (int32_t first = 0, last; first < end; first = last + 1, n++) {
        last = MIN(first + width, first < c->common    ? c->common
                                  : first == c->common ? first + 1
                                                       : end) -
               1;
        if (out) out[n] = span_of(c, feature, first, last);
    }
    return n;
}

static fs_status store_spans(const fs_table *table, binned_table *b) {
    uint32_t n[2] = {0};
    for (int32_t j = 0; j < table->n_columns; j++) {
        binned_column *c = &b->columns[j];
        c->is_plain = !c->order && c->n_bins < WIDE_COLUMN;
        c->first_span = n[c->is_plain];
        if (c->n_uncommon && !column_of(table, j)->cells.n_levels)
            n[c->is_plain] += c->n_spans = list_spans(c, j, NULL);
    }
    for (int k = 0; k < 2; k++)
        if (!(b->spans[k] = malloc((n[k] + (size_t)1) * sizeof(bin_span)))) return FS_NO_MEMORY;
    for (int32_t j = 0; j < table->n_columns; j++) {
        const binned_column *c = &b->columns[j];
        if (c->n_spans) list_spans(c, j, b->spans[c->is_plain] + c->first_span);
    }
    return FS_OK;
}

static fs_status pack_rows(const fs_table *table, binned_table *b, item *items) {
    int32_t n_bundled, n_all;
    sort_columns(table, b, items, &n_bundled, &n_all);
    b->bundles = malloc(((size_t)n_bundled + 1) * sizeof *b->bundles);
    b->passes = malloc(((size_t)n_bundled + 1) * sizeof *b->passes);
    if (!b->bundles || !b->passes) return FS_NO_MEMORY;
    plan_bundles(b, items, n_bundled, table->n_rows);
    if (b->n_counts > INT32_MAX ||
        !(b->codes = calloc((size_t)(b->n_bundles * table->n_rows) + 8, 1)))
        return FS_NO_MEMORY;
    plan_passes(b, table->n_rows);
    return n_all > n_bundled ? store_lists(table, b, items + n_bundled, n_all - n_bundled) : FS_OK;
}

fs_status pack_bins(const fs_table *table, binned_table *b) {
    b->n_entries = 1;
    for (binned_column *c = b->columns; c < b->columns + table->n_columns; c++) {
        c->first = (uint32_t)b->n_entries;
        b->n_entries += c->n_uncommon ? codes_of(c) : 0;
        b->has_order |= c->order != NULL;
    }
    b->n_counts = b->n_entries;
    item *items = malloc(2 * (size_t)table->n_columns * sizeof *items);
    const fs_status status = items ? pack_rows(table, b, items) : FS_NO_MEMORY;
    free(items);
    return status == FS_OK ? store_spans(table, b) : status;
}
