/* timed_passes MODEL|CONFIG DOCUMENTS THREADS [KEY=VALUE...]: plans for the documents and loads the
 * model on the CPU, as `predict` does. Then it answers each line of standard input with a line of
 * JSON that has the task's seconds:
 *
 *   predict FILE   from reading the file to writing its clusters
 *   encode FILE    only the encoder, on the segments of each document or window
 *   list FILE      gives those segments' piece ids
 *
 * timed_passes --version prints oneDNN's version. */
#include <dnnl.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/system.h"
#include "data/reader.h"
#include "model/encoders/driver.h"
#include "model_io/load_weights.h"
#include "predict/files.h"

typedef struct {
    sl_model_spec spec;
    sl_engine engine;
    const char *planned;
} loaded;

typedef struct {
    loaded *model;
    sl_writer *writer;
    json_t *segments; /* if they are to be listed */
    double seconds;
    int64_t documents, words, pieces, mentions;
} task;

static sl_status put_in_resolver(void *predictor, sl_document *document, sl_error *error) {
    sl_status status = sl_predictor_put(predictor, *document, error);
    *document = (sl_document){0};
    return status;
}

static sl_status resolve(sl_predictor *predictor, const char *path, sl_error *error) {
    predictor->frees_documents = true;
    sl_status status = sl_read_each(path, (sl_read_options){0}, put_in_resolver, predictor, error);
    sl_error later;
    sl_status flushed = sl_predictor_flush(predictor, status == SL_OK ? error : &later);
    return status == SL_OK ? flushed : status;
}

static sl_status plan_documents(void *context, sl_planner *planner, sl_error *error) {
    loaded *model = context;
    sl_predictor predictor = {.spec = &model->spec, .planner = planner};
    return resolve(&predictor, model->planned, error);
}

static sl_status write_clusters(void *context, sl_document *document, const sl_decoded *prediction,
                                sl_error *error) {
    task *t = context;
    t->documents++;
    t->words += document->word_count;
    for (int32_t span = 0; span < prediction->links.span_count; span++)
        t->mentions += prediction->reported[span];
    return sl_write_prediction(t->writer, document, prediction, error);
}

static sl_status predict(task *t, const char *path, sl_error *error) {
    sl_predictor predictor = {.spec = &t->model->spec,
                              .planner = &t->model->engine.planner,
                              .engine = &t->model->engine,
                              .consume = write_clusters,
                              .context = t};
    sl_path written = sl_path_format("%s.clusters", path);
    double started = sl_seconds();
    sl_outputs outputs = sl_outputs_of(written.text, NULL);
    static const char *const no_inputs[] = {NULL};
    SL_TRY(sl_writer_open(&t->writer, "jsonl", &outputs, no_inputs, NULL, error));
    sl_status status = resolve(&predictor, path, error);
    t->seconds = sl_seconds() - started;
    return sl_writer_finish(t->writer, status, error);
}

static sl_status encode_example(task *t, const sl_example *example, sl_error *error) {
    sl_engine *engine = &t->model->engine;
    sl_pass pass = {.model = engine->model, .example = example};
    SL_TRY(sl_planner_add(&engine->planner, example, SL_PREDICT, 0, &pass.tiling, error));
    if (!engine->planner.fits)
        return sl_fail_as(SL_ERROR_BUDGET, error, "%s does not fit in memory", example->name);
    SL_TRY(
        sl_backend_reserve_step(&engine->backend, sl_planner_step_bytes(&engine->planner), error));
    double started = sl_seconds();
    sl_backend_begin(&engine->backend);
    sl_mark mark = sl_pass_mark(&pass);
    sl_encoding encoding;
    sl_encoder_forward(
        &pass, &encoding,
        sl_zeros(&pass, SL_FOR_ENCODER, example->words, engine->model->architecture.hidden));
    sl_pass_give_back(&pass, mark);
    sl_status status = sl_backend_finish(&engine->backend, error);
    t->seconds += sl_seconds() - started;
    return status;
}

static void list_segments(json_t *segments, const sl_example *example) {
    for (int64_t s = 0; s < example->segment_count; s++) {
        json_t *ids = json_array();
        for (int32_t p = example->segment_starts[s]; p < example->segment_starts[s + 1]; p++)
            json_array_append_new(ids, json_integer(example->pieces[p][SL_PIECE_ID]));
        json_array_append_new(segments, ids);
    }
}

