/* Real weights and sums as integers: scaling them, and cutting them into limbs. */
#pragma once

#include "base/parts.h"
#include "base/simd.h"
#include "table/cells.h"
#include "targets/criterion.h"

/* The most that quantising may move the root of a gain, as a share of the root of the tie scale.
 * Two gains that are truly equal then stay within 0.8 of the tolerance. */
#define ROOT_ALLOWANCE (0.2 * TIE_TOLERANCE)

/* Weights lighter than this beside the heaviest count as this, so that nothing underflows. */
#define LIGHTEST_WEIGHT 0x1p-900

/* Sums that carry their rounding error along. Their result is the true sum rounded once, in all
 * but freak cases, so it does not depend on the order of the rows. */
enum { SUM_LANES = 4 };
typedef double four_doubles __attribute__((vector_size(8 * SUM_LANES), may_alias));
typedef struct {
    four_doubles sum, error;
} careful_sum;

#define TWO_SUM_BY(minus, type, sum, error, addend)                                                \
    do {                                                                                           \
        type x_ = (addend), new_ = (sum) + x_, taken_ = new_ - (sum);                              \
        (error) += minus(sum, minus(new_, taken_)) + minus(x_, taken_);                            \
        (sum) = new_;                                                                              \
    } while (0)

#define MINUS(a, b) ((a) - (b))
#define TWO_SUM(...) TWO_SUM_BY(MINUS, __VA_ARGS__)
#define ADD_CAREFULLY(s, addend)                                                                   \
    TWO_SUM_BY(MINUS_BY_MULTIPLIER, four_doubles, (s).sum, (s).error, addend)

INLINE void join_sums(careful_sum *all, const careful_sum *part) {
    ADD_CAREFULLY(*all, part->sum);
    all->error += part->error;
}

INLINE double careful_total(const careful_sum *s) {
    double sum = s->sum[0], error = (s->error[0] + s->error[1]) + (s->error[2] + s->error[3]);
    for (int i = 1; i < SUM_LANES; i++) TWO_SUM(double, sum, error, s->sum[i]);
    return sum + error;
}

/* Per-row arrays are padded to whole vectors of doubles. */
INLINE int64_t padded(int64_t n) { return (n + SUM_LANES - 1) / SUM_LANES * SUM_LANES; }

/* Per-row doubles turn into amounts where they lie. */
typedef union {
    double real;
    int64_t amount;
} cell;

typedef int64_t four_masks __attribute__((vector_size(sizeof(four_doubles)), may_alias));

/* Macros, since without AVX no function can take so wide a vector. */
#define SELECT_DOUBLES(mask, yes, no)                                                              \
    ((four_doubles)(((mask) & (four_masks)(yes)) | (~(mask) & (four_masks)(no))))

/* Runs the statements for each four values `x` from `i` on, with `filling` from `n` on. This spares
 * short lists a loop for their end. */
