/* For AddressSanitizer: another thread changes the cells, targets and weights during each call.
 * Any answer or status will do, but the call must end and stay within its memory.
 * Usage: test_changing_data FIRST_SEED N_SMALL N_LARGE */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "answer.h"
#include "hosts.h"
#include "require.h"

enum { N_ROUNDS = 6, MAX_SECONDS = 120 };

typedef struct {
    const problem *problem;
    choices choices;
    _Atomic long n_changes;
    _Atomic bool finished;
} meddler;

/* Mostly moves cells about, as they then stay valid and the call goes on. */
static void change(const block *b, choices *c) {
    size_t size = 1 + (size_t)choose(c, one_in(c, 2) ? (int64_t)b->size : 8) % b->size;
    size_t to = (size_t)choose(c, (int64_t)(b->size - size + 1)) & ~(size_t)7;
    size_t from = (size_t)choose(c, (int64_t)(b->size - size + 1)) & ~(size_t)7;
    if (one_in(c, 8))
        memset(b->bytes + to, ONE_OF(c, int, 0, 0, 0, 1, 0x7f, 0x80, 0xff), size);
    else
        memmove(b->bytes + to, b->bytes + from, size);
}

static void *meddle(void *argument) {
    meddler *m = argument;
    const problem *p = m->problem;
    for (; !m->finished; m->n_changes++) {
        /* The targets and weights are among the last blocks. */
        int32_t reach = one_in(&m->choices, 2) && p->n_blocks > 12 ? 12 : p->n_blocks;
        for (int i = 0; i < 4; i++) {
            const block *b = &p->blocks[p->n_blocks - 1 - choose(&m->choices, reach)];
            if (b->holds_cells) change(b, &m->choices);
        }
        usleep(20); /* waking interrupts the call, even on one core */
    }
    return NULL;
}

static long try_problem(uint64_t seed, problem_size size, int round) {
    choices c = {seed};
    problem p = make_problem(&c, size);
    engine e = {(fs_isa)(FS_AVX512 - (seed + (uint64_t)round) % 4), (fs_route)(round % N_ROUTES),
                (table_form)(round % 3), threaded_host(2)};
    meddler m = {&p, {random_bits(&c) + (uint64_t)round}};
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, meddle, &m));
    alarm(MAX_SECONDS);
    answer a = solve(&p, &e);
    m.finished = true;
    REQUIRE(!pthread_join(thread, NULL));
    free_answer(&a);
    free_problem(&p);
    return m.n_changes;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4 && !prctl(PR_SET_TIMERSLACK, 1));
    long first = atol(argv[1]), n_small = atol(argv[2]), n_large = atol(argv[3]), n_changes = 0;
    for (long i = 0; i < n_small + n_large; i++)
        for (int round = 0; round < N_ROUNDS; round++)
            n_changes += try_problem((uint64_t)(first + i), i < n_small ? SMALL : LARGE, round);
    printf("%ld interruptions of %ld problems\n", n_changes, N_ROUNDS * (n_small + n_large));
    REQUIRE(n_changes > n_small + n_large);
}
