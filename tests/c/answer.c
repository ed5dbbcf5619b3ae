#include "answer.h"

#include <math.h>
#include <string.h>

#include "require.h"

void note_bits(answer *a, const char *name, uint64_t bits) {
    if (!(a->n_facts & (a->n_facts - 1)))
        REQUIRE(a->facts = realloc(a->facts, (2 * a->n_facts + 1) * sizeof *a->facts));
    a->facts[a->n_facts++] = (fact){name, bits};
}

void note_real(answer *a, const char *name, double x) {
    /* Processors differ in the sign that they give a NaN. */
    note_bits(a, name, (fs_value){.real = isnan(x) ? NAN : x}.natural);
}

fs_status open_table(const problem *p, const engine *e, fs_table **table) {
    fs_table *source;
    fs_status status = e->form != PLAIN && p->sparse.row_starts
                           ? fs_table_new_sparse(&p->sparse, p->n_columns, p->n_rows, &source)
                           : fs_table_new(e->form == PLAIN ? p->plain : p->laid_out, p->n_columns,
                                          p->n_rows, &source);
    if (status != FS_OK) return status;
    *table = source;
    if (e->form < PREPARED && !p->is_boosted) return FS_OK;
    status = p->is_boosted ? fs_table_prepare_boosting(source, p->max_bins, p->objective.weights,
                                                       &e->host, table)
             : e->form == PREPARED ? fs_table_prepare(source, &e->host, table)
                                   : fs_table_prepare_for(source, 4, &e->host, table);
    fs_table_free(source);
    return status;
}

answer solve_with(const problem *p, const engine *e, const fs_table *table, fs_node *node) {
    answer a = {0};
    a.status = p->question == TREE ? answer_tree(&a, p, e, table, node)
                                   : answer_splits(&a, p, e, table, node);
    NOTE(&a, a.status);
    return a;
}

answer solve(const problem *p, const engine *e) {
    fs_table *table;
    answer a = {open_table(p, e, &table)};
    if (a.status != FS_OK) return a;
    fs_node *node = fs_node_new(e->isa);
    a = node ? solve_with(p, e, table, node) : (answer){FS_NO_MEMORY};
    fs_node_free(node);
    fs_table_free(table);
    return a;
}

static void print_fact(const char *source, const answer *a, size_t at) {
    fact f = at < a->n_facts ? a->facts[at] : (fact){"the end"};
    fprintf(stderr, "%s: status %d, and fact %zu is %s = %lld or %.17g\n", source, a->status, at,
            f.name, (long long)f.bits, (fs_value){.natural = f.bits}.real);
}

void require_same(const problem *p, const engine *e, const answer *expected, answer found) {
    size_t at = 0;
    while (at < expected->n_facts && at < found.n_facts &&
           expected->facts[at].bits == found.facts[at].bits)
        at++;
    bool same = at == expected->n_facts && at == found.n_facts;
    if (!same || found.contradiction) {
        describe_problem(p);
        fprintf(stderr, "instruction set %d, route %d, table form %d, %d threads\n", e->isa,
                e->route, e->form, e->host.n_threads);
        if (found.contradiction) fprintf(stderr, "not true: %s\n", found.contradiction);
        if (!same) print_fact("expected", expected, at), print_fact("found", &found, at);
        abort();
    }
    free_answer(&found);
}

void free_answer(answer *a) { free(a->facts); }
