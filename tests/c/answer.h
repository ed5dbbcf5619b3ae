/* Putting a problem to the core, and writing down every bit that comes back. */
#pragma once

#include "problem.h"

enum { N_ROUTES = FS_TARGETS_ROUTE + 1 };

typedef enum { PLAIN, LAID_OUT, PREPARED, BRIEFLY_PREPARED } table_form;

/* All that must not change an answer. */
typedef struct {
    fs_isa isa;
    fs_route route;
    table_form form;
    fs_host host;
} engine;

#define REFERENCE ((engine){FS_PORTABLE, FS_SORT_ROUTE, PLAIN})

typedef struct {
    const char *name;
    uint64_t bits;
} fact;

typedef struct {
    fs_status status;
    const char *contradiction; /* between two of its own parts, or NULL */
    fact *facts;
    size_t n_facts;
} answer;

fs_status open_table(const problem *p, const engine *e, fs_table **table);

answer solve_with(const problem *p, const engine *e, const fs_table *table, fs_node *node);

/* The same, with a table and a node of its own. */
answer solve(const problem *p, const engine *e);

/* Aborts with the first difference, if any. Frees `found`. */
void require_same(const problem *p, const engine *e, const answer *expected, answer found);

void free_answer(answer *a);

/* For the files that fill an answer. */
void note_bits(answer *a, const char *name, uint64_t bits);
void note_real(answer *a, const char *name, double x);
fs_status answer_splits(answer *a, const problem *p, const engine *e, const fs_table *table,
                        fs_node *node);
fs_status answer_tree(answer *a, const problem *p, const engine *e, const fs_table *table,
                      fs_node *node);

#define NOTE(a, integer) note_bits(a, #integer, (uint64_t)(integer))
#define NOTE_REAL(a, x) note_real(a, #x, x)
#define EXPECT(a, condition) ((condition) ? (void)0 : (void)((a)->contradiction = #condition))
