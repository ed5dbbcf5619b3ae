/* Choosing how a node's columns reach the sweep. Every route gives the same bits. */
#pragma once

#include "search/node.h"

enum {
    MAX_NETWORK_ROWS = 1024, /* the most that the network route can take */
    MAX_SLICE_SLOTS = 256,
    MAX_BIN_SLOTS = 4096 /* past this, a table of a few bins no longer fits any cache */
};

static inline bool can_use_slices(const query *q) {
    return q->stats->classes && q->stats->whole && !q->table->has_wide &&
           q->stats->n_slots <= MAX_SLICE_SLOTS;
}

static inline bool suits_slices(const query *q) {
    int64_t n = q->stats->rows.count;
    if (!can_use_slices(q)) return false;
    if (q->route) return q->route == FS_STRIP_ROUTE;
    /* Full blocks win in nodes that the network can sort, or that repay planning bins. The other
     * two limits are on memory. */
    return q->scattered         ? n <= 1 << 21
           : q->n_features <= 4 ? n <= 1 << 16
                                : q->stats->rows.list && n > 128 && n <= 1024;
}

typedef enum {
    SORT_ROUTE,
    NETWORK_ROUTE,
    BIN_ROUTE,
    SLICE_ROUTE,
    RANDOM_ROUTE,
    RANDOM_SLICE_ROUTE,
    SPARSE_ROUTE
} route;

static inline route choose_route(const query *q) {
    const statistics *stats = q->stats;
    const int64_t n = stats->rows.count;
    const bool is_pair =
        n <= 2 && !q->each && !q->route; /* the first column that parts them wins */
    if (is_sparse(q->table)) return SPARSE_ROUTE;
    if (q->route == FS_SORT_ROUTE || stats->ranked || stats->n_slots > MAX_BIN_SLOTS)
        return SORT_ROUTE;
    if (q->random && is_pair) return SORT_ROUTE;
    if (q->random) return suits_slices(q) ? RANDOM_SLICE_ROUTE : RANDOM_ROUTE;
    if (!stats->screened) return SORT_ROUTE;
    if (suits_slices(q)) return SLICE_ROUTE;
    if (is_pair) return SORT_ROUTE;
    if (q->route == FS_BUCKET_ROUTE) return BIN_ROUTE;
    if (n <= (q->route == FS_NETWORK_ROUTE ? MAX_NETWORK_ROWS : 192)) return NETWORK_ROUTE;
    return stats->n_slots > 256 && n < 16 * stats->n_slots ? SORT_ROUTE : BIN_ROUTE;
}
