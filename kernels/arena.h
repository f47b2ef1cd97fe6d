/* Tensors are handed out like a stack from memory that was allocated before the step. */
#ifndef SL_KERNELS_ARENA_H
#define SL_KERNELS_ARENA_H

#include "kernels/tensor.h"

typedef enum {
    SL_FOR_WEIGHTS,
    SL_FOR_GRADIENTS,
    SL_FOR_OPTIMIZER,
    SL_FOR_ENCODER,
    SL_FOR_SPANS,
    SL_FOR_PAIRS,
    SL_FOR_RUNTIME,
    SL_PURPOSES
} sl_purpose;

/* The top of the stack, and what lies under it. */
typedef struct {
    int64_t bytes;
    int64_t parts[SL_PURPOSES];
} sl_mark;

typedef struct {
    void *block;
    int64_t capacity;
    sl_mark top, peak;
    bool readable; /* host memory, whose free parts AddressSanitizer can guard */
} sl_arena;

/* An arena with no memory behind it and no limit, for planning. */
sl_arena sl_arena_unbounded(void);

sl_arena sl_arena_over(void *block, int64_t capacity, bool readable);

/* The tensor starts on 256 bytes, and a float matrix's rows on 16. Past the capacity the arena goes
 * on counting, but the tensor must not be used. */
sl_tensor sl_arena_take(sl_arena *arena, sl_purpose purpose, sl_type type, int64_t rows,
                        int64_t columns);

void sl_arena_return_to(sl_arena *arena, sl_mark mark);

/* Lifts the guards, before the block is freed. */
void sl_arena_end(sl_arena *arena);

#endif
