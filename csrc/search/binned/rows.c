/* The loops over a boosted tree's rows: rounding, counting and dividing them. */
#define AT_MOST_256_BITS
#include "search/binned/sums.h"
#include "search/kernels.h"
#include "search/read/divide.h"
#include "targets/fixed_point.h"

/* A block of a column as doubles, where it lies or else in `room`. Zeros fill the last vector. */
static const char *read_block(const fs_column *column, row_set rows, cell *room) {
    if (column->type == FS_FLOAT64 && !column->swapped && column->stride == 8 &&
        rows.count % SUM_LANES == 0)
        return cell_address(column, rows.first);
    FOR_EACH_CELL(column, rows, room[i].real = value_to_double(value, type));
    for (int64_t i = rows.count; i < padded(rows.count); i++) room[i].real = 0;
    return (const char *)room;
}

typedef float four_floats __attribute__((vector_size(16)));
typedef uint32_t four_tags __attribute__((vector_size(16), may_alias));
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
    four_masks is_bad_weight = {0};
    for (int64_t start = 0; start < share->rows.count; start += ROUNDED_BLOCK) {
        const row_set block = some_rows(share->rows, start, ROUNDED_BLOCK);
        four_doubles curvature = {0}, mass = {0};
        FOR_WEIGHTED_ROWS(objective, block, {
            curvature += h;
            mass += (four_doubles)((four_masks)g & INT64_MAX);
            if (weights) is_bad_weight |= ~((w >= 0) & (w < INFINITY));
        });
        *out++ = (curvature[0] + curvature[1]) + (curvature[2] + curvature[3]);
        *out++ = (mass[0] + mass[1]) + (mass[2] + mass[3]);
    }
    if (is_bad_weight[0] | is_bad_weight[1] | is_bad_weight[2] | is_bad_weight[3])
        share->status = FS_BAD_WEIGHT;
}

static void round_rows(rounding_share *share) {
    const fs_objective *objective = share->objective;
    const boosted_rows tree = *share->tree;
    four_sums curvature = {0}, sum = {0}, negative = {0};
    const bool has_tags = tree.table->binned->has_order;
    four_doubles sizes[2] = {{0}};
    four_masks is_negative = {0};
    for (int64_t start = 0; start < share->rows.count; start += ROUNDED_BLOCK) {
        const row_set block = some_rows(share->rows, start, ROUNDED_BLOCK);
        four_sums *out = (four_sums *)(tree.amounts + block.first);
        FOR_WEIGHTED_ROWS(objective, block, {
            g *= tree.gradient_scale, h *= tree.hessian_scale;
            const four_sums own_g = NEAREST_AMOUNTS(g), own_h = NEAREST_AMOUNTS(h);
            curvature += own_h, sum += own_g, negative += own_g & (four_sums)(g < 0);
            *out++ = SHUFFLE(own_h, own_g, 0, 4, 1, 5);
            *out++ = SHUFFLE(own_h, own_g, 2, 6, 3, 7);
            const four_masks has_weight = w != 0;
            sizes[0] += h, sizes[1] += (four_doubles)((four_masks)g & INT64_MAX),
                is_negative |= h < 0;
            if (has_tags)
                *(four_tags *)(tree.tags + block.first + i) =
                    ((four_tags) __builtin_convertvector(g, four_floats) & ~255u) |
                    ((four_tags)(__builtin_convertvector((four_doubles)has_weight, four_floats) !=
                                 0) &
                     ROOT_MARK);
        });
    }
    for (int k = 0; k < 2; k++)
        share->sizes[k] = sizes[k][0] + sizes[k][1] + sizes[k][2] + sizes[k][3];
    if (is_negative[0] | is_negative[1] | is_negative[2] | is_negative[3])
        share->status = FS_BAD_TARGET;
    sum -= negative;
    const four_sums *const parts[] = {&curvature, &sum, &negative};
    for (int s = 0; s < ROWS; s++)
        share->total[s] =
            (int64_t)((*parts[s])[0] + (*parts[s])[1] + (*parts[s])[2] + (*parts[s])[3]);
}

enum { COUNTED_ROWS = 2048, ROWS_AHEAD = 48, CACHED_ROWS = 1 << 17, CACHED_COUNTS = 1 << 14 };

#define FOR_BUNDLES(k, n) _Pragma("GCC unroll 8") for (int k = 0; k < (n); k++)

/* The first is the lowest. */
INLINE uint64_t eight_bytes(const uint8_t *from) {
    uint64_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(bytes) : bytes;
}

/* Fetches scattered rows well before they are counted, and evenly through the passes. */
typedef struct {
    const uint32_t *next, *end;
    int64_t step; /* for every eight rows of a pass */
} row_fetcher;

