/* A training run. setup.h prepares one, and loop.h takes its steps.
 * With several ranks, each makes the same calls, and sl_ranks_finish afterwards. */
#ifndef SL_TRAIN_TRAINING_H
#define SL_TRAIN_TRAINING_H

#include "runtime/engine.h"
#include "train/dataset.h"
#include "train/run_folder.h"
#include "train/run_state.h"

typedef struct {
    const sl_config *config; /* with the data's paths */
    const char *config_path;
    const sl_corpus *corpora; /* if there are any, in place of training.train_data */
    int corpus_count;
    const char *init;        /* a model to start from, or NULL */
    sl_read_options reading; /* the user's choices */
    const char *folder;
    sl_run_mode mode;
    int64_t words; /* to plan for one document of so many, in place of the data */
    sl_device_options devices;
    sl_ranks *ranks; /* NULL for one process */
} sl_training_request;

typedef struct {
    const sl_log *log;
    sl_ranks *ranks, alone;
    sl_device_options devices; /* with this rank's device */
    bool on_cpu;
    bool starts_trained; /* from --init, and not from a checkpoint */
    sl_model_spec spec;
    sl_dataset train, dev;
    sl_engine engine;
    sl_run_folder folder;
    sl_run_state state;
    int64_t lowest_budget; /* of any rank */
    int stopped_by;        /* the highest `*stop` of any rank */
} sl_training;

int64_t sl_training_steps_an_epoch(const sl_training *training);

typedef enum { SL_SEED_OF_ORDER = 1, SL_SEED_OF_DROPOUT, SL_SEED_OF_ROUND } sl_seed_purpose;

/* For the epoch or the step with this number. */
uint64_t sl_training_seed(const sl_training *training, sl_seed_purpose purpose, int64_t number);

/* Whether the epochs, the patience or training.max_steps have run out. */
bool sl_training_is_over(const sl_training *training);

/* How many ranks draw on this rank's device, for its memory and its threads. */
int sl_training_sharers(const sl_training *training);

void sl_training_close(sl_training *training);

#endif
