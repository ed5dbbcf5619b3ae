#include "predict/walker.h"

#include <stdatomic.h>
#include <stdlib.h>

void free_walker(walker *w) {
    if (!w) return;
    free(w->steps);
    free(w->thresholds);
    free(w->is_inner);
    free(w->outcomes);
    free(w->specials);
    free(w->levels);
    free(w->sets);
    free(w->bits);
    free(w);
}

static bool is_special(uint8_t rule) { return rule == FS_LEVELS || has_limit(rule); }

static special special_for(const walker *w, const fs_tree *tree, int64_t node) {
    special s = {{.integer = tree->limit[node]}, tree->rule[node], tree->missing_left[node]};
    if (s.rule != FS_LEVELS) return s;
    int64_t side = 2 * node + s.missing_left, start = side ? tree->level_ends[side - 1] : 0;
    s.n_levels = (int32_t)(tree->level_ends[side] - start);
    s.levels = w->levels + start;
    return s;
}

static void place_split(walker *w, uint32_t at, const fs_tree *tree, int64_t node, uint32_t first) {
    bool missing_left = tree->missing_left[node];
    double t = tree->threshold[node];
    /* x > t is -x <= the double below -t. */
    w->thresholds[at] = t = !missing_left ? t : t == INFINITY ? NAN : nextafter(-t, -INFINITY);
    w->steps[at] =
        (step){float_at_most(t), missing_left ? -1 : 1, (uint32_t)tree->feature[node], first};
    w->outcomes[first + missing_left].node = tree->left[node];
    w->outcomes[first + !missing_left].node = tree->right[node];
    if (!is_special(tree->rule[node])) return;
    w->steps[at].sign = 0;
    w->thresholds[at] = NAN;
    w->specials[at] = special_for(w, tree, node);
}

static int32_t find_sole_class(const double *values, int64_t width) {
    int64_t n_zeros = 0, found = -1;
    for (int64_t v = 0; v < width; v++) {
        n_zeros += values[v] == 0;
        found = values[v] == 1 ? v : found;
    }
    return n_zeros == width - 1 ? (int32_t)found : -1;
}

/* Level by level, so that the steps that most rows take lie together. */
static void place_steps(walker *w, const fs_tree *tree) {
    w->outcomes[0].node = 0;
    for (uint32_t at = 0, n_placed = 1; at < n_placed; at++) {
        int64_t node = w->outcomes[at].node;
        if ((w->is_inner[at] = tree->left[node] >= 0)) {
            place_split(w, at, tree, node, n_placed);
            n_placed += 2;
            continue;
        }
        w->steps[at] = (step){NAN, 1, 0, at - 1};
        w->thresholds[at] = NAN;
        w->outcomes[at].sole_class =
            find_sole_class(tree->value + node * tree->n_values, tree->n_values);
    }
}

static bool is_special_step(const walker *w, int64_t at) { return w->steps[at].sign == 0; }

static int64_t count_bits(const special *s) {
    int32_t highest = -1;
    for (int32_t i = 0; i < s->n_levels; i++) highest = MAX(highest, s->levels[i]);
    return (int64_t)highest + 1;
}

/* Fills `sets`, unless they would be much larger than the tree. Returns false without memory. */
static bool make_sets(walker *w, int64_t n_levels) {
    int64_t n_bits = 1;
    for (int64_t at = 0; at < w->n_steps; at++) {
        if (!is_special_step(w, at)) continue;
        if (w->specials[at].rule != FS_LEVELS) return true;
        n_bits += count_bits(&w->specials[at]) + 1;
    }
    if (n_bits > 512 * (w->n_steps + n_levels)) return true;
    w->sets = calloc((size_t)w->n_steps, sizeof *w->sets);
    w->bits = calloc((size_t)n_bits / 64 + 1, sizeof *w->bits);
    if (!w->sets || !w->bits) return false;
    for (int64_t at = 0, start = 1; at < w->n_steps; at++) {
        if (!is_special_step(w, at)) continue;
        const special *s = &w->specials[at];
        w->sets[at] = (level_bits){start, (double)count_bits(s)};
        for (int32_t i = 0; i < s->n_levels; i++)
            w->bits[(start + s->levels[i]) / 64] |= (uint64_t)1 << (start + s->levels[i]) % 64;
        start += count_bits(s) + 1;
    }
    return true;
}

static walker *new_walker(const fs_tree *tree) {
    const int64_t n_nodes = tree->n_nodes;
    size_t n = (size_t)n_nodes, level_bytes = (size_t)tree->n_levels * sizeof(int32_t);
    bool any_special = false;
    for (size_t node = 0; node < n; node++) any_special |= is_special(tree->rule[node]);
    walker *w = malloc(sizeof *w);
    if (!w) return NULL;
    *w = (walker){n_nodes,
                  malloc(n * sizeof(step)),
                  malloc(n * sizeof(double)),
                  malloc(n * sizeof(bool)),
                  malloc(n * sizeof(outcome)),
                  any_special ? malloc(n * sizeof(special)) : NULL,
                  malloc(level_bytes + 1)};
    if (!w->steps || !w->thresholds || !w->is_inner || !w->outcomes || !w->levels ||
        (any_special && !w->specials)) {
        free_walker(w);
        return NULL;
    }
    if (level_bytes) memcpy(w->levels, tree->levels, level_bytes);
    place_steps(w, tree);
    if (!any_special || make_sets(w, tree->n_levels)) return w;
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
