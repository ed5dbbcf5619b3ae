/* Compiled functions for custom criteria. */
#include <math.h>

long n_calls;

/* Convex, for two classes. */
double hellinger(const double *l, const double *r, void *context) {
    n_calls += context != 0;
    const double overlap = sqrt(l[0] * l[1]) + sqrt(r[0] * r[1]);
    return fmax(2 - 2 * overlap / sqrt((l[0] + r[0]) * (l[1] + r[1])), 0);
}

/* Convex, but with a veto. The context holds the number of sums. */
double squares(const double *l, const double *r, const long *n) {
    double sizes[2] = {0}, sums[2] = {0};
    for (long k = 0; k < *n; k++) {
        sizes[0] += l[k], sums[0] += l[k] * l[k];
        sizes[1] += r[k], sums[1] += r[k] * r[k];
    }
    return sizes[0] < 3 || sizes[1] < 3 ? -1 : sums[0] / sizes[0] + sums[1] / sizes[1];
}

/* Newton's criterion. The context holds lambda, and the state also the node's own term. */
void newton_state(const double *sums, const double *lambda, double *state) {
    state[0] = *lambda;
    state[1] = sums[0] * sums[0] / (sums[1] + *lambda);
}

double newton(const double *l, const double *r, const double *state) {
    const double gain = l[0] * l[0] / (l[1] + *state) + r[0] * r[0] / (r[1] + *state) - state[1];
    return gain > 0 ? gain : -1;
}

void newton_step(const double *sums, const double *lambda, double *value) {
    *value = -sums[0] / (sums[1] + *lambda);
}
