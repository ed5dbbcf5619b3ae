/* Adding one tile of a block's cells to its table: all of them, or those that are off the centre.
 */
#pragma once

#include "search/histogram/bin_map.h"

enum { LAG = 8 }; /* rows from the encoding of one to its adding */

typedef struct {
    void *entries;
    int32_t plane; /* entries from one slot to the next */
    int32_t n_lanes;
    vi used;
} tile_table;

/* Two addends are counted side by side where they can be, so that one addition covers both: the
 * weights and the first target's sums, or two limbs of a class's weights. Until `separate_pairs`,
 * the table then starts with [sign or class][bin][lane] of pairs. For a target that takes a plane
 * more than its three slots would. */
typedef uint64_t amount_pair __attribute__((vector_size(16), may_alias));

INLINE bool counts_pairs(const statistics *stats, const bin_map *map) {
    return !map->sparse &&
           (stats->classes ? stats->n_addends == 2 && stats->n_limbs == 2 : !stats->addends->slots);
}

/* Turns a table with pairs into one of slots. `room` holds half of it. */
static void separate_pairs(const statistics *stats, int64_t *table, int64_t plane, int64_t *room) {
    const int64_t n = (stats->classes ? stats->n_dims : 2) * plane;
    for (int64_t i = 0; i < n; i++) room[i] = table[2 * i + 1], table[i] = table[2 * i];
    memcpy(table + n, room, (size_t)n * sizeof *room);
    if (stats->classes) return;
    for (int64_t i = 0; i < plane; i++) table[i] += table[plane + i];
    memmove(table + plane, table + n, (size_t)((stats->n_slots - 1) * plane) * sizeof *table);
}

/* What one pass over a tile adds for each row. */
typedef enum { ONES, AMOUNTS, PAIRS } pass;

/* A pass's rows. The first LAG have their places, and it finds the others' as it goes. */
typedef struct {
    vi codes[TILE_ROWS + LAG];
    vi places[TILE_ROWS + LAG];       /* in the table */
    int32_t starts[TILE_ROWS + LAG];  /* of each row's slot */
    const int64_t *amounts, *seconds; /* the second half of a pair */
    void *table;
} adding;

INLINE vi encode_line(const encoder *e, lines floats, int64_t i, vi *fractions) {
    prefetch_line(floats, i);
    const vf x = line_floats(floats, i);
    *fractions |= fraction_bits(x);
    return encode(e, x);
}

INLINE vi place_of(const adding *a, pass kind, int64_t i, vi code) {
    return (code << (kind == PAIRS)) + a->starts[i];
}

/* Adds the rows from `i` up to `end`, and places those that are LAG further on: by the encoder if
 * there is one, and else by `codes`. Placing is vector work and adding is scalar work, so one loop
 * uses the processor's two halves.
 *
 * A load may have to wait until the addresses of all earlier stores are known, so a row's places
 * are all read before any is used. */
INLINE void add_lines(adding *a, pass kind, int n_lanes, int64_t i, int64_t end, const encoder *e,
                      lines floats, vi *fractions) {
    void *const table = a->table;
    const int64_t *amounts = a->amounts, *seconds = a->seconds;
    for (; i < end; i++) {
        const int64_t amount = kind == ONES ? 1 : amounts[i];
        const amount_pair pair = {(uint64_t)amount, kind == PAIRS ? (uint64_t)seconds[i] : 0};
        _Pragma("GCC unroll 2") for (int first = 0; first < n_lanes; first += 8) {
            uint32_t at[8];
#define FOR_EIGHT(k) _Pragma("GCC unroll 8") for (int k = 0; k < MIN(8, n_lanes - first); k++)
            FOR_EIGHT(k) at[k] = ((const volatile uint32_t *)&a->places[i])[first + k];
            if (!first)
                a->places[i + LAG] =
                    place_of(a, kind, i + LAG,
                             e ? encode_line(e, floats, i + LAG, fractions) : a->codes[i + LAG]);
            FOR_EIGHT(k) {
                if (kind == ONES) ((int32_t *)table)[at[k]]++;
                if (kind == AMOUNTS) ((int64_t *)table)[at[k]] += amount;
                if (kind == PAIRS) *(amount_pair *)((int64_t *)table + at[k]) += pair;
            }
#undef FOR_EIGHT
        }
    }
}

INLINE void add_tile_as(adding *a, pass kind, int n_lanes, bin_map *map, lines floats) {
    const int64_t n_early = map ? MAX(floats.count - LAG, 0) : 0;
    if (map) {
        const encoder e = encoder_for(map);
        vi fractions = {0};
        WITH_LINES(floats, add_lines(a, kind, n_lanes, 0, n_early, &e, floats, &fractions));
        map->fractions |= fractions;
    }
    add_lines(a, kind, n_lanes, n_early, floats.count, NULL, floats, NULL);
}

