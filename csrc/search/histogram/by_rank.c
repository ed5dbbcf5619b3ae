/* Histograms of a prepared table's ranks, a column at a time.
 *
 * The bins' edges are real cuts, and give a gain to beat. A bin of several ranks is bounded, and
 * only if it survives are its rows fetched: a few are sorted, and many get a finer histogram. */
#include "search/histogram/rank_count.h"
#include "search/histogram/rank_scan.h"
#include "search/read/rows.h"

enum {
    COLUMNS_AT_ONCE = 32,
    MAX_BATCH_BYTES = 1 << 16, /* of histograms, which should stay near the first-level cache */
    MAX_BINNED_BYTES = 1 << 22,
    MAX_SORTED_ROWS = 64,
    EDGES_ROOM = MAX_BINS_PER_COLUMN + 2 * LANES
};

typedef struct {
    worker *worker;
    screen screen;
    const uint32_t *rows, *counting; /* the node's rows, and 0, 1, 2, ... */
    const ranked_column *column;     /* the one being swept */
    float cutoff;
    uint64_t first_key, key_step; /* turn ranks into keys */
} rank_search;

/* Some of the node's rows, by their positions in it, and their ranks in one column if those have
 * been read. */
typedef struct {
    const uint32_t *positions;
    int32_t *ranks;
    int64_t n;
} part;

static uint64_t key_of(const rank_search *rs, int32_t rank) {
    return rs->first_key + (uint64_t)rank * rs->key_step;
}

static void raise_cutoff(rank_search *rs, vf best) {
    sweep *s = &rs->worker->sweep;
    s->to_beat = MAX(s->to_beat, at_least(&rs->screen, greatest_lane(best)));
    rs->cutoff = cutoff_for(&rs->screen, s->to_beat);
}

static vf screen_histograms(rank_search *rs, histogram *h, const histogram *end, bool is_part) {
    screen sc = rs->screen; /* local, so that it stays in registers */
    WITH_FORMULA(&sc, return screen_edges(&sc, f, rs->worker->query, h, end, is_part));
    return (vf){0};
}

/* Whether scanning so many bins costs no more than finding a way to use fewer. */
INLINE bool are_few_bins(const screen *sc, int64_t n_bins, int64_t n_rows) {
    return n_bins <= 2 * LANES || n_bins * sc->n_slots <= 8 * n_rows;
}

/* Gives the ranks in `range` bins of their own or, if those would be many, the lowest its own and
 * the others equal runs. The lowest is often common, as a count of 0 is. */
static void make_bins(histogram *h, const screen *sc, const vi *ranks, int64_t n, key_range extent,
                      int32_t missing, uint8_t *bins, vi *edges) {
    const uint32_t span = (uint32_t)(extent.high - extent.low);
    int shift = 0;
    if (span >= MAX_BINS_PER_COLUMN - 1 || !are_few_bins(sc, span + 1, n)) {
        const int fitting = exponent_of((double)(n * 16) / sc->n_slots) / 2 + 2;
        shift = MAX(32 - __builtin_clz(span) - CLAMP(fitting, 4, 8), 0);
        shift += span >> shift >= MAX_BINS_PER_COLUMN - 2;
    }
    const uint32_t round_up = (1u << shift) - 1;
    h->n_bins = (int32_t)((span + round_up) >> shift) + 1;
    h->low = extent.low;
    h->first_ranks = shift ? (int32_t *)edges : NULL;
    h->bins = bins;
    for (int32_t v = 0; shift && v <= vectors_for(h->n_bins); v++) {
        const vi own = min_ints(lane_numbers() + v * LANES, splat_int(h->n_bins));
        const vu steps = (((vu)own << shift) - round_up) & (vu)(own > 0);
        edges[v] =
            extent.low + select_ints((vi)(steps > span), splat_int((int32_t)span + 1), (vi)steps);
    }
    for (int32_t v = 0, end = vectors_for(n), last = h->n_bins; v < end; v++) {
        const vi own = (vi)(((vu)(ranks[v] - extent.low) + round_up) >> shift);
        store_bytes(bins + v * LANES, select_ints(ranks[v] == missing, splat_int(last), own));
    }
}

