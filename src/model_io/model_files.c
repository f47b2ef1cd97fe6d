#include "model_io/model_files.h"

#include "base/array.h"
#include "base/file_names.h"
#include "tokenizer/files.h"

static const char role[] = "a file of the model";

static sl_status protect_folder(const sl_outputs *outputs, const char *folder, sl_error *error) {
    static const char *const names[] = {SL_MODEL_CONFIG,    SL_CHECKSUMS, SL_MODEL_WEIGHTS,
                                        SL_PYTORCH_WEIGHTS, SL_ARCHIVE,   SL_CHECKPOINT_OPTIMIZER,
                                        SL_CHECKPOINT_STATE};
    for (int i = 0; i < SL_COUNT(names); i++)
        SL_TRY(sl_outputs_protect(outputs, sl_path_join(folder, names[i]).text, role, error));
    for (int i = 0; sl_tokenizer_file(i); i++)
        SL_TRY(sl_outputs_protect(outputs, sl_path_join(folder, sl_tokenizer_file(i)).text, role,
                                  error));
    return SL_OK;
}

/* `run` may be a run's folder. */
static sl_status protect_run(const sl_outputs *outputs, const char *run, sl_error *error) {
    if (!sl_is_folder(sl_path_join(run, SL_RUN_BEST).text))
        return SL_OK;
    SL_TRY(sl_outputs_protect(outputs, sl_path_join(run, SL_RUN_LOG).text,
                              "the log of the model's run", error));
    SL_TRY(protect_folder(outputs, sl_path_join(run, SL_RUN_BEST).text, error));
    return protect_folder(outputs, sl_path_join(run, SL_RUN_LAST).text, error);
}

sl_status sl_outputs_protect_model(const sl_outputs *outputs, const sl_model_spec *spec,
                                   sl_error *error) {
    const char *given = spec->label.text;
    if (spec->origin == SL_FROM_ARCHIVE || spec->unpacked.folder.text[0]) {
        sl_path archive = sl_is_folder(given) ? sl_path_join(given, SL_ARCHIVE) : spec->label;
        SL_TRY(sl_outputs_protect(outputs, archive.text, "the model", error));
    } else {
        sl_path folder = sl_path_parent(spec->weights.text);
        SL_TRY(protect_folder(outputs, folder.text, error));
        SL_TRY(protect_run(outputs, sl_path_join(folder.text, "..").text, error));
    }
    const char *encoder = spec->encoder_folder.text;
    return *encoder ? protect_folder(outputs, encoder, error) : SL_OK;
}
