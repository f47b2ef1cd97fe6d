/* Transcripts. */
#include "tests/fuzz/documents.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fuzz_documents(bytes, size, "transcript");
    return 0;
}
