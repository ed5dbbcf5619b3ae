/* Reading a block, a tile of rows at a time: in place if it can be, and else into a copy. */
#pragma once

#include "search/read/block.h"

enum { TILE_ROWS = 256, PREFETCH_ROWS = 64 };

/* Up to TILE_ROWS rows of LANES adjacent cells: in the table itself, or in a copy. Unused lanes
 * hold anything. */
typedef struct {
    const char *base;
    int64_t stride;
    const uint32_t *rows; /* NULL for one after another */
    int64_t count;
    int64_t beyond; /* how many rows after the tile may be prefetched */
} lines;

/* Scratch for one tile. */
typedef struct {
    vf floats[TILE_ROWS];
    double wide[TILE_ROWS * LANES];
} tile;

INLINE const char *line_at(lines l, int64_t i) {
    return l.base + (l.rows ? l.rows[i] : i) * l.stride;
}

/* The line to prefetch while at line `i`. */
INLINE const char *line_ahead(lines l, int64_t i) {
    return line_at(l, l.rows ? MIN(i + PREFETCH_ROWS, l.count - 1 + l.beyond)
                             : i + MIN(TILE_ROWS, l.beyond));
}

INLINE void prefetch_line(lines l, int64_t i) {
    __builtin_prefetch(line_ahead(l, i) + sizeof(vf) - 1);
}

/* Compiles a statement once for listed lines and once for the others. */
#define WITH_LINES(l, ...)                                                                         \
    if ((l).rows) {                                                                                \
        __VA_ARGS__;                                                                               \
    } else {                                                                                       \
        __VA_ARGS__;                                                                               \
    }

INLINE vf line_floats(lines l, int64_t i) {
    vf floats;
    memcpy(&floats, line_at(l, i), sizeof floats);
    return floats;
}

INLINE lines copied_lines(const void *copy, int cell_size, int64_t count) {
    return (lines){copy, cell_size * LANES, NULL, count, 0};
}

/* Finds the rows in the table itself, unless a whole load would run past its end. */
INLINE bool find_lines(const block *p, row_set rows, lines *out) {
    if (!p->adjacent) return false;
    const table_column *column = &p->query->table->columns[feature_at(p->query, p->first)];
    const fs_column *cells = &column->cells;
    *out = rows.list ? (lines){cells->data, cells->stride, rows.list + rows.first, rows.count}
                     : (lines){cell_address(cells, rows.first), cells->stride, NULL, rows.count};
    out->beyond = rows.beyond;
    if (column->n_adjacent >= LANES) return true;
    uint32_t low = rows.list ? UINT32_MAX : 0, high = rows.list ? 0 : (uint32_t)rows.count - 1;
    for (int64_t i = 0; rows.list && i < rows.count; i++) {
        low = MIN(low, out->rows[i]);
        high = MAX(high, out->rows[i]);
    }
    const char *last = out->base + (cells->stride < 0 ? low : high) * cells->stride;
    return (uintptr_t)last + (uintptr_t)(LANES * type_size(cells->type)) <= column->end;
}

/* Converts lines of a narrow integer type to floats, or of a wide one to doubles. Returns false
 * if an int64 was too large for this quick way. */
INLINE bool convert_lines(lines from, fs_type type, tile *t) {
    const uint64_t bits_of_shifter = 0x4338000000000000; /* 1.5 * 2^52: its last bit is worth 1 */
    vbits too_large = {0};
    for (int64_t i = 0; i < from.count; i++) {
        const char *line = line_at(from, i);
        __builtin_prefetch(line_ahead(from, i) + LANES * type_size(type) - 1);
        vi whole;
        if (type != FS_INT64)
            FOR_LANES(lane)
                whole[lane] =
                    (int32_t)load_value(line + lane * type_size(type), type, false).integer;
        if (!is_wide_type(type)) t->floats[i] = to_float(whole);
        if (type == FS_INT32)
            FOR_LANES(lane) t->wide[i * LANES + lane] = whole[lane];
        for (int half = 0; type == FS_INT64 && half < 2; half++) {
            vbits x;
            memcpy(&x, line + half * sizeof x, sizeof x);
            too_large |= (x + (1ull << 51)) >> 52;
            ((vd *)t->wide)[2 * i + half] = (vd)(x + bits_of_shifter) - 0x1.8p52;
        }
    }
    return !any((vi)too_large != 0);
}

typedef int32_t piece __attribute__((vector_size(16), may_alias));

