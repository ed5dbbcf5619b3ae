/* The routes that take one whole column at a time: the sort route, and a random cut. */
#include "search/draw.h"
#include "search/sweep.h"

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
    } else if (w->query->by_rank) {
        const ranked_column c = table->ranked[feature];
        WITH_WIDTH(
            c.width, for (int64_t i = 0; i < stats->rows.count; i++) {
                const int32_t rank = rank_at(c.ranks, width, row_at(stats->rows, i));
                items[rank == c.n_values ? --end : n++] = (item){(uint64_t)rank, (uint32_t)i, 0};
            });
    } else {
        FOR_EACH_CELL(&table->columns[feature].cells, stats->rows, TAKE(value, type));
    }
#undef TAKE
    for (int64_t i = n; i < stats->rows.count; i++)
        add_row(stats, w->sweep.missing, items[i].position, 1);
    w->sweep.has_missing = n < stats->rows.count;
    return n;
}

fs_status evaluate_random_cut(worker *w, const item *items, int64_t n, bool zeros) {
    const statistics *stats = w->query->stats;
    sweep *s = &w->sweep;
    const uint64_t zero = double_to_key(0, w->query->table->sparse.values.type);
    uint64_t low = zeros ? zero : UINT64_MAX, high = zeros ? zero : 0;
    for (int64_t i = 0; i < n; i++) {
        low = MIN(low, items[i].key);
        high = MAX(high, items[i].key);
    }
    cut c = {0};
    if (!draw_cut(w->query, s->position, low, high, s->has_missing, &c)) return FS_OK;
    /* With the zeros on the left, that side is what the others leave. */
    const bool by_subtraction = zeros && zero <= c.drawn;
    for (int32_t i = 0; by_subtraction && i < stats->n_slots; i++)
        s->left[i] = stats->total[i] - s->missing[i];
    c.lower = by_subtraction ? zero : low;
    c.upper = zeros && !by_subtraction ? zero : high;
    for (int64_t i = 0; i < n; i++) {
        bool is_left = items[i].key <= c.drawn;
        c.lower = is_left ? MAX(c.lower, items[i].key) : c.lower;
        c.upper = is_left ? c.upper : MIN(c.upper, items[i].key);
        add_row(stats, s->left, items[i].position, is_left - by_subtraction);
    }
    if (stats->ranked) TRY(give_median_gain(w, items, n, c));
    evaluate_cut(w, c);
    return sweep_end(w);
}

fs_status sort_column(worker *w, int32_t position, item **out, int64_t *n_present) {
    const int64_t n_rows = w->query->stats->rows.count;
    item *items = *out = RESERVE(w->scratch.items, item, n_rows);
    item *spare = RESERVE(w->scratch.spare_items, item, w->query->random ? 0 : n_rows);
    if (!items || !spare) return FS_NO_MEMORY;
    sweep_begin(w, position);
    const int64_t n = *n_present = read_items(w, items);
    if (w->query->random) return count_work(w, n_rows);
    sort_items(items, spare, n);
    if (!n || (!w->sweep.has_missing && items[0].key == items[n - 1].key)) {
        note_constant(w->query, position);
        *n_present = 0;
    }
    return count_work(w, 4 * n_rows);
}

fs_status sweep_column(worker *w, int32_t position) {
    const statistics *stats = w->query->stats;
    item *items;
    int64_t n;
    TRY(sort_column(w, position, &items, &n));
    if (w->query->random) return evaluate_random_cut(w, items, n, false);
    if (!n) return FS_OK;
    if (stats->ranked) {
        TRY(sweep_medians(w, items, n));
    } else {
        TRY(sweep_rows(w, items, n));
        evaluate_present(w);
    }
    return sweep_end(w);
}
