/* Scratch memory that only grows, aligned for the widest vector. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    void *data;
    void *allocation;
    size_t capacity;
} buffer;

void *buffer_grow(buffer *b, size_t bytes, size_t bytes_to_keep);
void buffer_free(buffer *b);

/* Frees a struct that holds nothing but buffers. */
static inline void free_buffers(void *buffers, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(buffer); i++) buffer_free((buffer *)buffers + i);
}

/* Room for `bytes`, keeping the first `kept`; NULL without memory. */
static inline void *extend(buffer *b, size_t bytes, size_t kept) {
    return bytes < b->capacity ? b->data : buffer_grow(b, bytes, kept);
}

/* Room for `bytes`, with any content; NULL without memory. */
static inline void *reserve(buffer *b, size_t bytes) { return extend(b, bytes, 0); }

/* Room for `bytes` of zeros, in a buffer whose every user leaves it so; NULL without memory. */
static inline void *reserve_zeros(buffer *b, size_t bytes) {
    return bytes < b->capacity        ? b->data
           : buffer_grow(b, bytes, 0) ? memset(b->data, 0, b->capacity)
                                      : NULL;
}

#define RESERVE(b, type, count) ((type *)reserve(&(b), sizeof(type) * (size_t)(count)))
#define EXTEND(b, type, count, kept)                                                               \
    ((type *)extend(&(b), sizeof(type) * (size_t)(count), sizeof(type) * (size_t)(kept)))
