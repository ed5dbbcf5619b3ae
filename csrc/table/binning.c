/* Giving each column of a table fixed bins, for boosting. */
#include <stdlib.h>

#include "table/binned.h"
#include "table/each_column.h"

typedef struct {
    const fs_table *table;
    const fs_column *weights;
    int32_t max_bins;
} binning;

/* One column's ranked cells. A sparse one ends with a cell that stands for all unstored zeros. */
typedef struct {
    const fs_column *cells;
    const stored_place *places; /* NULL if the cells are those of all rows */
    int64_t n_cells, n_zeros;   /* neither counts that last cell */
    ranking ranks;
} ranked_cells;

static uint32_t row_of(const ranked_cells *r, int64_t i) {
    return r->places ? r->places[i].row : (uint32_t)i;
}

static uint64_t key_of_rank(const ranked_cells *r, int64_t rank) {
    return read_key(r->cells, r->ranks.rows[rank]);
}

/* The weight that each rank has, and that of the missing cells. NULL without memory. */
static double *weigh_ranks(const binning *job, const ranked_cells *r, const uint32_t *counts,
                           double total, ranking_room *room) {
    double *masses = RESERVE(room->masses, double, r->ranks.n_values + 1);
    for (int64_t k = 0; masses && k <= r->ranks.n_values; k++)
        masses[k] = job->weights ? 0 : counts[k];
    if (!masses || !job->weights) return masses;
    for (int64_t i = 0; i < r->n_cells; i++) {
        const double weight = read_number(job->weights, row_of(r, i));
        masses[r->ranks.codes[i]] += weight;
        total -= weight;
    }
    if (r->n_zeros) masses[r->ranks.codes[r->n_cells]] += MAX(total, 0);
    return masses;
}

/* Divides the ranks into at most `most` groups of about equal weight. `firsts` gets where each
 * begins. Returns their number, or 0 if the ranks that have weight are no more than `most`. */
static int32_t find_quantiles(const ranked_cells *r, const double *masses, int32_t most,
                              uint32_t *firsts, key_pair *gaps) {
    double rest = 0, own = 0;
    int64_t n_left = 0, last = 0;
    for (int64_t k = 0; k < r->ranks.n_values; k++) rest += masses[k], n_left += masses[k] > 0;
    if (n_left <= most) return 0;
    int32_t n = 1;
    firsts[0] = 0;
    for (int64_t k = 0; k < r->ranks.n_values; k++) {
        if (!(masses[k] > 0)) continue;
        /* The margin keeps the scale of the weights from deciding a tie. */
        const bool is_full = (own + masses[k] / 2) * (most - n + 1) > rest * (1 + 1e-9);
        if (own > 0 && n < most && (is_full || n_left <= most - n)) {
            gaps[n - 1] = (key_pair){key_of_rank(r, last), key_of_rank(r, k)};
            firsts[n++] = (uint32_t)k;
            rest -= own;
            own = 0;
        }
        own += masses[k];
        last = k;
        n_left--;
    }
    firsts[n] = (uint32_t)r->ranks.n_values;
    return n;
}

/* More bins cost each node time, and fewer leave more rows to read again. A column seldom has any
 * to read if it is mostly one value, or one of very many. */
static int32_t bins_for(double n_rows, double n_common, int32_t n_columns) {
    const double density = n_rows / (n_rows + n_common),
                 crowding = pow(MAX(n_columns / 32.0, 1), 0.2);
    return (int32_t)CLAMP((0.4 + density) / crowding * sqrt(n_rows), 8, MAX_CODES - 1);
}

/* Turns each value's count into its bin. A `common` value, unless it is -1, has one to itself. */
static int32_t assign_bins(uint32_t *counts, int64_t n_values, int64_t common, int32_t n_columns) {
    double below = 0, above = 0;
    for (int64_t k = 0; k < n_values; k++)
        *(k < common ? &below : &above) += k == common ? 0 : counts[k];
    const int32_t most = bins_for(below + above, common < 0 ? 0 : counts[common], n_columns);
    if (n_values <= MIN(2 * most, MAX_CODES - 1)) {
        for (int64_t k = 0; k < n_values; k++) counts[k] = (uint32_t)k;
        return (int32_t)n_values;
    }
    int32_t n = 0;
    if (common >= 0) {
        n = plan_bins(counts, common, below, 0,
                      1 + (int32_t)((most - 3) * below / (below + above)));
        counts[common] = (uint32_t)n++;
    }
    return plan_bins(counts + common + 1, n_values - common - 1, above, n, most - n);
}

