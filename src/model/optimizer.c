#include "model/optimizer.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"

/* The loss is a sum over spans, so its gradients start far larger than a mean's would. */
enum { FIRST_LOSS_SCALE = 1 << 10, HIGHEST_LOSS_SCALE = 1 << 24, STEPS_BEFORE_DOUBLING = 500 };

enum { HOST_CHUNK = 1 << 22 }; /* floats of each moment on the device at a time */

enum { SHORTEST_PERIOD = 64 }; /* a denser sample would fetch most of the gradient anyway */

#define TOTAL(optimizer, field, count) \
    sl_columns((optimizer)->totals, offsetof(sl_step_totals, field) / sizeof(float), count)

sl_rates sl_scheduled_rates(const sl_config *config, int64_t step, int64_t steps) {
    double factor = 1;
    if (config->training.schedule == SL_SLANTED_TRIANGULAR) {
        double t = (double)step, cut = floor((double)steps * config->training.cut_frac);
        double height = t < cut ? t / cut : 1 - (t - cut) / fmax((double)steps - cut, 1);
        factor = (1 + 31 * height) / 32;
    }
    return (sl_rates){factor * config->training.learning_rate,
                      factor * config->training.encoder_learning_rate};
}

static int64_t factored_floats(const sl_model *model) {
    int64_t floats = 0;
    for (int64_t i = 0; i < model->named_count; i++) {
        sl_tensor gradient = model->named[i].parameter.gradient;
        floats += gradient.rows + gradient.columns;
    }
    return floats;
}

