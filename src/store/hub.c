/* The cache is laid out as huggingface_hub's:
 *
 *   models--OWNER--NAME/refs/BRANCH              its commit; a tag's likewise
 *                       blobs/TAG                a file's content
 *                       snapshots/COMMIT/FILE    a link to its blob
 *                       .no_exist/COMMIT/FILE    empty; the repository has no such file
 *   .locks/models--OWNER--NAME/TAG.lock
 */
#include "store/hub.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "store/hub_client.h"

enum { ATTEMPTS = 5, DEFAULT_WAIT_SECONDS = 10, LONGEST_WAIT_SECONDS = 3600 };

enum { CHOICES = 3, FILES_A_CHOICE = 2, LONGEST_NAME = 200 };

/* Any choice will do if all its files are there, and the first is preferred. */
typedef struct {
    const char *label;
    const char *choices[CHOICES][FILES_A_CHOICE];
    bool optional;
} need;

enum { CONFIG, VOCABULARY, TOKENIZER_CONFIG, WEIGHTS, NEEDS };

static const need needs[NEEDS] = {
    [CONFIG] = {"config.json", {{"config.json"}}},
    [VOCABULARY] = {"vocab.txt, tokenizer.json, or vocab.json with merges.txt",
                    {{"vocab.txt"}, {"tokenizer.json"}, {"vocab.json", "merges.txt"}}},
    [TOKENIZER_CONFIG] = {"tokenizer_config.json", {{"tokenizer_config.json"}}, .optional = true},
    [WEIGHTS] = {"model.safetensors or pytorch_model.bin",
                 {{"model.safetensors"}, {"pytorch_model.bin"}}},
};

typedef struct {
    char name[LONGEST_NAME + 1];
    const char *revision;
    int need_count;
    sl_path folder, locks, reference; /* the last holds a branch's or a tag's commit */
    char commit[SL_COMMIT_SIZE];      /* "" while unknown */
    sl_hub_client client;
} repository;

/* The first file of the first choice that the folder has; "" if it has none. */
static sl_path find_in(const char *folder, const need *wanted) {
    for (int i = 0; i < CHOICES && wanted->choices[i][0]; i++) {
        sl_path path = sl_path_join(folder, wanted->choices[i][0]);
        const char *second = wanted->choices[i][1];
        if (sl_is_file(path.text) && (!second || sl_is_file(sl_path_join(folder, second).text)))
            return path;
    }
    return (sl_path){""};
}

/* NULL if it is unset or empty. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static const char *either_variable(const char *first, const char *second) {
    return variable(first) ? variable(first) : variable(second);
}

static bool is_true(const char *value) {
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

static long seconds_in(const char *name) {
    const char *value = variable(name);
    long seconds = value ? strtol(value, NULL, 10) : 0;
    return seconds > 0 ? sl_min(seconds, LONGEST_WAIT_SECONDS) : DEFAULT_WAIT_SECONDS;
}

static sl_path expand_home(const char *path) {
    if (!sl_starts_with(path, "~/"))
        return sl_path_format("%s", path);
    struct passwd entry, *user = NULL;
    char strings[4096];
    const char *home = variable("HOME");
    if (!home && getpwuid_r(getuid(), &entry, strings, sizeof strings, &user) == 0 && user)
        home = user->pw_dir;
    return sl_path_join(home ? home : ".", path + 2);
}

/* The path that a variable gives, or else `name` in HF_HOME. */
static sl_path path_in_home(const char *given, const char *name) {
    const char *home = variable("HF_HOME"), *caches = variable("XDG_CACHE_HOME");
    if (given)
        return expand_home(given);
    if (home)
        return expand_home(sl_path_join(home, name).text);
    return expand_home(
        sl_path_format("%s/huggingface/%s", caches ? caches : "~/.cache", name).text);
}

static void trim_into(char *word, size_t size, const char *text) {
    text += strspn(text, " \t\r\n");
    snprintf(word, size, "%.*s", (int)strcspn(text, " \t\r\n"), text);
}

