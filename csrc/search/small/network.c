/* The network route, for small nodes: sorts a block's columns together, and screens every cut. */
#include "search/screening.h"
#include "search/small/network_tags.h"

enum { BLOCKS_AT_ONCE = 4, MAX_COMPARED_ROWS = 12 };

/* Adds the row of each lane's tag to `group`, in the `chosen` lanes. */
INLINE void add_tagged(const numbering *nb, const screen *sc, formula f, bool weighted,
                       bool counts_rows, vi tag, vi chosen, vi *group) {
    vi number = tag & nb->number_mask;
    int32_t n_dims = dims_of(sc, f);
    vi weight = chosen & 1;
    if (weighted)
        weight = chosen & gather(nb->amounts + (f.has_sums ? n_dims * nb->n_rows : 0), number);
    if (counts_rows) group[sc->rows_slot] -= chosen;
    if (f.has_sums) {
        group[0] += weight;
        for (int32_t t = 0; t < n_dims; t++) {
            vi amount = chosen & gather(nb->amounts + t * nb->n_rows, number);
            group[1 + 2 * t] += max_ints(amount, (vi){0});
            group[2 + 2 * t] -= min_ints(amount, (vi){0});
        }
        return;
    }
    vi earlier = {0};
    for (int32_t c = 0; c < n_dims; c++) {
        vi so_far = weight;
        if (c + 1 < n_dims) so_far &= number < nb->class_ends[c];
        group[c] += so_far - earlier;
        earlier = so_far;
    }
}

/* With `plain`, there are no missing values or leaf limits. */
INLINE void screen_tags(const numbering *given, formula f, sorted_block *sp, bool plain,
                        bool weighted) {
    const numbering numbers = *given, *nb = &numbers; /* local, so that it stays in registers */
    const screen local = screen_on(nb->screen, sp->block.query, sp->block.first, sp->block.n_lanes),
                 *sc = &local;
    const bool few = plain && f.narrow;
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
        } else if (plain && f.rough && f.of->gain_by_table && sc->stats->logs) {
            gain = f.of->gain_by_table(sc, f, left, i + 1);
        } else if (plain) {
            gain = gain_given_weight(sc, f, left, 1, splat_int(i + 1));
        } else {
            gain = screen_cut(sc, f, left, missing, 1, &sure);
            best = max_floats(keep(is_cut, sure), best);
            is_cut &= may_allow_between(sc, f, left, left, missing, 1);
        }
        top = max_floats(gains[i] = select_floats(is_cut, gain, splat(-1)), top);
    }
    sp->top = top;
    sp->best = plain ? max_floats(top, best) : best;
}

/* Sweeps a lane, and evaluates the cuts that reach the cutoff. */
static fs_status evaluate_nominees(worker *w, const numbering *nb, const sorted_block *sp, int lane,
                                   float cutoff) {
    const statistics *stats = w->query->stats;
    const int32_t mask = nb->number_mask;
    sweep *s = &w->sweep;
    sweep_begin(w, sp->block.first + lane);
    int32_t n_present = nb->n_rows, n_passed = 0;
    for (s->has_missing = sp->has_missing[lane];
         n_present && sp->tags[n_present - 1][lane] >= MISSING_TAG;)
        add_row(stats, s->missing, nb->positions[sp->tags[--n_present][lane] & mask], 1);
    for (int32_t i = 0; i + 1 < nb->n_rows; i++) {
        if (sp->gains[i][lane] < cutoff) continue;
        for (; n_passed <= i; n_passed++)
            add_row(stats, s->left, nb->positions[sp->tags[n_passed][lane] & mask], 1);
        if (n_passed < n_present)
            evaluate_threshold(w, tagged_key(nb, sp, lane, i), tagged_key(nb, sp, lane, i + 1));
        else
            evaluate_present(w);
    }
    return sweep_end(w);
}

/* Per lane, how its only nominee divides the rows: a bit for each that goes the other way than the
 * first. 0 if it has several. */
