/* For ThreadSanitizer: a host's threads share one call, and the caller's threads share one table.
 * Usage: test_threads FIRST_SEED N_SMALL N_LARGE */
#include "answer.h"
#include "hosts.h"
#include "require.h"

enum { N_CALLERS = 2, N_THREADS = 3 };

typedef struct {
    const problem *problem;
    engine engine;
    fs_table *table;
    answer expected;
} shared_work;

static void call(void *argument, int32_t index) {
    (void)index;
    const shared_work *s = argument;
    fs_node *node = fs_node_new(s->engine.isa);
    require_same(s->problem, &s->engine, &s->expected,
                 solve_with(s->problem, &s->engine, s->table, node));
    fs_node_free(node);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    long first = atol(argv[1]), n_small = atol(argv[2]), n_large = atol(argv[3]);
    for (long i = 0; i < n_small + n_large; i++) {
        choices c = {(uint64_t)(first + i)};
        problem p = make_problem(&c, i < n_small ? SMALL : LARGE);
        shared_work s = {&p, {FS_AVX512, FS_ANY_ROUTE, i % 2 ? PREPARED : LAID_OUT}};
        s.expected = solve(&p, &s.engine);
        s.engine.host = threaded_host(N_THREADS);
        REQUIRE(open_table(&p, &s.engine, &s.table) == FS_OK);
        s.engine.host.run(NULL, call, &s, N_CALLERS);
        fs_table_free(s.table);
        free_answer(&s.expected);
        free_problem(&p);
    }
}
