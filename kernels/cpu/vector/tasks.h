/* Hands out a team's tasks. Each thread starts on its own run of them, so that from one operation
 * to the next the same rows stay with the same core. Once that is done it helps the others. */
#ifndef SL_KERNELS_CPU_VECTOR_TASKS_H
#define SL_KERNELS_CPU_VECTOR_TASKS_H

#include "kernels/cpu/vector/vector.h"

typedef struct {
    sl_cpu_thread *threads;
    int64_t each;   /* tasks in every thread's run */
    int64_t visits; /* to runs that are used up */
    int64_t total;  /* the last runs may be short of `each` */
    int64_t run, within, number;
} tasks;

/* Every thread of the team takes tasks until there are none. They must meet once more before the
 * next ones start, as they do at the end of a parallel region. */
INLINE tasks tasks_of(const sl_backend *backend, int64_t each) {
    return (tasks){((sl_cpu *)backend->context)->threads, .each = each,
                   .total = each * omp_get_num_threads()};
}

/* Sets `run`, `within` and `number`. False when all threads are done. */
INLINE bool next_task(tasks *t) {
    const int me = omp_get_thread_num(), team = omp_get_num_threads();
    for (; t->visits < team; t->visits++) {
        t->run = (me + t->visits) % team;
        t->within = __atomic_fetch_add(&t->threads[t->run].tasks_taken, 1, __ATOMIC_RELAXED);
        t->number = t->run * t->each + t->within;
        if (t->within < t->each && t->number < t->total)
            return true;
    }
#pragma omp barrier
    t->threads[me].tasks_taken = 0;
    return false;
}

/* For `total` tasks that are simply numbered. */
INLINE tasks numbered_tasks(const sl_backend *backend, int64_t total) {
    tasks t = tasks_of(backend, sl_divide_up(total, omp_get_num_threads()));
    t.total = total;
    return t;
}

#endif
