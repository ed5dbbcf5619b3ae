/* Searching a boosted node's histogram, from coarse to fine.
 *
 * Spans of bins are bounded first, then the bins of those that survive, then the rows of the bins
 * that survive. At each step the best edge is evaluated, and is the gain to beat. Rows are read
 * from their column's stored order, so nothing is sorted. */
#define AT_MOST_256_BITS
#include "search/binned/branch.h"
#include "search/binned/screen.h"
#include "search/heritage.h"
#include "search/kernels.h"
#include "table/row_vectors.h"

enum { ROWS_PER_SPAN = 8, MAX_UNBOUNDED_ROWS = 12, READS_PER_ROW = 16 };
enum { COARSE, PLAIN, FINE, ROW_SPANS, ROW_CUTS };

typedef struct {
    worker *worker;
    const binned_table *binned;
    const four_sums *histogram;
    span_screen screen;
    double cutoff;
    uint8_t mark;
    int32_t feature; /* the one being swept, or -1 */
    int32_t position;
} binned_search;

/* Cuts that are a few tolerances short of the best may decide a chain of near ties. */
static void raise_cutoff(binned_search *bs) {
    worker *w = bs->worker;
    const statistics *stats = w->query->stats;
    exchange_gains(w);
    const double gain = w->sweep.to_beat;
    const double least = gain - 64 * tie_tolerance(stats, gain);
    bs->cutoff = MAX(least, TIE_TOLERANCE * TIE_TOLERANCE * stats->tie_scale) * bs->screen.per_gain;
}

static fs_status open_list(binned_search *bs, int which, int64_t room, bool has_bounds,
                           span_list *list) {
    room = (room / MOST_LANES + 2) * MOST_LANES;
    double *numbers = reserve(&bs->worker->scratch.spans[which],
                              (size_t)room * (2 * sizeof(double) + sizeof(bin_span)));
    if (!numbers) return FS_NO_MEMORY;
    *list = (span_list){bs->histogram, (bin_span *)(numbers + 2 * room), 0, numbers,
                        has_bounds ? numbers + room : NULL};
    return FS_OK;
}

/* Estimates a list, and evaluates its best edge to raise the cutoff. */
static void screen_list(binned_search *bs, const span_list *list) {
    worker *w = bs->worker;
    const double best = estimate_spans(&bs->screen, list);
    if (best <= bs->cutoff) return;
    const bin_span *s = &list->spans[next_reaching(list->edges, 0, list->n, best)];
    const int direction = w->sweep.direction;
    w->sweep.direction = w->query->monotone ? w->query->monotone[s->feature] : 0;
    for (int with_missing = 0; with_missing <= (s->missing > 0); with_missing++) {
        const four_sums left = list->sums[s->through] + list->sums[with_missing ? s->missing : 0];
        cut_check v;
        const double gain = sweep_score(w, (const int64_t *)&left, &v);
        if (v.allowed) w->sweep.to_beat = MAX(w->sweep.to_beat, gain);
    }
    w->sweep.direction = direction;
    raise_cutoff(bs);
}

static int64_t rows_in(const binned_search *bs, const bin_span *s) {
    return (int64_t)(bs->histogram[s->through][ROWS] - bs->histogram[s->before][ROWS]) / FIXED_ONE;
}

/* The key of one of the node's rows in a bin: the last with `step` -1, or the first with 1. */
static uint64_t key_in_bin(const binned_search *bs, int32_t bin, int step) {
    const query *q = bs->worker->query;
    const binned_column *c = &bs->binned->columns[bs->feature];
    if (!has_inner_cuts(c, bin)) return c->extents[bin].low;
    int64_t at = step > 0 ? c->starts[bin] : c->starts[bin + 1] - 1;
    const int64_t last = c->starts[bin] + (c->starts[bin + 1] - (int64_t)1) - at;
    while (at != last && (uint8_t)q->boosted->tags[c->order[at]] != bs->mark) at += step;
    return key_in_order(q->table, bs->feature, at);
}

static int32_t gaps_below(const binned_column *c, uint64_t key) {
    int32_t n = 0;
    for (int32_t end = c->n_gaps, middle; n < end;)
        if (c->gaps[middle = (n + end) / 2].high <= key)
            n = middle + 1;
        else
            end = middle;
    return n;
}

