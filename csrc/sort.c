/* A most-significant-digit radix sort. Each digit is taken from the range that the keys really
 * span, so shared leading bits and runs of equal keys cost one look. */
#include "sort.h"

enum { FEW_ITEMS = 24, MAX_DIGIT_BITS = 10 };

static void insertion_sort(item *items, int64_t n) {
    for (int64_t i = 1; i < n; i++) {
        item moving = items[i];
        int64_t j = i;
        for (; j > 0 && items[j - 1].key > moving.key; j--) items[j] = items[j - 1];
        items[j] = moving;
    }
}

static int bit_length(uint64_t x) { return 64 - __builtin_clzll(x); }

/* Leaves only short stretches out of order. */
static void distribute(item *items, item *spare, int64_t n) {
    uint64_t low = UINT64_MAX, high = 0;
    for (int64_t i = 0; i < n; i++) {
        low = MIN(low, items[i].key);
        high = MAX(high, items[i].key);
    }
    if (low == high) return;
    int bits = MIN(bit_length((uint64_t)n) + 1, MAX_DIGIT_BITS);
    int shift = MAX(bit_length(high - low) - bits, 0);
    uint32_t n_digits = (uint32_t)((high - low) >> shift) + 1, next[1 << MAX_DIGIT_BITS];

    memset(next, 0, n_digits * sizeof *next);
    for (int64_t i = 0; i < n; i++) next[(items[i].key - low) >> shift]++;
    for (uint32_t digit = 0, start = 0; digit < n_digits; digit++) {
        uint32_t count = next[digit];
        next[digit] = start;
        start += count;
    }
    for (int64_t i = 0; i < n; i++) spare[next[(items[i].key - low) >> shift]++] = items[i];
    memcpy(items, spare, (size_t)n * sizeof *items);

    for (uint32_t digit = 0, start = 0; shift && digit < n_digits; start = next[digit++])
        if (next[digit] - start > FEW_ITEMS) distribute(items + start, spare, next[digit] - start);
}

void sort_items(item *items, item *spare, int64_t n) {
    if (n > FEW_ITEMS) distribute(items, spare, n);
    insertion_sort(items, n);
}
