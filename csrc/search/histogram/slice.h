/* A slice is some cells of one column, with a lane per row. Tabling it gives the class counts on
 * the left of a series of cuts, with a lane per cut. Counts are whole, so a table is exact. */
#pragma once

#include "search/screening.h"
#include "table/row_vectors.h"

enum {
    WEIGHT_BITS = 8,
    MAX_WEIGHT = (1 << WEIGHT_BITS) - 1,
    MAX_PAIRED_ROWS = 48,
    MAX_SLICE_CUTS = 4096
};

typedef enum {
    BY_ROW,   /* a cut after each row's value, in no order */
    BY_VALUE, /* a cut after each integer from `low` on */
    BY_BIN    /* a cut after `low`, and after each of some equal intervals above it */
} tabling;

typedef struct {
    /* The last vector is filled up with copies of the first row that have no weight. */
    vf *cells;
    vi *tags; /* a row's class, then WEIGHT_BITS of weight */
    int32_t n_rows, n_vectors, weight;
    int32_t position; /* of a whole column, among the features searched */
    float low, high, scale;
    bool integers, has_missing;

    tabling kind;
    int32_t n_cut_vectors, stride;
    vi *table; /* per slot: the rows before the slice, then the cuts, then the missing rows */
    vi *sizes; /* per cut, the weight since the one before; unless BY_ROW */
    vf *gains; /* per cut, and there is room for one vector before the first */
    vf top;
} slice;

/* What a pass over cells learns of them. */
typedef struct {
    vf low, high;
    vi fractions, missing;
} extent;

INLINE extent no_extent(void) { return (extent){splat(INFINITY), splat(-INFINITY)}; }

INLINE void widen_extent(extent *e, vf x) {
    *e = (extent){min_floats(x, e->low), max_floats(x, e->high), e->fractions | fraction_bits(x),
                  e->missing | (x != x)};
}

INLINE void set_extent(slice *s, extent e) {
    s->low = least_lane(e.low);
    s->high = greatest_lane(e.high);
    s->integers = !any(e.fractions != 0);
    s->has_missing = any(e.missing);
}

/* The most cuts that a table of so many rows is given. Its counters are numbered in 16 bits. */
INLINE float most_cuts(int32_t n_rows, const screen *sc) {
    float counters = (float)MIN(8 * (int64_t)n_rows, (1 << 16) - MAX_SLICE_SLOTS * 4 * LANES);
    return CLAMP(counters / (float)sc->n_slots, MAX_PAIRED_ROWS, MAX_SLICE_CUTS);
}

/* The vectors that a slice needs for its rows, and for each part of its table. */
typedef struct {
    int64_t rows, stride, all;
} slice_size;

INLINE slice_size size_for(int32_t n_rows, const screen *sc) {
    int64_t rows = vectors_for(n_rows) + 1,
            stride = vectors_for((int32_t)most_cuts(n_rows, sc) + 1) + 2;
    return (slice_size){rows, stride, 2 * rows + (sc->n_slots + 2) * stride};
}

INLINE void place_slice(slice *s, vi *room, slice_size size) {
    s->cells = (vf *)room;
    s->tags = room + size.rows;
    s->sizes = s->tags + size.rows;
    s->gains = (vf *)s->sizes + size.stride + 1;
    s->table = s->sizes + 2 * size.stride;
}

/* Appends the `chosen` rows of a vector, and returns the new count. */
INLINE int32_t append_rows(const slice *s, int32_t n, vf cells, vi tags, vi chosen) {
    unsigned bits = lane_bits(chosen & ((tags & MAX_WEIGHT) > 0));
    store_chosen((int32_t *)s->cells + n, (vi)cells, bits);
    store_chosen((int32_t *)s->tags + n, tags, bits);
    return n + __builtin_popcount(bits);
}

INLINE void end_rows(slice *s, int32_t n, float filling) {
    const vf cells = splat(filling);
    memcpy((float *)s->cells + n, &cells, sizeof cells);
    memset((int32_t *)s->tags + n, 0, sizeof(vi));
    s->n_rows = n;
    s->n_vectors = vectors_for(n);
}

