/* Misclassification: the share of the weight outside the commonest class. */
#pragma once

#include "screen/bound.h"
#include "targets/classes.h"

/* The weight that a side stops misclassifying, once it no longer predicts the class `before`. */
static double corrected(const statistics *stats, side group, int32_t before) {
    double most = group.sums[commonest_class(stats->n_dims, group.sums)];
    return most > group.sums[before] * (1 + TIE_TOLERANCE) ? most - group.sums[before] : 0;
}

static double misclassification_gain(const statistics *stats, side left, side right) {
    int32_t before = commonest_class(stats->n_dims, stats->sums);
    return corrected(stats, left, before) + corrected(stats, right, before);
}

static double misclassified(int32_t n_classes, side group) {
    double others = 0;
    for (int32_t t = 0, top = commonest_class(n_classes, group.sums); t < n_classes; t++)
        others += t == top ? 0 : group.sums[t];
    return others;
}

INLINE vf majority_gain(const screen *sc, const vi *least, const vi *most, int64_t stride) {
    vi left = {0}, right = {0};
    for (int32_t c = 0; c < sc->n_dims; c++) {
        left = max_ints(left, most[c * stride]);
        right = max_ints(right, sc->total[c] - least[c * stride]);
    }
    return to_float(left - sc->commonest + right);
}

static const screening misclassification_screening = {.slope = 8, .whole_gain = majority_gain};

static const criterion misclassification = {
    {"misclassification", .classifies = true, .n_targets = 1, .takes_categories = true},
    measure_classes,
    misclassification_gain,
    per_weight,
    .cost = misclassified,
    .takes_whole_weights = true,
    .screening = &misclassification_screening,
};
