/* The nodes of a boosted tree. They take the place of fs_node_set_branch and fs_node_divide, and
 * one fs_node must serve the whole tree. */
#pragma once

#include "search/node.h"

/* Rounds every row's gradient and hessian under the node's objective. */
fs_status start_boosted_tree(fs_node *node, const fs_table *table, const fs_host *executor);

/* Sets the node to the root, or to one side of `parent`, the smaller first. Only if `is_searched`
 * may it then be searched. */
fs_status set_boosted_node(fs_node *node, fs_heritage *parent, bool is_right, const uint32_t *rows,
                           int64_t n_rows, bool is_searched, const fs_host *executor,
                           fs_summary *summary);

/* Keeps the last search's split in `*heritage`. The rows are divided only if the node is expanded.
 */
fs_status keep_boosted_split(fs_node *node, int64_t *n_left, fs_heritage **heritage);

void drop_boosted_split(fs_node *node, fs_heritage *heritage);

/* As fs_partition, for a column of a dense table that has `bins`. */
fs_status divide_by_bins(fs_node *node, const fs_table *table, const fs_split *split,
                         uint32_t *rows, int64_t n_rows, const fs_host *executor, int64_t *n_left);

/* Summarises a group of a boosted node's rows. */
void summarise_sums(const statistics *stats, const int64_t *group, fs_summary *out, double *value);

/* The greatest distance of a row's gradient over its hessian from `slope`, in amounts and but for
 * rounding. It stops early once that is past `enough`. */
double find_reach(const boosted_rows *tree, row_set rows, double slope, double enough);
