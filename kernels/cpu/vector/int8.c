/* Packed weights in int8.
 *
 * A weight's row has one scale. The input has a scale for every SL_INT8_DEPTH columns of every row,
 * found as it is multiplied, so an outlier costs only its neighbours their digits and nothing needs
 * calibrating.
 *
 * x86 multiplies unsigned bytes by signed ones and adds neighbours into 16 bits, with saturation.
 * Widening each such sum would take most of the gain, so a block's sums stay in two 16-bit lanes:
 * one for the columns 0 and 1 of every four, one for 2 and 3. The scales make that exact:
 * - Two neighbouring weights come to at most 128 in size, and 255 * 128 does not saturate.
 * - A lane's inputs have a Euclidean length of at most 130, and its weights of at most 252. So its
 *   true sum is within 130 * 252 < 2^15, whatever wraps around on the way.
 * - Inputs are stored plus 128. A lane starts from its `offset`, -128 times the sum of its weights.
 * Rounding adds at most 1 to a pair and sqrt(32) / 2 to a length, which the limits below allow for.
 */
#include "kernels/cpu/vector/number_format.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { INPUT_LENGTH = 127, WEIGHT_LENGTH = 249, WEIGHT_PAIR = 127, INPUT_ZERO = 128 };
enum { STEPS = SL_INT8_DEPTH / 4, SCALES_BYTES = SL_PANEL_ROWS * sizeof(float) };

enum { FETCHED_A_STEP = sizeof(sl_int8_block) / 4 / STEPS };
enum { MOST_BLOCKS = SL_PREPARED_ROW_BYTES / (SL_INT8_DEPTH + sizeof(float)) };

typedef struct {
    uint8_t values[TILE_ROWS][SL_INT8_DEPTH];
    float scales[TILE_ROWS];
} input_block;

/* Quantising ---------------------------------------------------------------------------------- */

/* Keeps a NaN, so that a fault is not hidden. */
INLINE float larger(float a, float b) {
    return a > b || a != a ? a : b;
}

/* The block of x that starts at `first`: in place, or in `spare` with zeros after the row's end. */
INLINE const float *block_of(const float *x, int64_t first, int64_t count, float *spare) {
    if (first + SL_INT8_DEPTH <= count)
        return x + first;
    set_zero(spare, SL_INT8_DEPTH);
    memcpy(spare, x + first, sizeof *x * (size_t)(count - first));
    return spare;
}

/* The square of the longer lane's length. It is never 0, nor too low where the squares underflow.
 */
INLINE float lane_square(const float *block) {
    typedef float four __attribute__((vector_size(16)));
    union {
        floats all;
        four parts[LANES / 4];
    } squares = {0};
    UNROLLED
    for (int c = 0; c < SL_INT8_DEPTH; c += LANES)
        squares.all += *(const floats *)(block + c) * *(const floats *)(block + c);
    four sums = squares.parts[0];
    UNROLLED
    for (int part = 1; part < LANES / 4; part++)
        sums += squares.parts[part];
    return larger(sums[0] + sums[1], sums[2] + sums[3]) + 1e-30f;
}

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

static float weight_scale(const float *row, int64_t count) {
    float spare[SL_INT8_DEPTH], square = 0, pair = 0;
    for (int64_t first = 0; first < count; first += SL_INT8_DEPTH) {
        const float *block = block_of(row, first, count, spare);
        square = larger(square, lane_square(block));
#pragma omp simd reduction(max : pair)
        for (int c = 0; c < SL_INT8_DEPTH; c += 2) {
            float size = fabsf(block[c]) + fabsf(block[c + 1]);
            pair = size > pair ? size : pair;
        }
    }
    return larger(sqrtf(square) / WEIGHT_LENGTH, pair / WEIGHT_PAIR);
}

static void pack_block(sl_int8_block *out, int64_t row, const float *block, float scale) {
    int8_t values[STEPS][4];
    int sums[4] = {0};
    quantize((uint8_t *)values, block, 1 / scale, 0);
    for (int step = 0; step < STEPS; step++) {
        memcpy(out->weights[step][row], values[step], sizeof values[step]);
        for (int c = 0; c < 4; c++)
            sums[c] += values[step][c];
    }
    out->offsets[row][0] = (uint16_t)(-INPUT_ZERO * (sums[0] + sums[1]));
    out->offsets[row][1] = (uint16_t)(-INPUT_ZERO * (sums[2] + sums[3]));
}

static void pack(char *panel, int64_t first, sl_tensor rows) {
    float spare[SL_INT8_DEPTH], *scales = (float *)panel;
    for (int64_t r = 0; r < rows.rows; r++) {
        const float *row = row_of(rows, r);
        sl_int8_block *out = (sl_int8_block *)(panel + SCALES_BYTES);
        scales[first + r] = weight_scale(row, rows.columns);
        for (int64_t c = 0; c < rows.columns; c += SL_INT8_DEPTH)
            pack_block(out++, first + r, block_of(row, c, rows.columns, spare), scales[first + r]);
    }
}

