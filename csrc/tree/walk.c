/* One row's way down a tree is a chain of loads and unpredictable branches. So a block of rows
 * goes down together, without branches, and the processor overlaps their chains. */
#include "walk.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "../cells.h"

enum { BLOCK_ROWS = 256, STEPS_PER_PASS = 3, MIN_ROWS_PER_THREAD = 1 << 14 };

/* Siblings are neighbours. A leaf has an infinite threshold and leads left to itself. */
typedef struct {
    double threshold; /* NaN if a `special` holds the rule */
    int32_t feature;
    uint32_t next; /* twice the left child, plus 1 if missing goes right */
} step;

typedef struct {
    fs_value limit;
    fs_rule rule;
 int32_t n_levels; /* those that go the other way than missing */
    const int32_t *levels;
} special;

struct walker {
    step *steps;
    int32_t *numbers;  /* per step, its node */
    special *specials; /* per step, or NULL if there are none */
    int32_t *levels;
};

void free_walker(walker *w) {
    if (!w) return;
    free(w->steps);
    free(w->numbers);
    free(w->specials);
    free(w->levels);
    free(w);
}

static special special_for(const walker *w, const tree_arrays *tree, int64_t node) {
    if (tree->rule[node] != FS_LEVELS) return (special){{.integer = tree->limit[node]}, tree->rule[node]};
    int64_t side = 2 * node + tree->missing_left[node], start = side ? tree->level_ends[side - 1] : 0;
    return (special){.rule = FS_LEVELS, .n_levels = (int32_t)(tree->level_ends[side] - start), .levels = w->levels + start};
}

static bool is_special(uint8_t rule) { return rule == FS_LEVELS || has_limit(rule); }

walker *new_walker(const tree_arrays *tree, int64_t n_nodes) {
    size_t n = (size_t)n_nodes, level_bytes = (size_t)tree->level_ends[2 * n - 1] * sizeof(int32_t);
    bool any_special = false;
    for (size_t node = 0; node < n; node++) any_special |= is_special(tree->rule[node]);
    walker *w = malloc(sizeof *w);
    uint32_t *places = malloc(n * sizeof *places);
    if (w)
        *w = (walker){malloc(n * sizeof(step)), malloc(n * sizeof(int32_t)),
                      any_special ? malloc(n * sizeof(special)) : NULL, malloc(level_bytes + 1)};
    if (!w || !places || !w->steps || !w->numbers || !w->levels || (any_special && !w->specials)) {
        free(places);
        free_walker(w);
        return NULL;
    }
    if (level_bytes) memcpy(w->levels, tree->levels, level_bytes);
    places[0] = 0;
    for (uint32_t node = 0, n_placed = 1; node < n; node++) {
        uint32_t at = places[node];
        w->numbers[at] = (int32_t)node;
        w->steps[at] = (step){INFINITY, 0, 2 * at};
        if (tree->left[node] < 0) continue;
        w->steps[at] = (step){is_special(tree->rule[node]) ? NAN : tree->threshold[node], tree->feature[node],
                              2 * n_placed + !tree->missing_left[node]};
        if (is_special(tree->rule[node])) w->specials[at] = special_for(w, tree, node);
        places[tree->left[node]] = n_placed++;
        places[tree->right[node]] = n_placed++;
    }
    free(places);
    return w;
}

INLINE uint32_t step_by(const step *s, double x) {
    return (s->next >> 1) + ((x > s->threshold) | ((x != x) & s->next));
}

INLINE uint32_t any_step(const walker *w, const walk_rows *rows, int64_t row, uint32_t at) {
    const step *s = &w->steps[at];
    fs_column column = rows->sparse ? rows->sparse->values : rows->columns ? rows->columns[s->feature] : rows->first;
    if (!rows->sparse && !rows->columns) column.data = (const char *)column.data + s->feature * rows->column_stride;
    fs_value value = rows->sparse ? read_sparse_cell(rows->sparse, row, s->feature) : read_cell(&column, row);
    if (!isnan(s->threshold) || value_is_missing(value, column.type))
        return step_by(s, value_to_double(value, column.type));
    const special *rule = &w->specials[at];
    if (rule->rule != FS_LEVELS) return (s->next >> 1) + exceeds(value, column.type, rule->limit, rule->rule);
    bool other_way = contains(rule->levels, rule->n_levels, value_to_level(value, column.type, INT32_MAX));
    return (s->next >> 1) + ((s->next & 1) != other_way);
}

