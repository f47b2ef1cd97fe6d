/* Bare pickles, and PyTorch files in both formats. */
#include "store/weights/pickle.h"
#include "tests/fuzz/weight_file.h"

static bool allows_any(const char *global) {
    return global != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length > 8 && bytes[8] == '{')
        return 0; /* safetensors has a target of its own */
    read_as_weights(bytes, length);
    FILE *stream = fmemopen((void *)bytes, length, "rb");
    if (!stream)
        return 0;
    sl_error error;
    sl_pickle pickle;
    if (sl_pickle_read(&pickle, stream, 1 << 20, allows_any, &error) == SL_OK && !pickle.root)
        abort();
    sl_pickle_free(&pickle);
    fclose(stream);
    return 0;
}
