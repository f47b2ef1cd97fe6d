/* What planning must know of a device. It is plain data, so a plan needs no such device here. */
#ifndef SL_KERNELS_TRAITS_H
#define SL_KERNELS_TRAITS_H

#include "kernels/layouts.h"

typedef enum {
    SL_PRECISION_AUTO,
    SL_PRECISION_FP32,
    SL_PRECISION_TF32,
    SL_PRECISION_BF16,
    SL_PRECISION_FP16,
    SL_PRECISION_INT8 /* in products with packed weights, and float32 elsewhere */
} sl_precision;

typedef struct {
    sl_precision precision;  /* never SL_PRECISION_AUTO */
    bool on_host;            /* its memory is the process's own */
    bool packs_weights;      /* it has the operations on sl_packed */
    int threads;             /* 0 for a device that works on all heads of a micro-batch at once */
    int64_t workspace_bytes; /* of the arena, for the back end's own use */
    int64_t runtime_bytes;   /* what its libraries allocate for themselves */
    /* Sizes past which it gets no faster. */
    int64_t segments_per_batch, span_tile, pair_tile;
} sl_traits;

SL_SHARED sl_type sl_activation_type(const sl_traits *traits) {
    if (traits->precision == SL_PRECISION_BF16)
        return SL_BF16;
    return traits->precision == SL_PRECISION_FP16 ? SL_F16 : SL_F32;
}

/* The sides of a CPU's tile of sums divide this, whatever the instruction set. */
enum { SL_TILE_MULTIPLE = 48 };

/* A CPU thread's floats for one head: see cpu/vector/attention.c, and relative_terms.h beside it.
 */
SL_SHARED int64_t sl_head_scratch(int64_t length, int64_t width, bool relative, bool backward) {
    const int64_t tile = SL_TILE_MULTIPLE, line = 16;
    int64_t rows = (length + tile - 1) / tile * tile, stride = (width + line - 1) / line * line;
    int64_t block = (width + tile - 1) / tile * tile * tile;
    int64_t floats = block + rows * (backward ? 4 * stride + 2 * tile + line : 2 * stride + tile);
    if (!relative)
        return floats;
    floats += block + tile * stride + 2 * (rows + tile) * tile + rows * (rows + line);
    return floats + (backward ? 4 : 2) * (2 * rows * stride);
}

/* A GPU pads segments, heads and their scores to this: see cuda/heads.cuh. */
SL_SHARED int64_t sl_attention_padded(int64_t size) {
    return (size + 15) / 16 * 16;
}

/* A GPU's floats for one head and one row, in a segment that is padded to `length`. */
SL_SHARED int64_t sl_attention_row_scratch(sl_type type, int64_t length, int64_t width,
                                           int64_t reach, bool backward) {
    int64_t size = sl_type_size(type), positions = sl_attention_padded(reach);
    int64_t copies = (backward ? 5 : 3) * sl_attention_padded(width) * size, scores = 4 * length;
    /* After the F32 scores come first their relative terms, and later the rest. */
    int64_t terms = 2 * 4 * positions, probabilities = type == SL_F32 ? 0 : length * size;
    int64_t rest = probabilities + (backward ? (length + positions) * size : 0);
    return (copies + scores + (terms > rest ? terms : rest)) / 4;
}

/* Room for the micro-batch's rows as if all were in the longest segments, but no more than fills a
 * large card: about four segments of 512 pieces with 16 heads. */
SL_SHARED int64_t sl_gpu_attention_scratch(sl_type type, sl_segments segments, int64_t hidden,
                                           int64_t reach, bool backward) {
    const int64_t most_floats = 40 << 20, usual_length = 512;
    int64_t length = sl_attention_padded(segments.longest);
    int64_t row = segments.heads *
                  sl_attention_row_scratch(type, length, hidden / segments.heads, reach, backward);
    int64_t rows = segments.starts[segments.count] - segments.starts[0];
    rows = (rows + usual_length - 1) / usual_length * usual_length;
    int64_t all = row * (rows < segments.count * length ? rows : segments.count * length);
    int64_t most = row * length > most_floats ? row * length : most_floats;
    return all < most ? all : most;
}

/* The floats of scratch that attention needs, where `reach` counts the relative positions that the
 * longest segment reaches, if any. Fewer or shorter segments never need more. */
SL_SHARED int64_t sl_attention_scratch(const sl_traits *traits, sl_segments segments,
                                       int64_t hidden, int64_t reach, bool backward) {
    if (traits->threads > 0)
        return traits->threads *
               sl_head_scratch(segments.longest, hidden / segments.heads, reach > 0, backward);
    return sl_gpu_attention_scratch(sl_activation_type(traits), segments, hidden, reach, backward);
}

#endif
