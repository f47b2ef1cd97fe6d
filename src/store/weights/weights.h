/* Reads tensors from safetensors and PyTorch files, a block at a time: opening a file costs its
 * index, and reading costs 64 KiB whatever the tensor's size. */
#ifndef SL_STORE_WEIGHTS_WEIGHTS_H
#define SL_STORE_WEIGHTS_WEIGHTS_H

#include <stdint.h>

#include "base/log.h"
#include "store/weights/stored_tensor.h"

typedef struct sl_weights sl_weights;

/* Tells the format by content: safetensors, PyTorch's zip, or PyTorch's older format. Nothing in a
 * pickle is run. Tensors in nested dictionaries get dotted names. On success every tensor lies
 * within the file; on failure `*weights` is NULL. */
sl_status sl_weights_open(sl_weights **weights, const char *path, sl_error *error);

/* The same, for a file that messages and sl_weights_path should call `name`. */
sl_status sl_weights_open_as(sl_weights **weights, const char *path, const char *name,
                             sl_error *error);

void sl_weights_close(sl_weights *weights); /* accepts NULL */

/* Checks the tensors' bytes against the file's own checksums, which only PyTorch's zip format has.
 * Other threads may read meanwhile. */
sl_status sl_weights_verify(const sl_weights *weights, const sl_log *log, sl_error *error);

const char *sl_weights_path(const sl_weights *weights);

/* The tensors, in the file's order. They last until the file is closed. */
int64_t sl_weights_count(const sl_weights *weights);
const sl_stored_tensor *sl_weights_at(const sl_weights *weights, int64_t index);

/* By exact name; NULL if absent. */
const sl_stored_tensor *sl_weights_find(const sl_weights *weights, const char *name);

/* By transformers' name, such as "embeddings.LayerNorm.weight". The file may put one of `prefixes`,
 * which end with a NULL, in front, and may call a LayerNorm's weight and bias "gamma" and "beta".
 * NULL if absent. */
const sl_stored_tensor *sl_weights_find_encoder(const sl_weights *weights,
                                                const char *const *prefixes, const char *name);

/* Reads `count` elements in row-major order, from element `first` on. Converts float32, float16,
 * bfloat16, float64, int32 and int64, and refuses other types. A transposed tensor reads fastest
 * in large pieces. Threads may read at once. */
sl_status sl_weights_read(sl_weights *weights, const sl_stored_tensor *tensor, int64_t first,
                          int64_t count, float *out, sl_error *error);

#endif
