#include "problem.h"

#include <math.h>
#include <string.h>

#include "columns.h"
#include "require.h"
#include "table/cells.h"

enum { MAX_RECIPES = 6, MAX_SMALL_CELLS = 1 << 16, LARGE_CELLS = 2200000 };

typedef struct {
    problem *problem;
    choices *choices;
    choices noise; /* for what is too much to take from a fuzzer's bytes */
    double *hidden;
    problem_size size;
} maker;

static void *allocate(problem *p, int64_t count, size_t size, bool holds_cells) {
    block added = {calloc((size_t)count, size), (size_t)count * size, holds_cells};
    if (p->n_blocks % 1024 == 0)
        p->blocks = realloc(p->blocks, (size_t)(p->n_blocks + 1024) * sizeof added);
    REQUIRE(added.bytes && p->blocks);
    p->blocks[p->n_blocks++] = added;
    return added.bytes;
}

#define NEW(p, type, count) ((type *)allocate(p, count, sizeof(type), false))

static char *cell_at(const fs_column *column, int64_t row) {
    return (char *)column->data + row * column->stride;
}

static fs_column make_column(maker *m, recipe r, uint64_t seed) {
    char *cells = allocate(m->problem, m->problem->n_rows, (size_t)size_of(r.type), true);
    fill_cells(cells, m->problem->n_rows, &r, m->hidden, seed);
    return (fs_column){cells, size_of(r.type), r.type};
}

static void choose_shape(maker *m) {
    problem *p = m->problem;
    if (m->size == LARGE) {
        p->n_columns = ONE_OF(m->choices, int32_t, 20, 40, 150, 800, 12000);
        p->n_rows = LARGE_CELLS / p->n_columns;
        return;
    }
    p->n_rows = 1 + choose(m->choices, ONE_OF(m->choices, int32_t, 8, 40, 256, 256, 1100, 1100,
                                              4000, 4000, 4000, 40000));
    int32_t most = ONE_OF(m->choices, int32_t, 2, 2, 6, 6, 20, 20, 70, 600);
    p->n_columns = 1 + choose(m->choices, most) % (int32_t)(MAX_SMALL_CELLS / p->n_rows);
}

/* ---- The table ---- */

typedef enum { BY_ROWS, BY_COLUMNS, SCATTERED, SPARSE } layout;

static fs_type choose_type(choices *c) {
    return one_in(c, 2) ? (fs_type)choose(c, FS_FLOAT64 + 1)
                        : ONE_OF(c, fs_type, FS_FLOAT32, FS_FLOAT64);
}

static void make_plain_columns(maker *m, bool one_type, bool categories) {
    problem *p = m->problem;
    choices *c = m->choices;
    recipe recipes[MAX_RECIPES];
    int32_t n_levels[MAX_RECIPES], n = 1 + choose(c, MAX_RECIPES);
    for (int32_t i = 0; i < n; i++) {
        recipe *r = &recipes[i];
        *r = choose_recipe(c, i && one_type ? recipes->type : choose_type(c), N_SHAPES);
        n_levels[i] = categories && one_in(c, 2) ? r->n_values - one_in(c, 4) : 0;
        if (n_levels[i]) *r = (recipe){r->type, r->shape, r->n_values, 1, 0, r->signal, r->missing};
    }
    /* Columns with one seed and recipe are equal, which tries the tie rule. */
    uint64_t seed = random_bits(&m->noise), n_seeds = ONE_OF(c, uint64_t, 1 << 20, 1 << 20, 1, 5);
    int32_t run = ONE_OF(c, int32_t, 1, 1, 20);
    p->plain = NEW(p, fs_column, p->n_columns);
    for (int32_t j = 0; j < p->n_columns; j++) {
        p->plain[j] = make_column(m, recipes[j / run % n], seed + (uint64_t)j % n_seeds);
        p->plain[j].n_levels = n_levels[j / run % n];
    }
}

/* Gives the fuzzer a hold on single cells. */
static void poke_cells(maker *m, const fs_column *columns, int32_t n_columns) {
    for (int32_t n = ONE_OF(m->choices, int32_t, 0, 0, 0, 0, 1, 4); n--;) {
        const fs_column *column = &columns[choose(m->choices, n_columns)];
        int32_t at = choose(m->choices, m->problem->n_rows * column->stride);
        cell_at(column, 0)[at] = (char)choose(m->choices, 256);
    }
}

