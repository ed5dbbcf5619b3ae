/* The pair route, for small nodes: no sort at all.
 *
 * Every row's value is tried as the threshold, and its left side is found by comparing it with
 * every other row. That is quadratic, but has no branches and serves a panel at a time. */
#ifndef FS_PAIRS_H
#define FS_PAIRS_H

#include "bound.h"
#include "panel.h"

enum { THRESHOLDS_AT_ONCE = 4 };
_Static_assert((int)MAX_PAIR_ROWS <= (int)TILE_ROWS, "a small node is one tile");

/* The rows that add to each slot, and what they add. */
typedef struct {
    int32_t *ends; /* per slot */
    struct addition {
        int32_t position, amount;
    } *additions;
    int32_t n_unit_slots; /* every amount in the slots before this is 1 */
    vi *lefts, *missing;  /* room for THRESHOLDS_AT_ONCE groups, and for one */
    vf *gains;            /* per row */
} slot_lists;

static fs_status list_slots(worker *w, screen *sc, slot_lists *lists) {
    const statistics *stats = sc->stats;
    int32_t n = (int32_t)stats->rows.count, n_slots = sc->n_slots;
    size_t n_vectors = (size_t)((THRESHOLDS_AT_ONCE + 2) * n_slots + n + THRESHOLDS_AT_ONCE);
    vi *room = reserve(&w->scratch.pairs, n_vectors * sizeof(vi) + (size_t)n * (size_t)stats->n_channels * sizeof(struct addition));
    if (!room) return FS_NO_MEMORY;
    *lists = (slot_lists){.lefts = room, .missing = room + THRESHOLDS_AT_ONCE * n_slots};
    lists->ends = (int32_t *)(lists->missing + n_slots);
    lists->gains = (vf *)(lists->missing + 2 * n_slots);
    lists->additions = (struct addition *)(room + n_vectors);
    lists->n_unit_slots = stats->counting ? n_slots : !stats->weighted;

    int32_t *ends = lists->ends;
    const channel *end = stats->channels + stats->n_channels;
    for (int32_t s = 0; s < n_slots; s++) {
        ends[s] = stats->counting ? (int32_t)stats->total[s] : 0;
        sc->total[s] = ends[s];
    }
    for (const channel *c = stats->channels; !stats->counting && c < end; c++)
        for (int32_t i = 0; c->base < n_slots && i < n; i++) {
            ends[channel_slot(c, i)]++;
            sc->total[channel_slot(c, i)] += whole_units(stats, channel_amount(stats, c, i));
        }
    for (int32_t s = 0, start = 0; s < n_slots; s++) {
        int32_t count = ends[s];
        ends[s] = start;
        start += count;
    }
    for (const channel *c = stats->channels; c < end; c++)
        for (int32_t i = 0; c->base < n_slots && i < n; i++)
            lists->additions[ends[channel_slot(c, i)]++] =
                (struct addition){i, whole_units(stats, channel_amount(stats, c, i))};
    return FS_OK;
}

/* Fills `lefts` with the statistics of the rows at or below each of the thresholds. */
INLINE void sum_lefts(const slot_lists *lists, int32_t n_slots, const vf *images,
                      const vf *thresholds) {
    const struct addition *a = lists->additions;
    for (int32_t s = 0; s < n_slots; s++) {
        const struct addition *end = lists->additions + lists->ends[s];
        vi sums[THRESHOLDS_AT_ONCE] = {{0}};
#define ADD_ALL(amount)                                                                            \
    for (; a < end; a++)                                                                           \
        for (int t = 0; t < THRESHOLDS_AT_ONCE; t++)                                               \
            sums[t] = add_if_at_most(sums[t], splat_int(amount), images[a->position], thresholds[t]);
        if (s < lists->n_unit_slots) ADD_ALL(1) else ADD_ALL(a->amount)
#undef ADD_ALL
        for (int t = 0; t < THRESHOLDS_AT_ONCE; t++) lists->lefts[t * n_slots + s] = sums[t];
    }
}

