#include "kernels/arena.h"

#include "base/array.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { TENSOR_ALIGNMENT = 256, ROW_ALIGNMENT = 16 };

static void guard(const sl_arena *arena, int64_t first, int64_t last, bool guarded) {
#ifdef __SANITIZE_ADDRESS__
    if (arena->readable && last <= arena->capacity)
        (guarded ? __asan_poison_memory_region : __asan_unpoison_memory_region)(
            (char *)arena->block + first, (size_t)(last - first));
#else
    (void)arena, (void)first, (void)last, (void)guarded;
#endif
}

sl_arena sl_arena_unbounded(void) {
    return (sl_arena){.block = (void *)(uintptr_t)TENSOR_ALIGNMENT, .capacity = INT64_MAX};
}

sl_arena sl_arena_over(void *block, int64_t capacity, bool readable) {
    sl_arena arena = {.block = block, .capacity = capacity, .readable = readable};
    guard(&arena, 0, capacity, true);
    return arena;
}

sl_tensor sl_arena_take(sl_arena *arena, sl_purpose purpose, sl_type type, int64_t rows,
                        int64_t columns) {
    int64_t size = sl_type_size(type), first = arena->top.bytes;
    bool padded = type != SL_I32 && columns > 1;
    int64_t stride = padded ? sl_round_up(columns, ROW_ALIGNMENT / size) : columns;
    int64_t bytes = rows * stride * size, taken = sl_round_up(bytes, TENSOR_ALIGNMENT);
    guard(arena, first, first + bytes, false);
    arena->top.bytes += taken;
    arena->top.parts[purpose] += taken;
    if (arena->top.bytes > arena->peak.bytes)
        arena->peak = arena->top;
    void *data = (void *)((uintptr_t)arena->block + (uintptr_t)first);
    return (sl_tensor){data, rows, columns, stride, type};
}

void sl_arena_return_to(sl_arena *arena, sl_mark mark) {
    guard(arena, mark.bytes, arena->top.bytes, true);
    arena->top = mark;
}

void sl_arena_end(sl_arena *arena) {
    guard(arena, 0, arena->capacity, false);
    *arena = (sl_arena){0};
}