static fs_column copy_column(const fs_column *from, int64_t n_rows, fs_column to) {
    int size = size_of(from->type);
    if (to.stride < 0) to.data = cell_at(&to, 1 - n_rows);
    for (int64_t i = 0; i < n_rows; i++)
        for (int k = 0; k < size; k++)
            cell_at(&to, i)[to.swapped ? size - 1 - k : k] = cell_at(from, i)[k];
    return (fs_column){to.data, to.stride, from->type, to.swapped, from->n_levels};
}

static fs_column scatter_column(maker *m, const fs_column *from) {
    uint64_t bits = random_bits(&m->noise);
    int64_t n = m->problem->n_rows, size = size_of(from->type), stride = size + (int64_t)(bits & 3);
    char *cells = allocate(m->problem, (n - 1) * stride + size, 1, true);
    return copy_column(from, n,
                       (fs_column){cells, bits & 4 ? -stride : stride, .swapped = !(bits & 24)});
}

static void make_matrix(maker *m, bool by_rows) {
    problem *p = m->problem;
    int64_t size = size_of(p->plain->type), n_lines = by_rows ? p->n_rows : p->n_columns;
    int64_t line = size * (by_rows ? p->n_columns : p->n_rows);
    int64_t gap = ONE_OF(m->choices, int64_t, 0, 0, 0, 1, 8), skew = one_in(m->choices, 8);
    char *cells = allocate(p, skew + n_lines * (line + gap) - gap, 1, true);
    int64_t stride = (by_rows ? line + gap : size) * (one_in(m->choices, 8) ? -1 : 1);
    bool swapped = one_in(m->choices, 12);
    p->column_stride = by_rows ? size : line + gap;
    for (int32_t j = 0; j < p->n_columns; j++)
        p->laid_out[j] = copy_column(
            &p->plain[j], p->n_rows,
            (fs_column){cells + skew + j * p->column_stride, stride, .swapped = swapped});
    p->first = p->laid_out[0];
}

/* Zeroes many of the plain cells, and stores the rest and a few zeros. */
static void make_sparse(maker *m) {
    problem *p = m->problem;
    size_t size = (size_t)size_of(p->plain->type);
    double density = ONE_OF(m->choices, double, 0.01, 0.1, 0.5, 1);
    int64_t *starts = NEW(p, int64_t, p->n_rows + 1), n = 0;
    int32_t *columns = NEW(p, int32_t, p->n_rows * p->n_columns);
    for (int64_t i = 0; i < p->n_rows; starts[++i] = n)
        for (int32_t j = 0; j < p->n_columns; j++)
            if (random_share(&m->noise) < density || !n)
                columns[n++] = j;
            else
                memset(cell_at(&p->plain[j], i), 0, size);
    fs_column values = {allocate(p, n, size, true), (int64_t)size, p->plain->type};
    for (int64_t i = 0; i < p->n_rows; i++)
        for (int64_t at = starts[i]; at < starts[i + 1]; at++)
            memcpy(cell_at(&values, at), cell_at(&p->plain[columns[at]], i), size);
    columns = memcpy(NEW(p, int32_t, n), columns, (size_t)n * sizeof *columns);
    p->sparse = (fs_sparse){starts, columns, values, n};
}

static void make_table(maker *m) {
    problem *p = m->problem;
    layout how = ONE_OF(m->choices, layout, BY_ROWS, BY_ROWS, BY_COLUMNS, SCATTERED, SPARSE);
    if (how == SPARSE && p->question == CURVE) how = BY_ROWS;
    make_plain_columns(m, how != SCATTERED,
                       one_in(m->choices, 4) && how != SPARSE && p->question != CURVE &&
                           p->objective.criterion != FS_ABSOLUTE_ERROR);
    poke_cells(m, p->plain, p->n_columns);
    p->laid_out = NEW(p, fs_column, p->n_columns);
    if (how == SPARSE) make_sparse(m);
    if (how == BY_ROWS || how == BY_COLUMNS) make_matrix(m, how == BY_ROWS);
    for (int32_t j = 0; how == SCATTERED && j < p->n_columns; j++)
        p->laid_out[j] = scatter_column(m, &p->plain[j]);
}

