#include "predict/walker.h"

#include <stdatomic.h>
#include <stdlib.h>

void free_walker(walker *w) {
    if (w) free(w->sets), free(w->bits);
    free(w);
}

static bool is_special(uint8_t rule) { return rule == FS_LEVELS || has_limit(rule); }

/* The levels that go the other way than missing. */
static row_set other_levels(const fs_tree *tree, int64_t node) {
    if (tree->rule[node] != FS_LEVELS) return (row_set){0};
    const int64_t side = 2 * node + tree->missing_left[node],
                  start = side ? tree->level_ends[side - 1] : 0;
    return (row_set){NULL, start, tree->level_ends[side] - start};
}

/* How much of each of a walker's lists is taken. */
typedef struct {
    int64_t n_outcomes, n_specials, n_levels;
} tally;

/* The double below `x`, which is not NaN. */
static double next_down(double x) {
    const uint64_t bits = (fs_value){.real = x ? x : -0.0}.natural;
    return (fs_value){.natural = bits >> 63 ? bits + 1 : bits - 1}.real;
}

static void place_split(walker *w, uint32_t at, const fs_tree *tree, uint32_t first, tally *taken) {
    const int32_t node = w->nodes[at];
    const bool missing_left = tree->missing_left[node];
    double t = tree->threshold[node];
    /* x > t is -x <= the double below -t. */
    t = !missing_left ? t : t == INFINITY ? NAN : next_down(-t);
    w->steps[at] =
        (step){{float_at_most(t)}, missing_left ? -1 : 1, (uint32_t)tree->feature[node], first};
    *wide_threshold(w, w->steps + at) = t;
    w->nodes[first + missing_left] = tree->left[node];
    w->nodes[first + !missing_left] = tree->right[node];
    if (!is_special(tree->rule[node])) return;
    const row_set levels = other_levels(tree, node);
    const int64_t limit = has_limit(tree->rule[node]) ? tree->limit[node] : taken->n_levels;
    w->steps[at].sign = NAN, w->steps[at].special = (int32_t)taken->n_specials;
    w->specials[taken->n_specials++] =
        (special){{.integer = limit}, (int32_t)levels.count, tree->rule[node], missing_left};
    for (int64_t i = 0; i < levels.count; i++)
        w->levels[taken->n_levels++] = tree->levels[levels.first + i];
}

/* Level by level, so that the steps that most rows take lie together. */
static void place_steps(walker *w, const fs_tree *tree) {
    tally taken = {0};
    w->nodes[0] = 0, w->thresholds[0] = 0;
    for (uint32_t at = 0, n_placed = 1; at < n_placed; at++) {
        const int64_t node = w->nodes[at], width = tree->n_values;
        if (tree->left[node] >= 0) {
            place_split(w, at, tree, n_placed, &taken);
            n_placed += 2;
            continue;
        }
        const int32_t sole_class = sole_class_of(tree, node);
        w->steps[at] = (step){
            {.outcome = sole_class >= 0 ? ~sole_class : (int32_t)taken.n_outcomes}, NAN, 0, at - 1};
        if (sole_class >= 0) continue;
        for (int64_t v = 0; v < width; v++)
            w->values[taken.n_outcomes * width + v] = tree->value[node * width + v];
        taken.n_outcomes++;
    }
}

static int64_t count_bits(const walker *w, const special *s) {
    int32_t highest = -1;
    for (int32_t i = 0; i < s->n_levels; i++)
        highest = MAX(highest, w->levels[s->limit.integer + i]);
    return (int64_t)highest + 1;
}

/* Fills `sets`, unless they would be much larger than the tree. Returns false without memory. */
static bool make_sets(walker *w, tally all) {
    int64_t n_bits = 1;
    for (const special *s = w->specials; s < w->specials + all.n_specials; s++) {
        if (s->rule != FS_LEVELS || count_bits(w, s) > 1 << 24) return true;
        n_bits += count_bits(w, s) + 1;
    }
    if (n_bits > MIN(512 * (w->n_steps + all.n_levels), INT32_MAX)) return true;
    w->sets = calloc((size_t)w->n_steps, sizeof *w->sets);
    w->bits = calloc((size_t)n_bits / 64 + 1, sizeof *w->bits);
    if (!w->sets || !w->bits) return false;
    for (uint32_t at = 0, start = 1; at < w->n_steps; at++) {
        if (!is_special_step(w, at)) continue;
        const special *s = &w->specials[w->steps[at].special];
        w->sets[at] = (level_bits){start, (float)count_bits(w, s)};
        for (const int32_t *level = w->levels + s->limit.integer, *end = level + s->n_levels;
             level < end; level++)
            w->bits[(start + (uint32_t)*level) / 64] |= (uint64_t)1
                                                        << (start + (uint32_t)*level) % 64;
        start += (uint32_t)count_bits(w, s) + 1;
    }
    return true;
}

walker *new_walker(const fs_tree *tree) {
    const int64_t n = tree->n_nodes;
    tally all = {(n + 1) / 2};
    for (int64_t node = 0; node < n; node++) {
        if (tree->n_values > 1)
            all.n_outcomes -= (tree->left[node] < 0) & (sole_class_of(tree, node) >= 0);
        if (is_special(tree->rule[node]))
            all.n_specials++, all.n_levels += other_levels(tree, node).count;
    }
    const int64_t n_doubles = n / 2 + 1 + all.n_outcomes * tree->n_values;
    _Static_assert(sizeof(walker) % sizeof(step) == 0 || sizeof(void *) < 8,
                   "no step may straddle two cache lines");
    walker *w =
        malloc(sizeof *w + (size_t)n * sizeof(step) + (size_t)all.n_specials * sizeof(special) +
               (size_t)(8 * n_doubles + 4 * (n + all.n_levels)));
    if (!w) return NULL;
    step *steps = (step *)(w + 1);
    double *doubles = (double *)(steps + n);
    special *specials = (special *)(doubles + n_doubles);
    int32_t *ints = (int32_t *)(specials + all.n_specials);
    *w = (walker){n,
                  tree->n_values,
                  steps,
                  doubles,
                  ints,
                  doubles + n / 2 + 1,
                  all.n_specials ? specials : NULL,
                  ints + n};
    place_steps(w, tree);
    if (!all.n_specials || make_sets(w, all)) return w;
    free_walker(w);
    return NULL;
}

const walker *walker_of(const fs_tree *tree) {
    walker *made = NULL, *first = tree->walker;
    if (first || !(made = new_walker(tree))) return first;
    if (atomic_compare_exchange_strong(&((fs_tree *)tree)->walker, &first, made)) return made;
    free_walker(made);
    return first;
}

void mark_features(const walker *w, uint8_t *marks) {
    for (uint32_t at = 0; at < w->n_steps; at++)
        if (w->steps[at].feature) marks[w->steps[at].feature] = true;
    for (uint32_t at = 0; at < w->n_steps && !*marks; at++)
        *marks = !w->steps[at].feature && is_inner(w, at);
}
