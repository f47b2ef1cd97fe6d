#include "store/hub/hub.h"

#include <string.h>

#include "base/file_names.h"
#include "base/json.h"
#include "store/checksums.h"
#include "store/encoder_folder.h"
#include "store/hub/blob.h"
#include "store/hub/cache.h"
#include "store/hub/cache_note.h"
#include "store/hub/incomplete.h"
#include "store/hub/settings.h"

enum { ATTEMPTS = 5 };

typedef struct {
    sl_repository repository;
    bool on_hub, is_sharded, is_model;
    int need_count;
    const sl_log *log;
} search;

static bool is_cached(const sl_repository *r, const sl_need *need) {
    return r->commit[0] && sl_need_find(need, sl_repository_snapshot(r).text).text[0];
}

/* What the cache cannot supply, required files first; NULL if it has everything. */
static const sl_need *first_missing(const search *s) {
    const sl_need *uncertain = NULL;
    for (const sl_need *need = sl_needs; need < sl_needs + s->need_count; need++) {
        if (is_cached(&s->repository, need))
            continue;
        if (!need->optional)
            return need;
        if (!sl_need_find(need, sl_repository_absences(&s->repository).text).text[0])
            uncertain = need;
    }
    return uncertain;
}

/* Stops at the first file that the repository lacks. */
static sl_status fetch_choice(sl_repository *r, const char *const *names, sl_error *error) {
    for (int i = 0; names[i]; i++) {
        sl_hub_file file;
        SL_TRY(sl_hub_describe(&r->client, r->name, r->commit, names[i], &file, error));
        if (!file.exists)
            return sl_cache_note_write(sl_path_join(sl_repository_absences(r).text, file.name).text,
                                       "", error);
        SL_TRY(sl_repository_fetch(r, &file, false, error));
    }
    return SL_OK;
}

static sl_status check_for_shards(search *s, sl_error *error) {
    sl_repository *r = &s->repository;
    for (int i = 0; i < SL_CHOICES && sl_shard_indexes.choices[i][0]; i++) {
        sl_hub_file index;
        SL_TRY(sl_hub_describe(&r->client, r->name, r->commit, sl_shard_indexes.choices[i][0],
                               &index, error));
        s->is_sharded = index.exists;
        if (index.exists)
            return sl_refuse_shards(sl_path_join(r->name, index.name).text, error);
    }
    return SL_OK;
}

static sl_status satisfy(search *s, const sl_need *need, sl_error *error) {
    for (int i = 0; sl_need_choice(need, i) && !is_cached(&s->repository, need); i++)
        SL_TRY(fetch_choice(&s->repository, sl_need_choice(need, i), error));
    if (need->optional || is_cached(&s->repository, need))
        return SL_OK;
    if (need == &sl_needs[SL_NEED_WEIGHTS])
        SL_TRY(check_for_shards(s, error));
    return sl_fail(error, "the repository has no %s", need->label);
}

static sl_status prepare_client(search *s, int attempts, sl_error *error) {
    sl_hub_client *client = &s->repository.client;
    client->log = s->log;
    client->attempts = attempts;
    return client->connection ? SL_OK : sl_hub_configure(client, error);
}

/* Takes every file from one commit, the revision's newest, and only then makes it the cache's own.
 */
static sl_status refresh(search *s, int attempts, sl_error *error) {
    sl_repository *r = &s->repository;
    sl_hub_file config;
    SL_TRY(prepare_client(s, attempts, error));
    SL_TRY(sl_hub_describe(&r->client, r->name, r->revision, SL_MODEL_CONFIG, &config, error));
    if (!config.exists)
        return sl_fail(
            error,
            "%s has no such model or revision, or it has no config.json (HTTP 404). Check the name",
            r->client.endpoint.text);
    if (sl_repository_is_pinned(r) && strcmp(config.commit, r->revision) != 0)
        return sl_fail(error,
                       "%s answers with another commit, %s (check HF_ENDPOINT and your proxy)",
                       r->client.endpoint.text, config.commit);
    memcpy(r->commit, config.commit, sizeof r->commit);
    SL_TRY(sl_repository_fetch(r, &config, false, error));
    for (int i = SL_NEED_CONFIG + 1; i < s->need_count; i++)
        SL_TRY(satisfy(s, &sl_needs[i], error));
    return sl_repository_is_pinned(r) ? SL_OK
                                      : sl_cache_note_write(r->reference.text, r->commit, error);
}

static void use_snapshot(const sl_repository *r, sl_encoder_files *files) {
    _Static_assert(sizeof files->revision == sizeof r->commit, "a commit must fit");
    files->folder = sl_repository_snapshot(r);
    memcpy(files->revision, r->commit, sizeof files->revision);
}

