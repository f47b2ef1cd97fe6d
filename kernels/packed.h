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

/* cpu/vector/int8.c explains the offsets. */
typedef struct {
    int32_t offsets[SL_PANEL_ROWS];
    int8_t weights[SL_INT8_DEPTH / 4][SL_PANEL_ROWS][4];
} sl_int8_block;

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
