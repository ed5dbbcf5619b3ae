#include "base/buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

void *buffer_grow(buffer *b, size_t bytes, size_t bytes_to_keep) {
    size_t doubled = bytes_to_keep ? 2 * b->capacity : 0;
    size_t capacity = (bytes > doubled ? bytes : doubled) + ALIGNMENT;
    if (!bytes_to_keep) {
        buffer_free(b);
        *b = (buffer){0};
    }
    size_t offset = (uintptr_t)b->data - (uintptr_t)b->allocation;
    char *allocation = realloc(b->allocation, capacity + ALIGNMENT);
    if (!allocation) return NULL;
    char *data = allocation + (ALIGNMENT - (uintptr_t)allocation % ALIGNMENT);
    if (bytes_to_keep && data != allocation + offset)
        memmove(data, allocation + offset, bytes_to_keep);
    *b = (buffer){data, allocation, capacity};
    return data;
}

void buffer_free(buffer *b) {
    if (b->allocation) free(b->allocation);
}
