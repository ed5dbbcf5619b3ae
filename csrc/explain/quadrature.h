/* Gauss-Legendre quadrature from 0 to 1. */
#pragma once

#include "base/common.h"

/* How many points a path with so many distinct features needs. Half as many are exact. But on a
 * Bernstein ellipse of radius e^s the integrand grows by at most cosh(s)^n, so q points err by
 * about exp(-2 q^2 / n), and long paths reach the rounding error far sooner. */
static inline int32_t points_for(int32_t n_features) {
    return MIN((n_features + 1) / 2, (int32_t)ceil(sqrt(20.0 * n_features)));
}

/* The Legendre polynomial of degree `n` at `x`, and its slope. */
static inline double legendre(int32_t n, double x, double *slope) {
    double value = x, before = 1;
    for (int32_t k = 1; k < n; k++) {
        const double next = ((2 * k + 1) * x * value - k * before) / (k + 1);
        before = value;
        value = next;
    }
    *slope = n * (before - x * value) / ((1 - x) * (1 + x));
    return value;
}

static inline void find_points(int32_t n, double *points, double *weights) {
    const double pi = acos(-1);
    for (int32_t i = 0; 2 * i < n; i++) {
        /* From this start, Newton's method has every digit after four steps. */
        double x = cos(pi * (i + 0.75) / (n + 0.5)), slope;
        for (int step = 0; step < 5; step++) {
            const double value = legendre(n, x, &slope);
            x -= value / slope;
        }
        points[i] = (1 - x) / 2;
        points[n - 1 - i] = (1 + x) / 2;
        weights[i] = weights[n - 1 - i] = 1 / ((1 - x) * (1 + x) * slope * slope);
    }
}
