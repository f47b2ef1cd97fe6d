#include "model_io/weight_sources.h"

#include "base/file_names.h"
#include "model_io/model_folder.h"
#include "store/hub/hub.h"

static sl_status open_trained(sl_weight_sources *s, sl_error *error) {
    const sl_model_spec *spec = s->spec;
    sl_path name = spec->origin == SL_FROM_ARCHIVE
                       ? sl_path_format("%s, in " SL_ARCHIVE_WEIGHTS, spec->label.text)
                       : spec->weights;
    return sl_weights_open_as(&s->trained, spec->weights.text, name.text, error);
}

static sl_status verify_trained(const sl_weight_sources *s, const sl_log *log, sl_error *error) {
    const sl_model_spec *spec = s->spec;
    if (spec->origin == SL_FROM_FOLDER)
        SL_TRY(sl_model_file_verify(spec->weights.text, SL_LIST_REQUIRED, log, error));
    return s->trained ? sl_weights_verify(s->trained, log, error) : SL_OK;
}

static sl_status verify_base(sl_weight_sources *s, const sl_log *log, sl_error *error) {
    if (s->base_path.text[0])
        SL_TRY(sl_encoder_verify_file(s->base_path.text, log, &s->base_needs_repair, error));
    return s->base ? sl_weights_verify(s->base, log, error) : SL_OK;
}

sl_status sl_weight_sources_verify(sl_weight_sources *s, const sl_log *log, sl_error *error) {
    SL_TRY(verify_trained(s, log, error));
    return verify_base(s, log, error);
}

/* Damage is the likeliest reason why a file does not open, and the most useful to hear. */
static sl_status explain_failure(sl_weight_sources *s, const sl_log *log, sl_error *error) {
    sl_error cause = *error;
    SL_TRY(sl_weight_sources_verify(s, log, error));
    *error = cause;
    return SL_ERROR;
}

static const char *base_of(const sl_model_spec *spec) {
    const sl_config *config = &spec->config;
    bool is_new = spec->origin == SL_FROM_ENCODER && config->encoder.load_weights;
    return is_new && !spec->base.text[0] ? config->encoder.name.text : spec->base.text;
}

sl_status sl_weight_sources_open(sl_weight_sources *s, const sl_log *log, sl_error *error) {
    const sl_model_spec *spec = s->spec;
    const char *base = base_of(spec), *beside = spec->beside.text;
    bool repair = s->base_needs_repair;
    *s = (sl_weight_sources){.spec = spec};
    if (spec->origin != SL_FROM_ENCODER && open_trained(s, error) != SL_OK)
        return explain_failure(s, log, error);
    if (!*base)
        return SL_OK;
    sl_encoder_files files;
    SL_TRY(repair ? sl_encoder_locate(base, beside, true, log, &files, error)
                  : sl_encoder_locate_unverified(base, beside, log, &files, error));
    s->base_path = files.weights;
    if (sl_weights_open(&s->base, files.weights.text, error) != SL_OK)
        return explain_failure(s, log, error);
    return SL_OK;
}

void sl_weight_sources_close(sl_weight_sources *s) {
    sl_weights_close(s->trained);
    sl_weights_close(s->base);
    s->trained = s->base = NULL;
}