static fs_status sweep_histogram(rank_search *rs, const histogram *h, part rows,
                                 const int64_t *before, int depth);

/* Passes rows that follow the sweep's left side. */
static fs_status sweep_part(rank_search *rs, part rows, int depth) {
    worker *w = rs->worker;
    const statistics *stats = w->query->stats;
    const int64_t n = rows.n, n_vectors = vectors_for(n);
    if (n <= MAX_SORTED_ROWS || depth == MAX_REFINEMENTS) {
        item *items = RESERVE(w->scratch.keys, item, 2 * n);
        if (!items) return FS_NO_MEMORY;
        for (int64_t i = 0; i < n; i++)
            items[i] = (item){key_of(rs, rows.ranks[i]), rows.positions[i], 0};
        sort_items(items, items + n, n);
        return sweep_screened_rows(w, &rs->screen, items, n);
    }
    buffer *own = w->scratch.refinements[depth];
    vi *keys = RESERVE(w->scratch.keys, vi, n_vectors);
    vi *edges = RESERVE(own[0], vi, (EDGES_ROOM + 2 * stats->n_slots) / LANES + n_vectors / 4 + 3);
    if (!keys || !edges) return FS_NO_MEMORY;
    int64_t *before = (int64_t *)(edges + EDGES_ROOM / LANES);
    memcpy(before, w->sweep.left, (size_t)stats->n_slots * sizeof *before);
    key_range extent;
    READ_KEYS(
        keys, n, INT32_MAX, extent,
        load_lanes(rows.ranks + v * LANES, first_lanes(n - v * LANES), splat_int(*rows.ranks)));
    histogram h = {w->sweep.position, .has_missing = w->sweep.has_missing, .rows = rs->counting};
    make_bins(&h, &rs->screen, keys, n, extent, -1, (uint8_t *)(before + stats->n_slots), edges);

    counting what = counting_for(stats, h.n_bins);
    const int64_t table_vectors = what.layout.bytes / (int64_t)sizeof(vi) + 2;
    vi *room = RESERVE(own[1], vi, table_vectors + room_for_scan(&rs->screen, h.n_bins));
    what.addends = gather_addends(stats, rows.positions, n, &w->scratch.addends);
    if (!room || !what.addends) return FS_NO_MEMORY;
    h.layout = what.layout;
    h.table = memset(room, 0, (size_t)what.layout.bytes);
    flush_counts(&(count_queue){h.rows, n, 1, {h.bins}, {h.table}}, &what);
    accumulate(&h, &rs->screen, room + table_vectors, before, w->sweep.missing);
    raise_cutoff(rs, screen_histograms(rs, &h, &h + 1, true));
    TRY(count_work(w, 8 * n));
    return sweep_histogram(rs, &h, rows, before, depth + 1);
}

/* Surviving bins that lie side by side. */
typedef struct {
    int32_t first, last;
    bool is_one_rank;
    int64_t start, end; /* of its rows among those fetched */
} run;

/* Lists the rows that are in any of a few spans of bins, each given by its first and its width. */
INLINE int64_t list_hits(const histogram *h, int64_t n_rows, bool is_listed, vi spans[][2],
                         int n_spans, int32_t *hits) {
    const uint8_t *bins = h->bins;
    const uint32_t *rows = h->rows;
    int64_t n = 0;
    vi numbers = lane_numbers();
    for (int64_t i = 0; i < n_rows; i += LANES, numbers += LANES) {
        byte_lanes bytes = {0};
        if (!is_listed) memcpy(&bytes, bins + i, sizeof bytes);
        const vi own = is_listed ? ranks_at(bins, 1, rows + i) : widen_bytes(bytes);
        vi inside = {0};
        for (int k = 0; k < n_spans; k++) inside |= spans[k][1] > ((own - spans[k][0]) & INT32_MAX);
        const unsigned chosen = lane_bits(inside & (numbers < (int32_t)n_rows));
        store_chosen(hits + n, numbers, chosen);
        n += __builtin_popcount(chosen);
    }
    return n;
}

