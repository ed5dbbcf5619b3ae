/* Estimating and bounding the cuts in one column's histogram of ranks, with a lane per bin. */
#pragma once

#include "search/screening.h"
#include "table/row_vectors.h"

typedef struct {
    int32_t position;
    int32_t n_bins;   /* of present cells; the bin after them is for missing ones */
    bool has_missing; /* the column, in this node */
    /* Bin b starts at the rank `first_ranks[b]`, or without those, it is the rank `low + b`. */
    int32_t low;
    const int32_t *first_ranks;
    const uint8_t *bins; /* row i is in the bin `bins[rows[i]]` */
    const uint32_t *rows;
    bin_layout layout;
    char *table;
    /* Per slot, `stride` vectors of whole units: the rows before the first bin, then those up to
     * the end of each bin, and last the missing rows. */
    vi *units;
    int32_t stride;
    vf *gains; /* of the cut after each bin; the lane before the first is for the cut before it */
    vf top;
} histogram;

/* The vectors that `units` and `gains` need together. */
INLINE int64_t room_for_scan(const screen *sc, int32_t n_bins) {
    return (int64_t)(sc->n_slots + 1) * (vectors_for(n_bins) + 2);
}

INLINE int64_t entry_at(const histogram *h, const statistics *stats, int32_t slot, int32_t bin) {
    const int64_t at = slot * h->layout.slot_step + bin * h->layout.bin_step;
    return h->layout.planes ? ((const int32_t *)h->table)[at] * one_row(stats)
                            : ((const int64_t *)h->table)[at];
}

INLINE bool is_empty_bin(const histogram *h, const statistics *stats, int32_t bin) {
    for (int32_t s = 0; s < stats->n_slots; s++)
        if (entry_at(h, stats, s, bin)) return false;
    return true;
}

INLINE bool has_one_rank(const histogram *h, int32_t bin) {
    return !h->first_ranks || h->first_ranks[bin + 1] - h->first_ranks[bin] == 1;
}

INLINE void accumulate_planes(const histogram *h, int32_t n_slots) {
    const int32_t n = h->stride - 2, stride = h->stride;
    const int64_t plane = h->layout.slot_step;
    const vi last = first_lanes(h->n_bins - (n - 1) * LANES);
    const int32_t *counts = (const int32_t *)h->table;
    for (vi *units = h->units, *end = units + n_slots * stride; units < end;
         units += stride, counts += plane) {
        vi passed = units[0];
        for (int32_t v = 0; v + 1 < n; v++) {
            const vi own = running_sum(load_ints(counts + v * LANES));
            units[1 + v] = own + passed;
            passed += look_up(own, splat_int(LANES - 1));
        }
        units[n] = running_sum(load_ints(counts + (n - 1) * LANES) & last) + passed;
    }
}

INLINE void accumulate_sums(const histogram *h, int32_t n_slots, const int64_t *before) {
    const int64_t step = h->layout.bin_step / 4, stride = h->stride, n_bins = h->n_bins;
    for (int32_t first = 0; first < n_slots; first += 4) {
        const four_sums *bins = (const four_sums *)h->table + first / 4;
        four_sums passed = {0}, through[LANES];
        for (int k = 0; before && k < 4 && first + k < n_slots; k++)
            passed[k] = (uint64_t)before[first + k];
        vi *units = h->units + first * stride + 1, columns[4];
        for (int64_t b = 0; b < n_bins; b += LANES, units++) {
            const four_sums *own = bins + b * step;
            if (b + LANES <= n_bins)
                _Pragma("GCC unroll 16") FOR_LANES(lane) through[lane] = passed += own[lane * step];
            else
                FOR_LANES(lane)
                    through[lane] = b + lane < n_bins ? passed += own[lane * step] : passed;
            upper_columns(through, columns);
            /* A negative sum becomes its size, to within a unit. */
            _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) if (first + k < n_slots)
                units[k * stride] = columns[k] ^ columns[k] >> 31;
        }
    }
}

