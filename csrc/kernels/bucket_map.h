/* A rising map from each lane's images to a few hundred buckets, planned from a sample.
 *
 * The map is linear near a centre and logarithmic in the tails, so skew and outliers cost little.
 * The centre has a bucket to itself, and is the commonest value where one is very common. Small
 * integers get a bucket each: that is the count route. A poor plan is slow, but never wrong. */
#ifndef FS_BUCKET_MAP_H
#define FS_BUCKET_MAP_H

#include "tiles.h"

enum { MAX_BUCKETS = 4000, MAX_WANTED_BUCKETS = 2048, MAX_SAMPLE = 64 };

/* Bucket 0 stays empty, 1 to `n_buckets` hold values, and the one after them is for missing.
 * A cell's *code* is bucket * LANES + lane. */
typedef struct {
    vf centre;
    vf linear;    /* the distance from the centre at which the logarithm takes over */
    vi shift;     /* a bucket is 2^shift steps of `stretched` */
    vi middle;    /* the centre's bucket */
    vi common;    /* the lanes whose centre seems to be a common value */
    vi integers;  /* the lanes with a bucket per integer */
    vi fractions; /* not 0 in the lanes that turned out to hold something else */
    int32_t n_buckets;
    bool sparse; /* most cells seem to be at the centre */
} bucket_map;
_Static_assert((MAX_BUCKETS + 2) * LANES <= UINT16_MAX, "codes have 16 bits");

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
        usable = choose(magnitude(sample[i]) < 0x1p100f, sample[i], usable);
    for (int32_t i = 0; i < n; i++) {
        vf moving = usable = choose(magnitude(sample[i]) < 0x1p100f, sample[i], usable);
        for (int32_t j = 0; j < i; j++) {
            vf held = sample[j];
            sample[j] = lesser(moving, held);
            moving = greater(moving, held);
        }
        sample[i] = moving;
    }
}

/* How far from the centre to plan for, given the sample's last two distances on that side. */
INLINE vf planned_reach(vf last, vf before_last, vf linear) {
    vf trusted = choose(before_last > 0, lesser(last, 4 * before_last), last);
    return greater(1.4f * trusted, linear / 8);
}

/* Plans for about `wanted` buckets, or up to `most` if that lets integers have one each. */
static void plan_buckets(bucket_map *map, vf *sample, int32_t n, vi used, int32_t wanted,
                         int32_t most) {
    sort_sample(sample, n);
    vf low = sample[0], high = sample[n - 1], median = sample[n / 2];
    vf q1 = sample[n / 4], q3 = sample[n - 1 - n / 4], span = high - low;

    /* Values that crowd one end are measured from that end. */
    vi common = (q1 == median) | (q3 == median);
    vi from_low = ~common & ((q3 - median > median - low) | (q1 == low));
    vi from_high = ~common & ((median - q1 > high - median) | (q3 == high));
    vf centre = choose(from_low, low, choose(from_high, high, median));
    vi n_off = {0}, integers = (magnitude(low) < 0x1p22f) & (span * 1.25f + 8 <= (float)most);
    vf distances = {0};
    for (int32_t i = 0; i < n; i++) {
        integers &= fraction_bits(sample[i]) == 0;
        n_off -= sample[i] != centre;
        distances += magnitude(sample[i] - centre);
    }
    vf linear = choose(from_low | from_high, magnitude(median - centre) / 8, q3 - q1);
    vf typical = choose(n_off > 0, distances / to_float(greater_int(n_off, splat_int(1))),
                        magnitude(centre) + 1);
    linear = choose(linear > 0, linear, typical);
    linear = greater(linear, splat(0x1p-120f));
    vi below = stretched(planned_reach(centre - low, centre - sample[n > 1], linear), linear);
    vi above =
        stretched(planned_reach(high - centre, sample[n - 1 - (n > 1)] - centre, linear), linear);
    vf steps_per_bucket = (to_float(below) + to_float(above)) * (1.42f / (float)wanted);
    /* This limit and that on `linear` keep the encoder's origin positive, so that its steps cannot
     * overflow. */
    vi shift = lesser_int(((vi)steps_per_bucket >> 23) - 127, splat_int(25));

    int32_t lean = 0;
    FOR_LANES(lane) lean += used[lane] & (2 * n - 5 * n_off[lane]);
    vi margin = to_int(
        keep(integers, lesser(span / 2 + (float)(wanted / 32), ((float)most - span) / 2 - 3)));
    below = choose_int(integers, to_int(keep(integers, centre - low)) + margin,
                       shift_down(below, shift));
    above = choose_int(integers, to_int(keep(integers, high - centre)) + margin,
                       shift_down(above, shift));

    /* Both sides have two buckets more: next to the centre, and for all that lies beyond. */
    vi needed = below + above + 5;
    int32_t n_buckets = greatest_int(used & needed);
    *map =
        (bucket_map){.centre = centre,
                     .linear = choose(integers, splat(INTEGER_STEP), linear),
                     .shift = ~integers & shift,
                     .middle = choose_int(used, 3 + below + (n_buckets - needed) / 2, splat_int(1)),
                     .common = common | (q1 == low) | (q3 == high),
                     .integers = integers & used,
                     .n_buckets = n_buckets,
                     .sparse = lean > 0};
}

/* A map in the form that the inner loop wants. */
typedef struct {
    vf to_centre, linear;
    vi origin, shift, first, last, missing, base;
} encoder;

INLINE encoder encoder_for(const bucket_map *m) {
    /* Adding 0 - centre cannot give -0, which would count as below the centre. */
    return (encoder){0 - m->centre,
                     m->linear,
                     (vi)m->linear - (splat_int(1) << m->shift),
                     m->shift,
                     1 - m->middle,
                     m->n_buckets - m->middle,
                     m->n_buckets + 1 - m->middle,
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
    steps = lesser_int(greater_int(with_sign_of(steps, (vi)offset), e->first), e->last);
    return choose_int(x == x, steps, e->missing) * LANES + e->base;
}

/* The lanes in which `bucket` can hold only one value. All rows must have been encoded. */
INLINE vi holds_one_value(const bucket_map *map, const panel *p, int32_t bucket) {
    vi exact_centre = ~p->blurred | ((map->centre == 0) & ~p->blurred_zero);
    vi inner = splat_int(-(bucket > 1 && bucket < map->n_buckets));
    return ((map->middle == bucket) & exact_centre) |
           (inner & map->integers & (map->fractions == 0) & ~p->blurred);
}

/* The image of that one value. */
static inline float only_image(const bucket_map *map, int lane, int32_t bucket) {
    int32_t steps = bucket - map->middle[lane];
    return map->centre[lane] + (float)(steps - (steps > 0) + (steps < 0));
}

#endif
