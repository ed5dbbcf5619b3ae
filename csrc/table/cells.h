/* Reading one cell of a typed column: as a number, or as a key.
 *
 * A key is an unsigned integer that orders cells as their own type does, and loses nothing. */
#pragma once

#include "base/common.h"

#define KEY_SIGN ((uint64_t)1 << 63)

static inline bool is_float_type(fs_type type) { return type >= FS_FLOAT16; }

static inline int type_size(fs_type type) {
    static const uint8_t sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 8, 2, 4, 8};
    return sizes[type];
}

/* A type with values that float32 cannot hold. */
static inline bool is_wide_type(fs_type type) { return type_size(type) > 2 && type != FS_FLOAT32; }

static inline bool is_floats(const fs_column *column) {
    return column->type == FS_FLOAT32 && !column->swapped;
}

static inline const char *cell_address(const fs_column *column, int64_t row) {
    return (const char *)column->data + row * column->stride;
}

static inline double half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? fraction * 0x1p-24
                                  : (1024 + fraction) * power_of_two(exponent - 25);
    return bits >> 15 ? -size : size;
}

static inline double round_to_type(double x, fs_type type) {
    if (type == FS_FLOAT32) return (float)x;
    if (type != FS_FLOAT16 || !isfinite(x)) return x;
    double step = power_of_two(MAX(exponent_of(x), -14) - 10);
    return nearbyint(x / step) * step;
}

/* The greatest float that is not above `x`. As a threshold, it divides floats as `x` does. */
static inline float float_at_most(double x) {
    float nearest = (float)x;
    return nearest > x ? nextafterf(nearest, -INFINITY) : nearest;
}

INLINE fs_value load_value(const char *address, fs_type type, bool swapped) {
    uint64_t reversed = 0;
    if (swapped) {
        memcpy(&reversed, address, (size_t)type_size(type));
        reversed = __builtin_bswap64(reversed);
        address = (const char *)(&reversed + 1) - type_size(type);
    }
#define LOAD(ctype, field, expression)                                                             \
    {                                                                                              \
        ctype x;                                                                                   \
        memcpy(&x, address, sizeof x);                                                             \
        return (fs_value){.field = (expression)};                                                  \
    }
    switch (type) {
    case FS_BOOL: LOAD(uint8_t, integer, x != 0)
    case FS_INT8: LOAD(int8_t, integer, x)
    case FS_UINT8: LOAD(uint8_t, integer, x)
    case FS_INT16: LOAD(int16_t, integer, x)
    case FS_UINT16: LOAD(uint16_t, integer, x)
    case FS_INT32: LOAD(int32_t, integer, x)
    case FS_UINT32: LOAD(uint32_t, integer, x)
    case FS_TIME:
    case FS_INT64: LOAD(int64_t, integer, x)
    case FS_UINT64: LOAD(uint64_t, natural, x)
    case FS_FLOAT16: LOAD(uint16_t, real, half_to_double(x))
    case FS_FLOAT32: LOAD(float, real, x)
    default: LOAD(double, real, x)
    }
#undef LOAD
}

/* Into an aligned cell of type FS_FLOAT32 or FS_FLOAT64. */
INLINE void store_number(char *address, fs_type type, double x) {
    if (type == FS_FLOAT32)
        *(float *)address = (float)x;
    else
        *(double *)address = x;
}

INLINE bool value_is_missing(fs_value value, fs_type type) {
    return is_float_type(type) ? isnan(value.real) : type == FS_TIME && value.integer == INT64_MIN;
}

INLINE double value_to_double(fs_value value, fs_type type) {
    if (is_float_type(type)) return value.real;
    if (value_is_missing(value, type)) return NAN;
    return type == FS_UINT64 ? (double)value.natural : (double)value.integer;
}

/* A categorical cell's code, or `n_levels` if it is missing. */
INLINE int32_t value_to_level(fs_value value, fs_type type, int32_t n_levels) {
    if (!is_float_type(type)) return (int32_t)MIN(value.natural, (uint64_t)n_levels);
    return value.real >= 0 && value.real < n_levels ? (int32_t)value.real : n_levels;
}

INLINE uint64_t value_to_key(fs_value value, fs_type type) {
    if (!is_float_type(type)) return type == FS_UINT64 ? value.natural : value.natural ^ KEY_SIGN;
    /* Sign and magnitude become an offset from the middle, where both zeros meet. */
    uint64_t size = value.natural & ~KEY_SIGN, negative = 0 - (value.natural >> 63);
    return KEY_SIGN + ((size ^ negative) - negative);
}

static inline fs_value key_to_value(uint64_t key, fs_type type) {
    if (!is_float_type(type))
        return (fs_value){.natural = type == FS_UINT64 ? key : key ^ KEY_SIGN};
    return (fs_value){.natural = key >= KEY_SIGN ? key - KEY_SIGN : (KEY_SIGN - key) | KEY_SIGN};
}

/* `x` must be exactly the value of a cell. */
static inline uint64_t double_to_key(double x, fs_type type) {
    if (is_float_type(type)) return value_to_key((fs_value){.real = x}, type);
    return value_to_key((fs_value){.integer = (int64_t)CLAMP(x, -0x1p62, 0x1p62)}, type);
}

