/* Sweeping a slice that has been screened. A bin that may hold the best cut becomes a slice of
 * its own, so nothing is ever sorted. */
#pragma once

#include "search/histogram/slice.h"
#include "search/screening.h"

typedef struct {
    worker *worker;
    screen screen;
    uint32_t *rows; /* filled up as a slice's are */
    vi *tags;
    const int32_t *nothing;
    int32_t *before; /* room for a group */
    const slice *column;
    float cutoff;
    bool gave_up;
} slice_search;

INLINE void raise_cutoff(slice_search *ss, vf best) {
    sweep *s = &ss->worker->sweep;
    s->to_beat = MAX(s->to_beat, at_least(&ss->screen, greatest_lane(best)));
    ss->cutoff = cutoff_for(&ss->screen, s->to_beat);
}

/* Evaluates the cut numbered `at`, which comes after `value`. The key above it is found later, and
 * only for the best cut. */
static void evaluate_slice_cut(const slice_search *ss, const slice *s, int32_t at, float value) {
    worker *w = ss->worker;
    const statistics *stats = w->query->stats;
    for (int32_t c = 0; c < stats->n_slots; c++)
        w->sweep.left[c] = ((int32_t *)(s->table + c * s->stride + 1))[at] * one_row(stats);
    uint64_t key = double_to_key(value, column_at(w->query, w->sweep.position)->type);
    if (value < ss->column->high)
        evaluate_threshold(w, key, key);
    else
        evaluate_present(w);
}

/* The least cell above `value`. */
INLINE float cell_above(const slice *s, float value) {
    vf least = splat(INFINITY);
    for (int32_t v = 0; v < s->n_vectors; v++)
        least = min_floats(select_floats(s->cells[v] > value, s->cells[v], least), least);
    return least_lane(least);
}

static void sweep_by_row(const slice_search *ss, const slice *s) {
    for (float passed = NAN;;) {
        vf least = splat(INFINITY);
        uint64_t waiting = 0, found = 0;
        for (int32_t v = 0; v < s->n_vectors; v++) {
            vf x = s->cells[v];
            vi nominated = (s->gains[v] >= ss->cutoff) & (x == x) & ~(x <= passed);
            least = min_floats(select_floats(nominated, x, least), least);
            waiting |= (uint64_t)lane_bits(nominated) << v * LANES;
        }
        if (!waiting) return;
        passed = least_lane(least);
        for (int32_t v = 0; v < s->n_vectors; v++)
            found |= (uint64_t)lane_bits(s->cells[v] == passed) << v * LANES;
        evaluate_slice_cut(ss, s, __builtin_ctzll(found), passed);
        if (!(waiting & ~found)) return;
    }
}

static void sweep_by_value(const slice_search *ss, const slice *s) {
    for (int32_t v = 0; v < s->n_cut_vectors; v++)
        FOR_SET_LANES(lane, lane_bits((s->gains[v] >= ss->cutoff) & (s->sizes[v] != 0))) {
            int32_t at = v * LANES + (int32_t)lane;
            evaluate_slice_cut(ss, s, at, s->low + (float)at);
        }
}

/* Replaces each bin's estimate by a bound on its cuts, or -1. Tells if any reaches the cutoff.
 */
INLINE bool bound_slice(const slice_search *ss, formula f, slice *s, vi *pair) {
    const screen *sc = &ss->screen;
    const int32_t n_slots = sc->n_slots, stride = s->stride;
    vi *before = pair, *through = pair + n_slots, *missing = pair + 2 * n_slots, reached = {0};
    for (int32_t c = 0; ss->column->has_missing && c < n_slots; c++)
        missing[c] = s->table[(c + 1) * stride - 1];
    if (!ss->column->has_missing) missing = NULL;
    for (int32_t v = s->n_cut_vectors - 1; v >= 0; v--) {
        for (int32_t c = 0; c < n_slots; c++) {
            const vi *cuts = s->table + c * stride + 1 + v;
            memcpy(&before[c], (const int32_t *)cuts - 1, sizeof(vi));
            through[c] = *cuts;
        }
        vi open = (s->sizes[v] != 0) & may_allow_between(sc, f, before, through, missing, 1);
        vf bound = s->gains[v];
        if (has_loose_bound(f) && !missing)
            open &= bound_loosely(sc, f, before, through, 1) >= ss->cutoff;
        if (any(open)) {
            vf earlier;
            memcpy(&earlier, (const float *)(s->gains + v) - 1, sizeof earlier);
            vf inside = max_floats(earlier, bound_inside(sc, f, before, through, missing, 1));
            vi mixed = (lane_numbers() + v * LANES > 0) & (s->sizes[v] > 1);
            bound = select_floats(mixed, max_floats(inside, bound), bound);
        }
        s->gains[v] = select_floats(open, bound, splat(-1));
        reached |= s->gains[v] >= ss->cutoff;
    }
    return any(reached);
}

