/* A tree, laid out for walking. */
#pragma once

#include "predict/walk.h"
#include "table/cells.h"

/* A row goes to step `first` if sign * x <= threshold, and otherwise to the step after that. NaN
 * fails the test, so the child that takes missing values always comes second. A leaf's threshold is
 * NaN, and it is its own second child. */
typedef struct {
    float threshold; /* for a float x */
    float sign;      /* 0 if a `special` holds the rule */
    uint32_t feature, first;
} step;

typedef struct {
    fs_value limit;
    fs_rule rule;
    bool missing_left;
    int32_t n_levels; /* those that go the other way than missing */
    const int32_t *levels;
} special;

typedef struct {
    int32_t node;
    int32_t sole_class; /* if the node's values are 1 there and 0 elsewhere; else -1 */
} outcome;

/* A step's levels as bits, set for those that go to its first child. The bit after them is clear.
 */
typedef struct {
    int64_t start;
    double count;
} level_bits;

struct walker {
    int64_t n_steps;
    step *steps;
    double *thresholds; /* per step, for any other x */
    bool *is_inner;     /* per step */
    outcome *outcomes;  /* per step */
    special *specials;  /* per step, or NULL if there are none */
    int32_t *levels;
    level_bits *sets; /* per step, if every special is one on levels that are few enough */
    uint64_t *bits;
};
