/* Vectors with one lane per column. All the intrinsics are here. */
#pragma once

#include "base/common.h"

/* A file whose data comes in fours asks for this before its first include. */
#if defined(AT_MOST_256_BITS) && defined(FS_ISA_avx512)
#undef FS_ISA_avx512
#define FS_ISA_avx2
#endif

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
typedef uint32_t vu __attribute__((vector_size(4 * LANES), may_alias));

/* Half a block, as doubles or as their bits. */
typedef double vd __attribute__((vector_size(4 * LANES), may_alias));
typedef uint64_t vbits __attribute__((vector_size(4 * LANES), may_alias));
typedef float vhalf __attribute__((vector_size(2 * LANES), may_alias));

#if defined(__clang__)
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
#endif

#define HALF_LANES (LANES / 2)
#define ALL_LANES ((1u << LANES) - 1)
#define FOR_LANES(lane) for (int lane = 0; lane < LANES; lane++)

/* f(0), f(1), ... f(255), for constant tables. */
#define EACH_OF_4(f, i) f(i), f(i + 1), f(i + 2), f(i + 3)
#define EACH_OF_16(f, i)                                                                           \
    EACH_OF_4(f, i), EACH_OF_4(f, i + 4), EACH_OF_4(f, i + 8), EACH_OF_4(f, i + 12)
#define EACH_OF_64(f, i)                                                                           \
    EACH_OF_16(f, i), EACH_OF_16(f, i + 16), EACH_OF_16(f, i + 32), EACH_OF_16(f, i + 48)
#define EACH_OF_256(f) EACH_OF_64(f, 0), EACH_OF_64(f, 64), EACH_OF_64(f, 128), EACH_OF_64(f, 192)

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
INLINE vi select_ints(vi mask, vi yes, vi no) { return (mask & yes) | (~mask & no); }
INLINE vf select_floats(vi mask, vf yes, vf no) { return (vf)select_ints(mask, (vi)yes, (vi)no); }

/* f(0), f(1), ... for every lane. */
#if LANES == 4
#define EACH_LANE(f) EACH_OF_4(f, 0)
#define EACH_HALF_LANE(f) f(0), f(1)
#elif LANES == 8
#define EACH_LANE(f) EACH_OF_4(f, 0), EACH_OF_4(f, 4)
#define EACH_HALF_LANE(f) EACH_OF_4(f, 0)
#else
#define EACH_LANE(f) EACH_OF_16(f, 0)
#define EACH_HALF_LANE(f) EACH_OF_4(f, 0), EACH_OF_4(f, 4)
#endif

/* Written out, so that compilers insert each lane straight from where it lies. */
#define LANE_OF_X(i) x[i]
INLINE vf vector_of(const float *x) { return (vf){EACH_LANE(LANE_OF_X)}; }
INLINE vd doubles_of(const double *x) { return (vd){EACH_HALF_LANE(LANE_OF_X)}; }