INLINE void count_pass(const boosted_rows *tree, const counting_pass *pass, int n_bundles,
                       const uint32_t *rows, int64_t n_rows, row_fetcher *fetcher,
                       four_sums *counts) {
    const bundle *bundles = tree->table->binned->bundles + pass->first_bundle;
    const row_amounts *amounts = tree->amounts;
    const uint8_t *codes = pass->codes;
    const int64_t stride = pass->stride;
    four_sums *tables[MAX_PASS_LANES];
    FOR_BUNDLES(k, n_bundles) {
        tables[k] = counts + bundles[k].first;
        __asm__("" : "+r"(tables[k])); /* or the compiler adds the two again for each row */
    }
    /* Codes are read a row ahead, so that no load waits to learn where a store goes. */
    uint32_t row = rows[0], next = rows[1];
    uint64_t next_codes = eight_bytes(codes + row * stride);
    for (int64_t i = 0; i < n_rows;) {
        const uint32_t *fetched = fetcher->next;
        if (fetched < fetcher->end) {
            const int64_t n =
                MIN(MAX(fetcher->step, rows + i - fetched + ROWS_AHEAD), fetcher->end - fetched);
            for (fetcher->next += n; fetched < fetcher->next; fetched++) {
                __builtin_prefetch(amounts + *fetched, 0, 2);
                __builtin_prefetch(codes + *fetched * stride, 0, 2);
            }
        }
        for (const int64_t end = fetched < fetcher->end ? MIN(i + 8, n_rows) : n_rows; i < end;
             i++) {
            const uint64_t own = next_codes;
            const four_sums sums = SUMS_OF(amounts + row);
            row = next, next = rows[i + 2];
            next_codes = eight_bytes(codes + row * stride);
            FOR_BUNDLES(k, n_bundles) tables[k][own >> 8 * k & 255] += sums;
        }
    }
}

static void count_lists(const boosted_rows *tree, const uint32_t *rows, int64_t n_rows,
                        four_sums *counts) {
    const int64_t *starts = tree->table->binned->list_starts;
    const uint32_t *lists = tree->table->binned->lists;
    for (int64_t i = 0; i < n_rows; i++) {
        __builtin_prefetch(lists + starts[rows[i + 4]]);
        const four_sums sums = SUMS_OF(tree->amounts + rows[i]);
        const uint32_t *entry = lists + starts[rows[i]], *end = lists + starts[rows[i] + 1];
        uint32_t own[4], next[4];
        FOR_BUNDLES(k, 4) next[k] = entry[k];
        for (; entry + 4 <= end; entry += 4) {
            FOR_BUNDLES(k, 4) own[k] = next[k], next[k] = entry[k + 4];
            FOR_BUNDLES(k, 4) counts[own[k]] += sums;
        }
        FOR_BUNDLES(k, 3) if (entry + k < end) counts[next[k]] += sums;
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

static void count(const boosted_rows *tree, const uint32_t *rows, int64_t n_rows, int32_t part,
                  int32_t n_parts, void *counts) {
    const binned_table *binned = tree->table->binned;
    const counting_pass *first = binned->passes + share_start(binned->n_passes, part, n_parts);
    const counting_pass *end = binned->passes + share_start(binned->n_passes, part + 1, n_parts);
    const bool is_large = binned->n_counts > CACHED_COUNTS;
    const bool is_scattered =
        tree->table->n_rows > CACHED_ROWS && n_rows && rows[n_rows - 1] - rows[0] > 2 * n_rows;
    const int64_t step = is_large ? 8 * COUNTED_ROWS : COUNTED_ROWS;
    row_fetcher fetcher = {rows, rows, 7 / MAX(end - first, 1) + 1};
    for (int64_t start = 0; start < n_rows; start += step) {
        const int64_t n = MIN(step, n_rows - start);
        if (is_scattered) fetcher.end = rows + MIN(start + 2 * step, n_rows);
        for (const counting_pass *p = first; p < end; p++) {
            if (p->stride < binned->n_bundles &&
                (p == first || p->codes != p[-1].codes + p[-1].n_bundles))
                fetcher.next = rows + start;
            /* In order, the next pass's counts arrive sooner than its rows would fetch them. */
            for (int32_t k = 0; is_large && p + 1 < end && k < p[1].n_bundles; k++) {
                const bundle *own = &binned->bundles[p[1].first_bundle + k];
                for (int32_t code = 0; code < own->n_codes; code += 2)
                    __builtin_prefetch((four_sums *)counts + own->first + code, 1, 2);
            }
#define PASS(width)                                                                                \
    case width: count_pass(tree, p, width, rows + start, n, &fetcher, counts); break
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
        if (binned->lists && !part) count_lists(tree, rows + start, n, counts);
    }
    for (const counting_pass *p = first; p < end; p++)
        for (int32_t k = p->first_bundle; k < p->first_bundle + p->n_bundles; k++)
            if (binned->bundles[k].n_columns > 1) unbundle(binned, &binned->bundles[k], counts);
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

static bool cell_goes_left(const void *context, uint32_t row) {
    const bin_rule *rule = context;
    const fs_column *cells = &rule->table->columns[rule->split->feature].cells;
    return goes_left(rule->split, read_cell(cells, row), cells->type);
}

static int64_t divide(const bin_rule *rule, const uint32_t *rows, int64_t n, uint32_t *left,
                      uint32_t *right) {
    const binned_column *c = &rule->table->binned->columns[rule->split->feature];
    const int32_t end = rule->n_left_bins,
                  also = !rule->split->missing_left ? -1 : c->n_bins * (c->fine_bins ? 256 : 1);
#define DIVIDE(...) divide_by_codes((code_rule){__VA_ARGS__}, rows, n, left, right)
    if (rule->split->rule == FS_LEVELS) return DIVIDE(c->bins, 1, 1, -1, rule->goes_right);
    if (!rule->n_unsure)
        return c->fine_bins ? DIVIDE(c->fine_bins, 2, end, also) : DIVIDE(c->bins, 1, end, also);
    return DIVIDE(c->fine_bins ? (void *)c->fine_bins : c->bins, c->fine_bins ? 2 : 1, end, also,
                  NULL, cell_goes_left, rule, end + rule->n_unsure);
}

const binned_kernels binned_rows = {size_up, round_rows, count, accumulate, divide};
