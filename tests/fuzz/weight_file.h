/* Opens bytes as a file of weights and reads both ends of its tensors. */
#ifndef SL_TESTS_FUZZ_WEIGHT_FILE_H
#define SL_TESTS_FUZZ_WEIGHT_FILE_H

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "store/weights/weights.h"

static inline void read_both_ends(sl_weights *weights, const sl_stored_tensor *tensor) {
    sl_error error;
    float values[40];
    int64_t count = sl_min(tensor->count, SL_COUNT(values));
    int64_t starts[] = {0, tensor->count - count};
    /* Once a file is open, only a tensor's type may stand in the way of reading it. */
    for (int i = 0; i < 2; i++)
        if (sl_weights_read(weights, tensor, starts[i], count, values, &error) != SL_OK &&
            !strstr(error.message, "its type is"))
            abort();
    if (sl_weights_find(weights, tensor->name) != tensor)
        abort();
}

static inline void read_as_weights(const uint8_t *bytes, size_t length) {
    int file = memfd_create("weights", MFD_CLOEXEC);
    if (file < 0 || write(file, bytes, length) != (ssize_t)length)
        abort();
    sl_error error;
    sl_weights *weights;
    if (sl_weights_open(&weights, sl_path_format("/proc/self/fd/%d", file).text, &error) == SL_OK)
        for (int64_t i = 0; i < sl_weights_count(weights); i++)
            read_both_ends(weights, sl_weights_at(weights, i));
    sl_weights_close(weights);
    close(file);
}

#endif