static void prepare(char *prepared, const float *const rows[TILE_ROWS], int64_t depth) {
    input_block *out = (input_block *)prepared;
    float spare[SL_INT8_DEPTH];
    for (int64_t first = 0; first < depth; first += SL_INT8_DEPTH, out++) {
        float inverses[TILE_ROWS];
        for (int r = 0; r < TILE_ROWS; r++)
            out->scales[r] = lane_square(block_of(rows[r], first, depth, spare));
#pragma omp simd
        for (int r = 0; r < TILE_ROWS; r++) {
            out->scales[r] = sqrtf(out->scales[r]) * (1.0f / INPUT_LENGTH);
            inverses[r] = 1 / out->scales[r];
        }
        for (int r = 0; r < TILE_ROWS; r++)
            quantize(out->values[r], block_of(rows[r], first, depth, spare), inverses[r],
                     INPUT_ZERO);
    }
}

/* Multiplying --------------------------------------------------------------------------------- */

typedef uint16_t lanes __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* Unsigned bytes times signed ones, with neighbours added. */
INLINE lanes pair_products(lanes inputs, lanes weights) {
#if defined(__AVX512F__)
    return (lanes)_mm512_maddubs_epi16((__m512i)inputs, (__m512i)weights);
#elif defined(__AVX2__)
    return (lanes)_mm256_maddubs_epi16((__m256i)inputs, (__m256i)weights);
#else
    typedef int16_t signed_lanes __attribute__((vector_size(4 * LANES)));
    lanes low = (lanes)((signed_lanes)(weights << 8) >> 8);
    return (inputs & 255) * low + (inputs >> 8) * (lanes)((signed_lanes)weights >> 8);
#endif
}

INLINE floats sum_of_lanes(lanes sums) {
#if defined(__AVX512F__)
    integers total = (integers)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
#elif defined(__AVX2__)
    integers total = (integers)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
#else
    typedef uint32_t words __attribute__((vector_size(4 * LANES)));
    integers total = ((integers)((words)sums << 16) >> 16) + ((integers)sums >> 16);
#endif
    return __builtin_convertvector(total, floats);
}

INLINE const sl_int8_block *block_at(const strip *s, int64_t vector, int64_t block) {
    const char *panel = s->first_panel + vector / PANEL_VECTORS * s->panel_bytes;
    return (const sl_int8_block *)(panel + SCALES_BYTES) + (uint64_t)s->first / SL_INT8_DEPTH +
           block;
}

INLINE void add_step(lanes sums[TILE_ROWS][TILE_VECTORS], const input_block *in, const strip *s,
                     int64_t block, int64_t step, int vectors) {
    lanes weights[TILE_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        const int8_t *first = block_at(s, v, block)->weights[step][v % PANEL_VECTORS * LANES];
        weights[v] = *(const lanes *)first;
    }
    UNROLLED
    for (int r = 0; r < TILE_ROWS; r++) {
        int32_t four;
        memcpy(&four, in->values[r] + 4 * step, sizeof four);
        lanes inputs = (lanes)((integers){0} + four);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] += pair_products(inputs, weights[v]);
    }
}

INLINE void add_block(tile_row *out, const input_block *in, const strip *s, int64_t block,
                      const char *upcoming, int vectors) {
    lanes sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int r = 0; r < TILE_ROWS; r++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[r][v] = *(const lanes *)block_at(s, v, block)->offsets[v % PANEL_VECTORS * LANES];
    }
    _Pragma("GCC unroll 1") for (int64_t step = 0; step < STEPS; step++) {
        __builtin_prefetch(upcoming + (block * STEPS + step) * FETCHED_A_STEP, 0, 2);
        add_step(sums, in, s, block, step, vectors);
    }
    UNROLLED
    for (int r = 0; r < TILE_ROWS; r++) {
        float scale = in->scales[r];
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            *(floats *)(out[r] + v * LANES) += scale * sum_of_lanes(sums[r][v]);
    }
}

INLINE void multiply_blocks(tile_row *out, const char *prepared, strip s, const char *upcoming,
                            int panels) {
    memset(out, 0, TILE_ROWS * sizeof *out);
    for (int64_t block = 0; block * SL_INT8_DEPTH < s.depth; block++)
        add_block(out, (const input_block *)prepared + block, &s, block, upcoming,
                  panels * PANEL_VECTORS);
    UNROLLED
    for (int64_t v = 0; v < panels * PANEL_VECTORS; v++) {
        const float *scales = (const float *)(s.first_panel + v / PANEL_VECTORS * s.panel_bytes);
        floats scale = *(const floats *)(scales + v % PANEL_VECTORS * LANES);
        UNROLLED
        for (int r = 0; r < TILE_ROWS; r++)
            *(floats *)(out[r] + v * LANES) *= scale;
    }
}

static void multiply(tile_row *out, const char *prepared, const strip *s, const char *upcoming) {
#define MULTIPLY(count) multiply_blocks(out, prepared, *s, upcoming, count)
    WITH_CONSTANT_PANELS(s->panels, MULTIPLY);
#undef MULTIPLY
}

static int64_t column_offset(int64_t column) {
    return SCALES_BYTES + sl_divide_up(column, SL_INT8_DEPTH) * (int64_t)sizeof(sl_int8_block);
}

const number_format INT8_FORMAT = {(int64_t)MOST_BLOCKS * SL_INT8_DEPTH, pack, prepare, multiply,
                                   column_offset};
