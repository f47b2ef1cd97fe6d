#include "train/setup.h"

#include <inttypes.h>
#include <malloc.h>

#include "base/array.h"
#include "base/file_names.h"
#include "base/random.h"
#include "base/system.h"
#include "config/options.h"
#include "model_io/load_weights.h"
#include "model_io/model_folder.h"
#include "model_io/save_weights.h"
#include "plan/report.h"
#include "store/checkpoint.h"
#include "train/rank_checks.h"

int64_t sl_training_steps_an_epoch(const sl_training *t) {
    return sl_divide_up(t->train.count, t->state.config.training.documents_per_step);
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

/* `budget` bounds the main memory for that; 0 is no limit. */
static sl_status read_data(sl_training *t, const sl_training_request *request, int64_t budget,
                           sl_error *error) {
    const char *train = request->config->training.train_data.text;
    const char *dev = request->config->training.dev_data.text;
    sl_outputs outputs = sl_outputs_of(NULL, request->folder);
    sl_read_options options = {.from = request->from, .outputs = &outputs, .log = t->log};
    SL_TRY(sl_dataset_read(&t->train, train, options, true, budget, &t->spec, error));
    if (*dev)
        SL_TRY(sl_dataset_read(&t->dev, dev, options, false, budget, &t->spec, error));
    SL_TRY(sl_dataset_balance(&t->dev, t->ranks, error));
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    return SL_OK;
}

static sl_status open_spec(sl_training *t, const sl_training_request *request, const char *init,
                           sl_error *error) {
    if (!request->config->training.train_data.text[0])
        return sl_fail_as(SL_ERROR_USAGE, error, "no training data; give --train FILE");
    return sl_model_spec_open_config(&t->spec, request->config, request->config_path, init, t->log,
                                     error);
}

static sl_status list_documents(void *context, sl_planner *planner, sl_error *error) {
    sl_training *t = context;
    /* Validation goes first, since the main memory that it takes narrows training's room. Each
     * rank's share is packed in its own way, and every rank plans them all to get one answer. */
    sl_predictor predictor = {.spec = &t->spec, .planner = planner};
    for (int rank = 0; rank < t->ranks->place.size; rank++)
        SL_TRY(sl_dataset_predict(&t->dev, rank, &predictor, NULL, error));
    return sl_dataset_plan(&t->train, planner, error);
}

/* How many ranks draw on one device's memory and threads. */
static int sharers(const sl_training *t, bool on_cpu) {
    return on_cpu ? t->ranks->place.local_size : 1;
}

/* A recovered run reuses the recorded budget and threads, unless it is given others or the device
 * is of another kind. */
static sl_status make_job(sl_training *t, bool on_cpu, sl_job *job, sl_error *error) {
    *job = (sl_job){.spec = &t->spec,
                    .devices = t->devices,
                    .training = true,
                    .data_bytes = t->train.bytes + t->dev.bytes,
                    .document_bytes = sl_max(t->train.document_bytes, t->dev.document_bytes),
                    .list_documents = list_documents,
                    .context = t};
    bool reuses = t->folder.recovering && t->state.on_cpu == on_cpu;
    bool reuses_threads = reuses && !t->devices.threads && t->state.threads;
    int rank_count = sharers(t, on_cpu);
    if (reuses && !t->devices.budget)
        job->devices.budget = t->state.budget / rank_count;
    if (reuses_threads)
        job->devices.threads = (int)sl_min(sl_max(t->state.threads / rank_count, 1), 1024);
    return sl_ranks_adapt_job(t, job, reuses_threads, error);
}

static void start(sl_training *t, const sl_training_request *request, const sl_log *log) {
    *t = (sl_training){.log = log, .alone = sl_ranks_single(), .devices = request->devices};
    t->ranks = request->ranks ? request->ranks : &t->alone;
}

static sl_status refuse_change(const sl_training *t, sl_error *error) {
    sl_error_prefix(error, "%s cannot be recovered", t->folder.path.text);
    sl_error_append(error, "; undo the change, or start a new run from this one with --init");
    return SL_ERROR;
}

/* The other ranks read nothing there until rank 0 has locked the folder and cleared it up. */
static sl_status inspect_folder(sl_training *t, const sl_training_request *request,
                                sl_error *error) {
    if (sl_is_rank_zero(t->ranks))
        SL_TRY(sl_run_folder_inspect(&t->folder, request->folder, request->mode, t->log, error));
    else
        t->folder = sl_run_folder_at(request->folder, request->mode);
    return sl_ranks_broadcast(t->ranks, &t->folder.recovering, sizeof t->folder.recovering, error);
}

static sl_status read_state(sl_training *t, const sl_config *config, sl_error *error) {
    if (!sl_is_folder(t->folder.last.text))
        return sl_fail(error,
                       "%s is not here, though rank 0 has it; to recover, put the run's folder on "
                       "a file system that the ranks share",
                       t->folder.last.text);
    SL_TRY(sl_run_state_read(t->folder.last.text, &t->state, error));
    if (sl_config_compare(&t->state.config, config, SL_ROLE_RESULT, error) != SL_OK)
        return refuse_change(t, error);
    return SL_OK;
}

static sl_status check_data(const sl_training *t, const sl_config *config, sl_error *error) {
    bool same_training = t->state.train_data == t->train.fingerprint;
    if (same_training && t->state.dev_data == t->dev.fingerprint)
        return SL_OK;
    const char *path =
        same_training ? config->training.dev_data.text : config->training.train_data.text;
    sl_error_set(error, "the %s data (%s) is not what the run began with",
                 same_training ? "validation" : "training", *path ? path : "none");
    return refuse_change(t, error);
}

/* Takes no lock, so that it can look at a run that is going. */
static sl_status peek_at_folder(sl_training *t, const sl_training_request *request,
                                sl_error *error) {
    if (request->mode != SL_RUN_RECOVER || !request->folder)
        return SL_OK;
    t->folder = sl_run_folder_at(request->folder, request->mode);
    SL_TRY(sl_run_folder_find_checkpoint(&t->folder, t->log, error));
    return t->folder.recovering ? read_state(t, request->config, error) : SL_OK;
}

sl_status sl_training_plan(sl_training *t, const sl_training_request *request, const sl_log *log,
                           sl_error *error) {
    start(t, request, log);
    SL_TRY(sl_rank_checks_request(t, request, true, error));
    SL_TRY(peek_at_folder(t, request, error));
    bool recovering = t->folder.recovering;
    SL_TRY(open_spec(t, request, recovering ? t->folder.last.text : request->init, error));
    SL_TRY(read_data(t, request, 0, error));
    if (recovering)
        SL_TRY(check_data(t, request->config, error));
    SL_TRY(sl_rank_checks_data(t, error));
    sl_cards cards;
    bool on_cpu =
        sl_choose_cards(t->devices, NULL, &cards, error) == SL_OK && cards.first == cards.last;
    sl_job job;
    SL_TRY(make_job(t, on_cpu, &job, error));
    SL_TRY(sl_engine_plan(&t->engine, &job, log, error));
    return sl_ranks_report(t, error);
}

/* What rounding depends on in this rank. */
static uint64_t arithmetic_of(const sl_training *t) {
    uint64_t hash = 0;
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

static sl_status open_engine(sl_training *t, bool on_cpu, sl_error *error) {
    sl_job job;
    SL_TRY(make_job(t, on_cpu, &job, error));
    sl_status status = sl_engine_open(&t->engine, &job, t->log, error);
    int rank_count = sharers(t, on_cpu);
    if (status == SL_ERROR_BUDGET && rank_count > 1 && !t->devices.budget)
        sl_error_append(error, "\nThe host's %d ranks split %s; fewer would each have more.",
                        rank_count,
                        job.devices.budget ? "the run's recorded budget" : "its memory");
    SL_TRY(status);
    SL_TRY(sl_ranks_report(t, error));
    sl_text table = {0};
    sl_plan_report_text(&t->engine.planner, t->engine.backend.name, &table);
    sl_note(t->log, "%s", sl_text_string(&table));
    sl_text_free(&table);
    return SL_OK;
}

static sl_status resume(sl_training *t, sl_error *error) {
    sl_optimizer *optimizer = &t->engine.optimizer;
    if (optimizer->moment_count)
        SL_TRY(sl_load_moments(
            optimizer, sl_path_join(t->folder.last.text, SL_CHECKPOINT_OPTIMIZER).text, error));
    optimizer->updates = t->state.updates;
    if (!t->state.on_cpu && t->engine.backend.traits.precision == SL_PRECISION_FP16) {
        optimizer->loss_scale = t->state.loss_scale;
        optimizer->steps_at_scale = t->state.steps_at_scale;
    }
    return SL_OK;
}

static void report_resumption(const sl_training *t, uint64_t arithmetic) {
    const char *cause = NULL;
    if (t->state.arithmetic != arithmetic)
        cause = "another device, thread count, number of ranks or memory settings";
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

static sl_status load(sl_training *t, sl_error *error) {
    sl_backend *backend = &t->engine.backend;
    SL_TRY(sl_load_weights(t->engine.model, &t->spec, t->log, error));
    sl_model_spec_release_files(&t->spec);
    sl_backend_begin(backend);
    sl_optimizer_reset(&t->engine.optimizer);
    SL_TRY(sl_backend_finish(backend, error));
    if (t->folder.recovering)
        SL_TRY(resume(t, error));
    SL_TRY(sl_rank_checks_weights(t, error));
    uint64_t arithmetic;
    SL_TRY(arithmetic_of_ranks(t, &arithmetic, error));
    if (t->folder.recovering)
        report_resumption(t, arithmetic);
    int64_t rank_count = sharers(t, backend->traits.on_host);
    t->state.train_data = t->train.fingerprint;
    t->state.dev_data = t->dev.fingerprint;
    t->state.arithmetic = arithmetic;
    t->state.budget = rank_count * sl_min(t->lowest_budget, INT64_MAX / rank_count);
    t->state.threads = rank_count * backend->traits.threads;
    t->state.on_cpu = backend->traits.on_host;
    return SL_OK;
}

/* The CPU's budget, as far as it is known before the job is planned. */
static int64_t budget_to_read_in(const sl_training *t) {
    if (t->devices.budget)
        return t->devices.budget;
    if (t->folder.recovering && t->state.on_cpu && t->state.budget)
        return t->state.budget / sharers(t, true);
    return sl_less_margin(sl_available_bytes() + sl_resident_bytes());
}

sl_status sl_training_prepare(sl_training *t, const sl_training_request *request, const sl_log *log,
                              sl_error *error) {
    start(t, request, log);
    SL_TRY(sl_rank_checks_request(t, request, false, error));
    SL_TRY(inspect_folder(t, request, error));
    bool recovering = t->folder.recovering;
    if (recovering)
        SL_TRY(read_state(t, request->config, error));
    t->state.config = *request->config;
    SL_TRY(open_spec(t, request, recovering ? t->folder.last.text : request->init, error));
    sl_cards cards;
    SL_TRY(sl_choose_cards(t->devices, NULL, &cards, error));
    bool on_cpu = cards.first == cards.last;
    SL_TRY(read_data(t, request, on_cpu ? budget_to_read_in(t) : 0, error));
    SL_TRY(sl_rank_checks_data(t, error));
    if (recovering)
        SL_TRY(check_data(t, request->config, error));
    if (sl_training_is_over(t))
        return SL_OK;
    if (recovering && request->init)
        sl_note(log, "The weights are the checkpoint's, so --init is not read.");
    SL_TRY(open_engine(t, on_cpu, error));
    SL_TRY(load(t, error));
    /* Every rank has loaded by now, so --force may move the files that --init named. */
    return sl_is_rank_zero(t->ranks) ? sl_run_folder_claim(&t->folder, log, error) : SL_OK;
}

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
    sl_path staging;
    sl_status status = sl_checkpoint_begin(path, &staging, error);
    if (status == SL_OK)
        status = sl_model_folder_write(staging.text, t->engine.model, &t->spec, error);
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

void sl_training_close(sl_training *t) {
    sl_engine_close(&t->engine);
    sl_dataset_free(&t->train);
    sl_dataset_free(&t->dev);
    sl_model_spec_close(&t->spec);
    sl_run_folder_close(&t->folder);
}