/* What is known of a column's values: its ranks, or if it is coarsened, its groups of them. */
typedef struct {
    int64_t n;
    const uint32_t *firsts; /* per group, its first rank; NULL if the values are the ranks */
    uint32_t *bins;
} column_values;

static int64_t first_rank(const column_values *v, int64_t value) {
    return v->firsts ? v->firsts[value] : value;
}

/* Lists the rows of the bins that hold several values. `places` has each rank's count. */
static fs_status store_order(const ranked_cells *r, const column_values *v, uint32_t *places,
                             binned_column *out) {
    if (v->n == out->n_bins) return FS_OK;
    if (!(out->starts = calloc((size_t)out->n_bins + 1, sizeof *out->starts))) return FS_NO_MEMORY;
    if (!(out->steps = calloc((size_t)r->n_cells / 8 + 1, 1))) return FS_NO_MEMORY;
    uint32_t n = 0;
    for (int64_t k = 0; k < v->n; k++) {
        const uint32_t bin = v->bins[k];
        const bool is_shared =
            (k && v->bins[k - 1] == bin) || (k + 1 < v->n && v->bins[k + 1] == bin);
        for (int64_t rank = first_rank(v, k); rank < first_rank(v, k + 1); rank++) {
            const uint32_t count = places[rank];
            places[rank] = is_shared ? n : UINT32_MAX;
            if (is_shared && rank == first_rank(v, k)) out->steps[n / 8] |= (uint8_t)(1 << n % 8);
            n += is_shared ? count : 0;
        }
        out->starts[bin + 1] = n;
    }
    places[r->ranks.n_values] = UINT32_MAX;
    uint32_t *order = out->order = calloc(n + (size_t)ORDER_PADDING, sizeof *order);
    if (!order) return FS_NO_MEMORY;
    for (int64_t i = 0; i < r->n_cells; i++) {
        uint32_t *next = &places[r->ranks.codes[i]];
        if (*next != UINT32_MAX) order[(*next)++] = row_of(r, i);
    }
    return FS_OK;
}

/* Equal values get the same fine bin, and a greater one never a lower. */
static fs_status store_fine_bins(const ranked_cells *r, const uint8_t *of_rank, uint32_t *room,
                                 binned_column *out) {
    uint16_t *fine = out->fine_bins = malloc((size_t)r->n_cells * sizeof *fine);
    if (!fine) return FS_NO_MEMORY;
    for (int64_t first = 0, end = 0; first <= r->ranks.n_values; first = end) {
        while (end <= r->ranks.n_values && of_rank[end] == of_rank[first]) end++;
        const int shift = MAX(exponent_of((double)(end - first)) - 7, 0);
        for (int64_t rank = first; rank < end; rank++)
            room[rank] = 256u * of_rank[rank] + (uint32_t)((rank - first) >> shift);
    }
    for (int64_t i = 0; i < r->n_cells; i++) fine[i] = (uint16_t)room[r->ranks.codes[i]];
    return FS_OK;
}

