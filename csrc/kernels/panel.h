/* A panel is up to LANES columns that are searched together, one per lane.
 *
 * Whatever their type and layout, the vector routes see cells as *images*: floats in the same
 * order, with NaN for missing. Narrow types are their own images. For a wide type the image is the
 * cell less a pivot, rounded; a lane where that merged or might merge two values is *blurred*. */
#ifndef FS_PANEL_H
#define FS_PANEL_H

#include "../node.h"
#include "simd.h"

enum { TILE_ROWS = 256 };

typedef struct {
    vi used;         /* the lanes that hold a column */
    vi blurred;      /* equal images may be different values */
    vi blurred_zero; /* even images of 0 may be */
    double pivots[LANES];
    const query *query;
    int32_t first, n_lanes; /* positions among the features searched */
    int32_t n_adjacent;     /* columns that one load can take, if that covers the panel; else 0 */
    bool wide;
} panel;

static inline bool is_wide_type(fs_type type) { return type_size(type) > 2 && type != FS_FLOAT32; }

static inline const fs_column *lane_column(const panel *p, int lane) {
    return column_at(p->query, p->first + lane);
}

/* Opens the next panel of the `n_left` columns from `first` on. Panels are evenly filled, since a
 * nearly empty one would wait on its own counters. */
INLINE void open_panel(panel *p, const query *q, int32_t first, int32_t n_left) {
    int32_t n_panels = (n_left + LANES - 1) / LANES, n_lanes = (n_left + n_panels - 1) / n_panels;
    int32_t feature = feature_at(q, first), n_adjacent = q->table->columns[feature].n_adjacent;
    *p = (panel){lane_numbers() < n_lanes, .query = q, .first = first, .n_lanes = n_lanes};
    bool adjacent = n_adjacent >= n_lanes && !lane_column(p, 0)->swapped;
    for (int lane = 1; q->features && lane < n_lanes; lane++)
        adjacent &= q->features[first + lane] == feature + lane;
    p->n_adjacent = adjacent ? n_adjacent : 0;
    for (int lane = 0; lane < (adjacent ? 1 : n_lanes); lane++)
        p->wide |= is_wide_type(lane_column(p, lane)->type);
}

/* The key of a cell, from its image in a lane that is not blurred. */
static inline uint64_t image_to_key(const panel *p, int lane, float image) {
    return double_to_key(image + p->pivots[lane], lane_column(p, lane)->type);
}

/* Converts adjacent cells row by row. `out` is floats, or doubles for a wide type. */
INLINE void convert_rows(const panel *p, row_set rows, fs_type type, void *restrict out) {
    const fs_column column = *lane_column(p, 0);
    const int size = type_size(type), n_lanes = p->n_lanes;
    const bool whole = p->n_adjacent >= LANES;
    for (int64_t i = 0; i < rows.count; i++) {
        const char *cells = cell_address(&column, row_at(rows, i));
        if (type == FS_FLOAT32) {
            ((vf *)out)[i] = load_first(cells, n_lanes);
            continue;
        }
#define CONVERT(n)                                                                                 \
    _Pragma("GCC unroll 1") for (int lane = 0; lane < (n); lane++) {                               \
        fs_value x = load_value(cells + lane * size, type, false);                                 \
        if (is_wide_type(type))                                                                    \
            ((double *)out)[i * LANES + lane] = value_to_double(x, type);                          \
        else                                                                                       \
            ((float *)out)[i * LANES + lane] = (float)(int32_t)x.integer;                          \
    }
        if (whole) CONVERT(LANES) else CONVERT(n_lanes)
#undef CONVERT
    }
}

/* Copies a tile of cells to `out` as floats, or as doubles for a wide panel. Unused lanes are
 * left with anything. */
