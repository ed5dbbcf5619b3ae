/* Every instruction set, route and form of table gives the bits of the plain sort.
 * Usage: test_routes FIRST_SEED N_SMALL N_LARGE
 * It prints a digest of each answer, so that two builds can be compared. */
#include "engines.h"
#include "require.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    long first = atol(argv[1]), n_small = atol(argv[2]), n_large = atol(argv[3]);
    fprintf(stderr, "widest instruction set: %s\n",
            (const char *[]){"portable", "neon", "avx2", "avx512"}[fs_usable_isa(FS_AVX512)]);
    for (long i = 0; i < n_small + n_large; i++) {
        choices c = {(uint64_t)(first + i)};
        problem p = make_problem(&c, i < n_small ? SMALL : LARGE);
        printf("seed %ld: ", first + i);
        fflush(stdout);
        printf("%016llx\n", (unsigned long long)compare_engines(&p, &c));
        free_problem(&p);
    }
}
