#include "train/recovery.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/file_names.h"
#include "base/random.h"
#include "config/options.h"
#include "model_io/save_weights.h"

static sl_status refuse_change(const sl_training *t, sl_error *error) {
    sl_error_prefix(error, "%s cannot be recovered", t->folder.path.text);
    sl_error_append(error, "; undo the change, or start a new run from this one with --init");
    return SL_ERROR;
}

/* That is the user's change, and not a later release's. */
static bool names_another_bundled(const sl_run_state *state, const sl_config *given) {
    return !state->lacks_bundled && given->bundled[0] &&
           strcmp(given->bundled, state->config.bundled) != 0;
}

sl_status sl_recover_state(sl_training *t, const sl_config *given, sl_error *error) {
    t->state.config = *given;
    if (!t->folder.recovering)
        return SL_OK;
    if (!sl_is_folder(t->folder.last.text))
        return sl_fail(error,
                       "%s is not here, though rank 0 has it; to recover, put the run's folder on "
                       "a file system that the ranks share",
                       t->folder.last.text);
    SL_TRY(sl_run_state_read(t->folder.last.text, &t->state, error));
    sl_config config = *given;
    if (names_another_bundled(&t->state, given))
        memset(config.stated, true, sizeof config.stated);
    memcpy(config.bundled, t->state.config.bundled, sizeof config.bundled);
    sl_text changes = {0};
    sl_status status = sl_config_adopt(&config, &t->state.config, SL_ROLE_RESULT, &changes, error);
    if (status == SL_OK && changes.length > 0)
        sl_warn(t->log, "the run keeps the settings that it began with:%s",
                sl_text_string(&changes));
    sl_text_free(&changes);
    t->state.config = config;
    return status == SL_OK ? SL_OK : refuse_change(t, error);
}

sl_status sl_recover_check_data(const sl_training *t, sl_error *error) {
    const sl_config *config = &t->state.config;
    bool same_training = t->state.train_data == t->train.fingerprint;
    if (!t->folder.recovering || (same_training && t->state.dev_data == t->dev.fingerprint))
        return SL_OK;
    const char *path =
        same_training ? config->training.dev_data.text : config->training.train_data.text;
    const char *unnamed = same_training ? "none" : "the corpora, with their order and weights";
    sl_error_set(error, "the %s data (%s) is not what the run began with",
                 same_training ? "validation" : "training", *path ? path : unnamed);
    return refuse_change(t, error);
}

sl_device_options sl_recover_devices(const sl_training *t) {
    sl_device_options devices = t->devices;
    if (!t->folder.recovering || t->state.on_cpu != t->on_cpu)
        return devices;
    int sharers = sl_training_sharers(t);
    if (!devices.budget)
        devices.budget = t->state.budget / sharers;
    if (!devices.threads && t->state.threads)
        devices.threads = (int)sl_min(sl_max(t->state.threads / sharers, 1), SL_MOST_THREADS);
    return devices;
}

sl_status sl_recover_optimizer(sl_training *t, sl_error *error) {
    if (!t->folder.recovering)
        return SL_OK;
    sl_optimizer *optimizer = &t->engine.optimizer;
    if (optimizer->moment_count)
        SL_TRY(sl_load_moments(
            optimizer, sl_path_join(t->folder.last.text, SL_CHECKPOINT_OPTIMIZER).text, error));
    optimizer->updates = t->state.updates;
    if (!t->state.on_cpu && t->engine.model->scales_loss) {
        optimizer->loss_scale = t->state.loss_scale;
        optimizer->steps_at_scale = t->state.steps_at_scale;
    }
    return SL_OK;
}

/* Raise it with any change that makes a training step round otherwise. */
enum { ARITHMETIC_REVISION = 1 };

/* What rounding depends on in this rank. */
static uint64_t arithmetic_of(const sl_training *t) {
    uint64_t hash = ARITHMETIC_REVISION;
    for (const char *c = t->engine.backend.name; *c; c++)
        hash = sl_seed_with(hash, (uint64_t)*c);
    for (int64_t i = 0; i < t->train.count; i++) {
        const sl_entry *entry = &t->train.entries[i];
        const int64_t sizes[] = {entry->tiling.segments_per_batch, entry->tiling.span_tile,
                                 entry->tiling.pair_tile, entry->tiling.kept_segments};
        for (int s = 0; s < SL_COUNT(sizes); s++)
            hash = sl_seed_with(hash, (uint64_t)sizes[s]);
    }
    return hash;
}

static sl_status arithmetic_of_ranks(sl_training *t, uint64_t *hash, sl_error *error) {
    uint64_t mine = arithmetic_of(t);
    const void *gathered;
    SL_TRY(sl_ranks_gather(t->ranks, &mine, sizeof mine, &gathered, error));
    const uint64_t *all = gathered;
    *hash = all[0];
    for (int rank = 1; rank < t->ranks->place.size; rank++)
        *hash = sl_seed_with(*hash, all[rank]);
    if (t->ranks->nccl)
        *hash = sl_seed_with(*hash, 0);
    return SL_OK;
}

static void report_resumption(const sl_training *t, uint64_t arithmetic) {
    const char *cause = NULL;
    if (t->state.arithmetic != arithmetic)
        cause = "another device, precision, thread count, number of ranks, memory settings or "
                "version of spanlink";
    else if (t->ranks->nccl)
        cause = "sums in the order that NCCL chooses";
    if (cause)
        sl_note(t->log,
                "Going on after step %" PRId64 ", with %s, so the run agrees with an unbroken one "
                "only to rounding.",
                t->state.step, cause);
    else
        sl_note(t->log, "Going on after step %" PRId64 ", bit for bit.", t->state.step);
}

sl_status sl_record_conditions(sl_training *t, sl_error *error) {
    uint64_t arithmetic;
    SL_TRY(arithmetic_of_ranks(t, &arithmetic, error));
    if (t->folder.recovering)
        report_resumption(t, arithmetic);
    int64_t sharers = sl_training_sharers(t);
    t->state.train_data = t->train.fingerprint;
    t->state.dev_data = t->dev.fingerprint;
    t->state.arithmetic = arithmetic;
    t->state.budget = sharers * sl_min(t->lowest_budget, INT64_MAX / sharers);
    t->state.threads = sharers * t->engine.backend.traits.threads;
    t->state.on_cpu = t->on_cpu;
    return SL_OK;
}
