/* The route for many targets, under a criterion that treats all dimensions alike. Each row is a run
 * of vectors with a lane per dimension, so a sorted sweep adds and estimates them all together. */
#include "search/screening.h"
#include "table/row_vectors.h"

/* A group of rows in whole units: `n_vectors` of sums, then one with the weight in every lane. */
typedef struct {
    screen screen;
    int32_t n_vectors;
    vi *rows, *total, *left, *missing; /* a group for each row, and three more */
    float *gains;                      /* of the cut after each sorted row */
    uint64_t last_division; /* in a small node, the left rows of the cut that was evaluated last */
} target_search;

static void add_to(vi *restrict group, const vi *restrict more, int32_t n_vectors) {
    for (int32_t v = 0; v <= n_vectors; v++) group[v] += more[v];
}

/* Truncates the addends row by row, and totals what is left of them. */
static void lay_out_rows(target_search *ts, const statistics *stats) {
    screen *sc = &ts->screen;
    const int64_t n = stats->rows.count, step = (ts->n_vectors + 1) * LANES;
    int32_t *units = memset(ts->rows, 0, (size_t)((n + 1) * step) * sizeof *units);
    memset(sc->total, 0, (size_t)sc->n_slots * sizeof *sc->total);
    for (int64_t first = 0; first < n; first += 32) /* so few rows stay in the cache */
        for (int32_t k = 0; k < stats->n_addends; k++) {
            const addend a = stats->addends[k];
            if (a.base >= sc->n_slots || a.base == stats->rows_slot) continue;
            const int64_t end = MIN(first + 32, n), place = a.base ? a.base / 2 : step - LANES;
            for (int64_t i = first; a.slots && i < end; i++) {
                const int32_t own = a.amounts ? (int32_t)(a.amounts[i] >> 32) : 1;
                units[i * step + a.slots[i]] += own;
                units[i * step + step - LANES] += own;
            }
            for (int64_t i = first; !a.slots && i < end; i++)
                units[i * step + place] = a.amounts ? (int32_t)(a.amounts[i] / FIXED_ONE) : 1;
        }
    for (int64_t i = 0; i < n; i++)
        add_to(ts->total, ts->rows + i * (ts->n_vectors + 1), ts->n_vectors);
    /* Of these totals, the error bounds need only the weight. */
    sc->total[0] = ts->total[ts->n_vectors][0];
    finish_screen(sc, (double)n * stats->n_labels + 1);
}

/* Adds a group to `left`, writes the sum to `out`, and estimates the cut with that on its left. */
INLINE float estimate_cut(const target_search *ts, formula f, const vi *left, const vi *more,
                          vi *out, int64_t n_left, float *best) {
    const screen *sc = &ts->screen;
    const int32_t n = ts->n_vectors, weight = (out[n] = left[n] + more[n])[0];
    const sides s = weigh_group(sc, f, splat_int(weight));
    const vi *total = ts->total;
    vf parts = {0};
    _Pragma("GCC unroll 2") for (int32_t v = 0; v < n; v++) {
        const vi sums = out[v] = left[v] + more[v];
        parts += f.of->partial_gain(sc, f, 0, &s, to_float(sums), to_float(total[v] - sums));
    }
#define SUM(a, b) ((a) + (b))
    ACROSS_LANES(parts, SUM);
    if (MIN(weight, sc->weight - weight) >= sc->sure_weight &&
        MIN(n_left, sc->stats->rows.count - n_left) >= sc->min_rows)
        *best = MAX(parts[0], *best);
    return parts[0];
}

/* Fills `gains`, and returns the best estimate that is surely allowed. */
INLINE float estimate_cuts(target_search *ts, formula f, const item *items, int64_t n_present) {
    const int64_t n = ts->screen.stats->rows.count, size = ts->n_vectors + 1;
    vi *both = ts->missing + size;
    float best = 0;
    memset(ts->left, 0, 2 * (size_t)size * sizeof(vi));
    for (int64_t i = n_present; i < n; i++)
        add_to(ts->missing, ts->rows + items[i].position * size, ts->n_vectors);
    for (int64_t i = 0; i < n_present; i++) {
        const vi *row = ts->rows + items[i].position * size;
        const bool is_last = i + 1 == n_present;
        if (is_last ? n_present == n : items[i].key == items[i + 1].key) {
            add_to(ts->left, row, ts->n_vectors);
            ts->gains[i] = -1;
            continue;
        }
        ts->gains[i] = estimate_cut(ts, f, ts->left, row, ts->left, i + 1, &best);
        if (n_present == n || is_last) continue;
        const float gain =
            estimate_cut(ts, f, ts->left, ts->missing, both, i + 1 + n - n_present, &best);
        ts->gains[i] = MAX(gain, ts->gains[i]);
    }
    return best;
}

/* Evaluates the cuts that reach the cutoff, but none that divides the rows as the last one did. */
static void evaluate_nominees(worker *w, target_search *ts, const item *items, int64_t n_present) {
    const statistics *stats = w->query->stats;
    const int64_t n = stats->rows.count;
    const bool compares = n < 64 && n == n_present && !w->query->each;
    const float cutoff = cutoff_for(&ts->screen, w->sweep.to_beat);
    uint64_t division = 0;
    for (int64_t i = 0, n_passed = 0; i < n_present; i++) {
        division |= (uint64_t)1 << items[i].position % 64;
        if (ts->gains[i] < cutoff) continue;
        if (compares) {
            const uint64_t own = division & 1 ? ~division & (((uint64_t)1 << n) - 1) : division;
            if (own == ts->last_division) continue;
            ts->last_division = own;
        }
        add_rows(stats, w->sweep.left, items + n_passed, i + 1 - n_passed);
        n_passed = i + 1;
        if (n_passed < n_present)
            evaluate_threshold(w, items[i].key, items[i + 1].key);
        else
            evaluate_present(w);
    }
}

fs_status search_targets(worker *w, int32_t first, int32_t count) {
    const statistics *stats = w->query->stats;
    const int64_t n = stats->rows.count, size = vectors_for(stats->n_dims) + 1;
    target_search ts = {.n_vectors = (int32_t)size - 1};
    if (!(ts.rows = RESERVE(w->scratch.units, vi, (n + 4) * size + vectors_for(n))))
        return FS_NO_MEMORY;
    ts.total = ts.rows + n * size;
    ts.left = ts.total + size;
    ts.missing = ts.left + size;
    ts.gains = (float *)(ts.missing + 2 * size);
    TRY(open_screen(&ts.screen, w));
    lay_out_rows(&ts, stats);
    for (int32_t position = first; position < first + count && !is_settled(w); position++) {
        item *items;
        int64_t n_present;
        float best = 0;
        TRY(sort_column(w, position, &items, &n_present));
        if (!n_present) continue;
        WITH_FORMULA(&ts.screen,
                     if (f.of->is_isotropic) best = estimate_cuts(&ts, f, items, n_present));
        w->sweep.to_beat = MAX(w->sweep.to_beat, at_least(&ts.screen, best));
        evaluate_nominees(w, &ts, items, n_present);
        TRY(sweep_end(w));
        TRY(count_work(w, n * size));
    }
    return FS_OK;
}
