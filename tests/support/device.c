#include "tests/support/device.h"

#include <math.h>

#include "base/array.h"
#include "model_io/config_file.h"
#include "model_io/load_weights.h"
#include "runtime/engine_open.h"

static const char *variable_or(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value ? value : fallback;
}

sl_path reference_path(const char *reference, const char *name) {
    return sl_path_format(FIXTURES "reference/%s/%s", reference, name);
}

static void open_spec(rig *r, rig_options options) {
    sl_error error;
    sl_config config;
    sl_path path = reference_path(options.reference, "allennlp_config.json");
    sl_path archive = reference_path(options.reference, "model.tar.gz");
    sl_assignments assignments = {options.settings, 0};
    while (options.settings && options.settings[assignments.count])
        assignments.count++;
    assert_ok(sl_config_load(&config, path.text, NULL, assignments, NULL, &error));
    if (options.deberta) {
        config.encoder.name = sl_path_format("%s", FIXTURES "deberta");
        config.encoder.load_weights = false;
        options.untrained = true;
    }
    sl_path precision = sl_path_format("precision=%s", variable_or("TEST_PRECISION", "fp32"));
    assert_ok(sl_config_assign(&config, precision.text, &error));
    assert_ok(sl_model_spec_open_config(&r->spec, &config, path.text,
                                        options.untrained ? NULL : archive.text, NULL, &error));
    r->spec.architecture.hidden_dropout = options.encoder_dropout;
    r->spec.architecture.attention_dropout = options.encoder_dropout;
}

rig *rig_open(rig_options options) {
    sl_error error;
    rig *r = calloc(1, sizeof *r);
    if (!r)
        fail_with("out of memory");
    open_spec(r, options);
    sl_path documents = reference_path(options.reference, "docs.jsonl");
    assert_ok(sl_dataset_read(&r->data, options.data ? options.data : documents.text,
                              (sl_read_options){0}, true, 0, &r->spec, &error));
    sl_job job = sl_model_spec_job(
        &r->spec, (sl_device_options){.threads = options.threads ? options.threads : 1});
    job.training = true;
    job.list_documents = sl_dataset_plan;
    job.context = &r->data;
    assert_ok(sl_parse_device(variable_or("TEST_DEVICE", "cpu"), &job.devices, &error));
    assert_ok(sl_engine_open(&r->engine, &job, NULL, &error));
    assert_ok(sl_load_weights(r->engine.model, &r->spec, NULL, &error));
    sl_backend_begin(&r->engine.backend);
    sl_optimizer_reset(&r->engine.optimizer);
    assert_ok(sl_backend_finish(&r->engine.backend, &error));
    return r;
}

void rig_close(rig *r) {
    sl_engine_close(&r->engine);
    sl_dataset_free(&r->data);
    sl_model_spec_close(&r->spec);
    free(r);
}

sl_pass rig_pass(const rig *r, int64_t document) {
    return (sl_pass){.model = r->engine.model,
                     .example = &r->data.entries[document].example,
                     .tiling = r->data.entries[document].tiling,
                     .training = true,
                     .seed = 1 + (uint64_t)document,
                     .gradient_scale = (float)r->engine.optimizer.loss_scale};
}

static void reserve_poisoned(rig *r, int64_t bytes) {
    sl_error error;
    sl_backend *backend = &r->engine.backend;
    assert_ok(sl_backend_reserve_step(backend, bytes, &error));
    float *poison = sl_allocate(bytes, 1);
    if (!poison)
        fail_with("out of memory");
    memset(poison, 0xff, (size_t)bytes);
    rig_upload(r, sl_take(backend, SL_FOR_RUNTIME, SL_F32, 1, bytes / 4), poison);
    free(poison);
    sl_give_back(backend, (sl_mark){0});
    backend->step.peak = (sl_mark){0};
}

