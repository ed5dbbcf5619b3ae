/* exp and log in vectors of doubles, to a few units in the last place. Only the four basic
 * operations are used, so the bits do not depend on the machine. */
#pragma once

#include "base/simd.h"

#define LN2_HIGH 0x1.62e42feep-1 /* few digits, so that its multiples are exact */
#define LN2_LOW 0x1.a39ef35793c76p-33

/* Arguments are held to where the result is normal, and sums of many results are finite. */
INLINE vd exponential(vd x) {
    x = held(x, -700, 640);
    const vd shifted = x * 1.4426950408889634 + 0x1.8p52, k = shifted - 0x1.8p52;
    const vd r = (x - k * LN2_HIGH) - k * LN2_LOW, r2 = r * r, r4 = r2 * r2;
    const vd low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    const vd middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    const vd high = (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600);
    const vd series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return (vd)((vbits)series + ((vbits)shifted << 52));
}

/* ln(1 + x), for x that is not negative. With 1 + x = m 2^e, ln m = 2 atanh((m - 1) / (m + 1)). */
INLINE vd log_one_plus(vd x) {
    const vbits biased = ((vbits)(1 + x) + (0x3ff0000000000000 - 0x3fe6a09e667f3bcd)) >> 52;
    const vd e = (vd)(biased | (vbits)all_lanes(0x1p52)) - (0x1p52 + 1023),
             power = (vd)(biased << 52);
    const vd s = (x + (1 - power)) / (x + (1 + power)), s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
    const vd low = (2. / 3 + s2 * (2. / 5)) + s4 * (2. / 7 + s2 * (2. / 9));
    const vd high = (2. / 11 + s2 * (2. / 13)) + s4 * (2. / 15 + s2 * (2. / 17));
    return e * LN2_HIGH + (s * (2 + s2 * (low + s8 * (high + s8 * (2. / 19)))) + e * LN2_LOW);
}
