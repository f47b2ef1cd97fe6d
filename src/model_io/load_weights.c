#include "model_io/load_weights.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"
#include "model_io/tensor_io.h"
#include "model_io/unused_weights.h"
#include "model_io/weight_sources.h"

#define ENCODER_PREFIX "encoder."

typedef struct {
    const sl_model *model;
    const sl_model_spec *spec;
    sl_weights *trained; /* a trained model's file, or NULL */
    sl_weights *base;    /* a published encoder's file, or NULL */
} loading;

typedef struct {
    const sl_named_parameter *named;
    sl_random random;
} drawing;

static sl_status draw_values(void *context, int64_t first, int64_t count, float *values,
                             sl_error *error) {
    (void)first, (void)error;
    drawing *d = context;
    const float spread = (float)d->named->spread;
    for (int64_t i = 0; i < count; i++) {
        if (d->named->start == SL_START_NORMAL) { /* Box and Muller's way, two at a time */
            float radius = spread * sqrtf(-2 * logf((float)(1 - sl_random_uniform(&d->random))));
            float angle = (float)(2 * M_PI * sl_random_uniform(&d->random));
            values[i] = radius * cosf(angle);
            if (i + 1 < count)
                values[++i] = radius * sinf(angle);
        } else if (d->named->start == SL_START_UNIFORM) {
            values[i] = spread * (float)(2 * sl_random_uniform(&d->random) - 1);
        } else {
            values[i] = d->named->start == SL_START_ONE;
        }
    }
    return SL_OK;
}

static sl_status start_at_random(const sl_model *model, const sl_named_parameter *named,
                                 sl_error *error) {
    drawing d = {named, {(uint64_t)model->config.training.seed}};
    for (const char *c = named->name; *c; c++)
        d.random.state = sl_seed_with(d.random.state, (uint64_t)*c);
    sl_tensor_slot slot = sl_value_slot(named, named->name);
    return sl_tensor_io_fill(model->backend, &slot, draw_values, &d, error);
}

static sl_path published_name(const sl_model *model, const sl_named_parameter *named) {
    return sl_published_name(&model->architecture, named->name + strlen(ENCODER_PREFIX));
}

/* AllenNLP's name for the encoder holds the name that its config gave to the tokens. */
static sl_path allennlp_prefix(const sl_model *model, const sl_weights *file) {
    sl_path first = published_name(model, &model->named[0]);
    for (int64_t i = 0; i < sl_weights_count(file); i++) {
        const char *name = sl_weights_at(file, i)->name;
        if (sl_ends_with(name, first.text))
            return sl_path_format("%.*s", (int)(strlen(name) - strlen(first.text)), name);
    }
    return sl_path_format("%s", "");
}

static sl_status in_file(const loading *l, const sl_weights *file, sl_status status,
                         sl_error *error) {
    if (status != SL_OK)
        sl_error_prefix(error, "%s",
                        l->spec->origin == SL_FROM_ARCHIVE ? l->spec->label.text
                                                           : sl_weights_path(file));
    return status;
}

/* A stored matrix, plus its rows of up down. */
typedef struct {
    sl_stored_values matrix;
    int64_t rank, columns;
    float *down, *up;
} merging;

/* out += weights rows. Four rows at a time spare most loads and stores. */
static void add_rows(float *out, const float *weights, const float *rows, int64_t count,
                     int64_t n) {
    int64_t r = 0;
    for (; r + 4 <= count; r += 4) {
        const float *x = rows + r * n,
                    w[] = {weights[r], weights[r + 1], weights[r + 2], weights[r + 3]};
        if (w[0] == 0 && w[1] == 0 && w[2] == 0 && w[3] == 0) /* as in every frozen layer */
            continue;
#pragma omp simd
        for (int64_t c = 0; c < n; c++)
            out[c] =
                out[c] + w[0] * x[c] + w[1] * x[n + c] + w[2] * x[2 * n + c] + w[3] * x[3 * n + c];
    }
    for (; r < count; r++) {
#pragma omp simd
        for (int64_t c = 0; c < n; c++)
            out[c] += weights[r] * rows[r * n + c];
    }
}

