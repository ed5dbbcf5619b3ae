#include "columns.h"

#include <math.h>
#include <string.h>

int size_of(fs_type type) { return (const int[]){1, 1, 1, 2, 2, 4, 4, 8, 8, 8, 2, 4, 8}[type]; }

recipe choose_recipe(choices *c, fs_type type, int32_t n_shapes) {
    recipe r = {type, (shape)choose(c, n_shapes)};
    r.n_values = ONE_OF(c, int32_t, 2, 3, 5, 17, 100, 256, 700, 5000);
    r.scale = type < FS_FLOAT16 ? ONE_OF(c, double, 1, 1, 1, 3, -1, 1e5, 1e15)
                                : ONE_OF(c, double, 1, 1, 1, 0.1, -1, 1e-9, 1e-42, 1e30, 1e-310,
                                         1e-150, 1e150, 1e304);
    r.offset = ONE_OF(c, double, 0, 0, 0, 0, -2, 1000, 0x1p22, 0x1p24, 1e12, 0x1p53) * r.scale;
    r.signal = ONE_OF(c, double, 0, 0.1, 0.5, 0.9, 1);
    r.missing = ONE_OF(c, double, 0, 0, 0, 0, 0, 0.01, 0.3, 0.95);
    return r;
}

static uint64_t half_bits(double x) {
    int exponent;
    double fraction = frexp(fmin(fabs(x), 65504), &exponent);
    uint64_t size = fabs(x) < 0x1p-14 ? (uint64_t)(fabs(x) * 0x1p24)
                                      : (uint64_t)((exponent + 13) * 1024 + fraction * 2048);
    return isnan(x) ? 0x7e00 : size | (uint64_t)(x < 0) << 15;
}

/* Integers wrap around. */
static uint64_t bits_of(double x, fs_type type) {
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {0};
    if (type == FS_FLOAT16) return half_bits(x);
    if (type < FS_FLOAT16) return (uint64_t)(int64_t)fmax(fmin(x, 0x1p62), -0x1p62);
    if (type == FS_FLOAT32)
        value.single = (float)x;
    else
        value.real = x;
    return value.bits;
}

static double number_at(const recipe *r, double share, double place, double noise) {
    double n = r->n_values;
    switch (r->shape) {
    case EVEN: return share * n;
    case FEW_VALUES: return floor(share * n);
    case MOSTLY_ZERO: return share < 0.85 ? 0 : floor(noise * n) + 1;
    case HEAVY_TAILS: return ldexp(1 + noise, (int)((share - 0.5) * fmin(n, 600)));
    case ONE_OUTLIER: return place == 0 ? 1e18 : share;
    case RISING: return place * n;
    case ORGAN_PIPE: return fabs(place - 0.5) * n;
    case CLUSTERS: return floor(share * 3) * 1e6 + noise;
    default: return 1;
    }
}

static uint64_t extreme_bits(fs_type type, double share) {
    uint64_t sign = (uint64_t)1 << (8 * size_of(type) - 1);
    uint64_t top = type < FS_FLOAT16    ? sign - 1
                   : type == FS_FLOAT16 ? 0x7c00
                                        : bits_of(INFINITY, type);
    const uint64_t extremes[] = {sign | top, sign | (top - 1), sign | 1, sign, 0, 1, top - 1, top};
    return extremes[(int)(share * 8)];
}

void fill_cells(char *cells, int64_t n, const recipe *r, const double *hidden, uint64_t seed) {
    choices c = {seed};
    uint64_t base = bits_of(r->offset + r->scale, r->type);
    for (int64_t i = 0; i < n; i++, cells += size_of(r->type)) {
        double share = random_share(&c) < r->signal ? hidden[i] : random_share(&c);
        double x = number_at(r, share, (double)i / (double)n, random_share(&c));
        uint64_t bits = r->shape == NEIGHBOURS ? base + (uint64_t)(share * r->n_values)
                        : r->shape == EXTREMES ? extreme_bits(r->type, share)
                        : r->shape == ANY_BITS ? random_bits(&c)
                                               : bits_of(x * r->scale + r->offset, r->type);
        if (r->type >= FS_TIME && (r->signal == 1 ? share : random_share(&c)) < r->missing)
            bits = r->type == FS_TIME ? (uint64_t)INT64_MIN : bits_of(NAN, r->type);
        memcpy(cells, &bits, (size_t)size_of(r->type));
    }
}
