/* What a checkpoint records beside the weights and the moments, as state.json. The order of the
 * documents and the dropout masks follow from the seed and the step, so they need no record. */
#ifndef SL_TRAIN_RUN_STATE_H
#define SL_TRAIN_RUN_STATE_H

#include "config/config.h"

typedef struct {
    sl_config config;   /* as the user gave it */
    bool lacks_bundled; /* release 1.0.0 did not record config.bundled, and passes over it */
    /* Fingerprints; `arithmetic` is of each rank's device and every document's tiling. */
    uint64_t train_data, dev_data, arithmetic;
    /* The lowest budget of any rank, and rank 0's threads; on the CPU, times its host's ranks. */
    int64_t budget, threads;
    bool on_cpu;

    int64_t step, epochs_done;
    int64_t best_epoch; /* 0 before any validation */
    double best_f1;
    double start_f1;   /* of the model from --init, or 0. Release 1.0.0 passes over it. */
    double epoch_loss; /* summed over the steps of the epoch at hand */
    int64_t updates, steps_at_scale;
    double loss_scale;
} sl_run_state;

sl_status sl_run_state_read(const char *folder, sl_run_state *state, sl_error *error);
sl_status sl_run_state_write(const char *folder, const sl_run_state *state, sl_error *error);

#endif
