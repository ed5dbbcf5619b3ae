/* The strip route, for classes with whole weights in a few scattered columns, as a forest's nodes
 * have. Panels would leave most lanes idle there, so this takes one column at a time. */
#ifndef FS_STRIPS_H
#define FS_STRIPS_H

#include "bound.h"
#include "strip.h"

enum { STRIPS_AT_ONCE = 32, MAX_STRIP_BYTES = 1 << 23 };

typedef struct {
    worker *worker;
    screen screen;
    uint32_t *rows; /* filled up as a strip's are */
    vi *tags;
    const int32_t *nothing;
    int32_t *before; /* room for a group */
    const strip *column;
    float cutoff;
    bool gave_up;
} strip_search;

static fs_status start_strips(strip_search *ss, worker *w) {
    const statistics *stats = w->query->stats;
    const int32_t n = (int32_t)stats->rows.count, n_vectors = vectors_for(n);
    ss->worker = w;
    ss->tags = RESERVE(w->scratch.network, vi, 2 * (n_vectors + vectors_for(stats->n_slots)) + 1);
    if (!ss->tags) return FS_NO_MEMORY;
    ss->rows = (uint32_t *)(ss->tags + n_vectors);
    vi *nothing = ss->tags + 2 * n_vectors;
    for (int32_t v = 0; v < vectors_for(stats->n_slots); v++) nothing[v] = (vi){0};
    ss->nothing = (int32_t *)nothing;
    ss->before = (int32_t *)(nothing + vectors_for(stats->n_slots));
    const channel c = *stats->channels;
    const row_set rows = stats->rows;
    vi *restrict tags = ss->tags, *own = (vi *)ss->rows;
    for (int32_t v = 0; v < n_vectors; v++) {
        vi amounts = c.amounts ? upper_halves(c.amounts + v * LANES) : splat_int(1);
        tags[v] = (vi)(((const vu *)c.slots)[v] << WEIGHT_BITS) | amounts;
    }
    tags[n_vectors - 1] &= first_lanes(n - (n_vectors - 1) * LANES);
    if (rows.list)
        FOR_ROW_VECTORS(rows.list + rows.first, n, own[v] = vector_at(list));
    else
        for (int32_t i = 0; i < n_vectors * LANES; i++)
            ss->rows[i] = (uint32_t)row_at(rows, i < n ? i : 0);
    return screen_for_sums(&ss->screen, w);
}

INLINE void read_strip(const strip_search *ss, const fs_column *column, strip *s) {
    const uint32_t *rows = ss->rows;
    vf *cells = s->cells;
    s->n_rows = (int32_t)ss->screen.stats->rows.count;
    const int32_t n = s->n_vectors = vectors_for(s->n_rows);
    extent e = no_extent();
    if (is_floats(column)) {
        const fs_column own = *column;
        for (int32_t v = 0; v < n; v++)
            widen_extent(&e, cells[v] = floats_at(&own, rows + v * LANES));
    } else {
        FOR_EACH_CELL(column, ((row_set){rows, 0, n * LANES}),
                      ((float *)cells)[i] = (float)value_to_double(value, type));
        for (int32_t v = 0; v < n; v++) widen_extent(&e, cells[v]);
    }
    s->weight = ss->screen.weight;
    set_extent(s, e);
}

/* Whether most cells seem to have the lowest value, as in a column of counts or pixels. */
INLINE bool is_mostly_lowest(const strip *s) {
    if (s->n_rows <= 2 * LANES) return false;
    return 4 * (__builtin_popcount(lane_bits(s->cells[0] == s->low)) +
                __builtin_popcount(lane_bits(s->cells[s->n_vectors / 2] == s->low))) >
           5 * LANES;
}

/* Takes the rows with the lowest value out of a column, and counts them in `before`. One row
 * without weight stands for them. */
INLINE void peel_lowest(const strip_search *ss, strip *s) {
    const screen *sc = &ss->screen;
    const strip whole = *s;
    int32_t n = 0, weight = 0, *restrict before = ss->before;
    for (int32_t v = 0; v < whole.n_vectors; v++)
        n = append_rows(&whole, n, whole.cells[v], ss->tags[v], whole.cells[v] != whole.low);
    end_rows(s, n, s->low);
    s->n_vectors = vectors_for(++s->n_rows);
    for (int32_t c = 0; c < sc->n_slots; c += LANES) *(vi *)(before + c) = *(vi *)(sc->total + c);
    for (const int32_t *tag = (int32_t *)s->tags, *end = tag + n; tag < end; tag++) {
        before[*tag >> WEIGHT_BITS] -= (uint8_t)*tag;
        weight += (uint8_t)*tag;
    }
    if (sc->rows_slot >= 0) before[sc->rows_slot] -= n;
    s->weight = weight;
}

