/* Growing arrays and small integer helpers. */
#ifndef SL_BASE_ARRAY_H
#define SL_BASE_ARRAY_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define SL_COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

static inline int64_t sl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t sl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t sl_divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t sl_round_up(int64_t value, int64_t multiple) {
    return sl_divide_up(value, multiple) * multiple;
}

/* Zeroed memory for `count` items, which may be none. NULL means out of memory. */
void *sl_allocate(int64_t count, size_t item_size);

/* Enlarges the array whose pointer is at `items` to hold `needed` items, and at least doubles it.
 */
sl_status sl_enlarge(void *items, int64_t *capacity, int64_t needed, size_t item_size,
                     sl_error *error);

/* The same, unless it has the room already. */
static inline sl_status sl_grow(void *items, int64_t *capacity, int64_t needed, size_t item_size,
                                sl_error *error) {
    return needed <= *capacity ? SL_OK : sl_enlarge(items, capacity, needed, item_size, error);
}

#define SL_RESERVE(items, capacity, needed, error) \
    sl_grow(&(items), &(capacity), needed, sizeof *(items), error)

#endif
