/* Absolute error. A median is not a sum, so this criterion has a pass of its own, which hands the
 * sweep its gains.
 *
 * A side gains what its rows save by taking their own median in place of the node's. Only the rows
 * between those two count, so outliers cost no digits. Two Fenwick trees, over the ranks above and
 * below the node's median, give that for each prefix of a sorted column, and each suffix, in
 * O(log n). More rows never lower a cost, so the gains at a few cuts bound those between them, and
 * only the stretches that may win are asked about. */
#include "search/sweep.h"

enum { STRETCH = 16, MIN_PRUNED_ROWS = 128 };
#define EVEN_SLACK 1e-13

typedef struct {
    double weight, sum;
} partial;

typedef struct {
    const statistics *stats;
    const item *items; /* the present rows in order, then the missing ones */
    int64_t n_present;
    partial *tree;
    int64_t medians_at; /* if they are needed: how far after each gain its median is kept */
    bool *wanted;       /* per number of items on the left: whether to find the gain of that cut */
} column_pass;

/* The rows on one side of the node's median, by their rank from it outwards. */
typedef struct {
    partial *tree;
    double weight;
    const ranked_target *nearest;
    int64_t n, direction;
} half_tree;

typedef struct {
    half_tree halves[2]; /* below the node's median, and the rest */
    const ranked_target *ranked;
    const uint32_t *ranks;
} median_tree;

static median_tree empty_tree(const column_pass *p, int32_t target) {
    const int64_t n = p->stats->rows.count;
    const ranked_target *ranked = p->stats->ranked + target * n;
    int64_t n_below = 0;
    while (n_below < n - 1 && ranked[n_below].distance < 0) n_below++;
    memset(p->tree, 0, (size_t)(n + 1) * sizeof *p->tree);
    return (median_tree){{{p->tree, 0, ranked + MAX(n_below - 1, 0), n_below, -1},
                          {p->tree + n_below, 0, ranked + n_below, n - n_below, 1}},
                         ranked,
                         p->stats->ranks + target * n};
}

static inline void insert(median_tree *m, uint32_t position) {
    const ranked_target *row = m->ranked + m->ranks[position];
    half_tree *half = &m->halves[row >= m->halves[1].nearest];
    const partial own = {row->weight, row->weight * fabs(row->distance)};
    partial *tree = half->tree;
    half->weight += own.weight;
    for (int64_t at = (row - half->nearest) * half->direction + 1, n = half->n; at <= n;
         at += at & -at)
        tree[at] = (partial){tree[at].weight + own.weight, tree[at].sum + own.sum};
}

/* The distance at which the weight so far reaches `weight`, and the sums before it. */
static inline double descend(const half_tree *half, double weight, partial *nearer) {
    const partial *tree = half->tree;
    int64_t rank = 0;
    *nearer = (partial){0, 0};
    for (int64_t step = (int64_t)1 << exponent_of((double)half->n); step; step /= 2) {
        if (rank + step >= half->n || nearer->weight + tree[rank + step].weight >= weight) continue;
        rank += step;
        *nearer = (partial){nearer->weight + tree[rank].weight, nearer->sum + tree[rank].sum};
    }
    return half->nearest[rank * half->direction].distance;
}

/* How much of the heavier half lies before the rows' median, and in `slack` the doubt about it. */
static inline double lead_of(const median_tree *m, const half_tree **heavier, double *slack) {
    double below = m->halves[0].weight, above = m->halves[1].weight;
    *heavier = &m->halves[above >= below];
    *slack = EVEN_SLACK * (above + below) / 2;
    return fabs(above - below) / 2;
}

/* A row nearer than the new median m saves twice its distance less m. One beyond it saves m, and
 * one in the other half loses m. The two terms returned are those, gathered so that neither is
 * negative. */
static inline double gain_of_median(const median_tree *m) {
    const half_tree *half;
    partial nearer;
    double slack, lead = lead_of(m, &half, &slack);
    if (lead <= slack) return 0;
    double median = fabs(descend(half, lead - slack, &nearer));
    return 2 * (nearer.sum + median * (lead - nearer.weight));
}

