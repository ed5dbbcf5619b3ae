/* libFuzzer's entry: the bytes choose a problem, and every engine must answer it alike. */
#include "engines.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes) {
    choices c = {0, bytes, n_bytes};
    problem p = make_problem(&c, SMALL);
    compare_engines(&p, &c);
    free_problem(&p);
    return 0;
}