/* Gives each cell its bin, and each bin its extent. `of_rank` is room for a byte per rank. */
static fs_status store_bins(const ranked_cells *r, const column_values *v, const uint32_t *counts,
                            uint8_t *of_rank, binned_column *out) {
    uint8_t *bins = out->bins = malloc((size_t)r->n_cells + 1);
    out->extents = malloc(((size_t)out->n_bins + 1) * sizeof *out->extents);
    if (!bins || !out->extents) return FS_NO_MEMORY;
    int64_t sizes[MAX_CODES] = {0};
    for (int64_t k = 0; k < v->n; k++) {
        const uint32_t bin = v->bins[k];
        const int64_t first = first_rank(v, k), end = first_rank(v, k + 1);
        if (!k || v->bins[k - 1] != bin) out->extents[bin].low = key_of_rank(r, first);
        if (k + 1 == v->n || v->bins[k + 1] != bin)
            out->extents[bin].high = key_of_rank(r, end - 1);
        for (int64_t rank = first; rank < end; rank++)
            sizes[of_rank[rank] = (uint8_t)bin] += counts[rank];
    }
    sizes[of_rank[r->ranks.n_values] = (uint8_t)out->n_bins] = counts[r->ranks.n_values];
    const uint32_t *codes = r->ranks.codes;
    for (int64_t i = 0, n = r->n_cells; i < n; i++) bins[i] = of_rank[codes[i]];
    for (int32_t bin = 0; bin <= out->n_bins; bin++)
        if (sizes[bin] > sizes[out->common]) out->common = bin;
    if (r->n_zeros) out->common = of_rank[codes[r->n_cells]];
    out->n_uncommon = r->n_cells + r->n_zeros - sizes[out->common];
    return FS_OK;
}

static fs_status bin_cells(const binning *job, ranked_cells *r, double total_weight,
                           ranking_room *room, binned_column *out) {
    const int64_t n_ranked = r->n_cells + (r->n_zeros > 0), n_rows = job->table->n_rows;
    TRY(rank_column(r->cells, n_ranked, room, &r->ranks));
    uint32_t *codes = r->ranks.codes;
    const int64_t n_ranks = r->ranks.n_values;
    uint32_t *counts = RESERVE(room->counts, uint32_t, 9 * (n_ranks + 4) / 4);
    if (!counts) return FS_NO_MEMORY;
    memset(counts, 0, ((size_t)n_ranks + 1) * sizeof *counts);
    for (int64_t i = 0; r->ranks.rank_of && i < n_ranked; i++)
        codes[i] = r->ranks.rank_of[codes[i]];
    for (int64_t i = 0; i < r->n_cells; i++) counts[codes[i]]++;
    if (r->n_zeros) counts[codes[r->n_cells]] += (uint32_t)r->n_zeros;

    uint32_t firsts[MAX_CODES + 1];
    column_values v = {n_ranks, NULL, counts + n_ranks + 1};
    if (job->max_bins && n_ranks > job->max_bins) {
        const double *masses = weigh_ranks(job, r, counts, total_weight, room);
        out->gaps = malloc((size_t)job->max_bins * sizeof *out->gaps);
        if (!masses || !out->gaps) return FS_NO_MEMORY;
        const int32_t n = find_quantiles(r, masses, job->max_bins, firsts, out->gaps);
        if (n) v.n = n, v.firsts = firsts, out->n_gaps = n - 1;
    }
    int64_t common = -1;
    for (int64_t k = 0; k < v.n; k++) {
        v.bins[k] = 0;
        for (int64_t rank = first_rank(&v, k); rank < first_rank(&v, k + 1); rank++)
            v.bins[k] += counts[rank];
        if (r->n_zeros ? first_rank(&v, k) <= codes[r->n_cells] : v.bins[k] > n_rows / 3)
            common = k;
    }
    out->n_bins = assign_bins(v.bins, v.n, common, job->table->n_columns);
    out->has_missing = r->ranks.has_missing;
    uint8_t *of_rank = (uint8_t *)(v.bins + n_ranks);
    TRY(store_bins(r, &v, counts, of_rank, out));
    TRY(store_order(r, &v, counts, out));
    return out->order && !r->places ? store_fine_bins(r, of_rank, counts, out) : FS_OK;
}

static fs_status bin_dense_column(void *context, int32_t feature, const fs_column *copy,
                                  ranking_room *room) {
    const binning *job = context;
    return bin_cells(job, &(ranked_cells){copy, NULL, job->table->n_rows}, 0, room,
                     &job->table->binned->columns[feature]);
}

