/* Histograms of cells, for a table that is not prepared: count each column into ordered bins, prune
 * those that cannot hold the best cut, then sort and sweep only what is left. Where each bin holds
 * one value, nothing is fetched or sorted at all. */
#include "search/histogram/collect.h"
#include "search/histogram/prune.h"
#include "search/screening.h"

enum {
    MAX_BATCH_COLUMNS = 128,
    MAX_BATCH_BYTES = 1 << 19, /* of tables, which should stay in the second-level cache */
};

/* Passes a survivor's cells. Those with its common key go as one group. */
static fs_status sweep_survivor(worker *w, const screen *sc, const histogram *h,
                                const survivor *s) {
    int64_t *group = w->sweep.group;
    const statistics *stats = w->query->stats;
    read_group(stats, h, s->lane, s->bin - 1, group);
    sweep_skip(w, group);
    item *items = NULL;
    int64_t n = s->n_items;
    if (n) {
        items = (item *)w->scratch.items.data + s->end - n;
        item *spare = RESERVE(w->scratch.spare_items, item, n);
        if (!spare) return FS_NO_MEMORY;
        if (!s->has_key) return sweep_unsorted(w, sc, items, spare, n);
        sort_items(items, spare, n);
    }
    if (!s->has_key) return FS_OK;
    read_group(stats, h, s->lane, s->bin, group);
    return sweep_around(w, items, n, s->key, group, sweep_screened_rows, sc);
}

/* Sweeps the lanes that have the survivors from `s` to `end`. */
static fs_status sweep_survivors(worker *w, const screen *sc, const histogram *h, const survivor *s,
                                 const survivor *end) {
    const statistics *stats = w->query->stats;
    while (s < end && !is_settled(w)) {
        int lane = s->lane;
        sweep_begin(w, h->block.first + lane);
        if (h->missing) {
            read_group(stats, h, lane, h->map.n_bins + 1, w->sweep.missing);
            for (int32_t i = 0; i < stats->n_slots; i++)
                w->sweep.has_missing |= w->sweep.missing[i] != 0;
        }
        for (; s < end && s->lane == lane; s++) TRY(sweep_survivor(w, sc, h, s));
        evaluate_present(w);
        TRY(sweep_end(w));
    }
    return FS_OK;
}

/* Fills in a bin that reached the cutoff, and tells whether it has any rows. */
static bool make_survivor(const batch *b, const histogram *h, int lane, int32_t bin, survivor *s) {
    const statistics *stats = b->screen->stats;
    int64_t at = bin * LANES + lane, size = 0;
    int32_t n_weight_slots = stats->classes ? stats->n_dims : 1;
    for (int32_t i = 0; i < n_weight_slots; i++) {
        const int32_t *units = (const int32_t *)(h->units + i * h->stride);
        size += units[at] - units[at - LANES];
    }
    if (stats->weighted) {
        bool filled = size > 0;
        for (const int64_t *sums = (int64_t *)h->table + at,
                           *end = sums + stats->n_slots * h->stride * LANES;
             !filled && sums < end; sums += h->stride * LANES)
            filled = sums[0] != sums[-LANES];
        if (!filled) return false;
        size = size * stats->rows.count / b->screen->weight;
    }
    *s = (survivor){.lane = (uint8_t)lane, .bin = bin};
    s->whole = s->has_key = holds_one_value(&h->map, &h->block, bin)[lane];
    if (s->whole)
        s->key = float_to_key(&h->block, lane, only_value(&h->map, lane, bin));
    else
        s->n_expected = size;
    return true;
}

/* Lists a block's survivors, by lane and then by bin. */
static fs_status list_survivors(const batch *b, const histogram *h, survivor **end) {
    worker *w = b->worker;
    const bin_bound *bounds = (bin_bound *)w->scratch.bounds.data + h->first_bound;
    vf cutoffs = raise_cutoffs(w, b->screen, h->best);
    vi lanes = {0};
    for (int64_t i = 0; i < h->n_bounds; i++) lanes |= ~(bounds[i].gain < cutoffs);
    int n_lanes = __builtin_popcount(lane_bits(lanes));
    survivor *next = RESERVE(w->scratch.survivors, survivor, n_lanes * h->n_bounds);
    if (!next) return FS_NO_MEMORY;
    FOR_SET_LANES(lane, lane_bits(lanes))
        for (int64_t i = 0; i < h->n_bounds; i++)
            if (!(bounds[i].gain[lane] < cutoffs[lane]))
                next += make_survivor(b, h, (int)lane, bounds[i].bin, next);
    *end = next;
    return FS_OK;
}

