/* One row's way down a tree is a chain of loads and unpredictable branches. So a block of rows
 * goes down together, without branches, and the processor overlaps their chains. */
#include "walk.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "../cells.h"

enum {
    BLOCK_ROWS = 256,
    ROWS_AT_ONCE = 4,
    STEPS_PER_PASS = 4,
    TILE_CELLS = 4096,
    MAX_CHUNK_ROWS = 1 << 14,
    MIN_ROWS_PER_THREAD = 1 << 14
};

/* Siblings are neighbours. A leaf has an infinite threshold and leads left to itself. */
typedef struct {
    double threshold; /* NaN if a `special` holds the rule */
    int32_t feature;
    uint32_t left;
} step;

typedef struct {
    fs_value limit;
    fs_rule rule;
    int32_t n_levels; /* those that go the other way than missing */
    const int32_t *levels;
} special;

struct walker {
    step *steps;
    bool *missing_right; /* per step */
    int32_t *numbers;    /* per step, its node */
    special *specials;   /* per step, or NULL if there are none */
    int32_t *levels;
};

void free_walker(walker *w) {
    if (!w) return;
    free(w->steps);
    free(w->missing_right);
    free(w->numbers);
    free(w->specials);
    free(w->levels);
    free(w);
}

static special special_for(const walker *w, const tree_arrays *tree, int64_t node) {
    if (tree->rule[node] != FS_LEVELS)
        return (special){{.integer = tree->limit[node]}, tree->rule[node]};
    int64_t side = 2 * node + tree->missing_left[node],
            start = side ? tree->level_ends[side - 1] : 0;
    return (special){.rule = FS_LEVELS,
                     .n_levels = (int32_t)(tree->level_ends[side] - start),
                     .levels = w->levels + start};
}

static bool is_special(uint8_t rule) { return rule == FS_LEVELS || has_limit(rule); }

walker *new_walker(const tree_arrays *tree, int64_t n_nodes) {
    size_t n = (size_t)n_nodes, level_bytes = (size_t)tree->level_ends[2 * n - 1] * sizeof(int32_t);
    bool any_special = false;
    for (size_t node = 0; node < n; node++) any_special |= is_special(tree->rule[node]);
    walker *w = malloc(sizeof *w);
    uint32_t *places = malloc(n * sizeof *places);
    if (w)
        *w =
            (walker){malloc(n * sizeof(step)), calloc(n, sizeof(bool)), malloc(n * sizeof(int32_t)),
                     any_special ? malloc(n * sizeof(special)) : NULL, malloc(level_bytes + 1)};
    if (!w || !places || !w->steps || !w->missing_right || !w->numbers || !w->levels ||
        (any_special && !w->specials)) {
        free(places);
        free_walker(w);
        return NULL;
    }
    if (level_bytes) memcpy(w->levels, tree->levels, level_bytes);
    places[0] = 0;
    for (uint32_t node = 0, n_placed = 1; node < n; node++) {
        uint32_t at = places[node];
        w->numbers[at] = (int32_t)node;
        w->steps[at] = (step){INFINITY, 0, at};
        if (tree->left[node] < 0) continue;
        w->steps[at] = (step){is_special(tree->rule[node]) ? NAN : tree->threshold[node],
                              tree->feature[node], n_placed};
        w->missing_right[at] = !tree->missing_left[node];
        if (is_special(tree->rule[node])) w->specials[at] = special_for(w, tree, node);
        places[tree->left[node]] = n_placed++;
        places[tree->right[node]] = n_placed++;
    }
    free(places);
    return w;
}

INLINE uint32_t step_by(const walker *w, uint32_t at, double x) {
    return w->steps[at].left + ((x > w->steps[at].threshold) | ((x != x) & w->missing_right[at]));
}

static inline fs_column column_of_rows(const walk_rows *rows, int32_t feature) {
    if (rows->sparse) return rows->sparse->values;
    if (rows->columns) return rows->columns[feature];
    fs_column column = rows->first;
    column.data = (const char *)column.data + feature * rows->column_stride;
    return column;
}

