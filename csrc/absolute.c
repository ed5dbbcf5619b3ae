/* Absolute error. A median is not a sum, so this criterion has a pass of its own, which hands the
 * sweep its gains.
 *
 * A Fenwick tree over the targets' ranks gives the cost of each prefix of a sorted column, and of
 * each suffix, in O(log n). More rows never lower a cost, so the costs at a few cuts bound those
 * between them, and only the stretches that may win are asked about. */
#include "sweep.h"

enum { STRETCH = 16, MIN_PRUNED_ROWS = 128 };

typedef struct {
    double weight, sum;
} partial;

typedef struct {
    const statistics *stats;
    const item *items; /* the present rows in order, then the missing ones */
    int64_t n_present;
    partial *tree;
    bool *wanted; /* per number of items on the left: whether to find the cost of that cut */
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

static inline double cost_about_median(const median_tree *m) {
    partial below = {0, 0};
    int64_t rank = 0;
    for (int64_t step = (int64_t)1 << exponent_of((double)m->n); step; step /= 2) {
        if (rank + step >= m->n ||
            2 * (below.weight + m->tree[rank + step].weight) >= m->total.weight)
            continue;
        rank += step;
        below = (partial){below.weight + m->tree[rank].weight, below.sum + m->tree[rank].sum};
    }
    return m->ranked[rank].distance * (2 * below.weight - m->total.weight) +
           (m->total.sum - 2 * below.sum);
}

/* Writes the cost of one side of each wanted cut. */
static void find_costs(const column_pass *p, bool left, bool with_missing, double *costs) {
    int64_t n = p->stats->rows.count;
    memset(costs, 0, (size_t)(p->n_present + 1) * sizeof *costs);
    for (int32_t t = 0; t < p->stats->n_terms; t++) {
        median_tree m = {p->tree, {0, 0}, p->stats->ranked + t * n, p->stats->ranks + t * n, n};
        memset(m.tree, 0, (size_t)(n + 1) * sizeof *m.tree);
        for (int64_t i = p->n_present; with_missing && i < n; i++) insert(&m, p->items[i].position);
        for (int64_t step = 0; step <= p->n_present; step++) {
            int64_t place = left ? step : p->n_present - step;
            if (step) insert(&m, p->items[left ? place - 1 : place].position);
            if (p->wanted[place]) costs[place] += cost_about_median(&m);
        }
    }
}

/* `costs` has the left and the right costs with missing on the right, then with it on the left. */
static fs_status find_all_costs(worker *w, const column_pass *p, double *const costs[4]) {
    for (int i = 0; i < (w->sweep.has_missing ? 4 : 2); i++) {
        find_costs(p, i % 2 == 0, i == 1 || i == 2, costs[i]);
        TRY(check_in(w, 32 * p->stats->rows.count * p->stats->n_terms));
    }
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
        for (int way = 0; way < 2; way++)
            s->given_gains[way] = gain_between(w, costs, place, place, way);
        if (place == p->n_present) {
            if (!scout) sweep_judge_present(w);
        } else if (scout) {
            verdict v;
            s->given_gain = s->given_gains[0];
            double gain = sweep_score(w, s->left, &v);
            if (v.allowed) s->reached = MAX(s->reached, gain);
        } else if (w->query->visit || MAX(MAX(s->given_gains[0], s->given_gains[1]), 0) >=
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
    double *room = RESERVE(w->scratch.counts, double, 7 * n);
    if (!room) return FS_NO_MEMORY;
    double *const costs[4] = {room, room + n, room + 2 * n, room + 3 * n};
    column_pass p = {stats, items, n_present, (partial *)(room + 4 * n), (bool *)(room + 6 * n)};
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
    double gain = stats->cost;
    for (const ranked_target *rows = stats->ranked; rows < stats->ranked + stats->n_terms * n;
         rows += n) {
        double weights[2] = {0, 0}, passed[2] = {0, 0}, medians[2] = {0, 0};
        for (int64_t i = 0; i < n; i++) weights[is_left[rows[i].position]] += rows[i].weight;
        for (int64_t i = 0; i < n; i++) {
            bool side = is_left[rows[i].position];
            if (2 * passed[side] < weights[side]) medians[side] = rows[i].distance;
            passed[side] += rows[i].weight;
        }
        for (int64_t i = 0; i < n; i++)
            gain -= rows[i].weight * fabs(rows[i].distance - medians[is_left[rows[i].position]]);
    }
    w->sweep.given_gains[c.missing_left] = gain;
    return FS_OK;
}
