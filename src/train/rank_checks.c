#include "train/rank_checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/array.h"
#include "config/options.h"

#define SAME_COMMAND "give every rank the same command and the same files"

/* Each host may have the data at another path, and each rank its own memory keys. */
static sl_status check_config(sl_ranks *ranks, sl_config config, sl_error *error) {
    const int roles = SL_ROLE_RESULT | SL_ROLE_RUN;
    config.training.train_data.text[0] = config.training.dev_data.text[0] = '\0';
    for (const sl_option *option = sl_options; option->name; option++)
        if (option->roles & roles)
            SL_TRY(sl_ranks_require_same(ranks, option->name,
                                         sl_config_value(&config, option->name).text, SAME_COMMAND,
                                         error));
    return SL_OK;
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
    bool piped = strcmp(request->config->training.train_data.text, "-") == 0 ||
                 strcmp(request->config->training.dev_data.text, "-") == 0;
    for (int i = 0; i < request->corpus_count; i++)
        piped |= strcmp(request->corpora[i].path, "-") == 0;
    if (piped)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "every rank reads all the data, so give a file in place of -");
    SL_TRY(sl_ranks_require_same(t->ranks, "their flags", flags.text, SAME_COMMAND, error));
    return check_config(t->ranks, *request->config, error);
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

static sl_status add_to_checksum(sl_backend *backend, sl_tensor row, uLong *checksum,
                                 sl_error *error) {
    enum { CHUNK = 1 << 18 };
    float *values = sl_allocate(CHUNK, sizeof *values);
    if (!values)
        return sl_out_of_memory(error);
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
    sl_tensor values = t->engine.model->all.value, packed = t->engine.model->all_packed;
    uLong checksum = 0;
    SL_TRY(add_to_checksum(&t->engine.backend, values, &checksum, error));
    SL_TRY(add_to_checksum(&t->engine.backend, packed, &checksum, error));
    char text[96];
    snprintf(text, sizeof text, "%s with the checksum %08lx",
             sl_label_count(values.columns + packed.columns).text, checksum);
    return sl_ranks_require_same(t->ranks, "their weights", text,
                                 "give every rank the same --init, encoder and checkpoint", error);
}
