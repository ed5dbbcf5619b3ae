/* The code that gains from vector instructions. The build compiles this file once per instruction
 * set, with FS_ISA_<name> defined and FS_KERNELS as the name of its table. */
#include "search/histogram/histogram.h"
#include "search/histogram/slices.h"
#include "search/random/blocks.h"
#include "search/random/slices.h"
#include "search/small/network.h"
#include "search/sparse.h"
#include "table/divide.h"
#include "targets/measure.h"

static fs_status search(worker *w, int32_t first, int32_t count) {
    switch (choose_route(w->query)) {
    case NETWORK_ROUTE: return search_network(w, first, count);
    case BIN_ROUTE: return search_bins(w, first, count);
    case SLICE_ROUTE: return search_slices(w, first, count);
    case RANDOM_ROUTE: return search_randomly(w, first, count);
    case RANDOM_SLICE_ROUTE: return search_random_slices(w, first, count);
    case SPARSE_ROUTE: return search_sparse(w);
    default:
        for (int32_t i = 0; i < count && !is_settled(w); i++) TRY(sweep_column(w, first + i));
        return FS_OK;
    }
}

#define CRITERION_ENTRY(code, name, ...) [code] = &name,
static const criterion *const criteria[] = {EACH_CRITERION(CRITERION_ENTRY, )};

const kernels FS_KERNELS = {
    criteria, sizeof criteria / sizeof *criteria, measure, search, are_rows_below, divide_floats};
