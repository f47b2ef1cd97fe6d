/* optimizer_steps CONFIG FOLDER STEPS KEY=VALUE...: trains on TEST_DEVICE, or the CPU, for so many
 * steps, one document each. It leaves weights-0 in FOLDER, and for each step N gradients-N, as the
 * optimizer got them, and weights-N. It prints each step's two rates and gradient norm. */
#include <stdlib.h>

#include "base/array.h"
#include "model_io/config_file.h"
#include "model_io/save_weights.h"
#include "model_io/tensor_io.h"
#include "train/setup.h"

static sl_status save_gradients(const sl_model *model, const char *path, sl_error *error) {
    sl_tensor_slot *slots = sl_allocate(model->named_count, sizeof *slots);
    if (!slots)
        return sl_out_of_memory(error);
    int64_t count = 0;
    for (int64_t i = 0; i < model->named_count; i++) {
        const sl_named_parameter *named = &model->named[i];
        if (named->parameter.gradient.data)
            slots[count++] = sl_parameter_slot("", named->name, named, named->parameter.gradient);
    }
    sl_status status =
        sl_tensor_io_save(model->backend, slots, count, SL_WRITE_FLOAT32, path, error);
    free(slots);
    return status;
}

static sl_status take_step(sl_training *training, const char *folder, int step, int steps,
                           sl_error *error) {
    sl_engine *engine = &training->engine;
    const sl_entry *entry = &training->train.entries[(step - 1) % training->train.count];
    sl_backend_begin(&engine->backend);
    engine->backend.ops->zero(&engine->backend, engine->model->all.gradient);
    sl_pass_run(&(sl_pass){.model = engine->model,
                           .example = &entry->example,
                           .tiling = entry->tiling,
                           .training = true,
                           .seed = (uint64_t)step,
                           .gradient_scale = 1},
                &(sl_pass_output){0});
    SL_TRY(sl_backend_finish(&engine->backend, error));
    sl_path gradients = sl_path_format("%s/gradients-%d", folder, step);
    SL_TRY(save_gradients(engine->model, gradients.text, error));

    sl_rates rates = sl_scheduled_rates(&engine->model->config, step, steps);
    sl_backend_begin(&engine->backend);
    double norm = sl_optimizer_step(&engine->optimizer, rates).norm;
    SL_TRY(sl_backend_finish(&engine->backend, error));
    printf("%.17g %.17g %.17g\n", rates.learning_rate, rates.encoder_learning_rate, norm);
    sl_path weights = sl_path_format("%s/weights-%d", folder, step);
    return sl_save_weights(engine->model, true, false, weights.text, error);
}

static sl_status run(const char *path, const char *folder, int steps, sl_assignments assignments,
                     sl_error *error) {
    sl_config config;
    SL_TRY(sl_config_load(&config, path, NULL, assignments, NULL, error));
    sl_training_request request = {.config = &config,
                                   .config_path = path,
                                   .folder = folder,
                                   .mode = SL_RUN_NEW,
                                   .devices.device = SL_DEVICE_CPU};
    if (getenv("TEST_DEVICE"))
        SL_TRY(sl_parse_device(getenv("TEST_DEVICE"), &request.devices, error));
    sl_training training;
    sl_status status;
    SL_CHECK(sl_training_prepare(&training, &request, NULL, error));
    SL_CHECK(sl_save_weights(training.engine.model, true, false,
                             sl_path_join(folder, "weights-0").text, error));
    for (int step = 1; step <= steps; step++)
        SL_CHECK(take_step(&training, folder, step, steps, error));
done:
    sl_training_close(&training);
    return status;
}

int main(int count, char **words) {
    if (count < 4) {
        fputs("Usage: optimizer_steps CONFIG FOLDER STEPS KEY=VALUE...\n", stderr);
        return SL_ERROR_USAGE;
    }
    sl_error error;
    sl_assignments assignments = {(const char *const *)words + 4, count - 4};
    sl_status status =
        run(words[1], words[2], (int)strtol(words[3], NULL, 10), assignments, &error);
    if (status != SL_OK)
        fprintf(stderr, "%s\n", error.message);
    return (int)status;
}
