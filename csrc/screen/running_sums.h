/* Running estimates of a class criterion's gain, at one update per row for any number of classes.
 *
 * A side's cost must follow from its weight and the sum of some f(c) over its classes' weights c.
 * Moving a row changes one c on each side. The estimates only nominate cuts for exact evaluation.
 */
#pragma once

#include <float.h>

#include "base/sort.h"
#include "targets/measurement.h"

typedef struct {
    double at_least, at_most;
} bracket;

/* Everything is in raw integer amounts until a bracket is given. */
typedef struct {
    const statistics *stats;
    int64_t *left; /* the sweep's own statistics, which move on with these sums */
    const int64_t *missing;
    bool has_missing;
    const double *logs;
    int64_t n_logs, weight;
    struct running_sides {
        int64_t left_weight;
        double left, right; /* sums of f */
    } missing_on[2];        /* the right, the left */
    double parent;          /* the parent's part of every gain */
    double drift;           /* how far rounding can move a sum of f */
    double unit;
} running_sums;

typedef struct running_formula {
    /* Completes sums whose first four fields are set, for a walk over `n_steps` rows. */
    fs_status (*start)(running_sums *t, log_table *logs, int64_t n_steps);
    /* An instance of `walk_to_cut`. */
    bracket (*walk)(running_sums *t, const item *items, int64_t *passed, int64_t n, double floor);
} running_formula;

typedef double class_function(const running_sums *t, int64_t amount);
/* The gain of a cut, and in `error` its doubt. -INFINITY will do for a gain below `floor`. */
typedef double sides_function(const running_sums *t, const struct running_sides *sums, double floor,
                              double *error);

/* Leaves the sum of f over the node's classes in `parent`, and returns f of the whole weight. */
INLINE double start_sums(running_sums *t, class_function *f, int64_t n_steps) {
    const statistics *stats = t->stats;
    for (int32_t c = 0; c < stats->n_dims; c++) {
        t->weight += stats->total[c];
        t->parent += f(t, stats->total[c]);
        for (int way = 0; way <= t->has_missing; way++) {
            int64_t left = t->left[c] + way * t->missing[c];
            t->missing_on[way].left_weight += left;
            t->missing_on[way].left += f(t, left);
            t->missing_on[way].right += f(t, stats->total[c] - left);
        }
    }
    const double whole = f(t, t->weight);
    t->unit = 1 / (double)one_row(stats);
    t->drift = 8 * DBL_EPSILON * whole * (double)(n_steps * stats->n_labels + stats->n_dims);
    return whole;
}

INLINE void move_left(running_sums *t, class_function *f, int64_t total, int32_t slot,
                      int64_t amount) {
    for (int way = 0; way < 2; way++) {
        if (way && !t->has_missing) break;
        struct running_sides *sums = &t->missing_on[way];
        int64_t left = t->left[slot] + way * t->missing[slot], right = total - left;
        sums->left_weight += amount;
        sums->left += f(t, left + amount) - f(t, left);
        sums->right += f(t, right - amount) - f(t, right);
    }
    t->left[slot] += amount;
}

/* Brackets the gain of the cut just reached. Only a cut that the limits surely allow sets
 * `at_least`, and only one that may reach `floor` sets anything. */
INLINE bracket bracket_gain(const running_sums *t, sides_function *gain_of, double floor) {
    const statistics *stats = t->stats;
    bracket e = {0, -INFINITY};
    for (int way = 0; way < 2; way++) {
        if (way && !t->has_missing) break;
        const struct running_sides *sums = &t->missing_on[way];
        double error = 0, gain = gain_of(t, sums, floor, &error),
               at_most = (gain + error) * t->unit;
        if (at_most < floor) continue;
        double lighter = (double)MIN(sums->left_weight, t->weight - sums->left_weight) * t->unit;
        if (lighter * (1 + TIE_TOLERANCE) < stats->min_weight) continue;
        if (stats->rows_slot >= 0) {
            int32_t slot = stats->rows_slot;
            int64_t rows = (t->left[slot] + way * t->missing[slot]) / FIXED_ONE;
            if (MIN(rows, stats->rows.count - rows) < stats->min_rows) continue;
        }
        e.at_most = MAX(e.at_most, at_most);
        if (lighter * (1 - TIE_TOLERANCE) >= stats->min_weight)
            e.at_least = MAX(e.at_least, (gain - error) * t->unit);
    }
    return e;
}

INLINE bracket walk_rows(running_sums *given, class_function *f, sides_function *gain_of,
                         bool has_missing, const item *items, int64_t *passed, int64_t n,
                         double floor) {
    running_sums t = *given;
    t.has_missing = has_missing;
    const addend *labels = t.stats->addends, *end = labels + t.stats->n_labels;
    const int64_t one = one_row(t.stats), rows_slot = t.stats->rows_slot, *total = t.stats->total;
    bracket e = {0, -INFINITY};
    int64_t i = *passed;
    do {
        const uint32_t row = items[i].position;
        const int64_t amount = labels->amounts ? labels->amounts[row] : one;
        for (const addend *a = labels; a < end; a++)
            move_left(&t, f, total[a->slots[row]], a->slots[row], amount);
        if (rows_slot >= 0) t.left[rows_slot] += FIXED_ONE;
        if (++i == n) break;
        if (items[i - 1].key != items[i].key) e = bracket_gain(&t, gain_of, floor);
    } while (!(e.at_most >= floor));
    memcpy(given->missing_on, t.missing_on, sizeof t.missing_on);
    *passed = i;
    return e;
}

/* Moves sorted rows to the left, up to the next cut that may reach `floor`, and brackets its gain.
 * If there is none, `*passed` ends at `n`. */
INLINE bracket walk_to_cut(running_sums *t, class_function *f, sides_function *gain_of,
                           const item *items, int64_t *passed, int64_t n, double floor) {
    return t->has_missing ? walk_rows(t, f, gain_of, true, items, passed, n, floor)
                          : walk_rows(t, f, gain_of, false, items, passed, n, floor);
}
