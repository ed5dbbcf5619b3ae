/* The answer to a question about one node. */
#include "answer.h"
#include "base/common.h"
#include "require.h"

static void note_split(void *context, const fs_split *split) {
    answer *a = context;
    NOTE(a, split->rule);
    if (split->rule == FS_NO_SPLIT) return;
    NOTE(a, split->feature);
    NOTE_REAL(a, split->gain);
    NOTE_REAL(a, split->threshold);
    NOTE(a, split->limit.natural);
    NOTE(a, split->lower.natural);
    NOTE(a, split->upper.natural);
    NOTE(a, split->missing_left);
    NOTE(a, split->exact);
    NOTE(a, split->n_left_levels);
    for (int32_t i = 0; i < split->n_left_levels + split->n_right_levels; i++)
        NOTE(a, split->levels[i]);
}

static void note_summary(answer *a, const fs_summary *summary) {
    NOTE(a, summary->n_rows);
    NOTE(a, summary->pure);
    NOTE_REAL(a, summary->weight);
    NOTE_REAL(a, summary->impurity);
    for (int32_t v = 0; v < summary->n_values; v++) {
        NOTE_REAL(a, summary->values[v]);
        if (summary->labels) NOTE(a, summary->labels[v]);
    }
}

typedef struct {
    answer *answer;
    const problem *problem;
    const fs_table *table;
    fs_node *node;
    fs_search search;
    fs_summary summary;
    fs_split *splits;
    double *values;
    uint32_t *rows;
    int64_t n_rows;
} inquiry;

/* Summarises the children of a split, and leaves the larger side's rows. */
static fs_status follow_split(inquiry *q, int32_t index) {
    answer *a = q->answer;
    fs_summary children[2];
    REQUIRE(q->values = realloc(q->values, 2 * (size_t)q->summary.n_values * sizeof(double)));
    TRY(fs_node_children(q->node, q->table, index, children, q->values));
    note_summary(a, &children[0]);
    note_summary(a, &children[1]);
    int64_t n_left;
    TRY(fs_partition(q->node, q->table, &q->splits[index], q->rows, q->n_rows, &n_left));
    NOTE(a, n_left);
    EXPECT(a, children[0].n_rows + children[1].n_rows == q->summary.n_rows);
    EXPECT(a, MIN(children[0].n_rows, children[1].n_rows) >= q->problem->objective.min_rows_leaf);
    EXPECT(a, q->problem->objective.weights || n_left == children[0].n_rows);
    if (2 * n_left < q->n_rows) q->rows += n_left;
    q->n_rows = MAX(n_left, q->n_rows - n_left);
    return FS_OK;
}

/* Searches the node and then one of its children, which meets the scratch space as it was left. */
static fs_status inquire(inquiry *q) {
    const problem *p = q->problem;
    int32_t n_features = q->search.features ? q->search.n_features : p->n_columns;
    for (int depth = 0; depth < 2; depth++) {
        TRY(fs_node_set(q->node, &p->objective, depth ? q->rows : p->rows, q->n_rows, &q->summary));
        note_summary(q->answer, &q->summary);
        if (p->question == CURVE)
            return fs_node_curve(q->node, q->table, &q->search, note_split, q->answer);
        bool each = p->question == EACH_SPLIT && !depth;
        TRY((each ? fs_node_search_each : fs_node_search)(q->node, q->table, &q->search,
                                                          q->splits));
        int32_t last_found = -1;
        for (int32_t i = 0; i < (each ? n_features : 1); i++) {
            note_split(q->answer, &q->splits[i]);
            if (q->splits[i].rule == FS_NO_SPLIT) continue;
            EXPECT(q->answer, q->splits[i].gain >= 0);
            last_found = i;
        }
        if (last_found < 0) break;
        TRY(follow_split(q, last_found));
    }
    return FS_OK;
}

fs_status answer_splits(answer *a, const problem *p, const engine *e, const fs_table *table,
                        fs_node *node) {
    inquiry q = {a, p, table, node, p->search, .n_rows = p->rows ? p->n_listed_rows : p->n_rows};
    q.search.route = e->route;
    q.search.host = e->host;
    uint32_t *rows = q.rows = malloc((size_t)q.n_rows * sizeof *rows);
    q.splits = malloc((size_t)p->n_columns * sizeof *q.splits);
    REQUIRE(rows && q.splits);
    for (int64_t i = 0; i < q.n_rows; i++) rows[i] = p->rows ? p->rows[i] : (uint32_t)i;
    fs_status status = inquire(&q);
    free(rows);
    free(q.splits);
    free(q.values);
    return status;
}
