/* Sharing rows and trees out in chunks that suit the cache, and gathering what the leaves say. */
#include <stdatomic.h>
#include <stdlib.h>

#include "predict/walk_copy.h"

enum {
    CHUNK_BYTES = 3 << 17,
    MAX_CHUNK_BYTES = 1 << 22,
    MAX_FETCHED_STEPS = 1 << 15,
    COPIED_COLUMNS_PER_TREE = 96,
    MAX_COPIED_COLUMNS = 2048,
    MAX_SCATTERED_COLUMNS = 1 << 18,
    LEAST_CHUNK_ROWS = 16,
    MIN_ROWS_PER_THREAD = 3 << 14
};

typedef struct {
    const walker *const *walkers;
    int64_t n_trees;
    const walk_rows *rows;
    const fs_host *executor;
    int64_t *leaves;
    const tree_values *values;
    int64_t chunk_rows; /* go down one tree before the next */
    bool copies;        /* each chunk is first turned into a matrix of `copy_type` */
    fs_type copy_type;
    _Atomic int64_t next_row;
    _Atomic fs_status status;
} walk;

INLINE void add_leaf_values(const block *b, int64_t width, int64_t stride, double *sums) {
    const walker w = *b->walker;
    for (int32_t i = 0; i < b->n_rows; i++)
        add_outcome(&w, w.steps[b->reached[i]].outcome, width, sums + i * stride);
}

static void finish_block(const walk *job, int64_t tree, const block *b, int64_t first) {
    const tree_values *values = job->values;
    if (job->leaves)
        for (int32_t i = 0; i < b->n_rows; i++)
            job->leaves[first + i] = b->walker->nodes[b->reached[i]];
    else if (values->n_outputs > 1)
        add_leaf_values(b, 1, values->n_outputs,
                        values->sums + first * values->n_outputs +
                            (values->first_output + tree) % values->n_outputs);
    else if (values->width == 1)
        add_leaf_values(b, 1, 1, values->sums + first);
    else if (values->width == 2)
        add_leaf_values(b, 2, 2, values->sums + 2 * first);
    else
        add_leaf_values(b, values->width, values->width, values->sums + first * values->width);
}

/* A sparse chunk lies column by column, since most of its rows ask for the same few columns. */
static walk_rows lay_out_copy(const walk *job, void *memory) {
    const int64_t size = type_size(job->copy_type);
    return job->rows->sparse
               ? (walk_rows){.first = {memory, size, job->copy_type}, job->chunk_rows * size}
               : (walk_rows){.first = {memory, job->rows->n_columns * size, job->copy_type}, size};
}

/* Reading a tree in order is far quicker than missing the cache on the way down. */
static void fetch_tree(const walker *w, int64_t n_rows, reading how) {
    for (int64_t at = 0, end = MIN(MIN(w->n_steps, 4 * n_rows), MAX_FETCHED_STEPS);
         n_rows >= 64 && at < end; at += 8) {
        __builtin_prefetch(w->steps + at, 0, 2);
        __builtin_prefetch(w->steps + MIN(at + 4, end), 0, 2);
        if (how != FLOATS) __builtin_prefetch(w->thresholds + at / 2, 0, 2);
    }
}

/* For a row or two, the chains of loads that overlap are those of several trees. */
INLINE fs_status walk_row(const walk *job, int64_t row, reading how, int64_t *work) {
    const char *cells = cell_address(&job->rows->first, job->rows->start + row);
    const tree_values v = *job->values;
    const int64_t n_outputs = MAX(v.n_outputs, 1), stride = job->rows->column_stride;
    double *sums = v.sums + row * v.width * n_outputs;
    for (int64_t first = 0, output = v.first_output % n_outputs; first < job->n_trees;
         first += ROWS_AT_ONCE) {
        const int64_t n = MIN(ROWS_AT_ONCE, job->n_trees - first);
        const walker *trees[ROWS_AT_ONCE];
        uint32_t at[ROWS_AT_ONCE] = {0};
        for (int k = 0; k < ROWS_AT_ONCE; k++) trees[k] = job->walkers[first + MIN(k, n - 1)];
        for (uint32_t moved = 1; moved; *work += 2 * ROWS_AT_ONCE) {
            moved = 0;
            _Pragma("GCC unroll 8") for (int k = 0; k < ROWS_AT_ONCE; k++) {
                const uint32_t next = how == CODES && !trees[k]->sets
                                          ? matrix_step(trees[k], at[k], cells, stride, DOUBLES)
                                          : matrix_step(trees[k], at[k], cells, stride, how);
                moved |= next ^ at[k];
                at[k] = next;
            }
        }
        for (int k = 0; k < n; k++, output = output + 1 < n_outputs ? output + 1 : 0)
            add_outcome(trees[k], trees[k]->steps[at[k]].outcome, v.width, sums + output);
        TRY(poll_cancelled(job->executor, work, v.width));
    }
    return FS_OK;
}

/* How `walk_row` would read the rows; ANY_CELLS if it cannot. */
static reading reading_for_row(const walk *job) {
    reading how = reading_for(job->rows);
    for (int64_t tree = 0; tree < job->n_trees && how != ANY_CELLS; tree++)
        if (job->walkers[tree]->specials)
            how = job->walkers[tree]->sets && how != FLOATS ? CODES : ANY_CELLS;
    return how;
}

