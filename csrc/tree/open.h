/* Opening one node: finding its split and dividing its rows, while they are in the cache. A node is
 * *expanded* by opening both children. */
#pragma once

#include <stdatomic.h>

#include "search/binned/branch.h"
#include "search/heritage.h"
#include "tree/interactions.h"
#include "tree/open_nodes.h"
#include "tree/plan.h"

enum { MAX_NODES = INT32_MAX };

typedef struct {
    const fs_table *table;
    const fs_objective *objective;
    const fs_growth *options;
    const fs_search *search; /* what every node's has in common */
    int32_t n_features;
    int64_t max_depth;
    int32_t n_rows, n_weighted;
    uint32_t *rows; /* those with weight, then those without */
    side_column sides;
    double root_weight;
    bool is_total;   /* gains already count their node's weight */
    bool is_boosted; /* see search/binned/binned.h */
    bool is_full;    /* the nodes that are being opened will never be expanded */
    grown_tree *tree;
    struct grower *growers;
    atomic_flag lock; /* over the heap and `n_busy` */
    node_pile heap;
    int32_t n_busy;
    _Atomic fs_status status;
} growth;

/* One thread's part. */
typedef struct grower {
    growth *shared;
    int32_t list;
    fs_node *node;
    fs_search search;
    int32_t *features; /* a permutation, the swaps that undo it, and room for `allow_features` */
    node_pile stack;
    int64_t work;
} grower;

static void swap(int32_t *a, int32_t *b) {
    int32_t held = *a;
    *a = *b;
    *b = held;
}

/* Searches `max_features` drawn from the first `n` features, and draws more for as long as none can
 * be split. */
static fs_status search_drawn(grower *g, int32_t n, uint64_t seed, fs_split *split) {
    const int64_t n_all = g->shared->n_features, n_wanted = g->shared->options->max_features;
    const int32_t n_at_once = (int32_t)(n == n_all ? n_wanted : (n_wanted * n + n_all - 1) / n_all);
    int32_t n_drawn = 0, *features = g->features, *swaps = features + n_all;
    fs_search search = g->search;
    fs_status status;
    do {
        search.features = features + n_drawn;
        search.n_features = MIN(n_at_once, n - n_drawn);
        for (int32_t end = n_drawn + search.n_features; n_drawn < end; n_drawn++) {
            seed = mix(seed);
            swaps[n_drawn] = n_drawn + (int32_t)((seed >> 32) * (uint64_t)(n - n_drawn) >> 32);
            swap(&features[n_drawn], &features[swaps[n_drawn]]);
        }
        status = fs_node_search(g->node, g->shared->table, &search, split);
    } while (status == FS_OK && split->rule == FS_NO_SPLIT && n_drawn < n);
    while (n_drawn--) swap(&features[n_drawn], &features[swaps[n_drawn]]);
    return status;
}

static fs_status search_node(grower *g, const open_node *node, node_id parent, fs_split *split) {
    const growth *shared = g->shared;
    int32_t n = shared->n_features;
    if (limits_interactions(shared->options)) {
        n = allow_features(shared->options, shared->search, shared->table->n_columns,
                           shared->tree->lists, parent, g->features + 2 * (int64_t)n, g->features);
        g->search.features = g->features, g->search.n_features = n;
    }
    if (!n) return FS_OK;
    return shared->options->max_features
               ? search_drawn(g, n, node->seed, split)
               : fs_node_search(g->node, shared->table, &g->search, split);
}

/* The one number that a monotone tree constrains. */
static double constrained_value(const fs_summary *summary) {
    int32_t last = summary->n_values - 1;
    return !summary->labels || summary->labels[last] ? summary->values[last] : 0;
}

/* Under constraints a node's value is held to its range, which may give it a class that it lacks.
 */
static fs_summary held_summary(const open_node *node, const fs_summary *summary, double values[2]) {
    static const int64_t both[] = {0, 1};
    double value = constrained_value(summary), held = CLAMP(value, node->lowest, node->highest);
    fs_summary out = *summary;
    if (held == value) return out;
    values[0] = summary->labels ? 1 - held : held;
    values[1] = held;
    out.values = values;
    out.labels = summary->labels ? both : NULL;
    out.n_values = summary->labels ? 2 : 1;
    return out;
}

static fs_status find_middle(grower *g, open_node *node) {
    fs_summary children[2];
    double values[4];
    const growth *shared = g->shared;
    const fs_table *searched = shared->options->plan ? shared->sides.table : shared->table;
    TRY(fs_node_children(g->node, searched, 0, children, values));
    double middle = 0;
    for (int i = 0; i < 2; i++)
        middle += CLAMP(constrained_value(&children[i]), node->lowest, node->highest) / 2;
    node->middle = CLAMP(middle, node->lowest, node->highest);
    return FS_OK;
}

