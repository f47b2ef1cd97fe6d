/* A block of an int8 product by VNNI. Its sums have 32 bits, so the scales use a byte's whole
 * range.
 */
#ifndef SL_KERNELS_CPU_VECTOR_INT8_VNNI_H
#define SL_KERNELS_CPU_VECTOR_INT8_VNNI_H

#include "kernels/cpu/vector/lanes.h"

typedef integers block_sums;

/* For sizes, which are not negative. As integers they keep their order, and a NaN is the largest,
 * so that a fault is not hidden. */
INLINE floats larger(floats a, floats b) {
#ifdef __AVX512F__
    return (floats)_mm512_max_epi32((__m512i)a, (__m512i)b);
#else
    return (floats)_mm256_max_epi32((__m256i)a, (__m256i)b);
#endif
}

INLINE floats with_sizes_of(floats sizes, const float *block) {
    UNROLLED
    for (int c = 0; c < SL_INT8_DEPTH; c += LANES)
        sizes = larger(sizes, (floats)((integers) * (const floats *)(block + c) & INT32_MAX));
    return sizes;
}

/* Lane r LANES / count of the result is the scale for all the lanes of sizes[r]. It is never 0. */
INLINE floats scales_for(floats *sizes, int count /* a power of two */) {
    UNROLLED
    for (int round = 0; round < __builtin_ctzll(LANES); round++) {
        int apart = count >> round >> 1, left = apart + (apart == 0);
        UNROLLED
        for (int r = 0; r < left; r++) {
            floats a = sizes[r], b = sizes[r + apart];
            sizes[r] = larger(INTERLEAVED(a, b, 0), INTERLEAVED(a, b, LANES / 2));
        }
    }
    return sizes[0] * (1.0f / INT8_MAX) + 1e-30f;
}

INLINE void find_input_scales(float scales[TILE_ROWS], const float *const blocks[TILE_ROWS]) {
    enum { AT_ONCE = 8 };
    floats sizes[AT_ONCE] = {0};
    UNROLLED
    for (int r = 0; r < TILE_ROWS; r++)
        sizes[r] = with_sizes_of(sizes[r], blocks[r]);
    floats found = scales_for(sizes, AT_ONCE);
    UNROLLED
    for (int r = 0; r < TILE_ROWS; r++)
        scales[r] = found[r * LANES / AT_ONCE];
}

INLINE float weight_scale(const float *row, int64_t count) {
    float spare[SL_INT8_DEPTH];
    floats sizes = {0};
    for (int64_t first = 0; first < count; first += SL_INT8_DEPTH)
        sizes = with_sizes_of(sizes, padded(row + first, count - first, spare, SL_INT8_DEPTH));
    return scales_for(&sizes, 1)[0];
}

/* Unsigned bytes times signed ones. */
INLINE block_sums add_byte_products(block_sums sums, integers unsigned_bytes, floats signed_bytes) {
#ifdef __AVX512F__
    return (block_sums)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)unsigned_bytes,
                                           (__m512i)signed_bytes);
#else
    return (block_sums)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)unsigned_bytes,
                                               (__m256i)signed_bytes);
#endif
}

INLINE integers totals_of(block_sums sums) {
    return sums;
}

#endif