/* Returns false if the values lie too far apart, or too close, for float arithmetic. */
INLINE bool plan_table(slice *s, const screen *sc) {
    float span = s->high - s->low;
    int32_t n_cuts = s->n_rows;
    s->kind = BY_ROW;
    bool pairs = s->weight < 256 && s->n_rows <= MAX_PAIRED_ROWS;
    if ((!pairs || s->n_rows > 16) && s->integers && span < most_cuts(s->n_rows, sc)) {
        s->kind = BY_VALUE;
        s->scale = 1;
        n_cuts = (int32_t)span + 1;
    } else if (!pairs) {
        s->kind = BY_BIN;
        n_cuts = (int32_t)MIN(3 * sqrtf((float)s->n_rows), most_cuts(s->n_rows, sc));
        n_cuts = MAX(n_cuts / LANES, 1) * LANES;
        s->scale = span != 0 ? ((float)n_cuts - 1.5f) / span : 1; /* NaN if all are infinite */
        if (!(s->scale > 0x1p-100f && s->scale < 0x1p100f)) return false;
    }
    s->n_cut_vectors = vectors_for(n_cuts);
    s->stride = s->n_cut_vectors + 2;
    return true;
}

/* The first cut that has each cell on its left. A missing cell gets the place after the last. */
INLINE vi cut_of(const slice *s, vf x) {
    vi above_low = splat_int(-(s->kind == BY_BIN)) & (x > s->low);
    vf steps = min_floats((x - s->low) * s->scale, splat((float)(s->n_cut_vectors * LANES)));
    return to_int(steps) - above_low;
}

/* Compares each row with all the others. That takes no sort, and no branch on the data. The slice
 * is light enough for a slot's sums to fit a byte, so a lane adds up four slots at once. */
INLINE void table_rows(const slice *s, const screen *sc, formula f, const int32_t *before) {
    const float *cells = (const float *)s->cells;
    const int32_t n = s->n_vectors, stride = s->stride, n_slots = sc->n_slots;
    for (int32_t first = 0; first < (is_binary(f) ? 1 : n_slots); first += 4) {
        vi amounts[MAX_PAIRED_ROWS / LANES], *left = s->table + 1 + first * stride;
        const uint32_t rows_byte = (uint32_t)(sc->rows_slot - first);
        const int32_t one_row = rows_byte < 4 ? 1 << 8 * rows_byte : 0;
        for (int32_t v = 0; v < n; v++) {
            vi byte = (s->tags[v] >> WEIGHT_BITS) - first, weight = s->tags[v] & MAX_WEIGHT;
            amounts[v] = ((vi)((vu)weight << (vu)(8 * (byte & 3))) & (byte >> 2 == 0)) |
                         (one_row & (weight > 0));
        }
        for (int32_t v = 0; v < n; v++) {
            const vf x = s->cells[v];
            vu sums = {0};
            for (int32_t j = 0; j < n * LANES; j += LANES)
                _Pragma("GCC unroll 16") FOR_LANES(lane) sums +=
                    (vu)((cells[j + lane] <= x) & ((int32_t *)amounts)[j + lane]);
            for (int c = 0; c < 4 && first + c < n_slots; c++, sums >>= 8)
                left[c * stride + v] = (vi)(sums & 255) + before[first + c];
        }
    }
}

/* The cut of much of the first vector, or -1. Adding to one counter again and again is slow. */
INLINE int32_t find_common_cut(const slice *s) {
    vi cuts = cut_of(s, s->cells[0]), more = cut_of(s, s->cells[s->n_vectors / 2]);
    for (int i = 0; i < 2; i++) {
        int32_t at = i ? cuts[0] : 0;
        int n = __builtin_popcount(lane_bits(cuts == at) | lane_bits(more == at) << LANES);
        if (4 * n > 3 * LANES && at < s->n_cut_vectors * LANES) return at;
    }
    return -1;
}

/* Adds each row to the counts of its cut, unless that is `common`. */
INLINE void count_rows(const slice *s, int32_t rows_slot, int32_t common, int32_t *counts) {
    enum { BLOCK = 256 / LANES, UPPER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ };
    typedef uint16_t half __attribute__((may_alias));
    const int32_t width = s->stride * LANES;
    for (int32_t start = 0; start < s->n_vectors; start += BLOCK) {
        _Alignas(vi)
            int32_t entries[(BLOCK + 1) * LANES]; /* a counter's place << 16, plus a weight */
        uint32_t n = 0;
        for (int32_t v = start, end = MIN(start + BLOCK, s->n_vectors); v < end; v++) {
            vi at = cut_of(s, s->cells[v]), tag = s->tags[v];
            vi entry = (vi)((vu)(at + (tag >> WEIGHT_BITS) * width) << 16) | (tag & MAX_WEIGHT);
            unsigned chosen = common < 0 ? ALL_LANES : lane_bits(at != common);
            if (common < 0)
                *(vi *)(entries + n) = entry;
            else
                store_chosen(entries + n, entry, chosen);
            n += (uint32_t)__builtin_popcount(chosen);
        }
        memset(entries + n, 0, sizeof(vi));
        const half *first = (const half *)entries, *end = first + 2 * n;
        for (const half *e = first; e < end; e += 2 * LANES)
            _Pragma("GCC unroll 16") FOR_LANES(lane) counts[e[2 * lane + UPPER]] +=
                e[2 * lane + !UPPER];
        for (const half *e = first; rows_slot >= 0 && e < end; e += 2)
            counts[rows_slot * width + e[UPPER] % width] += e[!UPPER] != 0;
    }
}