static fs_status divide(grower *g, const fs_split *split, row_span *span) {
    int64_t n_left;
    TRY(fs_partition(g->node, g->shared->table, split, g->shared->rows + span->start, span->count,
                     &n_left));
    span->n_left = (int32_t)n_left;
    return FS_OK;
}

/* Finds the first rule of the plan, from the node's own down, that its rows allow. One that they do
 * not is passed over, towards the side that has most of them. */
static fs_status follow_plan(grower *g, fs_summary *summary, open_node *node, fs_split *split) {
    const growth *shared = g->shared;
    const fs_tree *plan = shared->options->plan;
    const uint32_t *rows = shared->rows + node->rows.start;
    for (int32_t *at = &node->planned; plan->left[*at] >= 0;) {
        fs_split rule = split_at(plan, *at), found;
        TRY(divide(g, &rule, &node->rows));
        for (int32_t i = 0; i < node->rows.count; i++)
            shared->sides.cells[rows[i]] = i >= node->rows.n_left;
        fs_search search = g->search;
        if (search.monotone) search.monotone += rule.feature;
        TRY(fs_node_set(g->node, shared->objective, rows, node->rows.count, summary));
        TRY(fs_node_search(g->node, shared->sides.table, &search, &found));
        if (found.rule != FS_NO_SPLIT) {
            *split = rule;
            split->gain = found.gain;
            break;
        }
        *at = node->rows.n_left > node->rows.count / 2 ? plan->left[*at] : plan->right[*at];
    }
    return FS_OK;
}

/* Leaves the rule as FS_NO_SPLIT if the node is to be a leaf. */
static fs_status choose_split(grower *g, fs_summary *summary, node_id parent, open_node *node,
                              fs_split *split) {
    const growth *shared = g->shared;
    const fs_growth *options = shared->options;
    if (summary->pure || shared->is_full || node->depth >= shared->max_depth ||
        summary->n_rows < options->min_rows_split)
        return FS_OK;
    g->search.seed = ~node->seed;
    g->search.lowest = node->lowest ? node->lowest : -0.0; /* a plain 0 may mean no bound */
    g->search.highest = node->highest;
    TRY(options->plan ? follow_plan(g, summary, node, split) : search_node(g, node, parent, split));
    if (split->rule == FS_NO_SPLIT) return FS_OK;
    /* A gain that equals a minimum must not miss it by rounding. */
    double gain = split->gain * (1 + TIE_TOLERANCE),
           share = shared->is_total ? 1 : summary->weight / shared->root_weight;
    if (gain < options->min_gain || gain * share < options->min_weighted_gain)
        split->rule = FS_NO_SPLIT;
    node->priority = (fs_merit){node->rows.count};
    return options->max_leaves ? fs_node_merit(g->node, 0, &node->priority) : FS_OK;
}

/* Narrows a gap so that the rows of a divided span lie outside it too. */
static gap exclude_rows(const growth *shared, int32_t feature, row_span span, gap between) {
    const fs_table *table = shared->table;
    const row_set rows = {shared->rows, span.start, span.count};
#define EXCLUDE(x)                                                                                 \
    if (i < span.n_left)                                                                           \
        between.lower = MAX(x, between.lower); /* these two pass over NaN */                       \
    else                                                                                           \
        between.upper = MIN(x, between.upper)
    if (!is_sparse(table))
        FOR_EACH_CELL(&column_of(table, feature)->cells, rows,
                      EXCLUDE(value_to_double(value, type)));
    for (int64_t i = 0; is_sparse(table) && i < rows.count; i++) {
        double x = value_to_double(read_sparse_cell(&table->sparse, row_at(rows, i), feature),
                                   table->sparse.values.type);
        EXCLUDE(x);
    }
#undef EXCLUDE
    return between;
}