static sl_status locate_on_hub(search *s, const char *name, sl_encoder_files *files,
                               sl_error *error) {
    sl_repository *r = &s->repository;
    SL_TRY(sl_repository_find_cache(r, error));
    sl_incomplete_sweep(sl_path_join(r->folder.text, "blobs").text);
    use_snapshot(r, files);
    const sl_need *missing = first_missing(s);
    if (!missing)
        return SL_OK;
    sl_status status = refresh(s, missing->optional ? 1 : ATTEMPTS, error);
    SL_TRY(sl_check_stop(s->log, error));
    if (status == SL_OK) {
        use_snapshot(r, files);
        return SL_OK;
    }
    if (missing->optional) {
        sl_warn(s->log,
                "%s: going on without %s, which is not in the cache and may set the casing: %s",
                name, missing->label, error->message);
        memcpy(r->commit, files->revision, sizeof r->commit);
        return SL_OK;
    }
    if (missing == &sl_needs[SL_NEED_WEIGHTS] && is_cached(r, &sl_shard_indexes))
        return sl_refuse_shards(
            sl_need_find(&sl_shard_indexes, sl_repository_snapshot(r).text).text, error);
    if (!s->is_sharded)
        sl_error_prefix(error, "%s \"%s\" is not a folder, and its %s is not in the cache (%s)",
                        s->is_model ? "model" : "encoder", name, missing->label,
                        sl_path_parent(r->folder.text).text);
    return status;
}

static sl_status find_weights(sl_encoder_files *files, sl_error *error) {
    const char *folder = files->folder.text;
    files->weights = sl_need_find(&sl_needs[SL_NEED_WEIGHTS], folder);
    if (files->weights.text[0])
        return SL_OK;
    sl_path index = sl_need_find(&sl_shard_indexes, folder);
    if (index.text[0])
        return sl_refuse_shards(index.text, error);
    return sl_fail(
        error, "%s: this folder has no %s (encoder.load_weights=false starts from random weights)",
        folder, sl_needs[SL_NEED_WEIGHTS].label);
}

static bool is_relative(const char *name, const char *beside) {
    return beside && name[0] && sl_expand_home(name).text[0] != '/';
}

static sl_path as_folder(const char *name, const char *beside) {
    return is_relative(name, beside) && !sl_is_folder(name) ? sl_path_join(beside, name)
                                                            : sl_expand_home(name);
}

bool sl_encoder_is_local(const char *name, const char *beside) {
    search s = {.need_count = SL_NEED_WEIGHTS};
    return sl_is_folder(as_folder(name, beside).text) ||
           (sl_repository_take_name(&s.repository, name) &&
            sl_repository_find_cache(&s.repository, &(sl_error){0}) == SL_OK && !first_missing(&s));
}

static sl_status find(search *s, const char *name, const char *beside, sl_encoder_files *files,
                      sl_error *error) {
    *files = (sl_encoder_files){.folder = as_folder(name, beside)};
    bool relative = is_relative(name, beside);
    s->on_hub = !sl_is_folder(files->folder.text);
    if (s->on_hub && !sl_repository_take_name(&s->repository, name))
        return sl_fail(error,
                       "encoder \"%s\" is not a folder%s%s, nor a hub name such as "
                       "google-bert/bert-base-cased",
                       name, relative ? ", here or in " : "", relative ? beside : "");
    if (s->on_hub)
        SL_TRY(locate_on_hub(s, name, files, error));
    if (!sl_need_find(&sl_needs[SL_NEED_CONFIG], files->folder.text).text[0])
        return sl_fail(error, "%s: this folder has no config.json, so it is not an encoder",
                       files->folder.text);
    return s->need_count > SL_NEED_WEIGHTS ? find_weights(files, error) : SL_OK;
}

/* From the snapshot's own commit, so that the encoder stays the same. */
static sl_status fetch_again(search *s, const char *path, const sl_error *damage, sl_error *error) {
    sl_repository *r = &s->repository;
    sl_hub_file file;
    SL_TRY(prepare_client(s, ATTEMPTS, error));
    sl_warn(s->log, "%s; downloading it again", damage->message);
    SL_TRY(sl_hub_describe(&r->client, r->name, r->commit, basename(path), &file, error));
    if (!file.exists)
        return sl_fail(error, "%s no longer has it", r->client.endpoint.text);
    SL_TRY(sl_repository_fetch(r, &file, true, error));
    return sl_blob_verify(path, s->log, &(bool){0}, error);
}