/* Without a map, all rows have their codes. Each width has its loops unrolled. */
__attribute__((noinline)) static void add_tile(adding *a, pass kind, int n_lanes, bin_map *map,
                                               lines floats) {
#define WIDTH(w)                                                                                   \
    case w:                                                                                        \
        if (w > LANES) break;                                                                      \
        if (kind == ONES) add_tile_as(a, ONES, w, map, floats);                                    \
        if (kind == AMOUNTS) add_tile_as(a, AMOUNTS, w, map, floats);                              \
        if (kind == PAIRS) add_tile_as(a, PAIRS, w, map, floats);                                  \
        break;
#define FOUR_WIDTHS(w) WIDTH(w + 1) WIDTH(w + 2) WIDTH(w + 3) WIDTH(w + 4)
    switch (n_lanes) { FOUR_WIDTHS(0) FOUR_WIDTHS(4) FOUR_WIDTHS(8) FOUR_WIDTHS(12) }
#undef FOUR_WIDTHS
#undef WIDTH
}

/* Where the slot of each of `n` rows starts in the table. */
INLINE void find_starts(addend c, int64_t start, int64_t n, int32_t plane,
                        int32_t *restrict starts) {
    if (c.slots)
        for (int64_t i = 0; i < n; i++) starts[i] = (c.base + c.slots[start + i]) * plane;
    else if (c.amounts)
        for (int64_t i = 0; i < n; i++)
            starts[i] = c.base * plane + ((int32_t)(c.amounts[start + i] >> 32) >> 31 & plane);
    else
        for (int64_t i = 0; i < n; i++) starts[i] = c.base * plane;
}

INLINE const int64_t *amounts_of_tile(const addend *c, int64_t start) {
#define UNIT(i) FIXED_ONE
    static const int64_t units[TILE_ROWS] = {EACH_OF_256(UNIT)};
#undef UNIT
    return c->amounts ? c->amounts + start : units;
}

/* Adds the rows from position `start` on. */
static void count_dense_tile(const statistics *stats, bin_map *map, const tile_table *table,
                             lines floats, int64_t start) {
    const addend *first = stats->addends, *partner = NULL;
    if (counts_pairs(stats, map))
        for (partner = first + 1; !stats->classes && partner->base;) partner++;
    const int32_t n_passes = stats->n_addends - !!partner;
    const int64_t n = floats.count, n_first = MIN(n, LAG);
    const encoder e = encoder_for(map);
    adding a;
    a.table = table->entries;
    vi fractions = {0};
    for (int64_t i = 0; i < (n_passes > 1 ? n : n_first); i++)
        a.codes[i] = encode_line(&e, floats, i, &fractions);
    map->fractions |= fractions;
    for (int64_t i = n; i < n + LAG; i++) a.codes[i] = (vi){0}, a.starts[i] = 0;
    for (const addend *c = first; c < first + stats->n_addends; c++) {
        if (c == partner) continue;
        const pass kind = stats->counting ? ONES : partner && c == first ? PAIRS : AMOUNTS;
        const int32_t base = kind == PAIRS ? 0 : c->base + !!partner;
        find_starts((addend){c->slots, c->amounts, base}, start, n, table->plane << (kind == PAIRS),
                    a.starts);
        /* A pair has its lower slot first. */
        a.amounts = amounts_of_tile(kind == PAIRS && !stats->classes ? partner : c, start);
        a.seconds = kind != PAIRS ? NULL : amounts_of_tile(stats->classes ? partner : c, start);
        for (int64_t i = 0; i < n_first; i++) a.places[i] = place_of(&a, kind, i, a.codes[i]);
        add_tile(&a, kind, table->n_lanes, n_passes > 1 ? NULL : map, floats);
    }
}

/* Lists the cells that are off the centre: their values, and their lanes plus their row's tag. */
INLINE int32_t list_cells(vf centre, unsigned used, lines floats, const int32_t *tags,
                          int32_t *values, int32_t *cells) {
    uint32_t masks[TILE_ROWS];
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < floats.count; i++) masks[i] =
        used & lane_bits(line_floats(floats, i) != centre);
    int64_t n = 0, i = 0;
    FOR_LISTED_ROWS(masks, floats.count, {
        const vi lanes = chosen_lanes((unsigned)row);
        prefetch_line(floats, i);
        store_ints(values + n, look_up((vi)line_floats(floats, i), lanes));
        store_ints(cells + n, lanes + tags[i++]);
        n += __builtin_popcount((unsigned)row);
    });
    store_ints(values + n, (vi){0});
    store_ints(cells + n, (vi){0});
    return (int32_t)n;
}

