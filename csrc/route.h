/* Choosing how a node's columns reach the sweep. Every route gives the same bits. */
#ifndef FS_ROUTE_H
#define FS_ROUTE_H

#include "node.h"

enum {
    MAX_NETWORK_ROWS = 1024, /* the most that the network route can take */
    MAX_STRIP_SLOTS = 256,
    MAX_BUCKET_SLOTS = 4096 /* past this, a table of a few buckets no longer fits any cache */
};

static inline bool can_use_strips(const query *q) {
    return q->stats->classes && q->stats->whole && !q->table->has_wide &&
           q->stats->n_slots <= MAX_STRIP_SLOTS;
}

static inline bool suits_strips(const query *q) {
    int64_t n = q->stats->rows.count;
    if (!can_use_strips(q)) return false;
    if (q->route) return q->route == FS_STRIP_ROUTE;
    /* Full panels win in nodes that the network can sort, or that repay planning buckets. The other
     * two limits are on memory. */
    return q->scattered         ? n <= 1 << 21
           : q->n_features <= 4 ? n <= 1 << 16
                                : q->stats->rows.list && n > 128 && n <= 1024;
}

static inline fs_route choose_route(const query *q) {
    const statistics *stats = q->stats;
    int64_t n = stats->rows.count;
    if (q->route == FS_SORT_ROUTE || q->random || !is_screened(stats) || is_sparse(q->table) ||
        stats->n_slots > MAX_BUCKET_SLOTS)
        return FS_SORT_ROUTE;
    if (suits_strips(q)) return FS_STRIP_ROUTE;
    if (q->route == FS_BUCKET_ROUTE) return FS_BUCKET_ROUTE;
    if (n <= MAX_NETWORK_ROWS && q->route == FS_NETWORK_ROUTE) return FS_NETWORK_ROUTE;
    /* In so small a node, one of the first columns nearly always leaves both children pure. */
    if (n <= 2 && !q->each) return FS_SORT_ROUTE;
    if (n <= 192) return FS_NETWORK_ROUTE;
    return stats->n_slots > 256 && n < 16 * stats->n_slots ? FS_SORT_ROUTE : FS_BUCKET_ROUTE;
}

#endif