INLINE vi load_ints(const void *from) {
    vi x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store_ints(void *to, vi x) { memcpy(to, &x, sizeof x); }

INLINE vi lane_numbers(void) {
    vi numbers;
    FOR_LANES(lane) numbers[lane] = lane;
    return numbers;
}

/* The numbers of a set's lanes, a byte apiece. */
#define LANE_PLACE(m, j)                                                                           \
    ((m) >> j & 1 ? (uint64_t)j << 8 * __builtin_popcount((m) & ((1 << j) - 1)) : 0)
#define LANE_ORDER(m)                                                                              \
    (LANE_PLACE(m, 1) | LANE_PLACE(m, 2) | LANE_PLACE(m, 3) | LANE_PLACE(m, 4) |                   \
     LANE_PLACE(m, 5) | LANE_PLACE(m, 6) | LANE_PLACE(m, 7))

typedef uint8_t byte_lanes __attribute__((vector_size(16)));
typedef uint64_t four_sums __attribute__((vector_size(32), may_alias));

/* min_, max_floats  give `b` if `a` is NaN, as do their forms for doubles
 * fused             a * b + c, rounded once or twice
 * lane_bits         one bit per lane of a mask
 * shift_down        x >> counts for x >= 0, or something close that rises with x
 * with_sign_of      x, -x or 0, as `sign` is positive, negative or 0
 * fraction_bits     0 for an integer or NaN; for anything else, and perhaps a huge integer, not 0
 * widen             half a block, from floats to doubles
 * chosen_lanes      the numbers of the lanes named in `bits`, side by side, and then any lanes'
 * load_lanes        reads the lanes of a mask, and takes the others from `rest`
 * widen_bytes       the first LANES bytes, one per lane
 * store_bytes       writes each lane's lowest byte
 * look_up           x[lanes % LANES]
 * upper_halves      the upper 32 bits of one int64 per lane */
#if defined(FS_ISA_avx512)

INLINE vi min_ints(vi a, vi b) { return (vi)_mm512_min_epi32((__m512i)a, (__m512i)b); }
INLINE vi max_ints(vi a, vi b) { return (vi)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE vf min_floats(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf max_floats(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf fused(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE unsigned lane_bits(vi mask) { return _mm512_movepi32_mask((__m512i)mask); }
INLINE vi shift_down(vi x, vi counts) { return (vi)_mm512_srlv_epi32((__m512i)x, (__m512i)counts); }
INLINE vi with_sign_of(vi x, vi sign) {
    __m512i kept =
        _mm512_maskz_mov_epi32(_mm512_test_epi32_mask((__m512i)sign, (__m512i)sign), (__m512i)x);
    return (vi)_mm512_mask_sub_epi32(kept, _mm512_movepi32_mask((__m512i)sign),
                                     _mm512_setzero_si512(), kept);
}
INLINE vi fraction_bits(vf x) { return (vi)_mm512_roundscale_ps(x, _MM_FROUND_NO_EXC) ^ (vi)x; }
INLINE vd min_doubles(vd a, vd b) { return _mm512_min_pd(a, b); }
INLINE vd max_doubles(vd a, vd b) { return _mm512_max_pd(a, b); }
INLINE vd widen(vhalf x) { return _mm512_cvtps_pd(x); }
INLINE vi look_up(vi x, vi lanes) {
    return (vi)_mm512_permutexvar_epi32((__m512i)lanes, (__m512i)x);
}
INLINE vi chosen_lanes(unsigned bits) {
    return (vi)_mm512_maskz_compress_epi32((__mmask16)bits, (__m512i)lane_numbers());
}
INLINE vi load_lanes(const int32_t *from, vi mask, vi rest) {
    return (vi)_mm512_mask_loadu_epi32((__m512i)rest, (__mmask16)lane_bits(mask), from);
}
INLINE void store_bytes(uint8_t *out, vi x) {
    _mm_storeu_si128((__m128i *)out, _mm512_cvtepi32_epi8((__m512i)x));
}
INLINE vi widen_bytes(byte_lanes x) { return (vi)_mm512_cvtepu8_epi32((__m128i)x); }
INLINE vi upper_halves(const int64_t *p) {
    return (vi)_mm512_permutex2var_epi32(_mm512_loadu_si512(p), (__m512i)(2 * lane_numbers() + 1),
                                         _mm512_loadu_si512(p + 8));
}

#elif defined(FS_ISA_avx2)

INLINE vi min_ints(vi a, vi b) { return (vi)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE vi max_ints(vi a, vi b) { return (vi)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE vf min_floats(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf max_floats(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf fused(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE unsigned lane_bits(vi mask) { return (unsigned)_mm256_movemask_ps((__m256)mask); }
INLINE vi shift_down(vi x, vi counts) { return (vi)_mm256_srlv_epi32((__m256i)x, (__m256i)counts); }
INLINE vi with_sign_of(vi x, vi sign) { return (vi)_mm256_sign_epi32((__m256i)x, (__m256i)sign); }
INLINE vi fraction_bits(vf x) { return (vi)_mm256_round_ps(x, _MM_FROUND_NO_EXC) ^ (vi)x; }
INLINE vd min_doubles(vd a, vd b) { return _mm256_min_pd(a, b); }
INLINE vd max_doubles(vd a, vd b) { return _mm256_max_pd(a, b); }
INLINE vd widen(vhalf x) { return _mm256_cvtps_pd(x); }
INLINE vi look_up(vi x, vi lanes) {
    return (vi)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)lanes);
}
INLINE vi chosen_lanes(unsigned bits) {
    static const uint64_t orders[256] = {EACH_OF_256(LANE_ORDER)};
    return (vi)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&orders[bits]));
}
INLINE vi load_lanes(const int32_t *from, vi mask, vi rest) {
    return (vi)_mm256_maskload_epi32(from, (__m256i)mask) | (~mask & rest);
}
INLINE void store_bytes(uint8_t *out, vi x) {
    const __m128i codes = _mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                                           _mm256_extracti128_si256((__m256i)x, 1));
    _mm_storel_epi64((__m128i *)out, _mm_packus_epi16(codes, codes));
}
INLINE vi widen_bytes(byte_lanes x) { return (vi)_mm256_cvtepu8_epi32((__m128i)x); }
INLINE vi upper_halves(const int64_t *p) {
    __m256 odd = _mm256_shuffle_ps(_mm256_loadu_ps((const float *)p),
                                   _mm256_loadu_ps((const float *)(p + 4)), 0xdd);
    return (vi)_mm256_permute4x64_pd((__m256d)odd, 0xd8);
}

#else

#if defined(FS_ISA_neon)
INLINE vi min_ints(vi a, vi b) { return vminq_s32(a, b); }
INLINE vi max_ints(vi a, vi b) { return vmaxq_s32(a, b); }
INLINE vf min_floats(vf a, vf b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
INLINE vf max_floats(vf a, vf b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
INLINE vf fused(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE unsigned lane_bits(vi mask) { return (unsigned)vaddvq_s32(mask & (vi){1, 2, 4, 8}); }
INLINE vi shift_down(vi x, vi counts) { return vshlq_s32(x, -counts); }
INLINE vi fraction_bits(vf x) { return (vi)vrndq_f32(x) ^ (vi)x; }
#else
INLINE vi shift_down(vi x, vi counts) { return to_int(to_float(x) * (vf)((127 - counts) << 23)); }
INLINE vi fraction_bits(vf x) {
    vf size = magnitude(x);
    return (vi)((size + 0x1p23f) - 0x1p23f) ^ (vi)size;
}
INLINE vi min_ints(vi a, vi b) { return select_ints(a < b, a, b); }
INLINE vi max_ints(vi a, vi b) { return select_ints(a < b, b, a); }
INLINE vf min_floats(vf a, vf b) { return select_floats(a < b, a, b); }
INLINE vf max_floats(vf a, vf b) { return select_floats(a > b, a, b); }
INLINE vf fused(vf a, vf b, vf c) { return a * b + c; }
INLINE unsigned lane_bits(vi mask) {
    vi bits = mask & (vi){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
}
#endif

INLINE vi with_sign_of(vi x, vi sign) { return ((x ^ (sign >> 31)) - (sign >> 31)) & (sign != 0); }
INLINE vd min_doubles(vd a, vd b) { return (vd)select_floats((vi)(a < b), (vf)a, (vf)b); }
INLINE vd max_doubles(vd a, vd b) { return (vd)select_floats((vi)(a > b), (vf)a, (vf)b); }
INLINE vd widen(vhalf x) { return __builtin_convertvector(x, vd); }
INLINE vi look_up(vi x, vi lanes) {
    FOR_LANES(lane) lanes[lane] = x[lanes[lane] & (LANES - 1)];
    return lanes;
}
INLINE vi chosen_lanes(unsigned bits) {
    static const uint32_t orders[16] = {EACH_OF_16(LANE_ORDER, 0)};
    return (vi){(int32_t)orders[bits] & 3, (int32_t)orders[bits] >> 8 & 3,
                (int32_t)orders[bits] >> 16 & 3, (int32_t)orders[bits] >> 24};
}
INLINE vi load_lanes(const int32_t *from, vi mask, vi rest) {
    FOR_LANES(lane)
        if (mask[lane]) rest[lane] = from[lane];
    return rest;
}
INLINE void store_bytes(uint8_t *out, vi x) {
    FOR_LANES(lane) out[lane] = (uint8_t)x[lane];
}
INLINE vi widen_bytes(byte_lanes x) { return (vi){x[0], x[1], x[2], x[3]}; }
INLINE vi upper_halves(const int64_t *p) {
    vi halves;
    FOR_LANES(lane) halves[lane] = (int32_t)(p[lane] >> 32);
    return halves;
}

#endif

/* Writes the lanes named in `bits` side by side, then anything, LANES in all. */
INLINE void store_chosen(int32_t *out, vi x, unsigned bits) {
    store_ints(out, look_up(x, chosen_lanes(bits)));
}

/* a - b of four doubles, with the same bits, where the adders are busy and the multipliers idle. */
#if defined(FS_ISA_avx2) || defined(FS_ISA_avx512)
#define MINUS_BY_MULTIPLIER(a, b) _mm256_fmadd_pd(b, _mm256_set1_pd(-1), a)
#else
#define MINUS_BY_MULTIPLIER(a, b) ((a) - (b))
#endif

INLINE vd all_lanes(double x) { return x - (vd){0}; }
INLINE vd size_of(vd x) { return (vd)((vbits)x & INT64_MAX); }
INLINE vd only(vbits mask, vd x) { return (vd)(mask & (vbits)x); }
INLINE vd held(vd x, double low, double high) {
    return min_doubles(max_doubles(x, all_lanes(low)), all_lanes(high));
}
INLINE vhalf narrow(vd x) { return __builtin_convertvector(x, vhalf); }
INLINE vi gather(const int32_t *from, vi at) {
    vi found;
    FOR_LANES(lane) found[lane] = from[at[lane]];
    return found;
}

/* Each lane takes the one whose number differs in the bit `step`, which must be below LANES. */
#define FLIP_1(i) (i) ^ 1
#define FLIP_2(i) (i) ^ 2
#define FLIP_4(i) ((i) ^ 4) % LANES
#define FLIP_8(i) ((i) ^ 8) % LANES
#define FLIPPED(x, step) (__typeof__(x))SHUFFLE((vi)x, (vi)x, EACH_LANE(FLIP_##step))

/* Leaves each lane of `x` with `combine` of every fourth lane, or of all lanes. */
#define ACROSS_FOURS(x, combine)                                                                   \
    if (LANES > 8) x = combine(FLIPPED(x, 8), x);                                                  \
    if (LANES > 4) x = combine(FLIPPED(x, 4), x)
#define ACROSS_LANES(x, combine)                                                                   \
    ACROSS_FOURS(x, combine);                                                                      \
    x = combine(FLIPPED(x, 2), x);                                                                 \
    x = combine(FLIPPED(x, 1), x)

INLINE int32_t least_int(vi x) {
    ACROSS_LANES(x, min_ints);
    return x[0];
}
INLINE float greatest_lane(vf x) {
    ACROSS_LANES(x, max_floats);
    return x[0];
}
INLINE int32_t greatest_int(vi x) {
    ACROSS_LANES(x, max_ints);
    return x[0];
}
INLINE vi plus(vi a, vi b) { return a + b; }
INLINE int32_t sum_of_lanes(vi x) {
    ACROSS_LANES(x, plus);
    return x[0];
}
INLINE vi either(vi a, vi b) { return a | b; }
INLINE uint32_t union_of_lanes(vi x) {
    ACROSS_LANES(x, either);
    return (uint32_t)x[0];
}

/* Writes each lane as the upper 32 bits of an int64. */
INLINE void store_upper_halves(int64_t *out, vi x) {
    const vi pairs = lane_numbers() >> 1;
    for (int half = 0; half < 2; half++)
        ((vbits *)out)[half] = (vbits)look_up(x, pairs + half * LANES / 2) << 32;
}

/* Each lane plus all those before it. */
INLINE vi running_sum(vi x) {
#if defined(FS_ISA_avx2) /* whose shuffles are quick only within each half */
    x += (vi)_mm256_slli_si256((__m256i)x, 4);
    x += (vi)_mm256_slli_si256((__m256i)x, 8);
    __m256i halves = _mm256_shuffle_epi32((__m256i)x, 255);
    return x + (vi)_mm256_permute2x128_si256(halves, halves, 8);
#else
    _Pragma("GCC unroll 4") for (int step = 1; step < LANES; step *= 2) x +=
        look_up(x, lane_numbers() - step) & (lane_numbers() >= step);
    return x;
#endif
}

/* `out[k]` gets the upper 32 bits of sum k of one row per lane. */
INLINE void upper_columns(const four_sums *rows, vi out[4]) {
#if defined(FS_ISA_avx2)
    __m256 pairs[4], fours[4];
    for (int k = 0; k < 4; k++)
        pairs[k] = _mm256_shuffle_ps((__m256)rows[2 * k], (__m256)rows[2 * k + 1], 0xdd);
    for (int k = 0; k < 4; k += 2) {
        fours[k] = _mm256_shuffle_ps(pairs[k], pairs[k + 1], 0x88);
        fours[k + 1] = _mm256_shuffle_ps(pairs[k], pairs[k + 1], 0xdd);
    }
    for (int k = 0; k < 2; k++) {
        out[k] = (vi)_mm256_permute2f128_ps(fours[k], fours[k + 2], 0x20);
        out[k + 2] = (vi)_mm256_permute2f128_ps(fours[k], fours[k + 2], 0x31);
    }
#else
#define EVEN(i) 2 * (i)
#define ODD(i) 2 * (i) + 1
    vi uppers[4], sorted[4];
    for (int k = 0; k < 4; k++) uppers[k] = upper_halves((const int64_t *)rows + k * LANES);
    for (int k = 0; k < 2; k++) {
        sorted[k] = SHUFFLE(uppers[2 * k], uppers[2 * k + 1], EACH_LANE(EVEN));
        sorted[k + 2] = SHUFFLE(uppers[2 * k], uppers[2 * k + 1], EACH_LANE(ODD));
    }
    for (int k = 0; k < 2; k++) {
        out[k] = SHUFFLE(sorted[2 * k], sorted[2 * k + 1], EACH_LANE(EVEN));
        out[k + 2] = SHUFFLE(sorted[2 * k], sorted[2 * k + 1], EACH_LANE(ODD));
    }
#endif
}

/* `out[k]` gets sum k of one row for each lane of half a block. */
INLINE void transpose_sums(const four_sums *const *rows, vbits out[4]) {
#if defined(FS_ISA_avx2)
    for (int k = 0; k < 2; k++) {
        const __m256i even =
            _mm256_loadu2_m128i((const __m128i *)rows[2] + k, (const __m128i *)rows[0] + k);
        const __m256i odd =
            _mm256_loadu2_m128i((const __m128i *)rows[3] + k, (const __m128i *)rows[1] + k);
        out[2 * k] = (vbits)_mm256_unpacklo_epi64(even, odd);
        out[2 * k + 1] = (vbits)_mm256_unpackhi_epi64(even, odd);
    }
#else
#define SUM_K(lane) (*rows[lane])[k]
    for (int k = 0; k < 4; k++) out[k] = (vbits){EACH_HALF_LANE(SUM_K)};
#endif
}

INLINE bool any(vi mask) { return lane_bits(mask) != 0; }

/* The natural logarithm of positive, normal floats, to within ROUGH_LOG_ERROR. No division. */
#define ROUGH_LOG_ERROR 2e-5
INLINE vf rough_logarithm(vf x) {
    /* A float's bits are a straight line through each octave. A minimax polynomial in the
     * mantissa adds the curve. */
    vf m = (vf)(((vi)x & 0x7fffff) | 0x3f800000), m2 = m * m;
    vf low = fused(m, splat(2.8362142f), splat(-1.2479332f));
    vf middle = fused(m, splat(1.1306800f), splat(-2.4613007f));
    vf high = fused(m, splat(0.031106443f), splat(-0.28875815f));
    vf line = fused(to_float((vi)x - 0x3f800000), splat(0.69314718f / (1 << 23)), low);
    return fused(fused(high, m2, middle), m2, line);
}

/* The natural logarithm of positive, normal floats, to a relative error of 3e-7. */
INLINE vf logarithm(vf x) {
    /* x = m * 2^e with m within a factor of sqrt(2) of 1, and ln m = 2 atanh((m-1) / (m+1)). */
    const int32_t bits_of_sqrt_half = 0x3f3504f3;
    vi e = ((vi)x - bits_of_sqrt_half) >> 23;
    vf m = (vf)((vi)x - e * (1 << 23));
    vf s = (m - 1) / (m + 1), s2 = s * s;
    vf series =
        fused(fused(fused(splat(2.f / 7), s2, splat(2.f / 5)), s2, splat(2.f / 3)), s2, splat(2));
    return fused(to_float(e), splat(0.69314718f), s * series);
}