/* Midway between two values where the weight divides evenly. */
static double median_of(const median_tree *m) {
    const half_tree *half;
    partial nearer;
    double slack, lead = lead_of(m, &half, &slack);
    const half_tree *inner = lead > slack ? half : &m->halves[half == m->halves];
    if (!inner->n) inner = half; /* the side has no rows */
    return descend(inner, fabs(lead - slack), &nearer) / 2 +
           descend(half, lead + slack, &nearer) / 2;
}

/* Writes the gain of one side of each wanted cut. */
static fs_status find_gains(worker *w, const column_pass *p, bool left, bool with_missing,
                            double *gains) {
    int64_t n = p->stats->rows.count;
    memset(gains, 0, (size_t)(p->n_present + 1) * sizeof *gains);
    for (int32_t t = 0; t < p->stats->n_dims; t++) {
        median_tree m = empty_tree(p, t);
        for (int64_t i = p->n_present; with_missing && i < n; i++) insert(&m, p->items[i].position);
        for (int64_t step = 0; step <= p->n_present; step++) {
            int64_t place = left ? step : p->n_present - step;
            if (step) insert(&m, p->items[left ? place - 1 : place].position);
            if (step % 256 == 0) TRY(count_work(w, 32 * 256));
            if (!p->wanted[place]) continue;
            gains[place] += gain_of_median(&m);
            if (p->medians_at) gains[p->medians_at + place] = median_of(&m);
        }
    }
    return FS_OK;
}

/* `gains` has the left and the right gains with missing on the right, then with it on the left. */
static fs_status find_all_gains(worker *w, const column_pass *p, double *const gains[4]) {
    for (int i = 0; i < (w->sweep.has_missing ? 4 : 2); i++)
        TRY(find_gains(w, p, i % 2 == 0, i == 1 || i == 2, gains[i]));
    return FS_OK;
}

/* What the rows before `start` and those from `end` on gain, with missing on one side. */
static double gain_around(const worker *w, double *const gains[4], int64_t start, int64_t end,
                          bool missing_left) {
    if (missing_left && !w->sweep.has_missing) return 0;
    return gains[2 * missing_left][start] + gains[2 * missing_left + 1][end];
}

/* The most that the rows from `start` to `end` can gain, which is all that they cost. */
static double cost_between(const column_pass *p, int64_t start, int64_t end) {
    const statistics *stats = p->stats;
    double cost = 0;
    for (int64_t at = 0; at < stats->n_dims * stats->rows.count; at += stats->rows.count)
        for (int64_t i = start; i < end; i++) {
            const ranked_target *row = stats->ranked + at + stats->ranks[at + p->items[i].position];
            cost += row->weight * fabs(row->distance);
        }
    return cost;
}

static bool is_cut(const column_pass *p, int64_t place) {
    return place > 0 && place < p->n_present && p->items[place - 1].key != p->items[place].key;
}

/* Sweeps the wanted cuts. A preview only raises `to_beat`. */
static void sweep_wanted(worker *w, const column_pass *p, double *const gains[4], bool preview) {
    sweep *s = &w->sweep;
    for (int64_t place = 1; place <= p->n_present; place++) {
        add_row(p->stats, s->left, p->items[place - 1].position, 1);
        if (!p->wanted[place]) continue;
        s->given[1].gain = 0;
        for (int way = 0; way <= s->has_missing; way++)
            s->given[way] = (median_cut){gain_around(w, gains, place, place, way),
                                         gains[2 * way][p->medians_at + place],
                                         gains[2 * way + 1][p->medians_at + place]};
        if (place == p->n_present) {
            if (!preview) evaluate_present(w);
        } else if (preview) {
            cut_check v;
            s->current = s->given[0];
            double gain = sweep_score(w, s->left, &v);
            if (v.allowed) s->to_beat = MAX(s->to_beat, gain);
        } else if (w->query->visit || MAX(MAX(s->given[0].gain, s->given[1].gain), 0) >=
                                          least_useful_gain(p->stats, s->to_beat)) {
            evaluate_threshold(w, p->items[place - 1].key, p->items[place].key);
        }
    }
}

