/* What a product with a packed weight does differently in float32 and in int8. */
#ifndef SL_KERNELS_CPU_VECTOR_NUMBER_FORMAT_H
#define SL_KERNELS_CPU_VECTOR_NUMBER_FORMAT_H

#include "kernels/cpu/vector/tile.h"

/* The weight's part for a tile: up to TILE_PANELS panels, and a range of their columns. */
typedef struct {
    const char *first_panel;
    int64_t panel_bytes, panels;
    int64_t first, depth; /* `first` is a multiple of SL_INT8_DEPTH */
} strip;

typedef struct {
    int64_t most_depth; /* that a prepared row holds; a multiple of SL_INT8_DEPTH */
    /* Writes `rows` into a panel, from its row `first` on. */
    void (*pack)(char *panel, int64_t first, sl_tensor rows);
    /* Turns part of a tile's input rows into at most SL_PREPARED_ROW_BYTES each. */
    void (*prepare)(char *prepared, const float *const rows[TILE_ROWS], int64_t depth);
    /* out = TILE_ROWS prepared rows times the strip. Meanwhile it fetches what lies at `upcoming`,
     * as many bytes as a quarter of one of the strip's panels has. */
    void (*multiply)(tile_row *out, const char *prepared, const strip *, const char *upcoming);
    /* Where a column starts in a panel. */
    int64_t (*column_offset)(int64_t column);
} number_format;

#define JOINED(a, b) a##b
#define NAME_IN_SET(name, set) JOINED(name, set)
#define FLOAT32_FORMAT NAME_IN_SET(sl_cpu_float32_, SL_INSTRUCTION_SET)
#define INT8_FORMAT NAME_IN_SET(sl_cpu_int8_, SL_INSTRUCTION_SET)

extern const number_format FLOAT32_FORMAT, INT8_FORMAT;

#endif
