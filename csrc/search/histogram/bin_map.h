/* A rising map from each lane's floats to a few hundred bins, planned from a sample.
 *
 * The map is linear near a centre and logarithmic in the tails, so skew and outliers cost little.
 * The centre has a bin to itself, and is the commonest value where one is very common. Small
 * integers get a bin each, and then need no sorting. A poor plan is slow, but never wrong. */
#pragma once

#include "search/read/tiles.h"

enum { MAX_BINS = 4000, MAX_WANTED_BINS = 2048, MAX_SAMPLE = 64 };

/* Bin 0 stays empty, 1 to `n_bins` hold values, and the one after them is for missing.
 * A cell's *code* is bin * LANES + lane. */
typedef struct {
    vf centre;
    vf other;     /* with `has_two_values`, the second */
    vf linear;    /* the distance from the centre at which the logarithm takes over */
    vi shift;     /* a bin is 2^shift steps of `stretched` */
    vi middle;    /* the centre's bin */
    vi common;    /* the lanes whose centre seems to be a common value */
    vi integers;  /* the lanes with a bin per integer */
    vi fractions; /* not 0 in the lanes that turned out to hold something else */
    int32_t n_bins;
    bool sparse;         /* most cells seem to be at the centre */
    bool has_two_values; /* so far, in every lane */
} bin_map;
_Static_assert((MAX_BINS + 2) * LANES <= UINT16_MAX, "codes have 16 bits");

#define INTEGER_STEP 0x1p23f /* floats from here to twice this are 1 apart */

/* A float's bits rise linearly within an octave, and by the same amount for each octave. */
INLINE vi stretched(vf distance, vf linear) { return (vi)(distance + linear) - (vi)linear; }

/* Evenly spread rows, jittered so that a periodic column does not fool them. */
static row_set sample_rows(row_set rows, int32_t n, uint32_t *list) {
    n = (int32_t)MIN(n, rows.count);
    uint64_t step = (uint64_t)rows.count / (uint64_t)n;
    for (uint32_t i = 0; i < (uint32_t)n; i++)
        list[i] = (uint32_t)row_at(rows, (int64_t)(i * step + (step * (i * 0x9e3779b9u) >> 32)));
    return (row_set){list, 0, n};
}

/* Sorts each lane, after replacing what is missing or huge by a value seen before it. */
static void sort_sample(vf *sample, int32_t n) {
    vf usable = {0};
    for (int32_t i = 0; i < n; i++)
        usable = select_floats(magnitude(sample[i]) < 0x1p100f, sample[i], usable);
    for (int32_t i = 0; i < n; i++) {
        vf moving = usable = select_floats(magnitude(sample[i]) < 0x1p100f, sample[i], usable);
        for (int32_t j = 0; j < i; j++) {
            vf held = sample[j];
            sample[j] = min_floats(moving, held);
            moving = max_floats(moving, held);
        }
        sample[i] = moving;
    }
}

/* How far from the centre to plan for, given the sample's last two distances on that side. */
INLINE vf planned_reach(vf last, vf before_last, vf linear) {
    vf trusted = select_floats(before_last > 0, min_floats(last, 4 * before_last), last);
    return max_floats(1.4f * trusted, linear / 8);
}

/* Plans for about `wanted` bins, or up to `most` if that lets integers have one each. */
static void plan_bins(bin_map *map, vf *sample, int32_t n, vi used, int32_t wanted, int32_t most) {
    sort_sample(sample, n);
    vf low = sample[0], high = sample[n - 1], median = sample[n / 2];
    vf q1 = sample[n / 4], q3 = sample[n - 1 - n / 4], span = high - low;

    /* Values that crowd one end are measured from that end. */
    vi common = (q1 == median) | (q3 == median);
    vi from_low = ~common & ((q3 - median > median - low) | (q1 == low));
    vi from_high = ~common & ((median - q1 > high - median) | (q3 == high));
    vf centre = select_floats(from_low, low, select_floats(from_high, high, median));
    vi n_off = {0}, integers = (magnitude(low) < 0x1p22f) & (span * 1.25f + 8 <= (float)most);
    vf distances = {0};
    vi has_third = {0};
    for (int32_t i = 0; i < n; i++) {
        integers &= fraction_bits(sample[i]) == 0;
        n_off -= sample[i] != centre;
        has_third |= (sample[i] != low) & (sample[i] != high);
        distances += magnitude(sample[i] - centre);
    }
    vf linear = select_floats(from_low | from_high, magnitude(median - centre) / 8, q3 - q1);
    vf typical = select_floats(n_off > 0, distances / to_float(max_ints(n_off, splat_int(1))),
                               magnitude(centre) + 1);
    linear = select_floats(linear > 0, linear, typical);
    linear = max_floats(linear, splat(0x1p-120f));
    vi below = stretched(planned_reach(centre - low, centre - sample[n > 1], linear), linear);
    vi above =
        stretched(planned_reach(high - centre, sample[n - 1 - (n > 1)] - centre, linear), linear);
    vf steps_per_bin = (to_float(below) + to_float(above)) * (1.42f / (float)wanted);
    /* This limit and that on `linear` keep the encoder's origin positive, so that its steps cannot
     * overflow. */
    vi shift = min_ints(((vi)steps_per_bin >> 23) - 127, splat_int(25));

    int32_t lean = 0;
    FOR_LANES(lane) lean += used[lane] & (n - 5 * n_off[lane]);
    vi margin = to_int(
        keep(integers, min_floats(span / 2 + (float)(wanted / 32), ((float)most - span) / 2 - 3)));
    below = select_ints(integers, to_int(keep(integers, centre - low)) + margin,
                        shift_down(below, shift));
    above = select_ints(integers, to_int(keep(integers, high - centre)) + margin,
                        shift_down(above, shift));

    /* Both sides have two bins more: next to the centre, and for all that lies beyond. */
    vi needed = below + above + 5;
    int32_t n_bins = greatest_int(used & needed);
    *map = (bin_map){
        .centre = centre,
        .linear = select_floats(integers, splat(INTEGER_STEP), linear),
        .shift = ~integers & shift,
        .middle = select_ints(used, 3 + below + (n_bins - needed) / 2, splat_int(1)),
        .common = common | (q1 == low) | (q3 == high),
        .integers = integers & used,
        .n_bins = n_bins,
        .sparse = lean > 0,
        .other = select_floats(
            centre > low, low,
            select_floats(span > 0, high, centre + select_floats(centre > 0, -centre, splat(1)))),
        .has_two_values = !any(used & has_third)};
}

