/* The network route, for small nodes: sorts a panel's columns together, and screens every cut.
 *
 * What is sorted is a *tag*: a cell's leading bits, then its row's number. Rows are numbered class
 * by class, so a tag also tells the class. */
#ifndef FS_NETWORK_H
#define FS_NETWORK_H

#include "bound.h"
#include "network_sort.h"
#include "panel.h"

enum { PANELS_AT_ONCE = 4, MISSING_TAG = 0x7ffff000, MAX_COMPARED_ROWS = 12 };

typedef struct {
    const screen *screen;
    int32_t n_rows, number_mask;
    int32_t *positions;  /* per number, its row's position in the node */
    uint32_t *rows;      /* per number, its row */
    int32_t *class_ends; /* per class, where its numbers end */
    int32_t *amounts;    /* per channel that has any in the first limb, per number: whole units */
    vi *left, *missing;
} numbering;

typedef struct {
    panel panel;
    vi *tags;
    vf *gains; /* of the cut after each tag; -1 where there is none */
    vi has_missing;
    vf best, top; /* the best estimate that is surely allowed, and maybe */
} sorted_panel;

/* Numbers the rows, and fills in the screen's totals. */
static void number_rows(numbering *nb, screen *sc) {
    const statistics *stats = sc->stats;
    const int32_t n = nb->n_rows, *classes = stats->channels->slots;
    int32_t *restrict ends = nb->class_ends, *restrict amounts = nb->amounts;
    int32_t *restrict positions = nb->positions;
    uint32_t *restrict rows = nb->rows;
    /* Other totals must be summed from the truncated amounts. */
    bool exact = classes && stats->whole;
    for (int32_t s = 0; s < sc->n_slots; s++)
        sc->total[s] = exact ? whole_units(stats, stats->total[s]) : 0;
    for (int32_t c = 0, start = 0; classes && c < sc->n_terms; start += stats->class_sizes[c++])
        ends[c] = start;
    for (int32_t i = 0; i < n; i++) {
        int32_t number = classes ? ends[classes[i]]++ : i;
        positions[number] = i;
        rows[number] = (uint32_t)row_at(stats->rows, i);
        if (exact && stats->weighted)
            amounts[number] = (int32_t)(stats->channels->amounts[i] >> 32);
    }
    for (const channel *c = stats->channels; !exact && c < stats->channels + stats->n_channels;
         c++) {
        if (!c->amounts) sc->total[c->base] = n;
        if (!c->amounts || c->base >= sc->n_slots) continue;
        for (int32_t number = 0; number < n; number++) {
            int32_t i = positions[number], units = whole_units(stats, c->amounts[i]);
            amounts[number] = c->amounts[i] < 0 ? -units : units;
            sc->total[channel_slot(c, i)] += units;
        }
        amounts += n;
    }
}

/* Adds the row of each lane's tag to `group`, in the `chosen` lanes. */
INLINE void add_tagged(const numbering *nb, const screen *sc, formula f, bool weighted,
                       bool counts_rows, vi tag, vi chosen, vi *group) {
    vi number = tag & nb->number_mask;
    int32_t n_terms = terms_of(sc, f);
    vi weight = chosen & 1;
    if (weighted)
        weight = chosen & gather(nb->amounts + (has_sums(f) ? n_terms * nb->n_rows : 0), number);
    if (counts_rows) group[sc->rows_slot] -= chosen;
    if (has_sums(f)) {
        group[0] += weight;
        for (int32_t t = 0; t < n_terms; t++) {
            vi amount = chosen & gather(nb->amounts + t * nb->n_rows, number);
            group[1 + 2 * t] += greater_int(amount, (vi){0});
            group[2 + 2 * t] -= lesser_int(amount, (vi){0});
        }
        return;
    }
    vi earlier = {0};
    for (int32_t c = 0; c < n_terms; c++) {
        vi so_far = weight;
        if (c + 1 < n_terms) so_far &= number < nb->class_ends[c];
        group[c] += so_far - earlier;
        earlier = so_far;
    }
}

/* Fills `tags`, and tells whether any lane varies. In the lanes left in `doubtful`, equal tags may
 * hide different values if the bit above the number is set. */
