/* Preparing a table for many searches: each numeric column becomes narrow ranks, and bins of those.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "table/ranks.h"
#include "table/table.h"

enum {
    MOST_COPIED_COLUMNS = 16, /* a cache line of a row-major table */
    MOST_COPIED_BYTES = 1 << 23,
    MIN_CELLS_PER_THREAD = 1 << 16,
    PASSES_PER_HASHING = 4, /* how many passes over a column repay ranking it in that way */
    PASSES_PER_SORT = 14,
    PASSES_PER_BLOCK_SORT =
        48, /* for columns that lie side by side, and are quick to read as they are */
    SAMPLE_ROWS = 256
};

typedef struct {
    fs_table *table;
    const fs_host *executor;
    int32_t group_size;
    _Atomic int64_t next_column;
    _Atomic fs_status status;
} preparation;

/* Groups ranks into bins, and turns each rank's count into its bin. The bins are evenly spaced in
 * the arcsine of the rows' share, because a few rows change a gain most near either end. A value
 * that would overfill a bin starts the next one, so a common value has a bin to itself. */
static int32_t plan_bins(uint32_t *counts, int32_t n_values, double n_present,
                         int32_t *first_ranks) {
    const int32_t most = (int32_t)CLAMP(2 * sqrt(n_present), 32, MAX_BINS_PER_COLUMN - 1);
    int32_t n_bins = 0;
    double passed = 0, limit = 0;
    for (int32_t rank = 0; rank < n_values; rank++) {
        if (passed + counts[rank] > limit && n_bins < most) {
            const double angle = acos(1 - 2 * passed / n_present);
            limit = n_present * (1 - cos(angle + (acos(-1) - angle) / (most - n_bins))) / 2;
            first_ranks[n_bins++] = rank;
        }
        passed += counts[rank];
        counts[rank] = (uint32_t)n_bins - 1;
    }
    counts[n_values] = (uint32_t)n_bins;
    return n_bins;
}

static fs_status make_bins(ranked_column *out, uint8_t *bins, int32_t *first_ranks, int64_t n_rows,
                           ranking_room *room) {
    uint32_t *counts = RESERVE(room->pairs, uint32_t, (int64_t)out->n_values + 1);
    if (!counts) return FS_NO_MEMORY;
    const void *ranks = out->ranks;
    memset(counts, 0, ((size_t)out->n_values + 1) * sizeof *counts);
    WITH_WIDTH(out->width, for (int64_t i = 0; i < n_rows; i++) counts[rank_at(ranks, width, i)]++);
    out->n_bins =
        plan_bins(counts, out->n_values, (double)(n_rows - counts[out->n_values]), first_ranks);
    for (int32_t b = out->n_bins; b < MAX_BINS_PER_COLUMN + 16; b++) first_ranks[b] = out->n_values;
    WITH_WIDTH(out->width, for (int64_t i = 0; i < n_rows; i++) bins[i] =
                               (uint8_t)counts[rank_at(ranks, width, i)]);
    out->bins = bins;
    out->first_ranks = first_ranks;
    return FS_OK;
}

INLINE void store_ranks(ranking r, int64_t n_rows, int width, void *restrict out) {
    for (int64_t i = 0; i < n_rows; i++) {
        const uint32_t rank = r.rank_of ? r.rank_of[r.codes[i]] : r.codes[i];
        if (width == 1) ((uint8_t *)out)[i] = (uint8_t)rank;
        if (width == 2) ((uint16_t *)out)[i] = (uint16_t)rank;
        if (width == 4) ((uint32_t *)out)[i] = rank;
    }
}

