/* Hosts to lend to the core. */
#pragma once

#include "fastsplit.h"

/* Runs each task on a thread of its own. */
fs_host threaded_host(int32_t n_threads);

/* Runs the tasks one after another, last first, so that a failure can be repeated. */
fs_host serial_host(int32_t n_threads);
