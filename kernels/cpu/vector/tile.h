/* The tile of a product's result that is summed in registers, in every number format. */
#ifndef SL_KERNELS_CPU_VECTOR_TILE_H
#define SL_KERNELS_CPU_VECTOR_TILE_H

#include "kernels/cpu/vector/vector.h"

/* As many sums as leave registers for one step's operands. */
#if defined(__AVX512F__)
enum { LANES = 16, TILE_ROWS = 8, TILE_PANELS = 3 };
#elif defined(__AVX2__)
enum { LANES = 8, TILE_ROWS = 6, TILE_PANELS = 1 };
#elif defined(__aarch64__)
enum { LANES = 4, TILE_ROWS = 6, TILE_PANELS = 1 };
#else
enum { LANES = 4, TILE_ROWS = 2, TILE_PANELS = 1 };
#endif

enum {
    TILE_COLUMNS = TILE_PANELS * SL_PANEL_ROWS,
    PANEL_VECTORS = SL_PANEL_ROWS / LANES,
    TILE_VECTORS = TILE_PANELS * PANEL_VECTORS,
    CACHE_LINE = 64
};

_Static_assert(SL_TILE_MULTIPLE % TILE_ROWS == 0 && SL_TILE_MULTIPLE % TILE_COLUMNS == 0,
               "scratch is planned in whole tiles");

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));
typedef float tile_row[TILE_COLUMNS];

/* With AddressSanitizer's checks, unrolled loops take minutes to compile. */
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED _Pragma("GCC unroll 1")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Calls the function with one more argument, a constant: the vectors that so many panels have. */
#define WITH_CONSTANT_VECTORS(panels, function, ...)  \
    do {                                              \
        if (TILE_PANELS > 1 && (panels) == 1)         \
            function(__VA_ARGS__, PANEL_VECTORS);     \
        else if (TILE_PANELS > 2 && (panels) == 2)    \
            function(__VA_ARGS__, 2 * PANEL_VECTORS); \
        else                                          \
            function(__VA_ARGS__, TILE_VECTORS);      \
    } while (0)

typedef floats tile_sums[TILE_ROWS][TILE_VECTORS];

/* For each of a tile's first rows r and each of its first vectors v. */
#define EACH_SUM(r, rows, v, vectors)        \
    UNROLLED                                 \
    for (int64_t r = 0; (r) < (rows); (r)++) \
        UNROLLED                             \
    for (int64_t v = 0; (v) < (vectors); (v)++)

INLINE void store_sums(sl_tile_target to, tile_sums sums, int rows, int vectors) {
    if (to.adds) {
        EACH_SUM (r, rows, v, vectors)
            sums[r][v] += *(floats *)(to.first + r * to.stride + v * LANES);
    }
    EACH_SUM (r, rows, v, vectors)
        *(floats *)(to.first + r * to.stride + v * LANES) = sums[r][v];
}

INLINE void prefetch_lines(const char *first, int count) {
    UNROLLED
    for (int64_t line = 0; line < count; line++)
        __builtin_prefetch(first + line * CACHE_LINE, 0, 2);
}

/* In every format a panel is made of cache lines with four bytes for each row. This is the part of
 * a line that belongs to one of a tile's vectors. */
INLINE floats weights_at(const char *line, int64_t panel_bytes, int64_t vector) {
    return ((const floats *)(line + vector / PANEL_VECTORS * panel_bytes))[vector % PANEL_VECTORS];
}

/* `size` floats: x itself, or if it has fewer, a copy in `spare` with zeros after them. */
INLINE const float *padded(const float *x, int64_t count, float *spare, int64_t size) {
    if (count >= size)
        return x;
    set_zero(spare, size);
    memcpy(spare, x, sizeof *x * (size_t)count);
    return spare;
}

#endif