/* Encodes and adds only the cells that are off the centre. `fill_centres` makes up for the others.
 */
static void count_sparse_tile(const statistics *stats, bin_map *map, const tile_table *to,
                              lines floats, int64_t start) {
    void *const table = to->entries;
    const int32_t plane = to->plane;
    const bool has_classes = stats->counting && stats->n_labels == 1;
    /* A tag is the start of the row's class in the table, or else its number << 16. */
    _Alignas(vi) int32_t cells[(TILE_ROWS + 1) * LANES], values[(TILE_ROWS + 1) * LANES],
        tags[TILE_ROWS];
    if (has_classes) find_starts(*stats->addends, start, floats.count, plane, tags);
    for (int32_t i = 0; !has_classes && i < floats.count; i++) tags[i] = i << 16;
    int32_t n;
    WITH_LINES(floats,
               n = list_cells(map->centre, lane_bits(to->used), floats, tags, values, cells));

    const encoder own = encoder_for(map);
    vi watched = map->integers & (map->fractions == 0);
    for (int32_t i = 0; i < n; i += LANES) {
        vi *at = (vi *)(cells + i), lanes = *at & (LANES - 1);
        vf x = *(vf *)(values + i);
        const encoder e = encoder_of_lanes(&own, lanes);
        *at += encode(&e, x) - lanes;
        FOR_SET_LANES(found, lane_bits(look_up(watched, lanes) & (fraction_bits(x) != 0))) {
            map->fractions[lanes[found]] = 1;
            watched = map->integers & (map->fractions == 0);
        }
    }
    if (has_classes) FOR_LISTED_ROWS((const uint32_t *)cells, n, ((int32_t *)table)[row]++);
    for (int32_t index = 0; !has_classes && index < stats->n_addends; index++) {
        const addend c = stats->addends[index];
        for (int32_t i = 0; i < n; i++) {
            int64_t row = start + (cells[i] >> 16);
            const int64_t at = addend_slot(&c, row) * plane + (cells[i] & 0xffff);
            if (stats->counting)
                ((int32_t *)table)[at]++;
            else
                ((int64_t *)table)[at] += addend_amount(stats, &c, row);
        }
    }
}

/* For columns of two values, compares and counts in vectors, three classes to a lane. If a third
 * value turns up, it adds nothing and returns false. */
__attribute__((noinline)) static bool count_two_values(const statistics *stats, bin_map *map,
                                                       const tile_table *to, lines floats,
                                                       int64_t start) {
    enum { AT_ONCE = 3, BITS = 10 };
    _Static_assert(TILE_ROWS < 1 << BITS, "a tile's count fits its field");
    const encoder e = encoder_for(map);
    const vf centre = map->centre, other = map->other;
    const vi codes = encode(&e, other);
    const int32_t *classes = stats->addends->slots + start;
    for (int32_t first = 0; first < stats->n_dims; first += AT_ONCE) {
        int32_t ones[TILE_ROWS];
        for (int64_t i = 0; i < floats.count; i++) {
            const uint32_t place = (uint32_t)(classes[i] - first);
            ones[i] = (place < AT_ONCE) << BITS * MIN(place, AT_ONCE);
        }
        vi counts = {0}, are_known = splat_int(-1);
        WITH_LINES(
            floats, _Pragma("GCC unroll 2") for (int64_t i = 0; i < floats.count; i++) {
                prefetch_line(floats, i);
                const vf x = line_floats(floats, i);
                counts += (x == other) & ones[i];
                are_known &= (x == other) | (x == centre);
            });
        if (!first && any(to->used & ~are_known)) return false;
        for (int32_t c = first; c < MIN(first + AT_ONCE, stats->n_dims); c++, counts >>= BITS)
            for (int lane = 0; lane < to->n_lanes; lane++)
                ((int32_t *)to->entries)[c * to->plane + codes[lane]] +=
                    counts[lane] & ((1 << BITS) - 1);
    }
    return true;
}

static void count_tile(const statistics *stats, bin_map *map, const tile_table *to, lines floats,
                       int64_t start) {
    if (map->has_two_values &&
        (map->has_two_values = count_two_values(stats, map, to, floats, start)))
        return;
    (map->sparse ? count_sparse_tile : count_dense_tile)(stats, map, to, floats, start);
}