static bool make_tags(const numbering *nb, sorted_panel *sp, tile *t, vi *doubtful) {
    const int32_t n = nb->n_rows, mask = nb->number_mask;
    vi *tags = sp->tags, low = splat_int(INT32_MAX), high = splat_int(INT32_MIN), missing = {0},
       bits = {0};
    for (int32_t at = 0; at < n; at += TILE_ROWS) {
        lines images =
            read_images(&sp->panel, some_rows((row_set){nb->rows, 0, n}, at, TILE_ROWS), t);
        for (int64_t i = 0; i < images.count; i++) {
            vf x = image_at(images, i);
            vi key = tags[at + i] =
                choose_int(x == x, with_sign_of((vi)magnitude(x), (vi)x), splat_int(MISSING_TAG));
            low = lesser_int(low, key);
            high = greater_int(high, key);
            bits |= key;
        }
    }
    missing = high == MISSING_TAG;
    sp->has_missing = missing & sp->panel.used;
    if (!any(((low != high) | sp->panel.blurred) & sp->panel.used)) return false;

    /* Keys that span little keep all their bits. Others that lose any are made odd. */
    vi cut_short = (bits & mask) != 0;
    vi close = cut_short & ((high >> 1) - (low >> 1) < (1 << 28) / (mask + 1)) & ~missing;
    *doubtful = cut_short & ~close;
    for (int32_t i = 0; i < n; i++) {
        vi key = tags[i], rounded = (key | ((key & mask) + mask)) & ~mask;
        tags[i] =
            choose_int(close, ((key & close) - (low & close)) << __builtin_popcount((unsigned)mask),
                       rounded) |
            i;
    }
    for (int32_t i = 0; i < NETWORK_BLOCK; i++) tags[n + i] = splat_int(INT32_MAX);
    return true;
}

static inline uint64_t tagged_key(const numbering *nb, const sorted_panel *sp, int lane,
                                  int32_t i) {
    return read_key(lane_column(&sp->panel, lane), nb->rows[sp->tags[i][lane] & nb->number_mask]);
}

/* Orders a lane's runs of equal tags by their true keys, and marks the cuts inside them. */
static void settle_ties(const numbering *nb, sorted_panel *sp, int lane, item *items) {
    const int32_t mask = nb->number_mask, doubt = sp->panel.blurred[lane] ? 0 : mask + 1;
    for (int32_t start = 0, end; start < nb->n_rows; start = end) {
        int32_t lead = sp->tags[start][lane] & ~mask;
        for (end = start + 1; end < nb->n_rows && sp->gains[end - 1][lane] < 0;) end++;
        if (end - start < 2 || (lead & doubt) != doubt || lead == MISSING_TAG) continue;
        for (int32_t i = start; i < end; i++)
            items[i - start] = (item){tagged_key(nb, sp, lane, i), 0, (uint32_t)sp->tags[i][lane]};
        sort_items(items, items + nb->n_rows, end - start);
        for (int32_t i = start; i < end; i++) {
            sp->tags[i][lane] = (int32_t)items[i - start].tag;
            if (i > start && items[i - start].key != items[i - start - 1].key)
                sp->gains[i - 1][lane] = 0;
        }
    }
}

/* Sets `gains` to 0 where there is a cut, and -1 elsewhere. */
static fs_status mark_cuts(worker *w, const numbering *nb, sorted_panel *sp, vi doubtful) {
    const vi *tags = sp->tags, blurred = sp->panel.blurred, unused = ~sp->panel.used;
    const int32_t mask = nb->number_mask, n = nb->n_rows;
    const vi doubt = (doubtful | blurred) & ~unused & (mask + 1);
    vf *gains = sp->gains;
    uint32_t doubts[MAX_NETWORK_ROWS], n_doubts = 0; /* each a place << 16, plus lanes */
    for (int32_t i = 0; i + 1 < n; i++) {
        vi same = (tags[i] ^ tags[i + 1]) & ~mask;
        same = same == 0;
        gains[i] = keep(same | unused, splat(-1));
        unsigned lanes = lane_bits(same & (((tags[i] | blurred) & doubt) > 0));
        doubts[n_doubts] = (uint32_t)i << 16 | lanes;
        n_doubts += lanes != 0;
    }
    unsigned unsettled = 0;
    for (uint32_t d = 0; d < n_doubts; d++) {
        int32_t i = (int32_t)(doubts[d] >> 16);
        FOR_SET_LANES(lane, doubts[d] & 0xffff)
            unsettled |=
                (unsigned)(tagged_key(nb, sp, (int)lane, i) != tagged_key(nb, sp, (int)lane, i + 1))
                << lane;
    }
    FOR_SET_LANES(lane, unsettled) {
        item *items = RESERVE(w->scratch.items, item, 2 * n);
        if (!items) return FS_NO_MEMORY;
        settle_ties(nb, sp, (int)lane, items);
    }
    return FS_OK;
}

