/* The safetensors format. Read it through weights.h. */
#ifndef SL_STORE_WEIGHTS_SAFETENSORS_H
#define SL_STORE_WEIGHTS_SAFETENSORS_H

#include "store/weights/tensor_file.h"

typedef struct sl_safetensors_writer sl_safetensors_writer;

typedef enum { SL_WRITE_FLOAT32, SL_WRITE_BFLOAT16 } sl_written_type;

/* Starts a file of tensors of one type, of which only the name, rank and shape are used. The same
 * tensors and values always give the same bytes. On failure `*writer` is NULL. */
sl_status sl_safetensors_create(sl_safetensors_writer **writer, const char *path,
                                const sl_stored_tensor *tensors, int64_t count,
                                sl_written_type type, sl_error *error);

/* Takes the values of all the tensors in the order listed, in pieces of any size. */
sl_status sl_safetensors_append(sl_safetensors_writer *writer, const float *values, int64_t count,
                                sl_error *error);

/* Frees the writer, which may be NULL. The file takes its name only if `outcome` is SL_OK and all
 * values came. Returns the final status, and keeps the message of a failed `outcome`. */
sl_status sl_safetensors_finish(sl_safetensors_writer *writer, sl_status outcome, sl_error *error);

/* For weights.c: lists the file's tensors. */
sl_status sl_safetensors_index(sl_tensor_file *file, sl_error *error);

#endif
