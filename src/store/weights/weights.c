#include "store/weights/weights.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "store/weights/safetensors.h"
#include "store/weights/tensor_file.h"
#include "store/weights/torch.h"
#include "store/weights/zip.h"

struct sl_weights {
    sl_path path;
    sl_tensor_file file;
};

static sl_status read_index(sl_tensor_file *file, sl_error *error) {
    char start[32] = {0};
    SL_TRY(sl_tensor_file_read(file, 0, start, sl_min(file->size, sizeof start - 1), error));
    if (start[8] == '{')
        return sl_safetensors_index(file, error);
    if (sl_starts_with(start, "PK\3\4"))
        return sl_torch_index_zip(file, error);
    if (sl_starts_with(start, "\x80"))
        return sl_torch_index_older(file, error);
    if (sl_starts_with(start, "version https://git-lfs"))
        return sl_fail(error, "this is a Git LFS pointer, not the weights (run git lfs pull)");
    if (file->size == 0)
        return sl_fail(error, "the file is empty (copy or download it again)");
    return sl_fail(error, "not a safetensors or PyTorch file");
}

sl_status sl_weights_open(sl_weights **weights, const char *path, sl_error *error) {
    return sl_weights_open_as(weights, path, path, error);
}

sl_status sl_weights_open_as(sl_weights **weights, const char *path, const char *name,
                             sl_error *error) {
    *weights = NULL;
    sl_weights *opened = sl_allocate(1, sizeof *opened);
    if (!opened)
        return sl_out_of_memory(error);
    opened->path = sl_path_format("%s", name);
    if (sl_tensor_file_open(&opened->file, path, error) != SL_OK ||
        read_index(&opened->file, error) != SL_OK) {
        sl_error_prefix(error, "%s", name);
        sl_weights_close(opened);
        return SL_ERROR;
    }
    *weights = opened;
    return SL_OK;
}

void sl_weights_close(sl_weights *weights) {
    if (weights)
        sl_tensor_file_close(&weights->file);
    free(weights);
}

sl_status sl_weights_verify(const sl_weights *weights, const sl_log *log, sl_error *error) {
    const sl_tensor_file *file = &weights->file;
    sl_status status = file->members ? sl_zip_verify(file, file->members, log, error) : SL_OK;
    if (status == SL_ERROR)
        sl_error_prefix(error, "%s", weights->path.text);
    return status;
}

const char *sl_weights_path(const sl_weights *weights) {
    return weights->path.text;
}

int64_t sl_weights_count(const sl_weights *weights) {
    return weights->file.count;
}

const sl_stored_tensor *sl_weights_at(const sl_weights *weights, int64_t index) {
    return index >= 0 && index < weights->file.count ? &weights->file.tensors[index] : NULL;
}

const sl_stored_tensor *sl_weights_find(const sl_weights *weights, const char *name) {
    const json_t *number = json_object_get(weights->file.numbers, name);
    return number ? sl_weights_at(weights, json_integer_value(number)) : NULL;
}

static const sl_stored_tensor *find_prefixed(const sl_weights *weights, const char *prefix,
                                             const char *name) {
    static const struct {
        const char *ending, *stored;
    } endings[] = {
        {"", ""}, {"LayerNorm.weight", "LayerNorm.gamma"}, {"LayerNorm.bias", "LayerNorm.beta"}};
    const sl_stored_tensor *found = NULL;
    for (int64_t e = 0; e < SL_COUNT(endings) && !found; e++) {
        if (!sl_ends_with(name, endings[e].ending))
            continue;
        char stored[SL_TENSOR_NAME_LIMIT + 2]; /* a name cut to fit matches none */
        snprintf(stored, sizeof stored, "%s%.*s%s", prefix,
                 (int)(strlen(name) - strlen(endings[e].ending)), name, endings[e].stored);
        found = sl_weights_find(weights, stored);
    }
    return found;
}

