/* Vectors with one lane per column. All the intrinsics are here. */
#ifndef FS_SIMD_H
#define FS_SIMD_H

#include "../common.h"

#if defined(FS_ISA_avx512)
#include <immintrin.h>
#define LANES 16
#elif defined(FS_ISA_avx2)
#include <immintrin.h>
#define LANES 8
#elif defined(FS_ISA_neon)
#include <arm_neon.h>
#define LANES 4
#else
#define LANES 4
#endif

/* A comparison gives a `vi` mask: -1 in the lanes where it holds, and 0 in the others. */
typedef float vf __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t vi __attribute__((vector_size(4 * LANES), may_alias));
typedef uint16_t vcode __attribute__((vector_size(2 * LANES), may_alias));

#define FOR_LANES(lane) for (int lane = 0; lane < LANES; lane++)

/* Runs over the set bits of `bits`, lowest first. */
#define FOR_SET_LANES(lane, bits)                                                                  \
    for (unsigned rest_ = (bits), lane; rest_ && (lane = __builtin_ctz(rest_), 1);                 \
         rest_ &= rest_ - 1)

INLINE vf splat(float x) { return x - (vf){0}; }
INLINE vi splat_int(int32_t x) { return x - (vi){0}; }
INLINE vf to_float(vi x) { return __builtin_convertvector(x, vf); }
INLINE vi to_int(vf x) { return __builtin_convertvector(x, vi); }
INLINE vf magnitude(vf x) { return (vf)((vi)x & INT32_MAX); }
INLINE vf keep(vi mask, vf x) { return (vf)(mask & (vi)x); }
INLINE vi choose_int(vi mask, vi yes, vi no) { return (mask & yes) | (~mask & no); }
INLINE vf choose(vi mask, vf yes, vf no) { return (vf)choose_int(mask, (vi)yes, (vi)no); }

INLINE vi lane_numbers(void) {
    vi numbers;
    FOR_LANES(lane) numbers[lane] = lane;
    return numbers;
}

/* lesser, greater   give `b` if `a` is NaN
 * fused             a * b + c, rounded once or twice
 * lane_bits         one bit per lane of a mask
 * load_first        `n` floats from memory, then zeros; reads no further
 * add_if_at_most    sum + amount in the lanes where a <= b
 * upper_halves      the upper 32 bits of one int64 per lane */
#if defined(FS_ISA_avx512)

INLINE vf lesser(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf greater(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf fused(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE unsigned lane_bits(vi mask) { return _mm512_movepi32_mask((__m512i)mask); }
INLINE vf load_first(const void *p, int n) { return _mm512_maskz_loadu_ps((1u << n) - 1, p); }
INLINE vi add_if_at_most(vi sum, vi amount, vf a, vf b) {
    __mmask16 at_most = _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
    return (vi)_mm512_mask_add_epi32((__m512i)sum, at_most, (__m512i)sum, (__m512i)amount);
}
INLINE vi upper_halves(const int64_t *p) {
    return (vi)_mm512_permutex2var_epi32(_mm512_loadu_si512(p), (__m512i)(2 * lane_numbers() + 1),
                                         _mm512_loadu_si512(p + 8));
}

#else

INLINE vi add_if_at_most(vi sum, vi amount, vf a, vf b) {
    return __builtin_constant_p(amount[0]) && amount[0] == 1 ? sum - (a <= b)
                                                             : sum + (amount & (a <= b));
}

#if defined(FS_ISA_avx2)

INLINE vf lesser(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf greater(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf fused(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE unsigned lane_bits(vi mask) { return (unsigned)_mm256_movemask_ps((__m256)mask); }
INLINE vf load_first(const void *p, int n) {
    return _mm256_maskload_ps(p, (__m256i)(lane_numbers() < n));
}
INLINE vi upper_halves(const int64_t *p) {
    __m256 odd = _mm256_shuffle_ps(_mm256_loadu_ps((const float *)p),
                                   _mm256_loadu_ps((const float *)(p + 4)), 0xdd);
    return (vi)_mm256_permute4x64_pd((__m256d)odd, 0xd8);
}

#else

#if defined(FS_ISA_neon)
INLINE vf lesser(vf a, vf b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
INLINE vf greater(vf a, vf b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
INLINE vf fused(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE unsigned lane_bits(vi mask) { return (unsigned)vaddvq_s32(mask & (vi){1, 2, 4, 8}); }
#else
INLINE vf lesser(vf a, vf b) { return choose(a < b, a, b); }
INLINE vf greater(vf a, vf b) { return choose(a > b, a, b); }
INLINE vf fused(vf a, vf b, vf c) { return a * b + c; }
INLINE unsigned lane_bits(vi mask) {
    vi bits = mask & (vi){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
}
#endif

INLINE vf load_first(const void *p, int n) {
    float x[LANES] = {0};
    FOR_LANES(lane) if (lane < n) memcpy(&x[lane], (const char *)p + 4 * lane, 4);
    return (vf){x[0], x[1], x[2], x[3]};
}
INLINE vi upper_halves(const int64_t *p) {
    vi halves;
    FOR_LANES(lane) halves[lane] = (int32_t)(p[lane] >> 32);
    return halves;
}

#endif
#endif

INLINE bool any(vi mask) { return lane_bits(mask) != 0; }

INLINE vi greater_int(vi a, vi b) {
    FOR_LANES(lane) a[lane] = MAX(a[lane], b[lane]);
    return a;
}

INLINE vi lesser_int(vi a, vi b) {
    FOR_LANES(lane) a[lane] = MIN(a[lane], b[lane]);
    return a;
}

INLINE int32_t greatest_int(vi x) {
    int32_t most = INT32_MIN;
    FOR_LANES(lane) most = MAX(most, x[lane]);
    return most;
}

/* The greatest lane, if any is not negative: such floats order as their bits do. */
INLINE float greatest(vf x) { return ((vf)splat_int(greatest_int((vi)x)))[0]; }

/* The natural logarithm of positive, normal floats, to a relative error of 3e-7. */
INLINE vf logarithm(vf x) {
    /* x = m * 2^e with m within a factor of sqrt(2) of 1, and ln m = 2 atanh((m-1) / (m+1)). */
    const int32_t bits_of_sqrt_half = 0x3f3504f3;
    vi e = ((vi)x - bits_of_sqrt_half) >> 23;
    vf m = (vf)((vi)x - e * (1 << 23));
    vf s = (m - 1) / (m + 1), s2 = s * s;
    vf series = fused(fused(fused(splat(2.f / 7), s2, splat(2.f / 5)), s2, splat(2.f / 3)), s2,
                      splat(2));
    return fused(to_float(e), splat(0.69314718f), s * series);
}

#endif
