#include "base/team.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SPINS_BEFORE_PAUSE = 1 << 14 }; /* some tenths of a millisecond */
enum { IDLE, OFFERED, TAKEN, DISMISSED };

/* One helper's task. The padding keeps each on cache lines of its own. */
typedef struct {
    _Atomic int state;
    fs_task task;
    void *argument;
    char padding[128];
} post;

typedef struct {
    const fs_host *lent;
    void (*work)(void *argument, const fs_host *team);
    void *argument;
    post *posts;
    _Atomic bool has_started;
} team;

static void wait_a_moment(const team *t, int64_t n_spins) {
    if (n_spins > SPINS_BEFORE_PAUSE && t->lent->pause) t->lent->pause(t->lent->context);
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static bool run_if_offered(post *p, int32_t index) {
    if (atomic_load_explicit(&p->state, memory_order_relaxed) != OFFERED ||
        !atomic_compare_exchange_strong(&p->state, &(int){OFFERED}, TAKEN))
        return false;
    p->task(p->argument, index);
    atomic_store_explicit(&p->state, IDLE, memory_order_release);
    return true;
}

/* Each task goes to the same helper every time, whose cache suits it. The caller runs those that no
 * helper has taken, so it never waits for one that is asleep or was never started. */
static void run(void *context, fs_task task, void *argument, int32_t n_tasks) {
    team *t = context;
    for (post *p = t->posts + 1; p < t->posts + n_tasks; p++) {
        p->task = task, p->argument = argument;
        atomic_store_explicit(&p->state, OFFERED, memory_order_release);
    }
    task(argument, 0);
    for (int32_t i = 1; i < n_tasks; i++) run_if_offered(&t->posts[i], i);
    for (post *p = t->posts + 1; p < t->posts + n_tasks; p++)
        for (int64_t n_spins = 0; p->state != IDLE; n_spins++) wait_a_moment(t, n_spins / 8);
}

static int cancelled(void *context) {
    const fs_host *lent = ((team *)context)->lent;
    return lent->cancelled && lent->cancelled(lent->context);
}

static void pause_briefly(void *context) { wait_a_moment(context, INT64_MAX); }

static void serve(void *argument, int32_t index) {
    team *t = argument;
    if (!index) {
        t->has_started = true;
        t->work(t->argument, &(fs_host){t, t->lent->n_threads, run, cancelled, pause_briefly});
        for (int32_t i = 1; i < t->lent->n_threads; i++) t->posts[i].state = DISMISSED;
        return;
    }
    for (int64_t n_spins = 0; t->posts[index].state != DISMISSED; n_spins++) {
        /* The executor may mean to run the first task only after this one. */
        if (n_spins > SPINS_BEFORE_PAUSE && !t->has_started) return;
        if (run_if_offered(&t->posts[index], index)) n_spins = 0;
        wait_a_moment(t, n_spins);
    }
}

bool is_team(const fs_host *executor) { return executor->run == run; }

fs_status fs_host_keep(const fs_host *host, void (*work)(void *argument, const fs_host *kept),
                       void *argument) {
    if (!host || !work) return FS_BAD_ARGUMENT;
    if (!host->run || host->n_threads < 2 || is_team(host)) {
        work(argument, host);
        return FS_OK;
    }
    team t = {host, work, argument, calloc((size_t)host->n_threads, sizeof(post))};
    if (!t.posts) return FS_NO_MEMORY;
    host->run(host->context, serve, &t, host->n_threads);
    free(t.posts);
    return FS_OK;
}
