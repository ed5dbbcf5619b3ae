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

/* Once the marks have run out, a node has none, and borrows the last while it is searched. */
enum { NO_MARK, ROOT_MARK, LENT_MARK = UINT8_MAX };

typedef struct {
    int64_t hessian, gradient;
} row_amounts;

/* What all nodes of one tree share. */
typedef struct {
    const fs_table *table;
    row_amounts *amounts;
    double hessian_scale, gradient_scale; /* amounts per unit of the caller's */
    /* Per row, if some bin has cuts inside: its gradient as a float, whose lowest byte is instead
     * the mark of the leaf that holds it so far. */
    uint32_t *tags;
    int32_t n_marks;
    row_set borrowers;    /* the rows that have LENT_MARK */
    double least_gain;    /* in the caller's terms; a split that gains less need not be the best */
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
    double sizes[2];    /* the same two of the whole share, once they are scaled */
    int64_t total[ROWS];
    fs_status status;
} rounding_share;

enum { ROUNDED_BLOCK = 512, ROWS_PADDING = 4 /* valid rows that follow any list of them */ };

/* Counts to add up. The `counts` are left at 0. */
typedef struct {
    const binned_table *binned;
    void *const *counts;
    int32_t n_counts;
    const int64_t *total;
    void *own, *parent; /* the second may be NULL; it loses what the first gets */
} accumulation;

/* Where a split lies among a column's bins, or its fine bins if it has those. */
typedef struct {
    const fs_table *table;
    const fs_split *split;
    int32_t n_left_bins;           /* that go left whole */
    int32_t n_unsure;              /* after those, in which only the cells can tell */
    uint8_t goes_right[MAX_CODES]; /* instead, for a split on levels */
} bin_rule;

/* The functions that are compiled once per instruction set. */
typedef struct {
    void (*size_up)(rounding_share *share);
    void (*round)(rounding_share *share);
    /* Takes one of `n_parts` shares of the columns. */
    void (*count)(const boosted_rows *tree, const uint32_t *rows, int64_t n_rows, int32_t part,
                  int32_t n_parts, void *counts);
    void (*accumulate)(const accumulation *job, int32_t first, int32_t end);
    /* Writes each side's rows, with room for MOST_LANES more. Returns how many go left. */
    int64_t (*divide)(const bin_rule *rule, const uint32_t *rows, int64_t n_rows, uint32_t *left,
                      uint32_t *right);
} binned_kernels;
