/* Absolute error. A median is not a sum, so this criterion has a pass of its own, which hands the
 * sweep its gains.
 *
 * A Fenwick tree over the targets' ranks gives the cost of each prefix of a sorted column, and of
 * each suffix, in O(log n). More rows never lower a cost, so the costs at a few cuts bound those
 * between them, and only the stretches that may win are asked about. */
#include "sweep.h"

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
    int64_t medians_at; /* if they are needed: how far after each cost its median is kept */
    bool *wanted;       /* per number of items on the left: whether to find the cost of that cut */
} column_pass;

typedef struct {
    partial *tree, total;
    const ranked_target *ranked;
    const uint32_t *ranks;
    int64_t n;
} median_tree;

static inline void insert(median_tree *m, uint32_t position) {
    int64_t rank = m->ranks[position];
    partial row = {m->ranked[rank].weight, m->ranked[rank].weight * m->ranked[rank].distance};
    m->total = (partial){m->total.weight + row.weight, m->total.sum + row.sum};
    for (int64_t at = rank + 1; at <= m->n; at += at & -at)
        m->tree[at] = (partial){m->tree[at].weight + row.weight, m->tree[at].sum + row.sum};
}

/* The first rank at which the weight so far reaches `weight`, and the sums before it. */
static inline int64_t descend(const median_tree *m, double weight, partial *below) {
    int64_t rank = 0;
    *below = (partial){0, 0};
    for (int64_t step = (int64_t)1 << exponent_of((double)m->n); step; step /= 2) {
        if (rank + step >= m->n || below->weight + m->tree[rank + step].weight >= weight) continue;
        rank += step;
        *below = (partial){below->weight + m->tree[rank].weight, below->sum + m->tree[rank].sum};
    }
    return rank;
}

static inline double cost_about_median(const median_tree *m) {
    partial below;
    double median = m->ranked[descend(m, m->total.weight / 2, &below)].distance;
    return median * (2 * below.weight - m->total.weight) + (m->total.sum - 2 * below.sum);
}

/* Midway between two values where the weight divides evenly. */
static double median_of(const median_tree *m) {
    partial below;
    double half = m->total.weight / 2;
    return m->ranked[descend(m, half * (1 - EVEN_SLACK), &below)].distance / 2 +
           m->ranked[descend(m, half * (1 + EVEN_SLACK), &below)].distance / 2;
}

/* Writes the cost of one side of each wanted cut. */
static fs_status find_costs(worker *w, const column_pass *p, bool left, bool with_missing,
                            double *costs) {
    int64_t n = p->stats->rows.count;
    memset(costs, 0, (size_t)(p->n_present + 1) * sizeof *costs);
    for (int32_t t = 0; t < p->stats->n_terms; t++) {
        median_tree m = {p->tree, {0, 0}, p->stats->ranked + t * n, p->stats->ranks + t * n, n};
        memset(m.tree, 0, (size_t)(n + 1) * sizeof *m.tree);
        for (int64_t i = p->n_present; with_missing && i < n; i++) insert(&m, p->items[i].position);
        for (int64_t step = 0; step <= p->n_present; step++) {
            int64_t place = left ? step : p->n_present - step;
            if (step) insert(&m, p->items[left ? place - 1 : place].position);
            if (step % 256 == 0) TRY(check_in(w, 32 * 256));
            if (!p->wanted[place]) continue;
            costs[place] += cost_about_median(&m);
            if (p->medians_at) costs[p->medians_at + place] = median_of(&m);
        }
    }
    return FS_OK;
}

/* `costs` has the left and the right costs with missing on the right, then with it on the left. */
static fs_status find_all_costs(worker *w, const column_pass *p, double *const costs[4]) {
    for (int i = 0; i < (w->sweep.has_missing ? 4 : 2); i++)
        TRY(find_costs(w, p, i % 2 == 0, i == 1 || i == 2, costs[i]));
    return FS_OK;
}

/* The most that any cut from `start` to `end` gains, with missing on one side. */
static double gain_between(const worker *w, double *const costs[4], int64_t start, int64_t end,
                           bool missing_left) {
    if (missing_left && !w->sweep.has_missing) return 0;
    return w->query->stats->cost - costs[2 * missing_left][start] -
           costs[2 * missing_left + 1][end];
}

static bool is_cut(const column_pass *p, int64_t place) {
    return place > 0 && place < p->n_present && p->items[place - 1].key != p->items[place].key;
}

