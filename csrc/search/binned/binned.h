/* Growing a boosted tree on a binned table.
 *
 * Gradients and hessians become integers once, at the root, and no node is measured again. A node's
 * totals come from its parent's winning cut, and the larger child's histogram is what the smaller
 * leaves of the parent's. Histograms are cumulative within each column. A group of rows has the
 * four slots of one weighted target: hessians, positive gradients, negative gradients and rows. */
#pragma once

#include "base/buffer.h"
#include "table/binned.h"

enum { HESSIANS, POSITIVE, NEGATIVE, ROWS, N_SUMS };

typedef struct {
    int64_t hessian, gradient;
} row_amounts;

/* What all nodes of one tree share. */
typedef struct {
    const fs_table *table;
    row_amounts *amounts;
    double hessian_scale, gradient_scale; /* amounts per unit of the caller's */
    /* Per row, the mark of the leaf that holds it so far, in `mark_width` bytes; 0 for no weight.
     */
    void *marks;
    int32_t mark_width, n_marks;
    int64_t n_histograms; /* that nodes are keeping for their children */
} boosted_rows;

/* One node's part. */
typedef struct {
    int64_t total[N_SUMS], left[N_SUMS];
    int32_t mark;
    fs_split split; /* found, but not yet applied */
} branch;

/* A share of some rows or columns, for one thread. */
typedef struct {
    const boosted_rows *tree;
    row_set rows;
    const fs_objective *objective;
    double *block_sums; /* two per block: of the hessians, and of the gradients' sizes */
    int64_t total[N_SUMS];
    fs_status status;
} rounding_share;

enum { ROUNDED_BLOCK = 512 };

/* Counts to add up. The `counts` are left at 0. */
typedef struct {
    const binned_table *binned;
    void *const *counts;
    int32_t n_counts;
    const int64_t *total;
    void *own, *parent; /* the second may be NULL; it loses what the first gets */
} accumulation;

/* Where a threshold lies among a column's bins. */
typedef struct {
    const fs_table *table;
    const fs_split *split;
    int32_t n_left_bins; /* that go left whole */
    bool is_inside;      /* of the bin after those */
} bin_rule;

/* The functions that are compiled once per instruction set. */
typedef struct {
    void (*size_up)(rounding_share *share);
    void (*round)(rounding_share *share);
    void (*count)(const boosted_rows *tree, const uint32_t *rows, int64_t n_rows, void *counts);
    void (*accumulate)(const accumulation *job, int32_t first, int32_t end);
    /* Writes each side's rows, with room for MOST_LANES more. Returns how many go left. */
    int64_t (*divide)(const bin_rule *rule, const uint32_t *rows, int64_t n_rows, uint32_t *left,
                      uint32_t *right);
} binned_kernels;