static inline fs_value read_cell(const fs_column *column, int64_t row) {
    return load_value(cell_address(column, row), column->type, column->swapped);
}

static inline double read_number(const fs_column *column, int64_t row) {
    return value_to_double(read_cell(column, row), column->type);
}

static inline uint64_t read_key(const fs_column *column, int64_t row) {
    return value_to_key(read_cell(column, row), column->type);
}

static inline bool has_limit(fs_rule rule) {
    return rule == FS_INTEGER_THRESHOLD || rule == FS_NATURAL_THRESHOLD;
}

/* Whether a cell is above a rule's integer limit: exactly, whatever the two types. */
static inline bool exceeds(fs_value value, fs_type type, fs_value limit, fs_rule rule) {
    if (is_float_type(type)) {
        double whole = ceil(value.real);
        if (whole >= 0x1p64 || whole < -0x1p63) return whole > 0;
        type = whole < 0 ? FS_INT64 : FS_UINT64;
        value = whole < 0 ? (fs_value){.integer = (int64_t)whole}
                          : (fs_value){.natural = (uint64_t)whole};
    }
    bool negative = type != FS_UINT64 && value.integer < 0;
    bool limit_negative = rule == FS_INTEGER_THRESHOLD && limit.integer < 0;
    return negative != limit_negative ? limit_negative : value.natural > limit.natural;
}

/* For a rule that is not one on levels. */
INLINE bool goes_left(const fs_split *split, fs_value value, fs_type type) {
    if (has_limit(split->rule))
        return value_is_missing(value, type) ? split->missing_left
                                             : !exceeds(value, type, split->limit, split->rule);
    double x = value_to_double(value, type);
    return split->missing_left ? !(x > split->threshold) : x <= split->threshold;
}

/* Where `x` is, or would be, among `n` rising numbers. */
INLINE int64_t lower_bound(const int32_t *numbers, int64_t n, int32_t x) {
    int64_t at = 0;
    for (; n > 1; n -= n / 2) at += numbers[at + n / 2 - 1] < x ? n / 2 : 0;
    return at + (n && numbers[at] < x);
}

INLINE bool contains(const int32_t *numbers, int64_t n, int32_t x) {
    int64_t at = lower_bound(numbers, n, x);
    return at < n && numbers[at] == x;
}

static inline fs_value read_sparse_cell(const fs_sparse *matrix, int64_t row, int32_t column) {
    int64_t start = matrix->row_starts[row], end = matrix->row_starts[row + 1];
    int64_t at = start + lower_bound(matrix->columns + start, end - start, column);
    return at < end && matrix->columns[at] == column ? read_cell(&matrix->values, at)
                                                     : (fs_value){0};
}

/* Runs the statements once per row, with `i` its position, `value` its cell and `type` a constant
 * for native byte order, so that each type gets a tight loop of its own. */
#define FOR_EACH_CELL(column, rows, ...)                                                           \
    do {                                                                                           \
        const fs_column column_ = *(column);                                                       \
        const row_set rows_ = (rows);                                                              \
        switch (column_.swapped ? FS_FLOAT16 : column_.type) {                                     \
        case FS_BOOL: CELL_LOOPS(FS_BOOL, __VA_ARGS__) break;                                      \
        case FS_INT8: CELL_LOOPS(FS_INT8, __VA_ARGS__) break;                                      \
        case FS_UINT8: CELL_LOOPS(FS_UINT8, __VA_ARGS__) break;                                    \
        case FS_INT16: CELL_LOOPS(FS_INT16, __VA_ARGS__) break;                                    \
        case FS_UINT16: CELL_LOOPS(FS_UINT16, __VA_ARGS__) break;                                  \
        case FS_INT32: CELL_LOOPS(FS_INT32, __VA_ARGS__) break;                                    \
        case FS_INT64: CELL_LOOPS(FS_INT64, __VA_ARGS__) break;                                    \
        case FS_FLOAT32: CELL_LOOPS(FS_FLOAT32, __VA_ARGS__) break;                                \
        case FS_FLOAT64: CELL_LOOPS(FS_FLOAT64, __VA_ARGS__) break;                                \
        default:                                                                                   \
            CELL_LOOP(column_.type, column_.swapped, row_at(rows_, i) * column_.stride,            \
                      __VA_ARGS__)                                                                 \
        }                                                                                          \
    } while (0)

#define CELL_LOOPS(constant, ...)                                                                  \
    if (rows_.list)                                                                                \
        CELL_LOOP(constant, false, rows_.list[rows_.first + i] * column_.stride, __VA_ARGS__)      \
    else if (column_.stride == type_size(constant))                                                \
        CELL_LOOP(constant, false, (rows_.first + i) * type_size(constant), __VA_ARGS__)           \
    else                                                                                           \
        CELL_LOOP(constant, false, (rows_.first + i) * column_.stride, __VA_ARGS__)

#define CELL_LOOP(cell_type, swapped, offset, ...)                                                 \
    for (int64_t i = 0; i < rows_.count; i++) {                                                    \
        const fs_type type = (cell_type);                                                          \
        const fs_value value = load_value((const char *)column_.data + (offset), type, swapped);   \
        __VA_ARGS__;                                                                               \
    }