/* ---- The objective ---- */

static void make_labels(maker *m, fs_column *targets) {
    fs_objective *o = &m->problem->objective;
    choices *c = m->choices;
    int32_t n = ONE_OF(c, int32_t, 2, 2, 2, 3, 3, 4, 7, 12, 20, 70, 300, 5000);
    if (m->size == LARGE || m->problem->question == TREE) n = n > 70 ? 5 : n;
    bool codes = o->n_targets > 1 || m->problem->question == TREE ||
                 o->criterion == FS_CUSTOM_CLASSES || one_in(c, 2);
    m->problem->n_labels = n;
    o->n_classes = codes ? n * o->n_targets : 0;
    for (int32_t t = 0; t < o->n_targets; t++) {
        recipe r = {(fs_type)(FS_INT8 + choose(c, FS_UINT64)), FEW_VALUES, n, 1, t * n};
        if (n * o->n_targets > 100 && r.type < FS_INT16) r.type = FS_INT32;
        r.signal = ONE_OF(c, double, 0, 0.5, 0.9, 1);
        if (one_in(c, 6)) r = (recipe){r.type, MOSTLY_ZERO, n - 1, 1, r.offset, r.signal};
        if (!codes) r.offset = ONE_OF(c, double, 0, 0, -1, 1e6);
        targets[t] = make_column(m, r, random_bits(&m->noise));
    }
}

/* Mostly valid as a target, or with `positive` as a weight. */
static fs_column make_numbers(maker *m, bool positive) {
    choices *c = m->choices;
    recipe r = choose_recipe(c, choose_type(c), N_FINITE_SHAPES + 1);
    if (!one_in(c, 32)) {
        r.missing = 0;
        if (r.type < FS_INT32 || r.type == FS_FLOAT16 || r.type == FS_FLOAT32)
            r = (recipe){r.type, r.shape, r.n_values % 101, 1, 0, r.signal};
        if (r.scale > 1e200) r.offset = 0;
        if (positive) r.scale = fabs(r.scale), r.offset = fabs(r.offset);
    }
    return make_column(m, r, random_bits(&m->noise));
}

static const fs_column *make_weights(maker *m) {
    if (!one_in(m->choices, 2)) return NULL;
    fs_column *weights = NEW(m->problem, fs_column, 1);
    recipe bootstrap = {FS_UINT8, FEW_VALUES, ONE_OF(m->choices, int32_t, 1, 2, 4, 255), 1};
    bootstrap.offset = one_in(m->choices, 2) || bootstrap.n_values == 1;
    *weights = one_in(m->choices, 2) ? make_column(m, bootstrap, random_bits(&m->noise))
                                     : make_numbers(m, true);
    poke_cells(m, weights, 1);
    return weights;
}

static double imbalance(const double *left, const double *right, void *context) {
    (void)context;
    return left[0] == right[0] ? -1 : fmin(fabs(left[0]), fabs(right[0]));
}

/* Convex: how far the first sum on the left is from half the node's, which `state` holds. */
static double lopsidedness(const double *left, const double *right, void *state) {
    (void)right;
    return fabs(left[0] - *(double *)state);
}

static void halve_first(const double *sums, void *context, double *out) {
    (void)context;
    *out = isfinite(*sums) ? *sums / 2 : 0;
}

/* Each row stores its first target in some of the columns. */
static void make_sparse_targets(maker *m) {
    problem *p = m->problem;
    fs_objective *o = &p->objective;
    o->n_targets = 9;
    int64_t *starts = NEW(p, int64_t, p->n_rows + 1), n = *starts = 0;
    int32_t *columns = NEW(p, int32_t, 3 * p->n_rows);
    double *values = NEW(p, double, 3 * p->n_rows);
    for (int64_t i = 0; i < p->n_rows; starts[++i] = n)
        for (int32_t j = choose(&m->noise, 12); j < o->n_targets; j += 3 + choose(&m->noise, 6)) {
            values[n] = read_number(o->targets, i);
            columns[n++] = j;
        }
    const fs_sparse matrix = {starts, columns, {values, sizeof *values, FS_FLOAT64}, n};
    REQUIRE(fs_table_new_sparse(&matrix, o->n_targets, p->n_rows, &p->sparse_targets) == FS_OK);
    o->sparse_targets = p->sparse_targets;
}

