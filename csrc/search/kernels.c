/* One instruction set's table of functions. */
#include "search/kernels.h"

#include "criteria/table.h"
#include "search/read/divide.h"
#include "targets/measure.h"

static fs_status search(worker *w, int32_t first, int32_t count) {
    switch (w->query->route) {
    case FS_PAIR_ROUTE: return search_pairs(w, first, count);
    case FS_NETWORK_ROUTE: return search_network(w, first, count);
    case FS_STRIP_ROUTE: return search_ranks(w, first, count);
    case FS_BUCKET_ROUTE: return search_blocks(w, first, count);
    case FS_TARGETS_ROUTE: return search_targets(w, first, count);
    case FS_RANDOM_ROUTE: return search_randomly(w, first, count);
    case FS_SPARSE_ROUTE: return search_sparse(w, first, count);
    case FS_BOOSTING_ROUTE: return search_binned(w, first, count);
    default:
        for (int32_t i = 0; i < count && !is_settled(w); i++) TRY(sweep_column(w, first + i));
        return FS_OK;
    }
}

static int64_t divide_ranks(const ranked_column *column, int32_t last, bool missing_left,
                            uint32_t *rows, int64_t n_rows, uint32_t *spare) {
    const int32_t also = missing_left ? column->n_values : -1;
    int64_t n_left;
    WITH_WIDTH(column->width,
               n_left = divide_by_codes((code_rule){column->ranks, width, last + 1, also}, rows,
                                        n_rows, rows, spare));
    memcpy(rows + n_left, spare, (size_t)(n_rows - n_left) * sizeof *rows);
    return n_left;
}

static int64_t divide_sides(const uint8_t *goes_right, uint32_t *rows, int64_t n_rows,
                            uint32_t *spare) {
    const int64_t n_left = divide_by_codes(
        (code_rule){goes_right, 1, 1, -1, .is_by_position = true}, rows, n_rows, rows, spare);
    memcpy(rows + n_left, spare, (size_t)(n_rows - n_left) * sizeof *rows);
    return n_left;
}

static void rescale_bins(void *given, const void *taken, int64_t n_bins,
                         const four_shifts *shifts) {
    const four_sums sign = {0, 0, UINT64_MAX, 0}, *from = taken; /* the third sum is negative */
    four_sums bits, *bins = given;
    memcpy(&bits, shifts, sizeof bits);
    for (int64_t b = 0; b < n_bins; b++)
        if (from)
            bins[b] -= ((((from[b] ^ sign) - sign) >> bits) ^ sign) - sign;
        else
            bins[b] <<= bits;
}

#define CRITERION_ENTRY(code, name, ...) [code] = &name,
static const criterion *const criteria[] = {EACH_CRITERION(CRITERION_ENTRY, )};

const kernels WITH_ISA(fs_kernels, FS_ISA) = {criteria,       sizeof criteria / sizeof *criteria,
                                              measure,        search,
                                              are_rows_below, count_ranks,
                                              rescale_bins,   divide_ranks,
                                              divide_sides,   &binned_rows};