/* Fetches the rows of the runs that have several ranks, each run's together. */
static fs_status fetch_runs(rank_search *rs, const histogram *h, part rows, run *runs,
                            int32_t n_runs, buffer *room, part *fetched) {
    enum { N_SPANS = 3 };
    uint16_t numbers[MAX_BINS_PER_COLUMN] = {0}; /* per bin, 1 + the index of its run */
    vi spans[N_SPANS][2] = {0};
    int32_t n_wanted = 0;
    for (int32_t r = 0; r < n_runs; r++) {
        if (runs[r].is_one_rank) continue;
        for (int32_t b = runs[r].first; b <= runs[r].last; b++) numbers[b] = (uint16_t)(r + 1);
        if (n_wanted < N_SPANS) spans[n_wanted][0] = splat_int(runs[r].first);
        vi *span = spans[MIN(n_wanted, N_SPANS - 1)];
        span[1] = runs[r].last + 1 - span[0];
        n_wanted++;
    }
    int32_t *hits = RESERVE(rs->worker->scratch.keys, int32_t, rows.n + LANES);
    if (!hits) return FS_NO_MEMORY;
    const uint8_t *bins = h->bins;
    const uint32_t *at = h->rows;
    int64_t n = at == rs->rows ? list_hits(h, rows.n, true, spans, N_SPANS, hits)
                               : list_hits(h, rows.n, false, spans, N_SPANS, hits);
    if (n_wanted > N_SPANS) { /* the last span has gaps */
        const int64_t n_listed = n;
        for (int64_t k = n = 0; k < n_listed; k++) n += numbers[bins[at[hits[n] = hits[k]]]] != 0;
    }
    uint32_t *positions = RESERVE(*room, uint32_t, 2 * n);
    if (!positions) return FS_NO_MEMORY;
    int32_t *ranks = (int32_t *)positions + n;
    for (int64_t k = 0; k < n; k++) runs[numbers[bins[at[hits[k]]]] - 1].end++;
    for (int64_t r = 0, start = 0; r < n_runs; r++) {
        runs[r].start = start;
        start += runs[r].end;
        runs[r].end = runs[r].start;
    }
    for (int64_t k = 0; k < n; k++) {
        const int32_t i = hits[k];
        const int64_t place = runs[numbers[bins[at[i]]] - 1].end++;
        positions[place] = rows.positions[i];
        ranks[place] = rows.ranks ? rows.ranks[i] : any_rank_at(rs->column, rs->rows[i]);
    }
    *fetched = (part){positions, ranks, n};
    return FS_OK;
}

static int32_t find_runs(rank_search *rs, const histogram *h, int64_t n_rows, vi *room, run *runs,
                         bool *needs_rows) {
    int32_t survivors[MAX_BINS_PER_COLUMN + LANES], n = 0, n_runs = 0;
    const screen sc = screen_on(&rs->screen, rs->worker->query, h->position, 0);
    WITH_FORMULA(&sc, n = list_survivors(&sc, f, h, rs->cutoff, room, survivors));
    /* A run must be much narrower than the histogram, or a finer one would gain nothing. */
    const int32_t widest = (int32_t)MAX(h->n_bins * 4096 / MAX(n_rows, 8 * 4096), 2);
    for (int32_t i = 0; i < n; i++) {
        const int32_t b = survivors[i];
        if (!sc.stats->whole && is_empty_bin(h, sc.stats, b)) continue;
        const bool is_one_rank = has_one_rank(h, b);
        run *last = &runs[MAX(n_runs - 1, 0)];
        if (n_runs && !is_one_rank && !last->is_one_rank && last->last == b - 1 &&
            b - last->first < widest)
            last->last = b;
        else
            runs[n_runs++] = (run){b, b, is_one_rank};
        *needs_rows |= !is_one_rank;
    }
    return n_runs;
}

