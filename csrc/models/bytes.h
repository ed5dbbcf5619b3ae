/* Numbers in as few bytes as they need. */
#pragma once

#include "base/common.h"

enum { MOST_NUMBER_BYTES = 10 };
enum { AS_WHOLE, AS_FLOAT, AS_DOUBLE, AS_SHARE };

typedef struct {
    const uint8_t *next, *end;
    bool has_failed; /* it then gives zeros */
} reader;

INLINE uint64_t bits_of(double x) { return (fs_value){.real = x}.natural; }
INLINE uint64_t zigzag(uint64_t x) { return x << 1 ^ (0 - (x >> 63)); }
INLINE uint64_t unzigzag(uint64_t x) { return x >> 1 ^ (0 - (x & 1)); }

INLINE void put_fixed(uint8_t **out, uint64_t x, int n_bytes) {
    _Pragma("GCC unroll 8") for (int i = 0; i < n_bytes; i++)(*out)[i] = (uint8_t)(x >> 8 * i);
    *out += n_bytes;
}

INLINE uint64_t get_fixed(reader *in, int n_bytes) {
    uint64_t x = 0;
    if (in->end - in->next < n_bytes) return in->has_failed = true, 0;
    _Pragma("GCC unroll 8") for (int i = 0; i < n_bytes; i++) x |= (uint64_t)in->next[i] << 8 * i;
    in->next += n_bytes;
    return x;
}

INLINE void put_count(uint8_t **out, uint64_t x) {
    for (; x > 127; x >>= 7) put_fixed(out, x | 128, 1);
    put_fixed(out, x, 1);
}

INLINE uint64_t get_count(reader *in) {
    uint64_t byte = get_fixed(in, 1), x = byte & 127;
    for (int shift = 7; byte > 127 && shift < 64; shift += 7)
        x |= ((byte = get_fixed(in, 1)) & 127) << shift;
    return x;
}

INLINE void put_float(uint8_t **out, float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    put_fixed(out, bits, 4);
}

INLINE float get_float(reader *in) {
    const uint32_t bits = (uint32_t)get_fixed(in, 4);
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE int64_t nearest_whole(double x) {
    return fabs(x) < 0x1p50 ? (int64_t)(x + copysign(0.5, x)) : 0;
}

/* A share is a whole number over `weight`. */
INLINE void put_number(uint8_t **out, double x, double weight) {
    const int64_t whole = nearest_whole(x), count = nearest_whole(x * weight);
    if (bits_of((double)whole) == bits_of(x)) {
        put_count(out, zigzag((uint64_t)whole) << 2 | AS_WHOLE);
    } else if (count && (double)count / weight == x) {
        put_count(out, zigzag((uint64_t)count) << 2 | AS_SHARE);
    } else if ((float)x == x) {
        put_count(out, AS_FLOAT), put_float(out, (float)x);
    } else {
        put_count(out, AS_DOUBLE), put_fixed(out, bits_of(x), 8);
    }
}

INLINE double get_number(reader *in, double weight) {
    const uint64_t head = get_count(in);
    const double whole = (double)(int64_t)unzigzag(head >> 2);
    switch (head & 3) {
    case AS_WHOLE: return whole;
    case AS_SHARE: return whole / weight;
    case AS_FLOAT: return get_float(in);
    default: return (fs_value){.natural = get_fixed(in, 8)}.real;
    }
}

/* Machines differ in the bits that they give a NaN. */
INLINE uint64_t bits_of_guess(double guess) { return guess == guess ? bits_of(guess) : 0; }

INLINE void put_miss(uint8_t **out, double x, double guess) {
    put_count(out, zigzag(bits_of(x) - bits_of_guess(guess)));
}

INLINE double get_miss(reader *in, double guess) {
    return (fs_value){.natural = unzigzag(get_count(in)) + bits_of_guess(guess)}.real;
}
