#include "runtime/engine_plan.h"

#include "base/array.h"
#include "kernels/cuda.h"
#include "plan/advice.h"
#include "plan/host_memory.h"

static sl_status plan_once(sl_planner *planner, const sl_job *job, sl_planning terms,
                           sl_error *error) {
    sl_planner_close(planner);
    SL_TRY(sl_planner_open(planner, terms, error));
    return job->list_documents(job->context, planner, error);
}

/* Moments on the host cost more time than any recomputation, so they are the last resort. */
static sl_status plan_within(sl_engine *engine, const sl_job *job, int64_t budget,
                             sl_error *error) {
    const sl_config *config = job->config;
    sl_planning terms = {.config = config,
                         .architecture = job->architecture,
                         .traits = engine->backend.traits,
                         .training = job->training,
                         .optimizer_on_host = config->memory.optimizer_on_host == SL_YES,
                         .budget = budget,
                         .process_bytes = sl_process_host_bytes(
                             job->data_bytes, job->document_bytes, job->devices.shares_process),
                         .document_bytes = job->document_bytes};
    SL_TRY(plan_once(&engine->planner, job, terms, error));
    if (engine->planner.fits || !job->training || terms.traits.on_host ||
        config->memory.optimizer_on_host != SL_AUTO || config->training.optimizer != SL_ADAMW)
        return SL_OK;
    terms.optimizer_on_host = true;
    return plan_once(&engine->planner, job, terms, error);
}

static int64_t obtainable_bytes(const sl_backend *backend, sl_memory memory, const sl_job *job) {
    if (!backend->traits.on_host)
        return memory.free + memory.held;
    return sl_job_within_share(job, memory.free + (job->devices.shares_process ? 0 : memory.held));
}

bool sl_card_is_shared(sl_memory memory) {
    return memory.free < sl_less_margin(memory.total);
}

/* A card that is nearly full is left alone: the back end then has only its name and traits. */
static sl_status open_to_plan(sl_backend *backend, sl_memory *memory, const sl_job *job, int card,
                              const sl_log *log, sl_error *error) {
    sl_precision precision = job->config->precision;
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
    SL_TRY(sl_job_open_device(job, backend, card, log, error));
    *memory = backend->ops->memory(backend);
    return SL_OK;
}

sl_status sl_engine_plan(sl_engine *engine, const sl_job *job, const sl_log *log, sl_error *error) {
    *engine = (sl_engine){0};
    sl_precision precision = job->config->precision;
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

sl_status sl_engine_show_plan(const sl_engine *engine, sl_plan_viewer viewer, sl_error *error) {
    if (viewer.show)
        SL_TRY(viewer.show(viewer.context, &engine->planner, engine->backend.name, error));
    return engine->planner.fits ? SL_OK : sl_refuse_with_advice(&engine->planner, error);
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
