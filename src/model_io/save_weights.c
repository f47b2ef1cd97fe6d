#include "model_io/save_weights.h"

#include <stdlib.h>

#include "base/array.h"
#include "model_io/tensor_io.h"

static sl_status is_all_zeros(sl_backend *backend, sl_tensor tensor, bool *zeros, sl_error *error) {
    float *values = sl_allocate(tensor.rows * tensor.columns, sizeof *values);
    if (!values)
        return sl_out_of_memory(error);
    sl_backend_begin(backend);
    backend->ops->download(backend, values, tensor);
    sl_status status = sl_backend_finish(backend, error);
    *zeros = true;
    for (int64_t i = 0; i < tensor.rows * tensor.columns; i++)
        *zeros &= values[i] == 0;
    free(values);
    return status;
}

sl_status sl_save_weights(const sl_model *model, bool with_base, bool compact, const char *path,
                          sl_error *error) {
    sl_tensor_slot *slots = sl_allocate(model->named_count, sizeof *slots);
    if (!slots)
        return sl_out_of_memory(error);
    sl_status status = SL_OK;
    int64_t count = 0;
    for (const sl_named_parameter *named = model->named; named < model->named + model->named_count;
         named++) {
        bool untrained = false;
        if (with_base || named->group != SL_IN_BASE)
            slots[count++] = sl_value_slot(named, named->name);
        if (compact && named->group == SL_IN_ADAPTERS && named->start == SL_START_ZERO)
            SL_CHECK(is_all_zeros(model->backend, named->parameter.value, &untrained, error));
        count -= untrained ? 2 : 0; /* `up`, and the `down` before it */
    }
    status = sl_tensor_io_save(model->backend, slots, count,
                               compact ? SL_WRITE_BFLOAT16 : SL_WRITE_FLOAT32, path, error);
done:
    free(slots);
    return status;
}

/* NULL if out of memory. */
static sl_tensor_slot *moment_slots(const sl_optimizer *optimizer, int64_t *count) {
    const sl_model *model = optimizer->model;
    sl_tensor_slot *slots = sl_allocate(2 * model->named_count, sizeof *slots);
    *count = 0;
    for (int64_t i = 0, used = 0; slots && i < model->named_count && optimizer->moment_count; i++) {
        const sl_named_parameter *named = &model->named[i];
        sl_tensor like = named->parameter.gradient;
        for (int m = 0; m < 2 && like.data; m++) {
            sl_tensor_slot *slot = &slots[(*count)++];
            if (model->config.training.optimizer == SL_ADAMW) {
                *slot = sl_parameter_slot(m ? "variance." : "mean.", named->name, named,
                                          sl_laid_out_like(like, optimizer->moments[m],
                                                           named->offset - model->first_trained));
            } else {
                *slot = sl_tensor_slot_of(
                    m ? "columns." : "rows.", named->name, 1,
                    sl_columns(optimizer->moments[0], used, m ? like.columns : like.rows));
                slot->padding.columns = m ? named->padding.columns : named->padding.rows;
                used += slot->tensor.columns;
            }
            slot->on_host = optimizer->on_host;
        }
    }
    return slots;
}

sl_status sl_load_moments(const sl_optimizer *optimizer, const char *path, sl_error *error) {
    sl_weights *file;
    SL_TRY(sl_weights_open(&file, path, error));
    int64_t count;
    sl_tensor_slot *slots = moment_slots(optimizer, &count);
    sl_status status = slots ? SL_OK : sl_out_of_memory(error);
    sl_backend *backend = optimizer->model->backend;
    sl_tensor_io_begin(backend);
    for (int64_t i = 0; i < count && status == SL_OK; i++)
        status = sl_tensor_io_load(backend, &slots[i], file, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path);
    status = sl_tensor_io_finish(backend, status, error);
    free(slots);
    sl_weights_close(file);
    return status;
}

sl_status sl_save_moments(const sl_optimizer *optimizer, const char *path, sl_error *error) {
    int64_t count;
    sl_tensor_slot *slots = moment_slots(optimizer, &count);
    sl_status status = slots ? sl_tensor_io_save(optimizer->model->backend, slots, count,
                                                 SL_WRITE_FLOAT32, path, error)
                             : sl_out_of_memory(error);
    free(slots);
    return status;
}
