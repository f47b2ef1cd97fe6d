/* Sums and maxima across a vector's lanes, in as many steps as the lanes' number has bits. */
#ifndef SL_KERNELS_CPU_VECTOR_LANES_H
#define SL_KERNELS_CPU_VECTOR_LANES_H

#include "kernels/cpu/vector/transpose.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* Lane by lane. It gives b where either is NaN. */
INLINE floats higher(floats a, floats b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    integers first = a > b;
    return (floats)(((integers)a & first) | ((integers)b & ~first));
#endif
}

INLINE float highest_lane(floats x) {
    UNROLLED
    for (int round = 0; round < __builtin_ctzll(LANES); round++)
        x = higher(INTERLEAVED(x, x, 0), INTERLEAVED(x, x, LANES / 2));
    return x[0];
}

INLINE float sum_of_lanes(floats x) {
    UNROLLED
    for (int round = 0; round < __builtin_ctzll(LANES); round++)
        x = INTERLEAVED(x, x, 0) + INTERLEAVED(x, x, LANES / 2);
    return x[0];
}

#endif
