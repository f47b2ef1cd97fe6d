#include "kernels/backend.h"

#include <stddef.h>

#include "base/array.h"
#include "base/signals.h"

static sl_status reserve(sl_backend *backend, sl_arena *arena, int64_t bytes, sl_error *error) {
    void *block = NULL;
    bytes = sl_max(bytes, 1);
    SL_TRY(backend->ops->allocate(backend, &block, bytes, error));
    *arena = sl_arena_over(block, bytes, backend->traits.on_host);
    return SL_OK;
}

static void release(sl_backend *backend, sl_arena *arena) {
    sl_arena old = *arena;
    sl_arena_end(arena);
    if (old.block)
        backend->ops->release(backend, old.block, old.capacity);
}

static void take_workspace(sl_backend *backend) {
    backend->workspace =
        sl_take_lasting(backend, SL_FOR_RUNTIME, SL_F32, 1, backend->traits.workspace_bytes / 4);
}

sl_backend sl_counting_backend(sl_traits traits) {
    sl_backend backend = {.ops = &sl_counting_operations,
                          .traits = traits,
                          .name = "counting",
                          .lasting = sl_arena_unbounded(),
                          .step = sl_arena_unbounded()};
    take_workspace(&backend);
    return backend;
}

sl_status sl_backend_reserve_lasting(sl_backend *backend, int64_t bytes, sl_error *error) {
    SL_TRY(reserve(backend, &backend->lasting, bytes, error));
    take_workspace(backend);
    return SL_OK;
}

sl_status sl_backend_reserve_step(sl_backend *backend, int64_t bytes, sl_error *error) {
    if (backend->step.block && sl_max(bytes, 1) == backend->step.capacity)
        return SL_OK;
    release(backend, &backend->step);
    return reserve(backend, &backend->step, bytes, error);
}

static void suspend(sl_backend *backend) {
    if (backend->suspended)
        return;
    backend->suspended = backend->ops;
    backend->ops = &sl_counting_operations;
}

const sl_operations *sl_backend_operations(sl_backend *backend) {
    const sl_log *log = backend->log;
    if (backend->callers_signals)
        sl_signals_restore(backend->callers_signals);
    if (log && log->should_stop && log->should_stop(log->context))
        suspend(backend);
    if (backend->callers_signals)
        sl_signals_block(backend->callers_signals);
    return backend->ops;
}

/* A correct plan is never outgrown. Should one be, nothing more runs, and `finish` says so. */
static sl_tensor checked(sl_backend *backend, const sl_arena *arena, sl_tensor tensor) {
    if (arena->top.bytes > arena->capacity)
        suspend(backend);
    return tensor;
}

sl_tensor sl_take_lasting(sl_backend *backend, sl_purpose purpose, sl_type type, int64_t rows,
                          int64_t columns) {
    sl_arena *arena = &backend->lasting;
    return checked(backend, arena, sl_arena_take(arena, purpose, type, rows, columns));
}

sl_tensor sl_take(sl_backend *backend, sl_purpose purpose, sl_type type, int64_t rows,
                  int64_t columns) {
    sl_arena *arena = &backend->step;
    return checked(backend, arena, sl_arena_take(arena, purpose, type, rows, columns));
}

static const sl_operations *real_operations(const sl_backend *backend) {
    return backend->suspended ? backend->suspended : backend->ops;
}

void sl_backend_begin(sl_backend *backend) {
    real_operations(backend)->begin(backend);
}

sl_status sl_backend_finish(sl_backend *backend, sl_error *error) {
    bool ended_early = backend->suspended;
    backend->ops = real_operations(backend);
    backend->suspended = NULL;
    SL_TRY(backend->ops->finish(backend, error));
    if (!ended_early)
        return SL_OK;
    SL_TRY(sl_check_stop(backend->log, error));
    return sl_fail(error, "the step needed more memory than was planned for it, and was "
                          "stopped; this is a bug in spanlink");
}

void sl_backend_close(sl_backend *backend) {
    if (!backend->ops)
        return;
    backend->ops = real_operations(backend);
    release(backend, &backend->step);
    release(backend, &backend->lasting);
    backend->ops->close(backend);
    *backend = (sl_backend){0};
}
