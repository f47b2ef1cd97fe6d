/* Tensor cores want every row of a matrix, and every part of it that is multiplied on its own, to
 * be whole 16 bytes. So in the arena the head's widths have gaps of zeros, which files lack.
 *
 * A gap's weights and values are zero, and therefore so are its gradients: training keeps it. */
#ifndef SL_MODEL_PADDING_H
#define SL_MODEL_PADDING_H

#include <stdbool.h>
#include <stdint.h>

enum { SL_WIDTH_MULTIPLE = 8 /* 16 bytes in 16 bits */ };

/* The pair scorer's input has the most: four in each of three spans, and two features. */
enum { SL_MOST_GAPS = 14 };

/* A matrix's rows or columns in the arena. */
typedef struct {
    int64_t size, zeros; /* with the gaps, and of the gaps */
    int gap_count;
    struct {
        int32_t first, count;
    } gaps[SL_MOST_GAPS];
} sl_axis;

/* All zeros for a matrix without gaps. */
typedef struct {
    sl_axis rows, columns;
} sl_padding;

int64_t sl_padded_width(int64_t width);

/* So many places, and the gap that makes them sl_padded_width. */
sl_axis sl_padded_axis(int64_t width);

/* One after the other. */
sl_axis sl_axis_join(sl_axis first, sl_axis second);

static inline int64_t sl_axis_real_size(const sl_axis *axis) {
    return axis->size - axis->zeros;
}

/* The place in the arena of what a file has at `index`. */
int64_t sl_axis_place(const sl_axis *axis, int64_t index);

/* Copies `count` rows, from a file's row `first` on, between the file's layout and the arena's.
 * `padded` starts at that row's place and has `columns` columns. Its gaps are not written. */
void sl_padding_copy(const sl_padding *padding, float *padded, int64_t columns, float *real,
                     int64_t first, int64_t count, bool into_padded);

#endif
