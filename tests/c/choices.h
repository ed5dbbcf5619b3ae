/* A stream of decisions: first from a fuzzer's bytes, if any, and then from a seed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t seed;
    const uint8_t *bytes;
    size_t n_bytes;
} choices;

/* SplitMix64. It passes over the bytes. */
static inline uint64_t random_bits(choices *c) {
    uint64_t x = c->seed += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static inline double random_share(choices *c) { return (double)(random_bits(c) >> 11) * 0x1p-53; }

/* A number below `n`. */
static inline int32_t choose(choices *c, int64_t n) {
    if (!c->n_bytes) return (int32_t)(random_bits(c) % (uint64_t)n);
    uint64_t x = 0;
    for (int64_t reach = 1; reach < n && c->n_bytes; reach <<= 8, c->n_bytes--)
        x = x << 8 | *c->bytes++;
    return (int32_t)(x % (uint64_t)n);
}

static inline bool one_in(choices *c, int32_t n) { return choose(c, n) == n - 1; }

#define ONE_OF(c, type, ...)                                                                       \
    ((const type[]){__VA_ARGS__}[choose(c, sizeof((const type[]){__VA_ARGS__}) / sizeof(type))])
