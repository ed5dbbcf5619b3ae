/* Adding rows to the histograms of a few columns at once. */
#pragma once

#include "base/simd.h"
#include "search/histogram/layout.h"

enum { COUNTED_AT_ONCE = 4 }; /* more would spill registers, and fewer would wait on a common bin */

/* Row i of some `addends` goes to the bin `bins[k][rows[i]]` of `tables[k]`. */
typedef struct {
    const uint32_t *rows;
    int64_t n_rows;
    int n_columns;
    const uint8_t *bins[COUNTED_AT_ONCE];
    char *tables[COUNTED_AT_ONCE];
} count_queue;

#define FOR_QUEUED(k, n) _Pragma("GCC unroll 4") for (int k = 0; k < (n); k++)

/* Runs the statements for each row `i`, with `bin[k]` its bin in column k. Bins are read a row
 * ahead, since a load may have to wait until the places of all earlier stores are known. */
#define FOR_QUEUED_ROWS(q, n_columns, ...)                                                         \
    do {                                                                                           \
        int64_t bin[COUNTED_AT_ONCE], next_[COUNTED_AT_ONCE], last_ = q.n_rows - 1;                \
        FOR_QUEUED(k, n_columns) next_[k] = q.bins[k][q.rows[0]];                                  \
        for (int64_t i = 0, row_ = q.rows[last_ > 0]; i <= last_; i++) {                           \
            FOR_QUEUED(k, n_columns) bin[k] = next_[k], next_[k] = q.bins[k][row_];                \
            row_ = q.rows[MIN(i + 2, last_)];                                                      \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

INLINE void count_planes(count_queue q, int n_columns, addend a, int64_t plane, int32_t factor,
                         bool has_slots, bool has_amounts) {
    int64_t next_start = (has_slots ? a.slots[0] : a.base) * plane;
    FOR_QUEUED_ROWS(q, n_columns, {
        const int64_t start = next_start;
        if (has_slots) next_start = a.slots[MIN(i + 1, q.n_rows - 1)] * plane;
        const int32_t amount = has_amounts ? (int32_t)(a.amounts[i] >> 32) * factor : factor;
        FOR_QUEUED(k, n_columns)((int32_t *)q.tables[k])[start + bin[k]] += amount;
    });
}

/* One addition covers a limb's weight and its positive or negative sum. `fixed` has what every row
 * adds. */
INLINE void count_target(count_queue q, int n_columns, const int64_t *sums, const int64_t *weights,
                         bool has_weights, const four_sums *fixed, int64_t first,
                         int64_t bin_step) {
    typedef int64_t signed_sums __attribute__((vector_size(sizeof(four_sums))));
    typedef four_sums unaligned __attribute__((aligned(8)));
    const four_sums always = *fixed;
    FOR_QUEUED_ROWS(q, n_columns, {
        const signed_sums sum = sums[i] + (signed_sums){0};
        four_sums own = always | (four_sums)(sum & (((sum < 0) ^ (signed_sums){0, -1, 0, 0}) &
                                                    (signed_sums){0, -1, -1, 0}));
        if (has_weights) own |= (uint64_t)weights[i] & (four_sums){UINT64_MAX};
        FOR_QUEUED(k, n_columns) *
            (unaligned *)((int64_t *)q.tables[k] + first + bin[k] * bin_step) += own;
    });
}

INLINE void count_limbs(const count_queue *q, int n_columns, const counting *what) {
    const statistics *stats = what->one_target;
    const addend *sums = what->addends, *weights = sums + stats->n_limbs;
    four_sums fixed = {weights->amounts ? 0 : FIXED_ONE, 0, 0,
                       stats->rows_slot < 0 ? 0 : FIXED_ONE};
    if (stats->n_limbs == 1 && weights->amounts) {
        count_target(*q, n_columns, sums->amounts, weights->amounts, true, &fixed, 0, 4);
    } else if (stats->n_limbs == 1) {
        count_target(*q, n_columns, sums->amounts, NULL, false, &fixed, 0, 4);
    } else {
        for (int32_t limb = 0; limb < stats->n_limbs; limb++, fixed = (four_sums){0})
            count_target(*q, n_columns, sums[limb].amounts,
                         weights->amounts ? weights[limb].amounts : NULL, weights->amounts, &fixed,
                         limb * stats->limb_size, what->layout.bin_step);
    }
}

INLINE void count_slots(count_queue q, int n_columns, addend a, int64_t bin_step) {
    for (int64_t i = 0; i < q.n_rows; i++) {
        const int64_t slot = addend_slot(&a, i), amount = a.amounts ? a.amounts[i] : FIXED_ONE;
        FOR_QUEUED(k, n_columns)((int64_t *)q.tables[k])[slot + q.bins[k][q.rows[i]] * bin_step] +=
            amount;
    }
}

INLINE void count_columns(const count_queue *q, int n_columns, const counting *what) {
    const addend *a = what->addends;
    const bin_layout layout = what->layout;
    if (what->one_target) {
        count_limbs(q, n_columns, what);
        return;
    }
    for (; a < what->addends + what->n_addends; a++) {
        if (!layout.planes)
            count_slots(*q, n_columns, *a, layout.bin_step);
        else if (a->amounts && what->factor == 1)
            count_planes(*q, n_columns, *a, layout.slot_step, 1, true, true);
        else if (a->amounts)
            count_planes(*q, n_columns, *a, layout.slot_step, what->factor, true, true);
        else if (a->slots)
            count_planes(*q, n_columns, *a, layout.slot_step, what->factor, true, false);
        else
            count_planes(*q, n_columns, *a, layout.slot_step, what->factor, false, false);
    }
}

static void flush_counts(count_queue *q, const counting *what) {
    switch (q->n_columns) {
    case 1: count_columns(q, 1, what); break;
    case 2: count_columns(q, 2, what); break;
    case 3: count_columns(q, 3, what); break;
    case 4: count_columns(q, 4, what); break;
    }
    q->n_columns = 0;
}

INLINE void queue_column(count_queue *q, const counting *what, const uint8_t *bins, char *table) {
    q->bins[q->n_columns] = bins;
    q->tables[q->n_columns] = table;
    if (++q->n_columns == COUNTED_AT_ONCE) flush_counts(q, what);
}