static fs_status finish_block(const batch *b, const histogram *h) {
    worker *w = b->worker;
    survivor *end;
    TRY(list_survivors(b, h, &end));
    collection c = {w, h, w->scratch.survivors.data, NULL, 0};
    int64_t n_expected = 0;
    for (const survivor *s = c.survivors; s < end; s++) {
        c.lanes |= (unsigned)!s->whole << s->lane;
        n_expected += s->n_expected;
    }
    if (!c.lanes) return sweep_survivors(w, b->screen, h, c.survivors, end);

    size_t n_codes = (size_t)h->stride * LANES;
    if (!(c.numbers = RESERVE(w->scratch.numbers, uint16_t, n_codes))) return FS_NO_MEMORY;
    memset(c.numbers, 0, n_codes * sizeof *c.numbers);
    for (const survivor *s = c.survivors; s < end; s++)
        if (!s->whole) c.numbers[s->bin * LANES + s->lane] = (uint16_t)(s - c.survivors + 1);
    if (n_expected > 8 * KEY_SAMPLE) find_common_keys(&c, w->scratch.tile.data);

    /* Lanes are fetched together for as long as that takes little memory beside the table's. */
    int64_t allowance = MAX(w->query->stats->rows.count / 8, 1 << 15);
    for (survivor *first = c.survivors, *s = first; first < end; first = s) {
        c.lanes = 0;
        n_expected = 0;
        do {
            c.lanes |= (unsigned)!s->whole << s->lane;
            n_expected += s++->n_expected;
        } while (s < end && (s->lane == s[-1].lane || n_expected < allowance));
        if (c.lanes) TRY(collect_cells(&c, first, s));
        TRY(sweep_survivors(w, b->screen, h, first, s));
    }
    return FS_OK;
}

/* More bins give tighter bounds, but take longer to score and crowd the cache. */
static void size_tables(const statistics *stats, int32_t *wanted, int32_t *most) {
    double n = (double)stats->rows.count, bytes = (double)entry_size(stats) * stats->n_slots;
    if (stats->criterion->is_opaque) n /= 8; /* its bounds are dear */
    double fitting = (1 << 19) / (8 * bytes);
    *wanted = (int32_t)CLAMP(MIN(MIN(sqrt((stats->counting ? 9 : 4) * n), 4 * n / bytes), fitting),
                             16, MAX_WANTED_BINS);
    *most = (int32_t)CLAMP(MIN(MAX(MAX(2 * *wanted, MIN(8 * n / bytes, 400)), n / bytes), fitting),
                           32, MAX_BINS);
}

/* Opens and plans blocks from `first` on, as many as suit one batch. */
static fs_status plan_batch(batch *b, int32_t first, int32_t count, row_set sample) {
    worker *w = b->worker;
    const statistics *stats = w->query->stats;
    histogram *h = b->histograms = RESERVE(w->scratch.blocks, histogram, MAX_BATCH_COLUMNS / LANES);
    tile *t = RESERVE(w->scratch.tile, tile, 1);
    if (!h || !t) return FS_NO_MEMORY;
    int32_t wanted, most;
    size_tables(stats, &wanted, &most);
    b->n_entries = b->n_histograms = 0;
    do {
        open_block(&h->block, w->query, first, count);
        if (h->block.wide) choose_pivots(&h->block, sample, t);
        load_floats(&h->block, sample, t);
        plan_bins(&h->map, t->floats, (int32_t)sample.count, h->block.used, wanted, most);
        /* Checking costs time, and can only help where a bin might hold one value. */
        h->block.lossy_zero |= h->block.lossy & ~h->map.common;
        h->map.has_two_values &= stats->counting && stats->n_labels == 1 && stats->n_dims <= 9;
        h->skips_centres = h->map.sparse || h->map.has_two_values;
        h->stride = (h->map.n_bins + 2) | 1; /* odd, so that slots do not share cache sets */
        h->start = b->n_entries;
        b->n_entries += (stats->n_slots + (counts_pairs(stats, &h->map) && !stats->classes)) *
                        h->stride * LANES;
        first += h->block.n_lanes;
        count -= h++->block.n_lanes;
    } while (++b->n_histograms < MAX_BATCH_COLUMNS / LANES && count &&
             (size_t)b->n_entries * entry_size(stats) < MAX_BATCH_BYTES);
    return FS_OK;
}

fs_status search_blocks(worker *w, int32_t first, int32_t count) {
    const statistics *stats = w->query->stats;
    screen sc;
    TRY(screen_for_sums(&sc, w));
    uint32_t list[MAX_SAMPLE];
    int64_t n = stats->rows.count;
    row_set sample = sample_rows(stats->rows, n < 1024 ? 16 : n < 16384 ? 32 : MAX_SAMPLE, list);

    for (int32_t end = first + count; first < end && !is_settled(w);) {
        batch b = {.worker = w, .screen = &sc};
        TRY(plan_batch(&b, first, end - first, sample));
        TRY(count_batch(&b));
        exchange_gains(w);
        TRY(prune_batch(&b));
        exchange_gains(w);
        for (const histogram *h = b.histograms; h < b.histograms + b.n_histograms; h++) {
            if (h->n_bounds && !is_settled(w)) TRY(finish_block(&b, h));
            first += h->block.n_lanes;
        }
    }
    return FS_OK;
}