void rig_run(rig *r, const sl_pass *pass, sl_pass_output *output) {
    sl_error error;
    sl_backend *backend = &r->engine.backend, *counting = &r->engine.planner.counting;
    sl_pass planned = *pass;
    planned.gradients = NULL;
    planned.model = r->engine.planner.model;
    counting->step = sl_arena_unbounded();
    sl_pass_run(&planned, (sl_pass_output[SL_MOST_PACKED]){{0}});
    reserve_poisoned(r, counting->step.peak.bytes);

    sl_backend_begin(backend);
    sl_pass_run(pass, output);
    assert_ok(sl_backend_finish(backend, &error));
    assert_int_equal(backend->step.top.bytes, 0);
    assert_memory_equal(&backend->lasting.peak, &counting->lasting.peak, sizeof(sl_mark));
    if (pass->training || isnan(pass->model->config.prediction.mention_threshold))
        assert_memory_equal(&backend->step.peak, &counting->step.peak, sizeof(sl_mark));
}

double rig_update(rig *r, sl_rates rates) {
    sl_error error;
    reserve_poisoned(r, sl_planner_step_bytes(&r->engine.planner));
    sl_backend_begin(&r->engine.backend);
    double norm = sl_optimizer_step(&r->engine.optimizer, rates).norm;
    assert_ok(sl_backend_finish(&r->engine.backend, &error));
    rig_zero_gradients(r);
    return norm;
}

void rig_zero_gradients(rig *r) {
    sl_error error;
    sl_backend *backend = &r->engine.backend;
    sl_backend_begin(backend);
    backend->ops->zero(backend, r->engine.model->all.gradient);
    assert_ok(sl_backend_finish(backend, &error));
}

float *rig_download(rig *r, sl_tensor tensor) {
    sl_error error;
    sl_backend *backend = &r->engine.backend;
    float *values = sl_allocate(tensor.rows * tensor.columns, sizeof *values);
    if (!values)
        fail_with("out of memory");
    sl_backend_begin(backend);
    backend->ops->download(backend, values, tensor);
    assert_ok(sl_backend_finish(backend, &error));
    return values;
}

void rig_upload(rig *r, sl_tensor tensor, const float *values) {
    sl_error error;
    sl_backend *backend = &r->engine.backend;
    sl_backend_begin(backend);
    backend->ops->upload(backend, tensor, values);
    assert_ok(sl_backend_finish(backend, &error));
}

static int64_t real_rows(const sl_named_parameter *named) {
    return named->parameter.value.rows - named->padding.rows.zeros;
}

int64_t real_count(const sl_named_parameter *named) {
    return real_rows(named) * (named->parameter.value.columns - named->padding.columns.zeros);
}

static int64_t padded_index(const sl_named_parameter *named, int64_t index) {
    int64_t columns = real_count(named) / real_rows(named);
    return sl_axis_place(&named->padding.rows, index / columns) * named->parameter.value.columns +
           sl_axis_place(&named->padding.columns, index % columns);
}

float *rig_download_real(rig *r, const sl_named_parameter *named, sl_tensor tensor) {
    float *padded = rig_download(r, tensor), *real = sl_allocate(real_count(named), sizeof *real);
    if (!real)
        fail_with("out of memory");
    for (int64_t i = 0; i < real_count(named); i++) {
        real[i] = padded[padded_index(named, i)];
        padded[padded_index(named, i)] = 0;
    }
    for (int64_t i = 0; i < tensor.rows * tensor.columns; i++)
        if (padded[i] != 0)
            fail_with("the padding of %s holds %g", named->name, padded[i]);
    free(padded);
    return real;
}

void rig_upload_real(rig *r, const sl_named_parameter *named, sl_tensor tensor,
                     const float *values) {
    float *padded = sl_allocate(tensor.rows * tensor.columns, sizeof *padded);
    if (!padded)
        fail_with("out of memory");
    for (int64_t i = 0; i < real_count(named); i++)
        padded[padded_index(named, i)] = values[i];
    rig_upload(r, tensor, padded);
    free(padded);
}

float largest_magnitude(const float *values, int64_t count) {
    float largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(values[i]));
    return largest;
}

void assert_all_near(const char *what, const float *found, const float *expected, int64_t count,
                     double tolerance) {
    for (int64_t i = 0; i < count; i++)
        if (!(fabs((double)found[i] - expected[i]) <= tolerance))
            fail_with("%s[%lld] is %.9g, not %.9g within %g", what, (long long)i, found[i],
                      expected[i], tolerance);
}

void assert_near(const char *what, double found, double expected, double tolerance) {
    if (!(fabs(found - expected) <= tolerance))
        fail_with("%s is %.9g, not %.9g within %g", what, found, expected, tolerance);
}
