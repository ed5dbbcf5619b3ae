#include "watched_memory.h"

#include <sanitizer/asan_interface.h>

bool (*should_refuse)(const allocation_site *site);

void *extend_watched(allocation_site *site, buffer *b, size_t bytes, size_t kept) {
    if (is_refused(site)) return NULL;
    if (bytes >= b->capacity) {
        ASAN_UNPOISON_MEMORY_REGION(b->allocation, malloc_usable_size(b->allocation));
        if (!buffer_grow(b, bytes, kept)) return NULL;
        ASAN_POISON_MEMORY_REGION(b->allocation, malloc_usable_size(b->allocation));
        kept = 0;
    }
    if (bytes > kept) ASAN_UNPOISON_MEMORY_REGION((char *)b->data + kept, bytes - kept);
    return b->data;
}
