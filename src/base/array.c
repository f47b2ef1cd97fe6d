#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void *sl_allocate(int64_t count, size_t item_size) {
    return count < 0 ? NULL : calloc((size_t)sl_max(count, 1), item_size);
}

sl_status sl_enlarge(void *items, int64_t *capacity, int64_t needed, size_t item_size,
                     sl_error *error) {
    int64_t grown = sl_max(needed, sl_max(2 * *capacity, 8));
    void *old;
    memcpy(&old, items, sizeof old);
    void *moved = reallocarray(old, (size_t)grown, item_size);
    if (!moved)
        return sl_out_of_memory(error);
    memcpy(items, &moved, sizeof moved);
    *capacity = grown;
    return SL_OK;
}
