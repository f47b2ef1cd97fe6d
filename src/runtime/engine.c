#include "runtime/engine.h"

#include <math.h>

#include "base/array.h"
#include "base/system.h"
#include "kernels/cuda.h"
#include "plan/report.h"
#include "runtime/engine_steps.h"

/* The program's code and libraries, its buffers for files, and the heap's slack. */
enum { PROGRAM_BYTES = 40 << 20, RESIDENT_SLACK = 8 << 20 };

/* A formula, so that a plan repeats to the byte. Should the process already hold more, that
 * counts instead. */
static int64_t process_bytes(const sl_job *job) {
    int64_t formula = PROGRAM_BYTES + job->data_bytes + sl_tokenizer_bytes(job->spec->tokenizer);
    int64_t held = job->devices.shares_process ? 0 : sl_peak_resident_bytes() + RESIDENT_SLACK;
    return held <= formula + job->document_bytes ? formula : sl_round_up(held, 32 << 20);
}

static sl_status plan_once(sl_planner *planner, const sl_job *job, sl_planning terms,
                           sl_error *error) {
    sl_planner_close(planner);
    SL_TRY(sl_planner_open(planner, terms, error));
    return job->list_documents(job->context, planner, error);
}

/* Moments on the host cost more time than any recomputation, so they are the last resort. */
static sl_status plan_within(sl_engine *engine, const sl_job *job, int64_t budget,
                             sl_error *error) {
    const sl_config *config = &job->spec->config;
    sl_planning terms = {.config = config,
                         .architecture = &job->spec->architecture,
                         .traits = engine->backend.traits,
                         .training = job->training,
                         .optimizer_on_host = config->memory.optimizer_on_host == SL_YES,
                         .budget = budget,
                         .process_bytes = process_bytes(job),
                         .document_bytes = job->document_bytes};
    SL_TRY(plan_once(&engine->planner, job, terms, error));
    if (engine->planner.fits || !job->training || terms.traits.on_host ||
        config->memory.optimizer_on_host != SL_AUTO || config->training.optimizer != SL_ADAMW)
        return SL_OK;
    terms.optimizer_on_host = true;
    return plan_once(&engine->planner, job, terms, error);
}

static int64_t within_share(const sl_job *job, int64_t host_bytes) {
    return job->host_share ? sl_min(job->host_share, host_bytes) : host_bytes;
}

static int64_t obtainable_bytes(const sl_backend *backend, sl_memory memory, const sl_job *job) {
    if (!backend->traits.on_host)
        return memory.free + memory.held;
    return within_share(job, memory.free + (job->devices.shares_process ? 0 : memory.held));
}

sl_status sl_job_check_precision(const sl_job *job, sl_error *error) {
    if (job->spec->config.precision != SL_PRECISION_INT8)
        return SL_OK;
    if (job->training)
        return sl_fail(error, "precision=int8 is for prediction; train with precision=auto, and "
                              "give --set precision=int8 to predict or evaluate");
    if (job->devices.device == SL_DEVICE_CUDA)
        return sl_fail(error, "precision=int8 is for the CPU; use --device cpu, or precision=auto");
    return SL_OK;
}

sl_status sl_job_cards(const sl_job *job, const sl_log *log, sl_cards *cards, sl_error *error) {
    sl_device_options devices = job->devices;
    if (job->spec->config.precision == SL_PRECISION_INT8)
        devices.device = SL_DEVICE_CPU;
    return sl_choose_cards(devices, log, cards, error);
}

bool sl_card_is_shared(sl_memory memory) {
    return memory.free < sl_less_margin(memory.total);
}

/* A card that is nearly full is left alone: the back end then has only its name and traits. */
static sl_status open_to_plan(sl_backend *backend, sl_memory *memory, const sl_job *job, int card,
                              const sl_log *log, sl_error *error) {
    sl_precision precision = job->spec->config.precision;
    if (card >= 0) {
        SL_TRY(sl_cuda_look(backend, memory, card, precision, error));
        backend->traits = sl_cuda_planning_traits(backend->traits.precision);
    }
    if (card >= 0 && sl_card_is_shared(*memory) && memory->free < backend->traits.runtime_bytes) {
        sl_warn(log, "%s has only %s free, so it is not opened, and the plan allows %s for CUDA",
                backend->name, sl_label_bytes(memory->free).text,
                sl_label_bytes(backend->traits.runtime_bytes).text);
        return SL_OK;
    }
    SL_TRY(sl_open_device(backend, card, job->devices, precision, error));
    *memory = backend->ops->memory(backend);
    return SL_OK;
}

