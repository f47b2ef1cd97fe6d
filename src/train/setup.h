/* A training run. setup.c prepares and saves it; loop.c takes its steps.
 * With several ranks, each makes the same calls, and sl_ranks_finish afterwards. */
#ifndef SL_TRAIN_SETUP_H
#define SL_TRAIN_SETUP_H

#include <signal.h>

#include "runtime/engine.h"
#include "train/dataset.h"
#include "train/run_folder.h"
#include "train/run_state.h"

typedef struct {
    const sl_config *config; /* with the data's paths */
    const char *config_path;
    const char *init; /* a model to start from, or NULL */
    const char *from; /* the data's form, or NULL */
    const char *folder;
    sl_run_mode mode;
    sl_device_options devices;
    sl_ranks *ranks; /* NULL for one process */
} sl_training_request;

typedef struct {
    const sl_log *log;
    sl_ranks *ranks, alone;
    sl_device_options devices; /* with this rank's device */
    sl_model_spec spec;
    sl_dataset train, dev;
    sl_engine engine;
    sl_run_folder folder;
    sl_run_state state;
    int64_t lowest_budget; /* of any rank */
    int stopped_by;        /* the highest `*stop` of any rank */
} sl_training;

/* A training must stay where it is, and be closed even after a failure. */

/* Reads the data and plans, as sl_engine_plan does. With SL_RUN_RECOVER it checks them against
 * the checkpoint, and plans as the recovered run would. It changes no folder. */
sl_status sl_training_plan(sl_training *training, const sl_training_request *request,
                           const sl_log *log, sl_error *error);

/* Does all that can be refused: reads the data, plans, takes the memory, loads the weights or the
 * checkpoint, and claims the folder. For a run with nothing left to do it takes no memory. */
sl_status sl_training_prepare(sl_training *training, const sl_training_request *request,
                              const sl_log *log, sl_error *error);

/* Trains to the end. Once `*stop` is set on any rank, it finishes the step at hand, saves and
 * returns. */
sl_status sl_training_run(sl_training *training, const volatile sig_atomic_t *stop,
                          sl_error *error);

void sl_training_close(sl_training *training);

int64_t sl_training_steps_an_epoch(const sl_training *training);

/* Whether the epochs, the patience or training.max_steps have run out. */
bool sl_training_is_over(const sl_training *training);

/* Writes last/, and first best/ if this model is the best or none has been validated. Only
 * rank 0 does.  */
sl_status sl_training_save(sl_training *training, bool is_best, sl_error *error);

#endif
