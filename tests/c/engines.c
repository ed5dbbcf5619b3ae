#include "engines.h"

#include "common.h"
#include "hosts.h"

uint64_t compare_engines(const problem *p, choices *c) {
    static const fs_route routes[] = {FS_ANY_ROUTE, FS_NETWORK_ROUTE, FS_BUCKET_ROUTE};
    answer expected = solve(p, &REFERENCE);
    int32_t turn = choose(c, 3);
    for (fs_isa isa = FS_PORTABLE; isa <= FS_AVX512; isa++, turn++) {
        for (int32_t r = 0; r < 3 && fs_usable_isa(isa) == isa; r++) {
            /* Above 1024 rows the network route is no choice of its own. */
            if (routes[r] == FS_NETWORK_ROUTE && p->n_rows > 1024 && p->question != TREE) continue;
            engine e = {isa, routes[r], (turn + r) % 3 ? LAID_OUT : PREPARED,
                        serial_host(1 + (turn + r) % 4)};
            require_same(p, &e, &expected, solve(p, &e));
        }
    }
    uint64_t digest = 0;
    for (size_t i = 0; i < expected.n_facts; i++) digest = mix(digest ^ expected.facts[i].bits);
    free_answer(&expected);
    return digest;
}
