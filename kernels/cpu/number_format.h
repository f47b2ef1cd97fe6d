/* What the CPU's own products do differently in float32, bf16 and int8. A format is compiled for
 * one instruction set, whose tile it shares: see vector/tile.h. */
#ifndef SL_KERNELS_CPU_NUMBER_FORMAT_H
#define SL_KERNELS_CPU_NUMBER_FORMAT_H

#include "kernels/packed.h"

/* Products are cut along their inner size at multiples of this, which every format's blocks divide.
 */
enum { SL_DEPTH_MULTIPLE = SL_INT8_DEPTH };

/* Panels of a packed weight, and a range of their columns. */
typedef struct {
    char *first_panel;
    int64_t panel_bytes, panels;
    int64_t first, depth;
} sl_strip;

/* Where a tile of sums goes. */
typedef struct {
    float *first;
    int64_t stride;
    bool adds;
} sl_tile_target;

typedef struct {
    /* Of a prepared row, for each SL_DEPTH_MULTIPLE columns. */
    int64_t prepared_bytes;
    /* So many calls of `multiply` fetch one panel. Fetching faster than need be stalls Skylake. */
    int fetches_per_panel;
    /* Writes `rows` into a panel, from its row `first` on. */
    void (*pack)(char *panel, int64_t first, sl_tensor rows);
    /* Not for int8: writes the transpose of `columns` into the strip, which starts at a multiple of
     * SL_BF16_DEPTH. */
    void (*pack_transposed)(const sl_strip *, sl_tensor columns);
    /* Turns a tile's rows of the input into what `multiply` reads. */
    void (*prepare)(char *prepared, const float *const *rows, int64_t depth);
    /* A tile's prepared rows times a strip of at most a tile's panels. Meanwhile it fetches what
     * lies at `upcoming`, its share of the bytes that one of the strip's panels has. */
    void (*multiply)(const sl_tile_target *, const char *prepared, const sl_strip *,
                     const char *upcoming);
    /* Optional: a thread calls these before and after a series of `multiply`. */
    void (*start)(void);
    void (*stop)(void);
} sl_number_format;

#define SL_JOINED_FORMAT(format, set) sl_cpu_##format##_##set
#define SL_FORMAT(format, set) SL_JOINED_FORMAT(format, set)

#endif
