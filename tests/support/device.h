/* A model on the device that TEST_DEVICE names (cpu by default), in TEST_PRECISION (fp32). */
#ifndef SL_TESTS_DEVICE_H
#define SL_TESTS_DEVICE_H

#include "runtime/engine.h"
#include "tests/support/testing.h"
#include "train/dataset.h"

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *reference;       /* "coarse_to_fine" or "distance" */
    const char *const *settings; /* KEY=VALUE up to a NULL, or NULL */
    const char *data;            /* NULL for the case's documents */
    bool untrained;              /* a new head on the case's encoder, instead of its weights */
    bool deberta;                /* a new head on a random DeBERTa of the same size */
    double encoder_dropout;
    int threads;
} rig_options;

typedef struct {
    sl_model_spec spec;
    sl_dataset data;
    sl_engine engine;
} rig;

/* Ready to train, with zero gradients. */
rig *rig_open(rig_options options);
void rig_close(rig *r);

sl_path reference_path(const char *reference, const char *name);

/* A training pass over a document, with the tiling that was planned for it. */
sl_pass rig_pass(const rig *r, int64_t document);

/* Runs a pass in an arena that is full of NaNs and exactly as large as the counting back end says,
 * and asserts that it uses all of it. */
void rig_run(rig *r, const sl_pass *pass, sl_pass_output *output);

/* Updates the weights, zeroes the gradient, and returns the norm that it had. */
double rig_update(rig *r, sl_rates rates);

void rig_zero_gradients(rig *r);
float *rig_download(rig *r, sl_tensor tensor); /* the caller frees it */
void rig_upload(rig *r, sl_tensor tensor, const float *values);

/* The same for a tensor that is laid out like the parameter, with values as a file has them. The
 * download fails unless all the padding is zero. */
int64_t real_count(const sl_named_parameter *named);
float *rig_download_real(rig *r, const sl_named_parameter *named, sl_tensor tensor);
void rig_upload_real(rig *r, const sl_named_parameter *named, sl_tensor tensor,
                     const float *values);

float largest_magnitude(const float *values, int64_t count);

/* Fails, naming `what`, unless every value is within the tolerance. NaN never is. */
void assert_all_near(const char *what, const float *found, const float *expected, int64_t count,
                     double tolerance);
void assert_near(const char *what, double found, double expected, double tolerance);

#endif
