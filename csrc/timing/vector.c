/* The sweep with a lane per cut, scored by the product's float formulas. The build compiles this
 * file once per instruction set, with VECTOR_SWEEP as the name of its function. */
#include "criteria/table.h"
#include "timing/sweeps.h"

_Static_assert(LANES <= OVERHANG, "a block may read LANES items past the last cut");

/* Passes LANES rows from `first` on, so that lane j of `left` counts through row first + j.
 * Returns the lanes that a cut follows. */
INLINE vi count_block(const trial *t, vi *left, int32_t first) {
    const item *items = t->sorted + first;
    const int32_t k = t->n_classes;
    const vi lanes = lane_numbers();
    vi labels = {0}, cuts = {0};
    FOR_LANES(lane) {
        labels[lane] = t->labels[items[lane].position];
        cuts[lane] = -(items[lane].key != items[lane + 1].key);
    }
    /* With few classes, row by row would make each addition wait for the one before. */
    if (2 * k <= LANES) {
        for (int32_t c = 0; c < k; c++) left[c] = left[c][LANES - 1] - running_sum(labels == c);
    } else {
        for (int32_t c = 0; c < k; c++) left[c] = splat_int(left[c][LANES - 1]);
        FOR_LANES(lane) left[t->labels[items[lane].position]] -= lanes >= lane;
    }
    return cuts & (lanes < t->n_rows - 1 - first);
}

INLINE int32_t walk(const trial *t, const screen *sc, formula f, bool scored) {
    vi *left = sc->spare, best_n_left = {0};
    vf best = splat(-1);
    memset(left, 0, (size_t)t->n_classes * sizeof *left);
    for (int64_t first = 0; first < t->n_rows - 1; first += LANES) {
        vi cuts = count_block(t, left, (int32_t)first);
        if (!scored) {
            left[t->n_classes] = cuts;
            KEEP_COUNTS(left);
            continue;
        }
        vi n_left = lane_numbers() + (int32_t)(first + 1);
        vf gain = gain_given_weight(sc, f, left, 1, n_left);
        vi better = cuts & (gain > best);
        best = select_floats(better, gain, best);
        best_n_left = select_ints(better, n_left, best_n_left);
    }
    int winner = 0;
    FOR_LANES(lane) {
        if (best[lane] > best[winner] ||
            (best[lane] == best[winner] && best_n_left[lane] < best_n_left[winner]))
            winner = lane;
    }
    return best_n_left[winner];
}

int32_t VECTOR_SWEEP(trial *t, variant v) {
    const bool has_logs = v == VECTOR_LOG || v == VECTOR_ROUGH_LOG;
    t->stats.criterion = has_logs ? &entropy : &gini;
    screen sc;
    if (start_screen(&sc, &t->stats, &t->screen) != FS_OK) return -1;
    sc.code = has_logs ? FS_ENTROPY : FS_GINI;
    sc.variant = (sc.variant & NARROW) | (v == VECTOR_ROUGH_LOG ? ROUGH : 0);
    for (int32_t c = 0; c < t->n_classes; c++) sc.total[c] = (int32_t)t->stats.total[c];
    finish_screen(&sc, 0);
    if (v == VECTOR_COUNTING) return walk(t, &sc, (formula){&gini_screening}, false);
    int32_t n_left = 0;
    WITH_CLASS_FORMULA(&sc, n_left = walk(t, &sc, f, true));
    return n_left;
}
