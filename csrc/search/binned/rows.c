/* The loops over a boosted tree's rows: rounding, counting and dividing them. */
#define AT_MOST_256_BITS
#include "search/binned/sums.h"
#include "search/kernels.h"
#include "table/row_vectors.h"
#include "targets/fixed_point.h"

enum { COUNTED_ROWS = 2048, AHEAD = 24, CACHED_ROWS = 1 << 15 };

/* A block of a column as doubles, where it lies or else in `room`. Zeros fill the last vector. */
static const char *read_block(const fs_column *column, row_set rows, cell *room) {
    if (column->type == FS_FLOAT64 && !column->swapped && column->stride == 8 &&
        rows.count % SUM_LANES == 0)
        return cell_address(column, rows.first);
    FOR_EACH_CELL(column, rows, room[i].real = value_to_double(value, type));
    for (int64_t i = rows.count; i < padded(rows.count); i++) room[i].real = 0;
    return (const char *)room;
}

typedef four_doubles loose_doubles __attribute__((aligned(1)));

/* Runs the statements for each four rows of a block, with their weights `w`, and their weighted
 * gradients `g` and hessians `h`. */
#define FOR_WEIGHTED_ROWS(objective, block, ...)                                                   \
    do {                                                                                           \
        cell room[3][ROUNDED_BLOCK];                                                               \
        const loose_doubles *gradients =                                                           \
            (const void *)read_block(objective->targets, block, room[0]);                          \
        const loose_doubles *hessians =                                                            \
            (const void *)read_block(objective->targets + 1, block, room[1]);                      \
        const loose_doubles *weights =                                                             \
            objective->weights ? (const void *)read_block(objective->weights, block, room[2])      \
                               : NULL;                                                             \
        for (int64_t i = 0; i < block.count; i += SUM_LANES) {                                     \
            four_doubles g = gradients[i / SUM_LANES], h = hessians[i / SUM_LANES],                \
                         w = 1 - (four_doubles){0};                                                \
            if (weights) {                                                                         \
                w = weights[i / SUM_LANES];                                                        \
                g = (four_doubles)((four_masks)(g * w) & (w != 0));                                \
                h = (four_doubles)((four_masks)(h * w) & (w != 0));                                \
            }                                                                                      \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

static void size_up(rounding_share *share) {
    const fs_objective *objective = share->objective;
    double *out = share->block_sums;
    four_masks is_negative = {0}, is_bad_weight = {0};
    for (int64_t start = 0; start < share->rows.count; start += ROUNDED_BLOCK) {
        const row_set block = some_rows(share->rows, start, ROUNDED_BLOCK);
        four_doubles curvature = {0}, mass = {0};
        FOR_WEIGHTED_ROWS(objective, block, {
            curvature += h;
            mass += (four_doubles)((four_masks)g & INT64_MAX);
            is_negative |= h < 0;
            if (weights) is_bad_weight |= ~((w >= 0) & (w < INFINITY));
        });
        *out++ = (curvature[0] + curvature[1]) + (curvature[2] + curvature[3]);
        *out++ = (mass[0] + mass[1]) + (mass[2] + mass[3]);
    }
    for (int k = 0; k < SUM_LANES; k++)
        if (!share->status)
            share->status = is_bad_weight[k] ? FS_BAD_WEIGHT
                            : is_negative[k] ? FS_BAD_TARGET
                                             : FS_OK;
}

static void round_rows(rounding_share *share) {
    const fs_objective *objective = share->objective;
    const boosted_rows tree = *share->tree;
    four_sums curvature = {0}, sum = {0}, negative = {0};
    uint8_t *marks = (uint8_t *)tree.marks + share->rows.first;
    for (int64_t start = 0; start < share->rows.count; start += ROUNDED_BLOCK) {
        const row_set block = some_rows(share->rows, start, ROUNDED_BLOCK);
        four_sums *out = (four_sums *)(tree.amounts + block.first);
        FOR_WEIGHTED_ROWS(objective, block, {
            g *= tree.gradient_scale, h *= tree.hessian_scale;
            const four_sums own_g = NEAREST_AMOUNTS(g), own_h = NEAREST_AMOUNTS(h);
            curvature += own_h, sum += own_g, negative += own_g & (four_sums)(g < 0);
            *out++ = SHUFFLE(own_h, own_g, 0, 4, 1, 5);
            *out++ = SHUFFLE(own_h, own_g, 2, 6, 3, 7);
        });
    }
    int64_t n = share->rows.count;
    if (objective->weights) {
        n = 0;
        FOR_EACH_CELL(objective->weights, share->rows,
                      n += marks[i] = value_to_double(value, type) != 0);
    } else {
        memset(marks, 1, (size_t)n);
    }
    sum -= negative;
    const four_sums *const parts[] = {&curvature, &sum, &negative};
    for (int s = 0; s < ROWS; s++)
        share->total[s] =
            (int64_t)((*parts[s])[0] + (*parts[s])[1] + (*parts[s])[2] + (*parts[s])[3]);
    share->total[ROWS] = n * FIXED_ONE;
}

#define FOR_BUNDLES(k, n) _Pragma("GCC unroll 8") for (int k = 0; k < (n); k++)

INLINE void count_pass(const boosted_rows *tree, const counting_pass *pass, int n_bundles,
                       const uint32_t *rows, int64_t n_rows, int64_t n_prefetched,
                       four_sums *counts) {
    const bundle *bundles = tree->table->binned->bundles + pass->first_bundle;
    const row_amounts *amounts = tree->amounts;
    const uint8_t *codes = pass->codes;
    const int64_t stride = pass->stride;
    four_sums *tables[MAX_PASS_LANES];
    FOR_BUNDLES(k, n_bundles) tables[k] = counts + bundles[k].first;
    for (int64_t i = 0; i < n_rows; i++) {
        if (i < n_prefetched) {
            __builtin_prefetch(amounts + rows[i + AHEAD]);
            __builtin_prefetch(codes + rows[i + AHEAD] * stride);
        }
        const uint8_t *own = codes + rows[i] * stride;
        const four_sums sums = SUMS_OF(amounts + rows[i]);
        FOR_BUNDLES(k, n_bundles) tables[k][own[k]] += sums;
    }
}

static void count_lists(const boosted_rows *tree, const uint32_t *rows, int64_t n_rows,
                        four_sums *counts) {
    const int64_t *starts = tree->table->binned->list_starts;
    const uint32_t *lists = tree->table->binned->lists;
    for (int64_t i = 0; i < n_rows; i++) {
        __builtin_prefetch(lists + starts[rows[MIN(i + 4, n_rows - 1)]]);
        const four_sums sums = SUMS_OF(tree->amounts + rows[i]);
        const uint32_t *entry = lists + starts[rows[i]], *end = lists + starts[rows[i] + 1];
        for (; entry + 4 <= end; entry += 4) FOR_BUNDLES(k, 4) counts[entry[k]] += sums;
        for (; entry < end; entry++) counts[*entry] += sums;
    }
}

/* Moves a bundle's counts to its columns. Summing out the slowest leaves a bundle of the others. */
static void unbundle(const binned_table *binned, const bundle *own, four_sums *counts) {
    four_sums *joint = counts + own->first;
    int32_t size = own->n_codes;
    for (int32_t m = own->n_columns; m--;) {
        const binned_column *c = &binned->columns[own->columns[m]];
        size /= codes_of(c);
        for (int32_t bin = 0, n = codes_of(c); bin < n; bin++) {
            four_sums *part = joint + bin * size, sum = {0};
            for (int32_t k = 0; !bin && k < size; k++) sum += part[k];
            for (int32_t k = 0; bin && k < size; k++)
                sum += part[k], joint[k] += part[k], part[k] = (four_sums){0};
            counts[c->first + (uint32_t)bin] = sum;
        }
    }
    *joint = (four_sums){0};
}

static void count(const boosted_rows *tree, const uint32_t *rows, int64_t n_rows, void *counts) {
    const binned_table *binned = tree->table->binned;
    const bool is_scattered =
        tree->table->n_rows > CACHED_ROWS && n_rows && rows[n_rows - 1] - rows[0] > 2 * n_rows;
    for (int64_t start = 0; start < n_rows; start += COUNTED_ROWS) {
        const int64_t n = MIN(COUNTED_ROWS, n_rows - start);
        for (const counting_pass *p = binned->passes; p < binned->passes + binned->n_passes; p++) {
            const bool is_first = p == binned->passes || p->codes != p[-1].codes + p[-1].n_bundles;
            const int64_t n_prefetched = is_scattered && is_first ? n_rows - start - AHEAD : 0;
#define PASS(width)                                                                                \
    case width: count_pass(tree, p, width, rows + start, n, n_prefetched, counts); break
            switch (p->n_bundles) {
                PASS(1);
                PASS(2);
                PASS(3);
                PASS(4);
                PASS(5);
                PASS(6);
                PASS(7);
                PASS(8);
            }
        }
        if (binned->lists) count_lists(tree, rows + start, n, counts);
    }
    for (const bundle *own = binned->bundles; own < binned->bundles + binned->n_bundles; own++)
        if (own->n_columns > 1) unbundle(binned, own, counts);
}

/* The common bin is never read: the sums after it are what later bins leave of the total. */
INLINE void accumulate_columns(const accumulation *job, int32_t first, int32_t end,
                               bool has_parent) {
    const four_sums none = {0};
    four_sums total;
    memcpy(&total, job->total, sizeof total);
    for (const binned_column *c = job->binned->columns + first; c < job->binned->columns + end;
         c++) {
        if (!c->n_uncommon) continue;
        const int32_t n = c->n_bins, common = c->common;
        four_sums *counts = (four_sums *)job->counts[0] + c->first,
                  *own = (four_sums *)job->own + c->first;
        four_sums *parent = has_parent ? (four_sums *)job->parent + c->first : NULL, passed = none;
        for (int32_t i = 1; i < job->n_counts; i++) {
            four_sums *other = (four_sums *)job->counts[i] + c->first;
            for (int32_t b = 0, n_codes = codes_of(c); b < n_codes; b++)
                counts[b] += other[b], other[b] = none;
        }
#define STORE(bin, sums)                                                                           \
    (own[bin] = (sums), counts[bin] = none, has_parent ? (void)(parent[bin] -= (sums)) : (void)0)
        for (int32_t b = 0; b < common; b++) {
            passed += counts[b];
            STORE(b, passed);
        }
        four_sums missing = total - passed;
        if (common < n) missing = none;
        if (common < n && c->has_missing) missing = counts[n];
        if (c->has_missing) STORE(n, missing);
        passed = total - missing;
        for (int32_t b = n - 1; b >= common; b--) {
            const four_sums in_bin = counts[b];
            STORE(b, passed);
            passed -= in_bin;
        }
    }
}

static void accumulate(const accumulation *job, int32_t first, int32_t end) {
    job->parent ? accumulate_columns(job, first, end, true)
                : accumulate_columns(job, first, end, false);
}

static int64_t divide(const bin_rule *rule, const uint32_t *rows, int64_t n_rows, uint32_t *left,
                      uint32_t *right) {
    const binned_column *c = &rule->table->binned->columns[rule->split->feature];
    const fs_column *cells = &rule->table->columns[rule->split->feature].cells;
    const uint8_t *bins = c->bins;
    const int32_t end = rule->n_left_bins, also = rule->split->missing_left ? c->n_bins : -1;
    const int32_t inside = rule->is_inside ? end : -1;
    int64_t i = 0, n_left = 0;
    for (; i + LANES <= n_rows; i += LANES) {
        const vi own = load_ints(rows + i), found = ranks_at(bins, 1, rows + i);
        unsigned chosen = lane_bits((found < end) | (found == also));
        FOR_SET_LANES(lane, lane_bits(found == inside))
            chosen |=
                (unsigned)goes_left(rule->split, read_cell(cells, rows[i + lane]), cells->type)
                << lane;
        store_chosen((int32_t *)left + n_left, own, chosen);
        store_chosen((int32_t *)right + i - n_left, own, ALL_LANES ^ chosen);
        n_left += __builtin_popcount(chosen);
    }
    for (; i < n_rows; i++) {
        const uint32_t row = left[n_left] = right[i - n_left] = rows[i];
        n_left += bins[row] == inside ? goes_left(rule->split, read_cell(cells, row), cells->type)
                                      : (bins[row] < end) | (bins[row] == also);
    }
    return n_left;
}

const binned_kernels binned_rows = {size_up, round_rows, count, accumulate, divide};