static void read_tile(const panel *p, row_set rows, void *restrict out) {
    switch (p->n_adjacent ? lane_column(p, 0)->type : FS_FLOAT16) {
    case FS_FLOAT32: convert_rows(p, rows, FS_FLOAT32, out); return;
    case FS_FLOAT64: convert_rows(p, rows, FS_FLOAT64, out); return;
    case FS_INT64: convert_rows(p, rows, FS_INT64, out); return;
    case FS_INT32: convert_rows(p, rows, FS_INT32, out); return;
    case FS_INT16: convert_rows(p, rows, FS_INT16, out); return;
    case FS_INT8: convert_rows(p, rows, FS_INT8, out); return;
    case FS_UINT8: convert_rows(p, rows, FS_UINT8, out); return;
    case FS_BOOL: convert_rows(p, rows, FS_BOOL, out); return;
    default: break;
    }
    for (int lane = 0; lane < p->n_lanes; lane++) {
        double *doubles = (double *)out + lane;
        float *floats = (float *)out + lane;
        if (p->wide)
            FOR_EACH_CELL(lane_column(p, lane), rows,
                          doubles[i * LANES] = value_to_double(value, type));
        else
            FOR_EACH_CELL(lane_column(p, lane), rows,
                          floats[i * LANES] = (float)value_to_double(value, type));
    }
}

/* Rounds a wide tile to images, and notes the lanes where that lost something. */
static void narrow_tile(panel *p, const double *restrict wide, int64_t n, vf *restrict images) {
    int64_t lost[LANES] = {0}, lost_zero[LANES] = {0};
    double pivots[LANES], exact_below[LANES];
    FOR_LANES(lane) {
        bool integers = lane < p->n_lanes && !is_float_type(lane_column(p, lane)->type);
        exact_below[lane] = integers ? 0x1p53 : NAN;
        pivots[lane] = p->pivots[lane];
    }
    for (int64_t i = 0; i < n; i++) {
        _Pragma("GCC unroll 1") FOR_LANES(lane) {
            double x = wide[i * LANES + lane];
            float image = (float)(x - pivots[lane]);
            double back = (double)image + pivots[lane];
            int64_t differs = (back < x) | (back > x) | (fabs(x) >= exact_below[lane]);
            lost[lane] |= differs;
            lost_zero[lane] |= differs & ((double)image == 0);
            ((float *)images)[i * LANES + lane] = image;
        }
        images[i] = keep(p->used, images[i]);
    }
    FOR_LANES(lane) {
        p->blurred[lane] |= -(int32_t)lost[lane];
        p->blurred_zero[lane] |= -(int32_t)lost_zero[lane];
    }
}

/* Scratch for one tile. */
typedef struct {
    vf images[TILE_ROWS];
    double wide[TILE_ROWS * LANES];
} tile;

/* Fills `t->images` for up to TILE_ROWS rows. Unused lanes are 0. */
static void load_images(panel *p, row_set rows, tile *t) {
    read_tile(p, rows, p->wide ? (void *)t->wide : t->images);
    if (p->wide)
        narrow_tile(p, t->wide, rows.count, t->images);
    else if (p->n_lanes < LANES && !(p->n_adjacent && lane_column(p, 0)->type == FS_FLOAT32))
        for (int64_t i = 0; i < rows.count; i++) t->images[i] = keep(p->used, t->images[i]);
}

/* Takes each lane's majority value among `rows` as its pivot (or some value, if there is none).
 * That keeps apart values with a large common offset, and gives the commonest an exact image. */
static void choose_pivots(panel *p, row_set rows, tile *t) {
    double lead[LANES] = {0};
    read_tile(p, rows, t->wide);
    for (int64_t i = 0; i < rows.count; i++)
        FOR_LANES(lane) {
            double x = t->wide[i * LANES + lane];
            bool votes = lane < p->n_lanes && fabs(x) < 0x1p100;
            double pivot = votes && lead[lane] == 0 ? x : p->pivots[lane];
            lead[lane] += !votes ? 0 : x == pivot ? 1 : -1;
            p->pivots[lane] = pivot;
        }
}

#endif
