/* The answer to a question about a whole tree: its nodes, and where it sends the table's rows. */
#include "answer.h"
#include "base/common.h"
#include "predict/walk.h"
#include "require.h"
#include "tree/grow.h"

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

static tree_arrays make_arrays(pool *memory, const grown_tree *tree, const fs_objective *o) {
    int64_t n = count_nodes(tree);
    tree_arrays t = {.n_levels = count_levels(tree), .wants_lower = true};
    t.n_values = o->criterion == FS_NEWTON ? 1 : o->n_classes ? o->n_classes : o->n_targets;
#define MAKE(name, count) t.name = zeros(memory, count, sizeof *t.name)
    MAKE(left, n), MAKE(right, n), MAKE(feature, n), MAKE(threshold, n), MAKE(rule, n);
    MAKE(missing_left, n), MAKE(exact, n), MAKE(limit, n), MAKE(n_samples, n), MAKE(weight, n);
    MAKE(impurity, n), MAKE(gain, n), MAKE(narrow, n), MAKE(value, n * t.n_values);
    MAKE(precision, n), MAKE(level_ends, 2 * n), MAKE(levels, t.n_levels);
#undef MAKE
    return t;
}

static void note_nodes(answer *a, const tree_arrays *t, int64_t n) {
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

static fs_status note_walks(answer *a, const problem *p, const engine *e, const tree_arrays *t,
                            int64_t n_nodes, const walker *w, pool *memory) {
    walk_rows rows = rows_to_walk(p, e->form);
    int64_t *leaves = zeros(memory, p->n_rows, sizeof *leaves);
    int64_t *arrivals = zeros(memory, n_nodes, sizeof *arrivals);
    tree_values values = {(const double *[]){t->value, t->value}, t->n_values,
                          zeros(memory, p->n_rows * t->n_values, sizeof(double))};
    TRY(find_leaves(w, &rows, &e->host, leaves));
    TRY(sum_values((const walker *[]){w, w}, 2, &rows, &e->host, &values));
    for (int64_t row = 0; row < p->n_rows; row++) {
        NOTE(a, leaves[row]);
        NOTE_REAL(a, values.sums[row * t->n_values]);
        arrivals[leaves[row]]++;
    }
    for (int64_t i = 0; !p->objective.weights && i < n_nodes; i++)
        EXPECT(a, arrivals[i] == (t->left[i] < 0 ? t->n_samples[i] : 0));
    return FS_OK;
}

static fs_status note_tree(answer *a, const problem *p, const engine *e, const grown_tree *tree,
                           pool *memory, tree_arrays *t) {
    *t = make_arrays(memory, tree, &p->objective);
    TRY(export_tree(tree, t));
    note_nodes(a, t, count_nodes(tree));
    walker *w = new_walker(t, count_nodes(tree));
    fs_status status = w ? note_walks(a, p, e, t, count_nodes(tree), w, memory) : FS_NO_MEMORY;
    free_walker(w);
    return status;
}

fs_status answer_tree(answer *a, const problem *p, const engine *e, const fs_table *table) {
    growth_options options = p->growth;
    options.isa = e->isa;
    options.route = e->route;
    options.executor = e->host;
    if (e->form != PLAIN && p->sparse.row_starts) options.sparse = &p->sparse;
    pool memory = {0};
    tree_arrays rounds[2];
    fs_status status = FS_OK;
    /* Some trees are grown a second time, from their own rules. */
    for (int i = 0; i < (options.seed % 4 ? 1 : 2) && status == FS_OK; i++) {
        grown_tree *tree;
        options.plan = i ? rounds : NULL;
        status = grow_tree(table, p->n_columns, &p->objective, &options, &tree);
        if (status == FS_OK) status = note_tree(a, p, e, tree, &memory, &rounds[i]);
        free_tree(tree);
    }
    while (memory.n_arrays) free(memory.arrays[--memory.n_arrays]);
    return status;
}
