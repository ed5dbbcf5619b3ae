/* One row's way down a tree is a chain of loads and unpredictable branches. So a block of rows
 * goes down together, without branches, and the processor overlaps their chains. */
#pragma once

#include "predict/walker.h"

enum { BLOCK_ROWS = 256, ROWS_AT_ONCE = 8, STEPS_PER_PASS = 4 };

static inline uint32_t any_step(const walker *w, const walk_rows *rows, int64_t row, uint32_t at) {
    const step *s = &w->steps[at];
    if (rows->masks && rows->masks[s->feature] && rows->masks[s->feature][row]) return s->first + 1;
    fs_column column = column_of_rows(rows, s->feature);
    fs_value value = rows->sparse ? read_sparse_cell(rows->sparse, row, (int32_t)s->feature)
                                  : read_cell(&column, row);
    if (!isnan(s->sign))
        return s->first + !(s->sign * value_to_double(value, column.type) <= *wide_threshold(w, s));
    if (value_is_missing(value, column.type)) return s->first + 1;
    const special *rule = &w->specials[s->special];
    if (rule->rule != FS_LEVELS)
        return s->first +
               (exceeds(value, column.type, rule->limit, rule->rule) != rule->missing_left);
    return s->first + !contains(w->levels + rule->limit.integer, rule->n_levels,
                                value_to_level(value, column.type, INT32_MAX));
}

/* How to read cells: as a matrix of floats, of doubles, or of doubles that may be codes; or in any
 * way at all. */
typedef enum { FLOATS, DOUBLES, CODES, ANY_CELLS } reading;

INLINE uint32_t matrix_step(const walker *w, uint32_t at, const char *row, int64_t column_stride,
                            reading how) {
    const step *s = w->steps + at;
    const char *cell = row + s->feature * column_stride;
    if (how == FLOATS) {
        float x;
        memcpy(&x, cell, sizeof x);
        return s->first + !(s->sign * x <= s->threshold);
    }
    double x = load_value(cell, FS_FLOAT64, false).real;
    bool passes = s->sign * x <= *wide_threshold(w, s);
    if (how == CODES) {
        /* As unsigned integers, NaN and negative doubles are above every count. */
        uint64_t bits = (fs_value){.real = x + 0.0}.natural,
                 most = (fs_value){.real = w->sets[at].count}.natural;
        uint64_t bit =
            (uint64_t)(w->sets[at].start + (int64_t)(fs_value){.natural = MIN(bits, most)}.real);
        passes |= w->bits[bit / 64] >> bit % 64 & 1;
    }
    return s->first + !passes;
}

typedef struct {
    const walker *walker;
    const walk_rows *rows;
    int64_t first; /* row */
    int32_t n_rows;
    uint32_t *reached; /* per row, the step at which it ends */
    int64_t n_steps;
} block;

/* Moves a few rows of a matrix some steps on, and returns a bit for each that has not arrived. */
INLINE unsigned walk_group(const block *b, const uint32_t *rows, uint32_t *places, reading how,
                           int64_t column_stride) {
    const walker w = *b->walker;
    const char *cells[ROWS_AT_ONCE];
    uint32_t at[ROWS_AT_ONCE];
    _Pragma("GCC unroll 8") for (int r = 0; r < ROWS_AT_ONCE; r++) {
        cells[r] = cell_address(&b->rows->first, b->first + rows[r]);
        at[r] = places[r];
    }
    _Pragma("GCC unroll 4") for (int k = 0; k < STEPS_PER_PASS; k++)
        _Pragma("GCC unroll 8") for (int r = 0; r < ROWS_AT_ONCE; r++) at[r] =
            matrix_step(&w, at[r], cells[r], column_stride, how);
    _Pragma("GCC unroll 8") for (int r = 0; r < ROWS_AT_ONCE; r++) places[r] = at[r];
    unsigned going_on = 0;
    _Pragma("GCC unroll 8") for (int r = 0; r < ROWS_AT_ONCE; r++) going_on |=
        (unsigned)is_inner(&w, at[r]) << r;
    return going_on;
}

INLINE void walk_block(block *b, reading how, int64_t column_stride) {
    uint32_t rows[BLOCK_ROWS + ROWS_AT_ONCE], at[BLOCK_ROWS + ROWS_AT_ONCE], *reached = b->reached;
    for (int32_t i = 0; i < b->n_rows; i++) {
        rows[i] = (uint32_t)i;
        at[i] = 0;
    }
    for (int32_t n = b->n_rows, n_left; n; n = n_left) {
        b->n_steps += n * STEPS_PER_PASS;
        for (int r = 0; how != ANY_CELLS && r < ROWS_AT_ONCE; r++) rows[n + r] = at[n + r] = 0;
        uint64_t going_on[BLOCK_ROWS / 64] = {0};
        for (int32_t i = 0; i < n; i += how == ANY_CELLS ? 1 : ROWS_AT_ONCE) {
            if (how == ANY_CELLS && is_inner(b->walker, at[i]))
                at[i] = any_step(b->walker, b->rows, b->first + rows[i], at[i]);
            going_on[i / 64] |=
                (uint64_t)(how == ANY_CELLS ? is_inner(b->walker, at[i])
                                            : walk_group(b, rows + i, at + i, how, column_stride))
                << i % 64;
        }
        n_left = 0;
        for (int32_t start = 0; start < n; start += 64) {
            const uint64_t real = UINT64_MAX >> (64 - MIN(n - start, 64)),
                           own = going_on[start / 64];
            for (uint64_t rest = ~own & real; rest; rest &= rest - 1)
                reached[rows[start + __builtin_ctzll(rest)]] = at[start + __builtin_ctzll(rest)];
            for (uint64_t rest = own & real; rest; rest &= rest - 1, n_left++)
                rows[n_left] = rows[start + __builtin_ctzll(rest)],
                at[n_left] = at[start + __builtin_ctzll(rest)];
        }
    }
}

static reading reading_for(const walk_rows *rows) {
    if (rows->sparse || rows->columns || rows->first.swapped) return ANY_CELLS;
    return rows->first.type == FS_FLOAT32   ? FLOATS
           : rows->first.type == FS_FLOAT64 ? DOUBLES
                                            : ANY_CELLS;
}

static void walk_any_block(block *b) {
    const int64_t stride = b->rows->column_stride;
    if (b->n_rows == 1) {
        uint32_t at = 0;
        for (; is_inner(b->walker, at); b->n_steps++)
            at = any_step(b->walker, b->rows, b->first, at);
        *b->reached = at;
        return;
    }
    reading how = reading_for(b->rows);
    if (b->walker->specials) how = b->walker->sets && how == DOUBLES ? CODES : ANY_CELLS;
    switch (how) {
    case CODES: walk_block(b, CODES, stride); break;
    case FLOATS: stride == 4 ? walk_block(b, FLOATS, 4) : walk_block(b, FLOATS, stride); break;
    case DOUBLES: stride == 8 ? walk_block(b, DOUBLES, 8) : walk_block(b, DOUBLES, stride); break;
    default: walk_block(b, ANY_CELLS, 0);
    }
}
