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
    SL_PRECISION_INT8, /* in attention and with packed weights, and float32 elsewhere */
    SL_PRECISIONS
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

/* The CPU stores float32 whatever its products' precision, and rounds as it packs their operands.
 */
SL_SHARED sl_type sl_activation_type(const sl_traits *traits) {
    if (traits->on_host)
        return SL_F32;
    if (traits->precision == SL_PRECISION_BF16)
        return SL_BF16;
    return traits->precision == SL_PRECISION_FP16 ? SL_F16 : SL_F32;
}

/* The queries that a CPU thread takes through a head at a time. */
enum { SL_HEAD_BLOCK = 64 };

/* A CPU thread's floats for one head: see cpu/vector/attention.c, and relative_terms.h beside it.
 * Each size has the most that padding, or packing in any precision, can add to it. */
SL_SHARED int64_t sl_head_scratch(int64_t length, int64_t width, bool relative, bool backward) {
    const int64_t block = SL_HEAD_BLOCK, line = 16;
    int64_t rows = ((length + line - 1) / line | 1) * line;
    int64_t columns = ((width + line - 1) / line | 1) * line;
    rows += rows == line ? line : 0;
    columns += columns == line ? line : 0;
    int64_t floats = rows * (backward ? 5 * columns + 2 * block : 4 * columns + block);
    floats += block * columns;
    if (!relative)
        return floats;
    return floats + rows * rows + block * (rows + block) +
           (backward ? 4 : 2) * (2 * rows * columns);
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
