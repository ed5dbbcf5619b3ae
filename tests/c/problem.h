/* A question for the core, with its data, made from a stream of choices. */
#pragma once

#include "choices.h"
#include "fastsplit.h"

typedef enum { BEST_SPLIT, EACH_SPLIT, CURVE, TREE } question;

/* Only a large problem is worth several threads to a search. */
typedef enum { SMALL, LARGE } problem_size;

typedef struct {
    char *bytes;
    size_t size;
    bool holds_cells; /* of the table, the targets or the weights */
} block;

typedef struct {
    question question;
    int64_t n_rows;
    int32_t n_columns;
    fs_column *plain;      /* each in an array of its own */
    fs_column *laid_out;   /* the same cells in some other way, unless `sparse` has them */
    fs_sparse sparse;      /* if `row_starts` is set */
    fs_column first;       /* if `data` is set, `laid_out` is a matrix */
    int64_t column_stride; /* of that matrix */
    fs_objective objective;
    int32_t n_labels; /* per class target, or 0 */
    uint32_t *rows;   /* or NULL */
    int64_t n_listed_rows;
    fs_search search;
    fs_growth growth; /* all but its `search` and `leaves` */
    bool is_boosted;  /* its table is laid out for boosting, with `max_bins` */
    int32_t max_bins;
    fs_table *sparse_targets;
    block *blocks; /* all the memory, in pieces of just the size needed */
    int32_t n_blocks;
} problem;

problem make_problem(choices *c, problem_size size);

/* A rough measure of how long an answer takes. */
int64_t work_of(const problem *p);

void describe_problem(const problem *p);
void free_problem(problem *p);
