/* Ordering cells by key. */
#pragma once

#include "base/common.h"

typedef struct {
    uint64_t key;
    uint32_t position; /* of the row, within the node */
    uint32_t tag;      /* the caller's */
} item;

/* Sorts by key, and keeps the order of equal keys. `spare` has room for `n` items. */
void sort_items(item *items, item *spare, int64_t n);
