/* A random search, with a lane per row. One pass finds a column's range, and a second sums the
 * rows on the left of the cut that was drawn from it. */
#include "search/draw.h"
#include "search/kernels.h"
#include "search/read/rows.h"
#include "table/binned.h"

/* A float's key in 32 bits, and back. */
INLINE vi keys_of_floats(vf x) {
    return select_ints(x == x, with_sign_of((vi)magnitude(x), (vi)x), splat_int(INT32_MAX));
}

INLINE uint64_t widen_key(int32_t key, fs_type type) {
    const float size = ((vf)splat_int(key < 0 ? -key : key))[0];
    return double_to_key(key < 0 ? -size : size, type);
}

static key_range read_floats(const fs_column *column, const uint32_t *rows, int64_t n, vi *keys) {
    FOR_EACH_CELL(column, ((row_set){rows, 0, (int64_t)vectors_for(n) * LANES}),
                  ((float *)keys)[i] = (float)value_to_double(value, type));
    key_range extent;
    READ_KEYS(keys, n, INT32_MAX, extent, keys_of_floats((vf)keys[v]));
    return extent;
}

/* A rank that divides the `n` listed ones as `key` divides their values. The lowest of them is not
 * above the key, and the highest is. */
INLINE int32_t rank_at_most(const ranked_column *column, const int32_t *ranks, int64_t n,
                            key_range extent, uint64_t key) {
    const fs_type type = column->values.type;
    const bool is_plain = is_floats(&column->values);
    const float threshold = (float)key_to_value(key, FS_FLOAT32).real;
#define IS_BELOW(rank)                                                                             \
    (is_plain ? ((const float *)column->values.data)[rank] <= threshold                            \
              : value_to_key(value_of_rank(column, rank), type) <= key)
    int32_t low = extent.low, span = extent.high - extent.low;
    /* A bisection's reads wait for each other, and those of a few rows do not. */
    if (n <= 2 * exponent_of(span)) {
        for (int64_t i = 0; i < n; i++) {
            const int32_t rank = MIN(ranks[i], extent.high); /* which passes over a missing one */
            low = MAX(low, -IS_BELOW(rank) & rank);
        }
        return low;
    }
    for (; span > 1; span -= span / 2) low += -IS_BELOW(low + span / 2) & span / 2;
    return low;
}

/* Sums the rows whose lanes are set in `chosen`, into a group of zeros. */
static void sum_chosen(const statistics *stats, const vi *chosen, int64_t *restrict left) {
    const int64_t n = stats->rows.count;
    const int32_t *mask = (const int32_t *)chosen;
    for (const addend *each = stats->addends; each < stats->addends + stats->n_addends; each++) {
        const addend a = *each;
        int64_t all = 0, second = 0;
        const bool is_whole = !a.amounts || (stats->classes && stats->whole);
        if (a.slots && (stats->n_dims > (is_whole ? 4 : 2) || !stats->classes)) {
            const int64_t one = one_row(stats);
            int64_t *sums = left + a.base;
            if (a.amounts)
                for (int64_t i = 0; i < n; i++) sums[a.slots[i]] += a.amounts[i] & mask[i];
            else
                _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i++) sums[a.slots[i]] +=
                    one & mask[i];
        } else if (is_whole) {
            for (int32_t s = 0; s < (a.slots ? stats->n_dims : 1); s++) {
                vi units = {0};
                for (int32_t v = 0; v < vectors_for(n); v++) {
                    vi own = chosen[v] &
                             (a.amounts ? upper_halves(a.amounts + v * LANES) : splat_int(1));
                    if (a.slots) own &= load_ints(a.slots + v * LANES) == s;
                    units += own;
                }
                left[a.base + s] += sum_of_lanes(units) * one_row(stats);
            }
        } else {
            for (int64_t i = 0; i < n; i++) {
                all += a.amounts[i] & mask[i];
                second +=
                    a.amounts[i] & mask[i] & -(int64_t)(a.slots ? a.slots[i] : a.amounts[i] < 0);
            }
        }
        left[a.base] += all - second;
        if (a.base + 1 < stats->n_slots) left[a.base + 1] += second;
    }
}

static fs_status finish_cut(worker *w, int32_t position, cut c, bool has_missing, vi *chosen) {
    const int64_t n = w->query->stats->rows.count, last = vectors_for(n) - 1;
    chosen[last] &= first_lanes(n - last * LANES);
    sweep_begin(w, position);
    w->sweep.has_missing = has_missing; /* `left` gets those that go there */
    sum_chosen(w->query->stats, chosen, w->sweep.left);
    evaluate_cut(w, c);
    return sweep_end(w);
}

/* The lanes' greatest `low` and least `high`, or with `outer` the other way round. */
INLINE key_pair join_lanes(vd low, vd high, bool outer, fs_type type) {
    double a = low[0], b = high[0];
    for (int lane = 1; lane < LANES / 2; lane++)
        a = outer ? MIN(low[lane], a) : MAX(low[lane], a),
        b = outer ? MAX(high[lane], b) : MIN(high[lane], b);
    return (key_pair){double_to_key(a, type), double_to_key(b, type)};
}

