/* How a histogram of ranks lies in memory, and what is added to it.
 *
 * Classes with whole weights have a *plane* of int32 counts per slot. All other statistics have
 * their int64 slots side by side in each bin, padded to whole fours. */
#pragma once

#include "targets/statistics.h"

typedef struct {
    bool planes;
    int64_t slot_step, bin_step; /* in entries */
    int64_t bytes;
} bin_layout;

/* Some rows' addends, and where they go. */
typedef struct {
    bin_layout layout;
    const addend *addends;
    int32_t n_addends;
    const statistics *one_target; /* if the addends are just one target's and the weights' */
    int32_t factor;               /* for planes: -1 subtracts the rows */
} counting;

static inline bin_layout layout_for(const statistics *stats, int64_t n_bins) {
    const int64_t n_slots = stats->n_slots, width = (n_slots + 3) / 4 * 4;
    if (!stats->classes || !stats->whole) return (bin_layout){false, 1, width, 8 * width * n_bins};
    const int64_t plane = n_bins < 256 ? n_bins : n_bins | 16; /* so planes share no cache set */
    return (bin_layout){true, plane, 1, 4 * plane * n_slots};
}

static inline counting counting_for(const statistics *stats, int64_t n_bins) {
    return (counting){layout_for(stats, n_bins), stats->addends, stats->n_addends,
                      !stats->classes && stats->n_sums == 1 ? stats : NULL, 1};
}

static inline int64_t bin_offset(bin_layout layout, int64_t bin) {
    return bin * layout.bin_step * (layout.planes ? 4 : 8);
}
