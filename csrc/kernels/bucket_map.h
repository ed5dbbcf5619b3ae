/* A rising map from each lane's images to a few hundred buckets, planned from a sample.
 *
 * The map is linear near a centre and logarithmic in the tails, so skew and outliers cost little.
 * The centre has a bucket to itself, and is the commonest value where one is very common. Small
 * integers get a bucket each: that is the count route. A poor plan is slow, but never wrong. */
#ifndef FS_BUCKET_MAP_H
#define FS_BUCKET_MAP_H

#include "panel.h"

enum { MAX_BUCKETS = 2048, MAX_SAMPLE = 64 };

/* Bucket 0 stays empty, 1 to `n_buckets` hold values, and the one after them is for missing.
 * A cell's *code* is bucket * LANES + lane. */
typedef struct {
    vf centre;
    vf linear;  /* the distance from the centre at which the logarithm takes over */
    vf density; /* buckets per step of `stretched` */
    vi middle;  /* the centre's bucket */
    vi integers;  /* the lanes with a bucket per integer */
    vi fractions; /* the lanes that turned out to hold something else */
    int32_t n_buckets;
} bucket_map;
_Static_assert((MAX_BUCKETS + 2) * LANES <= UINT16_MAX, "codes have 16 bits");

#define INTEGER_STEP 0x1p23f /* floats from here to twice this are 1 apart */

/* A float's bits rise linearly within an octave, and by the same amount for each octave. */
INLINE vf stretched(vf distance, vf linear) { return to_float((vi)(distance + linear) - (vi)linear); }

INLINE vi is_fraction(vf x) {
    vf size = magnitude(x);
    return (size + INTEGER_STEP) - INTEGER_STEP != size;
}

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
    for (int32_t i = 0; i < n; i++) usable = choose(magnitude(sample[i]) < 0x1p100f, sample[i], usable);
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
    return greater(1.4f * trusted, linear / 2);
}

/* Plans for `wanted` buckets, or up to `most` if that lets integers have one each. */
static void plan_buckets(bucket_map *map, vf *sample, int32_t n, vi used, int32_t wanted, int32_t most) {
    sort_sample(sample, n);
    vf low = sample[0], high = sample[n - 1], median = sample[n / 2];
    vf q1 = sample[n / 4], q3 = sample[n - 1 - n / 4], span = high - low;

    vi integers = (magnitude(low) < 0x1p22f) & (span * 1.25f + 8 <= (float)most);
    for (int32_t i = 0; i < n; i++) integers &= ~is_fraction(sample[i]);
    vf needed = choose(integers, lesser(2 * span + 10 + (float)(wanted / 16), splat((float)most)),
                       splat((float)wanted));
    map->n_buckets = (int32_t)greatest(keep(used, needed));
    float n_buckets = (float)map->n_buckets;

    /* Values that crowd one end are measured from that end. */
    vi common = (q1 == median) | (q3 == median);
    vi from_low = ~common & ((q3 - median > median - low) | (q1 == low));
    vi from_high = ~common & ((median - q1 > high - median) | (q3 == high));
    vf centre = choose(from_low, low, choose(from_high, high, median));
    vf linear = choose(from_low | from_high, magnitude(median - centre) / 8, q3 - q1);
    linear = choose(linear > 0, linear, choose(span > 0, span, magnitude(centre) + 1) / 16);
    linear = greater(linear, splat(0x1p-120f));
    vf below = stretched(planned_reach(centre - low, centre - sample[n > 1], linear), linear);
    vf above = stretched(planned_reach(high - centre, sample[n - 1 - (n > 1)] - centre, linear), linear);
    vf density = (n_buckets - 4) / (below + above);

    map->centre = centre;
    map->linear = choose(integers, splat(INTEGER_STEP), linear);
    map->density = choose(integers, splat(1), density);
    vf n_below = choose(integers, centre - low + (n_buckets - 4 - span) / 2, below * density);
    map->middle = 3 + to_int(lesser(greater(n_below, splat(0)), splat(n_buckets - 4)));
    map->integers = integers & used;
    map->fractions = (vi){0};
}

INLINE void encode_rows(bucket_map *map, const vf *images, int64_t n, vcode *codes, bool check) {
    const bucket_map m = *map;
    const vi base = m.middle * LANES + lane_numbers();
    const vf first = to_float(1 - m.middle), last = to_float(m.n_buckets - m.middle);
    vi fractions = {0};
    for (int64_t i = 0; i < n; i++) {
        vf x = images[i], offset = x - m.centre;
        vi present = x == x;
        vf steps = fused(stretched(magnitude(offset), m.linear), m.density, keep(offset != 0, splat(1)));
        steps = (vf)((vi)steps | ((vi)offset & INT32_MIN));
        steps = choose(present, lesser(greater(steps, first), last), last + 1);
        codes[i] = __builtin_convertvector(to_int(steps) * LANES + base, vcode);
        if (check) fractions |= is_fraction(x) & present;
    }
    map->fractions |= fractions;
}

static void encode_tile(bucket_map *map, const vf *images, int64_t n, vcode *codes) {
    if (any(map->integers & ~map->fractions))
        encode_rows(map, images, n, codes, true);
    else
        encode_rows(map, images, n, codes, false);
}

/* The lanes in which `bucket` can hold only one value. All rows must have been encoded. */
INLINE vi holds_one_value(const bucket_map *map, const panel *p, int32_t bucket) {
    vi exact_centre = ~p->blurred | ((map->centre == 0) & ~p->blurred_zero);
    vi inner = splat_int(-(bucket > 1 && bucket < map->n_buckets));
    return ((map->middle == bucket) & exact_centre) |
           (inner & map->integers & ~map->fractions & ~p->blurred);
}

/* The image of that one value. */
static inline float only_image(const bucket_map *map, int lane, int32_t bucket) {
    int32_t steps = bucket - map->middle[lane];
    return map->centre[lane] + (float)(steps - (steps > 0) + (steps < 0));
}

#endif