/* The file's first word; "" if it cannot be read. */
static void read_word(const char *path, char *word, size_t size) {
    sl_text text = {0};
    sl_error ignored;
    trim_into(word, size,
              sl_read_file(path, &text, &ignored) == SL_OK ? sl_text_string(&text) : "");
    sl_text_free(&text);
}

static sl_status configure(sl_hub_client *client, sl_error *error) {
    const char *endpoint = variable("HF_ENDPOINT");
    const char *token = either_variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    client->endpoint = sl_path_format("%s", endpoint ? endpoint : "https://huggingface.co");
    char *url = client->endpoint.text;
    while (sl_ends_with(url, "/"))
        url[strlen(url) - 1] = '\0';
    if (!sl_starts_with(url, "https://") && !sl_starts_with(url, "http://"))
        return sl_fail(error, "HF_ENDPOINT is \"%s\"; expected https://HOST", url);
    if (token)
        trim_into(client->token.text, sizeof client->token.text, token);
    else
        read_word(path_in_home(variable("HF_TOKEN_PATH"), "token").text, client->token.text,
                  sizeof client->token.text);
    client->certificates = either_variable("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE");
    client->query_seconds = seconds_in("HF_HUB_ETAG_TIMEOUT");
    client->idle_seconds = seconds_in("HF_HUB_DOWNLOAD_TIMEOUT");
    return SL_OK;
}

/* NAME or OWNER/NAME, by the hub's rules. */
static bool is_hub_name(const char *name) {
    const char *slash = strchr(name, '/');
    for (const char *c = name; *c; c++) {
        bool at_edge = c == name || c[-1] == '/' || !c[1] || c[1] == '/';
        if (!isalnum((unsigned char)*c) && *c != '_' && (at_edge || !strchr("-./", *c)))
            return false;
    }
    return name[0] && slash == strrchr(name, '/') && !strstr(name, "--") && !strstr(name, "..");
}

/* A branch or a tag becomes a path in the cache, so no part of it may start with a period. */
static bool is_revision(const char *revision) {
    for (const char *c = revision; *c; c++) {
        bool starts_part = c == revision || c[-1] == '/';
        if (!isalnum((unsigned char)*c) && *c != '_' && (starts_part || !strchr("-+./", *c)))
            return false;
    }
    return revision[0] && strlen(revision) <= LONGEST_NAME && !sl_ends_with(revision, "/");
}

static bool is_commit(const char *revision) {
    return strspn(revision, "0123456789abcdef") == 40 && !revision[40];
}

/* Splits NAME[@REVISION], and says whether NAME is a hub name. */
static bool take_name(repository *r, const char *name) {
    const char *mark = strchrnul(name, '@');
    r->revision = *mark ? mark + 1 : "main";
    snprintf(r->name, sizeof r->name, "%.*s", (int)(mark - name), name);
    return mark - name <= LONGEST_NAME && is_hub_name(r->name);
}

