/* Choosing among the builds of kernels.c. */
#include "base/per_isa.h"
#include "search/node.h"

extern const kernels EACH_BUILD(fs_kernels);

fs_isa fs_usable_isa(fs_isa cap) {
#if defined(FS_HAS_AVX2)
    /* These also check that the operating system saves the wide registers. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
#if defined(FS_HAS_AVX512)
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (cap >= FS_AVX512 && avx512) return FS_AVX512;
#endif
    if (cap >= FS_AVX2 && avx2) return FS_AVX2;
#elif defined(FS_HAS_NEON)
    if (cap >= FS_NEON) return FS_NEON;
#endif
    (void)cap;
    return FS_PORTABLE;
}

const kernels *kernels_for(fs_isa isa) { return BUILD_FOR(isa, fs_kernels); }
