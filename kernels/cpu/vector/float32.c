/* Packed weights in float32. */
#include "kernels/cpu/vector/number_format.h"
#include "kernels/cpu/vector/transpose.h"

enum { MOST_DEPTH = SL_PREPARED_ROW_BYTES / sizeof(float) / SL_INT8_DEPTH * SL_INT8_DEPTH };

static void pack(char *panel, int64_t first, sl_tensor rows) {
    transpose((sl_tensor){(float *)panel + first, rows.columns, rows.rows, SL_PANEL_ROWS, SL_F32},
              rows);
}

static void prepare(char *restrict prepared, const float *const rows[TILE_ROWS], int64_t depth) {
    float *out = (float *)prepared;
    const float *in[TILE_ROWS];
    memcpy(in, rows, sizeof in);
    for (int64_t c = 0; c < depth; c++) {
        UNROLLED
        for (int r = 0; r < TILE_ROWS; r++)
            out[c * TILE_ROWS + r] = in[r][c];
    }
}

static int64_t column_offset(int64_t column) {
    return column * SL_PANEL_ROWS * (int64_t)sizeof(float);
}

static void multiply(tile_row *out, const char *prepared, const strip *s, const char *upcoming) {
    tile_operands in = {.left = (const float *)prepared,
                        .left_row_step = 1,
                        .left_depth_step = TILE_ROWS,
                        .right = (const float *)(s->first_panel + column_offset(s->first)),
                        .right_panel_step = s->panel_bytes / (int64_t)sizeof(float),
                        .right_depth_step = SL_PANEL_ROWS,
                        .depth = s->depth,
                        .upcoming = upcoming};
    multiply_tile(out, in, s->panels);
}

const number_format FLOAT32_FORMAT = {MOST_DEPTH, pack, prepare, multiply, column_offset};
