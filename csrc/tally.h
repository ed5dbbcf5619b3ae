/* Running estimates of a class criterion's gain, at one update per row for any number of classes.
 *
 * With f(c) = c * c, a side's Gini cost is  n - sum f(c) / n.
 * With f(c) = c ln c, its entropy cost is   f(n) - sum f(c), where counts find f in a table.
 * Moving a row changes one c on each side. The estimates only nominate cuts for the judge. */
#ifndef FS_TALLY_H
#define FS_TALLY_H

#include <float.h>

#include "node.h"

typedef enum { TALLY_SQUARES, TALLY_LOGS } tally_kind;

typedef struct {
    double at_least, at_most;
} estimate;

/* Everything is in raw integer amounts until an estimate is given. */
typedef struct {
    const statistics *stats;
    const double *logs;
    int64_t n_logs;
    int64_t weight;
    struct tally {
        int64_t left_weight;
        double left, right; /* sums of f */
    } missing_on[2];        /* the right, the left */
    double parent;          /* the parent's part of every gain */
    double drift;           /* how far rounding can move a sum of f */
    double unit;
    bool has_missing;
    const int64_t *total, *left, *missing; /* the node's and the sweep's */
} tallies;

/* Extends the table of c ln c, where a run of `n` rows is long enough to repay that. */
static inline fs_status tabulate_logs(worker *w, int64_t n) {
    const statistics *stats = w->query->stats;
    int64_t wanted = MIN(MIN(stats->rows.count + 1, w->n_logs + 2 * n), 1 << 20);
    return !stats->counting || extend_logs(&w->scratch.logs, &w->n_logs, wanted) ? FS_OK
                                                                                 : FS_NO_MEMORY;
}

INLINE double tally_term(const tallies *t, tally_kind kind, int64_t amount) {
    double c = (double)amount;
    if (kind == TALLY_SQUARES) return c * c;
    return (uint64_t)amount < (uint64_t)t->n_logs ? t->logs[amount] : c * log(MAX(c, 1));
}

INLINE tallies start_tallies(const worker *w, tally_kind kind, bool has_missing, int64_t n_steps) {
    const statistics *stats = w->query->stats;
    const sweep *s = &w->sweep;
    tallies t = {stats,       w->scratch.logs.data, w->n_logs, .unit = 1 / (double)one_row(stats),
                 has_missing, stats->total,         s->left,   s->missing};
    for (int32_t c = 0; c < stats->n_terms; c++) {
        t.weight += stats->total[c];
        t.parent += tally_term(&t, kind, stats->total[c]);
        for (int way = 0; way <= has_missing; way++) {
            int64_t left = s->left[c] + way * s->missing[c];
            t.missing_on[way].left_weight += left;
            t.missing_on[way].left += tally_term(&t, kind, left);
            t.missing_on[way].right += tally_term(&t, kind, stats->total[c] - left);
        }
    }
    double whole = tally_term(&t, kind, t.weight);
    t.parent = kind == TALLY_SQUARES ? t.parent / (double)t.weight : t.parent - whole;
    bool exact = kind == TALLY_SQUARES && whole < 0x1p53;
    t.drift = exact ? 0 : 8 * DBL_EPSILON * whole * (double)(n_steps + stats->n_terms);
    return t;
}

/* Call this before the sweep's own statistics change. */
INLINE void move_left(tallies *t, tally_kind kind, int32_t slot, int64_t amount) {
    for (int way = 0; way < 2; way++) {
        if (way && !t->has_missing) break;
        struct tally *sums = &t->missing_on[way];
        int64_t left = t->left[slot] + way * t->missing[slot];
        int64_t right = t->total[slot] - left;
        sums->left_weight += amount;
        sums->left += tally_term(t, kind, left + amount) - tally_term(t, kind, left);
        sums->right += tally_term(t, kind, right - amount) - tally_term(t, kind, right);
    }
}

/* Under Gini most cuts lose by far, and that shows without a division. */
INLINE bool squares_may_reach(const tallies *t, double floor) {
    const double weight = (double)t->weight;
    const double needed = floor / t->unit + t->parent - 32 * DBL_EPSILON * weight;
    for (int way = 0; way <= t->has_missing; way++) {
        const struct tally *sums = &t->missing_on[way];
        double l = (double)sums->left_weight, r = (double)(t->weight - sums->left_weight);
        if (sums->left * r + sums->right * l + 2 * t->drift * weight >= needed * (l * r))
            return true;
    }
    return false;
}

/* Brackets the gain of the cut just reached. Only a cut that the limits surely allow sets
 * `at_least`, and only one that may reach `floor` sets anything. */
INLINE estimate estimate_gain(const tallies *t, tally_kind kind, double floor) {
    const statistics *stats = t->stats;
    estimate e = {0, -INFINITY};
    for (int way = 0; way < 2; way++) {
        if (way && !t->has_missing) break;
        const struct tally *sums = &t->missing_on[way];
        int64_t left = sums->left_weight, right = t->weight - left;
        double l = (double)left, r = (double)right, gain, error = t->drift;
        if (kind == TALLY_SQUARES) {
            double inverse = 1 / (l * r);
            gain = (sums->left * r + sums->right * l) * inverse - t->parent;
            error = (l + r) * (error * inverse + 4 * DBL_EPSILON);
        } else {
            gain = sums->left + sums->right - tally_term(t, kind, left) -
                   tally_term(t, kind, right) - t->parent;
        }
        double at_most = (gain + error) * t->unit;
        if (at_most < floor) continue;
        double lighter = MIN(l, r) * t->unit;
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

#endif
