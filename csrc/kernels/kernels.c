/* The code that gains from vector instructions. The build compiles this file once per instruction
 * set, with FS_ISA_<name> defined and FS_KERNELS as the name of its table. */
#include "buckets.h"
#include "divide.h"
#include "measure.h"
#include "network.h"
#include "random_cuts.h"
#include "sparse.h"
#include "strips.h"

static fs_status search(worker *w, int32_t first, int32_t count) {
    if (is_sparse(w->query->table)) return search_sparse(w);
    const query *q = w->query;
    if (q->random && q->route != FS_SORT_ROUTE && !q->stats->ranked &&
        q->stats->n_slots <= MAX_BUCKET_SLOTS)
        return search_randomly(w, first, count);
    switch (choose_route(w->query)) {
    case FS_NETWORK_ROUTE: return search_network(w, first, count);
    case FS_BUCKET_ROUTE: return search_buckets(w, first, count);
    case FS_STRIP_ROUTE: return search_strips(w, first, count);
    default:
        for (int32_t i = 0; i < count && !is_settled(w); i++) TRY(sweep_column(w, first + i));
        return FS_OK;
    }
}

const kernels FS_KERNELS = {measure, search, are_rows_below, divide_floats};
