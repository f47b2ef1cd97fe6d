#include "model_io/tensor_io.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* What is to be packed should stay in the cache between reading, checking and packing. */
enum { BUFFER_FLOATS = 1 << 18, PACKING_FLOATS = 1 << 16 };

sl_tensor_slot sl_tensor_slot_of(const char *prefix, const char *name, int rank, sl_tensor tensor) {
    sl_tensor_slot slot = {.rank = rank, .tensor = tensor};
    snprintf(slot.name, sizeof slot.name, "%s%s", prefix, name);
    return slot;
}

sl_tensor_slot sl_parameter_slot(const char *prefix, const char *name,
                                 const sl_named_parameter *named, sl_tensor tensor) {
    sl_tensor_slot slot = sl_tensor_slot_of(prefix, name, named->rank, tensor);
    slot.padding = named->padding;
    return slot;
}

sl_tensor_slot sl_value_slot(const sl_named_parameter *named, const char *name) {
    sl_tensor_slot slot = sl_parameter_slot("", name, named, named->parameter.value);
    slot.packed = named->parameter.packed;
    slot.first_row = named->first_row;
    return slot;
}

static int64_t file_rows(const sl_tensor_slot *slot) {
    return slot->tensor.rows - slot->padding.rows.zeros;
}

static int64_t file_columns(const sl_tensor_slot *slot) {
    return slot->tensor.columns - slot->padding.columns.zeros;
}

static int64_t rows_at_once(const sl_tensor_slot *slot) {
    int64_t floats = slot->packed.data ? PACKING_FLOATS : BUFFER_FLOATS;
    int64_t rows = sl_max(floats / file_columns(slot), 1);
    if (rows > SL_PANEL_ROWS) /* whole panels are packed faster */
        rows -= rows % SL_PANEL_ROWS;
    return sl_min(rows, file_rows(slot));
}

static sl_status move_rows(sl_backend *backend, const sl_tensor_slot *slot, sl_tensor rows,
                           float *buffer, bool into_slot, sl_error *error) {
    if (slot->on_host || backend->traits.on_host) {
        for (int64_t r = 0; r < rows.rows; r++) {
            float *row = (float *)rows.data + r * rows.stride, *packed = buffer + r * rows.columns;
            memcpy(into_slot ? row : packed, into_slot ? packed : row, 4 * (size_t)rows.columns);
        }
        return SL_OK;
    }
    if (into_slot) {
        backend->ops->upload(backend, rows, buffer);
        return SL_OK;
    }
    sl_backend_begin(backend);
    backend->ops->download(backend, buffer, rows);
    return sl_backend_finish(backend, error);
}

/* `values` are the file's rows from `first` on. */
static sl_status move_file_rows(sl_backend *backend, const sl_tensor_slot *slot, int64_t first,
                                int64_t count, float *values, bool into_slot, sl_error *error) {
    const sl_padding *padding = &slot->padding;
    int64_t top = sl_axis_place(&padding->rows, first);
    sl_tensor rows =
        sl_rows(slot->tensor, top, sl_axis_place(&padding->rows, first + count - 1) + 1 - top);
    if (rows.rows == count && rows.columns == file_columns(slot))
        return move_rows(backend, slot, rows, values, into_slot, error);
    float *padded = sl_allocate(rows.rows * rows.columns, sizeof *padded);
    if (!padded)
        return sl_out_of_memory(error);
    if (into_slot)
        sl_padding_copy(padding, padded, rows.columns, values, first, count, true);
    sl_status status = move_rows(backend, slot, rows, padded, into_slot, error);
    if (!into_slot)
        sl_padding_copy(padding, padded, rows.columns, values, first, count, false);
    free(padded);
    return status;
}

/* A CPU's step would keep signals waiting, and its filling runs no operation that needs one. */
void sl_tensor_io_begin(sl_backend *backend) {
    if (!backend->traits.on_host)
        sl_backend_begin(backend);
}

sl_status sl_tensor_io_finish(sl_backend *backend, sl_status status, sl_error *error) {
    sl_error later;
    if (backend->traits.on_host)
        return status;
    sl_status finished = sl_backend_finish(backend, status == SL_OK ? error : &later);
    return status == SL_OK ? finished : status;
}

