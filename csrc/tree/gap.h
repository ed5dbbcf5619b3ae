/* The gap that a threshold lies in, and what it says of other thresholds that would do as well. */
#pragma once

#include <float.h>

#include "table/cells.h"

/* The greatest value that goes left, and the least that goes right. */
typedef struct {
    double lower, upper;
} gap;

static inline gap gap_of(const fs_split *split, fs_type type) {
    return (gap){value_to_double(split->lower, type), value_to_double(split->upper, type)};
}

static inline bool has_threshold(const fs_split *split) {
    return split->rule != FS_PRESENT && split->rule != FS_LEVELS;
}

/* A threshold that divides the rows alike once they are floats, or NaN if none does. */
static inline float narrow_threshold(const fs_split *split, gap between) {
    if (!has_threshold(split)) return split->rule == FS_PRESENT ? INFINITY : NAN;
    float lower = (float)between.lower, upper = (float)between.upper;
    float nearest = (float)split->threshold;
    return lower == upper ? NAN : nearest < upper ? MAX(nearest, lower) : nextafterf(upper, lower);
}

/* How many of the threshold's leading bits matter, or 0 if all do. A number that agrees with it so
 * far is less than halfway to either end of the gap. */
static inline uint8_t threshold_precision(const fs_split *split, fs_type type, gap between) {
    if (split->rule != FS_THRESHOLD || !is_float_type(type)) return 0;
    double margin = MIN(split->threshold - between.lower, between.upper - split->threshold);
    if (!(margin >= DBL_MIN)) return 0;
    return (uint8_t)CLAMP(exponent_of(split->threshold) - exponent_of(margin) + 2, 1, 64);
}