static fs_status bin_sparse_columns(const binning *job, const fs_host *executor,
                                    ranking_room *room) {
    const fs_table *table = job->table;
    const fs_column *values = &table->sparse.values;
    const int size = type_size(values->type);
    double total_weight = 0;
    for (int64_t row = 0; job->weights && row < table->n_rows; row++)
        total_weight += read_number(job->weights, row);
    for (int64_t j = 0, work = 0; j < table->n_columns; j++) {
        const stored_place *places = table->places + table->column_starts[j];
        const int64_t n = table->column_starts[j + 1] - table->column_starts[j];
        if (!n) continue;
        char *copy = RESERVE(room->copies, char, (n + 1) * size);
        if (!copy) return FS_NO_MEMORY;
        for (int64_t i = 0; i < n; i++)
            memcpy(copy + i * size,
                   cell_address(values, table->sparse.row_starts[places[i].row] + places[i].offset),
                   (size_t)size);
        memset(copy + n * size, 0, (size_t)size);
        const fs_column cells = {copy, size, values->type, values->swapped};
        TRY(bin_cells(job, &(ranked_cells){&cells, places, n, table->n_rows - n}, total_weight,
                      room, &table->binned->columns[j]));
        TRY(poll_cancelled(executor, &work, 16 * n + 1024));
    }
    return FS_OK;
}

static fs_status bin_levels(const fs_column *cells, int64_t n_rows, binned_column *out) {
    const int32_t n_levels = cells->n_levels;
    *out = (binned_column){n_levels, true, n_levels, n_rows};
    if (n_levels >= MAX_CODES) return FS_OK;
    uint8_t *bins = out->bins = malloc((size_t)n_rows);
    if (!bins) return FS_NO_MEMORY;
    int64_t sizes[MAX_CODES] = {0};
    FOR_EACH_CELL(cells, ((row_set){NULL, 0, n_rows}),
                  sizes[bins[i] = (uint8_t)value_to_level(value, type, n_levels)]++);
    for (int32_t level = 0; level < n_levels; level++)
        if (sizes[level] > sizes[out->common]) out->common = level;
    out->has_missing = sizes[n_levels];
    out->n_uncommon -= sizes[out->common];
    return FS_OK;
}

static fs_status bin_table(fs_table *table, binning job, const fs_host *executor) {
    table->binned =
        calloc(1, sizeof *table->binned + (size_t)table->n_columns * sizeof(binned_column));
    if (!table->binned) return FS_NO_MEMORY;
    if (is_sparse(table)) {
        TRY(index_columns(table));
        ranking_room room = {0};
        const fs_status status = bin_sparse_columns(&job, executor, &room);
        free_buffers(&room, sizeof room);
        TRY(status);
    } else {
        TRY(for_each_column(table, executor, bin_dense_column, &job));
    }
    for (int32_t j = 0; table->n_categorical && j < table->n_columns; j++)
        if (table->columns[j].cells.n_levels)
            TRY(bin_levels(&table->columns[j].cells, table->n_rows, &table->binned->columns[j]));
    return pack_bins(table, table->binned);
}

fs_status fs_table_prepare_boosting(const fs_table *source, int32_t max_bins,
                                    const fs_column *weights, const fs_host *host, fs_table **out) {
    if (!source || !out || max_bins < 0 || max_bins == 1 || max_bins >= MAX_CODES)
        return FS_BAD_ARGUMENT;
    if (weights && !is_valid_column(weights)) return FS_BAD_COLUMN;
    fs_table *table = plain_copy(source);
    if (!table) return FS_NO_MEMORY;
    const fs_status status =
        bin_table(table, (binning){table, weights, max_bins}, host ? host : &(fs_host){0});
    if (status == FS_OK)
        *out = table;
    else
        fs_table_free(table);
    return status;
}

void free_binned(binned_table *binned, int32_t n_columns) {
    if (!binned) return;
    for (binned_column *c = binned->columns; c < binned->columns + n_columns; c++)
        free(c->bins), free(c->extents), free(c->order), free(c->starts), free(c->steps),
            free(c->fine_bins), free(c->gaps);
    free(binned->spans[0]), free(binned->spans[1]), free(binned->bundles), free(binned->passes);
    free(binned->codes), free(binned->list_starts), free(binned->lists);
    free(binned);
}
