#include "run/stream.h"

#include <string.h>
#include <sys/stat.h>

#include "run/loading.h"

enum { QUICK_WORDS = 5000 };

static bool is_pipe(const char *path) {
    struct stat about;
    return strcmp(path, "-") == 0 ||
           (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

/* A GPU's budget does not bound main memory. */
static int64_t reading_room(const sl_resolver *resolver) {
    const sl_planning *terms = &resolver->planner->terms;
    int64_t held = resolver->engine
                       ? sl_planner_peak(resolver->planner).bytes - terms->document_bytes
                       : terms->process_bytes;
    return terms->traits.on_host ? sl_reading_room(terms->budget, held) : 0;
}

/* A document from a pipe waits for no other, since its writer may be waiting for the answer. */
static sl_status feed(sl_resolver *resolver, const char *path, sl_read_options options,
                      bool bounded, sl_error *error) {
    sl_reader *reader;
    bool prompt = is_pipe(path);
    sl_status status = sl_reader_open(&reader, path, options, error);
    for (bool found = true; status == SL_OK && found;) {
        sl_document document;
        sl_reader_limit(reader, bounded ? reading_room(resolver) : 0);
        status = sl_reader_next(reader, &document, &found, error);
        if (found)
            status = sl_resolver_put(resolver, document, error);
        if (status == SL_OK && prompt)
            status = sl_resolver_flush(resolver, error);
    }
    sl_reader_close(reader);
    return status;
}

/* The documents that were read before a failure still get their turn. */
static sl_status end_feeding(sl_resolver *resolver, sl_status outcome, sl_error *error) {
    sl_error later;
    sl_status flushed = sl_resolver_flush(resolver, outcome == SL_OK ? error : &later);
    return outcome == SL_OK ? flushed : outcome;
}

typedef struct {
    const sl_stream *stream;
    const sl_log *log;
    bool only_planning;
    int64_t words;  /* -1 if not all are known */
    sl_error fault; /* bad input that the job will come to, or "" */
} survey;

static sl_status list_documents(void *context, sl_planner *planner, sl_error *error) {
    survey *s = context;
    const sl_stream *stream = s->stream;
    sl_resolver resolver = {
        .blueprint = stream->blueprint, .planner = planner, .frees_documents = true, .log = s->log};
    sl_read_options options = stream->reading;
    options.log = s->only_planning ? options.log : NULL;
    sl_status status = SL_OK;
    bool complete = true;
    for (int i = 0; i < stream->input_count && status == SL_OK; i++) {
        if (is_pipe(stream->inputs[i]) && !s->only_planning)
            complete = false;
        else
            status = feed(&resolver, stream->inputs[i], options, !s->only_planning, error);
    }
    status = end_feeding(&resolver, status, error);
    s->words = complete ? resolver.progress.done : -1;
    /* Predictions before bad input are worth having, so that error waits for its turn. */
    bool has_earlier = !complete || planner->hardest[SL_PREDICT].shape.name ||
                       planner->hardest[SL_PREDICT_WINDOW].shape.name;
    if (s->only_planning || options.need_labels || !has_earlier || status != SL_ERROR)
        return status;
    s->fault = *error;
    return SL_OK;
}

static sl_job job_of(survey *s) {
    return (sl_job){.blueprint = s->stream->blueprint,
                    .resources = s->stream->resources,
                    .list_documents = list_documents,
                    .context = s};
}

sl_status sl_stream_plan(const sl_stream *stream, sl_engine *engine, const sl_log *log,
                         sl_error *error) {
    survey s = {.stream = stream, .only_planning = true};
    sl_job job = job_of(&s);
    return sl_engine_plan(engine, &job, log, error);
}

sl_status sl_stream_run(const sl_stream *stream, sl_consumer *consume, void *context,
                        const sl_log *log, sl_error *error) {
    sl_status status;
    survey s = {.stream = stream, .log = log};
    sl_job job = job_of(&s);
    sl_engine engine;
    SL_CHECK(sl_engine_open(&engine, &job, log, error));
    if (s.fault.message[0] && s.words > QUICK_WORDS)
        sl_warn(log, "the job will end early, at %s", s.fault.message);
    SL_CHECK(sl_load_to_predict(&engine, stream->blueprint, log, error));
    sl_resolver resolver = {.blueprint = stream->blueprint,
                            .planner = &engine.planner,
                            .engine = &engine,
                            .consume = consume,
                            .context = context,
                            .frees_documents = true,
                            .log = log,
                            .progress = {.task = "predicting", .unit = "words", .total = s.words}};
    sl_log_progress(log, resolver.progress);
    for (int i = 0; i < stream->input_count && status == SL_OK; i++)
        status = feed(&resolver, stream->inputs[i], stream->reading, true, error);
    status = end_feeding(&resolver, status, error);
    resolver.progress.total = resolver.progress.done;
    sl_log_progress(log, resolver.progress);
done:
    sl_engine_close(&engine);
    return status;
}

sl_status sl_write_prediction(void *writer, sl_document *document, const sl_prediction *prediction,
                              sl_error *error) {
    sl_clusters_free(&document->clusters);
    document->labelled = true;
    SL_TRY(sl_prediction_clusters(prediction, &document->clusters, error));
    return sl_writer_put(writer, document, &prediction->links, error);
}
