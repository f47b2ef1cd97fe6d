/* The instructions for bf16, each with a twin in plain C, so that any processor can test the rest.
 */
#ifndef SL_KERNELS_CPU_VECTOR_BF16_PAIRS_H
#define SL_KERNELS_CPU_VECTOR_BF16_PAIRS_H

#include "kernels/cpu/vector/tile.h"

/* Two numbers, the first in the low half. They are moved about as if they were one float. */
typedef uint32_t bf16_pair __attribute__((may_alias));
typedef uint32_t bf16_pairs __attribute__((vector_size(4 * LANES)));

enum { BLOCK_PAIRS = SL_BF16_DEPTH / 2 };

/* A tile's prepared rows are a series of these. */
typedef bf16_pair input_block[TILE_ROWS][BLOCK_PAIRS];

#ifdef __AVX512BF16__
#include <immintrin.h>

INLINE __m512i rounded(const float *first, const float *second) {
    return (__m512i)_mm512_cvtne2ps_pbh(_mm512_loadu_ps(second), _mm512_loadu_ps(first));
}

/* BLOCK_PAIRS pairs of neighbours. */
INLINE void pair_neighbours(bf16_pair *out, const float *x) {
    _mm512_storeu_si512(out, rounded(x, x + LANES));
}

/* BLOCK_PAIRS pairs, each of one number from either row. */
INLINE void pair_rows(bf16_pair *out, const float *first, const float *second) {
    const bf16_pairs lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    __m512i order = (__m512i)(lane | (lane + LANES) << 16);
    _mm512_storeu_si512(out, _mm512_permutexvar_epi16(order, rounded(first, second)));
}

INLINE floats add_pair_products(floats sums, bf16_pair input, floats weights) {
    return _mm512_dpbf16_ps(sums, (__m512bh)_mm512_set1_epi32((int)input), (__m512bh)weights);
}
#else
/* To the nearest, and a tie to the even one. */
INLINE uint32_t rounded(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INLINE void pair_neighbours(bf16_pair *out, const float *x) {
    for (int i = 0; i < BLOCK_PAIRS; i++)
        out[i] = rounded(x[2 * i]) | rounded(x[2 * i + 1]) << 16;
}

INLINE void pair_rows(bf16_pair *out, const float *first, const float *second) {
    for (int i = 0; i < BLOCK_PAIRS; i++)
        out[i] = rounded(first[i]) | rounded(second[i]) << 16;
}

INLINE floats add_pair_products(floats sums, bf16_pair input, floats weights) {
    bf16_pairs x = (bf16_pairs){0} + input, w = (bf16_pairs)weights;
    sums += (floats)(x & 0xffff0000) * (floats)(w & 0xffff0000);
    return sums + (floats)(x << 16) * (floats)(w << 16);
}
#endif

#endif
