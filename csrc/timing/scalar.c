/* The sweep one cut at a time, in doubles. Only the score differs between its variants. */
#include "criteria/entropy.h"
#include "criteria/gini.h"
#include "timing/sweeps.h"

/* Minus one class's part of the impurity, as textbooks have it (but for Gini's constant 1). */
INLINE double textbook_term(variant v, double share) {
    if (v == SCALAR_GINI) return share * share;
    return share > 0 ? share * log2(share) : 0;
}

/* The gain, times the rows and less a constant, from every class's share of each side. */
INLINE double textbook_score(const trial *t, variant v, const int64_t *left, int32_t n_left) {
    double l = n_left, r = t->n_rows - n_left, per_left = 1 / l, per_right = 1 / r;
    double on_left = 0, on_right = 0;
    for (int32_t c = 0; c < t->n_classes; c++) {
        on_left += textbook_term(v, (double)left[c] * per_left);
        on_right += textbook_term(v, (double)(t->stats.total[c] - left[c]) * per_right);
    }
    return l * on_left + r * on_right;
}

INLINE int32_t walk(trial *t, variant v) {
    const bool running = v == RUNNING_GINI || v == RUNNING_TABLE;
    const bool by_table = v == RUNNING_TABLE;
    const item *items = t->sorted;
    int64_t *left = t->left;
    memset(left, 0, (size_t)t->n_classes * sizeof *left);
    running_sums sums = {&t->stats, left, left};
    if (running && (by_table ? start_entropy : start_gini)(&sums, &t->logs, t->n_rows)) return -1;
    running_sums own = sums; /* a local copy, which the compiler can keep in registers */
    own.has_missing = false;
    double best = -INFINITY;
    int32_t best_n_left = 0;
    for (int32_t i = 0, last = t->n_rows - 1; i < last; i++) {
        int32_t label = t->labels[items[i].position];
        if (running)
            move_left(&own, by_table ? amount_log_amount : squared_amount, t->stats.total[label],
                      label, 1);
        else
            left[label]++;
        if (items[i].key == items[i + 1].key) continue;
        if (v == SCALAR_COUNTING) {
            KEEP_COUNTS(left);
            continue;
        }
        double score =
            running ? bracket_gain(&own, by_table ? running_entropy : running_gini, best).at_most
                    : textbook_score(t, v, left, i + 1);
        if (score > best) {
            best = score;
            best_n_left = i + 1;
        }
    }
    return best_n_left;
}

int32_t sweep_scalar(trial *t, variant v) {
    switch (v) {
    case SCALAR_GINI: return walk(t, SCALAR_GINI);
    case SCALAR_LOG2: return walk(t, SCALAR_LOG2);
    case RUNNING_GINI: return walk(t, RUNNING_GINI);
    case RUNNING_TABLE: return walk(t, RUNNING_TABLE);
    default: return walk(t, SCALAR_COUNTING);
    }
}
