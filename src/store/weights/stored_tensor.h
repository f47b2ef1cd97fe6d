/* A tensor's entry in a file of weights. */
#ifndef SL_STORE_WEIGHTS_STORED_TENSOR_H
#define SL_STORE_WEIGHTS_STORED_TENSOR_H

#include <stdbool.h>
#include <stdint.h>

#define SL_STORED_RANK_LIMIT 8

typedef struct sl_stored_type sl_stored_type;

typedef struct {
    const char *name;
    int rank;
    int64_t shape[SL_STORED_RANK_LIMIT];
    int64_t count; /* of elements */

    /* Where the elements lie. The readers fill these in; the writer does not look at them. */
    const sl_stored_type *type;
    int64_t position;                      /* of the first element, in bytes */
    int64_t strides[SL_STORED_RANK_LIMIT]; /* in elements */

    bool was_read; /* any of it, by sl_weights_read */
} sl_stored_tensor;

#endif
