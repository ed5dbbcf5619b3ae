/* Laying small trees out as tests on planes. */
#include "models/shallow.h"

#include <stdlib.h>

#include "base/sort.h"

enum { MOST_CODES = INT16_MAX, MOST_NODES = 1 << 24 };

/* A node's rule. Rows that pass it take the high child. */
typedef struct {
    uint32_t feature;
    bool missing_is_high;
    double threshold;
    const int32_t *levels; /* instead, if not NULL */
    int32_t n_levels;
} test;

typedef struct {
    shallow_forest *forest;
    test *tests; /* per node */
    int64_t n_nodes, n_leaves, n_cuts, n_table_bytes, depths;
    item *items;
} layout;

static uint32_t four_copies(int64_t byte) { return (uint8_t)byte * 0x01010101u; }

static void add_subtree(layout *l, shallow_tree *tree, uint32_t at, int depth) {
    const walker *w = tree->walker;
    const step *s = w->steps + at;
    if (!is_inner(w, at)) {
        l->forest->values[l->n_leaves] = s->outcome < 0 ? 0 : w->values[s->outcome * w->n_values];
        l->forest->outcomes[l->n_leaves++] = s->outcome;
        l->depths += depth;
        return;
    }
    const bool is_turned = s->sign != 1; /* its first child is the high one */
    const double t = *wide_threshold(w, s);
    test own = {s->feature, !is_turned,
                !is_turned ? t
                : isnan(t) ? INFINITY
                           : nextafter(-t, -INFINITY)};
    if (isnan(s->sign)) {
        own.levels = w->levels + w->specials[s->special].limit.integer;
        own.n_levels = w->specials[s->special].n_levels;
        tree->has_masks = true;
    }
    l->tests[l->n_nodes] = own;
    shallow_node *node = &l->forest->nodes[l->n_nodes++];
    node->low_leaf = four_copies(l->n_leaves - tree->first_leaf);
    add_subtree(l, tree, s->first + is_turned, depth + 1);
    node->high_leaf = four_copies(l->n_leaves - tree->first_leaf);
    add_subtree(l, tree, s->first + !is_turned, depth + 1);
}

/* The `items` name one feature's nodes. There are planes for either side that missing cells take.
 */
static void add_thresholds(layout *l, shallow_source *source, item *items, int64_t n) {
    shallow_forest *f = l->forest;
    for (int64_t i = 0; i < n; i++)
        items[i].key = double_to_key(l->tests[items[i].position].threshold, FS_FLOAT64);
    sort_items(items, l->items + l->n_nodes, n);
    int64_t planes[2] = {-1, -1};
    for (int64_t i = 0; i < n; i++) {
        const test *own = &l->tests[items[i].position];
        if (!i || items[i].key != items[i - 1].key)
            f->cuts[source->first_cut + source->n_codes++] = own->threshold;
        const int64_t code = source->n_codes - 1;
        int64_t *plane = &planes[own->missing_is_high];
        if (*plane < 0 || code - f->planes[*plane].start >= CUTS_PER_PLANE)
            f->planes[ *plane = f->n_planes++] = (shallow_plane){code, own->missing_is_high};
        shallow_node *node = &f->nodes[items[i].position];
        node->plane = (uint32_t)*plane, node->mask = UINT32_MAX,
        node->cut = four_copies(code - f->planes[*plane].start - 128);
    }
    int64_t n_padded = source->n_codes++;
    for (; n_padded & (n_padded + 1); n_padded++) f->cuts[source->first_cut + n_padded] = INFINITY;
    l->n_cuts += n_padded;
}

static fs_status add_sets(layout *l, shallow_source *source, const item *items, int64_t n) {
    shallow_forest *f = l->forest;
    for (int64_t i = 0; i < n; i++)
        for (int32_t k = 0; k < l->tests[items[i].position].n_levels; k++)
            source->n_codes = MAX(source->n_codes, l->tests[items[i].position].levels[k] + 1);
    const int64_t size = source->n_codes + 1,
                  n_bytes = (n + SETS_PER_PLANE - 1) / SETS_PER_PLANE * size;
    uint8_t *tables = realloc(f->tables, (size_t)(l->n_table_bytes + n_bytes));
    if (!tables) return FS_NO_MEMORY;
    memset((f->tables = tables) + l->n_table_bytes, 0, (size_t)n_bytes);
    for (int64_t i = 0; i < n; i++) {
        const test *own = &l->tests[items[i].position];
        const int bit = 1 << i % SETS_PER_PLANE;
        if (bit == 1)
            f->planes[f->n_planes++] = (shallow_plane){l->n_table_bytes}, l->n_table_bytes += size;
        for (int32_t k = 0; k < own->n_levels; k++)
            tables[l->n_table_bytes - size + own->levels[k]] |= (uint8_t)bit;
        shallow_node *node = &f->nodes[items[i].position];
        node->plane = (uint32_t)f->n_planes - 1, node->mask = four_copies(bit), node->cut = 0;
    }
    return FS_OK;
}

