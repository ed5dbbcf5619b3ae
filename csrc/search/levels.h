/* The levels that a categorical column has in a node, and the statistics of each. */
#pragma once

#include "search/sweep.h"

enum { MANY = 64, LARGEST_TABLE = 1 << 15 };

typedef struct {
    worker *worker;
    const statistics *stats;
    int32_t n;                /* levels present, in rising order; missing comes last */
    int32_t *codes;           /* per level */
    int64_t *groups;          /* per level, its statistics */
    const item *rows;         /* instead of `groups`: the rows, by level and then by class */
    const int32_t *starts;    /* and per level, where its rows start */
    item *order;              /* room for twice the levels */
    bool *in_trial, *in_best; /* per level, whether it is in the subset */
    double *direction;        /* per dimension */
    cut best;
} level_search;

static const int64_t *group_of(const level_search *ls, int64_t level) {
    return ls->groups + level * ls->stats->n_slots;
}

static void add_group(const level_search *ls, int64_t *sum, int64_t level, int sign) {
    if (ls->rows) {
        for (int32_t i = ls->starts[level]; i < ls->starts[level + 1]; i++)
            add_row(ls->stats, sum, ls->rows[i].position, sign);
        return;
    }
    const int64_t *group = group_of(ls, level);
    for (int32_t s = 0; s < ls->stats->n_slots; s++) sum[s] += sign * group[s];
}

/* Whether a table of this many levels by the classes would cost too much. */
static bool is_too_large(const level_search *ls, int64_t n_levels) {
    return n_levels > MANY && n_levels * ls->stats->n_dims > LARGEST_TABLE;
}

static fs_status sum_sorted_levels(level_search *ls, const fs_column *column, int32_t *starts,
                                   bool many_classes) {
    const statistics *stats = ls->stats;
    int64_t n_rows = stats->rows.count;
    item *items = ls->order;
    uint64_t n_classes = many_classes ? (uint64_t)stats->n_dims : 1;
    FOR_EACH_CELL(column, stats->rows, {
        uint64_t level = (uint64_t)value_to_level(value, type, column->n_levels);
        uint64_t label = many_classes ? (uint64_t)stats->addends->slots[i] : 0;
        items[i] = (item){level * n_classes + label, (uint32_t)i, 0};
    });
    sort_items(items, items + n_rows, n_rows);
    for (uint64_t i = 0, end = 0; i < (uint64_t)n_rows; i++) {
        if (items[i].key < end) continue;
        uint64_t level = many_classes ? items[i].key / n_classes : items[i].key;
        end = (level + 1) * n_classes;
        starts[ls->n] = (int32_t)i;
        ls->codes[ls->n++] = (int32_t)level;
    }
    starts[ls->n] = (int32_t)n_rows;
    ls->rows = items;
    ls->starts = starts;
    if (many_classes && is_too_large(ls, ls->n)) {
        ls->order = items + n_rows;
        return FS_OK;
    }
    int64_t size = (int64_t)ls->n * stats->n_slots;
    if (!(ls->groups = RESERVE(ls->worker->scratch.level_stats, int64_t, size)))
        return FS_NO_MEMORY;
    memset(ls->groups, 0, (size_t)size * sizeof *ls->groups);
    for (int32_t level = 0; level < ls->n; level++)
        add_group(ls, ls->groups + (int64_t)level * stats->n_slots, level, 1);
    ls->rows = NULL;
    return FS_OK;
}

/* A boosted node has counted its levels already. */
static void read_histogram(level_search *ls, int32_t feature) {
    const query *q = ls->worker->query;
    const binned_column *c = &q->table->binned->columns[feature];
    const int64_t *through = (const int64_t *)q->histogram + N_SUMS * (int64_t)c->first;
    for (int32_t code = 0; c->n_uncommon && code < codes_of(c); code++, through += N_SUMS) {
        int64_t *own = ls->groups + ls->n * N_SUMS;
        for (int s = 0; s < N_SUMS; s++)
            own[s] = through[s] - (code && code < c->n_bins ? through[s - N_SUMS] : 0);
        ls->codes[ls->n] = code;
        ls->n += own[ROWS] != 0;
    }
}

/* With few levels for the rows, each has a place in a table. Otherwise the rows are sorted. */
static fs_status sum_levels(level_search *ls, const fs_column *column) {
    worker *w = ls->worker;
    const statistics *stats = ls->stats;
    int64_t n_rows = stats->rows.count, width = stats->n_slots, n_levels = column->n_levels;
    int64_t most = MIN(n_rows, n_levels + 1);
    int64_t size = (n_levels + 1) * width;
    bool many_classes = stats->classes && stats->n_dims > MANY;
    bool direct =
        stats->is_boosted || (size <= 6 * n_rows + 8 && !(many_classes && is_too_large(ls, most)));
    double *room = RESERVE(w->scratch.levels, double, stats->n_dims + 2 * most + 2);
    int64_t n_items = MAX(2 * most + (many_classes ? n_rows : 0), direct ? 0 : 2 * n_rows);
    ls->order = RESERVE(w->scratch.items, item, n_items);
    if (!room || !ls->order) return FS_NO_MEMORY;
    ls->direction = room;
    ls->codes = (int32_t *)(room + stats->n_dims);
    int32_t *starts = ls->codes + most + 1;
    ls->in_trial = (bool *)(starts + most + 1);
    ls->in_best = ls->in_trial + most;
    if (!direct) return sum_sorted_levels(ls, column, starts, many_classes);

    /* Rows take turns among copies of a small table, so that a common level is no bottleneck. */
    int64_t n_copies = stats->counting && stats->n_labels == 1 && n_rows > 16 * size ? 4 : 1;
    int64_t *groups = RESERVE(w->scratch.level_stats, int64_t, size *n_copies);
    if (!(ls->groups = groups)) return FS_NO_MEMORY;
    if (stats->is_boosted) {
        read_histogram(ls, feature_at(w->query, w->sweep.position));
        return FS_OK;
    }
    memset(groups, 0, (size_t)(n_copies * size) * sizeof *groups);
    const int32_t *classes = stats->addends->slots;
    if (stats->counting && stats->n_labels == 1)
        FOR_EACH_CELL(
            column, stats->rows,
            groups[(i & (n_copies - 1)) * size +
                   value_to_level(value, type, (int32_t)n_levels) * width + classes[i]]++);
    else
        FOR_EACH_CELL(
            column, stats->rows,
            add_row(stats, groups + value_to_level(value, type, (int32_t)n_levels) * width, i, 1));
    for (int64_t i = (n_copies - 1) * size - 1; i >= 0; i--) groups[i] += groups[i + size];
    for (int32_t code = 0; code <= n_levels; code++) {
        int64_t filled = 0;
        for (int64_t s = 0; s < width; s++)
            filled |= groups[ls->n * width + s] = groups[code * width + s];
        ls->codes[ls->n] = code;
        ls->n += filled != 0;
    }
    return FS_OK;
}
