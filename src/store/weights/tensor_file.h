/* What the readers of each weight format share: the open file, and the index that they fill.
 * Their messages leave out the path, which weights.c puts in front. */
#ifndef SL_STORE_WEIGHTS_TENSOR_FILE_H
#define SL_STORE_WEIGHTS_TENSOR_FILE_H

#include <jansson.h>
#include <stdio.h>

#include "base/log.h"
#include "store/weights/stored_tensor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weight files are little-endian");

/* BERT-large has 400 tensors, names of under 130 bytes, and an index of under 100 KiB. */
#define SL_TENSOR_LIMIT 65536
#define SL_TENSOR_NAME_LIMIT 1024
#define SL_TENSOR_INDEX_LIMIT (8 << 20) /* bytes in a safetensors header or a pickle */

struct sl_stored_type {
    const char *safetensors_name;
    const char *torch_name; /* NULL where PyTorch has no such storage */
    int size;
    /* Converts `count` elements that lie `step` bytes apart. NULL for a type that we only skip. */
    void (*convert)(const char *bytes, int64_t step, int64_t count, float *out, int64_t out_step);
};

/* By either name; NULL if unknown. */
const sl_stored_type *sl_stored_type_named(const char *name);

typedef struct {
    FILE *stream;
    int64_t size;
    sl_stored_tensor *tensors;
    int64_t count, capacity;
    json_t *numbers; /* each name's place in `tensors` */
    json_t *members; /* of a zip file, or NULL */
} sl_tensor_file;

sl_status sl_tensor_file_open(sl_tensor_file *file, const char *path, sl_error *error);
void sl_tensor_file_close(sl_tensor_file *file); /* also after a failed open */

/* Reads exactly `length` bytes, without moving the stream. */
sl_status sl_tensor_file_read(const sl_tensor_file *file, int64_t position, void *bytes,
                              int64_t length, sl_error *error);

/* Works out the tensor's `count`, checks that its elements lie within the `room` bytes from its
 * position and within the file, and keeps a copy. */
sl_status sl_tensor_file_add(sl_tensor_file *file, sl_stored_tensor *tensor, int64_t room,
                             sl_error *error);

#endif
