/* Sharing a loss's rows among threads. */
#include "base/per_isa.h"
#include "boost/losses.h"

typedef void loss_kernel(const loss_job *job, int64_t first, int64_t end);
loss_kernel EACH_BUILD(run_losses);

typedef struct {
    const loss_job *job;
    loss_kernel *kernel;
    int32_t n_shares;
} shared_job;

static void run_share(void *argument, int32_t index) {
    const shared_job *s = argument;
    s->kernel(s->job, share_start(s->job->n_rows, index, s->n_shares),
              share_start(s->job->n_rows, index + 1, s->n_shares));
}

void run_loss_job(const loss_job *job, fs_isa isa, const fs_host *executor, int32_t n_shares) {
    run_tasks(executor, run_share, &(shared_job){job, BUILD_FOR(isa, run_losses), n_shares},
              n_shares);
}