/* Fills `units` in `room`. A whole column has NULL for `before` and `missing`. */
static void accumulate(histogram *h, const screen *sc, vi *room, const int64_t *before,
                       const int64_t *missing) {
    const statistics *stats = sc->stats;
    const int32_t stride = h->stride = vectors_for(h->n_bins) + 2, n_slots = sc->n_slots;
    h->units = room;
    h->gains = (vf *)room + n_slots * stride + 1;
    for (int32_t s = 0; s < n_slots; s++)
        room[s * stride] = splat_int(before ? whole_units(stats, before[s]) : 0);
    for (int32_t s = 0; h->has_missing && s < n_slots; s++)
        room[(s + 1) * stride - 1] =
            splat_int(whole_units(stats, missing ? missing[s] : entry_at(h, stats, s, h->n_bins)));
    h->layout.planes ? accumulate_planes(h, n_slots) : accumulate_sums(h, n_slots, before);
}

/* Estimates the cuts at the bins' edges, and returns the best estimates that are surely allowed. */
INLINE vf screen_edges(screen *sc, formula f, const query *q, histogram *h, const histogram *end,
                       bool is_part) {
    vf best = {0};
    for (; h < end; h++) {
        const int64_t stride = h->stride;
        const vi *units = h->units, *missing = h->has_missing ? units + stride - 1 : NULL;
        vf *gains = h->gains, top = {0};
        if (sc->monotone) sc->directions = splat((float)direction_at(q, h->position));
        gains[-1] = top;
        for (int64_t v = is_part ? -1 : 0; v < stride - 2; v++)
            top = max_floats(gains[v] = screen_cut(sc, f, units + 1 + v, missing, stride, &best),
                             top);
        h->top = top;
    }
    return best;
}

/* Lists the bins that may hold or touch a cut which reaches the cutoff, and returns how many. */
INLINE int32_t list_survivors(const screen *sc, formula f, const histogram *h, float cutoff,
                              vi *room, int32_t *survivors) {
    const int32_t n_slots = f.narrow && sc->rows_slot < 0 ? 2 + f.has_sums : sc->n_slots;
    const int64_t stride = h->stride;
    vi in_registers[3][4];
    vi *before = f.narrow ? in_registers[0] : room,
       *through = f.narrow ? in_registers[1] : room + n_slots;
    vi *missing = !h->has_missing ? NULL : room + 2 * n_slots;
    for (int32_t s = 0; missing && s < n_slots; s++) missing[s] = h->units[(s + 1) * stride - 1];
    int32_t n = 0;
    for (int32_t v = 0; v < stride - 2; v++) {
        const vf edges = max_floats((vf)load_ints((const float *)(h->gains + v) - 1), h->gains[v]);
        vi alive = edges >= cutoff, mixed = {0};
        if (h->first_ranks)
            mixed =
                load_ints(h->first_ranks + v * LANES + 1) - load_ints(h->first_ranks + v * LANES) >
                1;
        if (!any(alive | mixed)) continue;
        for (int32_t s = 0; s < (f.narrow ? 3 + f.has_sums : n_slots); s++) {
            const vi *own = h->units + MIN(s, n_slots - 1) * stride + 1 + v;
            before[s] = load_ints((const int32_t *)own - 1);
            through[s] = *own;
        }
        vi open = first_lanes(h->n_bins - v * LANES);
        if (sc->stats->whole) open &= weight_of(sc, f, before, 1) != weight_of(sc, f, through, 1);
        if (has_loose_bound(f) && !missing && any(mixed &= open))
            mixed &= bound_loosely(sc, f, before, through, 1) >= cutoff;
        if (any(mixed &= open))
            alive |= mixed & ~(bound_inside(sc, f, before, through, missing, 1) < cutoff);
        if (!any(alive &= open)) continue;
        const unsigned bits =
            lane_bits(alive & may_allow_between(sc, f, before, through, missing, 1));
        store_chosen(survivors + n, lane_numbers() + v * LANES, bits);
        n += __builtin_popcount(bits);
    }
    return n;
}
