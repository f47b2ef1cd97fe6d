/* A Linear's weight in the order that the CPU's products read it. A weight that does not change is
 * packed once, where a matrix library would pack it again for every product.
 *
 * The rows lie in panels of SL_PANEL_ROWS. A panel holds, for its columns in order:
 *   fp32   [columns][SL_PANEL_ROWS]
 *   bf16   [columns / 2][SL_PANEL_ROWS][2], with zeros up to a multiple of SL_BF16_DEPTH columns
 *   int8   each row's scale, and then an sl_int8_block for every SL_INT8_DEPTH columns */
#ifndef SL_KERNELS_PACKED_H
#define SL_KERNELS_PACKED_H

#include "kernels/traits.h"

/* Absent if `data` is NULL. */
typedef struct {
    void *data;
    int64_t rows, columns;  /* [out, in] */
    sl_precision precision; /* one of those three */
} sl_packed;

enum { SL_PANEL_ROWS = 16, SL_BF16_DEPTH = 32, SL_INT8_DEPTH = 64 };
enum { SL_MOST_INT8_TRANSPOSED = 1 << 17 };

/* cpu/vector/int8.c explains the offsets. */
typedef struct {
    int32_t offsets[SL_PANEL_ROWS];
    int8_t weights[SL_INT8_DEPTH / 4][SL_PANEL_ROWS][4];
} sl_int8_block;

/* A Linear, and the LayerNorm of its result plus a residual. All but the weight are F32 [1, n]. */
typedef struct {
    sl_packed weight;
    sl_tensor bias, gamma, beta;
} sl_packed_norm;

/* What follows the attention in a post-norm block, without dropout:
 *   middle = attention_out(attended), with the residual `in`
 *   out = outer(GELU(inner(middle))), with the residual `middle` */
typedef struct {
    sl_packed_norm attention_out, outer;
    sl_packed inner;
    sl_tensor inner_bias;
    float epsilon;
    /* F32, and all overwritten: [rows, hidden] twice, and [rows, inner.rows]. */
    sl_tensor attended, sums, activated;
} sl_block_output;

/* That operation takes so many rows at a time on each thread, and needs enough for all threads. It
 * reads the weights that much more often, which pays only where they are as small as in int8. */
enum { SL_FUSED_ROWS = 48 };

SL_SHARED bool sl_fuses_block_output(const sl_traits *traits, int64_t rows) {
    return traits->precision == SL_PRECISION_INT8 &&
           rows >= traits->threads * (int64_t)SL_FUSED_ROWS;
}

/* Where a column lies in its panel, if a block starts with it; else where the next block lies. */
SL_SHARED int64_t sl_panel_offset(sl_precision precision, int64_t column) {
    const int64_t line = SL_PANEL_ROWS * (int64_t)sizeof(float);
    if (precision == SL_PRECISION_INT8)
        return line + (column + SL_INT8_DEPTH - 1) / SL_INT8_DEPTH * (int64_t)sizeof(sl_int8_block);
    if (precision == SL_PRECISION_BF16)
        return (column + SL_BF16_DEPTH - 1) / SL_BF16_DEPTH * (SL_BF16_DEPTH / 2) * line;
    return column * line;
}

SL_SHARED int64_t sl_panel_bytes(sl_packed packed) {
    return sl_panel_offset(packed.precision, packed.columns);
}

SL_SHARED int64_t sl_packed_bytes(sl_packed packed) {
    return (packed.rows + SL_PANEL_ROWS - 1) / SL_PANEL_ROWS * sl_panel_bytes(packed);
}

#endif
