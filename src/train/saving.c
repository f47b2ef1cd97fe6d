#include "train/saving.h"

#include "base/file_names.h"
#include "model_io/model_folder.h"
#include "model_io/save_weights.h"
#include "store/checkpoint.h"

static sl_status write_checkpoint(sl_training *t, const char *folder, sl_error *error) {
    const sl_optimizer *optimizer = &t->engine.optimizer;
    t->state.updates = optimizer->updates;
    t->state.loss_scale = optimizer->loss_scale;
    t->state.steps_at_scale = optimizer->steps_at_scale;
    if (optimizer->moment_count)
        SL_TRY(
            sl_save_moments(optimizer, sl_path_join(folder, SL_CHECKPOINT_OPTIMIZER).text, error));
    return sl_run_state_write(folder, &t->state, error);
}

static sl_status save_folder(sl_training *t, const char *path, bool as_checkpoint,
                             sl_error *error) {
    const char *base = sl_model_spec_names_base(&t->spec) ? t->spec.base.text : NULL;
    sl_path staging;
    sl_status status = sl_checkpoint_begin(path, &staging, error);
    if (status == SL_OK)
        status = sl_model_folder_write(staging.text, t->engine.model, t->spec.tokenizer, base,
                                       t->spec.config.model.compact && !as_checkpoint, error);
    if (status == SL_OK && as_checkpoint)
        status = write_checkpoint(t, staging.text, error);
    status = sl_checkpoint_finish(path, status, error);
    if (status != SL_OK && sl_is_folder(t->folder.last.text))
        sl_error_append(error, "; %s is as it was, and --recover goes on from there",
                        t->folder.last.text);
    return status;
}

sl_status sl_training_save(sl_training *t, bool is_best, sl_error *error) {
    if (!sl_is_rank_zero(t->ranks))
        return SL_OK;
    if (is_best || !t->state.best_epoch)
        SL_TRY(save_folder(t, t->folder.best.text, false, error));
    return save_folder(t, t->folder.last.text, true, error);
}
