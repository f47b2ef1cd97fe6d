/* A file is the header's length in 8 bytes, a JSON header, and the tensors' bytes. */
#include "store/weights/safetensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "base/json.h"

/* -1 unless the value is a whole number. */
static int64_t size_at(const json_t *array, size_t index) {
    const json_t *value = json_array_get(array, index);
    return json_is_integer(value) ? json_integer_value(value) : -1;
}

static sl_status index_tensor(sl_tensor_file *file, const char *name, const json_t *entry,
                              int64_t data_position, sl_error *error) {
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    int64_t begin = size_at(offsets, 0), end = size_at(offsets, 1);
    if (!type || !json_is_array(shape) || begin < 0 || end < begin || end > INT64_MAX / 2)
        return sl_fail(error, "expected a dtype, a shape and two rising data_offsets");
    if (json_array_size(shape) > SL_STORED_RANK_LIMIT)
        return sl_fail(error, "it is over the limit of %d dimensions", SL_STORED_RANK_LIMIT);
    sl_stored_tensor tensor = {.name = name,
                               .rank = (int)json_array_size(shape),
                               .type = sl_stored_type_named(type),
                               .position = data_position + begin};
    if (!tensor.type)
        return sl_fail(error, "unknown dtype \"%.40s\"", type);
    int64_t stride = 1;
    for (int axis = tensor.rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = size_at(shape, (size_t)axis);
        tensor.strides[axis] = stride;
        if (__builtin_mul_overflow(stride, tensor.shape[axis], &stride))
            return sl_fail(error, "its shape is impossible");
    }
    SL_TRY(sl_tensor_file_add(file, &tensor, end - begin, error));
    if (tensor.count * tensor.type->size != end - begin)
        return sl_fail(error, "its shape needs %" PRId64 " bytes, but it has %" PRId64,
                       tensor.count * tensor.type->size, end - begin);
    return SL_OK;
}

static sl_status read_header(const sl_tensor_file *file, int64_t length, json_t **header,
                             sl_error *error) {
    char *bytes = sl_allocate(length, 1);
    if (!bytes)
        return sl_out_of_memory(error);
    sl_status status = sl_tensor_file_read(file, 8, bytes, length, error);
    if (status == SL_OK) {
        json_error_t cause;
        status = sl_json_parse(bytes, length, JSON_REJECT_DUPLICATES, header, &cause, error);
        if (status == SL_OK && !*header)
            status = sl_fail(error, "the safetensors header is not valid JSON: %s", cause.text);
    }
    free(bytes);
    return status;
}

sl_status sl_safetensors_index(sl_tensor_file *file, sl_error *error) {
    uint64_t length;
    SL_TRY(sl_tensor_file_read(file, 0, &length, sizeof length, error));
    if (length > SL_TENSOR_INDEX_LIMIT)
        return sl_fail(error, "the safetensors header claims %" PRIu64 " bytes; the limit is %s",
                       length, sl_label_bytes(SL_TENSOR_INDEX_LIMIT).text);
    json_t *header = NULL, *entry;
    SL_TRY(read_header(file, (int64_t)length, &header, error));
    sl_status status = SL_OK;
    const char *name;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, "__metadata__") != 0)
            status = index_tensor(file, name, entry, 8 + (int64_t)length, error);
        if (status != SL_OK) {
            sl_error_prefix(error, "tensor \"%.200s\"", name);
            break;
        }
    }
    json_decref(header);
    return status;
}

struct sl_safetensors_writer {
    sl_output output;
    int64_t expected, written; /* values */
    sl_written_type type;
};

