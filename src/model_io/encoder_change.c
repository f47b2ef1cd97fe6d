#include "model_io/encoder_change.h"

#include <inttypes.h>

static sl_status check_meaning(sl_encoder_view trained, sl_encoder_view given, sl_error *error) {
    if (sl_tokenizer_fingerprint(given.tokenizer) != sl_tokenizer_fingerprint(trained.tokenizer))
        return sl_fail(error, "has another vocabulary");
    return sl_architecture_compare(trained.architecture, given.architecture, error);
}

sl_status sl_encoder_change_check(const char *model, sl_encoder_view trained, sl_encoder_view given,
                                  const sl_log *log, sl_error *error) {
    sl_error cause;
    if (check_meaning(trained, given, &cause) != SL_OK)
        return sl_fail(error, "%s was trained on %s, and %s %s; set encoder.name=%s", model,
                       trained.name, given.name, cause.message, trained.name);
    if (given.architecture->epsilon != trained.architecture->epsilon)
        sl_warn(log, "%s was trained with layer_norm_eps %g, but %s has %g, which is used", model,
                trained.architecture->epsilon, given.name, given.architecture->epsilon);
    const char *key = sl_tokenizer_difference(given.tokenizer, trained.tokenizer);
    if (key)
        sl_warn(log, "%s was trained with another %s than the tokenizer of %s has, which is used",
                model, key, given.name);
    return SL_OK;
}

sl_status sl_encoder_change_layers(const char *model, const sl_config *trained, sl_config *config,
                                   const sl_log *log, sl_error *error) {
    int64_t stored = trained->encoder.layers;
    if (stored && config->encoder.layers > stored)
        return sl_fail(error,
                       "encoder.layers is %" PRId64
                       ", but %s was trained with encoder.layers=%" PRId64
                       "; set it to at most that, or train without --init",
                       config->encoder.layers, model, stored);
    if (stored && !config->encoder.layers) {
        config->encoder.layers = stored;
        sl_note(log, "%s was trained with encoder.layers=%" PRId64 ", and this run keeps that.",
                model, stored);
    }
    return SL_OK;
}