/* With `plain`, there are no missing values or leaf limits. */
INLINE void screen_tags(const numbering *given, formula f, sorted_panel *sp, bool plain,
                        bool weighted) {
    const numbering numbers = *given,
                    *nb = &numbers; /* copies, which no store can seem to change */
    const screen local = screen_on(nb->screen, sp->panel.first, sp->panel.n_lanes), *sc = &local;
    const bool few = plain && (is_binary(f) || f == SQUARES_1);
    const vi *tags = sp->tags, *missing = !plain && any(sp->has_missing) ? nb->missing : NULL;
    vi in_registers[3] = {{0}}, *left = few ? in_registers : nb->left;
    for (int32_t s = 0; !few && s < sc->n_slots; s++) left[s] = nb->missing[s] = (vi){0};
    for (int32_t i = 0; missing && i < nb->n_rows; i++)
        add_tagged(nb, sc, f, weighted, !plain && sc->rows_slot >= 0, tags[i],
                   tags[i] >= MISSING_TAG, nb->missing);
    vf *gains = sp->gains, best = {0}, top = splat(-1);
    for (int32_t i = 0; i + 1 < nb->n_rows; i++) {
        add_tagged(nb, sc, f, weighted, !plain && sc->rows_slot >= 0, tags[i], splat_int(-1), left);
        vi is_cut = gains[i] == 0;
        if (!few && !any(is_cut)) continue;
        vf gain, sure = {0};
        if (plain && weighted) {
            gain = gain_at(sc, f, left, 1);
        } else if (plain && is_rough(f)) {
            const double *logs = sc->stats->logs;
            gain = splat((float)(sc->stats->cost - logs[i + 1] - logs[nb->n_rows - i - 1]));
            for (int32_t c = 0; c < terms_of(sc, f); c++)
                gain += rough_x_log_x(to_float(left[c])) +
                        rough_x_log_x(to_float(sc->total[c] - left[c]));
            gain = greater(gain, splat(0));
        } else if (plain) {
            gain = gain_given_weight(sc, f, left, 1, splat_int(i + 1));
        } else {
            gain = screen_cut(sc, f, left, missing, 1, &sure);
            best = greater(keep(is_cut, sure), best);
            is_cut &= may_allow_between(sc, f, left, left, missing, 1);
        }
        top = greater(gains[i] = choose(is_cut, gain, splat(-1)), top);
    }
    sp->top = top;
    sp->best = plain ? greater(top, best) : best;
}

/* Sweeps a lane, and judges the cuts that reach the cutoff. */
static fs_status judge_nominees(worker *w, const numbering *nb, const sorted_panel *sp, int lane,
                                float cutoff) {
    const statistics *stats = w->query->stats;
    const int32_t mask = nb->number_mask;
    sweep *s = &w->sweep;
    sweep_begin(w, sp->panel.first + lane);
    int32_t n_present = nb->n_rows, n_passed = 0;
    for (s->has_missing = sp->has_missing[lane];
         n_present && sp->tags[n_present - 1][lane] >= MISSING_TAG;)
        add_row(stats, s->missing, nb->positions[sp->tags[--n_present][lane] & mask], 1);
    for (int32_t i = 0; i + 1 < nb->n_rows; i++) {
        if (sp->gains[i][lane] < cutoff) continue;
        for (; n_passed <= i; n_passed++)
            add_row(stats, s->left, nb->positions[sp->tags[n_passed][lane] & mask], 1);
        if (n_passed < n_present)
            sweep_judge(w, tagged_key(nb, sp, lane, i), tagged_key(nb, sp, lane, i + 1));
        else
            sweep_judge_present(w);
    }
    return sweep_end(w);
}

/* Per lane, how its only nominee divides the rows: a bit for each that goes the other way than the
 * first. 0 if it has several. */
static vi sole_divisions(const numbering *nb, const sorted_panel *sp, vf cutoffs) {
    vi passed = {0}, found = {0}, n_nominees = {0};
    for (int32_t i = 0; i + 1 < nb->n_rows; i++) {
        vi nominated = ~(sp->gains[i] < cutoffs);
        passed |= splat_int(1) << (sp->tags[i] & nb->number_mask);
        found |= passed & nominated;
        n_nominees -= nominated;
    }
    return (found ^ (-(found & 1) & ((1 << nb->n_rows) - 1))) & (n_nominees == 1);
}

