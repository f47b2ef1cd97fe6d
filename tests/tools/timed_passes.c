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
#include "model_io/config_file.h"
#include "model_io/load_weights.h"
#include "predict/files.h"
#include "predict/work_plan.h"
#include "runtime/engine_open.h"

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

static sl_status feed(const loaded *model, sl_work_consumer consumer, const char *path,
                      sl_error *error) {
    sl_batcher batcher = {consumer, model->spec.tokenizer, .frees_documents = true};
    return sl_files_feed(&batcher, &path, 1, (sl_read_options){0}, error);
}

static sl_status plan_documents(void *context, sl_planner *planner, sl_error *error) {
    const loaded *model = context;
    return feed(model, sl_planning_consumer(planner), model->planned, error);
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
    sl_predictor predictor = {&t->model->engine, write_clusters, .context = t};
    sl_path written = sl_path_format("%s.clusters", path);
    double started = sl_seconds();
    sl_outputs outputs = sl_outputs_of(written.text, NULL);
    static const char *const no_inputs[] = {NULL};
    SL_TRY(sl_writer_open(&t->writer, (sl_write_options){.format = "jsonl"}, &outputs, no_inputs,
                          NULL, error));
    sl_status status = feed(t->model, sl_running_consumer(&predictor), path, error);
    sl_predictor_close(&predictor);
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

static sl_status encode_work(void *context, sl_work *work, sl_error *error) {
    task *t = context;
    for (const sl_example *example = work->examples; example < work->examples + work->count;
         example++) {
        if (t->segments)
            list_segments(t->segments, example);
        else
            SL_TRY(encode_example(t, example, error));
        t->words += example->words;
        t->pieces += example->piece_count;
    }
    return SL_OK;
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
    sl_work_consumer encoder = {&model->engine.planner, encode_work, .context = &t};
    sl_status status = predicts ? predict(&t, path, error) : feed(model, encoder, path, error);
    /* As `plan` reports them: those of the largest document. */
    int64_t multiply_adds = model->engine.planner.hardest[SL_PREDICT].multiply_adds;
    json_t *line = json_pack(
        "{sfsssIso*so*so*so*}", "seconds", t.seconds, "device", model->engine.backend.name, "words",
        (json_int_t)t.words, "pieces", count_if(!predicts, t.pieces), "mentions",
        count_if(predicts, t.mentions), "multiply_adds",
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
    char request[4096];
    sl_status status;
    SL_CHECK(open_spec(&model.spec, words[1], (sl_assignments){words + 4, count - 4}, error));
    sl_job job = sl_model_spec_job(
        &model.spec,
        (sl_device_options){.device = SL_DEVICE_CPU, .threads = (int)strtol(words[3], NULL, 10)});
    job.list_documents = plan_documents;
    job.context = &model;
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
