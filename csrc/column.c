/* The routes that take one whole column at a time: the sort route, and a random cut. */
#include "draw.h"
#include "sweep.h"

/* Puts the present rows first in `items` and the missing ones last, and adds those to the sweep. */
static int64_t read_items(worker *w, item *items) {
    const statistics *stats = w->query->stats;
    const fs_table *table = w->query->table;
    int32_t feature = feature_at(w->query, w->sweep.position);
    int64_t n = 0, end = stats->rows.count;
#define TAKE(value, type)                                                                          \
    items[value_is_missing(value, type) ? --end : n++] =                                           \
        (item){value_to_key(value, type), (uint32_t)i, 0}
    if (is_sparse(table)) {
        for (int64_t i = 0; i < stats->rows.count; i++) {
            fs_value value = read_sparse_cell(&table->sparse, row_at(stats->rows, i), feature);
            TAKE(value, table->sparse.values.type);
        }
    } else {
        FOR_EACH_CELL(&table->columns[feature].cells, stats->rows, TAKE(value, type));
    }
#undef TAKE
    for (int64_t i = n; i < stats->rows.count; i++)
        add_row(stats, w->sweep.missing, items[i].position, 1);
    w->sweep.has_missing = n < stats->rows.count;
    return n;
}

/* Draws a cut, and moves the rows at or below it to the sweep's left side. Returns false if the
 * column has none. */
static bool pass_drawn_cut(worker *w, const item *items, int64_t n, cut *drawn) {
    const statistics *stats = w->query->stats;
    uint64_t low = UINT64_MAX, high = 0;
    for (int64_t i = 0; i < n; i++) {
        low = MIN(low, items[i].key);
        high = MAX(high, items[i].key);
    }
    if (!draw_cut(w->query, w->sweep.position, low, high, w->sweep.has_missing, drawn))
        return false;
    const uint64_t key = drawn->drawn;
    /* These differences wrap around for the rows on the other side. */
    uint64_t below = UINT64_MAX, above = UINT64_MAX;
    for (int64_t i = 0; i < n; i++) {
        below = MIN(below, key - items[i].key);
        above = MIN(above, items[i].key - key - 1);
    }
    for (const channel *c = stats->channels; c < stats->channels + stats->n_channels; c++) {
        const channel own = *c;
        const int64_t one = one_row(stats);
        int64_t *restrict left = w->sweep.left;
        for (int64_t i = 0; i < n; i++) {
            uint32_t at = items[i].position;
            left[channel_slot(&own, at)] +=
                (own.amounts ? own.amounts[at] : one) & -(int64_t)(items[i].key <= key);
        }
    }
    drawn->lower = key - below;
    drawn->upper = key + 1 + above;
    return true;
}

fs_status sweep_column(worker *w, int32_t position) {
    const statistics *stats = w->query->stats;
    item *items = RESERVE(w->scratch.items, item, stats->rows.count);
    item *spare = RESERVE(w->scratch.spare_items, item, w->query->random ? 0 : stats->rows.count);
    if (!items || !spare) return FS_NO_MEMORY;
    sweep_begin(w, position);
    int64_t n = read_items(w, items);
    TRY(check_in(w, 4 * stats->rows.count));
    cut drawn = {0};
    if (w->query->random) {
        if (!pass_drawn_cut(w, items, n, &drawn)) return FS_OK;
        if (stats->ranked) TRY(give_median_gain(w, items, n, drawn));
        sweep_judge_cut(w, drawn);
        return sweep_end(w);
    }
    sort_items(items, spare, n);
    if (stats->ranked) {
        TRY(sweep_medians(w, items, n));
    } else {
        TRY(sweep_rows(w, items, n));
        sweep_judge_present(w);
    }
    return sweep_end(w);
}
