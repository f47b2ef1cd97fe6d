#include "train/rank_sharing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "distributed/allreduce.h"
#include "distributed/placement.h"

static sl_status count_gradients(const sl_training *t, sl_traits traits, int64_t *count,
                                 sl_error *error) {
    sl_backend counting = sl_counting_backend(traits);
    sl_model *model = NULL;
    sl_status status =
        sl_model_create(&model, &counting, &t->spec.config, &t->spec.architecture, true, error);
    *count = status == SL_OK ? model->all.gradient.columns : 0;
    sl_model_free(model);
    return status;
}

static sl_status connect_devices(void *context, sl_backend *backend, sl_error *error) {
    sl_config chosen = {.precision = backend->traits.precision};
    sl_training *t = context;
    int64_t count;
    SL_TRY(sl_ranks_require_same(t->ranks, "precision", sl_config_value(&chosen, "precision").text,
                                 backend->traits.on_host
                                     ? "set one that every processor has, such as precision=fp32"
                                     : "set one that every card has, such as precision=fp16",
                                 error));
    SL_TRY(count_gradients(t, backend->traits, &count, error));
    return sl_allreduce_connect(t->ranks, backend, count, t->log, error);
}

sl_status sl_rank_sharing_adapt_job(sl_training *t, sl_job *job, sl_error *error) {
    if (sl_ranks_is_single(t->ranks))
        return SL_OK;
    sl_host_share share;
    SL_TRY(sl_placement_share_host(t->ranks, &share, error));
    job->host_share = share.bytes;
    job->data_bytes += sl_allreduce_host_bytes(t->ranks);
    job->prepare_device = connect_devices;
    if (job->devices.device != SL_DEVICE_CPU)
        return SL_OK;
    bool threads_are_recorded = !t->devices.threads;
    int *threads = &job->devices.threads;
    if (!getenv("OMP_NUM_THREADS") &&
        (!*threads || (threads_are_recorded && *threads > share.cores)))
        *threads = share.cores;
    if (share.confined)
        sl_note(t->log, "The launcher binds each rank to one core. For more, give mpirun --bind-to "
                        "none, or srun --cpus-per-task.");
    return SL_OK;
}

static void warn_of_idle_ranks(const sl_training *t) {
    int64_t documents = t->spec.config.training.documents_per_step;
    int rank_count = t->ranks->place.size;
    if (documents < rank_count)
        sl_warn(t->log,
                "training.documents_per_step=%" PRId64 " leaves %" PRId64 " of %d ranks idle in "
                "every step; set it to %d or more, which changes the result",
                documents, rank_count - documents, rank_count, rank_count);
}

sl_status sl_rank_sharing_compare_budgets(sl_training *t, sl_error *error) {
    t->lowest_budget = t->engine.planner.terms.budget;
    if (sl_ranks_is_single(t->ranks))
        return SL_OK;
    struct {
        int64_t budget;
        bool first_on_host;
    } mine = {t->engine.planner.terms.budget, t->ranks->place.local_rank == 0};
    const void *gathered;
    SL_TRY(sl_ranks_gather(t->ranks, &mine, sizeof mine, &gathered, error));
    const __typeof__(mine) *all = gathered;
    int hosts = 0, poorest = 0;
    for (int rank = 0; rank < t->ranks->place.size; rank++) {
        hosts += all[rank].first_on_host;
        poorest = all[rank].budget < all[poorest].budget ? rank : poorest;
    }
    t->lowest_budget = all[poorest].budget;
    sl_note(t->log, "%d ranks on %d host%s, summing gradients by %s. The plan is for each rank.",
            t->ranks->place.size, hosts, hosts == 1 ? "" : "s", t->ranks->chunks ? "MPI" : "NCCL");
    if (all[poorest].budget < sl_less_margin(mine.budget))
        sl_note(t->log, "Rank %d has the lowest budget, %s.", poorest,
                sl_label_bytes(all[poorest].budget).text);
    warn_of_idle_ranks(t);
    return SL_OK;
}