sl_status sl_tensor_io_fill(sl_backend *backend, const sl_tensor_slot *slot, sl_supplier *supply,
                            void *context, sl_error *error) {
    int64_t step = rows_at_once(slot), columns = file_columns(slot);
    float *buffer = sl_allocate(step * columns, sizeof *buffer);
    sl_status status = buffer ? SL_OK : sl_out_of_memory(error);
    for (int64_t first = 0; first < file_rows(slot) && status == SL_OK; first += step) {
        int64_t count = sl_min(step, file_rows(slot) - first);
        status = supply(context, first * columns, count * columns, buffer, error);
        if (status == SL_OK && slot->packed.data)
            backend->ops->pack(backend, slot->packed, slot->first_row + first,
                               (sl_tensor){buffer, count, columns, columns, SL_F32});
        if (status == SL_OK && slot->tensor.data)
            status = move_file_rows(backend, slot, first, count, buffer, true, error);
    }
    free(buffer);
    return status;
}

static sl_stored_tensor stored_form(const sl_tensor_slot *slot) {
    sl_stored_tensor form = {.name = slot->name, .rank = slot->rank, .shape = {file_rows(slot)}};
    form.shape[slot->rank - 1] = file_columns(slot);
    return form;
}

static void append_shape(sl_error *error, const sl_stored_tensor *tensor) {
    sl_error_append(error, "[");
    for (int axis = 0; axis < tensor->rank; axis++)
        sl_error_append(error, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    sl_error_append(error, "]");
}

sl_status sl_supply_stored(void *context, int64_t first, int64_t count, float *values,
                           sl_error *error) {
    const sl_stored_values *from = context;
    SL_TRY(sl_weights_read(from->file, from->tensor, first, count, values, error));
    int broken = 0;
#pragma omp simd reduction(| : broken)
    for (int64_t i = 0; i < count; i++)
        broken |= values[i] - values[i] != 0;
    if (broken)
        return sl_fail(error,
                       "tensor %s holds NaN or infinity; the file is damaged, or its "
                       "training diverged",
                       from->tensor->name);
    return SL_OK;
}

sl_status sl_tensor_io_check(const sl_tensor_slot *slot, const sl_stored_tensor *stored,
                             sl_error *error) {
    sl_stored_tensor wanted = stored_form(slot);
    if (!stored)
        return sl_fail(error, "tensor %s is missing; do the settings belong to these weights?",
                       slot->name);
    if (stored->rank != wanted.rank ||
        memcmp(stored->shape, wanted.shape, (size_t)wanted.rank * sizeof wanted.shape[0]) != 0) {
        sl_error_set(error, "tensor %s has the shape ", stored->name);
        append_shape(error, stored);
        sl_error_append(error, ", but the settings need ");
        append_shape(error, &wanted);
        sl_error_append(error, "; do they belong to these weights?");
        return SL_ERROR;
    }
    return SL_OK;
}

sl_status sl_tensor_io_load(sl_backend *backend, const sl_tensor_slot *slot, sl_weights *file,
                            sl_error *error) {
    sl_stored_values stored = {file, sl_weights_find(file, slot->name)};
    SL_TRY(sl_tensor_io_check(slot, stored.tensor, error));
    return sl_tensor_io_fill(backend, slot, sl_supply_stored, &stored, error);
}

static sl_status append_slot(sl_backend *backend, const sl_tensor_slot *slot,
                             sl_safetensors_writer *writer, sl_error *error) {
    int64_t step = rows_at_once(slot);
    float *buffer = sl_allocate(step * file_columns(slot), sizeof *buffer);
    sl_status status = buffer ? SL_OK : sl_out_of_memory(error);
    for (int64_t first = 0; first < file_rows(slot) && status == SL_OK; first += step) {
        int64_t count = sl_min(step, file_rows(slot) - first), columns = file_columns(slot);
        if (slot->tensor.data)
            status = move_file_rows(backend, slot, first, count, buffer, false, error);
        else
            backend->ops->unpack(backend, (sl_tensor){buffer, count, columns, columns, SL_F32},
                                 slot->packed, slot->first_row + first);
        if (status == SL_OK)
            status = sl_safetensors_append(writer, buffer, count * columns, error);
    }
    free(buffer);
    return status;
}

sl_status sl_tensor_io_save(sl_backend *backend, const sl_tensor_slot *slots, int64_t count,
                            sl_written_type type, const char *path, sl_error *error) {
    sl_stored_tensor *forms = sl_allocate(count, sizeof *forms);
    if (!forms)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < count; i++)
        forms[i] = stored_form(&slots[i]);
    sl_safetensors_writer *writer;
    sl_status status = sl_safetensors_create(&writer, path, forms, count, type, error);
    for (int64_t i = 0; i < count && status == SL_OK; i++)
        status = append_slot(backend, &slots[i], writer, error);
    status = sl_safetensors_finish(writer, status, error);
    free(forms);
    return status;
}
