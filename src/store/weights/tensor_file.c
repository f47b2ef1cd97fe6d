#include "store/weights/tensor_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_bfloat16(uint16_t bits) {
    return from_bits((uint32_t)bits << 16);
}

static float from_float16(uint16_t bits) {
    uint32_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    if (exponent == 0)
        return (float)fraction * (sign ? -0x1p-24f : 0x1p-24f);
    return from_bits(sign | (exponent == 0x1f ? 0xff : exponent + 127 - 15) << 23 | fraction << 13);
}

#define CONVERTER(name, type, to_float)                                          \
    static void name(const char *bytes, int64_t step, int64_t count, float *out, \
                     int64_t out_step) {                                         \
        for (int64_t i = 0; i < count; i++) {                                    \
            type value;                                                          \
            memcpy(&value, bytes + i * step, sizeof value);                      \
            out[i * out_step] = to_float(value);                                 \
        }                                                                        \
    }

CONVERTER(convert_float32, float, (float))
CONVERTER(convert_float16, uint16_t, from_float16)
CONVERTER(convert_bfloat16, uint16_t, from_bfloat16)
CONVERTER(convert_float64, double, (float))
CONVERTER(convert_int32, int32_t, (float))
CONVERTER(convert_int64, int64_t, (float))

static const sl_stored_type types[] = {
    {"F32", "torch.FloatStorage", 4, convert_float32},
    {"F16", "torch.HalfStorage", 2, convert_float16},
    {"BF16", "torch.BFloat16Storage", 2, convert_bfloat16},
    {"F64", "torch.DoubleStorage", 8, convert_float64},
    {"I32", "torch.IntStorage", 4, convert_int32},
    {"I64", "torch.LongStorage", 8, convert_int64},
    {"I16", "torch.ShortStorage", 2, NULL},
    {"I8", "torch.CharStorage", 1, NULL},
    {"U8", "torch.ByteStorage", 1, NULL},
    {"BOOL", "torch.BoolStorage", 1, NULL},
    {"U16", NULL, 2, NULL},
    {"U32", NULL, 4, NULL},
    {"U64", NULL, 8, NULL},
    {"F8_E4M3", NULL, 1, NULL},
    {"F8_E5M2", NULL, 1, NULL},
};

const sl_stored_type *sl_stored_type_named(const char *name) {
    for (const sl_stored_type *type = types; type < types + SL_COUNT(types); type++)
        if (strcmp(name, type->safetensors_name) == 0 ||
            (type->torch_name && strcmp(name, type->torch_name) == 0))
            return type;
    return NULL;
}

sl_status sl_tensor_file_open(sl_tensor_file *file, const char *path, sl_error *error) {
    *file = (sl_tensor_file){.numbers = json_object()};
    if (!file->numbers)
        return sl_out_of_memory(error);
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return sl_fail(error, "expected a file of weights, not a folder or a pipe");
    file->stream = fopen(path, "rbe");
    if (!file->stream || fstat(fileno(file->stream), &about) != 0)
        return errno == ENOMEM ? sl_out_of_memory(error)
                               : sl_fail(error, "cannot open: %s", strerror(errno));
    file->size = about.st_size;
    return SL_OK;
}

void sl_tensor_file_close(sl_tensor_file *file) {
    if (file->stream)
        fclose(file->stream);
    free(file->tensors);
    json_decref(file->numbers);
    json_decref(file->members);
    *file = (sl_tensor_file){0};
}

static sl_status cut_short(const sl_tensor_file *file, sl_error *error) {
    return sl_fail(error, "the file ends too soon, after %s bytes (copy or download it again)",
                   sl_label_count(file->size).text);
}

sl_status sl_tensor_file_read(const sl_tensor_file *file, int64_t position, void *bytes,
                              int64_t length, sl_error *error) {
    if (position < 0 || length > file->size - position)
        return cut_short(file, error);
    for (int64_t done = 0; done < length;) {
        ssize_t got = pread(fileno(file->stream), (char *)bytes + done, (size_t)(length - done),
                            position + done);
        if (got == 0)
            return sl_fail(error, "the file became shorter while it was being read");
        if (got < 0 && errno != EINTR)
            return sl_fail(error, "cannot read: %s", strerror(errno));
        done += sl_max(got, 0);
    }
    return SL_OK;
}

/* Sets the count, and the bytes from the first element to the end of the last. */
static bool measure(sl_stored_tensor *tensor, int64_t *extent) {
    int64_t last = 0, reach;
    tensor->count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t length = tensor->shape[axis], stride = tensor->strides[axis];
        if (length < 0 || stride < 0 ||
            __builtin_mul_overflow(tensor->count, length, &tensor->count) ||
            __builtin_mul_overflow(sl_max(length - 1, 0), stride, &reach) ||
            __builtin_add_overflow(last, reach, &last))
            return false;
    }
    if (sl_max(last, tensor->count) > INT64_MAX / 16)
        return false;
    *extent = tensor->count ? (last + 1) * tensor->type->size : 0;
    return true;
}

sl_status sl_tensor_file_add(sl_tensor_file *file, sl_stored_tensor *tensor, int64_t room,
                             sl_error *error) {
    int64_t extent;
    if (strlen(tensor->name) > SL_TENSOR_NAME_LIMIT)
        return sl_fail(error, "its name is over the limit of %d bytes", SL_TENSOR_NAME_LIMIT);
    if (file->count == SL_TENSOR_LIMIT)
        return sl_fail(error, "the file is over the limit of %d tensors", SL_TENSOR_LIMIT);
    if (json_object_get(file->numbers, tensor->name))
        return sl_fail(error, "two tensors have this name");
    if (!measure(tensor, &extent))
        return sl_fail(error, "its shape is impossible");
    if (extent > room)
        return sl_fail(error, "its shape needs %" PRId64 " bytes, but it has %" PRId64, extent,
                       room);
    if (tensor->position < 0 || extent > file->size - tensor->position)
        return cut_short(file, error);
    SL_TRY(SL_RESERVE(file->tensors, file->capacity, file->count + 1, error));
    if (json_object_set_new_nocheck(file->numbers, tensor->name, json_integer(file->count)) != 0)
        return sl_out_of_memory(error);
    sl_stored_tensor *kept = &file->tensors[file->count++];
    *kept = *tensor;
    kept->name = json_object_iter_key(json_object_iter_at(file->numbers, tensor->name));
    return SL_OK;
}