/* In a tiny node many columns divide the rows alike, and only the first of those can win. `judged`
 * is the last such division, or NULL if they must not be compared. */
INLINE fs_status judge_panel(worker *w, const numbering *nb, const sorted_panel *sp, vf cutoffs,
                             int32_t *judged) {
    unsigned waiting = lane_bits(sp->top >= cutoffs);
    const vi divisions = judged && waiting ? sole_divisions(nb, sp, cutoffs) : (vi){0};
    while (waiting && !is_settled(w)) {
        if (judged && !(waiting &= ~lane_bits(divisions == *judged))) break;
        int lane = __builtin_ctz(waiting);
        TRY(judge_nominees(w, nb, sp, lane, cutoffs[lane]));
        waiting &= waiting - 1;
        if (divisions[lane]) *judged = divisions[lane];
    }
    return FS_OK;
}

static fs_status search_network(worker *w, int32_t first, int32_t count) {
    const statistics *stats = w->query->stats;
    const int32_t n = (int32_t)stats->rows.count, n_slots = stats->limb_size,
                  n_tags = n + NETWORK_BLOCK;
    size_t n_vectors = (size_t)(2 * n_slots + PANELS_AT_ONCE * (n_tags + n));
    vi *room =
        reserve(&w->scratch.network,
                n_vectors * sizeof(vi) + (size_t)((2 + stats->n_channels) * n + n_slots) * 4);
    tile *t = RESERVE(w->scratch.tile, tile, 1);
    if (!room || !t) return FS_NO_MEMORY;
    screen sc;
    TRY(start_screen(&sc, w));
    int32_t *ints = (int32_t *)(room + n_vectors);
    numbering nb = {&sc,
                    n,
                    (2 << exponent_of(MAX(n - 1, 1))) - 1,
                    ints,
                    (uint32_t *)ints + n,
                    ints + 2 * n,
                    ints + 2 * n + n_slots,
                    room,
                    room + n_slots};
    number_rows(&nb, &sc);
    finish_screen(&sc, n + 1);
    bool unlimited = stats->weighted
                         ? stats->min_rows == 1 &&
                               stats->min_weight <= (stats->whole ? 1 : 0x1p-1022) &&
                               stats->criterion != FS_NEWTON
                         : stats->min_weight <= 1 && (stats->logs || !is_rough(sc.formula));
    unlimited &= !sc.monotone && sc.formula != POISSON;
    int32_t judged = -1;
    const bool compares = unlimited && n <= MAX_COMPARED_ROWS && !w->query->each;

    for (int32_t end = first + count; first < end;) {
        sorted_panel panels[PANELS_AT_ONCE], *last = panels;
        vf best = {0};
        while (last < panels + PANELS_AT_ONCE && first < end) {
            sorted_panel *sp = last;
            open_panel(&sp->panel, w->query, first, end - first);
            first += sp->panel.n_lanes;
            sp->tags = room + 2 * n_slots + (sp - panels) * (n_tags + n);
            sp->gains = (vf *)(sp->tags + n_tags);
            vi doubtful;
            if (!make_tags(&nb, sp, t, &doubtful)) continue;
            network_sort(sp->tags, (n + NETWORK_BLOCK - 1) / NETWORK_BLOCK);
            TRY(mark_cuts(w, &nb, sp, doubtful));
            if (!unlimited || any(sp->has_missing)) {
                WITH_FORMULA(sc.formula, screen_tags(&nb, f, sp, false, stats->weighted));
            } else if (stats->weighted) {
                WITH_FORMULA(sc.formula, screen_tags(&nb, f, sp, true, true));
            } else {
                WITH_FORMULA(sc.formula, screen_tags(&nb, f, sp, true, false));
            }
            best = greater(last++->best, best);
            if (any(best > (float)(0.999 * stats->cost))) break; /* that may settle the search */
        }
        vf cutoffs = raise_cutoffs(w, &sc, best);
        for (const sorted_panel *sp = panels; sp < last; sp++) {
            if (w->query->each) cutoffs = raise_cutoffs(w, &sc, sp->best);
            TRY(judge_panel(w, &nb, sp, cutoffs,
                            compares && !any(sp->has_missing) ? &judged : NULL));
            if (is_settled(w)) return FS_OK;
        }
        TRY(check_in(w, (int64_t)PANELS_AT_ONCE * LANES * n * n_slots));
    }
    return FS_OK;
}

#endif