static sl_status merge_values(void *context, int64_t first, int64_t count, float *values,
                              sl_error *error) {
    merging *m = context;
    SL_TRY(sl_supply_stored(&m->matrix, first, count, values, error));
    for (int64_t row = 0; row < count / m->columns; row++)
        add_rows(values + row * m->columns, m->up + (first / m->columns + row) * m->rank, m->down,
                 m->rank, m->columns);
    return SL_OK;
}

static sl_status read_factor(const loading *l, const sl_named_parameter *named, const char *factor,
                             int64_t first, int64_t count, float *values, sl_error *error) {
    sl_path name = sl_path_format("%s.%s", named->adapter, factor);
    sl_stored_values stored = {l->trained, sl_weights_find(l->trained, name.text)};
    int rank_axis = strcmp(factor, "up") == 0;
    if (!stored.tensor || stored.tensor->rank != 2 || stored.tensor->count < first + count ||
        stored.tensor->shape[rank_axis] != l->spec->stored_rank)
        return sl_fail(
            error, "tensor %s is missing or misshapen; do the settings belong to these weights?",
            name.text);
    return sl_supply_stored(&stored, first, count, values, error);
}

static sl_status load_merged(const loading *l, const sl_named_parameter *named,
                             const sl_tensor_slot *slot, sl_stored_values matrix, sl_error *error) {
    int64_t rank = l->spec->stored_rank, rows = slot->tensor.rows;
    merging m = {matrix, rank, slot->tensor.columns,
                 sl_allocate(rank * slot->tensor.columns, sizeof(float)),
                 sl_allocate(rows * rank, sizeof(float))};
    sl_status status = m.down && m.up ? SL_OK : sl_out_of_memory(error);
    if (status == SL_OK)
        status = read_factor(l, named, "down", 0, rank * m.columns, m.down, error);
    if (status == SL_OK)
        status = read_factor(l, named, "up", named->first_row * rank, rows * rank, m.up, error);
    if (in_file(l, l->trained, status, error) == SL_OK)
        status =
            in_file(l, matrix.file,
                    sl_tensor_io_fill(l->model->backend, slot, merge_values, &m, error), error);
    free(m.down);
    free(m.up);
    return status;
}

/* A compact model leaves out the adapters that were never trained. */
static bool lacks_adapter(const loading *l, const char *stem) {
    return l->spec->stored_compact &&
           !sl_weights_find(l->trained, sl_path_format("%s.down", stem).text) &&
           !sl_weights_find(l->trained, sl_path_format("%s.up", stem).text);
}

static sl_status load_base(const loading *l, const sl_named_parameter *named, sl_error *error) {
    sl_weights *file = l->base ? l->base : l->trained;
    if (!file)
        return start_at_random(l->model, named, error);
    bool from_archive = l->spec->origin == SL_FROM_ARCHIVE;
    sl_path name = l->base || from_archive ? published_name(l->model, named)
                                           : sl_path_format("%s", named->name);
    if (!name.text[0])
        return SL_OK;
    sl_tensor_slot slot = sl_value_slot(named, name.text);
    if (from_archive)
        name = sl_path_format("%s%s", allennlp_prefix(l->model, file).text, slot.name);
    sl_stored_values stored = {
        file,
        sl_weights_find_encoder(file, l->model->architecture.encoder->file_prefixes, name.text)};
    SL_TRY(in_file(l, file, sl_tensor_io_check(&slot, stored.tensor, error), error));
    int64_t rank = l->spec->stored_rank;
    if (named->adapter[0] && rank && rank != l->model->adapter_rank &&
        !lacks_adapter(l, named->adapter))
        return load_merged(l, named, &slot, stored, error);
    return in_file(l, file,
                   sl_tensor_io_fill(l->model->backend, &slot, sl_supply_stored, &stored, error),
                   error);
}

static bool is_stored(const loading *l, const sl_named_parameter *named) {
    if (named->group == SL_IN_ADAPTERS)
        return l->spec->stored_rank == l->model->adapter_rank && !lacks_adapter(l, named->adapter);
    return !l->spec->new_stem || !sl_starts_with(named->name, l->spec->new_stem);
}