/* Narrows `wanted` from a few cuts to all in the stretches that may win. Tells if there are any. */
static bool want_stretches(const worker *w, const column_pass *p, double *const gains[4]) {
    double floor = least_useful_gain(p->stats, w->sweep.to_beat);
    bool any = false;
    for (int64_t start = 0, end = 1; end <= p->n_present; end++) {
        if (!p->wanted[end]) continue;
        bool open =
            MAX(gain_around(w, gains, start, end, false), gain_around(w, gains, start, end, true)) +
                cost_between(p, start, end) >=
            floor;
        for (int64_t place = start + 1; place <= end; place++)
            p->wanted[place] = open && (is_cut(p, place) || place == p->n_present);
        any |= open;
        start = end;
    }
    return any;
}

fs_status sweep_medians(worker *w, const item *items, int64_t n_present) {
    const statistics *stats = w->query->stats;
    int64_t n = stats->rows.count + 1;
    double *room = RESERVE(w->scratch.counts, double, (w->sweep.direction ? 11 : 7) * n);
    if (!room) return FS_NO_MEMORY;
    double *const gains[4] = {room, room + n, room + 2 * n, room + 3 * n};
    column_pass p = {stats,
                     items,
                     n_present,
                     (partial *)(room + 4 * n),
                     w->sweep.direction ? 7 * n : 0,
                     (bool *)(room + 6 * n)};
    bool pruning = n > MIN_PRUNED_ROWS && !w->query->visit && w->query->forced != FS_SORT_ROUTE;
    for (int64_t place = 0, last = 0; place <= n_present; place++) {
        p.wanted[place] = !place || place == n_present ||
                          (is_cut(&p, place) && (!pruning || place - last >= STRETCH));
        if (p.wanted[place]) last = place;
    }
    TRY(find_all_gains(w, &p, gains));
    if (pruning) {
        sweep_wanted(w, &p, gains, true);
        if (!want_stretches(w, &p, gains)) return FS_OK;
        memset(w->sweep.left, 0, (size_t)stats->n_slots * sizeof *w->sweep.left);
        TRY(find_all_gains(w, &p, gains));
    }
    sweep_wanted(w, &p, gains, false);
    return FS_OK;
}

fs_status give_median_gain(worker *w, const item *items, int64_t n_present, cut c) {
    const statistics *stats = w->query->stats;
    int64_t n = stats->rows.count;
    bool *is_left = RESERVE(w->scratch.counts, bool, n);
    if (!is_left) return FS_NO_MEMORY;
    for (int64_t i = 0; i < n; i++)
        is_left[items[i].position] = i < n_present ? items[i].key <= c.drawn : c.missing_left;
    double gain = 0, medians[2] = {0, 0}, uppers[2] = {0, 0};
    for (const ranked_target *rows = stats->ranked; rows < stats->ranked + stats->n_dims * n;
         rows += n) {
        double weights[2] = {0, 0}, passed[2] = {0, 0};
        for (int64_t i = 0; i < n; i++) weights[is_left[rows[i].position]] += rows[i].weight;
        for (int64_t i = 0; i < n; i++) {
            bool way = is_left[rows[i].position];
            if (2 * passed[way] < weights[way] * (1 - EVEN_SLACK)) medians[way] = rows[i].distance;
            if (2 * passed[way] < weights[way] * (1 + EVEN_SLACK)) uppers[way] = rows[i].distance;
            passed[way] += rows[i].weight;
        }
        for (int64_t i = 0; i < n; i++) {
            bool way = is_left[rows[i].position];
            double median = CLAMP(0, medians[way], uppers[way]), size = fabs(median);
            double along = median < 0 ? -rows[i].distance : rows[i].distance;
            gain += rows[i].weight * (2 * CLAMP(along, 0, size) - size);
        }
    }
    w->sweep.given[c.missing_left] =
        (median_cut){gain, (medians[1] + uppers[1]) / 2, (medians[0] + uppers[0]) / 2};
    return FS_OK;
}