/* Transposes a square of 4 floats or 2 doubles a side, whose rows are 16 bytes each. */
INLINE void transpose(piece *p, int order) {
    if (order == 4) {
        piece a = SHUFFLE(p[0], p[1], 0, 4, 1, 5), b = SHUFFLE(p[2], p[3], 0, 4, 1, 5);
        piece c = SHUFFLE(p[0], p[1], 2, 6, 3, 7), d = SHUFFLE(p[2], p[3], 2, 6, 3, 7);
        p[0] = a, p[1] = b, p[2] = c, p[3] = d;
    }
    for (int k = 0; k < order; k += 2) {
        piece low = SHUFFLE(p[k], p[k + 1], 0, 1, 4, 5), high = SHUFFLE(p[k], p[k + 1], 2, 3, 6, 7);
        p[k] = low, p[k + 1] = high;
    }
}

INLINE void transpose_columns(const char *const *starts, int64_t n_rows, int order, char *out) {
    const int size = 16 / order;
    for (int64_t i = 0; i < n_rows; i += order) {
        piece square[4];
        for (int k = 0; k < order; k++) {
            __builtin_prefetch(
                (const void *)((uintptr_t)starts[k] + (uintptr_t)((i + TILE_ROWS) * size)));
            memcpy(&square[k], starts[k] + i * size, sizeof(piece));
        }
        transpose(square, order);
        for (int k = 0; k < order; k++) *(piece *)(out + (i + k) * LANES * size) = square[k];
    }
}

/* Copies several lanes from `*lane` on, if they are contiguous floats or doubles, and moves `*lane`
 * to the last of them. */
static bool transpose_lanes(const block *p, int *lane, row_set rows, tile *t) {
    fs_type type = p->wide ? FS_FLOAT64 : FS_FLOAT32;
    int order = 16 / type_size(type);
    if (rows.list || rows.count % order || *lane % order) return false;
    const char *starts[4];
    for (int k = 0; k < order; k++) {
        const fs_column *column = lane_column(p, MIN(*lane + k, p->n_lanes - 1));
        if (column->type != type || column->swapped || column->stride != type_size(type))
            return false;
        starts[k] = cell_address(column, rows.first);
    }
    if (p->wide)
        transpose_columns(starts, rows.count, 2, (char *)(t->wide + *lane));
    else
        transpose_columns(starts, rows.count, 4, (char *)((float *)t->floats + *lane));
    *lane += order - 1;
    return true;
}

/* Picks scattered columns out of each row, as a forest's nodes need, if all are floats or all are
 * doubles. A vector is built in registers and stored whole, since loading one from separate stores
 * would stall. */
INLINE void gather_lanes(const char *const *cells, int64_t stride, row_set rows, int width,
                         bool wide, tile *restrict t) {
    const uint32_t *list = rows.list + rows.first;
    const int64_t last = rows.count - 1 + rows.beyond;
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t at = list[i] * stride;
        if (rows.beyond) __builtin_prefetch(cells[0] + list[MIN(i + PREFETCH_ROWS, last)] * stride);
        float own[LANES] = {0};
        double doubles[LANES] = {0};
        for (int lane = 0; lane < width; lane++)
            wide ? memcpy(&doubles[lane], cells[lane] + at, 8)
                 : memcpy(&own[lane], cells[lane] + at, 4);
        if (!wide) t->floats[i] = vector_of(own);
        for (int half = 0; wide && half < 2; half++)
            ((vd *)t->wide)[2 * i + half] = doubles_of(doubles + half * LANES / 2);
    }
}

static bool gather_tile(const block *p, row_set rows, tile *t) {
    const char *cells[LANES] = {0};
    const fs_type type = p->wide ? FS_FLOAT64 : FS_FLOAT32;
    const int64_t stride = lane_column(p, 0)->stride;
    for (int lane = 0; lane < p->n_lanes; lane++) {
        const fs_column *column = lane_column(p, lane);
        if (column->type != type || column->swapped || column->stride != stride) return false;
        cells[lane] = column->data;
    }
    for (int lane = p->n_lanes; lane < LANES; lane++) cells[lane] = cells[0];
#define GATHER(width)                                                                              \
    p->wide ? gather_lanes(cells, stride, rows, width, true, t)                                    \
            : gather_lanes(cells, stride, rows, width, false, t)
    if (p->n_lanes <= 4)
        GATHER(4);
    else if (p->n_lanes <= 8)
        GATHER(MIN(8, LANES));
    else
        GATHER(LANES);
#undef GATHER
    return true;
}

