#include "train/setup.h"

#include <malloc.h>

#include "base/array.h"
#include "base/system.h"
#include "distributed/placement.h"
#include "model_io/load_weights.h"
#include "model_io/model_folder.h"
#include "predict/work_plan.h"
#include "runtime/engine_open.h"
#include "runtime/engine_plan.h"
#include "train/mixture.h"
#include "train/rank_checks.h"
#include "train/rank_sharing.h"
#include "train/recovery.h"

/* The other ranks read nothing there until rank 0 has locked the folder and cleared it up. */
static sl_status inspect_folder(sl_training *t, const sl_training_request *request,
                                sl_error *error) {
    if (sl_is_rank_zero(t->ranks))
        SL_TRY(sl_run_folder_inspect(&t->folder, request->folder, request->mode, t->log, error));
    else
        t->folder = sl_run_folder_at(request->folder, request->mode);
    return sl_ranks_broadcast(t->ranks, &t->folder.recovering, sizeof t->folder.recovering, error);
}

/* Takes no lock, so that it can look at a run that is going. */
static sl_status peek_at_folder(sl_training *t, const sl_training_request *request,
                                sl_error *error) {
    if (request->mode != SL_RUN_RECOVER || !request->folder)
        return SL_OK;
    t->folder = sl_run_folder_at(request->folder, request->mode);
    return sl_run_folder_find_checkpoint(&t->folder, t->log, error);
}

static sl_status open_spec(sl_training *t, const sl_training_request *request, sl_error *error) {
    if (!request->words && !request->corpus_count && !t->state.config.training.train_data.text[0])
        return sl_fail_as(SL_ERROR_USAGE, error, "no training data; give --train FILE");
    sl_path bundled =
        sl_path_format("%.*s", (int)strcspn(t->state.config.bundled, "."), t->state.config.bundled);
    if (!request->init && !t->folder.recovering && request->folder && sl_is_bundled(bundled.text))
        sl_note(t->log,
                "This starts from scratch, with only the settings of %s. To fine-tune that "
                "model, add --init %s.",
                bundled.text, bundled.text);
    t->starts_trained = request->init && !t->folder.recovering;
    const char *init = t->folder.recovering ? t->folder.last.text : request->init;
    return sl_model_spec_open_config(&t->spec, &t->state.config, request->config_path, init, t->log,
                                     error);
}

/* The CPU's budget, as far as it is known before the job is planned. */
static int64_t budget_to_read_in(const sl_training *t) {
    int64_t budget = sl_recover_devices(t).budget;
    return budget ? budget : sl_less_margin(sl_available_bytes() + sl_resident_bytes());
}

static void warn_of_unlabelled(const sl_training *t) {
    static const char *const kinds[] = {"type", "number", "form", "head"};
    const int64_t *counts = t->train.label_counts;
    _Static_assert(SL_COUNT(kinds) == SL_COUNT(t->train.label_counts), "one for each column");
    if (counts[0] + counts[1] + counts[2] + counts[3] == 0) {
        sl_warn(
            t->log,
            "the training data has no \"mention_attributes\" to learn from, so the model's types, "
            "heads, numbers and forms are not trained; model.entity_types= drops them");
        return;
    }
    for (int i = 0; i < SL_COUNT(kinds); i++)
        if (counts[i] == 0)
            sl_warn(t->log,
                    "no \"mention_attributes\" in the training data have a \"%s\", so the model is "
                    "not taught "
                    "that one, and gives it at random unless --init has learnt it",
                    kinds[i]);
}

/* `budget` bounds the main memory for that; 0 is no limit. */
static sl_status read_data(sl_training *t, const sl_training_request *request, int64_t budget,
                           sl_error *error) {
    if (request->words)
        return sl_dataset_synthetic(&t->train, request->words, &t->spec.config, error);
    const sl_corpus only = {t->state.config.training.train_data.text, 1};
    const char *dev = t->state.config.training.dev_data.text;
    sl_outputs outputs = sl_outputs_of(NULL, request->folder);
    sl_read_options options = request->reading;
    options.outputs = &outputs;
    options.log = t->log;
    t->train.training = true;
    for (int i = 0; i < sl_max(request->corpus_count, 1); i++)
        SL_TRY(sl_dataset_add(&t->train, request->corpus_count ? request->corpora[i] : only,
                              options, budget, &t->spec, error));
    if (sl_has_attributes(&t->spec.config))
        warn_of_unlabelled(t);
    if (*dev)
        SL_TRY(sl_dataset_read(&t->dev, dev, options, false, budget, &t->spec, error));
    SL_TRY(sl_dataset_balance(&t->dev, t->ranks, error));
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    return SL_OK;
}

/* After recovery, which may bring the precision. A plan alone needs no card. */
static sl_status choose_device(sl_training *t, bool only_planning, sl_error *error) {
    if (t->state.config.precision == SL_PRECISION_INT8 && t->devices.device == SL_DEVICE_AUTO)
        t->devices.device = SL_DEVICE_CPU;
    if (!sl_ranks_is_single(t->ranks))
        SL_TRY(sl_placement_choose_device(t->ranks, &t->devices, only_planning, t->log, error));
    sl_cards cards;
    sl_status found = sl_choose_cards(t->devices, NULL, &cards, error);
    t->on_cpu = found == SL_OK && cards.first == cards.last;
    return only_planning ? SL_OK : found;
}