static void make_custom(maker *m) {
    fs_objective *o = &m->problem->objective;
    o->is_convex = one_in(m->choices, 2);
    o->is_total = one_in(m->choices, 2);
    o->score = o->is_convex ? lopsidedness : imbalance;
    o->prepare = o->is_convex ? halve_first : NULL;
    o->n_state = o->n_values = 1;
    if (o->criterion == FS_CUSTOM && one_in(m->choices, 3)) o->value = halve_first;
    if (o->criterion == FS_CUSTOM && one_in(m->choices, 3)) make_sparse_targets(m);
}

static void make_objective(maker *m) {
    fs_objective *o = &m->problem->objective;
    choices *c = m->choices;
    o->size = sizeof *o;
    o->n_rows = m->problem->n_rows;
    o->n_targets = ONE_OF(c, int32_t, 1, 1, 1, 1, 1, 1, 2, 7);
    if (o->criterion == FS_NEWTON) o->n_targets = 2;
    if (o->criterion == FS_MISCLASSIFICATION || o->criterion == FS_CUSTOM_CLASSES) o->n_targets = 1;
    fs_column *targets = NEW(m->problem, fs_column, o->n_targets);
    o->targets = targets;
    if (fs_describe_criterion(o->criterion)->classifies) {
        make_labels(m, targets);
    } else {
        for (int32_t t = 0; t < o->n_targets; t++)
            targets[t] =
                make_numbers(m, o->criterion == FS_POISSON || (o->criterion == FS_NEWTON && t));
        poke_cells(m, targets, o->n_targets);
    }
    if (one_in(c, 8)) targets[0] = scatter_column(m, targets);
    o->weights = make_weights(m);
    o->min_rows_leaf = ONE_OF(c, int64_t, 1, 1, 1, 1, 0, 2, 5, o->n_rows / 8, o->n_rows / 2);
    o->min_weight_leaf = ONE_OF(c, double, 0, 0, 0, 0, 0, 1e-3, 3, (double)o->n_rows / 4);
    o->reg_lambda = ONE_OF(c, double, 0, 1, 1, 1e-6, 1e30);
    o->reg_alpha = ONE_OF(c, double, 0, 0, 0.5, 20, 1e-9);
    if (o->criterion == FS_CUSTOM || o->criterion == FS_CUSTOM_CLASSES) make_custom(m);
}

/* ---- The question ---- */

static const int8_t *make_directions(maker *m) {
    problem *p = m->problem;
    const fs_objective *o = &p->objective;
    bool allowed = (o->n_targets == 1 || o->criterion == FS_NEWTON) && !o->score &&
                   (o->criterion > FS_MISCLASSIFICATION || o->n_classes == 2);
    if (!one_in(m->choices, 4) || !allowed) return NULL;
    int8_t *directions = NEW(p, int8_t, p->n_columns);
    for (int32_t j = 0; j < p->n_columns; j++)
        directions[j] = p->plain[j].n_levels ? 0 : (int8_t)(choose(&m->noise, 3) - 1);
    return directions;
}

static void make_search(maker *m) {
    problem *p = m->problem;
    choices *c = m->choices;
    fs_search *s = &p->search;
    s->size = sizeof *s;
    s->random = one_in(c, 10) && !p->is_boosted;
    s->seed = random_bits(&m->noise);
    s->monotone = make_directions(m);
    s->lowest = ONE_OF(c, double, -INFINITY, -INFINITY, 0.3);
    s->highest = ONE_OF(c, double, INFINITY, INFINITY, 0.7, 50);
    if (p->question == CURVE || (m->size == SMALL && one_in(c, 3))) {
        int32_t *features = NEW(p, int32_t, p->n_columns);
        for (int32_t j = 0; j < p->n_columns; j++) {
            int32_t other = choose(&m->noise, j + 1);
            features[j] = features[other];
            features[other] = j;
        }
        s->n_features = p->question == CURVE ? 1 : 1 + choose(c, p->n_columns);
        s->features = features + p->n_columns - s->n_features;
    }
    if (!one_in(c, 3) || p->is_boosted) return;
    p->n_listed_rows = m->size == LARGE ? p->n_rows : 1 + choose(c, p->n_rows + 8);
    p->rows = NEW(p, uint32_t, p->n_listed_rows);
    for (int64_t i = 0; i < p->n_listed_rows; i++)
        p->rows[i] = (uint32_t)choose(&m->noise, p->n_rows);
}