static vi sole_divisions(const numbering *nb, const sorted_block *sp, vf cutoffs) {
    vi passed = {0}, found = {0}, n_nominees = {0};
    for (int32_t i = 0; i + 1 < nb->n_rows; i++) {
        vi nominated = ~(sp->gains[i] < cutoffs);
        passed |= splat_int(1) << (sp->tags[i] & nb->number_mask);
        found |= passed & nominated;
        n_nominees -= nominated;
    }
    return (found ^ (-(found & 1) & ((1 << nb->n_rows) - 1))) & (n_nominees == 1);
}

/* In a tiny node many columns divide the rows alike, and only the first of those can win.
 * `last_division` is the last such division, or NULL if they must not be compared. */
INLINE fs_status evaluate_block(worker *w, const numbering *nb, const sorted_block *sp, vf cutoffs,
                                int32_t *last_division) {
    unsigned waiting = lane_bits(sp->top >= cutoffs);
    const vi divisions = last_division && waiting ? sole_divisions(nb, sp, cutoffs) : (vi){0};
    while (waiting && !is_settled(w)) {
        if (last_division && !(waiting &= ~lane_bits(divisions == *last_division))) break;
        int lane = __builtin_ctz(waiting);
        TRY(evaluate_nominees(w, nb, sp, lane, cutoffs[lane]));
        waiting &= waiting - 1;
        if (divisions[lane]) *last_division = divisions[lane];
    }
    return FS_OK;
}

fs_status search_network(worker *w, int32_t first, int32_t count) {
    const statistics *stats = w->query->stats;
    const int32_t n = (int32_t)stats->rows.count, n_slots = stats->limb_size,
                  n_tags = n + NETWORK_GROUP;
    size_t n_vectors = (size_t)(2 * n_slots + BLOCKS_AT_ONCE * (n_tags + n));
    vi *room = reserve(&w->scratch.network,
                       n_vectors * sizeof(vi) + (size_t)((2 + stats->n_addends) * n + n_slots) * 4);
    tile *t = RESERVE(w->scratch.tile, tile, 1);
    if (!room || !t) return FS_NO_MEMORY;
    screen sc;
    TRY(open_screen(&sc, w));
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
    const bool unlimited = is_unlimited(w->query);
    int32_t last_division = -1;
    const bool compares = unlimited && n <= MAX_COMPARED_ROWS && !w->query->each;

    for (int32_t end = first + count; first < end;) {
        sorted_block blocks[BLOCKS_AT_ONCE], *last = blocks;
        vf best = {0};
        while (last < blocks + BLOCKS_AT_ONCE && first < end) {
            sorted_block *sp = last;
            open_block(&sp->block, w->query, first, end - first);
            first += sp->block.n_lanes;
            sp->tags = room + 2 * n_slots + (sp - blocks) * (n_tags + n);
            sp->gains = (vf *)(sp->tags + n_tags);
            vi doubtful = {0};
            if (!(w->query->by_rank ? tag_ranks(&nb, sp) : make_tags(&nb, sp, t, &doubtful)))
                continue;
            network_sort(sp->tags, (n + NETWORK_GROUP - 1) / NETWORK_GROUP);
            TRY(mark_cuts(w, &nb, sp, doubtful));
            if (!unlimited || any(sp->has_missing)) {
                WITH_FORMULA(&sc, screen_tags(&nb, f, sp, false, stats->weighted));
            } else if (stats->weighted) {
                WITH_FORMULA(&sc, screen_tags(&nb, f, sp, true, true));
            } else {
                WITH_FORMULA(&sc, screen_tags(&nb, f, sp, true, false));
            }
            best = max_floats(last++->best, best);
            if (any(best > (float)(0.999 * stats->cost))) break; /* no later column may be needed */
        }
        vf cutoffs = raise_cutoffs(w, &sc, best);
        for (const sorted_block *sp = blocks; sp < last; sp++) {
            if (w->query->each) cutoffs = raise_cutoffs(w, &sc, sp->best);
            TRY(evaluate_block(w, &nb, sp, cutoffs,
                               compares && !any(sp->has_missing) ? &last_division : NULL));
            if (is_settled(w)) return FS_OK;
        }
        TRY(count_work(w, (int64_t)BLOCKS_AT_ONCE * LANES * n * n_slots));
    }
    return FS_OK;
}