static sl_status load_parameter(const loading *l, const sl_named_parameter *named,
                                sl_error *error) {
    if (named->group == SL_IN_BASE)
        return load_base(l, named, error);
    if (!l->trained || !is_stored(l, named))
        return start_at_random(l->model, named, error);
    bool theirs = l->spec->origin == SL_FROM_ARCHIVE && named->allennlp[0];
    sl_tensor_slot slot = sl_value_slot(named, theirs ? named->allennlp : named->name);
    return in_file(l, l->trained, sl_tensor_io_load(l->model->backend, &slot, l->trained, error),
                   error);
}

static int loading_threads(const sl_traits *traits) {
    return traits->on_host ? (int)sl_min(traits->threads, 8) : 1;
}

/* The first failure in the order of the parameters, whichever thread came to it. Damage comes
 * before them all, since it may be their cause. */
typedef struct {
    int64_t place;
    sl_status status;
    sl_error *error;
} first_failure;

enum { BEFORE_ANY_PARAMETER = -1 };

static void keep_failure(first_failure *first, int64_t place, sl_status status,
                         const sl_error *cause) {
    if (status == SL_OK)
        return;
#pragma omp critical(loading)
    if (place < first->place) {
#pragma omp atomic write
        first->place = place;
        first->status = status;
        *first->error = *cause;
    }
}

/* The calling thread, which alone may use the log, verifies the files while the others start. */
static sl_status load_and_verify(const sl_model *model, sl_weight_sources *sources,
                                 const sl_log *log, sl_error *error) {
    const loading l = {model, sources->spec, sources->trained, sources->base};
    first_failure first = {model->named_count, SL_OK, error};
#pragma omp parallel num_threads(loading_threads(&model->backend->traits))
    {
        sl_error cause;
        bool is_caller = omp_get_thread_num() == 0;
        if (is_caller)
            keep_failure(&first, BEFORE_ANY_PARAMETER,
                         sl_weight_sources_verify(sources, log, &cause), &cause);
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < model->named_count; i++) {
            int64_t failed;
#pragma omp atomic read
            failed = first.place;
            sl_status loaded = is_caller ? sl_check_stop(log, &cause) : SL_OK;
            if (loaded == SL_OK && i < failed)
                loaded = load_parameter(&l, &model->named[i], &cause);
            keep_failure(&first, i, loaded, &cause);
        }
    }
    return first.status;
}

static sl_status report_unused(const sl_model *model, const sl_weight_sources *sources,
                               const sl_log *log, sl_error *error) {
    if (sources->trained)
        return sl_report_unused_trained(model, sources->trained, sources->spec->label.text, log,
                                        error);
    if (sources->base)
        sl_report_unused_base(model, sources->base, sources->base_path.text, log);
    return SL_OK;
}

static sl_status load_once(const sl_model *model, sl_weight_sources *sources, const sl_log *log,
                           sl_error *error) {
    sl_backend *backend = model->backend;
    sl_status status;
    SL_CHECK(sl_weight_sources_open(sources, log, error));
    sl_backend_begin(backend);
    backend->ops->zero(backend, model->all.value); /* for what lies between the parameters */
    SL_CHECK(sl_backend_finish(backend, error));
    sl_tensor_io_begin(backend);
    SL_CHECK(sl_tensor_io_finish(backend, load_and_verify(model, sources, log, error), error));
    status = report_unused(model, sources, log, error);
done:
    sl_weight_sources_close(sources);
    return status;
}

sl_status sl_load_weights(const sl_model *model, const sl_model_spec *spec, const sl_log *log,
                          sl_error *error) {
    sl_weight_sources sources = {.spec = spec};
    sl_status status = load_once(model, &sources, log, error);
    if (status == SL_ERROR && sources.base_needs_repair)
        status = load_once(model, &sources, log, error);
    SL_TRY(status);
    sl_backend_begin(model->backend);
    sl_model_prepare(model);
    return sl_backend_finish(model->backend, error);
}

sl_status sl_load_to_predict(sl_engine *engine, sl_model_spec *spec, const sl_log *log,
                             sl_error *error) {
    sl_note(log, "Running on %s", engine->backend.name);
    SL_TRY(sl_load_weights(engine->model, spec, log, error));
    sl_model_spec_release_files(spec);
    engine->backend.log = log;
    return SL_OK;
}
