#include "search/heritage.h"

#include <stdlib.h>

#include "search/route.h"

void fs_heritage_free(fs_node *node, fs_heritage *heritage) {
    if (!heritage) return;
    heritage->next = node->spare_heritage;
    node->spare_heritage = heritage;
}

fs_status start_heritage(fs_node *node, const fs_table *table, int64_t n_rows) {
    fs_heritage *own = node->spare_heritage ? node->spare_heritage : calloc(1, sizeof *own);
    if (!own) return FS_NO_MEMORY;
    node->spare_heritage = own->next;
    node->known = own;
    own->table = table;
    own->n_rows = n_rows;
    own->histogram_of = NO_HISTOGRAM;
    return FS_OK;
}

void free_heritages(fs_node *node) {
    fs_heritage_free(node, node->known);
    for (fs_heritage *h; (h = node->spare_heritage); free(h)) {
        node->spare_heritage = h->next;
        buffer_free(&h->histogram);
        buffer_free(&h->labels);
    }
}

typedef struct {
    fs_node *node;
    int32_t n_shares;
    const counting *what;
    char *histogram;
} counting_job;

static void count_share(void *argument, int32_t index) {
    const counting_job *job = argument;
    worker *w = &job->node->workers[index];
    const int32_t first = (int32_t)share_start(w->query->n_features, index, job->n_shares);
    const int32_t end = (int32_t)share_start(w->query->n_features, index + 1, job->n_shares);
    w->status = job->node->kernels->count(w, first, end - first, job->what, job->histogram);
}

static fs_status count_table(fs_node *node, const query *q, counting what, char *histogram) {
    counting_job job = {node, 0, &what, histogram};
    TRY(prepare_workers(node, q, &job.n_shares));
    return run_workers(node->workers, job.n_shares, count_share, &job);
}

static fs_status remember_layout(fs_heritage *own, const measurement *m) {
    own->stats = m->stats;
    own->histogram_of = OWN_HISTOGRAM;
    if (!m->stats.classes) return FS_OK;
    int64_t *labels = RESERVE(own->labels, int64_t, m->stats.n_dims);
    if (labels) memcpy(labels, m->summary.labels, (size_t)m->stats.n_dims * sizeof *labels);
    return labels ? FS_OK : FS_NO_MEMORY;
}

static fs_status count_own(fs_node *node, const query *q) {
    const counting what = counting_for(q->stats, q->table->n_bins);
    /* A scan reads whole vectors, past the last bin. */
    char *histogram = RESERVE(node->known->histogram, char, what.layout.bytes + 4 * MOST_LANES);
    if (!histogram) return FS_NO_MEMORY;
    memset(histogram, 0, (size_t)what.layout.bytes);
    TRY(count_table(node, q, what, histogram));
    return remember_layout(node->known, &node->own);
}

fs_status offer_histogram(fs_node *node, query *q) {
    fs_heritage *own = node->known;
    if (!own->histogram_of && keeps_histogram(q->table, q->stats, q->stats->rows.count))
        TRY(count_own(node, q));
    if (own->histogram_of) q->histogram = own->histogram.data;
    return FS_OK;
}

/* Whether a child's histogram can be put on its parent's scale. For sums, `shifts` gets how many
 * more bits the child's slots have. */
static bool match_scales(const statistics *child, const statistics *parent, four_shifts *shifts) {
    if (child->weighted != parent->weighted || (!child->classes && !child->is_exact)) return false;
    if (child->classes) return child->weight_unit == parent->weight_unit;
    const int weights = exponent_of(parent->weight_unit / child->weight_unit);
    const int sums = exponent_of(parent->value_unit / child->value_unit);
    *shifts = (four_shifts){{weights, sums, sums, 0}};
    return (unsigned)(weights | sums) < 64;
}

/* For each of a child's slots, the parent's. A child may lack some of the parent's classes. */
static void match_slots(const measurement *child, const fs_heritage *parent, int32_t *slots) {
    const int64_t *labels = parent->labels.data;
    for (int32_t c = 0, at = 0; c < child->stats.n_dims; slots[c++] = at)
        while (at + 1 < parent->stats.n_dims && labels[at] != child->summary.labels[c]) at++;
    slots[child->stats.n_dims] = parent->stats.rows_slot;
}

static void subtract_planes(const fs_heritage *own, fs_heritage *parent, const int32_t *slots) {
    const int64_t plane = layout_for(&own->stats, own->table->n_bins).slot_step;
    for (int32_t s = 0; s < own->stats.n_slots; s++) {
        const uint32_t *restrict from = (uint32_t *)own->histogram.data + s * plane;
        uint32_t *restrict to = (uint32_t *)parent->histogram.data + slots[s] * plane;
        for (int64_t i = 0; i < plane; i++) to[i] -= from[i];
    }
}