/* A map in the form that the inner loop wants. */
typedef struct {
    vf to_centre, linear;
    vi origin, shift, first, last, missing, base;
} encoder;

INLINE encoder encoder_for(const bin_map *m) {
    /* Adding 0 - centre cannot give -0, which would count as below the centre. */
    return (encoder){0 - m->centre,
                     m->linear,
                     (vi)m->linear - (splat_int(1) << m->shift),
                     m->shift,
                     1 - m->middle,
                     m->n_bins - m->middle,
                     m->n_bins + 1 - m->middle,
                     m->middle * LANES + lane_numbers()};
}

/* An encoder for cells that come from the given lanes. */
INLINE encoder encoder_of_lanes(const encoder *e, vi lanes) {
    return (encoder){(vf)look_up((vi)e->to_centre, lanes),
                     (vf)look_up((vi)e->linear, lanes),
                     look_up(e->origin, lanes),
                     look_up(e->shift, lanes),
                     look_up(e->first, lanes),
                     look_up(e->last, lanes),
                     look_up(e->missing, lanes),
                     look_up(e->base, lanes)};
}

INLINE vi encode(const encoder *e, vf x) {
    vf offset = x + e->to_centre;
    vi steps = shift_down((vi)(magnitude(offset) + e->linear) - e->origin, e->shift);
    steps = min_ints(max_ints(with_sign_of(steps, (vi)offset), e->first), e->last);
    return select_ints(x == x, steps, e->missing) * LANES + e->base;
}

/* Per lane, a value at or a little beyond the lower end of a bin (step -1) or its upper end (1). */
INLINE vf end_of_bin(const bin_map *map, vi bins, int step) {
    const encoder e = encoder_for(map);
    const vi steps = bins + step - map->middle, size = max_ints(steps, -steps);
    const vf distance =
        (vf)(((vu)size << (vu)e.shift) + ((vu)splat_int(1) << (vu)e.shift >> 1) + (vu)e.origin) -
        e.linear;
    const vf x = map->centre + keep(steps != 0, select_floats(steps < 0, -distance, distance));
    /* That should lie in the next bin. The map rises, so one look settles it. */
    const vi is_beside = (x == x) & ((encode(&e, x) - (bins * LANES + lane_numbers())) * step > 0);
    /* The float after it leaves out that value itself, which may be a common one. */
    const vi inner = (vi)x - with_sign_of(splat_int(step), (vi)x);
    return select_floats(is_beside,
                         select_floats(x == 0, splat((float)-step * 0x1p-149f), (vf)inner),
                         splat((float)step * INFINITY));
}

/* The lanes in which `bin` can hold only one value. All rows must have been encoded. */
INLINE vi holds_one_value(const bin_map *map, const block *p, int32_t bin) {
    vi exact_centre = ~p->lossy | ((map->centre == 0) & ~p->lossy_zero);
    vi inner = splat_int(-(bin > 1 && bin < map->n_bins));
    return ((map->middle == bin) & exact_centre) |
           (inner & map->integers & (map->fractions == 0) & ~p->lossy);
}

/* That one value, as a float. */
static inline float only_value(const bin_map *map, int lane, int32_t bin) {
    int32_t steps = bin - map->middle[lane];
    return map->centre[lane] + (float)(steps - (steps > 0) + (steps < 0));
}
