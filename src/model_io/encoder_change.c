#include "model_io/encoder_change.h"

#include <inttypes.h>

static sl_status check_meaning(sl_encoder_view trained, sl_encoder_view given, sl_error *error) {
    const sl_architecture *before = trained.architecture, *now = given.architecture;
    if (sl_tokenizer_fingerprint(given.tokenizer) != sl_tokenizer_fingerprint(trained.tokenizer))
        return sl_fail(error, "has another vocabulary");
    if (now->heads != before->heads && now->hidden == before->hidden)
        return sl_fail(error, "has %" PRId64 " attention heads, not %" PRId64, now->heads,
                       before->heads);
    if (sl_first_position(now) != sl_first_position(before))
        return sl_fail(error,
                       "counts positions from %" PRId64 ", not %" PRId64
                       " (model_type and pad_token_id set that)",
                       sl_first_position(now), sl_first_position(before));
    return SL_OK;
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