/* How cells are read: straight from rows of adjacent floats or doubles, or in any way at all. */
typedef enum { ANY_CELLS, FLOAT_ROWS, DOUBLE_ROWS } layout;

INLINE uint32_t take_step(const walker *w, const step *steps, const walk_rows *rows, const char *cells,
                          int64_t row, uint32_t at, layout how) {
    if (how == ANY_CELLS) return any_step(w, rows, row, at);
    fs_type type = how == FLOAT_ROWS ? FS_FLOAT32 : FS_FLOAT64;
    return step_by(&steps[at], load_value(cells + (int64_t)steps[at].feature * type_size(type), type, false).real);
}

/* Leaves in `reached` the step at which each of `n` rows ends. Returns the steps taken. */
INLINE int64_t walk_block(const walker *w, const walk_rows *rows, int64_t first, int32_t n,
                          uint32_t *reached, layout how) {
    const step *steps = w->steps;
    const int64_t stride = rows->first.stride;
    const char *base = how == ANY_CELLS ? NULL : cell_address(&rows->first, first);
    uint32_t walking[BLOCK_ROWS];
    int64_t work = 0;
    for (int32_t i = 0; i < n; i++) {
        walking[i] = (uint32_t)i;
        reached[i] = 0;
    }
    for (int32_t n_left; n; n = n_left) {
        work += n;
        n_left = 0;
        for (int32_t i = 0; i < n; i++) {
            uint32_t row = walking[i], at = reached[row];
            const char *cells = how == ANY_CELLS ? NULL : base + row * stride;
            for (int k = 0; k < (how == ANY_CELLS ? 1 : STEPS_PER_PASS); k++)
                at = take_step(w, steps, rows, cells, first + row, at, how);
            reached[row] = at;
            walking[n_left] = row;
            n_left += steps[at].next != 2 * at;
        }
    }
    return work * STEPS_PER_PASS;
}

static int64_t walk_any_block(const walker *w, const walk_rows *rows, int64_t first, int32_t n, uint32_t *reached) {
    const fs_column *column = &rows->first;
    bool plain = !w->specials && !rows->sparse && !rows->columns && !column->swapped &&
                 rows->column_stride == type_size(column->type);
    if (plain && column->type == FS_FLOAT32) return walk_block(w, rows, first, n, reached, FLOAT_ROWS);
    if (plain && column->type == FS_FLOAT64) return walk_block(w, rows, first, n, reached, DOUBLE_ROWS);
    return walk_block(w, rows, first, n, reached, ANY_CELLS);
}

typedef struct {
    const walker *walker;
    const walk_rows *rows;
    const fs_host *host;
    int64_t *leaves;
    _Atomic int64_t next_row;
    _Atomic fs_status status;
} walk;

static void walk_blocks(void *argument, int32_t index) {
    (void)index;
    walk *job = argument;
    int64_t work = 0, n_rows = job->rows->n_rows;
    for (int64_t first; job->status == FS_OK && (first = atomic_fetch_add(&job->next_row, BLOCK_ROWS)) < n_rows;) {
        uint32_t reached[BLOCK_ROWS];
        int32_t n = (int32_t)MIN(BLOCK_ROWS, n_rows - first);
        int64_t steps = walk_any_block(job->walker, job->rows, first, n, reached);
        for (int32_t i = 0; i < n; i++) job->leaves[first + i] = job->walker->numbers[reached[i]];
        if (ask_host(job->host, &work, 2 * steps) != FS_OK) job->status = FS_CANCELLED;
    }
}

fs_status find_leaves(const walker *w, const walk_rows *rows, const fs_host *host, int64_t *leaves) {
    walk job = {w, rows, host, leaves};
    run_tasks(host, walk_blocks, &job, threads_for(host, rows->n_rows, MIN_ROWS_PER_THREAD));
    return job.status;
}