sl_status sl_encoder_verify_file(const char *path, const sl_log *log, bool *blob_is_damaged,
                                 sl_error *error) {
    *blob_is_damaged = false;
    SL_TRY(sl_checksums_verify(path, SL_LIST_FOREIGN, log, error));
    return sl_is_file(path) ? sl_blob_verify(path, log, blob_is_damaged, error) : SL_OK;
}

static sl_status verify_or_repair(void *context, const char *path, sl_error *error) {
    search *s = context;
    bool damaged;
    sl_status status = sl_encoder_verify_file(path, s->log, &damaged, error);
    if (!damaged)
        return status;
    if (!s->on_hub) {
        sl_error_append(error, "; give the encoder by its name on the hub, to have it downloaded "
                               "again");
        return status;
    }
    sl_error cause;
    if (fetch_again(s, path, error, &cause) == SL_OK)
        return SL_OK;
    SL_TRY(sl_check_stop(s->log, error));
    sl_error_append(error,
                    ". It could not be downloaded again: %s. Run again where it can be, or replace "
                    "it with a whole copy",
                    cause.message);
    return SL_ERROR;
}

sl_status sl_encoder_locate(const char *name, const char *beside, bool with_weights,
                            const sl_log *log, sl_encoder_files *files, sl_error *error) {
    search s = {.need_count = with_weights ? SL_NEEDS : SL_NEED_WEIGHTS, .log = log};
    sl_status status;
    SL_CHECK(find(&s, name, beside, files, error));
    SL_CHECK(verify_or_repair(&s, sl_path_join(files->folder.text, SL_MODEL_CONFIG).text, error));
    SL_CHECK(sl_tokenizer_files_visit(files->folder.text, verify_or_repair, &s, error));
    if (with_weights)
        status = verify_or_repair(&s, files->weights.text, error);
done:
    sl_hub_disconnect(&s.repository.client);
    return status;
}

sl_status sl_encoder_locate_unverified(const char *name, const char *beside, const sl_log *log,
                                       sl_encoder_files *files, sl_error *error) {
    search s = {.need_count = SL_NEEDS, .log = log};
    sl_status status = find(&s, name, beside, files, error);
    sl_hub_disconnect(&s.repository.client);
    return status;
}

bool sl_is_hub_model(const char *name) {
    static const char *const endings[] = {".json", ".jsonnet", ".gz", ".tgz", ".tar"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (sl_ends_with(name, endings[i]))
            return false;
    sl_path owner = sl_path_format("%.*s", (int)strcspn(name, "/@"), name);
    return name[strlen(owner.text)] == '/' && !sl_is_folder(owner.text) &&
           sl_repository_take_name(&(sl_repository){0}, name);
}

static sl_status fetch_unless_known(search *s, const sl_need *need, sl_error *error) {
    const sl_repository *r = &s->repository;
    if (is_cached(r, need) ||
        (need->optional && sl_need_find(need, sl_repository_absences(r).text).text[0]))
        return SL_OK;
    SL_TRY(prepare_client(s, ATTEMPTS, error));
    return satisfy(s, need, error);
}

/* Adapters name their base, which has the tokenizer. An encoder is no model, and reading it says
 * so, without its weights. */
static sl_status fetch_models_files(search *s, const json_t *config, sl_error *error) {
    static const sl_need checksums = {SL_CHECKSUMS, {{SL_CHECKSUMS}}, .optional = true};
    static const sl_need weights = {.label = SL_MODEL_WEIGHTS, .choices = {{SL_MODEL_WEIGHTS}}};
    if (!json_object_get(config, "format_version"))
        return SL_OK;
    SL_TRY(fetch_unless_known(s, &checksums, error));
    if (!json_object_get(config, "base")) {
        SL_TRY(fetch_unless_known(s, &sl_needs[SL_NEED_VOCABULARY], error));
        SL_TRY(fetch_unless_known(s, &sl_needs[SL_NEED_TOKENIZER_CONFIG], error));
    }
    return fetch_unless_known(s, &weights, error);
}

sl_status sl_hub_model_locate(const char *name, const sl_log *log, sl_path *folder,
                              sl_error *error) {
    search s = {.need_count = SL_NEED_CONFIG + 1, .is_model = true, .log = log};
    sl_encoder_files files;
    json_t *config = NULL;
    sl_status status;
    SL_CHECK(find(&s, name, NULL, &files, error));
    *folder = files.folder;
    SL_CHECK(sl_json_read(sl_path_join(folder->text, SL_MODEL_CONFIG).text, &config, error));
    if ((status = fetch_models_files(&s, config, error)) != SL_OK)
        sl_error_prefix(error, "%s", name);
done:
    json_decref(config);
    sl_hub_disconnect(&s.repository.client);
    return status;
}
