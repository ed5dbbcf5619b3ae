/* Bounds on a caller's score that is said to be convex.
 *
 * Between two cuts, each of the left side's sums stays in a range. The score is greatest at a
 * corner of the box that those ranges make. A corner that scores 0 or less may have been vetoed,
 * and so says nothing. */
#pragma once

#include <float.h>

#include "screen/screen.h"

/* Scores two sides, given in units. `room` has twice the caller's sums, and is 0 where no dimension
 * is. */
INLINE double score_sums(const statistics *stats, const double *left, const double *right,
                         int32_t n_dims, double *room) {
    for (int32_t t = 0; t < n_dims; t++) {
        room[stats->places[t]] = left[t] * stats->sum_units[t];
        room[stats->n_scored + stats->places[t]] = right[t] * stats->sum_units[t];
    }
    return stats->objective->score(room, room + stats->n_scored, stats->score_context);
}

typedef struct {
    double ends[FS_MAX_CONVEX_SUMS][2];
    bool is_cut_off; /* by what the node's sums can reach, so that it is not centred */
    int flat;        /* a bit for each dimension whose ends are equal */
    int32_t least_weight, most_weight;
} box;

/* Truncation widens the box, unless the sums are whole counts. */
INLINE box box_between(const screen *sc, const vi *least, const vi *most, int64_t stride, int lane,
                       int32_t n_dims) {
    const statistics *stats = sc->stats;
    box b;
    b.is_cut_off = false, b.flat = 0;
    b.least_weight = stats->classes ? 0 : least[0][lane];
    b.most_weight = stats->classes ? 0 : most[0][lane];
    for (int32_t t = 0; t < n_dims; t++) {
        const int64_t up = stats->classes ? t : 1 + 2 * t;
        double low = least[up * stride][lane], high = most[up * stride][lane], floor = 0;
        const double ceiling = (double)stats->total[up] * (stats->counting ? 1 : 0x1p-32);
        if (stats->classes) {
            b.least_weight += (int32_t)low, b.most_weight += (int32_t)high;
        } else {
            low -= most[(up + 1) * stride][lane], high -= least[(up + 1) * stride][lane];
            floor = (double)stats->total[up + 1] / FIXED_ONE;
        }
        b.ends[t][0] = MAX(low - sc->slack, floor);
        b.ends[t][1] = MIN(high + sc->slack, ceiling);
        b.flat |= (b.ends[t][0] == b.ends[t][1]) << t;
        b.is_cut_off |= low - sc->slack < floor || high + sc->slack > ceiling;
    }
    return b;
}

/* The score at a corner, whose bits choose the ends; or for -1, at the centre. */
INLINE double score_in_box(const statistics *stats, const box *b, int corner, int32_t n_dims) {
    double left[FS_MAX_CONVEX_SUMS], right[FS_MAX_CONVEX_SUMS], room[2 * FS_MAX_CONVEX_SUMS] = {0};
    for (int32_t t = 0; t < n_dims; t++) {
        left[t] = corner < 0 ? (b->ends[t][0] + b->ends[t][1]) / 2 : b->ends[t][corner >> t & 1];
        right[t] = stats->sums[t] - left[t];
    }
    return score_sums(stats, left, right, n_dims, room);
}

/* The score is never asked about a side that may be empty. */
INLINE vf bound_lanes(const screen *sc, const vi *least, const vi *most, int64_t stride,
                      int32_t n_dims) {
    const statistics *stats = sc->stats;
    const bool is_exact = least == most && !sc->slack;
    const int32_t doubt = stats->whole ? 0 : (int32_t)sc->slack * n_dims;
    vf bounds;
    FOR_LANES(lane) {
        const box b = box_between(sc, least, most, stride, lane, n_dims);
        const bool may_be_empty = !b.least_weight || b.most_weight >= sc->weight - doubt;
        double bound = may_be_empty && !(least == most && stats->whole) ? INFINITY : 0;
        for (int corner = 0; !may_be_empty && corner < 1 << n_dims; corner++) {
            if (corner & b.flat) continue;
            const double score = score_in_box(stats, &b, corner, n_dims);
            bound = score > 0 ? MAX(score, bound) : is_exact ? 0 : INFINITY;
        }
        bounds[lane] = (float)bound;
    }
    return bounds;
}

static vf bound_score(const screen *sc, const vi *least, const vi *most, int64_t stride) {
    return sc->n_dims == 2 ? bound_lanes(sc, least, most, stride, 2)
                           : bound_lanes(sc, least, most, stride, sc->n_dims);
}

/* A convex score falls from a box's centre by no more than it rises on the opposite side. */
static vf least_score(const screen *sc, const vi *left, int64_t stride, vf bounds) {
    for (int lane = 0; sc->slack && lane < LANES; lane++) {
        const box b = box_between(sc, left, left, stride, lane, sc->n_dims);
        const double most = bounds[lane] * (1 + 1e-6);
        bounds[lane] = b.is_cut_off || !most || isinf(most)
                           ? 0
                           : (float)(2 * score_in_box(sc->stats, &b, -1, sc->n_dims) - most);
    }
    return min_floats(max_floats(bounds, splat(0)), splat(FLT_MAX));
}

static void finish_convex(screen *sc, double slack) {
    sc->slack = sc->stats->classes && sc->stats->whole ? 0 : (float)(2 * slack);
    sc->root_error = 0;
    sc->root_share = 1e-6;
    sc->error = 4 * FLT_MIN;
}

static const screening convex_screening = {
    .whole_gain = bound_score, .least_gain = least_score, .finish = finish_convex};
