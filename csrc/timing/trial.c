#include <stdlib.h>
#include <time.h>

#include "table/cells.h"
#include "timing/sweeps.h"

static int32_t order(trial *t, variant v) {
    (void)v;
    memcpy(t->sorted, t->unsorted, (size_t)t->n_rows * sizeof(item));
    sort_items(t->sorted, t->spare, t->n_rows);
    return 0;
}

trial *trial_new(const double *values, const int32_t *labels, int32_t n_rows, int32_t n_classes,
                 fs_isa isa) {
    trial *t = calloc(1, sizeof *t);
    if (!t) return NULL;
    size_t n = (size_t)n_rows;
    int64_t *counts = RESERVE(t->counts, int64_t, 2 * (size_t)n_classes);
    t->labels = calloc(n, sizeof *t->labels);
    t->unsorted = calloc(3 * n + OVERHANG, sizeof(item));
    if (!counts || !t->labels || !t->unsorted || !extend_logs(&t->logs, (int64_t)n_rows + 1)) {
        trial_free(t);
        return NULL;
    }
    t->n_rows = n_rows;
    t->n_classes = n_classes;
    t->sorted = t->unsorted + n;
    t->spare = t->sorted + n;
    t->sweep_vector = BUILD_FOR(isa, sweep);
    t->stats = (statistics){.rows.count = n_rows,
                            .classes = true,
                            .counting = true,
                            .n_dims = n_classes,
                            .limb_size = n_classes,
                            .n_limbs = 1,
                            .n_slots = n_classes,
                            .rows_slot = -1,
                            .total = counts,
                            .weight = n_rows};
    t->left = counts + n_classes;
    memset(counts, 0, 2 * (size_t)n_classes * sizeof *counts);
    for (uint32_t i = 0; i < n; i++) {
        t->unsorted[i] = (item){value_to_key((fs_value){values[i]}, FS_FLOAT64), i};
        t->labels[i] = labels[i];
        counts[labels[i]]++;
    }
    order(t, ORDERING);
    return t;
}

void trial_free(trial *t) {
    if (!t) return;
    buffer_free(&t->counts);
    buffer_free(&t->logs.entries);
    buffer_free(&t->screen);
    free(t->labels);
    free(t->unsorted);
    free(t);
}

double trial_time(trial *t, variant v, int64_t repeats, int32_t *n_left) {
    sweeper *pass = v == ORDERING ? order : v < VECTOR_COUNTING ? sweep_scalar : t->sweep_vector;
    struct timespec start, end;
    timespec_get(&start, TIME_UTC);
    for (int64_t i = 0; i < repeats; i++) *n_left = pass(t, v);
    timespec_get(&end, TIME_UTC);
    return (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}