/* A tile's cells as floats, or as doubles for a wide block. */
static lines read_tile(block *p, row_set rows, tile *t) {
    lines found, copy = p->wide ? copied_lines(t->wide, 8, rows.count)
                                : copied_lines(t->floats, 4, rows.count);
    if (find_lines(p, rows, &found)) {
        switch (lane_column(p, 0)->type) {
        case FS_FLOAT32:
        case FS_FLOAT64: return found;
#define CONVERT(type)                                                                              \
    case type:                                                                                     \
        if (convert_lines(found, type, t)) return copy;                                            \
        break;
            CONVERT(FS_BOOL)
            CONVERT(FS_INT8)
            CONVERT(FS_UINT8)
            CONVERT(FS_INT16)
            CONVERT(FS_UINT16)
            CONVERT(FS_INT32)
            CONVERT(FS_INT64)
#undef CONVERT
        default: break;
        }
    }
    if (rows.list && gather_tile(p, rows, t)) return copy;
    /* Whatever lay in the unused lanes might be denormal, and slow. */
    if (p->n_lanes < LANES) memset((void *)copy.base, 0, (size_t)(copy.stride * rows.count));
    for (int lane = 0; lane < p->n_lanes; lane++) {
        if (transpose_lanes(p, &lane, rows, t)) continue;
        double *doubles = t->wide + lane;
        float *floats = (float *)t->floats + lane;
        bool rounded = false;
        if (p->wide)
            FOR_EACH_CELL(lane_column(p, lane), rows, {
                double x = doubles[i * LANES] = value_to_double(value, type);
                rounded |= type_size(type) == 8 && !is_float_type(type) && fabs(x) >= 0x1p53;
            });
        else
            FOR_EACH_CELL(lane_column(p, lane), rows,
                          floats[i * LANES] = (float)value_to_double(value, type));
        if (rounded) p->lossy[lane] = p->lossy_zero[lane] = -1;
    }
    return copy;
}

/* Rounds doubles to floats. With `check`, notes the lanes where that cannot be undone. */
INLINE void narrow_lines(block *p, lines from, vf *floats, bool check) {
    vd pivots[2];
    vbits lost[2] = {{0}}, lost_zero[2] = {{0}};
    memcpy(pivots, p->pivots, sizeof pivots);
    for (int64_t i = 0; i < from.count; i++) {
        const char *line = line_at(from, i);
        __builtin_prefetch(line_ahead(from, i) + 2 * sizeof(vd) - 1);
        for (int half = 0; half < 2; half++) {
            vd x;
            memcpy(&x, line + half * sizeof x, sizeof x);
            vhalf nearest = ((vhalf *)floats)[2 * i + half] = narrow(x - pivots[half]);
            if (!check) continue;
            vd back = widen(nearest) + pivots[half];
            vbits difference = (vbits)back ^ (vbits)(x + 0.0); /* which turns -0 into 0 */
            lost[half] |= difference;
            lost_zero[half] |= difference & (vbits)(back == pivots[half]);
        }
    }
    for (int lane = 0; check && lane < p->n_lanes; lane++) {
        int half = lane / (LANES / 2), at = lane % (LANES / 2);
        if (lost[half][at]) p->lossy[lane] = -1;
        if (lost_zero[half][at]) p->lossy_zero[lane] = -1;
    }
}

/* A tile's floats. */
static lines read_floats(block *p, row_set rows, tile *t) {
    lines cells = read_tile(p, rows, t);
    if (!p->wide) return cells;
    if (any(p->used & ~p->lossy_zero))
        narrow_lines(p, cells, t->floats, true);
    else
        narrow_lines(p, cells, t->floats, false);
    return copied_lines(t->floats, 4, rows.count);
}

/* Puts a tile's floats in `t->floats`, with 0 in the unused lanes. */
static void load_floats(block *p, row_set rows, tile *t) {
    lines floats = read_floats(p, rows, t);
    vi used = p->used;
    for (int64_t i = 0; i < rows.count; i++) t->floats[i] = keep(used, line_floats(floats, i));
}

/* Takes each lane's majority value among `rows` as its pivot (or some value, if there is none).
 * That keeps apart values with a large common offset, and gives the commonest an exact float. */
static void choose_pivots(block *p, row_set rows, tile *t) {
    double lead[LANES] = {0};
    lines cells = read_tile(p, rows, t);
    for (int64_t i = 0; i < rows.count; i++)
        FOR_LANES(lane) {
            double x = load_value(line_at(cells, i) + 8 * lane, FS_FLOAT64, false).real;
            bool votes = lane < p->n_lanes && fabs(x) < 0x1p100;
            double pivot = votes && lead[lane] == 0 ? x : p->pivots[lane];
            lead[lane] += !votes ? 0 : x == pivot ? 1 : -1;
            p->pivots[lane] = pivot;
        }
}
