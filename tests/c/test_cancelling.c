/* A call that is cancelled says so, loses no memory, and leaves its table and node usable.
 * Usage: test_cancelling FIRST_SEED N_LARGE */
#include "answer.h"
#include "hosts.h"
#include "require.h"

/* Says yes once, when `*context` has run down to 0. */
static int count_down(void *context) { return --*(_Atomic long *)context == 0; }

static bool try_problem(uint64_t seed) {
    choices c = {seed};
    problem p = make_problem(&c, LARGE);
    _Atomic long n_left = 0;
    engine e = {FS_AVX512, FS_ANY_ROUTE, PREPARED, serial_host(1 + (int32_t)(seed % 2))};
    e.host.context = (void *)&n_left;
    e.host.cancelled = count_down;
    answer expected = solve(&p, &e);
    long n_asked = -n_left;
    if (n_asked) {
        n_left = 1 + choose(&c, n_asked);
        fs_table *table;
        fs_status status = open_table(&p, &e, &table);
        if (status == FS_OK) {
            fs_node *node = fs_node_new(e.isa);
            answer stopped = solve_with(&p, &e, table, node);
            status = stopped.status;
            free_answer(&stopped);
            require_same(&p, &e, &expected, solve_with(&p, &e, table, node));
            fs_node_free(node);
            fs_table_free(table);
        }
        REQUIRE(status == FS_CANCELLED);
    }
    free_answer(&expected);
    free_problem(&p);
    return n_asked;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    long n_cancelled = 0;
    for (long seed = atol(argv[1]); n_cancelled < atol(argv[2]); seed++)
        n_cancelled += try_problem((uint64_t)seed);
}
