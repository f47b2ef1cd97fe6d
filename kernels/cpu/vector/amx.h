/* A tile of a bf16 product on Intel's matrix unit, whose operands have the layouts of a prepared
 * block and of a panel. Registers 0 to 2 hold a panel's sums each, 3 the inputs, and 4 to 6 the
 * weights. The instructions take a register's number only as a literal. */
#ifndef SL_KERNELS_CPU_VECTOR_AMX_H
#define SL_KERNELS_CPU_VECTOR_AMX_H

#include "kernels/cpu/vector/bf16_pairs.h"

typedef struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} amx_shapes;

static void start_amx(void) {
    static const amx_shapes shapes = {.palette = 1,
                                      .row_bytes = {64, 64, 64, 64, 64, 64, 64},
                                      .rows = {TILE_ROWS, TILE_ROWS, TILE_ROWS, TILE_ROWS,
                                               BLOCK_PAIRS, BLOCK_PAIRS, BLOCK_PAIRS}};
    _tile_loadconfig(&shapes);
}

static void stop_amx(void) {
    _tile_release();
}

#define EACH_PANEL(call)   \
    do {                   \
        call(0, 4);        \
        if (s->panels > 1) \
            call(1, 5);    \
        if (s->panels > 2) \
            call(2, 6);    \
    } while (0)

#define ZERO_SUMS(sums, weights) _tile_zero(sums)
#define LOAD_SUMS(sums, weights) _tile_loadd(sums, to->first + (sums)*SL_PANEL_ROWS, stride)
#define LOAD_WEIGHTS(sums, weights) _tile_loadd(weights, line + (sums)*s->panel_bytes, CACHE_LINE)
#define ADD_PRODUCTS(sums, weights) _tile_dpbf16ps(sums, 3, weights)
#define STORE_SUMS(sums, weights) _tile_stored(sums, to->first + (sums)*SL_PANEL_ROWS, stride)

static void multiply_on_amx(const sl_tile_target *to, const char *prepared, const sl_strip *s,
                            const char *upcoming) {
    const int64_t stride = to->stride * (int64_t)sizeof(float);
    const char *line = s->first_panel + sl_panel_offset(SL_PRECISION_BF16, s->first);
    if (to->adds)
        EACH_PANEL(LOAD_SUMS);
    else
        EACH_PANEL(ZERO_SUMS);
    for (int64_t k = 0; k < s->depth; k += SL_BF16_DEPTH) {
        prefetch_lines(upcoming + k * (CACHE_LINE / 4), BLOCK_PAIRS / 2);
        _tile_loadd(3, prepared, CACHE_LINE);
        EACH_PANEL(LOAD_WEIGHTS);
        EACH_PANEL(ADD_PRODUCTS);
        prepared += sizeof(input_block);
        line += BLOCK_PAIRS * CACHE_LINE;
    }
    EACH_PANEL(STORE_SUMS);
}

#endif
