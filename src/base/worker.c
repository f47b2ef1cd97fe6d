#include "base/worker.h"

#include <errno.h>
#include <time.h>

#include "base/signals.h"

enum { NANOSECONDS = 1000000000, NANOSECONDS_BETWEEN_QUESTIONS = NANOSECONDS / 50 };

static bool is_stopped(void *worker) {
    return atomic_load(&((sl_worker *)worker)->stop);
}

static void *run_task(void *context) {
    sl_worker *worker = context;
    worker->task(worker->context, &(sl_log){.should_stop = is_stopped, .context = worker});
    return NULL;
}

bool sl_worker_start(sl_worker *worker, sl_worker_task *task, void *context) {
    sigset_t before;
    *worker = (sl_worker){.task = task, .context = context};
    sl_signals_block(&before); /* which the new thread inherits */
    if (pthread_create(&worker->thread, NULL, run_task, worker) != 0)
        worker->task = NULL;
    sl_signals_restore(&before);
    return worker->task != NULL;
}

static bool ends_soon(const sl_worker *worker) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += NANOSECONDS_BETWEEN_QUESTIONS;
    until.tv_sec += until.tv_nsec / NANOSECONDS;
    until.tv_nsec %= NANOSECONDS;
    return pthread_timedjoin_np(worker->thread, NULL, &until) != ETIMEDOUT;
}

void sl_worker_wait(sl_worker *worker, const sl_log *log) {
    while (worker->task) {
        if (log && log->should_stop && log->should_stop(log->context))
            sl_worker_stop(worker);
        else if (ends_soon(worker))
            worker->task = NULL;
    }
}

void sl_worker_stop(sl_worker *worker) {
    if (!worker->task)
        return;
    atomic_store(&worker->stop, true);
    pthread_join(worker->thread, NULL);
    worker->task = NULL;
}