static sl_status encode_windows(void *context, sl_document *document, sl_error *error) {
    task *t = context;
    const sl_model_spec *spec = &t->model->spec;
    int64_t window = spec->config.prediction.window_words;
    int32_t words = document->word_count;
    sl_status status = SL_OK;
    for (int32_t first = 0, last; status == SL_OK && first < words; first = last) {
        last = window && words > window ? sl_part_end(document, first, words, window) : words;
        sl_example example;
        SL_TRY(sl_example_create(&example, document, first, last, spec->tokenizer, &spec->config,
                                 error));
        if (t->segments)
            list_segments(t->segments, &example);
        else
            status = encode_example(t, &example, error);
        t->words += example.words;
        t->pieces += example.piece_count;
        sl_example_free(&example);
    }
    return status;
}

static json_t *count_if(bool wanted, int64_t count) {
    return wanted ? json_integer(count) : NULL;
}

static sl_status answer(loaded *model, char *request, sl_error *error) {
    request[strcspn(request, "\n")] = 0;
    char *path = request;
    const char *name = strsep(&path, " ");
    bool predicts = strcmp(name, "predict") == 0, lists = strcmp(name, "list") == 0;
    if (!path || !(predicts || lists || strcmp(name, "encode") == 0))
        return sl_fail(error, "expected predict FILE, encode FILE or list FILE");
    task t = {.model = model, .segments = lists ? json_array() : NULL};
    sl_status status = predicts
                           ? predict(&t, path, error)
                           : sl_read_each(path, (sl_read_options){0}, encode_windows, &t, error);
    /* As `plan` reports them: those of the largest document. */
    int64_t multiply_adds = model->engine.planner.hardest[SL_PREDICT].multiply_adds;
    json_t *line = json_pack(
        "{sfsIso*so*so*so*}", "seconds", t.seconds, "words", (json_int_t)t.words, "pieces",
        count_if(!predicts, t.pieces), "mentions", count_if(predicts, t.mentions), "multiply_adds",
        count_if(predicts && t.documents == 1, multiply_adds), "segments", t.segments);
    if (status == SL_OK &&
        (json_dumpf(line, stdout, JSON_COMPACT) != 0 || putchar('\n') == EOF || fflush(stdout)))
        status = sl_fail(error, "cannot write to standard output");
    json_decref(line);
    return status;
}

static sl_status open_spec(sl_model_spec *spec, const char *path, sl_assignments assignments,
                           sl_error *error) {
    if (sl_names_model(path))
        return sl_model_spec_open_model(spec, path, assignments, NULL, error);
    sl_config config;
    SL_TRY(sl_config_load(&config, path, NULL, assignments, NULL, error));
    return sl_model_spec_open_config(spec, &config, path, NULL, NULL, error);
}

static sl_status run(int count, const char *const *words, sl_error *error) {
    loaded model = {.planned = words[2]};
    sl_job job = {.spec = &model.spec,
                  .devices = {.device = SL_DEVICE_CPU, .threads = (int)strtol(words[3], NULL, 10)},
                  .list_documents = plan_documents,
                  .context = &model};
    char request[4096];
    sl_status status;
    SL_CHECK(open_spec(&model.spec, words[1], (sl_assignments){words + 4, count - 4}, error));
    SL_CHECK(sl_engine_open(&model.engine, &job, NULL, error));
    SL_CHECK(sl_load_to_predict(&model.engine, &model.spec, NULL, error));
    while (fgets(request, sizeof request, stdin))
        SL_CHECK(answer(&model, request, error));
done:
    sl_engine_close(&model.engine);
    sl_model_spec_close(&model.spec);
    return status;
}

int main(int count, char **words) {
    if (count == 2 && strcmp(words[1], "--version") == 0) {
        const dnnl_version_t *version = dnnl_version();
        printf("oneDNN %d.%d.%d\n", version->major, version->minor, version->patch);
        return SL_OK;
    }
    if (count < 4) {
        fputs("Usage: timed_passes MODEL|CONFIG DOCUMENTS THREADS [KEY=VALUE...]\n", stderr);
        return SL_ERROR_USAGE;
    }
    sl_error error;
    sl_status status = run(count, (const char *const *)words, &error);
    if (status != SL_OK)
        fprintf(stderr, "%s\n", error.message);
    return (int)status;
}
