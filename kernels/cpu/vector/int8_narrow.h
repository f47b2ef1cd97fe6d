/* A block of an int8 product without VNNI.
 *
 * x86 then multiplies unsigned bytes by signed ones and adds neighbours into 16 bits, with
 * saturation. Widening each such sum would take most of the gain, so a block's sums stay in two
 * 16-bit lanes: one for the columns 0 and 1 of every four, one for 2 and 3. The scales make that
 * exact:
 * - Two neighbouring weights come to at most 128 in size, and 255 * 128 does not saturate.
 * - A lane's inputs have a Euclidean length of at most 130, and its weights of at most 252. So its
 *   true sum is within 130 * 252 < 2^15, whatever wraps around on the way.
 * Rounding adds at most 1 to a pair and sqrt(32) / 2 to a length, which the limits below allow for.
 */
#ifndef SL_KERNELS_CPU_VECTOR_INT8_NARROW_H
#define SL_KERNELS_CPU_VECTOR_INT8_NARROW_H

#include "kernels/cpu/vector/lanes.h"

enum { INPUT_LENGTH = 127, WEIGHT_LENGTH = 249, WEIGHT_PAIR = 127 };

typedef uint16_t block_sums __attribute__((vector_size(4 * LANES)));

/* Keeps a NaN, so that a fault is not hidden. */
INLINE float larger(float a, float b) {
    return a > b || a != a ? a : b;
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

INLINE void find_input_scales(float scales[TILE_ROWS], const float *const blocks[TILE_ROWS]) {
    for (int r = 0; r < TILE_ROWS; r++)
        scales[r] = lane_square(blocks[r]);
#pragma omp simd
    for (int r = 0; r < TILE_ROWS; r++)
        scales[r] = sqrtf(scales[r]) * (1.0f / INPUT_LENGTH);
}

INLINE float weight_scale(const float *row, int64_t count) {
    float spare[SL_INT8_DEPTH], square = 0, pair = 0;
    for (int64_t first = 0; first < count; first += SL_INT8_DEPTH) {
        const float *block = padded(row + first, count - first, spare, SL_INT8_DEPTH);
        square = larger(square, lane_square(block));
#pragma omp simd reduction(max : pair)
        for (int c = 0; c < SL_INT8_DEPTH; c += 2) {
            float size = fabsf(block[c]) + fabsf(block[c + 1]);
            pair = size > pair ? size : pair;
        }
    }
    return larger(sqrtf(square) / WEIGHT_LENGTH, pair / WEIGHT_PAIR);
}

/* Unsigned bytes times signed ones. */
INLINE block_sums add_byte_products(block_sums sums, integers unsigned_bytes, floats signed_bytes) {
#if defined(__AVX512F__)
    return sums + (block_sums)_mm512_maddubs_epi16((__m512i)unsigned_bytes, (__m512i)signed_bytes);
#elif defined(__AVX2__)
    return sums + (block_sums)_mm256_maddubs_epi16((__m256i)unsigned_bytes, (__m256i)signed_bytes);
#else
    typedef int16_t signed_lanes __attribute__((vector_size(4 * LANES)));
    block_sums inputs = (block_sums)unsigned_bytes, weights = (block_sums)signed_bytes;
    block_sums low = (block_sums)((signed_lanes)(weights << 8) >> 8);
    return sums + (inputs & 255) * low + (inputs >> 8) * (block_sums)((signed_lanes)weights >> 8);
#endif
}

INLINE integers totals_of(block_sums sums) {
#if defined(__AVX512F__)
    return (integers)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
#elif defined(__AVX2__)
    return (integers)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
#else
    typedef uint32_t words __attribute__((vector_size(4 * LANES)));
    return ((integers)((words)sums << 16) >> 16) + ((integers)sums >> 16);
#endif
}

#endif