/* Puts the missing rows of the whole column at the end of a strip's table. */
static void table_missing(const screen *sc, const strip *column, strip *s) {
    vi *missing = s->table + s->stride - 1;
    for (int32_t c = 0; c < sc->n_slots; c++)
        missing[c * s->stride] =
            s == column ? (vi){0} : column->table[(c + 1) * column->stride - 1];
    for (int32_t v = 0; s == column && v < s->n_vectors; v++)
        FOR_SET_LANES(lane, lane_bits(s->cells[v] != s->cells[v])) {
            int32_t tag = s->tags[v][lane];
            missing[(tag >> WEIGHT_BITS) * s->stride] += (uint8_t)tag;
            if (sc->rows_slot >= 0) missing[sc->rows_slot * s->stride] += (uint8_t)tag != 0;
        }
}

/* Tables a strip and estimates its cuts. Returns the best estimates that are surely allowed. */
INLINE vf screen_strip(const screen *sc, formula f, const strip *column, strip *s,
                       const int32_t *before) {
    if (s->kind == BY_ROW)
        table_rows(s, sc, f, before);
    else
        table_counts(s, sc, f, before, s == column && s->weight == sc->weight ? sc->total : NULL);
    if (column->has_missing) table_missing(sc, column, s);
    const int32_t stride = s->stride;
    const vi *left = s->table + 1, *missing = column->has_missing ? left + stride - 2 : NULL;
    vf best = {0}, top = splat(-1), *gains = s->gains;
    for (int32_t v = 0; v < stride - 2; v++) {
        vf gain = screen_cut(sc, f, left + v, missing, stride, &best);
        top = greater(gains[v] = gain, top);
    }
    s->top = top;
    return best;
}

static vf screen_any_strip(const screen *sc, const strip *column, strip *s, const int32_t *before) {
    WITH_CLASS_FORMULA(sc->formula, return screen_strip(sc, f, column, s, before));
    return (vf){0};
}

INLINE void raise_cutoff(strip_search *ss, vf best) {
    sweep *s = &ss->worker->sweep;
    s->reached = MAX(s->reached, at_least(&ss->screen, greatest_lane(best)));
    ss->cutoff = cutoff_for(&ss->screen, s->reached);
}

/* Judges the cut numbered `at`, which comes after `value`. For now that is both of its keys. */
static void judge_strip_cut(const strip_search *ss, const strip *s, int32_t at, float value) {
    worker *w = ss->worker;
    const statistics *stats = w->query->stats;
    for (int32_t c = 0; c < stats->n_slots; c++)
        w->sweep.left[c] = ((int32_t *)(s->table + c * s->stride + 1))[at] * one_row(stats);
    uint64_t key = double_to_key(value, column_at(w->query, w->sweep.position)->type);
    if (value < ss->column->high)
        sweep_judge(w, key, key);
    else
        sweep_judge_present(w);
}

/* The least cell above `value`. */
INLINE float cell_above(const strip *s, float value) {
    vf least = splat(INFINITY);
    for (int32_t v = 0; v < s->n_vectors; v++)
        least = lesser(choose(s->cells[v] > value, s->cells[v], least), least);
    return least_lane(least);
}

static void sweep_by_row(const strip_search *ss, const strip *s) {
    for (float passed = NAN;;) {
        vf least = splat(INFINITY);
        uint64_t waiting = 0, found = 0;
        for (int32_t v = 0; v < s->n_vectors; v++) {
            vf x = s->cells[v];
            vi nominated = (s->gains[v] >= ss->cutoff) & (x == x) & ~(x <= passed);
            least = lesser(choose(nominated, x, least), least);
            waiting |= (uint64_t)lane_bits(nominated) << v * LANES;
        }
        if (!waiting) return;
        passed = least_lane(least);
        for (int32_t v = 0; v < s->n_vectors; v++)
            found |= (uint64_t)lane_bits(s->cells[v] == passed) << v * LANES;
        judge_strip_cut(ss, s, __builtin_ctzll(found), passed);
        if (!(waiting & ~found)) return;
    }
}

