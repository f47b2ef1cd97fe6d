/* The files that a model spec's weights come from, and checking that they are whole. */
#ifndef SL_MODEL_IO_WEIGHT_SOURCES_H
#define SL_MODEL_IO_WEIGHT_SOURCES_H

#include "model_io/model_spec.h"
#include "store/weights/weights.h"

/* Start from {.model spec = ...}. */
typedef struct {
    const sl_model_spec *spec;
    sl_weights *trained; /* a trained model's file, or NULL */
    sl_weights *base;    /* a published encoder's file, or NULL */
    sl_path base_path;
    bool base_needs_repair; /* after a failure: opening them again will try that */
} sl_weight_sources;

/* Fetches the base encoder if need be. Close them even after a failure. */
sl_status sl_weight_sources_open(sl_weight_sources *sources, const sl_log *log, sl_error *error);

/* What was read from them counts only if this passes. Other threads may read meanwhile. */
sl_status sl_weight_sources_verify(sl_weight_sources *sources, const sl_log *log, sl_error *error);

void sl_weight_sources_close(sl_weight_sources *sources);

#endif
