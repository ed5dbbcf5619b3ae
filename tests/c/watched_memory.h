/* The build puts this before every file of the core. It lets a test refuse any allocation, and
 * lets AddressSanitizer see where a scratch buffer's wanted part ends. */
#pragma once

#include <malloc.h>
#include <stdlib.h>

#include "../../csrc/base/buffer.h"
#include "allocation_sites.h"

void *extend_watched(allocation_site *site, buffer *b, size_t bytes, size_t kept);

/* The linker gathers these into a list. */
#define THIS_SITE                                                                                  \
    __extension__({                                                                                \
        static allocation_site site                                                                \
            __attribute__((section("allocation_sites"))) = {__FILE__, __LINE__};                   \
        &site;                                                                                     \
    })

#define malloc(bytes) (is_refused(THIS_SITE) ? NULL : malloc(bytes))
#define calloc(count, size) (is_refused(THIS_SITE) ? NULL : calloc(count, size))
#define realloc(old, bytes) (is_refused(THIS_SITE) ? NULL : realloc(old, bytes))
#define extend(b, bytes, kept) extend_watched(THIS_SITE, b, bytes, kept)
#define reserve(b, bytes) extend_watched(THIS_SITE, b, bytes, 0)