static void sweep_by_value(const strip_search *ss, const strip *s) {
    for (int32_t v = 0; v < s->n_cut_vectors; v++)
        FOR_SET_LANES(lane, lane_bits((s->gains[v] >= ss->cutoff) & (s->sizes[v] != 0))) {
            int32_t at = v * LANES + (int32_t)lane;
            judge_strip_cut(ss, s, at, s->low + (float)at);
        }
}

/* Replaces each bucket's estimate by a bound on its cuts, or -1. Tells if any reaches the cutoff.
 */
INLINE bool bound_strip(const strip_search *ss, formula f, strip *s, vi *pair) {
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
        if (has_many_classes(f) && !missing)
            open &= bound_loosely(sc, f, before, through, 1) >= ss->cutoff;
        if (any(open)) {
            vf earlier;
            memcpy(&earlier, (const float *)(s->gains + v) - 1, sizeof earlier);
            vf inside = greater(earlier, bound_inside(sc, f, before, through, missing, 1));
            vi mixed = (lane_numbers() + v * LANES > 0) & (s->sizes[v] > 1);
            bound = choose(mixed, greater(inside, bound), bound);
        }
        s->gains[v] = choose(open, bound, splat(-1));
        reached |= s->gains[v] >= ss->cutoff;
    }
    return any(reached);
}

static fs_status sweep_strip(strip_search *ss, strip *s, int depth);

/* Makes a strip of the rows in the buckets from `first` to `last`, and sweeps that. */
static fs_status sweep_buckets(strip_search *ss, const strip *s, int32_t first, int32_t last,
                               int depth) {
    worker *w = ss->worker;
    const screen *sc = &ss->screen;
    int32_t weight = 0, n = 0;
    for (int32_t at = first; at <= last; at++) weight += ((int32_t *)s->sizes)[at];
    strip part;
    strip_size size = size_for(MIN(weight, s->n_rows), sc);
    vi *place = RESERVE(w->scratch.parts[depth], vi, size.all);
    if (!place) return FS_NO_MEMORY;
    place_strip(&part, place, size);
    const strip whole = *s, room = part;
    for (int32_t v = 0; v < whole.n_vectors; v++) {
        vi at = cut_of(&whole, whole.cells[v]);
        n = append_rows(&room, n, whole.cells[v], whole.tags[v], (at >= first) & (at <= last));
    }
    end_rows(&part, n, part.cells[0][0]);
    part.weight = weight;
    extent e = no_extent();
    for (int32_t v = 0; v < part.n_vectors; v++) widen_extent(&e, part.cells[v]);
    set_extent(&part, e);
    if ((ss->gave_up = depth + 1 == MAX_STRIP_DEPTH || !plan_table(&part, sc))) return FS_OK;
    for (int32_t c = 0; c < sc->n_slots; c++)
        ss->before[c] = ((int32_t *)(s->table + c * s->stride + 1))[first - 1];
    raise_cutoff(ss, screen_any_strip(sc, ss->column, &part, ss->before));
    TRY(sweep_strip(ss, &part, depth + 1));
    return check_in(w, s->n_rows);
}

static fs_status sweep_by_bucket(strip_search *ss, strip *s, int depth) {
    vi *pair = RESERVE(ss->worker->scratch.edges, vi, 3 * ss->screen.n_slots);
    if (!pair) return FS_NO_MEMORY;
    s->gains[-1] = (vf){0};
    WITH_CLASS_FORMULA(ss->screen.formula, if (!bound_strip(ss, f, s, pair)) return FS_OK);
    const float *bounds = (const float *)s->gains;
    if (bounds[0] >= ss->cutoff) judge_strip_cut(ss, s, 0, s->low);
    /* Buckets that lie close share a pass over the rows, but each part must be much narrower. */
    int32_t first = 0, last = 0, widest = MAX(s->n_cut_vectors * LANES / 4, 2);
    for (int32_t v = 0; v < s->n_cut_vectors; v++)
        FOR_SET_LANES(lane, lane_bits(s->gains[v] >= ss->cutoff)) {
            int32_t at = v * LANES + (int32_t)lane;
            if (first && (at >= first + widest || at > last + 1 + widest / 4)) {
                TRY(sweep_buckets(ss, s, first, last, depth));
                if (ss->gave_up) return FS_OK;
                first = 0;
            }
            if (!(bounds[at] >= ss->cutoff)) continue;
            first = first ? first : at;
            last = at;
        }
    return first ? sweep_buckets(ss, s, first, last, depth) : FS_OK;
}

