/* Moves tensors between a back end and files, through a small buffer. */
#ifndef SL_MODEL_IO_TENSOR_IO_H
#define SL_MODEL_IO_TENSOR_IO_H

#include "kernels/backend.h"
#include "model/parameters.h"
#include "store/weights/safetensors.h"
#include "store/weights/weights.h"

/* A float32 tensor under the name and rank that it has in a file. Rank 1 is its only row. */
typedef struct {
    char name[128];
    int rank;
    sl_tensor tensor;
    sl_padding padding; /* the gaps in it, which the file lacks */
    bool on_host;       /* plain memory, even if the back end's is not */
    /* Optional: these rows of it hold the values too, or alone if `tensor` is only a shape. */
    sl_packed packed;
    int64_t first_row;
} sl_tensor_slot;

sl_tensor_slot sl_tensor_slot_of(const char *prefix, const char *name, int rank, sl_tensor tensor);

/* Of a tensor that is laid out like the parameter. */
sl_tensor_slot sl_parameter_slot(const char *prefix, const char *name,
                                 const sl_named_parameter *named, sl_tensor tensor);

/* Of the parameter itself, in each form that it has. */
sl_tensor_slot sl_value_slot(const sl_named_parameter *named, const char *name);

/* Gives the slot's next `count` values, which are whole rows. */
typedef sl_status sl_supplier(void *context, int64_t first, int64_t count, float *values,
                              sl_error *error);

/* Filling and loading go between these two, so that the next rows are read while a card takes the
 * last. `status` is theirs, and the first failure is returned. */
void sl_tensor_io_begin(sl_backend *backend);
sl_status sl_tensor_io_finish(sl_backend *backend, sl_status status, sl_error *error);

/* Where the back end's memory is the host's, threads may fill different slots at once. */
sl_status sl_tensor_io_fill(sl_backend *backend, const sl_tensor_slot *slot, sl_supplier *supply,
                            void *context, sl_error *error);

typedef struct {
    sl_weights *file;
    const sl_stored_tensor *tensor;
} sl_stored_values;

/* Its context is an sl_stored_values. It names a tensor that is not finite. */
sl_supplier sl_supply_stored;

/* Names a tensor that is missing (NULL) or misshapen. */
sl_status sl_tensor_io_check(const sl_tensor_slot *slot, const sl_stored_tensor *stored,
                             sl_error *error);

/* From the file's tensor of the slot's name. */
sl_status sl_tensor_io_load(sl_backend *backend, const sl_tensor_slot *slot, sl_weights *file,
                            sl_error *error);

/* As a safetensors file, whole or not at all. */
sl_status sl_tensor_io_save(sl_backend *backend, const sl_tensor_slot *slots, int64_t count,
                            sl_written_type type, const char *path, sl_error *error);

#endif