/* Sweeps the wanted cuts. A scouting sweep only raises `reached`. */
static void sweep_wanted(worker *w, const column_pass *p, double *const costs[4], bool scout) {
    sweep *s = &w->sweep;
    for (int64_t place = 1; place <= p->n_present; place++) {
        add_row(p->stats, s->left, p->items[place - 1].position, 1);
        if (!p->wanted[place]) continue;
        s->given[1].gain = 0;
        for (int way = 0; way <= s->has_missing; way++)
            s->given[way] = (median_cut){gain_between(w, costs, place, place, way),
                                         costs[2 * way][p->medians_at + place],
                                         costs[2 * way + 1][p->medians_at + place]};
        if (place == p->n_present) {
            if (!scout) sweep_judge_present(w);
        } else if (scout) {
            verdict v;
            s->judged = s->given[0];
            double gain = sweep_score(w, s->left, &v);
            if (v.allowed) s->reached = MAX(s->reached, gain);
        } else if (w->query->visit || MAX(MAX(s->given[0].gain, s->given[1].gain), 0) >=
                                          least_useful_gain(p->stats, s->reached)) {
            sweep_judge(w, p->items[place - 1].key, p->items[place].key);
        }
    }
}

/* Narrows `wanted` from a few cuts to all in the stretches that may win. Tells if there are any. */
static bool want_stretches(const worker *w, const column_pass *p, double *const costs[4]) {
    double floor = least_useful_gain(p->stats, w->sweep.reached);
    bool any = false;
    for (int64_t start = 0, end = 1; end <= p->n_present; end++) {
        if (!p->wanted[end]) continue;
        bool open = MAX(gain_between(w, costs, start, end, false),
                        gain_between(w, costs, start, end, true)) >= floor;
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
    double *const costs[4] = {room, room + n, room + 2 * n, room + 3 * n};
    column_pass p = {stats,
                     items,
                     n_present,
                     (partial *)(room + 4 * n),
                     w->sweep.direction ? 7 * n : 0,
                     (bool *)(room + 6 * n)};
    bool pruning = n > MIN_PRUNED_ROWS && !w->query->visit && w->query->route != FS_SORT_ROUTE;
    for (int64_t place = 0, last = 0; place <= n_present; place++) {
        p.wanted[place] = !place || place == n_present ||
                          (is_cut(&p, place) && (!pruning || place - last >= STRETCH));
        if (p.wanted[place]) last = place;
    }
    TRY(find_all_costs(w, &p, costs));
    if (pruning) {
        sweep_wanted(w, &p, costs, true);
        if (!want_stretches(w, &p, costs)) return FS_OK;
        memset(w->sweep.left, 0, (size_t)stats->n_slots * sizeof *w->sweep.left);
        TRY(find_all_costs(w, &p, costs));
    }
    sweep_wanted(w, &p, costs, false);
    return FS_OK;
}

fs_status give_median_gain(worker *w, const item *items, int64_t n_present, cut c) {
    const statistics *stats = w->query->stats;
    int64_t n = stats->rows.count;
    bool *is_left = RESERVE(w->scratch.counts, bool, n);
    if (!is_left) return FS_NO_MEMORY;
    for (int64_t i = 0; i < n; i++)
        is_left[items[i].position] = i < n_present ? items[i].key <= c.drawn : c.missing_left;
    double gain = stats->cost, medians[2] = {0, 0}, uppers[2] = {0, 0};
    for (const ranked_target *rows = stats->ranked; rows < stats->ranked + stats->n_terms * n;
         rows += n) {
        double weights[2] = {0, 0}, passed[2] = {0, 0};
        for (int64_t i = 0; i < n; i++) weights[is_left[rows[i].position]] += rows[i].weight;
        for (int64_t i = 0; i < n; i++) {
            bool side = is_left[rows[i].position];
            if (2 * passed[side] < weights[side] * (1 - EVEN_SLACK))
                medians[side] = rows[i].distance;
            if (2 * passed[side] < weights[side] * (1 + EVEN_SLACK))
                uppers[side] = rows[i].distance;
            passed[side] += rows[i].weight;
        }
        for (int64_t i = 0; i < n; i++)
            gain -= rows[i].weight * fabs(rows[i].distance - medians[is_left[rows[i].position]]);
    }
    w->sweep.given[c.missing_left] =
        (median_cut){gain, (medians[1] + uppers[1]) / 2, (medians[0] + uppers[0]) / 2};
    return FS_OK;
}
