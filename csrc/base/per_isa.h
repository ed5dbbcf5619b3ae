/* For a file that the build compiles once per instruction set, with FS_ISA as that set's name. */
#pragma once

#define JOINED(name, isa) name##_##isa
#define WITH_ISA(name, isa) JOINED(name, isa)

/* Declares each build of a function or table, and picks the one for a usable fs_isa. */
#define EACH_BUILD(name) name##_portable, name##_neon, name##_avx2, name##_avx512
#if defined(FS_HAS_AVX512)
#define BUILD_FOR(isa, name)                                                                       \
    ((isa) == FS_AVX512 ? &name##_avx512 : (isa) == FS_AVX2 ? &name##_avx2 : &name##_portable)
#elif defined(FS_HAS_AVX2)
#define BUILD_FOR(isa, name) ((isa) == FS_AVX2 ? &name##_avx2 : &name##_portable)
#elif defined(FS_HAS_NEON)
#define BUILD_FOR(isa, name) ((isa) == FS_NEON ? &name##_neon : &name##_portable)
#else
#define BUILD_FOR(isa, name) ((void)(isa), &name##_portable)
#endif