/* Sets `*pays` by rough costs in cycles per row. */
static fs_status lay_out(layout *l, const walker *const *walkers, bool *pays) {
    shallow_forest *f = l->forest;
    double walking = 0,
           testing = 0.05 * (double)f->trees[f->n_trees].first_node + (double)f->n_trees;
    for (int64_t t = 0; t < f->n_trees; t++) {
        f->trees[t] = (shallow_tree){walkers[t], l->n_nodes, l->n_leaves};
        l->depths = 0;
        add_subtree(l, &f->trees[t], 0, 0);
        walking += 10 + 3 * (double)l->depths / (double)(l->n_leaves - f->trees[t].first_leaf);
    }
    item *items = l->items;
    for (int64_t i = 0; i < l->n_nodes; i++)
        items[i] = (item){2 * (uint64_t)l->tests[i].feature + !!l->tests[i].levels, (uint32_t)i};
    sort_items(items, items + l->n_nodes, l->n_nodes);
    for (int64_t i = 0, end = 0; i < l->n_nodes; i = end) {
        while (end < l->n_nodes && items[end].key == items[i].key) end++;
        shallow_source *source = &f->sources[f->n_sources++];
        *source = (shallow_source){(uint32_t)(items[i].key / 2), items[i].key % 2, 0, l->n_cuts,
                                   (int32_t)f->n_planes};
        if (source->has_levels)
            TRY(add_sets(l, source, items + i, end - i));
        else
            add_thresholds(l, source, items + i, end - i);
        source->n_planes = (int32_t)f->n_planes - source->first_plane;
        testing += source->n_codes > MOST_CODES
                       ? INFINITY
                       : 4 + (source->has_levels ? source->n_planes : log2(source->n_codes));
    }
    *pays = testing < walking;
    return FS_OK;
}

/* The tables of sets are about as large as the walkers' own bits. */
static bool is_shallow(const walker *w) {
    bool fits = w->n_steps < 2 * MOST_SHALLOW_LEAVES && (!w->specials || w->sets);
    for (int64_t at = 0; fits && w->sets && at < w->n_steps; at++) fits = w->sets[at].count <= 4096;
    return fits;
}

fs_status new_shallow_forest(const walker *const *walkers, int64_t n_trees, shallow_forest **out) {
    size_t n = 0;
    *out = NULL;
    for (int64_t t = 0; t < n_trees; t++)
        if (!is_shallow(walkers[t]) || (n += (size_t)walkers[t]->n_steps / 2) > MOST_NODES)
            return FS_OK;
    const size_t n_leaves = n + (size_t)n_trees;
    shallow_forest *f = malloc(sizeof *f);
    if (!f) return FS_NO_MEMORY;
#define ROOM(count, type) malloc(((count) + 1) * sizeof(type))
    *f = (shallow_forest){n_trees,
                          .trees = ROOM((size_t)n_trees, shallow_tree),
                          ROOM(n, shallow_node),
                          ROOM(n_leaves, int32_t),
                          ROOM(n_leaves, double),
                          ROOM(n, shallow_source),
                          ROOM(n, shallow_plane),
                          ROOM(2 * n, double)};
    layout l = {f, ROOM(n, test), .items = ROOM(2 * n, item)};
    bool pays = false;
    fs_status status = FS_NO_MEMORY;
    if (f->trees && f->nodes && f->outcomes && f->values && f->sources && f->planes && f->cuts &&
        l.tests && l.items) {
        f->trees[n_trees] = (shallow_tree){NULL, (int64_t)n, (int64_t)n_leaves};
        status = lay_out(&l, walkers, &pays);
    }
    free(l.tests), free(l.items);
    if (pays)
        *out = f;
    else
        free_shallow_forest(f);
    return status;
}

void free_shallow_forest(shallow_forest *f) {
    if (!f) return;
    free(f->trees), free(f->nodes), free(f->outcomes), free(f->values);
    free(f->sources), free(f->planes), free(f->cuts), free(f->tables);
    free(f);
}
