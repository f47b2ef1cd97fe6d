/* Products in int8.
 *
 * A weight's row has one scale. The input has a scale for every SL_INT8_DEPTH columns of every row,
 * found as it is multiplied, so an outlier costs only its neighbours their digits and nothing needs
 * calibrating.
 *
 * x86 multiplies unsigned bytes by signed ones, so inputs are stored plus 128, and a block's sums
 * start from their `offsets`: -128 times the sum of their weights. */
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#include "kernels/cpu/vector/int8_vnni.h"
#else
#include "kernels/cpu/vector/int8_narrow.h"
#endif

enum { INPUT_ZERO = 128, STEPS = SL_INT8_DEPTH / 4 };

typedef struct {
    uint8_t values[TILE_ROWS][SL_INT8_DEPTH];
    float scales[TILE_ROWS];
} input_block;

/* out = round(factor block) + zero, modulo 256 */
INLINE void quantize(uint8_t *out, const float *block, float factor, float zero) {
    const float shifter = 12582912.0f + zero; /* as in exponential() */
#pragma omp simd simdlen(SL_INT8_DEPTH)
    for (int c = 0; c < SL_INT8_DEPTH; c++) {
        float shifted = block[c] * factor + shifter;
        uint32_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        out[c] = (uint8_t)bits;
    }
}

/* Four bytes at a time, as the floats that transpose() moves. */
static sl_tensor as_floats(void *bytes, int64_t rows, int64_t columns) {
    return (sl_tensor){bytes, rows, columns, SL_PANEL_ROWS, SL_F32};
}

/* A whole panel's block, from its rows' bytes. */
static void lay_out(sl_int8_block *out, void *bytes) {
    transpose(as_floats(out->weights, STEPS, SL_PANEL_ROWS),
              as_floats(bytes, SL_PANEL_ROWS, STEPS));
    const integers zeros = (integers){0} + (int32_t)(INPUT_ZERO * 0x01010101u);
    for (int v = 0; v < PANEL_VECTORS; v++) {
        block_sums sums = {0};
        for (int step = 0; step < STEPS; step++)
            sums = add_byte_products(sums, zeros, weights_at((char *)out->weights[step], 0, v));
        ((floats *)out->offsets)[v] = (floats)-sums;
    }
}

static void pack(char *panel, int64_t first, sl_tensor rows) {
    float spare[SL_INT8_DEPTH], *scales = (float *)panel + first;
    _Alignas(CACHE_LINE) uint8_t bytes[SL_PANEL_ROWS][SL_INT8_DEPTH] = {0};
    for (int64_t r = 0; r < rows.rows; r++)
        scales[r] = weight_scale(row_of(rows, r), rows.columns);
    for (int64_t c = 0; c < rows.columns; c += SL_INT8_DEPTH) {
        char *out = panel + sl_panel_offset(SL_PRECISION_INT8, c);
        for (int64_t r = 0; r < rows.rows; r++)
            quantize(bytes[r], padded(row_of(rows, r) + c, rows.columns - c, spare, SL_INT8_DEPTH),
                     1 / scales[r], 0);
        if (rows.rows == SL_PANEL_ROWS) {
            lay_out((sl_int8_block *)out, bytes);
            continue;
        }
        sl_int8_block whole; /* the panel's other rows may be another thread's */
        lay_out(&whole, bytes);
        for (size_t line = 0; line < sizeof whole; line += CACHE_LINE)
            memcpy(out + line + 4 * first, (char *)&whole + line, 4 * (size_t)rows.rows);
    }
}

static void prepare(char *prepared, const float *const *rows, int64_t depth) {
    input_block *out = (input_block *)prepared;
    float spare[TILE_ROWS][SL_INT8_DEPTH];
    for (int64_t first = 0; first < depth; first += SL_INT8_DEPTH, out++) {
        const float *blocks[TILE_ROWS];
        float inverses[TILE_ROWS];
        for (int r = 0; r < TILE_ROWS; r++)
            blocks[r] = padded(rows[r] + first, depth - first, spare[r], SL_INT8_DEPTH);
        find_input_scales(out->scales, blocks);
#pragma omp simd
        for (int r = 0; r < TILE_ROWS; r++)
            inverses[r] = 1 / out->scales[r];
        for (int r = 0; r < TILE_ROWS; r++)
            quantize(out->values[r], blocks[r], inverses[r], INPUT_ZERO);
    }
}

/* sums = a block's products, still to be multiplied by the weights' scales. */
INLINE void multiply_block(tile_sums sums, const input_block *in, const char *block,
                           int64_t panel_bytes, const char *upcoming, int vectors) {
    block_sums whole[TILE_ROWS][TILE_VECTORS];
    EACH_SUM (r, v, vectors)
        whole[r][v] = (block_sums)weights_at(block, panel_bytes, v);
    _Pragma("GCC unroll 1") for (int64_t step = 0; step < STEPS; step++) {
        floats weights[TILE_VECTORS];
        int32_t fours[TILE_ROWS];
        __builtin_prefetch(upcoming + step * (sizeof(sl_int8_block) / 4 / STEPS), 0, 2);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            weights[v] = weights_at(block + (1 + step) * CACHE_LINE, panel_bytes, v);
        EACH_SUM (r, v, vectors) {
            memcpy(&fours[r], in->values[r] + 4 * step, sizeof fours[r]);
            whole[r][v] = add_byte_products(whole[r][v], (integers){0} + fours[r], weights[v]);
        }
    }
    EACH_SUM (r, v, vectors)
        sums[r][v] = in->scales[r] * __builtin_convertvector(totals_of(whole[r][v]), floats);
}

INLINE void multiply_blocks(sl_tile_target to, const input_block *in, sl_strip s,
                            const char *upcoming, int vectors) {
    _Alignas(CACHE_LINE) tile_sums earlier;
    tile_sums sums;
    const char *block = s.first_panel + sl_panel_offset(SL_PRECISION_INT8, s.first);
    for (int64_t done = 0;; in++, block += sizeof(sl_int8_block)) {
        multiply_block(sums, in, block, s.panel_bytes, upcoming, vectors);
        if (done > 0) {
            EACH_SUM (r, v, vectors)
                sums[r][v] += earlier[r][v];
        }
        if ((done += SL_INT8_DEPTH) >= s.depth)
            break;
        EACH_SUM (r, v, vectors)
            earlier[r][v] = sums[r][v];
        upcoming += sizeof(sl_int8_block) / 4;
    }
    EACH_SUM (r, v, vectors)
        sums[r][v] *= weights_at(s.first_panel, s.panel_bytes, v);
    store_sums(to, sums, vectors);
}

static void multiply(const sl_tile_target *to, const char *prepared, const sl_strip *s,
                     const char *upcoming) {
    WITH_CONSTANT_VECTORS(s->panels, multiply_blocks, *to, (const input_block *)prepared, *s,
                          upcoming);
}

const sl_number_format SL_FORMAT(int8, SL_INSTRUCTION_SET) = {
    .prepared_bytes = sizeof(input_block) / TILE_ROWS,
    .pack = pack,
    .prepare = prepare,
    .multiply = multiply};
