/* The routes that take one whole column at a time: the sort route, and a random cut. */
#include <float.h>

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

/* A key from `low` up to but not including `high`, evenly spread over the values between. */
static uint64_t draw_key(uint64_t low, uint64_t high, fs_type type, uint64_t bits) {
    double share = (double)(bits >> 11) * 0x1p-53;
    if (!is_float_type(type))
        return low + MIN((uint64_t)(share * (double)(high - low)), high - low - 1);
    double from = MAX(key_to_value(low, type).real, -DBL_MAX),
           to = MIN(key_to_value(high, type).real, DBL_MAX);
    uint64_t key = double_to_key(round_to_type(from * (1 - share) + to * share, type), type);
    return key >= low && key < high ? key : low;
}

/* Draws a threshold, and a side for the missing rows. Then moves the rows at
 * or below it to the sweep's left side. Returns false if the column has no cut. */
static bool draw_cut(worker *w, const item *items, int64_t n, cut *drawn) {
    const query *q = w->query;
    const statistics *stats = q->stats;
    int32_t feature = feature_at(q, w->sweep.position);
    uint64_t low = UINT64_MAX, high = 0, bits = mix(q->seed ^ mix((uint64_t)feature));
    for (int64_t i = 0; i < n; i++) {
        low = MIN(low, items[i].key);
        high = MAX(high, items[i].key);
    }
    if (!n || (low == high && !w->sweep.has_missing)) return false;
    bool present = low == high;
    uint64_t key =
        present ? high : draw_key(low, high, column_of(q->table, feature)->cells.type, bits);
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
    *drawn = (cut){.lower = key - below,
                   .upper = key + 1 + above,
                   .missing_left = !present && w->sweep.has_missing && mix(bits) & 1,
                   .present = present,
                   .is_drawn = true,
                   .drawn = key};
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
    cut drawn;
    if (w->query->random) {
        if (!draw_cut(w, items, n, &drawn)) return FS_OK;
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