static fs_status walk_chunk(const walk *job, row_set chunk, void *copy, int64_t *work) {
    const walk_rows rows = copy ? lay_out_copy(job, copy) : *job->rows;
    if (copy) fill_copy(job->rows, chunk, rows);
    for (int64_t tree = 0; tree < job->n_trees; tree++) {
        if (job->n_trees > 1) fetch_tree(job->walkers[tree], chunk.count, reading_for(&rows));
        for (int64_t done = 0; done < chunk.count && job->status == FS_OK; done += BLOCK_ROWS) {
            uint32_t reached[BLOCK_ROWS];
            block b = {job->walkers[tree], &rows, copy ? done : chunk.first + done,
                       (int32_t)MIN(BLOCK_ROWS, chunk.count - done), reached};
            walk_any_block(&b);
            finish_block(job, tree, &b, chunk.first - job->rows->start + done);
            TRY(poll_cancelled(job->executor, work,
                               2 * b.n_steps + (job->values ? b.n_rows * job->values->width : 0)));
        }
    }
    if (copy && job->rows->sparse) clear_copy(job->rows->sparse, chunk, rows);
    return job->status;
}

static void walk_chunks(void *argument, int32_t index) {
    (void)index;
    walk *job = argument;
    const row_set all = {NULL, job->rows->start, job->rows->n_rows};
    void *copy = job->copies ? calloc((size_t)(job->chunk_rows * job->rows->n_columns),
                                      (size_t)type_size(job->copy_type))
                             : NULL;
    fs_status status = job->copies && !copy ? FS_NO_MEMORY : FS_OK;
    for (int64_t start, work = 0;
         status == FS_OK &&
         (start = atomic_fetch_add(&job->next_row, job->chunk_rows)) < all.count;)
        status = walk_chunk(job, some_rows(all, start, job->chunk_rows), copy, &work);
    if (status != FS_OK) job->status = status;
    free(copy);
}

static bool is_worth_copying(const walk *job) {
    const walk_rows *rows = job->rows;
    bool has_codes = false;
    for (int64_t tree = 0; tree < job->n_trees; tree++) {
        if (job->walkers[tree]->specials && !job->walkers[tree]->sets) return false;
        has_codes |= job->walkers[tree]->sets != NULL;
    }
    if (rows->n_rows < LEAST_CHUNK_ROWS || rows->masks) return false;
    if (rows->sparse)
        return rows->n_columns <= MIN(MAX_SCATTERED_COLUMNS, 16 * rows->n_rows * job->n_trees);
    return reading_for(rows) != DOUBLES && (has_codes || reading_for(rows) != FLOATS) &&
           rows->n_columns <= MIN(COPIED_COLUMNS_PER_TREE * job->n_trees, MAX_COPIED_COLUMNS);
}

/* Floats, where they hold every cell and the trees have no rule that needs doubles. */
static fs_type type_for_copy(const walk *job) {
    const walk_rows *rows = job->rows;
    bool wide = false;
    for (int64_t tree = 0; tree < job->n_trees; tree++) wide |= job->walkers[tree]->sets != NULL;
    for (int32_t j = 0; j < (rows->sparse || !rows->columns ? 1 : rows->n_columns); j++)
        wide |= is_wide_type(column_of_rows(rows, (uint32_t)j).type);
    return wide ? FS_FLOAT64 : FS_FLOAT32;
}

static int64_t rows_per_chunk(const walk *job) {
    const walk_rows *rows = job->rows;
    int64_t row_bytes = (int64_t)rows->n_columns * type_size(job->copy_type);
    if (rows->sparse && job->copies)
        return CLAMP(CHUNK_BYTES / row_bytes, LEAST_CHUNK_ROWS, BLOCK_ROWS) & -LEAST_CHUNK_ROWS;
    if (job->n_trees == 1) return BLOCK_ROWS;
    /* Rows should stay in cache from tree to tree. Short ones stream in well, though, and are then
     * better spent on repaying the fetch of a large tree. */
    int64_t fitting = MAX(CHUNK_BYTES / row_bytes, BLOCK_ROWS);
    return row_bytes > 256
               ? fitting
               : CLAMP(4 * job->walkers[0]->n_steps, fitting, MAX_CHUNK_BYTES / row_bytes);
}

static fs_status run_walk(walk *job) {
    const int64_t n_rows = job->rows->n_rows;
    const reading how = job->values && n_rows < ROWS_AT_ONCE ? reading_for_row(job) : ANY_CELLS;
    for (int64_t row = 0, work = 0; how != ANY_CELLS && row < n_rows; row++)
        TRY(how == FLOATS    ? walk_row(job, row, FLOATS, &work)
            : how == DOUBLES ? walk_row(job, row, DOUBLES, &work)
                             : walk_row(job, row, CODES, &work));
    if (how != ANY_CELLS) return FS_OK;
    int32_t n_threads = threads_for(job->executor, n_rows * job->n_trees, MIN_ROWS_PER_THREAD);
    job->copies = is_worth_copying(job);
    job->copy_type = type_for_copy(job);
    const int64_t most = rows_per_chunk(job), n_rounds = (n_rows - 1) / (n_threads * most) + 1;
    job->chunk_rows = CLAMP((n_rows - 1) / (n_threads * n_rounds) + 1, LEAST_CHUNK_ROWS, most);
    run_tasks(job->executor, walk_chunks, job, n_threads);
    return job->status;
}

fs_status find_leaves(const walker *w, const walk_rows *rows, const fs_host *executor,
                      int64_t *leaves) {
    return run_walk(&(walk){&w, 1, rows, executor, leaves});
}

fs_status sum_values(const walker *const *walkers, int64_t n_trees, const walk_rows *rows,
                     const fs_host *executor, const tree_values *values) {
    return run_walk(&(walk){walkers, n_trees, rows, executor, NULL, values});
}