static fs_status sweep_slice(slice_search *ss, slice *s, int depth);

/* Makes a slice of the rows in the bins from `first` to `last`, and sweeps that. */
static fs_status sweep_bins(slice_search *ss, const slice *s, int32_t first, int32_t last,
                            int depth) {
    worker *w = ss->worker;
    const screen *sc = &ss->screen;
    int32_t weight = 0, n = 0;
    for (int32_t at = first; at <= last; at++) weight += ((int32_t *)s->sizes)[at];
    slice part;
    slice_size size = size_for(MIN(weight, s->n_rows), sc);
    vi *place = RESERVE(w->scratch.parts[depth], vi, size.all);
    if (!place) return FS_NO_MEMORY;
    place_slice(&part, place, size);
    const slice whole = *s, room = part;
    for (int32_t v = 0; v < whole.n_vectors; v++) {
        vi at = cut_of(&whole, whole.cells[v]);
        n = append_rows(&room, n, whole.cells[v], whole.tags[v], (at >= first) & (at <= last));
    }
    end_rows(&part, n, part.cells[0][0]);
    part.weight = weight;
    extent e = no_extent();
    for (int32_t v = 0; v < part.n_vectors; v++) widen_extent(&e, part.cells[v]);
    set_extent(&part, e);
    if ((ss->gave_up = depth + 1 == MAX_SLICE_DEPTH || !plan_table(&part, sc))) return FS_OK;
    for (int32_t c = 0; c < sc->n_slots; c++)
        ss->before[c] = ((int32_t *)(s->table + c * s->stride + 1))[first - 1];
    raise_cutoff(ss, screen_any_slice(sc, ss->column, &part, ss->before));
    TRY(sweep_slice(ss, &part, depth + 1));
    return count_work(w, s->n_rows);
}

static fs_status sweep_by_bin(slice_search *ss, slice *s, int depth) {
    vi *pair = RESERVE(ss->worker->scratch.edges, vi, 3 * ss->screen.n_slots);
    if (!pair) return FS_NO_MEMORY;
    s->gains[-1] = (vf){0};
    WITH_CLASS_FORMULA(&ss->screen, if (!bound_slice(ss, f, s, pair)) return FS_OK);
    const float *bounds = (const float *)s->gains;
    if (bounds[0] >= ss->cutoff) evaluate_slice_cut(ss, s, 0, s->low);
    /* Bins that lie close share a pass over the rows, but each part must be much narrower. */
    int32_t first = 0, last = 0, widest = MAX(s->n_cut_vectors * LANES / 4, 2);
    for (int32_t v = 0; v < s->n_cut_vectors; v++)
        FOR_SET_LANES(lane, lane_bits(s->gains[v] >= ss->cutoff)) {
            int32_t at = v * LANES + (int32_t)lane;
            if (first && (at >= first + widest || at > last + 1 + widest / 4)) {
                TRY(sweep_bins(ss, s, first, last, depth));
                if (ss->gave_up) return FS_OK;
                first = 0;
            }
            if (!(bounds[at] >= ss->cutoff)) continue;
            first = first ? first : at;
            last = at;
        }
    return first ? sweep_bins(ss, s, first, last, depth) : FS_OK;
}

static fs_status sweep_slice(slice_search *ss, slice *s, int depth) {
    if (s->kind == BY_BIN) return sweep_by_bin(ss, s, depth);
    (s->kind == BY_ROW ? sweep_by_row : sweep_by_value)(ss, s);
    return FS_OK;
}

static fs_status sweep_whole_slice(slice_search *ss, slice *s) {
    worker *w = ss->worker;
    const int32_t position = s->position;
    const statistics *stats = w->query->stats;
    sweep *sw = &w->sweep;
    if (!s->stride) return sweep_column(w, position);
    double to_beat = sw->to_beat; /* by this column, even if each is searched alone */
    sweep_begin(w, position);
    sw->to_beat = to_beat;
    sw->has_missing = s->has_missing;
    for (int32_t c = 0; s->has_missing && c < stats->n_slots; c++)
        sw->missing[c] = s->table[(c + 1) * s->stride - 1][0] * one_row(stats);
    ss->column = s;
    ss->gave_up = false;
    TRY(sweep_slice(ss, s, 0));
    if (ss->gave_up) return sweep_column(w, position);
    if (sw->best.gain >= 0 && !sw->best.present) {
        fs_type type = column_at(w->query, position)->type;
        float lower = (float)value_to_double(key_to_value(sw->best.lower, type), type);
        sw->best.upper = double_to_key(cell_above(s, lower), type);
    }
    return sweep_end(w);
}
