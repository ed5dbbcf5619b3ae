/* What the engine needs to know of a criterion. Each file in criteria/ fills in one of these.
 *
 * Gains and costs are in units of weight times impurity. A gain should be a sum of parts that are
 * not negative, so that a small one keeps its digits and a cut that changes nothing gives 0. */
#pragma once

#include "targets/measurement.h"

#define FORBIDDEN (-1.0) /* the gain of a cut that must not be made */

struct weights;

typedef struct criterion {
    fs_criterion_info info;
    /* Turns the targets into statistics, and fills in the summary with the leaf's value. */
    fs_status (*measure)(measurement *node, struct weights w, detail wanted);
    /* The exact gain of a cut. Nothing else decides between cuts. */
    double (*gain)(const statistics *stats, side left, side right);
    /* A cost or gain of rows that have this `weight`, as the caller counts it. */
    double (*report)(const statistics *stats, double cost, double weight);
    int degree; /* scaling the targets by s scales a gain by s to this power */

    /* For classes only. */
    double (*cost)(int32_t n_classes, side group);
    double rounding_factor; /* see `weigh_classes`; 0 if it is not known */
    bool is_quadratic;      /* in the shares, so that each of T targets counts 1/T squared */

    /* All that follows is optional. */
    const struct screening *screening;     /* without it, every column is sorted and swept */
    const struct running_formula *running; /* speeds up the sweep for many classes */
    bool (*is_valid)(const fs_objective *objective);
    bool (*allows)(const statistics *stats, side left, side right);
    /* For a criterion that holds values to a range, where others forbid the cut. The first takes
     * that range in the caller's terms, and the second gives a side's value in units. */
    void (*hold_values)(statistics *stats, double lowest, double highest);
    double (*held_value)(const statistics *stats, side group);
    /* Summarises a node of one row. Returns false if `measure` must take over. */
    bool (*summarise_row)(measurement *node, uint32_t row);
    /* Sets `stats.cost` of a node of classes, in place of `cost`. */
    fs_status (*cost_node)(measurement *node, side all);
    /* Completes a node of classes that has been measured. */
    fs_status (*finish_classes)(measurement *node, detail wanted);
    /* How much more a class belongs inside a subset of levels than outside, given its shares. */
    double (*contrast)(double inside, double outside, double overall);
    bool takes_whole_weights; /* small integer weights are used as they are, and not scaled */
    bool has_hessians;        /* they are the weights, may be 0, and a split must repay a penalty */
    bool is_opaque;           /* the gain is the caller's own score */
} criterion;

/* Whether no cut can gain more than the node's cost. */
static inline bool is_limited_by_cost(const criterion *c) {
    return !c->has_hessians && !c->is_opaque;
}
