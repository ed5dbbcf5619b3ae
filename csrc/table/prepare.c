/* Preparing a table for many searches: each numeric column becomes narrow ranks, and bins of those.
 */
#include <stdlib.h>

#include "table/each_column.h"

enum {
    PASSES_PER_HASHING = 4, /* how many passes over a column repay ranking it in that way */
    PASSES_PER_SORT = 14,
    PASSES_PER_BLOCK_SORT =
        48, /* for columns that lie side by side, and are quick to read as they are */
    SAMPLE_ROWS = 256
};

static fs_status make_bins(ranked_column *out, uint8_t *bins, int32_t *first_ranks, int64_t n_rows,
                           ranking_room *room) {
    uint32_t *counts = RESERVE(room->pairs, uint32_t, (int64_t)out->n_values + 1);
    if (!counts) return FS_NO_MEMORY;
    const void *ranks = out->ranks;
    memset(counts, 0, ((size_t)out->n_values + 1) * sizeof *counts);
    WITH_WIDTH(out->width, for (int64_t i = 0; i < n_rows; i++) counts[rank_at(ranks, width, i)]++);
    const double n_present = (double)(n_rows - counts[out->n_values]);
    const int32_t most = (int32_t)CLAMP(2 * sqrt(n_present), 32, MAX_BINS_PER_COLUMN - 1);
    counts[out->n_values] =
        (uint32_t)(out->n_bins = plan_bins(counts, out->n_values, n_present, 0, most));
    for (int32_t rank = out->n_values; rank--;) first_ranks[counts[rank]] = rank;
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

static fs_status prepare_column(void *context, int32_t feature, const fs_column *copy,
                                ranking_room *room) {
    const fs_table *table = context;
    const fs_column *source = &table->columns[feature].cells;
    const int64_t n_rows = table->n_rows;
    ranked_column *out = &table->ranked[feature];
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
    TRY(for_each_column(table, executor, prepare_column, table));
    for (ranked_column *c = table->ranked; c < table->ranked + n_columns; c++) {
        c->first_bin = table->n_bins;
        table->n_bins += c->n_bins + c->has_missing;
    }
    return FS_OK;
}

fs_status fs_table_prepare_for(const fs_table *source, int64_t n_passes, const fs_host *host,
                               fs_table **out) {
    if (!source || !out) return FS_BAD_ARGUMENT;
    fs_table *table = plain_copy(source);
    if (!table) return FS_NO_MEMORY;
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