INLINE uint32_t any_step(const walker *w, const walk_rows *rows, int64_t row, uint32_t at) {
    const step *s = &w->steps[at];
    fs_column column = column_of_rows(rows, s->feature);
    fs_value value =
        rows->sparse ? read_sparse_cell(rows->sparse, row, s->feature) : read_cell(&column, row);
    if (!isnan(s->threshold) || value_is_missing(value, column.type))
        return step_by(w, at, value_to_double(value, column.type));
    const special *rule = &w->specials[at];
    if (rule->rule != FS_LEVELS)
        return s->left + exceeds(value, column.type, rule->limit, rule->rule);
    bool other_way =
        contains(rule->levels, rule->n_levels, value_to_level(value, column.type, INT32_MAX));
    return s->left + (w->missing_right[at] != other_way);
}

/* How to read cells: as a matrix of floats or of doubles, or in any way at all. */
typedef enum { FLOATS, DOUBLES, ANY_CELLS } reading;

typedef struct {
    const walker *walker;
    const walk_rows *rows;
    int64_t first; /* row */
    int32_t n_rows;
    uint32_t *reached; /* per row, the step at which it ends */
    int64_t n_steps;
} block;

/* A `hasty` walk sends every NaN left, and returns false if it may have met one. */
INLINE bool walk_block(block *b, reading how, bool hasty, int64_t column_stride) {
    const walker *w = b->walker;
    const step *steps = w->steps;
    const int64_t stride = b->rows->first.stride;
    const char *base = how == ANY_CELLS ? NULL : cell_address(&b->rows->first, b->first);
    uint32_t walking[BLOCK_ROWS + ROWS_AT_ONCE], *reached = b->reached;
    double seen[ROWS_AT_ONCE] = {0};
    for (int32_t i = 0; i < b->n_rows; i++) {
        walking[i] = (uint32_t)i;
        reached[i] = 0;
    }
    for (int32_t n = b->n_rows, n_left; n; n = n_left) {
        b->n_steps += n * STEPS_PER_PASS;
        for (int r = 0; r < ROWS_AT_ONCE; r++) walking[n + r] = walking[n - 1];
        for (const uint32_t *row = walking; row < walking + n; row += ROWS_AT_ONCE) {
            uint32_t at[ROWS_AT_ONCE];
            for (int r = 0; r < ROWS_AT_ONCE; r++) at[r] = reached[row[r]];
            for (int k = 0; k < (how == ANY_CELLS ? 1 : STEPS_PER_PASS); k++)
                _Pragma("GCC unroll 8") for (int r = 0; r < ROWS_AT_ONCE; r++) {
                    if (how == ANY_CELLS) {
                        at[r] = any_step(w, b->rows, b->first + row[r], at[r]);
                        continue;
                    }
                    const step *s = &steps[at[r]];
                    const char *cell = base + row[r] * stride + s->feature * column_stride;
                    double x =
                        load_value(cell, how == FLOATS ? FS_FLOAT32 : FS_FLOAT64, false).real;
                    at[r] = hasty ? s->left + (x > s->threshold) : step_by(w, at[r], x);
                    seen[r] += x;
                }
            for (int r = 0; r < ROWS_AT_ONCE; r++) reached[row[r]] = at[r];
        }
        n_left = 0;
        for (int32_t i = 0; i < n; i++) {
            uint32_t row = walking[n_left] = walking[i];
            n_left += steps[reached[row]].left != reached[row];
        }
        for (int r = 0; hasty && r < ROWS_AT_ONCE; r++)
            if (isnan(seen[r])) return false;
    }
    return true;
}

/* `*hasty` stays true until a NaN turns up. */
INLINE void walk_matrix(block *b, reading how, bool *hasty) {
    const int64_t column_stride = b->rows->column_stride, size = how == FLOATS ? 4 : 8;
    if (*hasty)
        *hasty = column_stride == size ? walk_block(b, how, true, size)
                                       : walk_block(b, how, true, column_stride);
    if (!*hasty) walk_block(b, how, false, column_stride);
}