/* For cells that a double holds and a float does not. The least and greatest pass over NaN. */
static fs_status cut_doubles(worker *w, int32_t position, const uint32_t *rows, vi *chosen) {
    const query *q = w->query;
    const fs_column *column = column_at(q, position);
    const int64_t n_vectors = 2 * (int64_t)vectors_for(q->stats->rows.count);
    const row_set padded = {rows, 0, n_vectors * LANES / 2};
    double *cells = RESERVE(w->scratch.items, double, padded.count);
    if (!cells) return FS_NO_MEMORY;
    FOR_EACH_CELL(column, padded, cells[i] = value_to_double(value, type));
    const vd *const end = (vd *)cells + n_vectors;
    vd low = all_lanes(INFINITY), high = -low;
    vi gaps = {0};
    for (const vd *x = (vd *)cells; x < end; x++)
        low = min_doubles(*x, low), high = max_doubles(*x, high), gaps |= (vi)(*x != *x);
    const key_pair extent = join_lanes(low, high, true, column->type);
    cut c = {0};
    if (!draw_cut(q, position, extent.low, extent.high, any(gaps), &c)) {
        note_constant(q, position);
        return FS_OK;
    }
#define NUMBER(key) value_to_double(key_to_value(key, column->type), column->type)
    const double drawn = NUMBER(c.drawn);
    vd lower = all_lanes(NUMBER(extent.low)), upper = all_lanes(NUMBER(extent.high));
    for (const vd *x = (vd *)cells; x < end; x++) {
        const vbits is_above = (vbits)(*x > drawn); /* its set lanes turn a number into NaN */
        lower = max_doubles((vd)((vbits)*x | is_above), lower);
        upper = min_doubles((vd)((vbits)*x | ~is_above), upper);
    }
    const key_pair gap = join_lanes(lower, upper, false, column->type);
    c.lower = gap.low, c.upper = gap.high;
    for (int64_t i = 0; i < padded.count; i++)
        ((int32_t *)chosen)[i] = -(c.missing_left ? !(cells[i] > drawn) : cells[i] <= drawn);
    return finish_cut(w, position, c, any(gaps), chosen);
}

static fs_status cut_randomly(worker *w, int32_t position, const uint32_t *rows, vi *keys) {
    const query *q = w->query;
    const int64_t n = q->stats->rows.count;
    const ranked_column *ranked = q->by_rank ? ranks_of(q, position) : NULL;
    const fs_type type = column_at(q, position)->type;
    if (!ranked && type_size(type) == 8 && !is_float_type(type)) return sweep_column(w, position);
    if (!ranked && is_wide_type(type)) return cut_doubles(w, position, rows, keys);
    const key_range extent = ranked ? read_ranks(ranked, rows, n, keys)
                                    : read_floats(column_at(q, position), rows, n, keys);
    if (is_one_value(extent)) {
        note_constant(q, position);
        return FS_OK;
    }
#define FULL_KEY(key)                                                                              \
    (ranked ? value_to_key(value_of_rank(ranked, key), type) : widen_key(key, type))
    cut c = {0};
    if (!draw_cut(q, position, FULL_KEY(extent.low), FULL_KEY(extent.high), extent.has_missing, &c))
        return FS_OK;
    const int32_t last =
        ranked ? rank_at_most(ranked, (const int32_t *)keys, n, extent, c.drawn)
               : keys_of_floats(
                     splat(float_at_most(value_to_double(key_to_value(c.drawn, type), type))))[0];
    const int32_t also = !c.missing_left ? last : ranked ? ranked->n_values : INT32_MAX;
    vi lower = splat_int(extent.low), upper = splat_int(extent.high);
    const int32_t n_vectors = vectors_for(n);
    for (int32_t v = 0; v < n_vectors; v++) {
        const vi key = keys[v], is_above = key > last;
        lower = max_ints(select_ints(is_above, lower, key), lower);
        upper = min_ints(select_ints(is_above, key, upper), upper);
        keys[v] = ~is_above | (key == also);
    }
    c.lower = ranked ? (uint64_t)greatest_int(lower) : widen_key(greatest_int(lower), type);
    c.upper = ranked ? (uint64_t)least_int(upper) : widen_key(least_int(upper), type);
    return finish_cut(w, position, c, extent.has_missing, keys);
}

fs_status search_randomly(worker *w, int32_t first, int32_t count) {
    const statistics *stats = w->query->stats;
    const uint32_t *rows = padded_rows(w);
    vi *keys = RESERVE(w->scratch.keys, vi, vectors_for(stats->rows.count));
    if (!rows || !keys) return FS_NO_MEMORY;
    for (int32_t position = first; position < first + count && !is_settled(w); position++) {
        TRY(cut_randomly(w, position, rows, keys));
        TRY(count_work(w, 2 * stats->rows.count * stats->n_addends));
    }
    return FS_OK;
}
