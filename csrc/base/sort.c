/* A radix sort. Digits are taken from the range that the keys really span, so shared leading bits
 * and runs of equal keys cost one look. */
#include "base/sort.h"

enum {
    FEW_ITEMS = 24,       /* up to here, insertion is quickest */
    MANY_ITEMS = 128,     /* from here, several digits cost less than the branches of insertion */
    CACHED_ITEMS = 40000, /* past this, one digit first brings the parts into the cache */
    MAX_DIGIT_BITS = 11,
    MAX_DIGITS = 3
};

static void insertion_sort(item *items, int64_t n) {
    for (int64_t i = 1; i < n; i++) {
        if (items[i - 1].key <= items[i].key) continue;
        item moving = items[i];
        int64_t j = i;
        for (; j > 0 && items[j - 1].key > moving.key; j--) items[j] = items[j - 1];
        items[j] = moving;
    }
}

static int bit_length(uint64_t x) { return 64 - __builtin_clzll(x); }

/* The leading part of a key: (key - low) >> shift, in digits of `bits` bits. */
typedef struct {
    uint64_t low;
    int shift, bits;
} prefix;

INLINE uint32_t digit_of(prefix p, uint64_t key, int place) {
    return (uint32_t)((key - p.low) >> (p.shift + place * p.bits)) & ((1u << p.bits) - 1);
}

/* Orders the items by their prefixes, the last digit first. */
INLINE void sort_by_digits(item *items, item *spare, int64_t n, prefix p, int n_digits) {
    uint32_t next[MAX_DIGITS][1 << MAX_DIGIT_BITS], starts[MAX_DIGITS] = {0};
    for (int place = 0; place < n_digits; place++) memset(next[place], 0, sizeof **next << p.bits);
    for (int64_t i = 0; i < n; i++)
        for (int place = 0; place < n_digits; place++)
            next[place][digit_of(p, items[i].key, place)]++;
    for (uint32_t digit = 0; digit < 1u << p.bits; digit++)
        for (int place = 0; place < n_digits; place++) {
            uint32_t count = next[place][digit];
            next[place][digit] = starts[place];
            starts[place] += count;
        }
    for (int place = 0; place < n_digits; place++) {
        const item *from = place % 2 ? spare : items;
        item *to = place % 2 ? items : spare;
        for (int64_t i = 0; i < n; i++)
            to[next[place][digit_of(p, from[i].key, place)]++] = from[i];
    }
    if (n_digits % 2) memcpy(items, spare, (size_t)n * sizeof *items);
}

/* Not inlined, so that the counters are off the stack before `distribute` calls itself. */
__attribute__((noinline)) static void sort_by_prefix(item *items, item *spare, int64_t n, prefix p,
                                                     int n_digits) {
    if (n_digits == 1) sort_by_digits(items, spare, n, p, 1);
    if (n_digits == 2) sort_by_digits(items, spare, n, p, 2);
    if (n_digits == 3) sort_by_digits(items, spare, n, p, 3);
}

/* Leaves only short stretches out of order. */
static void distribute(item *items, item *spare, int64_t n) {
    uint64_t low = UINT64_MAX, high = 0, varying = 0;
    for (int64_t i = 0; i < n; i++) {
        low = MIN(low, items[i].key);
        high = MAX(high, items[i].key);
        varying |= items[i].key ^ items->key;
    }
    if (low == high) return;
    const int top = bit_length(high - low), bottom = __builtin_ctzll(varying);
    const int widest = MIN(bit_length((uint64_t)n) + 1, MAX_DIGIT_BITS - (n > CACHED_ITEMS));
    /* Enough to tell most keys apart, though the exponents of doubles tell little. */
    int wanted = MIN(bit_length((uint64_t)n) + 5 + MAX(top - 54, 0), top - bottom);
    int n_digits =
        n < MANY_ITEMS || n > CACHED_ITEMS ? 1 : MIN((wanted - 1) / widest + 1, MAX_DIGITS);
    prefix p = {low, .bits = MIN((wanted - 1) / n_digits + 1, widest)};
    p.shift = MAX(top - n_digits * p.bits, 0);
    sort_by_prefix(items, spare, n, p, n_digits);

    for (int64_t start = 0, end; p.shift > bottom && start + FEW_ITEMS < n; start = end) {
        const uint64_t own = (items[start].key - low) >> p.shift;
        end = start + 1;
        if ((items[start + FEW_ITEMS].key - low) >> p.shift != own) continue;
        for (end += FEW_ITEMS; end < n && (items[end].key - low) >> p.shift == own;) end++;
        distribute(items + start, spare, end - start);
    }
}

void sort_items(item *items, item *spare, int64_t n) {
    if (n > FEW_ITEMS) distribute(items, spare, n);
    insertion_sort(items, n);
}
