/* The answer to a question about a whole tree: its nodes, and where it sends the table's rows. */
#include "answer.h"
#include "base/common.h"
#include "predict/walk.h"
#include "require.h"

enum { MAX_ARRAYS = 48 };

typedef struct {
    void *arrays[MAX_ARRAYS];
    int n_arrays;
} pool;

static void *zeros(pool *memory, int64_t count, size_t size) {
    void *array = calloc((size_t)count, size);
    REQUIRE(array && memory->n_arrays < MAX_ARRAYS);
    return memory->arrays[memory->n_arrays++] = array;
}

static void note_nodes(answer *a, const fs_tree *t) {
    const int64_t n = fs_tree_size(t);
    for (int64_t i = 0; i < n; i++) {
        NOTE(a, t->n_samples[i]);
        NOTE_REAL(a, t->weight[i]);
        NOTE_REAL(a, t->impurity[i]);
        for (int64_t v = 0; v < t->n_values; v++) NOTE_REAL(a, t->value[i * t->n_values + v]);
        NOTE_REAL(a, t->gain[i]);
        NOTE(a, t->feature[i]);
        NOTE(a, t->rule[i]);
        NOTE_REAL(a, t->threshold[i]);
        NOTE_REAL(a, t->narrow[i]);
        NOTE(a, t->precision[i]);
        NOTE(a, t->limit[i]);
        NOTE(a, t->missing_left[i]);
        NOTE(a, t->exact[i]);
        NOTE(a, t->saw_missing[i]);
        NOTE(a, t->level_ends[2 * i]);
    }
    for (int64_t i = 0; i < t->level_ends[2 * n - 1]; i++) NOTE(a, t->levels[i]);
}

static walk_rows rows_to_walk(const problem *p, table_form form) {
    walk_rows rows = {.n_rows = p->n_rows, .n_columns = p->n_columns};
    if (form != PLAIN && p->sparse.row_starts) {
        rows.sparse = &p->sparse;
    } else if (form != PLAIN && p->first.data) {
        rows.first = p->first;
        rows.column_stride = p->column_stride;
    } else {
        rows.columns = form == PLAIN ? p->plain : p->laid_out;
    }
    return rows;
}

/* Walks the rows as Python does, and through the public calls. Growing gave `grown_leaves`. */
static fs_status note_walks(answer *a, const problem *p, const engine *e, const fs_table *table,
                            const fs_tree *t, const int64_t *grown_leaves, pool *memory) {
    const walker *w = walker_of(t);
    if (!w) return FS_NO_MEMORY;
    walk_rows rows = rows_to_walk(p, e->form);
    int64_t *leaves = zeros(memory, p->n_rows, sizeof *leaves),
            *applied = zeros(memory, p->n_rows, sizeof *leaves);
    int64_t *arrivals = zeros(memory, t->n_nodes, sizeof *arrivals);
    double *predicted = zeros(memory, p->n_rows * t->n_values, sizeof *predicted);
    tree_values values = {t->n_values, zeros(memory, p->n_rows * t->n_values, sizeof(double))};
    TRY(find_leaves(w, &rows, &e->host, leaves));
    TRY(sum_values((const walker *[]){w, w}, 2, &rows, &e->host, &values));
    TRY(fs_tree_apply(t, table, &e->host, applied));
    TRY(fs_tree_predict(t, table, NULL, predicted));
    for (int64_t row = 0; row < p->n_rows; row++) {
        NOTE(a, leaves[row]);
        NOTE_REAL(a, values.sums[row * t->n_values]);
        NOTE_REAL(a, predicted[row * t->n_values]);
        EXPECT(a, applied[row] == leaves[row]);
    }
    for (int64_t i = 0; i < (p->rows ? p->n_listed_rows : p->n_rows); i++) {
        const int64_t row = p->rows ? p->rows[i] : i;
        EXPECT(a, grown_leaves[row] == leaves[row]);
        arrivals[leaves[row]]++;
    }
    for (int64_t i = 0; !p->objective.weights && i < t->n_nodes; i++)
        EXPECT(a, arrivals[i] == (t->left[i] < 0 ? t->n_samples[i] : 0));
    return FS_OK;
}

static fs_status note_trees(answer *a, const problem *p, const engine *e, const fs_table *table,
                            fs_node *node) {
    pool memory = {0};
    fs_search search = p->search;
    search.route = e->route;
    search.host = e->host;
    fs_growth options = p->growth;
    options.search = &search;
    options.leaves = zeros(&memory, p->n_rows, sizeof *options.leaves);
    fs_tree *trees[2] = {0};
    fs_status status = FS_OK;
    /* Some trees are grown a second time, from their own rules. */
    for (int i = 0; i < (search.seed % 4 || p->is_boosted ? 1 : 2) && status == FS_OK; i++) {
        fs_tree *tree;
        options.plan = trees[0];
        if ((status = fs_tree_grow(node, table, &p->objective, &options, &tree)) != FS_OK) break;
        note_nodes(a, trees[i] = tree);
        status = note_walks(a, p, e, table, tree, options.leaves, &memory);
    }
    for (int i = 0; i < 2; i++) fs_tree_free(trees[i]);
    while (memory.n_arrays) free(memory.arrays[--memory.n_arrays]);
    return status;
}

typedef struct {
    answer *answer;
    const problem *problem;
    engine engine;
    const fs_table *table;
    fs_node *node;
    fs_status status;
} kept_call;

static void note_with_kept_host(void *argument, const fs_host *kept) {
    kept_call *call = argument;
    call->engine.host = *kept;
    call->status = note_trees(call->answer, call->problem, &call->engine, call->table, call->node);
}

fs_status answer_tree(answer *a, const problem *p, const engine *e, const fs_table *table,
                      fs_node *node) {
    if (!p->is_boosted) return note_trees(a, p, e, table, node);
    kept_call call = {a, p, *e, table, node};
    TRY(fs_host_keep(&e->host, note_with_kept_host, &call));
    return call.status;
}
