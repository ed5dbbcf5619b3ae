/* Absolute error. A median is not a sum, so this criterion has a pass of its own, which hands the
 * sweep its gains.
 *
 * A side gains what its rows save by taking their own median in place of the node's. Only the rows
 * between those two count, so outliers cost no digits. A side's rows are kept in a linked list by
 * target. As each row joins it, the median moves a step or so along the list. */
#include "search/sweep.h"

#define EVEN_SLACK 1e-13

typedef struct {
    int32_t before, after;
} link;

/* One side of a cut, for one target. Rows go by their ranks, and the list ends at -1 and at `n`. */
typedef struct {
    const ranked_target *rows;
    link *links;
    int32_t n, median; /* where the weight divides evenly, the upper of the two */
    double weight;
    double excess;  /* half the weight, less what lies before the median */
    double between; /* weight times distance, over the rows between the two medians */
    double peak;    /* of `between`, since it was last summed afresh */
    int64_t n_steps;
} median_list;

/* Once far rows have left the sum, their rounding errors would outweigh what remains. */
static double sum_between(const median_list *m) {
    const ranked_target *rows = m->rows;
    double sum = 0;
    for (int32_t r = m->median; r < m->n && rows[r].distance < 0; r = m->links[r].after)
        sum -= rows[r].weight * rows[r].distance;
    for (int32_t r = m->median; (r = m->links[r].before) >= 0 && rows[r].distance > 0;)
        sum += rows[r].weight * rows[r].distance;
    return sum;
}

/* Puts a row back in the list, and returns what the rows now gain. */
INLINE double insert(median_list *m, int32_t rank, double tie_scale) {
    const ranked_target *rows = m->rows, own = rows[rank];
    const int32_t is_before = rank < m->median;
    m->links[m->links[rank].before].after = m->links[m->links[rank].after].before = rank;
    m->weight += own.weight;
    m->excess += (0.5 - is_before) * own.weight;
    m->between += (is_before - (own.distance < 0)) * own.weight * own.distance;
    m->peak = MAX(m->between, m->peak);
    const double slack = EVEN_SLACK / 2 * m->weight;
    for (; m->excess < -slack && m->links[m->median].before >= 0; m->n_steps++) {
        const ranked_target *row = &rows[m->median = m->links[m->median].before];
        m->excess += row->weight;
        m->between -= row->weight * row->distance;
        m->peak = MAX(m->between, m->peak);
    }
    for (; m->excess >= rows[m->median].weight - slack && m->links[m->median].after < m->n;
         m->n_steps++) {
        m->excess -= rows[m->median].weight;
        m->between += rows[m->median].weight * rows[m->median].distance;
        m->median = m->links[m->median].after;
    }
    if (m->peak > 4 * MAX(m->between, tie_scale))
        m->peak = m->between = sum_between(&(median_list){rows, m->links, m->n, m->median});
    return 2 * (m->between + (m->excess > slack) * m->excess * rows[m->median].distance);
}

/* Midway between two values where the weight divides evenly. */
INLINE double median_of(const median_list *m) {
    const int32_t before = m->links[m->median].before;
    const bool is_even = m->excess <= EVEN_SLACK / 2 * m->weight && before >= 0;
    return m->rows[is_even ? before : m->median].distance / 2 + m->rows[m->median].distance / 2;
}

typedef struct {
    const item *items; /* the present rows in order, then the missing ones */
    int64_t n_present;
    link *links;
    int32_t *order;     /* room for the rows' ranks */
    int64_t medians_at; /* if they are needed: how far after each gain its median is kept */
} column_pass;

/* Adds one target's gain on one side of every cut, by the number of present rows on the left. */
static fs_status add_gains(worker *w, const column_pass *p, int32_t target, bool left,
                           bool with_missing, double *restrict gains) {
    const statistics *stats = w->query->stats;
    const int64_t n = stats->rows.count, n_present = p->n_present, medians_at = p->medians_at;
    const int64_t n_early = with_missing ? n - n_present : 0, n_joining = n_early + n_present;
    const uint32_t *ranks = stats->ranks + target * n;
    int32_t *restrict order = p->order;
    for (int64_t i = 0; i < n_present; i++)
        order[n_early + (left ? i : n_present - 1 - i)] = (int32_t)ranks[p->items[i].position];
    for (int64_t i = n_present; i < n; i++)
        order[with_missing ? i - n_present : i] = (int32_t)ranks[p->items[i].position];
    /* Rows that leave a list in one order still know their places when they return in reverse. */
    link *links = p->links + 1;
    for (int32_t r = 0; r < n; r++) links[r] = (link){r - 1, r + 1};
    for (int64_t i = n - 1; i >= 0; i--) {
        const link own = links[order[i]];
        links[own.before].after = own.after;
        links[own.after].before = own.before;
    }
    median_list m = {stats->ranked + target * n, links, (int32_t)n, order[0]};
    const double tie_scale = stats->tie_scale;
    for (int64_t i = 0; i < n_joining; i++) {
        const double gain = insert(&m, order[i], tie_scale);
        if (i + 1 < n_early) continue;
        const int64_t place = left ? i + 1 - n_early : n_joining - 1 - i;
        gains[place] += gain;
        if (medians_at) gains[medians_at + place] = median_of(&m);
        if (m.n_steps < 1 << 16) continue;
        TRY(count_work(w, 8 * m.n_steps));
        m.n_steps = 0;
    }
    return count_work(w, 16 * n);
}

fs_status sweep_medians(worker *w, const item *items, int64_t n_present) {
    const statistics *stats = w->query->stats;
    sweep *s = &w->sweep;
    const int64_t n = stats->rows.count + 2, n_sides = s->has_missing ? 4 : 2;
    const int64_t n_doubles = (s->direction ? 2 : 1) * n_sides * n;
    /* The left and the right gains with missing on the right, then with it on the left. */
    double *gains = RESERVE(w->scratch.counts, double, n_doubles + 2 * n);
    if (!gains) return FS_NO_MEMORY;
    memset(gains, 0, (size_t)n_doubles * sizeof *gains);
    link *links = (link *)(gains + n_doubles);
    const column_pass p = {items, n_present, links, (int32_t *)(links + n),
                           s->direction ? n_sides * n : 0};
    for (int32_t t = 0; t < stats->n_dims; t++)
        for (int i = 0; i < n_sides; i++)
            TRY(add_gains(w, &p, t, i % 2 == 0, i == 1 || i == 2, gains + i * n));
    double floor = least_useful_gain(stats, s->to_beat);
    for (int64_t place = 1, n_passed = 0, last = (n_sides - 2) * n; place <= n_present; place++) {
        const double *own = gains + place;
        if (MAX(MAX(own[0] + own[n], own[last] + own[last + n]), 0) < floor && !w->query->visit)
            continue;
        if (place < n_present && items[place - 1].key == items[place].key) continue;
        add_rows(stats, s->left, items + n_passed, place - n_passed);
        n_passed = place;
        for (int way = 0; way <= s->has_missing; way++, own += last)
            s->given[way] = (median_cut){own[0] + own[n], own[p.medians_at], own[p.medians_at + n]};
        if (place == n_present)
            evaluate_present(w);
        else
            evaluate_threshold(w, items[place - 1].key, items[place].key);
        floor = least_useful_gain(stats, s->to_beat);
    }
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
