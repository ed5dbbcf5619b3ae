/* The places at which the core asks for memory. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *file;
    int line;
} allocation_site;

/* Every site. One in a header appears once for each file that uses it. */
extern allocation_site __start_allocation_sites[], __stop_allocation_sites[];

/* If set, it is asked before each allocation. */
extern bool (*should_refuse)(const allocation_site *site);

static inline bool is_refused(const allocation_site *site) {
    return should_refuse && should_refuse(site);
}