/* Moves `through` on from the end of bin `*passed` to the end of `bin`, exactly. */
INLINE void advance(const histogram *h, const statistics *stats, int64_t *through, int32_t *passed,
                    int32_t bin) {
    for (int32_t s = 0; s < stats->n_slots; s++) {
        if (h->layout.planes)
            through[s] = ((const int32_t *)(h->units + s * h->stride + 1))[bin] * one_row(stats);
        int64_t sum = 0;
        for (int32_t b = *passed + 1; !h->layout.planes && b <= bin; b++)
            sum += ((const int64_t *)h->table)[b * h->layout.bin_step + s];
        through[s] += sum;
    }
    *passed = bin;
}

static fs_status sweep_histogram(rank_search *rs, const histogram *h, part rows,
                                 const int64_t *before, int depth) {
    worker *w = rs->worker;
    const statistics *stats = w->query->stats;
    buffer *own = w->scratch.refinements[depth];
    const int64_t n_slots = stats->n_slots;
    vi *room =
        reserve(&own[2], (size_t)n_slots * (3 * sizeof(vi) + 8) + (size_t)h->n_bins * sizeof(run));
    if (!room) return FS_NO_MEMORY;
    int64_t *through = (int64_t *)(room + 3 * n_slots);
    run *runs = (run *)(through + n_slots);
    bool needs_rows = false;
    const int32_t n_runs = find_runs(rs, h, rows.n, room, runs, &needs_rows);
    if (!n_runs) return FS_OK;
    part fetched = {0};
    if (needs_rows) TRY(fetch_runs(rs, h, rows, runs, n_runs, &own[3], &fetched));
    for (int32_t s = 0; s < n_slots; s++) through[s] = before ? before[s] : 0;
    int32_t passed = -1;
    for (const run *r = runs; r < runs + n_runs; r++) {
        advance(h, stats, through, &passed, r->first - 1);
        sweep_skip(w, through);
        if (r->is_one_rank) {
            advance(h, stats, through, &passed, r->first);
            sweep_group(w,
                        key_of(rs, h->first_ranks ? h->first_ranks[r->first] : h->low + r->first),
                        through);
        } else {
            TRY(sweep_part(
                rs,
                (part){fetched.positions + r->start, fetched.ranks + r->start, r->end - r->start},
                depth));
        }
    }
    return FS_OK;
}

static fs_status sweep_whole_column(rank_search *rs, const histogram *h) {
    worker *w = rs->worker;
    const statistics *stats = w->query->stats;
    const double to_beat = w->sweep.to_beat; /* from this column, even if each is searched alone */
    sweep_begin(w, h->position);
    w->sweep.to_beat = to_beat;
    w->sweep.has_missing = h->has_missing;
    for (int32_t s = 0; h->has_missing && s < stats->n_slots; s++)
        w->sweep.missing[s] = entry_at(h, stats, s, h->n_bins);
    rs->column = ranks_of(w->query, h->position);
    TRY(sweep_histogram(rs, h, (part){rs->counting, NULL, stats->rows.count}, NULL, 0));
    evaluate_present(w);
    return sweep_end(w);
}

