#include "model/padding.h"

#include <string.h>

#include "base/array.h"

int64_t sl_padded_width(int64_t width) {
    return sl_round_up(width, SL_WIDTH_MULTIPLE);
}

sl_axis sl_padded_axis(int64_t width) {
    int64_t zeros = sl_padded_width(width) - width;
    return (sl_axis){width + zeros, zeros, zeros > 0, {{(int32_t)width, (int32_t)zeros}}};
}

sl_axis sl_axis_join(sl_axis first, sl_axis second) {
    for (int i = 0; i < second.gap_count; i++) {
        second.gaps[i].first += (int32_t)first.size;
        first.gaps[first.gap_count++] = second.gaps[i];
    }
    first.size += second.size;
    first.zeros += second.zeros;
    return first;
}

int64_t sl_axis_place(const sl_axis *axis, int64_t index) {
    for (int i = 0; i < axis->gap_count && index >= axis->gaps[i].first; i++)
        index += axis->gaps[i].count;
    return index;
}

void sl_padding_copy(const sl_padding *padding, float *padded, int64_t columns, float *real,
                     int64_t first, int64_t count, bool into_padded) {
    const sl_axis *across = &padding->columns;
    int64_t top = sl_axis_place(&padding->rows, first);
    for (int64_t r = first; r < first + count; r++) {
        float *row = padded + (sl_axis_place(&padding->rows, r) - top) * columns;
        for (int64_t gap = 0, start = 0; start < columns; gap++) {
            int64_t end = gap < across->gap_count ? across->gaps[gap].first : columns;
            memcpy(into_padded ? row + start : real, into_padded ? real : row + start,
                   sizeof *real * (size_t)(end - start));
            real += end - start;
            start = gap < across->gap_count ? end + across->gaps[gap].count : columns;
        }
    }
}
