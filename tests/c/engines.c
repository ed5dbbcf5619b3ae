#include "engines.h"

#include "base/common.h"
#include "hosts.h"

/* A route that cannot take the problem would only repeat another. */
static bool is_worth_forcing(const problem *p, fs_route route) {
    if (p->is_boosted) return route == FS_ANY_ROUTE;
    const bool has_small_nodes = p->rows || p->question == TREE;
    if (route == FS_NETWORK_ROUTE) return p->n_rows <= 1024 || has_small_nodes;
    if (route == FS_PAIR_ROUTE) return p->n_rows <= 32 || has_small_nodes;
    return route == FS_TARGETS_ROUTE ? p->objective.n_targets > 1 : route != FS_SORT_ROUTE;
}

uint64_t compare_engines(const problem *p, choices *c) {
    answer expected = solve(p, &REFERENCE);
    int32_t turn = choose(c, 3);
    for (fs_isa isa = FS_PORTABLE; isa <= FS_AVX512; isa++, turn++) {
        for (int32_t route = 0; route < N_ROUTES && fs_usable_isa(isa) == isa; route++) {
            if (!is_worth_forcing(p, (fs_route)route)) continue;
            engine e = {isa, (fs_route)route, LAID_OUT + (turn + route) % 3,
                        serial_host(1 + (turn + route) % 4)};
            if (route == FS_STRIP_ROUTE || route == FS_PAIR_ROUTE) e.form = PREPARED;
            require_same(p, &e, &expected, solve(p, &e));
        }
    }
    uint64_t digest = 0;
    for (size_t i = 0; i < expected.n_facts; i++) digest = mix(digest ^ expected.facts[i].bits);
    free_answer(&expected);
    return digest;
}