/* Chooses a column's bins: the table's own, or some that suit the node. False if it has no cut. */
INLINE bool plan_histogram(rank_search *rs, histogram *h, vi *keys, vi **room) {
    const query *q = rs->worker->query;
    const ranked_column *c = ranks_of(q, h->position);
    const int64_t n = q->stats->rows.count;
    const int64_t saving = q->histogram ? 2 : 1; /* those bins are counted already */
    if (c->first_ranks
            ? saving * n >= 3 * c->n_bins && are_few_bins(&rs->screen, c->n_bins, saving * n / 3)
            : are_few_bins(&rs->screen, c->n_bins, saving * n)) {
        h->n_bins = c->n_bins;
        h->has_missing = c->has_missing;
        h->low = 0;
        h->first_ranks = c->first_ranks;
        h->bins = c->bins;
        h->rows = rs->rows;
        return c->n_bins;
    }
    const key_range extent = read_ranks(c, rs->rows, n, keys);
    if (is_one_value(extent)) return false;
    h->has_missing = extent.has_missing;
    h->rows = rs->counting;
    make_bins(h, &rs->screen, keys, n, extent, c->n_values, (uint8_t *)(*room + EDGES_ROOM / LANES),
              *room);
    *room += EDGES_ROOM / LANES + vectors_for(n) / 4 + 1;
    return true;
}

INLINE bool has_one_value(const histogram *h, const statistics *stats) {
    const int32_t bin = h->bins[h->rows[0]];
    for (int32_t s = 0; s < stats->n_slots; s++)
        if (entry_at(h, stats, s, bin) != stats->total[s]) return false;
    return bin == h->n_bins || has_one_rank(h, bin);
}

/* Plans, counts and accumulates columns from `*next` on, as many as suit one batch. */
static fs_status fill_batch(rank_search *rs, int32_t *next, int32_t end, histogram *batch,
                            histogram **batch_end) {
    worker *w = rs->worker;
    const query *q = w->query;
    const statistics *stats = q->stats;
    const int64_t n = stats->rows.count, per_column = EDGES_ROOM / LANES + vectors_for(n) / 4 + 1;
    const int64_t most = q->each                                   ? 1
                         : n * COLUMNS_AT_ONCE <= MAX_BINNED_BYTES ? COLUMNS_AT_ONCE
                                                                   : 2 * COUNTED_AT_ONCE;
    vi *keys = RESERVE(w->scratch.keys, vi, vectors_for(n));
    vi *binned = RESERVE(w->scratch.codes, vi, MIN(most, end - *next) * per_column + 1);
    if (!keys || !binned) return FS_NO_MEMORY;
    histogram *last = batch;
    int64_t n_bins = 0, scan_room = 0;
    for (; *next < end && last < batch + most &&
           (4 * n_bins * stats->n_slots < MAX_BATCH_BYTES || last < batch + 4);
         ++*next) {
        last->position = *next;
        if (!plan_histogram(rs, last, keys, &binned)) {
            note_constant(q, *next);
            continue;
        }
        if (!q->histogram || last->rows != rs->rows) n_bins += last->n_bins + last->has_missing;
        scan_room += room_for_scan(&rs->screen, last++->n_bins);
    }
    const counting what = counting_for(stats, n_bins);
    char *table = RESERVE(w->scratch.counts, char, what.layout.bytes + 2 * (int64_t)sizeof(vi));
    vi *room = RESERVE(w->scratch.units, vi, scan_room);
    if (!table || !room) return FS_NO_MEMORY;
    memset(table, 0, (size_t)what.layout.bytes);
    count_queue queues[2];
    queues[0].rows = rs->rows, queues[1].rows = rs->counting;
    queues[0].n_rows = queues[1].n_rows = n;
    queues[0].n_columns = queues[1].n_columns = 0;

    for (histogram *h = batch; h < last; h++) {
        if (q->histogram && h->rows == rs->rows) {
            h->layout = layout_for(stats, q->table->n_bins);
            h->table =
                (char *)q->histogram + bin_offset(h->layout, ranks_of(q, h->position)->first_bin);
            continue;
        }
        h->layout = what.layout;
        h->table = table;
        table += bin_offset(what.layout, h->n_bins + h->has_missing);
        queue_column(&queues[h->rows != rs->rows], &what, h->bins, h->table);
    }
    for (int k = 0; k < 2; k++)
        if (queues[k].n_columns) flush_counts(&queues[k], &what);

    *batch_end = batch;
    for (histogram *h = batch; h < last; h++) {
        if (h->rows == rs->rows && has_one_value(h, stats)) {
            note_constant(q, h->position);
            continue;
        }
        h->has_missing = h->has_missing && !is_empty_bin(h, stats, h->n_bins);
        accumulate(h, &rs->screen, room, NULL, NULL);
        room += room_for_scan(&rs->screen, h->n_bins);
        if (*batch_end != h) **batch_end = *h;
        ++*batch_end;
    }
    return count_work(w, (last - batch) * (n * stats->n_addends + 256));
}