/* Other narrow tables are first turned into doubles, a tile at a time. */
static void walk_tiles(block *b, bool *hasty) {
    double tile[TILE_CELLS];
    int32_t height = MIN(TILE_CELLS / b->rows->n_columns, b->n_rows);
    walk_rows rows = {.first = {tile, sizeof(double), FS_FLOAT64},
                      .column_stride = height * (int64_t)sizeof(double)};
    for (int32_t done = 0; done < b->n_rows; done += height) {
        block part = {b->walker, &rows, 0, MIN(height, b->n_rows - done), b->reached + done};
        for (int32_t j = 0; j < b->rows->n_columns; j++) {
            fs_column column = column_of_rows(b->rows, j);
            FOR_EACH_CELL(&column, ((row_set){NULL, b->first + done, part.n_rows}),
                          tile[j * height + i] = value_to_double(value, type));
        }
        walk_matrix(&part, DOUBLES, hasty);
        b->n_steps += part.n_steps;
    }
}

static void walk_any_block(block *b, bool *hasty) {
    const walk_rows *rows = b->rows;
    bool plain = !b->walker->specials && !rows->sparse,
         matrix = plain && !rows->columns && !rows->first.swapped;
    if (matrix && rows->first.type == FS_FLOAT32)
        walk_matrix(b, FLOATS, hasty);
    else if (matrix && rows->first.type == FS_FLOAT64)
        walk_matrix(b, DOUBLES, hasty);
    else if (plain && rows->n_columns <= TILE_CELLS / 32 && b->n_rows >= 16)
        walk_tiles(b, hasty);
    else
        walk_block(b, ANY_CELLS, false, 0);
}

typedef struct {
    const walker *const *walkers;
    int64_t n_trees;
    const walk_rows *rows;
    const fs_host *host;
    int64_t *leaves;
    const tree_values *values;
    int64_t chunk_rows; /* go down one tree before the next, while it is in cache */
    _Atomic int64_t next_row;
    _Atomic fs_status status;
} walk;

INLINE void add_leaf_values(const walk *job, int64_t tree, const block *b, int64_t width) {
    const double *values = job->values->per_tree[tree];
    double *sums = job->values->sums + b->first * width;
    for (int32_t i = 0; i < b->n_rows; i++) {
        const double *own = values + b->walker->numbers[b->reached[i]] * width;
        for (int64_t v = 0; v < width; v++) sums[i * width + v] += own[v];
    }
}

static void finish_block(const walk *job, int64_t tree, const block *b) {
    if (job->leaves)
        for (int32_t i = 0; i < b->n_rows; i++)
            job->leaves[b->first + i] = b->walker->numbers[b->reached[i]];
    else if (job->values->width == 2)
        add_leaf_values(job, tree, b, 2);
    else
        add_leaf_values(job, tree, b, job->values->width);
}

static void walk_chunks(void *argument, int32_t index) {
    (void)index;
    walk *job = argument;
    bool hasty = true;
    int64_t work = 0, n_rows = job->rows->n_rows;
    for (int64_t start; (start = atomic_fetch_add(&job->next_row, job->chunk_rows)) < n_rows;) {
        int64_t end = MIN(start + job->chunk_rows, n_rows);
        for (int64_t tree = 0; tree < job->n_trees; tree++)
            for (int64_t first = start; first < end; first += BLOCK_ROWS) {
                uint32_t reached[BLOCK_ROWS];
                block b = {job->walkers[tree], job->rows, first,
                           (int32_t)MIN(BLOCK_ROWS, end - first), reached};
                walk_any_block(&b, &hasty);
                finish_block(job, tree, &b);
                if (job->values) work += b.n_rows * job->values->width;
                if (ask_host(job->host, &work, 2 * b.n_steps) != FS_OK) job->status = FS_CANCELLED;
                if (job->status != FS_OK) return;
            }
    }
}

static fs_status run_walk(walk *job) {
    int64_t n_rows = job->rows->n_rows;
    int32_t n_threads = threads_for(job->host, n_rows * job->n_trees, MIN_ROWS_PER_THREAD);
    job->chunk_rows = CLAMP(n_rows / (2 * n_threads), 16, MAX_CHUNK_ROWS);
    run_tasks(job->host, walk_chunks, job, n_threads);
    return job->status;
}

fs_status find_leaves(const walker *w, const walk_rows *rows, const fs_host *host,
                      int64_t *leaves) {
    return run_walk(&(walk){&w, 1, rows, host, leaves});
}

fs_status sum_values(const walker *const *walkers, int64_t n_trees, const walk_rows *rows,
                     const fs_host *host, const tree_values *values) {
    return run_walk(&(walk){walkers, n_trees, rows, host, NULL, values});
}