static fs_status sweep_strip(strip_search *ss, strip *s, int depth) {
    if (s->kind == BY_BUCKET) return sweep_by_bucket(ss, s, depth);
    (s->kind == BY_ROW ? sweep_by_row : sweep_by_value)(ss, s);
    return FS_OK;
}

static fs_status sweep_whole_strip(strip_search *ss, strip *s) {
    worker *w = ss->worker;
    const int32_t position = s->position;
    const statistics *stats = w->query->stats;
    sweep *sw = &w->sweep;
    if (!s->stride) return sweep_column(w, position);
    double reached = sw->reached; /* by this column, even if each is searched alone */
    sweep_begin(w, position);
    sw->reached = reached;
    sw->has_missing = s->has_missing;
    for (int32_t c = 0; s->has_missing && c < stats->n_slots; c++)
        sw->missing[c] = s->table[(c + 1) * s->stride - 1][0] * one_row(stats);
    ss->column = s;
    ss->gave_up = false;
    TRY(sweep_strip(ss, s, 0));
    if (ss->gave_up) return sweep_column(w, position);
    if (sw->best.gain >= 0 && !sw->best.present) {
        fs_type type = column_at(w->query, position)->type;
        float lower = (float)value_to_double(key_to_value(sw->best.lower, type), type);
        sw->best.upper = double_to_key(cell_above(s, lower), type);
    }
    return sweep_end(w);
}

/* Reads, tables and screens a column, unless it has no cut. Raises `best` as `screen_cut` does. */
INLINE bool open_strip(strip_search *ss, strip *s, int32_t position, vf *best) {
    const query *q = ss->worker->query;
    read_strip(ss, column_at(q, position), s);
    if (s->has_missing ? s->low > s->high : s->low == s->high) return false;
    s->position = position;
    s->stride = 0;
    if (q->monotone) ss->screen.directions = splat((float)direction_at(q, position));
    bool peeled = is_mostly_lowest(s);
    if (peeled)
        peel_lowest(ss, s);
    else
        s->tags = ss->tags;
    if (plan_table(s, &ss->screen))
        *best =
            greater(screen_any_strip(&ss->screen, s, s, peeled ? ss->before : ss->nothing), *best);
    return true;
}

static fs_status search_strips(worker *w, int32_t first, int32_t count) {
    const query *q = w->query;
    const int32_t n = (int32_t)q->stats->rows.count;
    strip_search ss;
    TRY(start_strips(&ss, w));
    const strip_size size = size_for(n, &ss.screen);
    int32_t at_once = q->each ? 1 : MIN(count, STRIPS_AT_ONCE);
    while (at_once > 1 && at_once * size.all > MAX_STRIP_BYTES / (int64_t)sizeof(vi)) at_once--;
    vi *room = RESERVE(w->scratch.strips, vi, at_once * size.all);
    if (!room) return FS_NO_MEMORY;
    const float settling = (float)(0.999 * q->stats->cost); /* such a gain may end the search */
    for (int32_t end = first + count; first < end;) {
        strip strips[STRIPS_AT_ONCE];
        int32_t n_strips = 0;
        vf best = {0};
        for (; first < end && n_strips < at_once && !any(best > settling); first++) {
            place_strip(&strips[n_strips], room + n_strips * size.all, size);
            n_strips += open_strip(&ss, &strips[n_strips], first, &best);
            TRY(check_in(w, 4 * (int64_t)n));
        }
        if (q->each) w->sweep.reached = 0;
        raise_cutoff(&ss, best);
        for (int32_t i = 0; i < n_strips; i++) {
            strip *s = &strips[i];
            if (s->kind != BY_BUCKET && !any(s->top >= ss.cutoff)) continue;
            if (q->monotone) ss.screen.directions = splat((float)direction_at(q, s->position));
            TRY(sweep_whole_strip(&ss, s));
            if (is_settled(w)) return FS_OK;
        }
    }
    return FS_OK;
}

#endif
