#include "buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

void *buffer_grow(buffer *b, size_t bytes, size_t bytes_to_keep) {
    size_t doubled = 2 * b->capacity;
    size_t capacity = (bytes > doubled ? bytes : doubled) + ALIGNMENT;
    char *allocation = malloc(capacity + ALIGNMENT);
    if (!allocation) return NULL;
    char *data = allocation + (ALIGNMENT - (uintptr_t)allocation % ALIGNMENT);
    if (bytes_to_keep) memcpy(data, b->data, bytes_to_keep);
    free(b->allocation);
    *b = (buffer){data, allocation, capacity};
    return data;
}

void buffer_free(buffer *b) {
    if (b->allocation) free(b->allocation);
}