/* During the sweep a cut has two places in the column's order for keys, or else its bin and 0. */
static void find_keys(const binned_search *bs, cut *best) {
    const fs_table *table = bs->worker->query->table;
    const binned_column *c = &bs->binned->columns[bs->feature];
    if (best->upper) {
        best->lower = key_in_order(table, bs->feature, (int64_t)best->lower);
        best->upper = key_in_order(table, bs->feature, (int64_t)best->upper);
    } else {
        const four_sums *through = bs->histogram + c->first;
        int32_t bin = (int32_t)best->lower, next = MIN(bin + 1, c->n_bins - 1);
        while (next + 1 < c->n_bins && through[next][ROWS] == through[bin][ROWS]) next++;
        best->lower = key_in_bin(bs, bin, -1);
        best->upper = key_in_bin(bs, next, 1);
    }
    if (!c->n_gaps) return;
    const key_pair gap = c->gaps[(gaps_below(c, best->lower) + gaps_below(c, best->upper) - 1) / 2];
    best->lower = gap.low, best->upper = gap.high;
}

static fs_status end_column(binned_search *bs) {
    worker *w = bs->worker;
    const int32_t n_before = w->n_winners;
    if (bs->feature >= 0) TRY(sweep_end(w));
    winner *added = w->n_winners > n_before ? (winner *)w->scratch.winners.data + n_before : NULL;
    if (added && !added->best.present) find_keys(bs, &added->best);
    bs->feature = -1;
    return FS_OK;
}

/* Lists keep the order of the query's features, so the next one's position is a later one. */
static fs_status enter_column(binned_search *bs, const bin_span *s) {
    worker *w = bs->worker;
    if (s->feature == bs->feature) return FS_OK;
    TRY(end_column(bs));
    if (!w->query->features) bs->position = s->feature;
    while (feature_at(w->query, bs->position) != s->feature) bs->position++;
    bs->feature = s->feature;
    sweep_begin(w, bs->position);
    memcpy(w->sweep.missing, bs->histogram + s->missing, sizeof(four_sums));
    w->sweep.has_missing = w->sweep.missing[ROWS];
    return FS_OK;
}

/* Evaluates the cut after one bin, unless an earlier bin has the same. */
static fs_status sweep_edge(binned_search *bs, const bin_span *s) {
    worker *w = bs->worker;
    if (!rows_in(bs, s)) return FS_OK;
    TRY(enter_column(bs, s));
    memcpy(w->sweep.left, bs->histogram + s->through, sizeof(four_sums));
    if (w->sweep.left[ROWS] + w->sweep.missing[ROWS] == w->query->stats->total[ROWS])
        evaluate_present(w);
    else
        evaluate_threshold(w, s->through - bs->binned->columns[s->feature].first, 0);
    return FS_OK;
}

static bool differ(const uint8_t *steps, uint32_t lower, uint32_t upper) {
    for (; upper > lower; upper--)
        if (steps[upper / 8] >> upper % 8 & 1) return true;
    return false;
}

/* Whether a bin still may hold the best cut, given how far its running sum of gradients strays.
 * That is usually far less than its bound allowed for, and the rows' tags are enough to tell. */
static bool survives_reading(const binned_search *bs, const bin_span *s, const uint32_t *order,
                             int64_t n) {
    const four_sums own = bs->histogram[s->through] - bs->histogram[s->before];
    const double mass = (double)(int64_t)(own[POSITIVE] - own[NEGATIVE]) + (double)n;
    const float scale = (float)(0x1p30 / mass);
    const uint32_t *tags = bs->worker->query->boosted->tags;
    vi passed = {0}, low = {0}, high = {0};
    for (int64_t i = 0; i < n; i += LANES) {
        const vi found = ranks_at(tags, 4, order + i);
        const vi is_own = ((found & 255) == bs->mark) & first_lanes(n - i);
        const vi sums = running_sum(to_int((vf)(found & is_own) * scale));
        low = min_ints(sums + passed, low), high = max_ints(sums + passed, high);
        passed += look_up(sums, splat_int(LANES - 1));
    }
    const double error = mass * (4e-5 + (double)n * 0x1p-30) + (double)n;
    const double strays[2] = {error - least_int(low) / (double)scale,
                              error + greatest_int(high) / (double)scale};
    return bound_given_strays(&bs->screen, bs->histogram, s, strays) >= bs->cutoff;
}

