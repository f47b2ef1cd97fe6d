/* Products in float32. */
#include "kernels/cpu/vector/transpose.h"

static void pack(char *panel, int64_t first, sl_tensor rows) {
    transpose((sl_tensor){(float *)panel + first, rows.columns, rows.rows, SL_PANEL_ROWS, SL_F32},
              rows);
}

static float *line_of(const sl_strip *s, int64_t panel, int64_t column) {
    return (float *)(s->first_panel + panel * s->panel_bytes) + (s->first + column) * SL_PANEL_ROWS;
}

static void pack_transposed(const sl_strip *s, sl_tensor columns) {
    float spare[SL_PANEL_ROWS];
    for (int64_t first = 0; first < columns.columns; first += SL_PANEL_ROWS)
        for (int64_t k = 0; k < columns.rows; k++)
            memcpy(
                line_of(s, first / SL_PANEL_ROWS, k),
                padded(row_of(columns, k) + first, columns.columns - first, spare, SL_PANEL_ROWS),
                CACHE_LINE);
}

/* [depth][TILE_ROWS] */
static void prepare(char *restrict prepared, const float *const *rows, int64_t depth) {
    float *out = (float *)prepared;
    const float *in[TILE_ROWS];
    memcpy(in, rows, sizeof in);
    for (int64_t c = 0; c < depth; c++) {
        UNROLLED
        for (int r = 0; r < TILE_ROWS; r++)
            out[c * TILE_ROWS + r] = in[r][c];
    }
}

INLINE void add_step(tile_sums sums, const float *inputs, const sl_strip *s, int64_t k,
                     int vectors) {
    floats weights[TILE_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        weights[v] = weights_at((const char *)line_of(s, 0, k), s->panel_bytes, v);
    EACH_SUM (r, TILE_ROWS, v, vectors)
        sums[r][v] += inputs[k * TILE_ROWS + r] * weights[v];
}

/* An encoder has a few huge activations, after which a long sum would round every further term
 * coarsely. Runs confine that. */
INLINE void multiply_runs(sl_tile_target to, const float *inputs, sl_strip s, const char *upcoming,
                          int vectors) {
    enum { RUN = 256 };
    for (int64_t k = 0; k < s.depth; to.adds = true) {
        int64_t last = sl_min(k + RUN, s.depth);
        tile_sums sums;
        EACH_SUM (r, TILE_ROWS, v, vectors)
            sums[r][v] = (floats){0};
        for (; (last - k) % 4; k++)
            add_step(sums, inputs, &s, k, vectors);
        for (; k < last; k += 4) {
            prefetch_lines(upcoming + k * (CACHE_LINE / 4), 1);
            UNROLLED
            for (int step = 0; step < 4; step++)
                add_step(sums, inputs, &s, k + step, vectors);
        }
        store_sums(to, sums, TILE_ROWS, vectors);
    }
}

static void multiply(const sl_tile_target *to, const char *prepared, const sl_strip *s,
                     const char *upcoming) {
    WITH_CONSTANT_VECTORS(s->panels, multiply_runs, *to, (const float *)prepared, *s, upcoming);
}

const sl_number_format SL_FORMAT(float32, SL_INSTRUCTION_SET) = {
    .prepared_bytes = SL_DEPTH_MULTIPLE * sizeof(float),
    .fetches_per_panel = 4,
    .pack = pack,
    .pack_transposed = pack_transposed,
    .prepare = prepare,
    .multiply = multiply};
