/* A task on a thread of its own. The thread takes no signals and calls none of the caller's
 * callbacks, so both stay with the thread that started it. */
#ifndef SL_BASE_WORKER_H
#define SL_BASE_WORKER_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/log.h"

/* Its log only says whether to stop. */
typedef void sl_worker_task(void *context, const sl_log *log);

/* Start from {0}. It must stay where it is until the task has ended. */
typedef struct {
    sl_worker_task *task; /* NULL while there is no thread */
    void *context;
    pthread_t thread;
    atomic_bool stop;
} sl_worker;

/* False if the system has no thread to give. */
bool sl_worker_start(sl_worker *worker, sl_worker_task *task, void *context);

/* Returns once the task has ended, if there is one. A stop that `log` asks for is passed on. */
void sl_worker_wait(sl_worker *worker, const sl_log *log);

/* Asks the task to stop, and waits for it. */
void sl_worker_stop(sl_worker *worker);

#endif