static fs_status prepare_column(const fs_column *source, const fs_column *copy, int64_t n_rows,
                                ranking_room *room, ranked_column *out) {
    ranking r;
    TRY(rank_column(copy, n_rows, room, &r));
    const int64_t n_ranks = r.n_values + r.has_missing;
    const int rank_width = n_ranks <= 1 << 8 ? 1 : n_ranks <= 1 << 16 ? 2 : 4;
    /* Many wide values are left where they are, since a copy would outgrow the ranks. */
    const bool copies = copy->stride <= 4 || r.n_values <= n_rows / 2;
    const int64_t values_bytes = (r.n_values * (copies ? copy->stride : 4) + 3) / 4 * 4;
    const int64_t edges_bytes = rank_width > 1 ? 4 * (MAX_BINS_PER_COLUMN + 16) : 0;
    char *memory =
        malloc((size_t)(values_bytes + edges_bytes + n_rows * (rank_width + (rank_width > 1)) + 3));
    if (!memory) return FS_NO_MEMORY;
    char *ranks = memory + values_bytes + edges_bytes;
    *out = (ranked_column){
        ranks,         (uint8_t *)ranks,  rank_width,      (int32_t)r.n_values, (int32_t)r.n_values,
        r.has_missing, .values = *source, .memory = memory};
    if (copies) {
        out->values = (fs_column){memory, copy->stride, copy->type, copy->swapped};
        WITH_SIZE(copy->type, for (int64_t k = 0; k < r.n_values; k++) memcpy(
                                  memory + k * size, cell_address(copy, r.rows[k]), (size_t)size));
    } else {
        out->places = memcpy(memory, r.rows, (size_t)values_bytes);
    }
    WITH_WIDTH(rank_width, store_ranks(r, n_rows, width, ranks));
    if (rank_width == 1) return FS_OK;
    return make_bins(out, (uint8_t *)ranks + n_rows * rank_width,
                     (int32_t *)(memory + values_bytes), n_rows, room);
}

/* Copies some columns side by side, a few rows at a time, so that the table is read only once. */
static void copy_columns(const table_column *columns, const fs_column *copies, int32_t n,
                         int64_t n_rows) {
    for (int64_t start = 0; start < n_rows; start += 64)
        for (int32_t k = 0; k < n; k++) {
            const fs_column from = columns[k].cells;
            char *to = (char *)copies[k].data;
            const int64_t end = from.n_levels ? 0 : MIN(start + 64, n_rows);
            WITH_SIZE(from.type, _Pragma("GCC unroll 4") for (int64_t i = start; i < end; i++)
                                     memcpy(to + i * size, cell_address(&from, i), (size_t)size));
        }
}

static fs_status prepare_group(const preparation *p, int32_t first, ranking_room *room,
                               int64_t *work) {
    const fs_table *table = p->table;
    const table_column *columns = table->columns + first;
    const int32_t n = MIN(p->group_size, table->n_columns - first);
    fs_column copies[MOST_COPIED_COLUMNS];
    int64_t starts[MOST_COPIED_COLUMNS + 1] = {0};
    /* An odd number of cache lines apart, so that the copies do not compete for the cache. */
    for (int32_t k = 0; k < n; k++)
        starts[k + 1] =
            starts[k] + ((table->n_rows * type_size(columns[k].cells.type) / 64 + 1) | 1) * 64;
    char *memory = RESERVE(room->copies, char, starts[n]);
    if (!memory) return FS_NO_MEMORY;
    for (int32_t k = 0; k < n; k++) {
        const fs_column *from = &columns[k].cells;
        copies[k] =
            (fs_column){memory + starts[k], type_size(from->type), from->type, from->swapped};
    }
    copy_columns(columns, copies, n, table->n_rows);
    for (int32_t k = 0; k < n; k++) {
        if (columns[k].cells.n_levels) continue;
        TRY(prepare_column(&columns[k].cells, &copies[k], table->n_rows, room,
                           &table->ranked[first + k]));
        TRY(poll_cancelled(p->executor, work, 16 * table->n_rows));
    }
    return FS_OK;
}