sl_status sl_engine_plan(sl_engine *engine, const sl_job *job, const sl_log *log, sl_error *error) {
    *engine = (sl_engine){0};
    sl_precision precision = job->spec->config.precision;
    int64_t budget = job->devices.budget;
    sl_cards cards;
    sl_memory memory = {0};
    SL_TRY(sl_job_check_precision(job, error));
    sl_status status = sl_job_cards(job, log, &cards, error);
    int card = status == SL_OK && cards.last > cards.first ? cards.first : -1;
    if (status == SL_OK)
        status = open_to_plan(&engine->backend, &memory, job, card, log, error);
    if (status != SL_OK && job->devices.device != SL_DEVICE_CUDA)
        return status;
    if (status != SL_OK && !budget) {
        sl_error_append(error, "\nTo plan for a card that is not here, give its free memory, such "
                               "as --budget 14GiB.");
        return status;
    }
    if (status != SL_OK && card >= 0)
        sl_warn(log, "%s", error->message);
    if (status != SL_OK)
        engine->backend = (sl_backend){.traits = sl_cuda_planning_traits(precision),
                                       .name = "a GPU that is not here"};
    if (job->prepare_device)
        SL_TRY(job->prepare_device(job->context, &engine->backend, error));
    if (!budget)
        budget = sl_less_margin(obtainable_bytes(&engine->backend, memory, job));
    return plan_within(engine, job, budget, error);
}

sl_status sl_engine_plan_for_device(sl_engine *engine, const sl_job *job, sl_memory memory,
                                    bool *later, const sl_log *log, sl_error *error) {
    sl_backend *backend = &engine->backend;
    int64_t asked = job->devices.budget, obtainable = obtainable_bytes(backend, memory, job);
    int64_t usable = sl_less_margin(obtainable);
    SL_TRY(plan_within(engine, job, asked ? asked : usable, error));
    if (engine->planner.fits && sl_planner_peak(&engine->planner).bytes <= obtainable)
        return SL_OK;
    if (asked && asked <= usable)
        return sl_refuse_with_advice(&engine->planner, error);
    if (asked)
        SL_TRY(plan_within(engine, job, usable, error));
    if (engine->planner.fits) {
        sl_warn(log, "%s has only %s free, so the budget is %s", backend->name,
                sl_label_bytes(obtainable).text, sl_label_bytes(usable).text);
        return SL_OK;
    }
    int64_t most = sl_less_margin(memory.total);
    *later = !backend->traits.on_host &&
             sl_planner_peak(&engine->planner).bytes <= (asked ? sl_min(asked, most) : most);
    sl_refuse_with_advice(&engine->planner, error);
    sl_error_append(error, "\nThe budget is what %s has free, less a margin.", backend->name);
    return SL_ERROR_BUDGET;
}

sl_status sl_engine_take_memory(sl_engine *engine, const sl_job *job, sl_error *error) {
    const sl_planner *plan = &engine->planner;
    engine->overshoot = (sl_overshoot){&engine->backend, plan, job->devices.shares_process, 0};
    int64_t moments = sl_optimizer_host_bytes(&plan->optimizer);
    int64_t available = within_share(job, sl_available_bytes());
    if (!engine->backend.traits.on_host && moments > available)
        return sl_fail_as(SL_ERROR_BUDGET, error,
                          "the optimizer needs %s of main memory, but %s is free; try --set "
                          "training.optimizer=adafactor, which changes the result",
                          sl_label_bytes(moments).text, sl_label_bytes(available).text);
    SL_TRY(sl_backend_reserve_lasting(&engine->backend, sl_planner_lasting_bytes(plan), error));
    SL_TRY(sl_backend_reserve_step(&engine->backend, sl_planner_step_bytes(plan), error));
    SL_TRY(sl_model_create(&engine->model, &engine->backend, &job->spec->config,
                           &job->spec->architecture, job->training, error));
    if (!job->training)
        return SL_OK;
    return sl_optimizer_create(&engine->optimizer, engine->model, plan->terms.optimizer_on_host,
                               error);
}

void sl_engine_close(sl_engine *engine) {
    sl_optimizer_free(&engine->optimizer);
    sl_model_free(engine->model);
    sl_backend_close(&engine->backend);
    sl_planner_close(&engine->planner);
    *engine = (sl_engine){0};
}

static sl_status check_finite(const sl_engine *engine, const sl_example *example,
                              const sl_pass_output *output, sl_error *error) {
    if (isfinite(output->loss))
        return SL_OK;
    return sl_fail(error, "%s: the model's scores are not finite; %s", example->name,
                   engine->backend.traits.precision == SL_PRECISION_FP16
                       ? "fp16 overflowed, so set precision=bf16 or precision=fp32"
                       : "its training diverged, so train at a lower rate");
}

sl_status sl_engine_predict(sl_engine *engine, sl_pass pass, sl_pass_output *outputs,
                            sl_error *error) {
    if (!engine->planner.fits)
        return sl_refuse_with_advice(&engine->planner, error);
    SL_TRY(
        sl_backend_reserve_step(&engine->backend, sl_planner_step_bytes(&engine->planner), error));
    pass.model = engine->model;
    sl_backend_begin(&engine->backend);
    sl_pass_run(&pass, outputs);
    SL_TRY(sl_backend_finish(&engine->backend, error));
    sl_overshoot_check(&engine->overshoot, engine->backend.log);
    for (int64_t i = 0; i < pass.member_count; i++)
        SL_TRY(check_finite(engine, &pass.members[i], &outputs[i], error));
    return pass.members ? SL_OK : check_finite(engine, pass.example, outputs, error);
}