/* Estimates the cut above each row's value, and returns the best that is surely allowed. */
INLINE vf screen_pairs(const screen *given, formula f, const slot_lists *lists, const vf *images,
                       bool has_missing) {
    const screen local = *given, *sc = &local; /* so that stores cannot seem to change it */
    int32_t n = (int32_t)sc->stats->rows.count, n_slots = sc->n_slots;
    const vi *missing = has_missing ? lists->missing : NULL;
    vf thresholds[THRESHOLDS_AT_ONCE], best = {0};
    if (missing) {
        for (int t = 0; t < THRESHOLDS_AT_ONCE; t++) thresholds[t] = splat(INFINITY);
        sum_lefts(lists, n_slots, images, thresholds);
        for (int32_t s = 0; s < n_slots; s++) lists->missing[s] = sc->total[s] - lists->lefts[s];
    }
    for (int32_t i = 0; i < n; i += THRESHOLDS_AT_ONCE) {
        for (int t = 0; t < THRESHOLDS_AT_ONCE; t++) thresholds[t] = images[MIN(i + t, n - 1)];
        sum_lefts(lists, n_slots, images, thresholds);
        for (int t = 0; t < THRESHOLDS_AT_ONCE && i + t < n; t++) {
            const vi *left = lists->lefts + t * n_slots;
            vf gain = screen_cut(sc, f, left, missing, 1, &best);
            vi allowed = may_allow_between(sc, f, left, left, missing, 1);
            lists->gains[i + t] = choose(allowed, gain, splat(-1));
        }
    }
    return best;
}

/* The least nominated image of a lane that is above `floor` (any, if that is NaN); else NaN. */
static float next_nominee(const vf *images, const vf *gains, int32_t n, int lane, vf cutoffs,
                          float floor) {
    vf least = splat(INFINITY);
    vi found = {0};
    for (int32_t i = 0; i < n; i++) {
        vi nominated = (gains[i] >= cutoffs) & ~(images[i] <= floor) & (images[i] == images[i]);
        least = lesser(choose(nominated, images[i], least), least);
        found |= nominated;
    }
    return found[lane] ? least[lane] : NAN;
}

/* Sweeps a lane, jumping from one nominated threshold to the next. */
static fs_status judge_nominees(worker *w, const panel *p, int lane, const vf *images,
                                const vf *gains, vf cutoffs, bool has_missing) {
    const statistics *stats = w->query->stats;
    int32_t n = (int32_t)stats->rows.count;
    sweep *s = &w->sweep;
    sweep_begin(w, p->first + lane);
    s->has_missing = has_missing;
    for (int32_t i = 0; has_missing && i < n; i++)
        if (isnan(images[i][lane])) add_row(stats, s->missing, i, 1);
    for (float floor = NAN, lower; !isnan(lower = next_nominee(images, gains, n, lane, cutoffs, floor));
         floor = lower) {
        vf upper = splat(INFINITY);
        vi has_upper = {0};
        int32_t passed[MAX_PAIR_ROWS], n_passed = 0;
        for (int32_t i = 0; i < n; i++) {
            vi above = images[i] > lower;
            upper = lesser(choose(above, images[i], upper), upper);
            has_upper |= above;
            passed[n_passed] = i;
            n_passed += (images[i][lane] <= lower) & !(images[i][lane] <= floor);
        }
        for (int32_t i = 0; i < n_passed; i++) add_row(stats, s->left, passed[i], 1);
        if (has_upper[lane])
            sweep_judge(w, image_to_key(p, lane, lower), image_to_key(p, lane, upper[lane]));
        else
            sweep_judge_present(w);
    }
    return sweep_end(w);
}

static fs_status search_pairs(worker *w, int32_t first, int32_t count) {
    row_set rows = w->query->stats->rows;
    tile *t = RESERVE(w->scratch.tile, tile, 1);
    if (!t) return FS_NO_MEMORY;
    screen sc;
    slot_lists lists;
    TRY(start_screen(&sc, w));
    TRY(list_slots(w, &sc, &lists));
    finish_screen(&sc, (double)rows.count + 1);

    panel p;
    for (int32_t done = 0; done < count; done += p.n_lanes) {
        open_panel(&p, w->query, first + done, count - done);
        load_images(&p, rows, t);
        vi missing = {0}, varies = p.blurred, nominated = p.blurred;
        for (int64_t i = 0; i < rows.count; i++) {
            missing |= t->images[i] != t->images[i];
            varies |= t->images[i] != t->images[0];
        }
        if (!any(varies & p.used)) continue;
        vf best = {0};
        WITH_FORMULA(sc.formula, best = screen_pairs(&sc, f, &lists, t->images, any(missing)));
        vf cutoffs = raise_cutoffs(w, &sc, best);
        for (int64_t i = 0; i < rows.count; i++) nominated |= lists.gains[i] >= cutoffs;
        FOR_SET_LANES(lane, lane_bits(nominated & varies & p.used)) {
            if (p.blurred[lane])
                TRY(sweep_sorted_column(w, p.first + (int)lane));
            else
                TRY(judge_nominees(w, &p, (int)lane, t->images, lists.gains, cutoffs, missing[lane]));
            if (is_settled(w)) return FS_OK;
        }
        TRY(check_in(w, rows.count * rows.count));
    }
    return FS_OK;
}

#endif