/* Takes the node's rows out of the parent's histogram one by one, which suits a few rows. */
static fs_status subtract_rows(fs_node *node, const query *q, fs_heritage *parent,
                               const int32_t *slots) {
    const statistics *stats = q->stats;
    counting what = counting_for(&parent->stats, q->table->n_bins);
    int32_t *matched = RESERVE(node->scratch.divided_rows, int32_t, stats->rows.count);
    if (!matched) return FS_NO_MEMORY;
    for (int32_t t = 0; t < parent->stats.n_addends; t++) {
        const bool is_label = t < stats->n_labels;
        addend own = {.base = parent->stats.rows_slot};
        for (int64_t i = 0; is_label && i < stats->rows.count; i++)
            matched[i] = slots[stats->addends[t].slots[i]];
        if (is_label) own = (addend){matched, stats->addends[t].amounts};
        what.addends = &own;
        what.n_addends = 1;
        what.factor = is_label ? -(int32_t)(stats->weight_unit / parent->stats.weight_unit) : -1;
        TRY(count_table(node, q, what, parent->histogram.data));
    }
    return FS_OK;
}

/* The node is set to the smaller side. What is left of the parent's histogram is the larger's. */
static fs_status subtract_side(fs_node *node, fs_heritage *parent, const fs_host *executor) {
    query q;
    fs_search search = {sizeof search, .host = executor ? *executor : (fs_host){0}};
    TRY(restore_node(node));
    TRY(start_query(node, parent->table, &search, false, &q));
    four_shifts shifts;
    const bool is_matched = match_scales(q.stats, &parent->stats, &shifts);
    if (q.stats->classes) {
        int32_t *slots = RESERVE(node->scratch.sibling, int32_t, q.stats->n_dims + 1);
        if (!slots) return FS_NO_MEMORY;
        match_slots(&node->own, parent, slots);
        if (!q.stats->pure && is_matched) TRY(offer_histogram(node, &q));
        if (q.histogram)
            subtract_planes(node->known, parent, slots);
        else
            TRY(subtract_rows(node, &q, parent, slots));
    } else if (is_matched) {
        TRY(count_own(node, &q));
        node->kernels->rescale_bins(parent->histogram.data, node->known->histogram.data,
                                    parent->table->n_bins, &shifts);
    } else {
        return FS_OK;
    }
    parent->n_rows -= node->n_given_rows;
    parent->histogram_of = REMAINDER;
    return FS_OK;
}

static fs_status take_remainder(fs_node *node, fs_heritage *parent) {
    const statistics *stats = &node->own.stats;
    fs_heritage *own = node->known;
    four_shifts shifts;
    if (stats->pure || !match_scales(stats, &parent->stats, &shifts)) return FS_OK;
    int32_t *slots = RESERVE(node->scratch.sibling, int32_t, stats->n_dims + 1);
    if (!slots) return FS_NO_MEMORY;
    const buffer taken = parent->histogram;
    parent->histogram = own->histogram;
    own->histogram = taken;
    if (stats->classes)
        match_slots(&node->own, parent, slots);
    else
        node->kernels->rescale_bins(taken.data, NULL, own->table->n_bins, &shifts);
    const size_t plane = 4 * (size_t)layout_for(stats, own->table->n_bins).slot_step;
    for (int32_t s = 0; stats->classes && s < stats->n_slots; s++)
        if (slots[s] != s)
            memcpy((char *)taken.data + (size_t)s * plane,
                   (char *)taken.data + (size_t)slots[s] * plane, plane);
    return remember_layout(own, &node->own);
}

static fs_status inherit_histogram(fs_node *node, fs_heritage *parent, const fs_host *executor) {
    const int64_t n = node->n_given_rows, n_others = parent->n_rows - n;
    const bool is_remainder = parent->histogram_of == REMAINDER;
    parent->histogram_of = NO_HISTOGRAM;
    if (is_remainder && !n_others) return take_remainder(node, parent);
    if (!is_remainder && n <= n_others && keeps_histogram(parent->table, &parent->stats, n_others))
        return subtract_side(node, parent, executor);
    return FS_OK;
}

fs_status fs_node_set_branch(fs_node *node, const fs_objective *objective, const fs_table *table,
                             const uint32_t *rows, int64_t n_rows, fs_heritage *parent,
                             const fs_host *host, fs_summary *summary) {
    if (!table || !rows) return FS_BAD_ARGUMENT;
    if (parent && parent->table != table) return FS_WRONG_TABLE;
    TRY(fs_node_set_with(node, objective, rows, n_rows, host, summary));
    node->own.stats.executor = NULL; /* it is lent for this call alone */
    TRY(start_heritage(node, table, n_rows));
    fs_heritage *own = node->known;
    own->constant[0] = parent ? parent->constant[0] : 0;
    for (int32_t i = 1; 64 * i < MIN(table->n_columns, MOST_TRACKED_COLUMNS); i++)
        own->constant[i] = parent ? parent->constant[i] : 0;
    return parent && parent->histogram_of ? inherit_histogram(node, parent, host) : FS_OK;
}
