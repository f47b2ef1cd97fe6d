#include "predict/files.h"

#include <malloc.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "model_io/load_weights.h"
#include "model_io/model_files.h"
#include "predict/kept_work.h"
#include "predict/work_plan.h"
#include "runtime/engine_open.h"
#include "runtime/engine_plan.h"

enum { QUICK_WORDS = 5000 };

static bool is_pipe(const char *path) {
    struct stat about;
    return strcmp(path, "-") == 0 ||
           (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

/* A document from a pipe waits for no other, since its writer may be waiting for the answer. */
static sl_status feed(sl_batcher *batcher, const char *path, sl_read_options options,
                      sl_error *error) {
    sl_reader *reader;
    bool prompt = is_pipe(path);
    batcher->reader_bytes = 0;
    options.room = sl_batcher_room(batcher);
    SL_TRY(sl_reader_open(&reader, path, options, error));
    batcher->reader_bytes = sl_reader_bytes(reader);
    sl_status status = SL_OK;
    for (bool found = true; status == SL_OK && found;) {
        sl_document document;
        sl_reader_limit(reader, sl_batcher_room(batcher));
        status = sl_reader_next(reader, &document, &found, error);
        if (found)
            status = sl_batcher_put(batcher, document, error);
        if (status == SL_OK && prompt)
            status = sl_batcher_flush(batcher, error);
    }
    if (status == SL_OK && batcher->reader_bytes) /* so that the plan has them beside the listing */
        status = sl_batcher_flush(batcher, error);
    sl_reader_close(reader);
    return status;
}

sl_status sl_files_feed(sl_batcher *batcher, const char *const *inputs, int count,
                        sl_read_options options, sl_error *error) {
    sl_status status = SL_OK;
    for (int i = 0; i < count && status == SL_OK; i++)
        status = feed(batcher, inputs[i], options, error);
    return sl_batcher_finish(batcher, status, error);
}

typedef struct {
    const sl_files *files;
    const sl_log *log;
    sl_model_spec spec;
    sl_engine engine;
    int64_t words;  /* -1 if not all are known */
    sl_error fault; /* bad input that the job will come to, or "" */
    sl_kept_work kept;
    bool has_listed;
} file_job;

static sl_status end_listing(file_job *f, sl_planner *planner, sl_error *error) {
    int64_t words = f->files->words;
    if (words)
        SL_TRY(sl_plan_synthetic(&words, planner, error));
    sl_kept_work_settle(&f->kept);
    f->has_listed = true;
#ifdef __GLIBC__
    if (f->kept.incomplete)
        malloc_trim(0);
#endif
    return SL_OK;
}

/* For a plan alone, which must tell what any document needs, however large. */
static sl_status list_all(void *context, sl_planner *planner, sl_error *error) {
    file_job *f = context;
    sl_batcher batcher = {sl_keeping_consumer(&f->kept, planner), f->spec.tokenizer,
                          .frees_documents = true};
    SL_TRY(
        sl_files_feed(&batcher, f->files->inputs, f->files->input_count, f->files->reading, error));
    return end_listing(f, planner, error);
}

static void note_message(void *flag, sl_log_level level, const char *text) {
    (void)level, (void)text;
    *(bool *)flag = true;
}

/* Work is kept only if it is all that reading the files gives. Warnings and bad input have their
 * turn among the documents, in a second reading. */
static sl_status read_ahead(file_job *f, sl_planner *planner, sl_error *error) {
    const sl_files *files = f->files;
    sl_batcher batcher = {sl_keeping_consumer(&f->kept, planner), f->spec.tokenizer, f->log,
                          .frees_documents = true, .bounded = true};
    bool complete = true, warns = false;
    sl_read_options options = files->reading;
    options.log = &(sl_log){note_message, .context = &warns};
    sl_skips uncounted = {0};
    options.skips = options.skips ? &uncounted : NULL;
    sl_status status = SL_OK;
    for (int i = 0; i < files->input_count && status == SL_OK; i++) {
        bool known = !is_pipe(files->inputs[i]);
        complete &= known;
        status = known ? feed(&batcher, files->inputs[i], options, error)
                       : sl_batcher_flush(&batcher, error);
    }
    status = sl_batcher_finish(&batcher, status, error);
    if (status != SL_OK || !complete || warns)
        sl_kept_work_drop(&f->kept);
    f->words = complete ? batcher.words : -1;
    /* Predictions before bad input are worth having, so that error waits for its turn. */
    bool has_earlier = !complete || sl_plan_report_subject(planner);
    if (status != SL_ERROR || !has_earlier || options.need_labels)
        return status;
    f->fault = *error;
    return SL_OK;
}

/* For a job that will run. It is planned anew for each card that it tries. */
static sl_status list_ahead(void *context, sl_planner *planner, sl_error *error) {
    file_job *f = context;
    if (f->has_listed && !f->kept.incomplete) {
        SL_TRY(sl_kept_work_plan(&f->kept, planner, error));
    } else {
        f->kept = (sl_kept_work){0};
        f->has_listed = false;
        SL_TRY(read_ahead(f, planner, error));
    }
    return end_listing(f, planner, error);
}

/* Gives the job all but its `list_documents`. */
static sl_status open_model(file_job *f, sl_job *job, sl_error *error) {
    SL_TRY(
        sl_model_spec_open_model(&f->spec, f->files->model, f->files->assignments, f->log, error));
    *job = sl_model_spec_job(&f->spec, f->files->devices);
    job->context = f;
    return sl_outputs_protect_model(f->files->reading.outputs, &f->spec, error);
}

static void close_job(file_job *f) {
    sl_kept_work_drop(&f->kept);
    sl_engine_close(&f->engine);
    sl_model_spec_close(&f->spec);
}

sl_status sl_files_plan(const sl_files *files, sl_plan_viewer viewer, const sl_log *log,
                        sl_error *error) {
    file_job f = {.files = files, .log = log};
    sl_job job;
    sl_status status;
    SL_CHECK(open_model(&f, &job, error));
    job.list_documents = list_all;
    SL_CHECK(sl_engine_plan(&f.engine, &job, log, error));
    status = sl_engine_show_plan(&f.engine, viewer, error);
done:
    close_job(&f);
    return status;
}

/* Nothing that came before a pipe waits for it, or holds memory that its documents could have. */
static sl_status make_way_for_pipe(sl_batcher *batcher, sl_engine *engine, sl_error *error) {
    SL_TRY(sl_batcher_flush(batcher, error));
    if (!engine->backend.traits.on_host)
        return SL_OK;
    engine->overshoot.earlier_plan =
        sl_max(engine->overshoot.earlier_plan, sl_planner_peak(&engine->planner).bytes);
    sl_planner_forget_extras(&engine->planner);
    return sl_engine_follow_plan(engine, error);
}

static sl_status read_and_run(file_job *f, sl_work_consumer consumer, sl_error *error) {
    const sl_files *files = f->files;
    sl_batcher batcher = {consumer, f->spec.tokenizer, f->log, .frees_documents = true,
                          .bounded = true};
    sl_status status = SL_OK;
    for (int i = 0; i < files->input_count && status == SL_OK; i++) {
        if (is_pipe(files->inputs[i]))
            status = make_way_for_pipe(&batcher, &f->engine, error);
        if (status == SL_OK)
            status = feed(&batcher, files->inputs[i], files->reading, error);
    }
    return sl_batcher_finish(&batcher, status, error);
}

static sl_status predict(file_job *f, sl_predictor *predictor, sl_error *error) {
    sl_work_consumer consumer = sl_running_consumer(predictor);
    predictor->progress = (sl_progress){.task = "predicting", .unit = "words", .total = f->words};
    sl_log_progress(f->log, predictor->progress);
    sl_status status = f->kept.incomplete ? read_and_run(f, consumer, error)
                                          : sl_kept_work_feed(&f->kept, consumer, error);
    sl_predictor_close(predictor);
    predictor->progress.total = predictor->progress.done;
    sl_log_progress(f->log, predictor->progress);
    sl_overshoot_check(&f->engine.overshoot, f->log);
    return status;
}

sl_status sl_files_predict(const sl_files *files, sl_receiver *receive, void *context,
                           const sl_log *log, sl_error *error) {
    file_job f = {.files = files, .log = log};
    sl_job job;
    sl_status status;
    SL_CHECK(open_model(&f, &job, error));
    job.list_documents = list_ahead;
    SL_CHECK(sl_engine_open(&f.engine, &job, log, error));
    if (f.fault.message[0] && f.words > QUICK_WORDS)
        sl_warn(log, "the job will end early, at %s", f.fault.message);
    SL_CHECK(sl_load_to_predict(&f.engine, &f.spec, log, error));
    status = predict(&f, &(sl_predictor){&f.engine, receive, context, .log = log}, error);
done:
    close_job(&f);
    return status;
}

sl_status sl_write_prediction(void *writer, sl_document *document, const sl_decoded *prediction,
                              sl_error *error) {
    sl_clusters_free(&document->clusters);
    sl_attribute_list_free(&document->attributes);
    document->labelled = document->has_confidences = true;
    document->partly_labelled = false;
    SL_TRY(sl_decode_clusters(prediction, &document->clusters, error));
    SL_TRY(sl_decode_attributes(prediction, &document->clusters, &document->attributes, error));
    return sl_writer_put(writer, document, &prediction->links, error);
}
