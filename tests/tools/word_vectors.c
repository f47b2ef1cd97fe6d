/* word_vectors ENCODER DOCUMENTS [KEY=VALUE...]: loads the encoder as training does, and writes
 * each document's word vectors to standard output as raw float32. */
#include <stdlib.h>

#include "base/array.h"
#include "model_io/load_weights.h"
#include "runtime/engine.h"
#include "runtime/engine_open.h"
#include "train/dataset.h"

static sl_status write_vectors(sl_engine *engine, const sl_entry *entry, sl_error *error) {
    int64_t count = entry->example.words * engine->model->architecture.hidden;
    sl_pass_output output;
    sl_status status;
    SL_CHECK(sl_pass_output_create(&output, &entry->example, 1, &engine->model->config, error));
    if (!(output.word_vectors = sl_allocate(count, sizeof(float))))
        SL_CHECK(sl_out_of_memory(error));
    sl_pass pass = {.model = engine->model, .example = &entry->example, .tiling = entry->tiling};
    sl_backend_begin(&engine->backend);
    sl_pass_run(&pass, &output);
    SL_CHECK(sl_backend_finish(&engine->backend, error));
    if (fwrite(output.word_vectors, sizeof(float), (size_t)count, stdout) != (size_t)count)
        status = sl_fail(error, "cannot write to standard output");
done:
    sl_pass_output_free(&output);
    return status;
}

static sl_status plan_documents(void *context, sl_planner *planner, sl_error *error) {
    sl_dataset *dataset = context;
    for (sl_entry *e = dataset->entries; e < dataset->entries + dataset->count; e++)
        SL_TRY(sl_planner_add(planner, &e->example, SL_PREDICT, 0, &e->tiling, error));
    return SL_OK;
}

static sl_status run(const char *encoder, const char *documents, sl_assignments assignments,
                     sl_error *error) {
    sl_config config;
    sl_config_defaults(&config);
    config.encoder.name = sl_path_format("%s", encoder);
    config.model.projection = config.model.hidden_size = 8; /* the head is not looked at */
    SL_TRY(sl_assign_all(&config, assignments, error));
    sl_model_spec spec;
    sl_dataset dataset = {0};
    sl_engine engine = {0};
    sl_status status;
    SL_CHECK(sl_model_spec_open_config(&spec, &config, documents, NULL, NULL, error));
    SL_CHECK(sl_dataset_read(&dataset, documents, (sl_read_options){0}, true, 0, &spec, error));
    sl_job job = sl_model_spec_job(&spec, (sl_device_options){.device = SL_DEVICE_CPU});
    job.list_documents = plan_documents;
    job.context = &dataset;
    SL_CHECK(sl_engine_open(&engine, &job, NULL, error));
    SL_CHECK(sl_load_weights(engine.model, &spec, NULL, error));
    for (int64_t i = 0; i < dataset.count; i++)
        SL_CHECK(write_vectors(&engine, &dataset.entries[i], error));
done:
    sl_engine_close(&engine);
    sl_dataset_free(&dataset);
    sl_model_spec_close(&spec);
    return status;
}

int main(int count, char **words) {
    if (count < 3) {
        fputs("Usage: word_vectors ENCODER DOCUMENTS [KEY=VALUE...]\n", stderr);
        return SL_ERROR_USAGE;
    }
    sl_error error;
    sl_assignments assignments = {(const char *const *)words + 3, count - 3};
    sl_status status = run(words[1], words[2], assignments, &error);
    if (status != SL_OK)
        fprintf(stderr, "%s\n", error.message);
    return (int)status;
}
