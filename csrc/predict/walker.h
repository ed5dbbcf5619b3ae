/* A tree, laid out for walking. It needs nothing else to predict. */
#pragma once

#include "predict/walk.h"
#include "table/cells.h"

/* A row goes to step `first` if sign * x <= threshold, and otherwise to the step after that. NaN
 * fails the test, so the child that takes missing values always comes second. The sign is NaN at a
 * leaf, which is its own second child, and where a `special` holds the rule. */
typedef struct {
    union {
        float threshold; /* for a float x */
        int32_t special; /* its index */
        int32_t
            outcome; /* the leaf's row of `values`; or ~c if those are 1 for class c, and else 0 */
    };
    float sign;
    uint32_t feature, first;
} step;

typedef struct {
    fs_value limit;   /* or where its levels start */
    int32_t n_levels; /* those that go the other way than missing */
    uint8_t rule;
    bool missing_left;
} special;

/* A step's levels as bits, set for those that go to its first child. The bit after them is clear.
 */
typedef struct {
    uint32_t start;
    float count;
} level_bits;

struct walker {
    int64_t n_steps, n_values;
    step *steps;
    double *thresholds; /* for any other x: see `wide_threshold` */
    int32_t *nodes;     /* per step */
    double *values;
    special *specials; /* NULL if there are none */
    int32_t *levels;
    level_bits *sets; /* per step, if every special is one on levels that are few enough */
    uint64_t *bits;
};

INLINE bool is_inner(const walker *w, uint32_t at) { return w->steps[at].first + 1 != at; }

INLINE bool is_special_step(const walker *w, uint32_t at) {
    return is_inner(w, at) && isnan(w->steps[at].sign);
}

/* There is one for each pair of children. A leaf gets some other's, which its sign ignores. */
INLINE double *wide_threshold(const walker *w, const step *s) {
    return w->thresholds + (s->first + 1) / 2;
}

/* Adds a leaf's values to `sums`. */
INLINE void add_outcome(const walker *w, int32_t outcome, int64_t width, double *sums) {
    if (width > 1 && outcome < 0)
        sums[~outcome] += 1;
    else
        for (int64_t v = 0; v < width; v++) sums[v] += w->values[outcome * width + v];
}