/* All that comes before the plan. A plan alone reads data of any size. */
static sl_status open_run(sl_training *t, const sl_training_request *request, bool only_planning,
                          const sl_log *log, sl_error *error) {
    *t = (sl_training){.log = log, .alone = sl_ranks_single(), .devices = request->devices};
    t->ranks = request->ranks ? request->ranks : &t->alone;
    SL_TRY(sl_rank_checks_request(t, request, only_planning, error));
    SL_TRY((only_planning ? peek_at_folder : inspect_folder)(t, request, error));
    SL_TRY(sl_recover_state(t, request->config, error));
    SL_TRY(open_spec(t, request, error));
    SL_TRY(choose_device(t, only_planning, error));
    SL_TRY(read_data(t, request, t->on_cpu && !only_planning ? budget_to_read_in(t) : 0, error));
    SL_TRY(sl_rank_checks_data(t, error));
    return sl_recover_check_data(t, error);
}

static sl_status list_documents(void *context, sl_planner *planner, sl_error *error) {
    sl_training *t = context;
    /* Validation goes first, since the main memory that it takes narrows training's room. Each
     * rank's share is packed in its own way, and every rank plans them all to get one answer. */
    sl_batcher batcher = {sl_planning_consumer(planner), .tokenizer = t->spec.tokenizer};
    for (int rank = 0; rank < t->ranks->place.size; rank++)
        SL_TRY(sl_dataset_feed(&t->dev, rank, &batcher, NULL, error));
    return sl_dataset_plan(&t->train, planner, error);
}

typedef sl_status engine_starter(sl_engine *, const sl_job *, const sl_log *, sl_error *);

/* By sl_engine_plan or sl_engine_open. */
static sl_status start_engine(sl_training *t, engine_starter *start, sl_error *error) {
    sl_job job = sl_model_spec_job(&t->spec, sl_recover_devices(t));
    job.training = true;
    job.data_bytes += t->train.bytes + t->dev.bytes + sl_mixture_bytes(&t->train);
    job.document_bytes = sl_max(t->train.document_bytes, t->dev.document_bytes);
    job.list_documents = list_documents;
    job.context = t;
    SL_TRY(sl_rank_sharing_adapt_job(t, &job, error));
    sl_status status = start(&t->engine, &job, t->log, error);
    int sharers = sl_training_sharers(t);
    if (status == SL_ERROR_BUDGET && sharers > 1 && !t->devices.budget)
        sl_error_append(error, "\nThe host's %d ranks split %s; fewer would each have more.",
                        sharers, job.devices.budget ? "the run's recorded budget" : "its memory");
    SL_TRY(status);
    return sl_rank_sharing_compare_budgets(t, error);
}

sl_status sl_training_plan(const sl_training_request *request, sl_plan_viewer viewer,
                           const sl_log *log, sl_error *error) {
    sl_training t;
    sl_status status;
    SL_CHECK(open_run(&t, request, true, log, error));
    SL_CHECK(start_engine(&t, sl_engine_plan, error));
    status = sl_engine_show_plan(&t.engine, sl_is_rank_zero(t.ranks) ? viewer : (sl_plan_viewer){0},
                                 error);
done:
    sl_training_close(&t);
    return status;
}

static void log_plan(const sl_training *t) {
    sl_text table = {0};
    sl_plan_report_text(&t->engine.planner, t->engine.backend.name, &table);
    sl_note(t->log, "%s", sl_text_string(&table));
    sl_text_free(&table);
}

static sl_status load(sl_training *t, sl_error *error) {
    sl_backend *backend = &t->engine.backend;
    SL_TRY(sl_load_weights(t->engine.model, &t->spec, t->log, error));
    sl_model_spec_release_files(&t->spec);
    sl_backend_begin(backend);
    sl_optimizer_reset(&t->engine.optimizer);
    SL_TRY(sl_backend_finish(backend, error));
    SL_TRY(sl_recover_optimizer(t, error));
    SL_TRY(sl_rank_checks_weights(t, error));
    return sl_record_conditions(t, error);
}

sl_status sl_training_prepare(sl_training *t, const sl_training_request *request, const sl_log *log,
                              sl_error *error) {
    SL_TRY(open_run(t, request, false, log, error));
    if (sl_training_is_over(t))
        return SL_OK;
    if (t->folder.recovering && request->init)
        sl_note(log, "The weights are the checkpoint's, so --init is not read.");
    else if (request->init)
        sl_note(log, "Starting from the weights of %s.", request->init);
    SL_TRY(start_engine(t, sl_engine_open, error));
    log_plan(t);
    SL_TRY(load(t, error));
    /* Every rank has loaded by now, so --force may move the files that --init named. */
    return sl_is_rank_zero(t->ranks) ? sl_run_folder_claim(&t->folder, log, error) : SL_OK;
}