static void prepare_groups(void *argument, int32_t index) {
    (void)index;
    preparation *p = argument;
    ranking_room room = {0};
    for (int64_t first, work = 0;
         p->status == FS_OK &&
         (first = atomic_fetch_add(&p->next_column, p->group_size)) < p->table->n_columns;) {
        fs_status status = prepare_group(p, (int32_t)first, &room, &work);
        if (status != FS_OK) p->status = status;
    }
    free_buffers(&room, sizeof room);
}

/* Whether a sample of the column repeats so often that it is likely to have few values. */
static bool seems_tied(const fs_column *column, int64_t n_rows) {
    const int64_t n = MIN(SAMPLE_ROWS, n_rows / 16 + 1);
    uint32_t seen[1024] = {0};
    int64_t n_repeats = 0;
    for (int64_t i = 0; i < n; i++) {
        const uint64_t hash = mix(read_key(column, i * (n_rows / n)));
        n_repeats += seen[hash >> 54] == (uint32_t)hash;
        seen[hash >> 54] = (uint32_t)hash;
    }
    return 16 * n_repeats > n;
}

static bool repays_ranking(const fs_table *table, int64_t n_passes) {
    if (n_passes < PASSES_PER_HASHING || n_passes >= PASSES_PER_BLOCK_SORT)
        return n_passes >= PASSES_PER_BLOCK_SORT;
    int64_t balance = 0;
    for (int32_t j = 0; j < table->n_columns; j += table->n_columns / 8 + 1) {
        const table_column *c = &table->columns[j];
        const bool is_in_block =
            is_float_type(c->cells.type) && c->cells.stride > 8 && table->columns->n_adjacent >= 4;
        balance += n_passes - (seems_tied(&c->cells, table->n_rows) ? PASSES_PER_HASHING
                               : is_in_block                        ? PASSES_PER_BLOCK_SORT
                                                                    : PASSES_PER_SORT);
    }
    return balance >= 0;
}

static fs_status rank_table(fs_table *table, const fs_host *executor) {
    const int32_t n_columns = table->n_columns;
    if (!(table->ranked = calloc((size_t)n_columns, sizeof *table->ranked))) return FS_NO_MEMORY;
    const int32_t n_threads =
        threads_for(executor, table->n_rows * n_columns, MIN_CELLS_PER_THREAD);
    const int64_t fitting =
        MOST_COPIED_BYTES / (table->n_rows * type_size(table->columns->cells.type));
    const int64_t share = n_threads > 1 ? n_columns / (2 * n_threads) : n_columns;
    preparation p = {table, executor, (int32_t)CLAMP(MIN(fitting, share), 1, MOST_COPIED_COLUMNS)};
    run_tasks(executor, prepare_groups, &p, n_threads);
    for (ranked_column *c = table->ranked; c < table->ranked + n_columns; c++) {
        c->first_bin = table->n_bins;
        table->n_bins += c->n_bins + c->has_missing;
    }
    return p.status;
}

fs_status fs_table_prepare_for(const fs_table *source, int64_t n_passes, const fs_host *host,
                               fs_table **out) {
    if (!source || !out) return FS_BAD_ARGUMENT;
    const size_t bytes =
        sizeof *source + (size_t)(is_sparse(source) ? 1 : source->n_columns) * sizeof(table_column);
    fs_table *table = malloc(bytes);
    if (!table) return FS_NO_MEMORY;
    memcpy(table, source, bytes);
    *table = (fs_table){source->n_rows, source->n_columns, source->n_categorical, source->sparse};
    fs_status status = FS_OK;
    if (is_sparse(table))
        status = index_columns(table);
    else if (repays_ranking(table, n_passes))
        status = rank_table(table, host ? host : &(fs_host){0});
    if (status == FS_OK)
        *out = table;
    else
        fs_table_free(table);
    return status;
}

fs_status fs_table_prepare(const fs_table *source, const fs_host *executor, fs_table **out) {
    return fs_table_prepare_for(source, INT64_MAX, executor, out);
}