/* 0, 1, 2, ... up to at least `n`. NULL without memory. */
static const uint32_t *count_to(worker *w, int64_t n) {
    uint32_t *numbers = EXTEND(w->scratch.counting, uint32_t, n, w->n_counting);
    for (; numbers && w->n_counting < n; w->n_counting++)
        numbers[w->n_counting] = (uint32_t)w->n_counting;
    return numbers;
}

fs_status sweep_unsorted(worker *w, const void *context, item *items, item *spare, int64_t n) {
    uint64_t low = UINT64_MAX, high = 0, varying = (uint64_t)1 << 63;
    for (int64_t i = 0; n > 8 * MAX_SORTED_ROWS && i < n; i++) {
        low = MIN(items[i].key, low);
        high = MAX(items[i].key, high);
        varying |= items[i].key ^ items->key;
    }
    const int shift = __builtin_ctzll(varying);
    if (low > high || (high - low) >> shift >= INT32_MAX) {
        sort_items(items, spare, n);
        return sweep_screened_rows(w, context, items, n);
    }
    uint32_t *positions = (uint32_t *)spare;
    const part rows = {positions, (int32_t *)positions + n, n};
    for (int64_t i = 0; i < n; i++) {
        positions[i] = items[i].position;
        rows.ranks[i] = (int32_t)((items[i].key - low) >> shift);
    }
    rank_search rs = {w, *(const screen *)context, .counting = count_to(w, n), .first_key = low,
                      (uint64_t)1 << shift};
    return rs.counting ? sweep_part(&rs, rows, 0) : FS_NO_MEMORY;
}

fs_status search_ranks(worker *w, int32_t first, int32_t count) {
    rank_search rs;
    rs.worker = w;
    rs.first_key = 0, rs.key_step = 1;
    if (!(rs.rows = padded_rows(w)) || !(rs.counting = count_to(w, w->query->stats->rows.count)))
        return FS_NO_MEMORY;
    TRY(screen_for_sums(&rs.screen, w));
    for (const int32_t end = first + count; first < end;) {
        histogram batch[COLUMNS_AT_ONCE], *last;
        TRY(fill_batch(&rs, &first, end, batch, &last));
        if (w->query->each) w->sweep.to_beat = 0;
        exchange_gains(w);
        raise_cutoff(&rs, screen_histograms(&rs, batch, last, false));
        exchange_gains(w);
        for (const histogram *h = batch; h < last; h++) {
            if (!h->first_ranks && !any(h->top >= rs.cutoff)) continue;
            TRY(sweep_whole_column(&rs, h));
            if (is_settled(w)) return FS_OK;
        }
    }
    return FS_OK;
}

fs_status count_ranks(worker *w, int32_t first, int32_t count, const counting *what, char *whole) {
    const query *q = w->query;
    count_queue queue = {padded_rows(w), q->stats->rows.count};
    if (!queue.rows) return FS_NO_MEMORY;
    for (int32_t position = first; position < first + count; position++) {
        const ranked_column *c = ranks_of(q, position);
        queue_column(&queue, what, c->bins, whole + bin_offset(what->layout, c->first_bin));
        TRY(count_work(w, queue.n_rows * what->n_addends));
    }
    flush_counts(&queue, what);
    return FS_OK;
}
