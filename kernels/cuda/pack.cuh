/* A thread works on a pack: eight neighbours in a row, which are 16 bytes of a 16-bit tensor.
 *
 * Storage types are told apart at run time. The branch is the same for the whole grid, costs little
 * beside the memory access, and saves compiling each kernel for every mix of types. */
#ifndef SL_KERNELS_CUDA_PACK_CUH
#define SL_KERNELS_CUDA_PACK_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

#include "kernels/cuda/launch.cuh"

#define SL_DEVICE static __device__ __forceinline__

/* Unrolled, so that the array which it indexes stays in registers. */
#define SL_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

namespace spanlink {

constexpr int PACK = 8;

struct Pack {
    float at[PACK];
};

SL_DEVICE Pack filled(float value) {
    Pack pack;
    SL_EACH (i, PACK)
        pack.at[i] = value;
    return pack;
}

#define SL_PACK_OPERATOR(sign)                      \
    SL_DEVICE Pack operator sign(Pack a, Pack b) {  \
        SL_EACH (i, PACK)                           \
            a.at[i] = a.at[i] sign b.at[i];         \
        return a;                                   \
    }                                               \
    SL_DEVICE Pack operator sign(Pack a, float b) { \
        return a sign filled(b);                    \
    }

SL_PACK_OPERATOR(+)
SL_PACK_OPERATOR(-)
SL_PACK_OPERATOR(*)

SL_DEVICE void operator+=(Pack &a, Pack b) {
    a = a + b;
}

SL_DEVICE float sum_of(Pack pack) {
    const float *at = pack.at;
    return ((at[0] + at[1]) + (at[2] + at[3])) + ((at[4] + at[5]) + (at[6] + at[7]));
}

/* Keeps a NaN, so that an overflow is not hidden. */
SL_DEVICE Pack relu(Pack pack) {
    SL_EACH (i, PACK)
        pack.at[i] = pack.at[i] < 0 ? 0 : pack.at[i];
    return pack;
}

/* Single elements ----------------------------------------------------------------------------- */

SL_DEVICE float &number(sl_tensor tensor, int64_t row, int64_t column = 0) {
    return static_cast<float *>(tensor.data)[row * tensor.stride + column];
}

SL_DEVICE int32_t &integer(sl_tensor tensor, int64_t row, int64_t column = 0) {
    return static_cast<int32_t *>(tensor.data)[row * tensor.stride + column];
}

SL_DEVICE float number_or(sl_tensor tensor, int64_t row, float absent) {
    return tensor.data ? number(tensor, row) : absent;
}

/* Two 16-bit numbers in a word, the first in its low half. */
SL_DEVICE uint32_t narrow(float first, float second, sl_type type) {
    if (type == SL_BF16) {
        __nv_bfloat162_raw both = __floats2bfloat162_rn(first, second);
        return both.x | (uint32_t)both.y << 16;
    }
    __half2_raw both = __floats2half2_rn(first, second);
    return both.x | (uint32_t)both.y << 16;
}

SL_DEVICE float widen(uint32_t word, int half, sl_type type) {
    if (type == SL_BF16)
        return __uint_as_float(half ? word & 0xffff0000u : word << 16);
    __half_raw bits;
    bits.x = (unsigned short)(word >> 16 * half);
    return __half2float(bits);
}

/* Packs in memory ----------------------------------------------------------------------------- */

/* A pack that is whole and aligned moves 16 bytes at a time, and any other by its elements. The
 * part past the row's end is neither read nor written. Wide stores use __stwb, which is an ordinary
 * store, because nvcc splits many plain assignments of a vector into four narrow ones. */
SL_DEVICE bool is_wide(const void *address, int64_t left, int count = PACK) {
    return left >= count && (uintptr_t)address % 16 == 0;
}

/* Of an F32 tensor. */
SL_DEVICE Pack load_floats(sl_tensor tensor, int64_t row, int64_t column, float past_end = 0) {
    const float *from = &number(tensor, row, column);
    int64_t left = tensor.columns - column;
    if (is_wide(from, left)) {
        float4 a = ((const float4 *)from)[0], b = ((const float4 *)from)[1];
        return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
    }
    Pack pack;
    SL_EACH (i, PACK)
        pack.at[i] = i < left ? from[i] : past_end;
    return pack;
}

SL_DEVICE void store_floats(sl_tensor tensor, int64_t row, int64_t column, Pack pack) {
    float *to = &number(tensor, row, column);
    int64_t left = tensor.columns - column;
    if (is_wide(to, left)) {
        __stwb((float4 *)to, float4{pack.at[0], pack.at[1], pack.at[2], pack.at[3]});
        __stwb((float4 *)to + 1, float4{pack.at[4], pack.at[5], pack.at[6], pack.at[7]});
        return;
    }
    SL_EACH (i, PACK)
        if (i < left)
            to[i] = pack.at[i];
}

SL_DEVICE void add_floats(sl_tensor tensor, int64_t row, int64_t column, Pack pack) {
    store_floats(tensor, row, column, load_floats(tensor, row, column) + pack);
}

SL_DEVICE uint16_t *halves_at(sl_tensor tensor, int64_t row, int64_t column) {
    return static_cast<uint16_t *>(tensor.data) + row * tensor.stride + column;
}

SL_DEVICE Pack widen_all(uint4 wide, sl_type type) {
    const uint32_t words[] = {wide.x, wide.y, wide.z, wide.w};
    Pack pack;
    SL_EACH (i, PACK)
        pack.at[i] = widen(words[i / 2], i % 2, type);
    return pack;
}

SL_DEVICE uint4 narrow_all(Pack pack, sl_type type) {
    return {narrow(pack.at[0], pack.at[1], type), narrow(pack.at[2], pack.at[3], type),
            narrow(pack.at[4], pack.at[5], type), narrow(pack.at[6], pack.at[7], type)};
}

/* Of a tensor of any floating type. Past the row's end the pack has zeros. */
SL_DEVICE Pack load(sl_tensor tensor, int64_t row, int64_t column) {
    if (tensor.type == SL_F32)
        return load_floats(tensor, row, column);
    const uint16_t *from = halves_at(tensor, row, column);
    int64_t left = tensor.columns - column;
    uint4 wide;
    if (is_wide(from, left)) {
        wide = *(const uint4 *)from;
    } else {
        uint32_t words[PACK / 2] = {};
        SL_EACH (i, PACK)
            words[i / 2] |= i < left ? (uint32_t)from[i] << 16 * (i % 2) : 0;
        wide = uint4{words[0], words[1], words[2], words[3]};
    }
    return tensor.type == SL_BF16 ? widen_all(wide, SL_BF16) : widen_all(wide, SL_F16);
}

SL_DEVICE void store(sl_tensor tensor, int64_t row, int64_t column, Pack pack) {
    if (tensor.type == SL_F32)
        return store_floats(tensor, row, column, pack);
    uint16_t *to = halves_at(tensor, row, column);
    int64_t left = tensor.columns - column;
    uint4 wide = tensor.type == SL_BF16 ? narrow_all(pack, SL_BF16) : narrow_all(pack, SL_F16);
    if (is_wide(to, left)) {
        __stwb((uint4 *)to, wide);
        return;
    }
    const uint32_t words[] = {wide.x, wide.y, wide.z, wide.w};
    SL_EACH (i, PACK)
        if (i < left)
            to[i] = (uint16_t)(words[i / 2] >> 16 * (i % 2));
}

/* One element of a tensor of any floating type, for accesses that no pack suits. */
SL_DEVICE float load_one(sl_tensor tensor, int64_t row, int64_t column) {
    if (tensor.type == SL_F32)
        return number(tensor, row, column);
    return widen(*halves_at(tensor, row, column), 0, tensor.type);
}

SL_DEVICE void store_one(sl_tensor tensor, int64_t row, int64_t column, float value) {
    if (tensor.type == SL_F32)
        number(tensor, row, column) = value;
    else
        *halves_at(tensor, row, column) = (uint16_t)narrow(value, 0, tensor.type);
}

/* Dropout ------------------------------------------------------------------------------------- */

SL_DEVICE Pack drop(Pack pack, sl_mask mask, int64_t column) {
    if (mask.threshold > 0)
        SL_EACH (i, PACK)
            pack.at[i] *= sl_mask_at(mask, (uint32_t)column + i);
    return pack;
}

SL_DEVICE sl_mask mask_of(sl_dropout dropout, int64_t row) {
    return dropout.probability > 0 ? sl_row_mask(dropout, row) : sl_mask{};
}

} // namespace spanlink

#endif
