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
enum { HAS_VNNI = true };
#else
#include "kernels/cpu/vector/int8_narrow.h"
enum { HAS_VNNI = false };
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

/* Some of a tile's rows, and the block of the weight that they are at. */
typedef struct {
    const input_block *in;
    int64_t first_row;
    const char *block, *upcoming;
    int64_t panel_bytes;
} place;

INLINE void add_step(block_sums whole[TILE_ROWS][TILE_VECTORS], const place *at, int64_t step,
                     int rows, int vectors) {
    floats weights[TILE_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        weights[v] = weights_at(at->block + (1 + step) * CACHE_LINE, at->panel_bytes, v);
    EACH_SUM (r, rows, v, vectors) {
        int32_t four;
        memcpy(&four, at->in->values[at->first_row + r] + 4 * step, sizeof four);
        whole[r][v] = add_byte_products(whole[r][v], (integers){0} + four, weights[v]);
    }
}

/* sums += a block's products, still to be multiplied by the weights' scales. */
INLINE void add_block(tile_sums sums, place *at, int rows, int vectors) {
    const int64_t fetched = sizeof(sl_int8_block) / 2 * rows / TILE_ROWS;
    block_sums whole[TILE_ROWS][TILE_VECTORS];
    EACH_SUM (r, rows, v, vectors)
        whole[r][v] = (block_sums)weights_at(at->block, at->panel_bytes, v);
    if (rows < TILE_ROWS) {
        prefetch_lines(at->upcoming, (int)(fetched / CACHE_LINE + 1));
        UNROLLED
        for (int step = 0; step < STEPS; step++)
            add_step(whole, at, step, rows, vectors);
    } else {
        _Pragma("GCC unroll 1") for (int64_t step = 0; step < STEPS; step++) {
            prefetch_lines(at->upcoming + step * (fetched / STEPS), 1);
            add_step(whole, at, step, rows, vectors);
        }
    }
    EACH_SUM (r, rows, v, vectors)
        sums[r][v] += at->in->scales[at->first_row + r] *
                      __builtin_convertvector(totals_of(whole[r][v]), floats);
    at->upcoming += fetched;
}

/* With VNNI a block takes so little time that adding it to sums in memory would show. Half of the
 * widest tile leaves registers for both kinds of sum, and still keeps the processor busy. */
INLINE void multiply_blocks(sl_tile_target to, const input_block *in, sl_strip s,
                            const char *upcoming, int vectors) {
    const int rows = HAS_VNNI && vectors == 3 ? TILE_ROWS / 2 : TILE_ROWS;
    place at = {.upcoming = upcoming, .panel_bytes = s.panel_bytes};
    _Pragma("GCC unroll 1") for (; at.first_row < TILE_ROWS; at.first_row += rows) {
        _Alignas(CACHE_LINE) tile_sums sums;
        EACH_SUM (r, rows, v, vectors)
            sums[r][v] = (floats){0};
        at.block = s.first_panel + sl_panel_offset(SL_PRECISION_INT8, s.first);
        for (at.in = in; (at.in - in) * SL_INT8_DEPTH < s.depth; at.in++) {
            add_block(sums, &at, rows, vectors);
            at.block += sizeof(sl_int8_block);
        }
        EACH_SUM (r, rows, v, vectors)
            sums[r][v] *= weights_at(s.first_panel, s.panel_bytes, v);
        store_sums(to, sums, rows, vectors);
        to.first += rows * to.stride;
    }
}

static void multiply(const sl_tile_target *to, const char *prepared, const sl_strip *s,
                     const char *upcoming) {
    WITH_CONSTANT_VECTORS(s->panels, multiply_blocks, *to, (const input_block *)prepared, *s,
                          upcoming);
}

const sl_number_format SL_FORMAT(int8, SL_INSTRUCTION_SET) = {
    .prepared_bytes = sizeof(input_block) / TILE_ROWS,
    .fetches_per_panel = 2,
    .pack = pack,
    .prepare = prepare,
    .multiply = multiply};