/* Adds the tensor to the header, and its values to those expected. */
static sl_status describe(json_t *header, const sl_stored_tensor *tensor,
                          sl_safetensors_writer *writer, sl_error *error) {
    const int64_t size = writer->type == SL_WRITE_FLOAT32 ? 4 : 2;
    if (json_object_get(header, tensor->name))
        return sl_fail(error, "two tensors are named \"%s\"", tensor->name);
    json_t *shape = json_array();
    json_int_t begin = writer->expected * size;
    int64_t count = 1;
    bool failed = false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        failed |= json_array_append_new(shape, json_integer(tensor->shape[axis])) != 0;
        count *= tensor->shape[axis];
    }
    writer->expected += count;
    json_int_t end = writer->expected * size;
    json_t *entry = json_pack("{ss so s[II]}", "dtype", size == 4 ? "F32" : "BF16", "shape", shape,
                              "data_offsets", begin, end);
    failed |= json_object_set_new(header, tensor->name, entry) != 0;
    return failed ? sl_out_of_memory(error) : SL_OK;
}

static sl_status write_header(sl_safetensors_writer *writer, const sl_stored_tensor *tensors,
                              int64_t count, sl_error *error) {
    sl_status status = SL_OK;
    char *text = NULL;
    json_t *header = json_pack("{s{ss}}", "__metadata__", "format", "pt");
    for (int64_t i = 0; i < count; i++)
        SL_CHECK(describe(header, &tensors[i], writer, error));
    text = json_dumps(header, JSON_COMPACT);
    SL_CHECK(text ? SL_OK : sl_out_of_memory(error));
    int64_t length = (int64_t)strlen(text), padded = sl_round_up(length, 8);
    SL_CHECK(sl_output_write(&writer->output, &padded, sizeof padded, error));
    SL_CHECK(sl_output_write(&writer->output, text, length, error));
    SL_CHECK(sl_output_write(&writer->output, "        ", padded - length, error));
done:
    free(text);
    json_decref(header);
    return status;
}

sl_status sl_safetensors_create(sl_safetensors_writer **writer, const char *path,
                                const sl_stored_tensor *tensors, int64_t count,
                                sl_written_type type, sl_error *error) {
    *writer = sl_allocate(1, sizeof **writer);
    if (!*writer)
        return sl_out_of_memory(error);
    (*writer)->type = type;
    sl_status status = sl_output_open(&(*writer)->output, path, error);
    if (status == SL_OK)
        status = write_header(*writer, tensors, count, error);
    if (status != SL_OK) {
        sl_safetensors_finish(*writer, status, error);
        *writer = NULL;
    }
    return status;
}

static sl_status wrong_count(const sl_safetensors_writer *writer, int64_t given, sl_error *error) {
    return sl_fail(error, "%s: its tensors hold %" PRId64 " values, but %" PRId64 " were given",
                   writer->output.path.text, writer->expected, given);
}

/* To the nearest, and ties to even. What is not finite stays so. */
static sl_status write_bfloat16(sl_output *output, const float *values, int64_t count,
                                sl_error *error) {
    uint16_t rounded[4096];
    for (int64_t first = 0; first < count; first += SL_COUNT(rounded)) {
        int64_t part = sl_min(SL_COUNT(rounded), count - first);
        for (int64_t i = 0; i < part; i++) {
            uint32_t bits;
            memcpy(&bits, &values[first + i], sizeof bits);
            bits += isfinite(values[first + i]) ? 0x7fff + (bits >> 16 & 1) : 0;
            rounded[i] = (uint16_t)(bits >> 16);
        }
        SL_TRY(sl_output_write(output, rounded, 2 * part, error));
    }
    return SL_OK;
}

sl_status sl_safetensors_append(sl_safetensors_writer *writer, const float *values, int64_t count,
                                sl_error *error) {
    if (count < 0 || count > writer->expected - writer->written)
        return wrong_count(writer, writer->written + count, error);
    SL_TRY(writer->type == SL_WRITE_FLOAT32
               ? sl_output_write(&writer->output, values, 4 * count, error)
               : write_bfloat16(&writer->output, values, count, error));
    writer->written += count;
    return SL_OK;
}

sl_status sl_safetensors_finish(sl_safetensors_writer *writer, sl_status outcome, sl_error *error) {
    if (!writer)
        return outcome;
    if (outcome == SL_OK)
        outcome = writer->written == writer->expected ? sl_output_commit(&writer->output, error)
                                                      : wrong_count(writer, writer->written, error);
    sl_output_discard(&writer->output);
    free(writer);
    return outcome;
}
