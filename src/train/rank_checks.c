#include "train/rank_checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/array.h"
#include "config/options.h"
#include "distributed/allreduce.h"
#include "distributed/placement.h"

#define SAME_COMMAND "give every rank the same command and the same files"

static sl_status check_key(sl_ranks *ranks, const json_t *settings, const char *key,
                           sl_error *error) {
    const char *dot = strchr(key, '.');
    if (dot)
        settings = json_object_get(settings, sl_path_format("%.*s", (int)(dot - key), key).text);
    char *value = json_dumps(json_object_get(settings, dot ? dot + 1 : key), JSON_ENCODE_ANY);
    sl_status status = value ? sl_ranks_require_same(ranks, key, value, SAME_COMMAND, error)
                             : sl_out_of_memory(error);
    free(value);
    return status;
}

/* Each host may have the data at another path, and each rank its own memory keys. */
static sl_status check_config(sl_ranks *ranks, sl_config config, sl_error *error) {
    const int roles = SL_ROLE_RESULT | SL_ROLE_RUN;
    config.training.train_data.text[0] = config.training.dev_data.text[0] = '\0';
    json_t *settings = sl_config_json(&config, roles, SL_FORMAT_VERSION);
    sl_status status = SL_OK;
    for (const sl_option *option = sl_options; option->name && status == SL_OK; option++)
        if (option->roles & roles)
            status = check_key(ranks, settings, option->name, error);
    json_decref(settings);
    return status;
}

sl_status sl_rank_checks_request(sl_training *t, const sl_training_request *request,
                                 bool only_planning, sl_error *error) {
    static const char *const modes[] = {
        [SL_RUN_NEW] = "", [SL_RUN_RECOVER] = " --recover", [SL_RUN_FORCE] = " --force"};
    if (sl_ranks_is_single(t->ranks))
        return SL_OK;
    sl_path flags = only_planning
                        ? sl_path_format("--dry-run")
                        : sl_path_format("-s %s%s", request->folder, modes[request->mode]);
    if (strcmp(request->config->training.train_data.text, "-") == 0 ||
        strcmp(request->config->training.dev_data.text, "-") == 0)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "every rank reads all the data, so give a file in place of -");
    SL_TRY(sl_ranks_require_same(t->ranks, "their flags", flags.text, SAME_COMMAND, error));
    SL_TRY(check_config(t->ranks, *request->config, error));
    return sl_placement_choose_device(t->ranks, &t->devices, only_planning, t->log, error);
}

static sl_status check_dataset(sl_ranks *ranks, const char *subject, const sl_dataset *dataset,
                               sl_error *error) {
    char text[96];
    snprintf(text, sizeof text, "%s words with the fingerprint %016" PRIx64,
             sl_label_count(dataset->words).text, dataset->fingerprint);
    return sl_ranks_require_same(ranks, subject, text, SAME_COMMAND, error);
}

sl_status sl_rank_checks_data(sl_training *t, sl_error *error) {
    SL_TRY(check_dataset(t->ranks, "the training data", &t->train, error));
    SL_TRY(check_dataset(t->ranks, "the validation data", &t->dev, error));
    char step[32];
    snprintf(step, sizeof step, "step %" PRId64, t->state.step);
    return sl_ranks_require_same(t->ranks, "the checkpoint", step,
                                 "put the run's folder on a file system that they share", error);
}

static sl_status checksum_of(sl_backend *backend, sl_tensor row, uLong *checksum, sl_error *error) {
    enum { CHUNK = 1 << 18 };
    float *values = sl_allocate(CHUNK, sizeof *values);
    if (!values)
        return sl_out_of_memory(error);
    *checksum = 0;
    sl_backend_begin(backend);
    for (int64_t first = 0; first < row.columns; first += CHUNK) {
        int64_t count = sl_min(CHUNK, row.columns - first);
        backend->ops->download(backend, values, sl_columns(row, first, count));
        *checksum = crc32(*checksum, (const Bytef *)values, (uInt)(4 * count));
    }
    free(values);
    return sl_backend_finish(backend, error);
}

sl_status sl_rank_checks_weights(sl_training *t, sl_error *error) {
    if (sl_ranks_is_single(t->ranks))
        return SL_OK;
    sl_tensor weights = t->engine.model->all.value;
    uLong checksum;
    SL_TRY(checksum_of(&t->engine.backend, weights, &checksum, error));
    char text[96];
    snprintf(text, sizeof text, "%s with the checksum %08lx", sl_label_count(weights.columns).text,
             checksum);
    return sl_ranks_require_same(t->ranks, "their weights", text,
                                 "give every rank the same --init, encoder and checkpoint", error);
}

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
    static const char *const precisions[] = {"auto", "fp32", "tf32", "bf16", "fp16", "int8"};
    sl_training *t = context;
    int64_t count;
    SL_TRY(sl_ranks_require_same(t->ranks, "precision", precisions[backend->traits.precision],
                                 "set one that every card has, such as precision=fp16", error));
    SL_TRY(count_gradients(t, backend->traits, &count, error));
    return sl_allreduce_connect(t->ranks, backend, count, t->log, error);
}

sl_status sl_ranks_adapt_job(sl_training *t, sl_job *job, bool threads_are_recorded,
                             sl_error *error) {
    if (sl_ranks_is_single(t->ranks))
        return SL_OK;
    sl_host_share share;
    SL_TRY(sl_placement_share_host(t->ranks, &share, error));
    job->host_share = share.bytes;
    job->data_bytes += sl_allreduce_host_bytes(t->ranks);
    job->prepare_device = connect_devices;
    if (job->devices.device != SL_DEVICE_CPU)
        return SL_OK;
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

sl_status sl_ranks_report(sl_training *t, sl_error *error) {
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
