/* The code that gains from vector instructions. The build compiles its files once per instruction
 * set, with FS_ISA_<name> defined and FS_ISA as that name, which ends each of these symbols. */
#pragma once

#include "base/per_isa.h"
#include "search/sweep.h"

#define binned_rows WITH_ISA(binned_rows, FS_ISA)
#define search_binned WITH_ISA(search_binned, FS_ISA)
#define search_blocks WITH_ISA(search_blocks, FS_ISA)
#define search_network WITH_ISA(search_network, FS_ISA)
#define search_pairs WITH_ISA(search_pairs, FS_ISA)
#define search_randomly WITH_ISA(search_randomly, FS_ISA)
#define search_ranks WITH_ISA(search_ranks, FS_ISA)
#define search_sparse WITH_ISA(search_sparse, FS_ISA)
#define search_targets WITH_ISA(search_targets, FS_ISA)
#define sweep_unsorted WITH_ISA(sweep_unsorted, FS_ISA)
#define count_ranks WITH_ISA(count_ranks, FS_ISA)
#define sweep_screened_rows WITH_ISA(sweep_screened_rows, FS_ISA)

/* Each sweeps the features at `count` positions from `first` on. */
typedef fs_status route(worker *w, int32_t first, int32_t count);
route search_binned, search_blocks, search_network, search_pairs, search_randomly, search_ranks,
    search_sparse, search_targets;

extern const binned_kernels binned_rows;

fs_status count_ranks(worker *w, int32_t first, int32_t count, const counting *what,
                      char *histogram);

/* Does what `sweep_rows` does. `context` is a screen of the whole node. */
fs_status sweep_screened_rows(worker *w, const void *context, const item *items, int64_t n);

/* The same for rows in any order, with room for as many `spare`. Many rows of close keys are
 * counted into finer bins, and not sorted. */
fs_status sweep_unsorted(worker *w, const void *context, item *items, item *spare, int64_t n);
