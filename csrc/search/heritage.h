/* What a node has learnt about its rows, and hands down to its children. */
#pragma once

#include "search/node.h"

enum { MOST_TRACKED_COLUMNS = 4096 }; /* for more, copying the bits would cost more than it saves */

struct fs_heritage {
    fs_heritage *next; /* in a node's list of spare ones */
    const fs_table *table;
    int64_t n_rows; /* as listed; once one side has been subtracted, those of the other */
    enum { NO_HISTOGRAM, OWN_HISTOGRAM, REMAINDER } histogram_of;
    buffer histogram;
    /* How the histogram's slots were laid out and scaled. */
    statistics stats;
    buffer labels;
    branch branch; /* in a boosted tree, where `labels` has the levels of its split */
    uint64_t constant[MOST_TRACKED_COLUMNS / 64]; /* a bit per column that has one value here */
};

/* Gives the node a heritage that knows nothing yet. */
fs_status start_heritage(fs_node *node, const fs_table *table, int64_t n_rows);

/* Gives the query the node's histogram of the whole table, if that is worth keeping. */
fs_status offer_histogram(fs_node *node, query *q);

/* Frees all that the node holds. */
void free_heritages(fs_node *node);