static void make_growth(maker *m) {
    problem *p = m->problem;
    choices *c = m->choices;
    fs_growth *g = &p->growth;
    *g = (fs_growth){sizeof *g, p->rows, p->n_listed_rows, .keeps_lower = true};
    int64_t cells = p->n_rows * p->n_columns;
    g->max_depth = 1 + choose(c, m->size == LARGE ? 4 : cells > 4000 ? 8 : 40);
    g->min_rows_split = ONE_OF(c, int64_t, 2, 2, 10);
    g->max_leaves = ONE_OF(c, int64_t, 0, 0, 0, 1, 5, 30);
    g->min_gain = ONE_OF(c, double, 0, 0, 0, 0.01);
    g->min_weighted_gain = ONE_OF(c, double, 0, 0, 0, 0.001);
    g->max_features = one_in(c, 2) ? choose(c, p->n_columns) : 0;
    g->max_branch_features = ONE_OF(c, int32_t, 0, 0, 0, 0, 0, 0, 2);
    if (!one_in(c, 8)) return;
    uint8_t *groups = NEW(p, uint8_t, (g->n_groups = 2) * p->n_columns);
    for (int32_t j = 0; j < 2 * p->n_columns; j++) groups[j] = (uint8_t)choose(&m->noise, 2);
    g->groups = groups;
}

problem make_problem(choices *c, problem_size size) {
    problem p = {ONE_OF(c, question, BEST_SPLIT, BEST_SPLIT, BEST_SPLIT, BEST_SPLIT, EACH_SPLIT,
                        EACH_SPLIT, TREE, TREE, TREE, CURVE)};
    p.objective.criterion = one_in(c, 2)
                                ? (fs_criterion)choose(c, FS_CUSTOM_CLASSES + 1)
                                : ONE_OF(c, fs_criterion, FS_GINI, FS_ENTROPY, FS_SQUARED_ERROR);
    if ((p.is_boosted = p.question == TREE && one_in(c, 3))) p.objective.criterion = FS_NEWTON;
    p.max_bins = ONE_OF(c, int32_t, 0, 0, 3, 40, 255);
    maker m = {&p, c, {(uint64_t)choose(c, 1 << 24)}, .size = size};
    choose_shape(&m);
    m.hidden = NEW(&p, double, p.n_rows);
    for (int64_t i = 0; i < p.n_rows; i++) m.hidden[i] = random_share(&m.noise);
    make_table(&m);
    make_objective(&m);
    make_search(&m);
    make_growth(&m);
    return p;
}

int64_t work_of(const problem *p) {
    int64_t n_columns =
        p->question != TREE && p->search.features ? p->search.n_features : p->n_columns;
    int64_t per_cell = (4 + p->n_labels / 4) * p->objective.n_targets;
    return p->n_rows * n_columns * per_cell * (p->question == TREE ? 4 : 1);
}

void describe_problem(const problem *p) {
    const fs_objective *o = &p->objective;
    fprintf(stderr,
            "question %d on %lld rows (%lld listed) by %d columns (first of type %d, sparse %d)\n"
            "criterion %d, %d targets of type %d, %d classes, weights of type %d\n"
            "leaves of %lld rows and weight %g, %d features, random %d, monotone %d\n",
            p->question, (long long)p->n_rows, (long long)p->n_listed_rows, p->n_columns,
            p->plain->type, !!p->sparse.row_starts, o->criterion, o->n_targets, o->targets->type,
            o->n_classes, o->weights ? (int)o->weights->type : -1, (long long)o->min_rows_leaf,
            o->min_weight_leaf, p->search.n_features, p->search.random, !!p->search.monotone);
}

void free_problem(problem *p) {
    fs_table_free(p->sparse_targets);
    for (int32_t i = 0; i < p->n_blocks; i++) free(p->blocks[i].bytes);
    free(p->blocks);
}
