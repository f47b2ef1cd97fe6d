/* copy_weights FROM TO PIECE: copies any file of weights to float32 safetensors, PIECE elements at
 * a time, and prints its peak resident bytes. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/system.h"
#include "store/weights/safetensors.h"
#include "store/weights/weights.h"

static sl_status copy(sl_weights *weights, const char *path, float *values, int64_t piece,
                      sl_error *error) {
    sl_safetensors_writer *writer;
    sl_status status = SL_OK;
    int64_t tensors = sl_weights_count(weights);
    SL_TRY(sl_safetensors_create(&writer, path, sl_weights_at(weights, 0), tensors,
                                 SL_WRITE_FLOAT32, error));
    for (int64_t i = 0; i < tensors; i++) {
        const sl_stored_tensor *tensor = sl_weights_at(weights, i);
        for (int64_t first = 0; first < tensor->count; first += piece) {
            int64_t count = sl_min(piece, tensor->count - first);
            SL_CHECK(sl_weights_read(weights, tensor, first, count, values, error));
            SL_CHECK(sl_safetensors_append(writer, values, count, error));
        }
    }
done:
    return sl_safetensors_finish(writer, status, error);
}

int main(int count, char **arguments) {
    int64_t piece = count == 4 ? strtoll(arguments[3], NULL, 10) : 0;
    if (piece < 1)
        return SL_ERROR_USAGE;
    sl_error error;
    sl_weights *weights = NULL;
    float *values = sl_allocate(piece, sizeof *values);
    sl_status status =
        values ? sl_weights_open(&weights, arguments[1], &error) : sl_out_of_memory(&error);
    if (status == SL_OK)
        status = copy(weights, arguments[2], values, piece, &error);
    if (status == SL_OK)
        printf("%" PRId64 "\n", sl_peak_resident_bytes());
    else
        fprintf(stderr, "%s\n", error.message);
    sl_weights_close(weights);
    free(values);
    return (int)status;
}
