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

/* A GPU works on all heads of as many segments at a time as have this many scores, which is enough
 * to fill it and little enough for a large card's cache. */
enum { SL_ATTENTION_SCORES = 16 * 512 * 512 };

/* The floats of scratch that attention needs, where `reach` counts the relative positions that the
 * longest segment reaches, if any. Fewer or shorter segments never need more. */
SL_SHARED int64_t sl_attention_scratch(const sl_traits *traits, sl_segments segments,
                                       int64_t hidden, int64_t reach, bool backward) {
    if (traits->threads > 0)
        return traits->threads *
               sl_head_scratch(segments.longest, hidden / segments.heads, reach > 0, backward);
    int64_t keys = (segments.longest + 15) / 16 * 16, matrices = backward ? 2 : 1;
    int64_t columns = reach > keys ? (reach + 15) / 16 * 16 : keys;
    int64_t one = segments.heads * keys * columns, scores = segments.count * one;
    if (scores > SL_ATTENTION_SCORES)
        scores = one > SL_ATTENTION_SCORES ? one : (int64_t)SL_ATTENTION_SCORES;
    if (reach > 0)
        return 3 * scores; /* each of a score's terms */
    /* Scores are F32, so 16-bit probabilities need a place of their own. */
    return !backward && sl_activation_type(traits) != SL_F32 ? scores * 3 / 2 : scores * matrices;
}

#endif
