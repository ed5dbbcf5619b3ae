/* A cut in the caller's terms: its threshold and its gain. */
#include "search/node.h"

static double float_threshold(double lower, double upper, fs_type type) {
    double sum = lower + upper;
    double middle = round_to_type(isfinite(sum) ? sum / 2 : lower / 2 + upper / 2, type);
    return middle < upper ? middle + 0.0 : lower;
}

/* Whether the double `threshold` is at least the integer `value`, exactly. */
static bool covers(double threshold, fs_value value, fs_type type) {
    if (type == FS_UINT64) return threshold >= 0x1p64 || (uint64_t)threshold >= value.natural;
    return threshold >= 0x1p63 || (int64_t)floor(threshold) >= value.integer;
}

/* The caller's own cell for a key. It goes by way of a key of its own type, in which -0 is 0. */
static fs_value source_value(const query *q, int32_t feature, fs_type type, uint64_t key) {
    if (q->by_rank)
        key = value_to_key(value_of_rank(&q->table->ranked[feature], (int64_t)key), type);
    return key_to_value(key, type);
}

/* Multiplies a merit by a number of any size, or with `power` -1 divides it. */
static void scale_merit(fs_merit *merit, double number, int power) {
    int exponent;
    double fraction = frexp(number, &exponent), factor = power < 0 ? 1 / fraction : fraction;
    *merit = (fs_merit){merit->gain * factor, merit->tolerance * factor,
                        merit->exponent + power * exponent};
}

fs_status fs_node_merit(const fs_node *node, int32_t index, fs_merit *merit) {
    if (!node || !merit) return FS_BAD_ARGUMENT;
    if (index < 0 || index >= node->n_results) return FS_NODE_NOT_READY;
    const result *found = (result *)node->scratch.results.data + index;
    if (found->split.rule == FS_NO_SPLIT) return FS_NODE_NOT_READY;
    const statistics *stats = &node->own.stats;
    const criterion *c = stats->criterion;
    *merit = (fs_merit){found->gain - stats->penalty, tie_tolerance(stats, found->gain)};
    if (c->is_opaque && stats->objective->is_total) return FS_OK;
    if (c->has_hessians)
        scale_merit(merit, stats->hessian_unit, -1);
    else
        scale_merit(merit, stats->weight_unit, 1);
    if (c->is_opaque) scale_merit(merit, stats->weight, 1); /* its gain is a mean */
    for (int i = 0; i < c->degree; i++) scale_merit(merit, stats->value_unit, 1);
    return FS_OK;
}

void describe_cut(const query *q, int32_t feature, const cut *c, fs_split *split) {
    *split = (fs_split){FS_PRESENT,
                        feature,
                        c->missing_left,
                        INFINITY,
                        .gain = q->stats->criterion->report(q->stats, c->gain, q->stats->weight),
                        .exact = true};
    if (c->present) return;
    fs_type type = column_of(q->table, feature)->cells.type;
    split->rule = FS_THRESHOLD;
    split->lower = source_value(q, feature, type, c->lower);
    split->upper = source_value(q, feature, type, c->upper);
    double lower = value_to_double(split->lower, type), upper = value_to_double(split->upper, type);
    if (is_float_type(type)) {
        split->threshold =
            c->is_drawn ? key_to_value(c->drawn, type).real : float_threshold(lower, upper, type);
        return;
    }
    /* Integers past 2^53 are rounded when compared with a double. The threshold must separate
     * them both so and exactly. */
    uint64_t gap = split->upper.natural - split->lower.natural;
    fs_value middle = c->is_drawn ? key_to_value(c->drawn, type)
                                  : (fs_value){.natural = split->lower.natural + gap / 2};
    split->threshold = value_to_double(middle, type) + 0.5 * (c->is_drawn || gap & 1);
    split->limit = type == FS_TIME ? middle : split->lower;
    if (type == FS_TIME || split->threshold >= upper ||
        !covers(split->threshold, split->lower, type))
        split->rule = type == FS_UINT64 ? FS_NATURAL_THRESHOLD : FS_INTEGER_THRESHOLD;
}