/* Counts the rows between each cut and the next, and then sums those. With the `total` of each
 * slot, a common cut's counts are found by subtraction. */
INLINE void table_counts(const slice *given, const screen *sc, formula f, const int32_t *before,
                         const int32_t *total) {
    const slice copy = *given, *s = &copy; /* local, so that it stays in registers */
    const int32_t stride = s->stride, n_slots = sc->n_slots;
    const int32_t common = total && s->n_rows > 64 ? find_common_cut(s) : -1;
    vi *left = s->table + 1;
    memset(s->table, 0, (size_t)(n_slots * stride) * sizeof(vi));
    if (common < 0)
        count_rows(s, sc->rows_slot, -1, (int32_t *)left);
    else
        count_rows(s, sc->rows_slot, common & INT32_MAX, (int32_t *)left);
    for (int32_t c = 0; common >= 0 && c < n_slots; c++) {
        vi *row = left + c * stride, sums = {0};
        for (int32_t v = 0; v <= s->n_cut_vectors; v++) sums += row[v];
        row[common / LANES] += (lane_numbers() == common % LANES) & (total[c] - sum_of_lanes(sums));
    }
    for (int32_t v = 0; v < s->n_cut_vectors; v++) {
        vi size = {0}, *counts = left + v;
        for (int32_t c = 0; c < n_slots; c++, counts += stride) {
            if (!v) counts[-1] = splat_int(before[c]);
            if (c < dims_of(sc, f)) size += *counts;
            *counts = running_sum(*counts) + ((const int32_t *)counts)[-1];
        }
        s->sizes[v] = size;
    }
    s->sizes[0] |= (lane_numbers() == 0) & 1; /* the lowest value's rows may all be in `before` */
}

/* Puts the missing rows of the whole column at the end of a slice's table. */
static void table_missing(const screen *sc, const slice *column, slice *s) {
    vi *missing = s->table + s->stride - 1;
    for (int32_t c = 0; c < sc->n_slots; c++)
        missing[c * s->stride] =
            s == column ? (vi){0} : column->table[(c + 1) * column->stride - 1];
    for (int32_t v = 0; s == column && v < s->n_vectors; v++)
        FOR_SET_LANES(lane, lane_bits(s->cells[v] != s->cells[v])) {
            int32_t tag = s->tags[v][lane];
            missing[(tag >> WEIGHT_BITS) * s->stride] += (uint8_t)tag;
            if (sc->rows_slot >= 0) missing[sc->rows_slot * s->stride] += (uint8_t)tag != 0;
        }
}

/* Tables a slice and estimates its cuts. Returns the best estimates that are surely allowed. */
INLINE vf screen_slice(const screen *sc, formula f, const slice *column, slice *s,
                       const int32_t *before) {
    if (s->kind == BY_ROW)
        table_rows(s, sc, f, before);
    else
        table_counts(s, sc, f, before, s == column && s->weight == sc->weight ? sc->total : NULL);
    if (column->has_missing) table_missing(sc, column, s);
    const int32_t stride = s->stride;
    const vi *left = s->table + 1, *missing = column->has_missing ? left + stride - 2 : NULL;
    vf best = {0}, top = splat(-1), *gains = s->gains;
    for (int32_t v = 0; v < stride - 2; v++) {
        vf gain = screen_cut(sc, f, left + v, missing, stride, &best);
        top = max_floats(gains[v] = gain, top);
    }
    s->top = top;
    return best;
}

static vf screen_any_slice(const screen *sc, const slice *column, slice *s, const int32_t *before) {
    WITH_CLASS_FORMULA(sc, return screen_slice(sc, f, column, s, before));
    return (vf){0};
}