static void find_cache(repository *r) {
    sl_path cache = path_in_home(either_variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub");
    const char *slash = strchrnul(r->name, '/');
    sl_path own = sl_path_format("models--%.*s%s%s", (int)(slash - r->name), r->name,
                                 *slash ? "--" : "", *slash ? slash + 1 : "");
    r->folder = sl_path_join(cache.text, own.text);
    r->locks = sl_path_join(sl_path_join(cache.text, ".locks").text, own.text);
    r->reference = sl_path_format("%s/refs/%s", r->folder.text, r->revision);
    if (is_commit(r->revision))
        trim_into(r->commit, sizeof r->commit, r->revision);
    else
        read_word(r->reference.text, r->commit, sizeof r->commit);
}

static sl_path snapshot_of(const repository *r) {
    return sl_path_format("%s/snapshots/%s", r->folder.text, r->commit);
}

static sl_path absences_of(const repository *r) {
    return sl_path_format("%s/.no_exist/%s", r->folder.text, r->commit);
}

/* What the cache cannot supply, required files first; NULL if it has everything. */
static const need *first_missing(const repository *r) {
    const need *uncertain = NULL;
    for (const need *wanted = needs; wanted < needs + r->need_count; wanted++) {
        if (r->commit[0] && find_in(snapshot_of(r).text, wanted).text[0])
            continue;
        if (!wanted->optional)
            return wanted;
        if (!find_in(absences_of(r).text, wanted).text[0])
            uncertain = wanted;
    }
    return uncertain;
}

static sl_status fetch_locked(repository *r, const sl_hub_file *file, sl_error *error) {
    sl_path blob = sl_path_format("%s/blobs/%s", r->folder.text, file->tag);
    sl_path link = sl_path_join(snapshot_of(r).text, file->name);
    if (sl_is_file(link.text))
        return SL_OK;
    if (!sl_is_file(blob.text)) {
        if (file->size >= 1 << 20)
            sl_note(r->client.log, "downloading %s of %s (%s) to %s", file->name, r->name,
                    sl_label_bytes(file->size).text, r->folder.text);
        SL_TRY(sl_hub_download(&r->client, file, blob.text, error));
    }
    unlink(link.text); /* it may point to a blob that was deleted */
    if (symlink(sl_path_format("../../blobs/%s", file->tag).text, link.text) == 0 ||
        sl_is_file(link.text))
        return SL_OK;
    /* Where the file system has no links, the snapshot holds the file itself. */
    if ((errno == EPERM || errno == ENOTSUP) && rename(blob.text, link.text) == 0)
        return SL_OK;
    return sl_fail(error, "%s: cannot write: %s", link.text, strerror(errno));
}

/* Where the file system has no locks, the hash still keeps a mixed file from being taken. */
static sl_status wait_for_lock(int lock, const char *name, const sl_log *log, sl_error *error) {
    for (bool first = true; flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         first = false) {
        if (first)
            sl_note(log, "waiting for another process that is downloading %s", name);
        SL_TRY(sl_wait(log, 0.1, error));
    }
    return SL_OK;
}

static sl_status fetch(repository *r, const sl_hub_file *file, sl_error *error) {
    SL_TRY(sl_make_folders(r->locks.text, error));
    SL_TRY(sl_make_folders(sl_path_join(r->folder.text, "blobs").text, error));
    SL_TRY(sl_make_folders(snapshot_of(r).text, error));
    sl_path path = sl_path_format("%s/%s.lock", r->locks.text, file->tag);
    int lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0664);
    if (lock < 0)
        return sl_fail(error, "%s: cannot write: %s", path.text, strerror(errno));
    sl_status status = wait_for_lock(lock, file->name, r->client.log, error);
    if (status == SL_OK)
        status = fetch_locked(r, file, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", file->name);
    close(lock);
    return status;
}

static sl_status write_note(sl_path path, const char *content, sl_error *error) {
    SL_TRY(sl_make_folders(sl_path_parent(path.text).text, error));
    return sl_write_file(path.text, content, (int64_t)strlen(content), error);
}

/* Stops at the first file that the repository lacks. */
static sl_status fetch_choice(repository *r, const char *const *names, sl_error *error) {
    for (int i = 0; i < FILES_A_CHOICE && names[i]; i++) {
        sl_hub_file file;
        SL_TRY(sl_hub_describe(&r->client, r->name, r->commit, names[i], &file, error));
        if (!file.exists)
            return write_note(sl_path_join(absences_of(r).text, file.name), "", error);
        SL_TRY(fetch(r, &file, error));
    }
    return SL_OK;
}

static sl_status satisfy(repository *r, const need *wanted, sl_error *error) {
    for (int i = 0; !find_in(snapshot_of(r).text, wanted).text[0]; i++) {
        if (i == CHOICES)
            return wanted->optional ? SL_OK
                                    : sl_fail(error, "the repository has no %s", wanted->label);
        SL_TRY(fetch_choice(r, wanted->choices[i], error));
    }
    return SL_OK;
}

/* Takes every file from one commit, the revision's newest, and only then makes it the cache's own.
 */
static sl_status refresh(repository *r, sl_error *error) {
    sl_hub_file config;
    if (is_true(either_variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")))
        return sl_fail(error, "HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids a download");
    SL_TRY(configure(&r->client, error));
    SL_TRY(sl_hub_describe(&r->client, r->name, r->revision, "config.json", &config, error));
    if (!config.exists)
        return sl_fail(
            error,
            "%s has no such model or revision, or it has no config.json (HTTP 404). Check the name",
            r->client.endpoint.text);
    if (is_commit(r->revision) && strcmp(config.commit, r->revision) != 0)
        return sl_fail(error,
                       "%s answers with another commit, %s (check HF_ENDPOINT and your proxy)",
                       r->client.endpoint.text, config.commit);
    memcpy(r->commit, config.commit, sizeof r->commit);
    SL_TRY(fetch(r, &config, error));
    for (int i = CONFIG + 1; i < r->need_count; i++)
        SL_TRY(satisfy(r, &needs[i], error));
    return is_commit(r->revision) ? SL_OK : write_note(r->reference, r->commit, error);
}

static void use_snapshot(const repository *r, sl_encoder_files *files) {
    _Static_assert(sizeof files->revision == sizeof r->commit, "a commit must fit");
    files->folder = snapshot_of(r);
    memcpy(files->revision, r->commit, sizeof files->revision);
}

static sl_status locate_on_hub(repository *r, const char *name, const sl_log *log,
                               sl_encoder_files *files, sl_error *error) {
    if (!is_revision(r->revision))
        return sl_fail(
            error, "encoder \"%s\": expected a commit's hash, a branch or a tag after the @", name);
    find_cache(r);
    use_snapshot(r, files);
    const need *missing = first_missing(r);
    if (!missing)
        return SL_OK;
    r->client = (sl_hub_client){.log = log, .attempts = missing->optional ? 1 : ATTEMPTS};
    sl_status status = refresh(r, error);
    sl_hub_disconnect(&r->client);
    SL_TRY(sl_check_stop(log, error));
    if (status == SL_OK) {
        use_snapshot(r, files);
    } else if (missing->optional) {
        sl_warn(log,
                "%s: going on without %s, which is not in the cache and may set the casing: %s",
                name, missing->label, error->message);
        status = SL_OK;
    } else {
        sl_error_prefix(error,
                        "encoder \"%s\" is not a folder, and its %s is not in the cache (%s)", name,
                        missing->label, sl_path_parent(r->folder.text).text);
    }
    return status;
}

sl_status sl_encoder_locate(const char *name, const char *beside, bool with_weights,
                            const sl_log *log, sl_encoder_files *files, sl_error *error) {
    *files = (sl_encoder_files){.folder = expand_home(name)};
    bool relative = beside && name[0] && files->folder.text[0] != '/';
    if (relative && !sl_is_folder(name))
        files->folder = sl_path_join(beside, name);
    if (!sl_is_folder(files->folder.text)) {
        repository r = {.need_count = with_weights ? NEEDS : WEIGHTS};
        if (!take_name(&r, name))
            return sl_fail(error,
                           "encoder \"%s\" is not a folder%s%s, nor a hub name such as "
                           "google-bert/bert-base-cased",
                           name, relative ? ", here or in " : "", relative ? beside : "");
        SL_TRY(locate_on_hub(&r, name, log, files, error));
    }
    const char *folder = files->folder.text;
    if (!find_in(folder, &needs[CONFIG]).text[0])
        return sl_fail(error, "%s: this folder has no config.json, so it is not an encoder",
                       folder);
    if (!with_weights)
        return SL_OK;
    files->weights = find_in(folder, &needs[WEIGHTS]);
    if (!files->weights.text[0])
        return sl_fail(error,
                       "%s: this folder has no %s (encoder.load_weights=false starts from "
                       "random weights)",
                       folder, needs[WEIGHTS].label);
    return SL_OK;
}
