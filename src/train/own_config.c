#include "train/own_config.h"

#include <string.h>

#include "base/file_names.h"
#include "model_io/config_file.h"
#include "model_io/model_spec.h"
#include "train/run_state.h"

sl_path sl_model_as_config(const char *name) {
    sl_path folder = sl_path_parent(name);
    if (strcmp(basename(name), SL_MODEL_CONFIG) == 0 &&
        sl_is_file(sl_path_join(folder.text, SL_CHECKSUMS).text))
        return folder;
    return sl_path_format("%s", !sl_is_bundled_config(name) && sl_names_model(name) ? name : "");
}

/* Of a run or of its last/; "" if there is none. */
static sl_path find_checkpoint(const char *model) {
    const sl_path folders[] = {sl_path_format("%s", model), sl_path_join(model, SL_RUN_LAST)};
    for (int i = 0; i < 2; i++)
        if (sl_is_file(sl_path_join(folders[i].text, SL_CHECKPOINT_STATE).text))
            return folders[i];
    return (sl_path){""};
}

static sl_status read_run(sl_config *config, const char *checkpoint, sl_error *error) {
    sl_run_state state;
    SL_TRY(sl_run_state_read(checkpoint, &state, error));
    *config = state.config;
    config->training.max_steps = 0;
    config->bundled[0] = '\0';
    return SL_OK;
}

static sl_status read_model(sl_config *config, const char *model, const sl_log *log,
                            sl_error *error) {
    sl_model_spec spec;
    sl_status status = sl_model_spec_open_model(&spec, model, (sl_assignments){0}, log, error);
    *config = spec.config;
    sl_model_spec_close(&spec);
    if (config->encoder.lora_rank) /* the default is for a whole encoder, and too low for these */
        config->training.encoder_learning_rate = config->training.learning_rate;
    if (status == SL_OK)
        sl_note(log, "%s has no training settings, so those are the defaults; --set changes them.",
                model);
    return status;
}

sl_status sl_config_of_model(sl_config *config, const char *model, const char *train,
                             const char *overrides, sl_assignments assignments, const sl_log *log,
                             sl_error *error) {
    sl_path checkpoint = find_checkpoint(model);
    SL_TRY(checkpoint.text[0] ? read_run(config, checkpoint.text, error)
                              : read_model(config, model, log, error));
    if (train && strcmp(train, config->training.train_data.text) != 0)
        config->training.dev_data.text[0] = '\0'; /* a run's own goes with its own training data */
    SL_TRY(sl_config_state_overrides(config, overrides, error));
    SL_TRY(sl_assign_all(config, assignments, error));
    return sl_config_check(config, error);
}
