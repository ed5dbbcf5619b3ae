/* Sweeping sorted rows with a lane per cut, for criteria with few slots. */
#include "search/screening.h"

enum { MAX_SCREENED_SLOTS = 12, SCREENED_CUTS = 64, CACHED_ROWS = 1 << 17 };

/* The next cuts of a run of items. */
typedef struct {
    int64_t n_passed;                  /* items on the left of the last of them */
    int64_t after[MAX_SCREENED_SLOTS]; /* that left side */
    int64_t places[SCREENED_CUTS];     /* per cut, the items on its left */
} cut_list;

/* Lists up to SCREENED_CUTS more cuts, and nominates among them: one bit apiece. The last item is
 * never passed. */
INLINE uint64_t nominate_cuts(worker *w, const screen *sc, formula f, const item *items, int64_t n,
                              cut_list *cuts) {
    const statistics *stats = sc->stats;
    enum { STRIDE = SCREENED_CUTS / LANES };
    vi lefts[MAX_SCREENED_SLOTS * STRIDE], missing[MAX_SCREENED_SLOTS * STRIDE];
    int32_t n_cuts = 0, n_slots = is_binary(f) && stats->counting ? 2 : sc->n_slots;
    int64_t i = cuts->n_passed;
    const int64_t prefetch_end = stats->rows.count > CACHED_ROWS ? n - SCREENED_CUTS : 0;
    for (; i + 1 < n && n_cuts < SCREENED_CUTS; i++) {
        if (i < prefetch_end) prefetch_row(stats, items[i + SCREENED_CUTS].position);
        add_row(stats, cuts->after, items[i].position, 1);
        if (items[i].key == items[i + 1].key) continue;
        for (int32_t s = 0; s < n_slots; s++)
            ((int32_t *)lefts)[s * SCREENED_CUTS + n_cuts] = whole_units(stats, cuts->after[s]);
        cuts->places[n_cuts++] = i + 1;
    }
    cuts->n_passed = i;
    if (!n_cuts) return 0;
    for (int32_t s = 0; s < n_slots; s++) {
        missing[s * STRIDE] = splat_int(whole_units(stats, w->sweep.missing[s]));
        if (n_cuts % LANES) lefts[s * STRIDE + n_cuts / LANES] &= lane_numbers() < n_cuts % LANES;
    }

    /* A spare lane has nothing but the missing rows on its left, which is a real cut or none. */
    vf gains[STRIDE], best = {0};
    for (int32_t v = 0; v * LANES < n_cuts; v++)
        gains[v] =
            screen_cut(sc, f, lefts + v, w->sweep.has_missing ? missing : NULL, STRIDE, &best);
    w->sweep.to_beat = MAX(w->sweep.to_beat, at_least(sc, greatest_lane(best)));
    float cutoff = cutoff_for(sc, w->sweep.to_beat);
    uint64_t nominated = 0;
    for (int32_t v = 0; v * LANES < n_cuts; v++)
        nominated |= (uint64_t)lane_bits(gains[v] >= cutoff) << v * LANES;
    return nominated & UINT64_MAX >> (SCREENED_CUTS - n_cuts);
}

fs_status sweep_screened_rows(worker *w, const void *context, const item *items, int64_t n) {
    const statistics *stats = w->query->stats;
    if (n < 4 || !stats->screened || stats->criterion->is_opaque ||
        stats->n_slots > MAX_SCREENED_SLOTS)
        return sweep_rows(w, items, n);
    const screen local = screen_on(context, w->query, w->sweep.position, 0), *sc = &local;
    sweep *s = &w->sweep;
    sweep_arrive(w, items[0].key);
    size_t bytes = (size_t)stats->n_slots * sizeof *s->left;
    cut_list cuts;
    memcpy(cuts.after, s->left, bytes);
    for (cuts.n_passed = 0; cuts.n_passed + 1 < n;) {
        int64_t i = cuts.n_passed;
        uint64_t nominated = 0;
        WITH_FORMULA(sc, nominated = nominate_cuts(w, sc, f, items, n, &cuts));
        for (; nominated; nominated &= nominated - 1) {
            for (; i < cuts.places[__builtin_ctzll(nominated)]; i++)
                add_row(stats, s->left, items[i].position, 1);
            evaluate_threshold(w, items[i - 1].key, items[i].key);
        }
        memcpy(s->left, cuts.after, bytes);
        TRY(count_work(w, 16 * SCREENED_CUTS));
    }
    add_row(stats, s->left, items[n - 1].position, 1);
    s->last = items[n - 1].key;
    return FS_OK;
}
