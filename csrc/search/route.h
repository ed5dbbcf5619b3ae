/* Choosing how a node's columns reach the sweep. Every route gives the same bits. */
#pragma once

#include "search/node.h"

enum {
    MAX_PAIRED_ROWS = 32, /* the most that each of these two routes can take */
    MAX_PAIRED_WORDS = 8,
    MAX_NETWORK_ROWS = 1024,
    MAX_BIN_SLOTS = 4096 /* past this, a table of a few bins no longer fits any cache */
};

/* Whether every sum of the node fits a byte. */
static inline bool has_byte_sums(const statistics *stats) {
    return stats->classes && stats->whole && stats->weight < 256 && stats->n_labels == 1;
}

static inline bool can_pair(const query *q) {
    const statistics *stats = q->stats;
    return q->table->ranked && stats->rows.count <= MAX_PAIRED_ROWS &&
           stats->limb_size <= (has_byte_sums(stats) ? 4 : 1) * MAX_PAIRED_WORDS;
}

/* A tag of the network holds a rank and a row's number in 31 bits. */
static inline bool can_use_network(const query *q) {
    const int64_t n = q->stats->rows.count;
    return n <= MAX_NETWORK_ROWS && q->stats->n_labels == 1 &&
           (!q->table->ranked || q->table->n_rows * n < 1 << 29);
}

/* Whether subtraction would repay keeping a histogram of the whole table for so many rows. */
static inline bool keeps_histogram(const fs_table *table, const statistics *stats, int64_t n_rows) {
    return table->ranked && ((stats->classes && stats->whole) || stats->is_exact) && n_rows > 48 &&
           stats->n_slots <= MAX_BIN_SLOTS &&
           table->n_bins * stats->n_slots <= 3 * n_rows * table->n_columns;
}

static inline bool can_sweep_targets(const query *q) {
    return q->stats->is_isotropic &&
           (q->stats->classes ? q->stats->n_labels : q->stats->n_dims) > 1;
}

/* Its error grows with the rows, and its cost with the dimensions rather than the targets. */
static inline bool suits_targets(const statistics *stats) {
    return stats->n_addends >= 12 && stats->n_dims <= 8 * stats->n_addends &&
           stats->rows.count <= 2048 * stats->n_addends;
}

static inline fs_route route_for_ranks(const query *q) {
    const int64_t n = q->stats->rows.count;
    const int32_t n_features = q->n_features;
    /* The network is full only with many columns, and few values are counted sooner than sorted. */
    if (can_pair(q) && (n_features <= 4 || n <= (n_features <= 16 ? 8 : 2))) return FS_PAIR_ROUTE;
    if (can_use_network(q) && n_features > 4 && n <= 128 &&
        (n <= 40 || n * q->table->n_columns <= q->table->n_bins))
        return FS_NETWORK_ROUTE;
    return FS_STRIP_ROUTE;
}

static inline fs_route choose_route(const query *q) {
    const statistics *stats = q->stats;
    const int64_t n = stats->rows.count;
    const fs_route forced = q->forced;
    if (stats->is_boosted) return FS_BOOSTING_ROUTE;
    if (is_sparse(q->table)) return FS_SPARSE_ROUTE;
    if (forced == FS_SORT_ROUTE || stats->ranked) return FS_SORT_ROUTE;
    if (q->random) return FS_RANDOM_ROUTE;
    if (can_sweep_targets(q) && (forced ? forced == FS_TARGETS_ROUTE : suits_targets(stats)))
        return FS_TARGETS_ROUTE;
    if (!stats->screened || stats->n_slots > MAX_BIN_SLOTS) return FS_SORT_ROUTE;
    if (stats->criterion->is_opaque) { /* bounding a bin takes a call for each of its corners */
        if (!forced && n < 32 << stats->n_dims) return FS_SORT_ROUTE;
        return q->table->ranked && forced != FS_BUCKET_ROUTE ? FS_STRIP_ROUTE : FS_BUCKET_ROUTE;
    }
    if (forced == FS_BUCKET_ROUTE || (forced == FS_STRIP_ROUTE && q->table->ranked) ||
        (forced == FS_PAIR_ROUTE && can_pair(q)) ||
        (forced == FS_NETWORK_ROUTE && can_use_network(q)))
        return forced;
    const bool has_many_slots = stats->n_slots > 256 && n < 16 * stats->n_slots;
    if (q->table->ranked && !has_many_slots) return route_for_ranks(q);
    if (n <= 2 && !q->each) return FS_SORT_ROUTE; /* the first column that parts them wins */
    /* Where each column wants its own best, every one would have bins to fetch. */
    if (n <= (q->each && stats->n_slots <= 4 ? 640 : 192) && can_use_network(q))
        return FS_NETWORK_ROUTE;
    return has_many_slots ? FS_SORT_ROUTE : FS_BUCKET_ROUTE;
}