static bool are_coprime(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

static bool meets_every_row_and_column(const sl_model *model, int64_t period) {
    for (int64_t i = 0; i < model->named_count; i++) {
        sl_tensor matrix = model->named[i].parameter.value;
        if (model->named[i].adapter[0] && model->named[i].parameter.gradient.data &&
            (period > sl_min(matrix.rows, matrix.columns) || !are_coprime(period, matrix.stride)))
            return false;
    }
    return true;
}

/* Unless it clips, an update has to know beforehand only that the gradient is finite, and for the
 * encoder a sample tells that. A number that is not finite spoils a whole row or column of any
 * product that it goes into, and a whole row of an embedding's gradient, through its LayerNorm.
 * What goes into a vector's gradient goes into one of those too. The head has narrower parts. */
static int64_t choose_sample_period(const sl_model *model) {
    const sl_config *config = &model->config;
    if (!isnan(config->training.grad_norm) || config->training.optimizer == SL_ADAFACTOR ||
        model->adapter_rank || model->first_trained == model->first_head)
        return 0;
    for (int64_t period = model->architecture.hidden; period >= SHORTEST_PERIOD; period--)
        if (meets_every_row_and_column(model, period))
            return period;
    return 0;
}

sl_status sl_optimizer_create(sl_optimizer *optimizer, const sl_model *model, bool on_host,
                              sl_error *error) {
    sl_optimizer_kind kind = model->config.training.optimizer;
    int64_t floats = kind == SL_ADAMW ? model->all.gradient.columns : factored_floats(model);
    *optimizer = (sl_optimizer){.model = model,
                                .moment_count = kind == SL_ADAMW ? 2 : kind == SL_ADAFACTOR,
                                .on_host = on_host && kind == SL_ADAMW,
                                .loss_scale = model->scales_loss ? FIRST_LOSS_SCALE : 1,
                                .totals = sl_take_lasting(model->backend, SL_FOR_RUNTIME, SL_F32, 1,
                                                          sizeof(sl_step_totals) / sizeof(float)),
                                .sample_period = choose_sample_period(model)};
    for (int i = 0; i < optimizer->moment_count; i++) {
        sl_tensor *moment = &optimizer->moments[i];
        if (!optimizer->on_host) {
            *moment = sl_take_lasting(model->backend, SL_FOR_OPTIMIZER, SL_F32, 1, floats);
            continue;
        }
        *moment = (sl_tensor){NULL, 1, floats, floats, SL_F32};
        if (sl_backend_computes(model->backend) && !(moment->data = sl_allocate(floats, 4))) {
            sl_optimizer_free(optimizer);
            return sl_fail(error,
                           "no %s of main memory for the optimizer; try --set "
                           "training.optimizer=adafactor",
                           sl_label_bytes(8 * floats).text);
        }
    }
    return SL_OK;
}

void sl_optimizer_free(sl_optimizer *optimizer) {
    for (int i = 0; i < optimizer->moment_count && optimizer->on_host; i++)
        free(optimizer->moments[i].data);
    *optimizer = (sl_optimizer){0};
}

int64_t sl_optimizer_host_bytes(const sl_optimizer *optimizer) {
    return optimizer->on_host ? 8 * optimizer->moments[0].columns : 0;
}

void sl_optimizer_reset(const sl_optimizer *optimizer) {
    sl_backend *backend = optimizer->model->backend;
    backend->ops->zero(backend, optimizer->model->all.gradient);
    backend->ops->zero(backend, optimizer->totals);
    for (int i = 0; i < optimizer->moment_count && !optimizer->on_host; i++)
        backend->ops->zero(backend, optimizer->moments[i]);
}

sl_tensor sl_optimizer_start_loss(const sl_optimizer *optimizer) {
    sl_backend *backend = optimizer->model->backend;
    backend->ops->zero(backend, TOTAL(optimizer, loss, 1));
    return TOTAL(optimizer, loss, 1);
}

static sl_update update_of(sl_update update, sl_parameter parameter) {
    update.weights = parameter.value;
    update.gradients = parameter.gradient;
    update.copy = sl_parameter_copy(parameter);
    return update;
}

static void adamw(const sl_optimizer *optimizer, const sl_update *update, int64_t first) {
    sl_backend *backend = optimizer->model->backend;
    sl_mark mark = sl_arena_mark(backend);
    sl_tensor home[2], moments[2];
    for (int i = 0; i < 2; i++) {
        moments[i] = home[i] = sl_columns(optimizer->moments[i], first, update->weights.columns);
        if (optimizer->on_host) {
            moments[i] = sl_take(backend, SL_FOR_OPTIMIZER, SL_F32, 1, update->weights.columns);
            backend->ops->upload(backend, moments[i], home[i].data);
        }
    }
    backend->ops->adamw(backend, update, moments[0], moments[1]);
    for (int i = 0; i < 2 && optimizer->on_host; i++)
        backend->ops->download(backend, home[i].data, moments[i]);
    sl_give_back(backend, mark);
}

/* Updates the floats from `first` up to `last` of the row that holds every parameter. */
static void update_range(const sl_optimizer *optimizer, sl_update settings, int64_t first,
                         int64_t last) {
    const sl_model *model = optimizer->model;
    for (int64_t count; first < last; first += count) {
        count = optimizer->on_host ? sl_min(HOST_CHUNK, last - first) : last - first;
        sl_parameter range = {
            .value = sl_columns(model->all.value, first, count),
            .compute = sl_columns(model->all.compute, first, count),
            .gradient = sl_columns(model->all.gradient, first - model->first_trained, count)};
        sl_update update = update_of(settings, range);
        if (model->config.training.optimizer == SL_SGD)
            model->backend->ops->sgd(model->backend, &update);
        else
            adamw(optimizer, &update, first - model->first_trained);
    }
}

static void adafactor(const sl_optimizer *optimizer, sl_update encoder, sl_update head) {
    const sl_model *model = optimizer->model;
    sl_backend *backend = model->backend;
    for (int64_t i = 0, used = 0; i < model->named_count; i++) {
        const sl_named_parameter *named = &model->named[i];
        int64_t rows = named->parameter.gradient.rows, columns = named->parameter.gradient.columns;
        if (!named->parameter.gradient.data)
            continue;
        sl_update update = update_of(named->group == SL_IN_HEAD ? head : encoder, named->parameter);
        update.padding_rows = named->padding.rows.zeros;
        update.padding_columns = named->padding.columns.zeros;
        sl_mark mark = sl_arena_mark(backend);
        sl_tensor scratch = sl_take(backend, SL_FOR_OPTIMIZER, SL_F32, 1, rows + columns);
        backend->ops->adafactor(backend, &update, sl_columns(optimizer->moments[0], used, rows),
                                sl_columns(optimizer->moments[0], used + rows, columns), scratch);
        sl_give_back(backend, mark);
        used += rows + columns;
    }
}

void sl_optimizer_examine(const sl_optimizer *optimizer) {
    const sl_model *model = optimizer->model;
    sl_backend *backend = model->backend;
    sl_tensor rest = model->all.gradient;
    if (optimizer->sample_period) {
        int64_t period = optimizer->sample_period,
                floats = model->first_head - model->first_trained;
        sl_tensor sample = {rest.data, sl_divide_up(floats, period), 1, period, SL_F32};
        backend->ops->sum_squares(backend, TOTAL(optimizer, sampled, 1), sample);
        rest = sl_columns(rest, floats, rest.columns - floats);
    }
    backend->ops->sum_squares(backend, TOTAL(optimizer, squares, 1), rest);
    backend->ops->choose_scale(
        backend, TOTAL(optimizer, scale, 1), TOTAL(optimizer, squares, 2),
        (sl_clipping){optimizer->loss_scale, model->config.training.grad_norm});
}

static void adjust_loss_scale(sl_optimizer *optimizer, bool overflowed) {
    if (!optimizer->model->scales_loss ||
        (!overflowed && ++optimizer->steps_at_scale < STEPS_BEFORE_DOUBLING))
        return;
    optimizer->loss_scale =
        fmin(optimizer->loss_scale * (overflowed ? 0.5 : 2), HIGHEST_LOSS_SCALE);
    optimizer->steps_at_scale = 0;
}

static void update_all(const sl_optimizer *optimizer, sl_rates rates) {
    const sl_model *model = optimizer->model;
    sl_update head = {.scale = TOTAL(optimizer, scale, 1),
                      .learning_rate = rates.learning_rate,
                      .weight_decay = model->config.training.weight_decay,
                      .step = optimizer->updates + 1};
    sl_update encoder = head;
    encoder.learning_rate = rates.encoder_learning_rate;
    if (optimizer->sample_period)
        encoder.squares = TOTAL(optimizer, squares, 1);
    if (model->config.training.optimizer == SL_ADAFACTOR) {
        adafactor(optimizer, encoder, head);
    } else {
        update_range(optimizer, encoder, model->first_trained, model->first_head);
        update_range(optimizer, head, model->first_head, model->all.value.columns);
    }
}

sl_step_outcome sl_optimizer_apply(sl_optimizer *optimizer, sl_rates rates) {
    sl_backend *backend = optimizer->model->backend;
    sl_step_totals totals = {0};
    update_all(optimizer, rates);
    backend->ops->download(backend, &totals, optimizer->totals);
    sl_step_outcome outcome = {.loss_sum = totals.loss, .applied = !isnan(totals.scale)};
    outcome.norm = outcome.applied ? sqrt((double)totals.squares) / optimizer->loss_scale : NAN;
    optimizer->updates += outcome.applied;
    adjust_loss_scale(optimizer, !outcome.applied);
    return outcome;
}

sl_step_outcome sl_optimizer_step(sl_optimizer *optimizer, sl_rates rates) {
    sl_optimizer_examine(optimizer);
    return sl_optimizer_apply(optimizer, rates);
}
