/* libFuzzer's entry: the bytes choose a problem, and every engine must answer it alike. */
#include "engines.h"

enum { MAX_WORK = 100000 }; /* a few slow problems would take all the time; test_routes has them */

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes) {
    choices c = {0, bytes, n_bytes};
    problem p = make_problem(&c, SMALL);
    if (work_of(&p) <= MAX_WORK) compare_engines(&p, &c);
    free_problem(&p);
    return 0;
}
