/* A node's targets after measuring: their summary, their statistics, and the memory for both. */
#pragma once

#include "base/buffer.h"
#include "targets/statistics.h"

/* What is wanted of a node's rows. A pure node is seldom searched, so it may do without. */
typedef enum { SUMMARY_ONLY, STATISTICS_IF_IMPURE, STATISTICS } detail;

/* c ln c for every count c below `n`. */
typedef struct {
    buffer entries;
    int64_t n;
} log_table;

typedef struct {
    fs_objective objective;
    enum { UNSET, SUMMARISED, SEARCHABLE } state;
    statistics stats;
    fs_summary summary;
    log_table logs;
    struct per_row {
        buffer weights, slots, targets, limbs, ranked;
    } per_row;
    struct {
        buffer kept_rows, addends, total, sums, values, labels, census, spreads;
        buffer class_order, shifts, state;
    } scratch;
} measurement;

static inline bool needs_statistics(const statistics *stats, detail wanted) {
    return wanted == STATISTICS || (wanted == STATISTICS_IF_IMPURE && !stats->pure);
}

/* Extends the table to at least `wanted` entries, and returns them. NULL without memory. */
static inline const double *extend_logs(log_table *table, int64_t wanted) {
    double *logs = EXTEND(table->entries, double, wanted, table->n);
    for (int64_t c = table->n; logs && c < wanted; table->n = ++c)
        logs[c] = c ? (double)c * log((double)c) : 0;
    return logs;
}

/* The addends of the rows at some positions, copied into `room`. NULL without memory. */
static inline addend *gather_addends(const statistics *stats, const uint32_t *positions, int64_t n,
                                     buffer *room) {
    const int32_t n_addends = stats->n_addends;
    addend *out = reserve(room, (size_t)n_addends * (sizeof *out + 12 * (size_t)n + 8));
    int64_t *next = out ? (int64_t *)(out + n_addends) : NULL;
    for (int32_t k = 0; out && k < n_addends; k++) {
        const addend a = out[k] = stats->addends[k];
        if (a.amounts) {
            for (int64_t i = 0; i < n; i++) next[i] = a.amounts[positions[i]];
            out[k].amounts = next;
            next += n;
        }
        if (a.slots) {
            for (int64_t i = 0; i < n; i++) ((int32_t *)next)[i] = a.slots[positions[i]];
            out[k].slots = (int32_t *)next;
            next += n / 2 + 1;
        }
    }
    return out;
}
