/* The code that gains from vector instructions. The build compiles this file once per instruction
 * set, with FS_ISA_<name> defined and FS_KERNELS as the name of its table. */
#include "buckets.h"
#include "divide.h"
#include "measure.h"
#include "network.h"
#include "random_cuts.h"
#include "random_strips.h"
#include "sparse.h"
#include "strips.h"

static fs_status search(worker *w, int32_t first, int32_t count) {
    switch (choose_route(w->query)) {
    case NETWORK_ROUTE: return search_network(w, first, count);
    case BUCKET_ROUTE: return search_buckets(w, first, count);
    case STRIP_ROUTE: return search_strips(w, first, count);
    case RANDOM_ROUTE: return search_randomly(w, first, count);
    case RANDOM_STRIP_ROUTE: return search_random_strips(w, first, count);
    case SPARSE_ROUTE: return search_sparse(w);
    default:
        for (int32_t i = 0; i < count && !is_settled(w); i++) TRY(sweep_column(w, first + i));
        return FS_OK;
    }
}

const kernels FS_KERNELS = {measure, search, are_rows_below, divide_floats};