const sl_stored_tensor *sl_weights_find_encoder(const sl_weights *weights,
                                                const char *const *prefixes, const char *name) {
    const sl_stored_tensor *found = find_prefixed(weights, "", name);
    for (; !found && *prefixes; prefixes++)
        found = find_prefixed(weights, *prefixes, name);
    return found;
}

/* The elements that lie nearest each other in the file: `length` of them, `stride` apart there
 * and `step` apart in row-major order. */
typedef struct {
    int64_t length, stride, step;
} run_shape;

static run_shape densest_run(const sl_stored_tensor *tensor) {
    run_shape best = {.length = 1, .stride = 1, .step = 1};
    bool contiguous = true;
    int64_t step = 1;
    for (int axis = tensor->rank - 1; axis >= 0; step *= tensor->shape[axis--]) {
        if (tensor->shape[axis] == 1)
            continue;
        contiguous = contiguous && tensor->strides[axis] == step;
        if (best.length == 1 || tensor->strides[axis] < best.stride)
            best = (run_shape){tensor->shape[axis], tensor->strides[axis], step};
    }
    return contiguous ? (run_shape){.length = tensor->count, .stride = 1, .step = 1} : best;
}

static int64_t position_of(const sl_stored_tensor *tensor, int64_t element) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; element /= tensor->shape[axis--])
        offset += element % tensor->shape[axis] * tensor->strides[axis];
    return tensor->position + offset * tensor->type->size;
}

static sl_status read_run(sl_weights *weights, const sl_stored_tensor *tensor, int64_t first,
                          run_shape run, float *out, sl_error *error) {
    int64_t size = tensor->type->size, gap = run.stride * size;
    int64_t position = position_of(tensor, first);
    if (run.stride == 1 && run.step == 1 && strcmp(tensor->type->safetensors_name, "F32") == 0)
        return sl_tensor_file_read(&weights->file, position, out, run.length * size, error);
    char block[1 << 16];
    int64_t fitting = gap ? ((int64_t)sizeof block - size) / gap + 1 : run.length;
    for (int64_t done = 0; done < run.length; done += fitting) {
        int64_t count = sl_min(fitting, run.length - done);
        SL_TRY(sl_tensor_file_read(&weights->file, position + done * gap, block,
                                   (count - 1) * gap + size, error));
        tensor->type->convert(block, gap, count, out + done * run.step, run.step);
    }
    return SL_OK;
}

/* Reads along the densest axis and scatters into `out`, so that a transposed matrix costs a read
 * for each column, not one for each element. */
static sl_status read_elements(sl_weights *weights, const sl_stored_tensor *tensor, int64_t first,
                               int64_t count, float *out, sl_error *error) {
    if (!tensor->type->convert)
        return sl_fail(error, "its type is %s; expected float32, float16 or bfloat16",
                       tensor->type->safetensors_name);
    if (first < 0 || count < 0 || count > tensor->count - first)
        return sl_fail(error, "cannot read %" PRId64 " elements from %" PRId64 " of %" PRId64,
                       count, first, tensor->count);
    if (count == 0)
        return SL_OK;
    run_shape whole = densest_run(tensor);
    for (int64_t element = first, end = first + count; element < end;) {
        int64_t along = element / whole.step % whole.length;
        if (along > 0 && element - first >= whole.step) { /* earlier runs covered this plane */
            element = sl_round_up(element, whole.step * whole.length);
            continue;
        }
        run_shape run = whole;
        run.length = sl_min(whole.length - along, sl_divide_up(end - element, whole.step));
        SL_TRY(read_run(weights, tensor, element, run, out + (element - first), error));
        element++;
    }
    return SL_OK;
}

sl_status sl_weights_read(sl_weights *weights, const sl_stored_tensor *tensor, int64_t first,
                          int64_t count, float *out, sl_error *error) {
    __atomic_store_n(&weights->file.tensors[tensor - weights->file.tensors].was_read, true,
                     __ATOMIC_RELAXED);
    sl_status status = read_elements(weights, tensor, first, count, out, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s: tensor \"%s\"", weights->path.text, tensor->name);
    return status;
}