/* Lists the places in `order` that have the node's rows, and returns how many. */
static uint32_t list_own_rows(const binned_search *bs, const uint32_t *order, uint32_t first,
                              uint32_t end, uint32_t *places) {
    const uint32_t *tags = bs->worker->query->boosted->tags;
    const vi mark = splat_int(bs->mark);
    uint32_t n = 0;
    for (uint32_t at = first; at < end; at += 64) {
        const uint32_t count = MIN(end - at, 64);
        uint64_t own = 0;
        for (uint32_t k = 0; k < count; k += LANES)
            own |= (uint64_t)lane_bits((ranks_at(tags, 4, order + at + k) & 255) == mark) << k;
        for (own &= UINT64_MAX >> (64 - count); own; own &= own - 1)
            places[n++] = at + (uint32_t)__builtin_ctzll(own);
    }
    return n;
}

/* Evaluates the cuts inside a bin that may win. */
static fs_status sweep_bin(binned_search *bs, const bin_span *s, const binned_column *c,
                           int32_t bin) {
    enum { MISSING = 1, BEFORE = 2 }; /* entries of `sums`; those up to each row follow */
    worker *w = bs->worker;
    const boosted_rows *tree = w->query->boosted;
    const uint32_t *order = c->order, first = c->starts[bin], end = c->starts[bin + 1];
    if (READS_PER_ROW * rows_in(bs, s) > end - first &&
        !survives_reading(bs, s, order + first, end - first))
        return count_work(w, end - first);
    uint32_t *places = RESERVE(w->scratch.rows, uint32_t, end - first);
    if (!places) return FS_NO_MEMORY;
    const uint32_t n = list_own_rows(bs, order, first, end, places);
    four_sums *sums = RESERVE(w->scratch.counts, four_sums, BEFORE + 1 + n);
    if (!sums) return FS_NO_MEMORY;
    sums[0] = (four_sums){0}, sums[MISSING] = bs->histogram[s->missing];
    four_sums passed = sums[BEFORE] = bs->histogram[s->before];
    const row_amounts *amounts = tree->amounts;
    for (uint32_t i = 0; i < n; i++)
        sums[BEFORE + 1 + i] = passed += SUMS_OF(amounts + order[places[i]]);

    span_list runs, cuts;
    TRY(open_list(bs, ROW_SPANS, n / ROWS_PER_SPAN + 1, true, &runs));
    TRY(open_list(bs, ROW_CUTS, n, false, &cuts));
    runs.sums = cuts.sums = sums;
    const uint32_t missing = sums[MISSING][ROWS] ? MISSING : 0;
    for (uint32_t i = 0; i + 1 < n; i += ROWS_PER_SPAN)
        runs.spans[runs.n++] =
            (bin_span){BEFORE + i, BEFORE + MIN(i + ROWS_PER_SPAN, n - 1), missing, s->feature};
    if (n > MAX_UNBOUNDED_ROWS) estimate_spans(&bs->screen, &runs);
    for (int64_t r = 0;
         (n > MAX_UNBOUNDED_ROWS ? r = next_reaching(runs.bounds, r, runs.n, bs->cutoff) : r) <
         runs.n;
         r++)
        for (uint32_t entry = runs.spans[r].before + 1; entry <= runs.spans[r].through; entry++) {
            if (differ(c->steps, places[entry - BEFORE - 1], places[entry - BEFORE]))
                cuts.spans[cuts.n++] = (bin_span){0, entry, missing, s->feature};
        }
    screen_list(bs, &cuts);
    for (int64_t i = 0; (i = next_reaching(cuts.edges, i, cuts.n, bs->cutoff)) < cuts.n; i++) {
        const uint32_t entry = cuts.spans[i].through;
        TRY(enter_column(bs, s));
        memcpy(w->sweep.left, sums + entry, sizeof *sums);
        evaluate_threshold(w, places[entry - BEFORE - 1], places[entry - BEFORE]);
    }
    return count_work(w, 2 * (int64_t)(end - first));
}

/* The spans of some features, of one kind. */
static fs_status list_spans(binned_search *bs, int32_t first, int32_t count, bool is_plain,
                            span_list *list) {
    const query *q = bs->worker->query;
    const binned_column *columns = bs->binned->columns;
    bin_span *all = bs->binned->spans[is_plain];
    int64_t n = 0, start = 0;
    bool is_one_run = true;
    for (int32_t i = first; i < first + count; i++) {
        const binned_column *c = &columns[feature_at(q, i)];
        if (c->is_plain != is_plain) continue;
        if (!n) start = c->first_span;
        is_one_run &= c->first_span == start + n;
        n += c->n_spans;
    }
    TRY(open_list(bs, is_plain ? PLAIN : COARSE, n, !is_plain, list));
    if (is_one_run) list->spans = all + start, list->n = n;
    for (int32_t i = first; !is_one_run && i < first + count; i++) {
        const binned_column *c = &columns[feature_at(q, i)];
        for (uint32_t k = 0; c->is_plain == is_plain && k < c->n_spans; k++)
            list->spans[list->n++] = all[c->first_span + k];
    }
    return FS_OK;
}

