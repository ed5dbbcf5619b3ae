/* Refusing any allocation gives FS_NO_MEMORY or the right answer, and the node stays usable.
 * LeakSanitizer sees what is lost. Problems are tried until every site has been refused.
 * Usage: test_no_memory FIRST_SEED N_PROBLEMS */
#include <string.h>

#include "allocation_sites.h"
#include "answer.h"
#include "hosts.h"
#include "require.h"

enum { MAX_SITES = 1024, MAX_FURTHER_PROBLEMS = 5000 };

#define N_SITES (__stop_allocation_sites - __start_allocation_sites)

static long n_visits[MAX_SITES], n_refusals[MAX_SITES];
static long victim, victim_visit;

static bool is_victim(const allocation_site *site) {
    long index = site - __start_allocation_sites;
    return ++n_visits[index] == victim_visit && index == victim;
}

static void aim_at(long site, long visit) {
    memset(n_visits, 0, sizeof n_visits);
    victim = site;
    victim_visit = visit;
}

static void refuse_once(const problem *p, const engine *e, const answer *expected, long site,
                        long visit) {
    aim_at(site, visit);
    fs_table *table;
    fs_status status = open_table(p, e, &table);
    REQUIRE(status == FS_OK || status == FS_NO_MEMORY);
    fs_node *node = status == FS_OK ? fs_node_new(e->isa) : NULL;
    if (node) {
        answer first = solve_with(p, e, table, node);
        if (first.status == FS_NO_MEMORY)
            free_answer(&first);
        else
            require_same(p, e, expected, first); /* it found another way */
        require_same(p, e, expected, solve_with(p, e, table, node));
    }
    fs_node_free(node);
    if (status == FS_OK) fs_table_free(table);
    REQUIRE(n_visits[site] >= visit);
    n_refusals[site]++;
}

/* Refuses each site's first and last visit, if it has had fewer than `enough` refusals. */
static void try_problem(uint64_t seed, problem_size size, long enough) {
    choices c = {seed};
    problem p = make_problem(&c, size);
    engine e = {FS_AVX512, seed % 7 ? FS_ANY_ROUTE : FS_TARGETS_ROUTE,
                seed % 2 ? PREPARED : LAID_OUT, serial_host(2)};
    aim_at(-1, 0);
    answer expected = solve(&p, &e);
    long visits[MAX_SITES];
    memcpy(visits, n_visits, sizeof visits);
    for (long site = 0; site < N_SITES && expected.status == FS_OK; site++) {
        if (!visits[site] || n_refusals[site] >= enough) continue;
        refuse_once(&p, &e, &expected, site, 1);
        if (visits[site] > 1) refuse_once(&p, &e, &expected, site, visits[site]);
    }
    free_answer(&expected);
    free_problem(&p);
}

/* Copies of a site, in several files or instruction sets, count as one. */
static bool is_same_line(long i, long j) {
    const allocation_site *a = &__start_allocation_sites[i], *b = &__start_allocation_sites[j];
    return a->line == b->line && !strcmp(strrchr(a->file, '/'), strrchr(b->file, '/'));
}

static long count_untried(bool report) {
    long n_lines = 0, n_untried = 0, total = 0;
    for (long i = 0; i < N_SITES; i++) {
        long first = 0, n = 0;
        while (!is_same_line(first, i)) first++;
        if (first < i) continue;
        for (long j = i; j < N_SITES; j++) n += is_same_line(i, j) ? n_refusals[j] : 0;
        n_lines++, n_untried += !n, total += n;
        if (report && !n)
            fprintf(stderr, "%s:%d: never reached\n", __start_allocation_sites[i].file,
                    __start_allocation_sites[i].line);
    }
    if (report) printf("%ld refusals at %ld of %ld lines\n", total, n_lines - n_untried, n_lines);
    return n_untried;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && N_SITES > 0 && N_SITES <= MAX_SITES);
    long first = atol(argv[1]), n = atol(argv[2]);
    should_refuse = is_victim;
    for (long i = 0; i < n; i++) try_problem((uint64_t)(first + i), SMALL, n / 20);
    for (long i = n; i < n + MAX_FURTHER_PROBLEMS && count_untried(false); i++)
        try_problem((uint64_t)(first + i), i % 100 ? SMALL : LARGE, 1);
    return count_untried(true) > 0;
}
