/* AllenNLP's numbers for a reference case, from its stages.safetensors. */
#ifndef SL_TESTS_STAGES_H
#define SL_TESTS_STAGES_H

#include "store/weights/weights.h"
#include "tests/support/device.h"

typedef struct {
    float *values; /* integers too; the caller frees them */
    int64_t count;
} stage;

sl_weights *stages_open(const char *reference);
stage stage_read(sl_weights *stages, int64_t document, const char *name);
stage stage_gradient(sl_weights *stages, int64_t document, const sl_named_parameter *named);

#endif
