#include "hosts.h"

#include <pthread.h>
#include <unistd.h>

#include "require.h"

enum { MAX_THREADS = 8 };

typedef struct {
    pthread_t thread;
    fs_task task;
    void *argument;
    int32_t index;
} job;

static void *run_job(void *argument) {
    job *j = argument;
    j->task(j->argument, j->index);
    return NULL;
}

static void run_on_threads(void *context, fs_task task, void *argument, int32_t n_tasks) {
    (void)context;
    job jobs[MAX_THREADS];
    REQUIRE(n_tasks <= MAX_THREADS);
    for (int32_t i = 0; i < n_tasks; i++) {
        jobs[i] = (job){.task = task, .argument = argument, .index = i};
        REQUIRE(!pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]));
    }
    for (int32_t i = 0; i < n_tasks; i++) REQUIRE(!pthread_join(jobs[i].thread, NULL));
}

static void run_in_turn(void *context, fs_task task, void *argument, int32_t n_tasks) {
    (void)context;
    while (n_tasks--) task(argument, n_tasks);
}

static void nap(void *context) {
    (void)context;
    usleep(100);
}

fs_host threaded_host(int32_t n_threads) {
    return (fs_host){.n_threads = n_threads, .run = run_on_threads, .pause = nap};
}

fs_host serial_host(int32_t n_threads) {
    return (fs_host){.n_threads = n_threads, .run = run_in_turn};
}
