/* The sparse route. It reads only the values that the node's rows store.
 *
 * Every cut has the zeros on one side, so its other side is some part of the column's non-zeros.
 * They are summed as one bin and bounded, and only the columns that survive are sorted. */
#include "search/read/stored.h"
#include "search/screening.h"

/* Bounds a block of touched columns. Returns the best estimates of the cuts that are real: zeros
 * against non-zeros is one, where those all lie on the same side. */
INLINE vf bound_columns(const sparse_search *ss, const screen *sc, formula f, int32_t first) {
    vi none[MAX_BOUNDED_SLOTS], all[MAX_BOUNDED_SLOTS], one_sided = {0};
    int n_lanes = MIN(LANES, ss->n_touched - first);
    touched *columns = ss->columns + first;
    for (int32_t s = 0; s < sc->n_slots; s++) none[s] = all[s] = (vi){0};
    for (int lane = 0; lane < n_lanes; lane++) {
        const int64_t *sums = ss->sums + (int64_t)(first + lane) * ss->stats->n_slots;
        for (int32_t s = 0; s < sc->n_slots; s++) all[s][lane] = whole_units(ss->stats, sums[s]);
        one_sided[lane] = -(columns[lane].negative != columns[lane].other);
    }
    vf best = {0}, bound = screen_cut(sc, f, all, NULL, 1, &best);
    bound = max_floats(bound_between(sc, f, none, all, 1), bound);
    for (int lane = 0; lane < n_lanes; lane++) columns[lane].bound = bound[lane];
    return keep(one_sided, best);
}

/* Sweeps one column, given its non-zeros. */
static fs_status sweep_stored(worker *w, const screen *sc, const touched *t) {
    item *items = (item *)w->scratch.items.data + t->end - t->count;
    item *spare = RESERVE(w->scratch.spare_items, item, t->count);
    if (!spare) return FS_NO_MEMORY;
    const statistics *stats = sc->stats;
    sweep *s = &w->sweep;
    sweep_begin(w, t->position);
    int64_t n = 0;
    for (int64_t i = 0; i < t->count; i++) {
        if (items[i].tag)
            add_row(stats, s->missing, items[i].position, 1);
        else
            items[n++] = items[i];
    }
    s->has_missing = n < t->count;
    if (w->query->random) return evaluate_random_cut(w, items, n, t->count < stats->rows.count);
    sort_items(items, spare, n);
    if (t->count == stats->rows.count) {
        TRY(sweep_screened_rows(w, sc, items, n));
    } else {
        for (int32_t i = 0; i < stats->n_slots; i++) s->group[i] = stats->total[i] - s->missing[i];
        uint64_t zero = double_to_key(0, w->query->table->sparse.values.type);
        TRY(sweep_around(w, items, n, zero, s->group, sweep_screened_rows, sc));
    }
    evaluate_present(w);
    return sweep_end(w);
}

static fs_status sweep_touched(sparse_search *ss) {
    worker *w = ss->worker;
    const query *q = w->query;
    /* Medians need every row of a column. Only the columns without non-zeros are spared. */
    for (int32_t i = 0; ss->stats->ranked && i < ss->n_touched; i++)
        TRY(sweep_column(w, ss->columns[i].position));
    if (ss->stats->ranked) return FS_OK;
    screen sc;
    TRY(screen_for_sums(&sc, w));
    bool pruning = ss->sums && !q->monotone && !q->random && ss->stats->screened &&
                   !ss->stats->criterion->is_opaque && !q->each && q->forced != FS_SORT_ROUTE;
    vf best = {0};
    for (int32_t first = 0; pruning && first < ss->n_touched; first += LANES)
        WITH_FORMULA(&sc, best = max_floats(bound_columns(ss, &sc, f, first), best));
    float cutoff = raise_cutoffs(w, &sc, best)[0];
    if (!ss->has_items) TRY(fetch_survivors(ss, cutoff));
    for (const touched *t = ss->columns; t < ss->columns + ss->n_touched; t++)
        if (!(t->bound < cutoff) && !(t->bound < cutoff_for(&sc, q->each ? 0 : w->sweep.to_beat)))
            TRY(sweep_stored(w, &sc, t));
    return FS_OK;
}

fs_status search_sparse(worker *w, int32_t first, int32_t count) {
    (void)first, (void)count; /* one worker takes all the features */
    const query *q = w->query;
    int32_t *numbers =
        reserve_zeros(&w->scratch.column_numbers, (size_t)q->table->n_columns * sizeof *numbers);
    if (!numbers) return FS_NO_MEMORY;
    for (int32_t i = q->features ? q->n_features - 1 : -1; i >= 0; i--)
        numbers[q->features[i]] = -1 - i;

    sparse_search ss = {w, q->stats, &q->table->sparse, numbers};
    fs_status status = read_by_column(&ss);
    if (status == FS_OK && !ss.has_items) status = sum_stored(&ss);
    if (status == FS_OK) status = sweep_touched(&ss);
    for (int32_t i = 0; i < ss.n_touched; i++) numbers[ss.columns[i].column] = 0;
    for (int32_t i = 0; q->features && i < q->n_features; i++) numbers[q->features[i]] = 0;
    return status;
}