#define FOR_FOURS(values, n, filling, ...)                                                         \
    do {                                                                                           \
        int64_t i = 0;                                                                             \
        for (; i + SUM_LANES < (n); i += SUM_LANES) {                                              \
            const four_masks real = {-1, -1, -1, -1};                                              \
            four_doubles x = *(const four_doubles *)&(values)[i];                                  \
            (void)real;                                                                            \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        const four_masks real = (four_masks){0, 1, 2, 3} < (n) - i;                                \
        four_doubles x = SELECT_DOUBLES(real, *(const four_doubles *)&(values)[i],                 \
                                        (filling) - (four_doubles){0});                            \
        __VA_ARGS__;                                                                               \
    } while (0)

typedef struct {
    double low, high;
    bool finite;
} range;

INLINE range range_of(const cell *values, int64_t n) {
    vd lows = INFINITY - (vd){0}, highs = -lows, zeros = {0}; /* x - x is 0 if x is finite */
    int64_t i = 0;
    for (vd x; i + HALF_LANES <= n; i += HALF_LANES) {
        memcpy(&x, values + i, sizeof x);
        lows = min_doubles(x, lows);
        highs = max_doubles(x, highs);
        zeros += x - x;
    }
    double low = INFINITY, high = -INFINITY, zero = 0;
    for (int lane = 0; lane < HALF_LANES; lane++) {
        const double x = values[MIN(i + lane, n - 1)].real;
        low = MIN(MIN(lows[lane], x), low);
        high = MAX(MAX(highs[lane], x), high);
        zero += zeros[lane] + (x - x);
    }
    return (range){low + 0.0, high + 0.0, zero == 0};
}

typedef struct {
    const fs_column *column;
    row_set rows;
    cell *out;
} reading;

static void read_part(const void *arguments, int64_t first, int64_t n, void *found) {
    const reading *a = arguments;
    cell *out = a->out + first;
    FOR_EACH_CELL(a->column, some_rows(a->rows, first, n),
                  out[i].real = value_to_double(value, type));
    *(range *)found = range_of(out, n);
}

INLINE void join_ranges(range *all, const range *part) {
    *all =
        (range){MIN(all->low, part->low), MAX(all->high, part->high), all->finite && part->finite};
}

/* Reads the node's cells of a column into doubles. A few rows are quicker in one pass than in
 * vectors. */
static inline range read_numbers(const statistics *stats, const fs_column *column, cell *out) {
    const row_set rows = stats->rows;
    if (rows.count > 16 || !rows.list) {
        const reading a = {column, rows, out};
        range r;
        WORK_IN_PARTS(stats->executor, read_part, a, rows.count, r, join_ranges);
        return r;
    }
    double low = INFINITY, high = -INFINITY, zero = 0;
    FOR_EACH_CELL(column, rows, {
        const double x = out[i].real = value_to_double(value, type);
        low = MIN(x, low);
        high = MAX(x, high);
        zero += x - x;
    });
    return (range){low + 0.0, high + 0.0, zero == 0};
}

INLINE bool has_long_integers(const fs_column *column) {
    return column->type == FS_INT64 || column->type == FS_UINT64;
}

/* Reads 64-bit integers less `shift`. Each goes in two parts, both of which a double holds. */
static range read_shifted(const fs_column *column, row_set rows, double shift, cell *out) {
    for (int64_t i = 0; i < rows.count; i++) {
        uint64_t bits = read_cell(column, row_at(rows, i)).natural, low = bits & 2047;
        double high = value_to_double((fs_value){.natural = bits - low}, column->type);
        out[i].real = (high - shift) + (double)low;
    }
    return range_of(out, rows.count);
}

/* The power of two that brings `total` into [2^61, 2^62). */
INLINE double fixed_scale(double total) { return power_of_two(61 - exponent_of(total)); }

INLINE int limb_bits(int64_t n_rows) { return 61 - exponent_of((double)n_rows); }

/* How many limbs bring an error, given for one limb, within what is allowed. */
static int32_t limbs_needed(double error, double allowed, int64_t n_rows) {
    int32_t n_limbs = 1;
    for (int bits = limb_bits(n_rows); error > allowed && n_limbs * bits < 1000; n_limbs++)
        error *= power_of_two(-bits);
    return n_limbs;
}

typedef struct {
    const cell *values, *sizes;
    double least, share;
} losing;

INLINE void sum_losses(const void *arguments, int64_t first, int64_t n, void *sum) {
    const losing a = *(const losing *)arguments;
    double own = 0;
    for (int64_t i = first; i < first + n; i++) {
        double lost = a.values[i].real - rint(MAX(a.values[i].real, a.least));
        own += lost * lost / ((a.sizes ? a.sizes[i].real : 1) + a.share);
    }
    *(double *)sum = own;
}

/* The root of the sum of d^2 / (size + share), where d is what rounding to one limb would take from
 * a value, none going below `least`. Without `sizes`, each is 1. */
static double rounding_loss(const statistics *stats, const cell *values, double least,
                            const cell *sizes, double share) {
    const losing a = {values, sizes, least, share};
    double sum;
    WORK_IN_PARTS(stats->executor, sum_losses, a, stats->rows.count, sum, ADD_PART);
    return sqrt(sum);
}

/* Whether scaled values would lose nothing in one limb. Their padding must be 0. */
INLINE bool are_integers(const cell *values, int64_t n) {
    for (int64_t start = 0; start < n; start += 256) {
        four_masks differs = {0};
        for (int64_t i = start; i < MIN(start + 256, n); i += SUM_LANES) {
            const four_doubles size = (four_doubles)(*(const four_masks *)&values[i] & INT64_MAX);
            differs |= ((size + 0x1p52) - 0x1p52 != size) & (size < 0x1p52);
        }
        if (differs[0] | differs[1] | differs[2] | differs[3]) return false;
    }
    return true;
}

/* Adding a large number rounds four doubles in two halves, since few instruction sets have a cast.
 */
#define SHIFTER (0x1.8p52 - (four_doubles){0})
#define NEAREST_AMOUNTS(x)                                                                         \
    __extension__({                                                                                \
        const four_doubles high_ = (x) * 0x1p-32 + SHIFTER;                                        \
        const four_doubles low_ = ((x) - (high_ - SHIFTER) * 0x1p32) + SHIFTER;                    \
        ((four_sums)high_ << 32) + (four_sums)low_ - (four_sums)SHIFTER;                           \
    })

typedef struct {
    cell *values;
    double least;
    int32_t n_limbs;
    int64_t n_rows, *rest;
} quantising;

typedef struct {
    int64_t positive, negative;
} signed_totals;

INLINE void join_totals(signed_totals *all, const signed_totals *part) {
    all->positive += part->positive, all->negative += part->negative;
}

INLINE void round_part(const void *arguments, int64_t first, int64_t n, void *totals) {
    cell *values = ((const quantising *)arguments)->values + first;
    const double least = ((const quantising *)arguments)->least;
    const four_doubles floor = least - (four_doubles){0};
    four_masks all = {0}, negative = {0};
    FOR_FOURS(values, n, 0.0, {
        if (least > -INFINITY) x = SELECT_DOUBLES((x > floor) | ~real, x, floor);
        const four_masks amounts = *(four_masks *)&values[i] = (four_masks)NEAREST_AMOUNTS(x);
        all += amounts;
        negative += amounts & (amounts < 0);
    });
    all -= negative;
    *(signed_totals *)totals =
        (signed_totals){(all[0] + all[1]) + (all[2] + all[3]),
                        least < 0 ? (negative[0] + negative[1]) + (negative[2] + negative[3]) : 0};
}

/* Turns values, already scaled, into amounts of one limb, none smaller than `least`. */
INLINE signed_totals round_values(const statistics *stats, cell *values, double least) {
    const quantising a = {values, least};
    signed_totals totals;
    WORK_IN_PARTS(stats->executor, round_part, a, stats->rows.count, totals, join_totals);
    return totals;
}

static void cut_into_limbs(const void *arguments, int64_t first, int64_t n, void *nothing_found) {
    const quantising a = *(const quantising *)arguments;
    const double step = power_of_two(limb_bits(a.n_rows));
    for (int64_t i = first; i < first + n; i++) {
        double x = a.values[i].real, whole = trunc(x);
        bool nothing = whole == 0;
        a.values[i].amount = (int64_t)whole;
        for (int32_t limb = 1; limb < a.n_limbs; limb++) {
            x = (x - whole) * step;
            whole = limb + 1 < a.n_limbs ? trunc(x) : rint(nothing ? MAX(x, a.least) : x);
            nothing &= whole == 0;
            a.rest[(limb - 1) * a.n_rows + i] = (int64_t)whole;
        }
    }
    (void)nothing_found;
}

/* The same for the node's number of limbs. Those after the first go to `rest`, one after another,
 * and share its sign. `least` applies to the last. */
static void quantise(const statistics *stats, cell *values, int64_t *rest, double least) {
    const quantising a = {values, least, stats->n_limbs, stats->rows.count, rest};
    if (a.n_limbs == 1)
        round_values(stats, values, least);
    else
        FOR_PARTS(stats->executor, cut_into_limbs, a, a.n_rows);
}

/* Sizes the slots and addends. The caller then adds `per_limb` addends for each limb. */
static fs_status lay_out(measurement *node, int32_t n_main_slots, int32_t n_limbs,
                         int32_t per_limb) {
    statistics *stats = &node->stats;
    bool counts_rows = stats->weighted && stats->min_rows > 1;
    stats->rows_slot = counts_rows ? n_main_slots : -1;
    stats->limb_size = n_main_slots + counts_rows;
    stats->n_limbs = n_limbs;
    stats->n_slots = n_limbs * stats->limb_size;
    stats->limb_step = power_of_two(-limb_bits(stats->rows.count));
    stats->addends = RESERVE(node->scratch.addends, addend, n_limbs * per_limb + 1);
    stats->total = RESERVE(node->scratch.total, int64_t, stats->n_slots);
    stats->n_sums = stats->classes ? n_main_slots : n_main_slots / 2;
    stats->sums = RESERVE(node->scratch.sums, double, stats->n_sums);
    if (!stats->addends || !stats->total || !stats->sums) return FS_NO_MEMORY;
    memset(stats->total, 0, (size_t)stats->n_slots * sizeof *stats->total);
    stats->n_addends = 0;
    return FS_OK;
}

/* Adds an addend, and its rows to the node's total. */
INLINE void add_addend(statistics *stats, addend c) {
    int64_t *total = stats->total + c.base, n = stats->rows.count;
    stats->addends[stats->n_addends++] = c;
    if (c.slots && (stats->n_dims > 2 || !stats->classes)) {
        for (int64_t i = 0; i < n; i++) total[c.slots[i]] += c.amounts[i];
    } else if (c.amounts) {
        int64_t all = 0, second = 0;
        for (int64_t i = 0; i < n; i++) {
            all += c.amounts[i];
            second += (c.slots ? c.slots[i] : c.amounts[i] < 0) ? c.amounts[i] : 0;
        }
        total[0] += all - second;
        if (second) total[1] += second;
    } else {
        total[0] += n * FIXED_ONE;
    }
}

/* Adds the addends of quantised `values`, one for each limb. */
static void add_limbs(statistics *stats, const int32_t *slots, int32_t base, const cell *values,
                      const int64_t *rest) {
    for (int32_t limb = 0; limb < stats->n_limbs; limb++) {
        const int64_t *amounts = limb ? rest + (limb - 1) * stats->rows.count : &values->amount;
        add_addend(stats, (addend){slots, amounts, base + limb * stats->limb_size});
    }
}

/* Quantises values, and adds them as the addends of slot `base`. */
INLINE void add_values(statistics *stats, int32_t base, cell *values, int64_t *rest, double least) {
    if (stats->n_limbs > 1) {
        quantise(stats, values, rest, least);
        add_limbs(stats, NULL, base, values, rest);
        return;
    }
    const signed_totals totals = round_values(stats, values, least);
    stats->total[base] += totals.positive;
    if (least < 0) stats->total[base + 1] += totals.negative;
    stats->addends[stats->n_addends++] = (addend){NULL, &values->amount, base};
}
