/* Going through a dense table's numeric columns on all threads, each as a contiguous copy. */
#pragma once

#include "table/ranks.h"
#include "table/table.h"

typedef fs_status (*column_step)(void *context, int32_t feature, const fs_column *copy,
                                 ranking_room *room);

fs_status for_each_column(const fs_table *table, const fs_host *executor, column_step step,
                          void *context);

/* Groups ranks into at most `most` bins, and turns each rank's count into its bin. The bins are
 * evenly spaced in the arcsine of the rows' share, because a few rows change a gain most near
 * either end. A value that would overfill a bin starts the next one, so a common value has a bin to
 * itself. The bins are numbered from `first` on, and the number after the last is returned. */
static inline int32_t plan_bins(uint32_t *counts, int64_t n_values, double n_rows, int32_t first,
                                int32_t most) {
    int32_t n_bins = 0;
    double passed = 0, limit = -1;
    for (int64_t rank = 0; rank < n_values; rank++) {
        if (passed + counts[rank] > limit && n_bins < most) {
            const double angle = acos(1 - 2 * passed / n_rows);
            limit = n_rows * (1 - cos(angle + (acos(-1) - angle) / (most - n_bins++))) / 2;
        }
        passed += counts[rank];
        counts[rank] = (uint32_t)(first + n_bins - 1);
    }
    return first + n_bins;
}