/* Divides a node's rows, and records its split. */
static fs_status apply_split(grower *g, const fs_split *split, open_node *node) {
    const growth *shared = g->shared;
    const fs_type type = column_of(shared->table, split->feature)->cells.type;
    gap between = gap_of(split, type);
    int64_t n_left;
    if (shared->options->plan) {
        TRY(divide(g, split, &node->rows));
    } else {
        TRY(shared->is_boosted ? keep_boosted_split(g->node, &n_left, &node->heritage)
                               : fs_node_divide(g->node, shared->rows + node->rows.start, &n_left,
                                                &node->heritage));
        node->rows.n_left = (int32_t)n_left;
    }
    if (shared->options->plan)
        between = exclude_rows(shared, split->feature, node->rows, (gap){-INFINITY, INFINITY});
    const uint8_t precision = threshold_precision(split, type, between);
    if (node->unseen.count) {
        TRY(divide(g, split, &node->unseen));
        if (is_wide_type(type) && has_threshold(split))
            between = exclude_rows(shared, split->feature, node->unseen, between);
    }
    const fs_tree *plan = shared->options->plan;
    const bool saw_missing = plan ? plan->saw_missing[node->planned]
                                  : ((const result *)g->node->scratch.results.data)->saw_missing;
    return record_split(&shared->tree->lists[g->list], split, narrow_threshold(split, between),
                        precision, saw_missing);
}

static fs_status open_rows(grower *g, const open_node *parent, bool is_right, open_node *node) {
    growth *shared = g->shared;
    node_list *list = &shared->tree->lists[g->list];
    fs_summary summary;
    fs_split split;
    double held_values[2];
    if (list->n_records * shared->tree->n_lists >= MAX_NODES) return FS_NO_MEMORY;
    const uint32_t *rows = shared->rows + node->rows.start;
    const bool is_searched = node->depth < shared->max_depth && !shared->is_full;
    if (shared->is_boosted)
        TRY(set_boosted_node(g->node, parent->heritage, is_right, rows, node->rows.count,
                             is_searched, &g->search.host, &summary));
    else
        TRY(fs_node_set_branch(g->node, shared->objective, shared->table, rows, node->rows.count,
                               is_searched ? parent->heritage : NULL, &g->search.host, &summary));
    if (!node->depth) shared->root_weight = summary.weight;
    split.rule = FS_NO_SPLIT;
    TRY(choose_split(g, &summary, parent->id, node, &split));
    if (shared->search->monotone) summary = held_summary(node, &summary, held_values);
    node->id = (node_id){g->list, (int32_t)list->n_records};
    TRY(record_node(list, parent->id, is_right, &summary));
    if (!(node->is_split = split.rule != FS_NO_SPLIT)) return FS_OK;
    node->direction = shared->search->monotone ? shared->search->monotone[split.feature] : 0;
    if (node->direction) TRY(find_middle(g, node));
    return apply_split(g, &split, node);
}

INLINE fs_status open_child(grower *g, const open_node *parent, bool is_right, open_node *child) {
    const fs_tree *plan = g->shared->options->plan;
    const int direction = is_right ? -parent->direction : parent->direction;
    set_child_span(&parent->rows, is_right, &child->rows);
    set_child_span(&parent->unseen, is_right, &child->unseen);
    child->planned = plan ? (is_right ? plan->right : plan->left)[parent->planned] : 0;
    child->depth = parent->depth + 1;
    child->lowest = direction < 0 ? parent->middle : parent->lowest;
    child->highest = direction > 0 ? parent->middle : parent->highest;
    child->seed = mix(parent->seed ^ (is_right ? 0x5555555555555555 : 0x3333333333333333));
    child->heritage = NULL;
    return open_rows(g, parent, is_right, child);
}

/* Half the nodes of a tree with few leaves are never expanded, so a boosted one's rows wait. */
static fs_status divide_late(grower *g, const open_node *node) {
    int64_t n_left;
    return partition(g->node, g->shared->table, &node->heritage->branch.split,
                     g->shared->rows + node->rows.start, node->rows.count, &g->search.host,
                     &n_left);
}

/* Opens the smaller child first, and frees the parent's heritage. After a failure the children have
 * none. */
static fs_status expand(grower *g, const open_node *parent, open_node children[2]) {
    const bool right_first = 2 * (int64_t)parent->rows.n_left > parent->rows.count;
    children[0].heritage = children[1].heritage = NULL;
    fs_status status = g->shared->is_boosted ? divide_late(g, parent) : FS_OK;
    if (status == FS_OK) status = open_child(g, parent, right_first, &children[0]);
    if (status == FS_OK) status = open_child(g, parent, !right_first, &children[1]);
    if (status == FS_OK)
        status = poll_cancelled(&g->shared->search->host, &g->work,
                                ((int64_t)parent->rows.count + 64) * g->shared->n_features);
    fs_heritage_free(g->node, parent->heritage);
    for (int i = 0; status != FS_OK && i < 2; i++) fs_heritage_free(g->node, children[i].heritage);
    return status;
}
