#include "predict/files.h"

#include <string.h>
#include <sys/stat.h>

#include "model_io/load_weights.h"
#include "model_io/model_files.h"

enum { QUICK_WORDS = 5000 };

static bool is_pipe(const char *path) {
    struct stat about;
    return strcmp(path, "-") == 0 ||
           (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

/* A document from a pipe waits for no other, since its writer may be waiting for the answer. */
static sl_status feed(sl_predictor *predictor, const char *path, sl_read_options options,
                      sl_error *error) {
    sl_reader *reader;
    bool prompt = is_pipe(path);
    predictor->reader_bytes = 0;
    options.room = sl_predictor_room(predictor);
    SL_TRY(sl_reader_open(&reader, path, options, error));
    predictor->reader_bytes = sl_reader_bytes(reader);
    sl_status status = SL_OK;
    for (bool found = true; status == SL_OK && found;) {
        sl_document document;
        sl_reader_limit(reader, sl_predictor_room(predictor));
        status = sl_reader_next(reader, &document, &found, error);
        if (found)
            status = sl_predictor_put(predictor, document, error);
        if (status == SL_OK && prompt)
            status = sl_predictor_flush(predictor, error);
    }
    if (status == SL_OK &&
        predictor->reader_bytes) /* so that the plan has them beside the listing */
        status = sl_predictor_flush(predictor, error);
    sl_reader_close(reader);
    return status;
}

/* The documents that were read before a failure still get their turn. */
static sl_status end_feeding(sl_predictor *predictor, sl_status outcome, sl_error *error) {
    sl_error later;
    sl_status flushed = sl_predictor_flush(predictor, outcome == SL_OK ? error : &later);
    return outcome == SL_OK ? flushed : outcome;
}

typedef struct {
    const sl_files *files;
    const sl_log *log;
    bool only_planning;
    int64_t words;  /* -1 if not all are known */
    sl_error fault; /* bad input that the job will come to, or "" */
} survey;

static sl_status list_documents(void *context, sl_planner *planner, sl_error *error) {
    survey *s = context;
    const sl_files *files = s->files;
    sl_predictor predictor = {.spec = files->spec,
                              .planner = planner,
                              .frees_documents = true,
                              .log = s->log,
                              .bounded = !s->only_planning};
    sl_read_options options = files->reading;
    options.log = s->only_planning ? options.log : NULL;
    sl_status status = SL_OK;
    bool complete = true;
    for (int i = 0; i < files->input_count && status == SL_OK; i++) {
        if (is_pipe(files->inputs[i]) && !s->only_planning)
            complete = false;
        else
            status = feed(&predictor, files->inputs[i], options, error);
    }
    status = end_feeding(&predictor, status, error);
    s->words = complete ? predictor.progress.done : -1;
    /* Predictions before bad input are worth having, so that error waits for its turn. */
    bool has_earlier = !complete || planner->hardest[SL_PREDICT].shape.name ||
                       planner->hardest[SL_PREDICT_WINDOW].shape.name;
    if (status == SL_ERROR && has_earlier && !s->only_planning && !options.need_labels) {
        s->fault = *error;
        status = SL_OK;
    }
    int64_t words = files->words;
    return status == SL_OK && words ? sl_predictor_plan_synthetic(&words, planner, error) : status;
}

static sl_job job_of(survey *s) {
    return (sl_job){.spec = s->files->spec,
                    .devices = s->files->devices,
                    .list_documents = list_documents,
                    .context = s};
}

sl_status sl_files_plan(const sl_files *files, sl_engine *engine, const sl_log *log,
                        sl_error *error) {
    survey s = {.files = files, .only_planning = true};
    sl_job job = job_of(&s);
    *engine = (sl_engine){0};
    SL_TRY(sl_outputs_protect_model(files->reading.outputs, files->spec, error));
    return sl_engine_plan(engine, &job, log, error);
}

sl_status sl_files_predict(const sl_files *files, sl_consumer *consume, void *context,
                           const sl_log *log, sl_error *error) {
    sl_status status;
    survey s = {.files = files, .log = log};
    sl_job job = job_of(&s);
    sl_engine engine;
    SL_TRY(sl_outputs_protect_model(files->reading.outputs, files->spec, error));
    SL_CHECK(sl_engine_open(&engine, &job, log, error));
    if (s.fault.message[0] && s.words > QUICK_WORDS)
        sl_warn(log, "the job will end early, at %s", s.fault.message);
    SL_CHECK(sl_load_to_predict(&engine, files->spec, log, error));
    sl_predictor predictor = {
        .spec = files->spec,
        .planner = &engine.planner,
        .engine = &engine,
        .consume = consume,
        .context = context,
        .frees_documents = true,
        .bounded = true,
        .log = log,
        .progress = {.task = "predicting", .unit = "words", .total = s.words}};
    sl_log_progress(log, predictor.progress);
    for (int i = 0; i < files->input_count && status == SL_OK; i++)
        status = feed(&predictor, files->inputs[i], files->reading, error);
    status = end_feeding(&predictor, status, error);
    predictor.progress.total = predictor.progress.done;
    sl_log_progress(log, predictor.progress);
    sl_overshoot_check(&engine.overshoot, log);
done:
    sl_engine_close(&engine);
    return status;
}

sl_status sl_write_prediction(void *writer, sl_document *document, const sl_decoded *prediction,
                              sl_error *error) {
    sl_clusters_free(&document->clusters);
    document->labelled = true;
    SL_TRY(sl_decode_clusters(prediction, &document->clusters, error));
    return sl_writer_put(writer, document, &prediction->links, error);
}