/* Screens the bins of the spans that survive. */
static fs_status screen_bins(binned_search *bs, const span_list *coarse, span_list *fine) {
    int64_t n = 0;
    for (int64_t i = 0; (i = next_reaching(coarse->bounds, i, coarse->n, bs->cutoff)) < coarse->n;
         i++)
        n++;
    TRY(open_list(bs, FINE, n * MAX_SPAN_BINS, true, fine));
    for (int64_t i = 0; (i = next_reaching(coarse->bounds, i, coarse->n, bs->cutoff)) < coarse->n;
         i++) {
        bin_span s = coarse->spans[i];
        const binned_column *c = &bs->binned->columns[s.feature];
        const uint32_t last = s.through;
        s.through = s.before ? s.before + 1 : c->first;
        if (s.through == last && coarse->edges[i] < bs->cutoff &&
            !has_inner_cuts(c, (int32_t)(last - c->first)))
            continue;
        for (; s.through <= last; s.before = s.through++) fine->spans[fine->n++] = s;
    }
    screen_list(bs, fine);
    return FS_OK;
}

/* Where the gradients have nearly one sign, a box is a poor bound, and the rows' own range a better
 * one. Finding that takes a pass over them. */
static bool tighten_bounds(binned_search *bs, const span_list *fine) {
    const query *q = bs->worker->query;
    const int64_t *total = q->stats->total;
    span_screen *sc = &bs->screen;
    if (!bs->binned->has_order || sc->is_held ||
        MIN(total[POSITIVE], -total[NEGATIVE]) > MAX(total[POSITIVE], -total[NEGATIVE]) / 16)
        return false;
    int64_t n_read = 0;
    for (int64_t i = 0; (i = next_reaching(fine->bounds, i, fine->n, bs->cutoff)) < fine->n; i++) {
        const binned_column *c = &bs->binned->columns[fine->spans[i].feature];
        const uint32_t bin = fine->spans[i].through - c->first;
        n_read += c->starts ? c->starts[bin + 1] - c->starts[bin] : 0;
    }
    if (n_read < 4 * q->stats->rows.count) return false;
    const double per_amount = power_of_two(sc->hessian_shift - sc->gradient_shift),
                 slope = sc->slope / per_amount;
    sc->reach =
        (find_reach(q->boosted, q->stats->rows, slope, 2 * fabs(slope)) + 1e-15 * fabs(slope)) *
        per_amount * (1 + 1e-9);
    sc->reach_error = (1 + fabs(slope)) * power_of_two(-sc->gradient_shift);
    if (sc->reach > 2 * fabs(sc->slope)) sc->reach = INFINITY;
    return sc->reach < INFINITY;
}

fs_status search_binned(worker *w, int32_t first, int32_t count) {
    const query *q = w->query;
    binned_search bs = {w,
                        q->table->binned,
                        (const void *)q->histogram,
                        open_span_screen(q),
                        .mark = (uint8_t)(q->branch->mark == NO_MARK ? LENT_MARK : q->branch->mark),
                        .feature = -1,
                        first};
    span_list coarse, plain, fine;
    raise_cutoff(&bs);
    TRY(list_spans(&bs, first, count, false, &coarse));
    TRY(list_spans(&bs, first, count, true, &plain));
    screen_list(&bs, &coarse);
    screen_list(&bs, &plain);
    TRY(screen_bins(&bs, &coarse, &fine));
    if (tighten_bounds(&bs, &fine)) screen_list(&bs, &fine);
    for (int64_t i = 0; (i = next_reaching(fine.bounds, i, fine.n, bs.cutoff)) < fine.n; i++) {
        const bin_span *s = &fine.spans[i];
        const binned_column *c = &bs.binned->columns[s->feature];
        const int32_t bin = (int32_t)(s->through - c->first);
        if (has_inner_cuts(c, bin) && rows_in(&bs, s) > 1) TRY(sweep_bin(&bs, s, c, bin));
        if (fine.edges[i] >= bs.cutoff) TRY(sweep_edge(&bs, s));
    }
    TRY(end_column(&bs));
    bs.position = first;
    for (int64_t i = 0; (i = next_reaching(plain.edges, i, plain.n, bs.cutoff)) < plain.n; i++)
        TRY(sweep_edge(&bs, &plain.spans[i]));
    return end_column(&bs);
}
