/* A panel is up to LANES columns that are searched together, one per lane.
 *
 * Whatever their type and layout, the vector routes see cells as *images*: floats in the same
 * order, with NaN for missing. Narrow types are their own images. For a wide type the image is the
 * cell less a pivot, rounded; a lane where that merged or might merge two values is *blurred*. */
#ifndef FS_PANEL_H
#define FS_PANEL_H

#include "../node.h"
#include "simd.h"

typedef struct {
    vi used;         /* the lanes that hold a column */
    vi blurred;      /* equal images may be different values */
    vi blurred_zero; /* even images of 0 may be */
    double pivots[LANES];
    const query *query;
    int32_t first, n_lanes; /* positions among the features searched */
    bool adjacent;          /* one load can take a row's cells */
    bool wide;
} panel;

static inline const fs_column *lane_column(const panel *p, int lane) {
    return column_at(p->query, p->first + lane);
}

/* Opens the next panel of the `n_left` columns from `first` on. Panels are evenly filled, since a
 * nearly empty one would wait on its own counters. */
INLINE void open_panel(panel *p, const query *q, int32_t first, int32_t n_left) {
    int32_t n_panels = (n_left + LANES - 1) / LANES,
            n_lanes = n_panels == 1 ? n_left : (n_left + n_panels - 1) / n_panels;
    const table_column *start = &q->table->columns[feature_at(q, first)];
    *p = (panel){lane_numbers() < n_lanes, .query = q, .first = first, .n_lanes = n_lanes};
    bool adjacent = start->n_adjacent >= n_lanes && !start->cells.swapped;
    for (int lane = 1; q->features && adjacent && lane < n_lanes; lane++) {
        const table_column *next = &q->table->columns[q->features[first + lane]];
        adjacent = next->run == start->run && next->n_adjacent == start->n_adjacent - lane;
    }
    p->adjacent = adjacent;
    for (int lane = 0; lane < (adjacent ? 1 : n_lanes); lane++)
        p->wide |= is_wide_type(lane_column(p, lane)->type);
}

/* The key of a cell, from its image in a lane that is not blurred. */
static inline uint64_t image_to_key(const panel *p, int lane, float image) {
    return double_to_key(image + p->pivots[lane], lane_column(p, lane)->type);
}

#endif
