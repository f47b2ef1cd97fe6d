#include "train/training.h"

#include "base/array.h"
#include "base/random.h"

int64_t sl_training_steps_an_epoch(const sl_training *t) {
    return sl_divide_up(t->train.epoch_count, t->state.config.training.documents_per_step);
}

uint64_t sl_training_seed(const sl_training *t, sl_seed_purpose purpose, int64_t number) {
    return sl_seed_with(sl_seed_with((uint64_t)t->spec.config.training.seed, purpose),
                        (uint64_t)number);
}

bool sl_training_is_over(const sl_training *t) {
    const sl_run_state *state = &t->state;
    int64_t patience = state->config.training.patience, most = state->config.training.max_steps;
    bool validation_is_due =
        state->step == (state->epochs_done + 1) * sl_training_steps_an_epoch(t);
    return state->epochs_done >= state->config.training.epochs ||
           (patience && state->best_epoch && state->epochs_done - state->best_epoch >= patience) ||
           (most && state->step >= most && !validation_is_due);
}

int sl_training_sharers(const sl_training *t) {
    return t->on_cpu ? t->ranks->place.local_size : 1;
}

void sl_training_close(sl_training *t) {
    sl_engine_close(&t->engine);
    sl_dataset_free(&t->train);
    sl_dataset_free(&t->dev);
    sl_model_spec_close(&t->spec);
    sl_run_folder_close(&t->folder);
}
