#include "store/hub/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "store/digest.h"
#include "store/hub/incomplete.h"
#include "store/hub/retry.h"

enum { REDIRECT_LIMIT = 10, HEADER_SIZE = 128 };
enum { PROGRESS_FROM_BYTES = 1 << 20, MOST_LOST_FILES = 100 };

/* One try at a URL and those that it redirects to. */
typedef struct {
    sl_hub_client *client;
    const sl_hub_file *file;
    int output;       /* the incomplete file; -1 to ask only for the headers */
    int64_t position; /* bytes in that file */
    bool started;     /* the wanted bytes have begun to come */
    int write_error;  /* an errno */

    long status;
    bool sent_token; /* with the last request */
    sl_hub_failure failure;
    /* A redirect's headers describe the file too, so these gather over all the responses. */
    char commit[HEADER_SIZE], tag[HEADER_SIZE], linked_tag[HEADER_SIZE], linked_size[HEADER_SIZE];
    char error_code[HEADER_SIZE];
} exchange;

static void keep_header(const char *line, size_t length, const char *name, char *value) {
    size_t first = strlen(name);
    if (length < first || strncasecmp(line, name, first) != 0)
        return;
    while (first < length && line[first] == ' ')
        first++;
    if (length - first >= 2 && memcmp(line + first, "W/", 2) == 0)
        first += 2;
    while (first < length && line[first] == '"')
        first++;
    while (length > first && strchr("\r\n \"", line[length - 1]))
        length--;
    snprintf(value, HEADER_SIZE, "%.*s", (int)(length - first), line + first);
}

static size_t on_header(char *line, size_t size, size_t count, void *context) {
    exchange *x = context;
    keep_header(line, size * count, "x-repo-commit:", x->commit);
    keep_header(line, size * count, "etag:", x->tag);
    keep_header(line, size * count, "x-linked-etag:", x->linked_tag);
    keep_header(line, size * count, "x-linked-size:", x->linked_size);
    keep_header(line, size * count, "x-error-code:", x->error_code);
    sl_hub_failure_take_header(&x->failure, line, size * count);
    return size * count;
}

static void report(const exchange *x, int64_t done, int64_t total) {
    if (x->file->size >= PROGRESS_FROM_BYTES)
        sl_log_progress(
            x->client->log,
            (sl_progress){.task = x->file->name, .unit = "bytes", .done = done, .total = total});
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    exchange *x = context;
    int64_t length = (int64_t)(size * count);
    curl_easy_getinfo(x->client->connection, CURLINFO_RESPONSE_CODE, &x->status);
    if (x->status != 200 && x->status != 206)
        return size * count;
    if (!x->started && x->status == 200) { /* the server sends it all, whatever range we asked */
        x->position = 0;
        x->write_error = ftruncate(x->output, 0) == 0 ? 0 : errno;
    }
    x->started = true;
    if (x->file->size >= 0 && length > x->file->size - x->position)
        return 0;
    for (int64_t done = 0; done < length && !x->write_error;) {
        ssize_t written = pwrite(x->output, bytes + done, (size_t)(length - done), x->position);
        x->write_error = written < 0 && errno != EINTR ? errno : 0;
        done += sl_max(written, 0);
        x->position += sl_max(written, 0);
    }
    if (x->position < x->file->size)
        report(x, x->position, x->file->size);
    return x->write_error ? 0 : size * count;
}

/* libcurl calls this at least once a second, even while nothing arrives. */
static int on_progress(void *context, curl_off_t expected, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent) {
    (void)expected, (void)got, (void)to_send, (void)sent;
    const exchange *x = context;
    return sl_check_stop(x->client->log, &(sl_error){0}) != SL_OK;
}

static bool at_endpoint(const sl_hub_client *client, const char *url) {
    const char *endpoint = client->endpoint.text, *host = strstr(endpoint, "://");
    size_t length = host ? (size_t)(strchrnul(host + 3, '/') - endpoint) : 0;
    return host && strncmp(url, endpoint, length) == 0 && url[length] == '/';
}

static void prepare(exchange *x, const char *url) {
    const sl_hub_client *client = x->client;
    CURL *curl = client->connection;
    bool query = x->output < 0;
    x->failure = (sl_hub_failure){0};
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "spanlink");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)query);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, client->query_seconds);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, query ? client->query_seconds : 0L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, query ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, client->idle_seconds);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, x);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, x);
    if (client->certificates)
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->certificates);
    x->sent_token =
        client->token.text[0] && client->token_use == SL_TOKEN_SENT && at_endpoint(client, url);
    if (x->sent_token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->token.text);
    }
    if (x->position > 0)
        curl_easy_setopt(curl, CURLOPT_RANGE, sl_path_format("%" PRId64 "-", x->position).text);
}

static sl_status transfer_failure(exchange *x, CURLcode code, sl_error *error) {
    x->failure.is_transient = false;
    SL_TRY(sl_check_stop(x->client->log, error));
    if (code == CURLE_OUT_OF_MEMORY)
        return sl_out_of_memory(error);
    if (x->write_error)
        return sl_fail(error, "cannot write to the cache: %s (HF_HUB_CACHE moves it)",
                       strerror(x->write_error));
    if (code == CURLE_WRITE_ERROR)
        return sl_fail(error, "the server sends more than the %s bytes that it announced",
                       sl_label_count(x->file->size).text);
    bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    x->failure.is_transient = !untrusted && code != CURLE_URL_MALFORMAT;
    return sl_fail(error, "%s %s: %s%s", x->started ? "lost the connection to" : "cannot reach",
                   x->client->endpoint.text, curl_easy_strerror(code),
                   untrusted ? " (SSL_CERT_FILE names the certificates to trust)" : "");
}

static bool is_refusal(long status) {
    return status == 401 || status == 403;
}

static const char *advice_on_token(const sl_hub_client *client) {
    if (client->token_use == SL_TOKEN_FORBIDDEN)
        return "HF_HUB_DISABLE_IMPLICIT_TOKEN keeps your token back, so for a private or gated "
               "model unset that and set HF_TOKEN";
    return client->token.text[0] ? "check that your token (HF_TOKEN) is valid and may read it"
                                 : "for a private or gated model, set HF_TOKEN";
}

static sl_status judge_status(exchange *x, sl_error *error) {
    const char *endpoint = x->client->endpoint.text;
    if (x->status == 200 || x->status == 206 || (x->status == 404 && x->output < 0))
        return SL_OK;
    /* The hub answers 401 for a repository that does not exist, too. */
    if (is_refusal(x->status))
        return sl_fail(error,
                       "%s has no such model, or refuses access to it (HTTP %ld). Check the "
                       "name; %s",
                       endpoint, x->status, advice_on_token(x->client));
    x->failure.is_rate_limit = x->status == 429;
    x->failure.is_transient = x->status == 408 || x->status == 429 || x->status >= 500;
    return sl_fail(error, "%s answers HTTP %ld%s", endpoint, x->status,
                   x->failure.is_rate_limit ? " (its rate limit)" : "");
}

/* Redirects are followed here, not by libcurl, so that the rule for the token is our own. */
static sl_status follow_redirects(exchange *x, sl_error *error) {
    sl_hub_client *client = x->client;
    if (!client->connection)
        client->connection = curl_easy_init();
    if (!client->connection)
        return errno == ENOMEM ? sl_out_of_memory(error) : sl_fail(error, "cannot start libcurl");
    char url[1 << 14];
    snprintf(url, sizeof url, "%s", x->file->url.text);
    for (int redirects = 0; redirects <= REDIRECT_LIMIT; redirects++) {
        prepare(x, url);
        CURLcode code = curl_easy_perform(client->connection);
        if (code != CURLE_OK)
            return transfer_failure(x, code, error);
        const char *next = NULL;
        curl_easy_getinfo(client->connection, CURLINFO_RESPONSE_CODE, &x->status);
        curl_easy_getinfo(client->connection, CURLINFO_REDIRECT_URL, &next);
        if (!next)
            return judge_status(x, error);
        if (x->output < 0 && x->commit[0] && x->linked_tag[0] && x->linked_size[0])
            return SL_OK;
        bool allowed = sl_starts_with(next, "https://") ||
                       (sl_starts_with(next, "http://") && sl_starts_with(url, "http://"));
        if (!allowed || snprintf(url, sizeof url, "%s", next) >= (int)sizeof url)
            return sl_fail(error, "refused a redirect to %.100s, which is not https", next);
    }
    return sl_fail(error, "%s redirects over %d times", client->endpoint.text, REDIRECT_LIMIT);
}

/* The hub refuses a token that has expired or was revoked, even for a model that needs none. */
static sl_status perform(exchange *x, sl_error *error) {
    sl_hub_client *client = x->client;
    exchange anonymous = *x;
    sl_status status = follow_redirects(x, error);
    if (status == SL_OK || !x->sent_token || !is_refusal(x->status))
        return status;
    sl_error cause;
    client->token_use = SL_TOKEN_REFUSED;
    sl_status second = follow_redirects(&anonymous, &cause);
    bool is_hidden = anonymous.status == 404 && strcmp(anonymous.error_code, "RepoNotFound") == 0;
    if (is_refusal(anonymous.status) || is_hidden) {
        client->token_use = SL_TOKEN_SENT;
        return status;
    }
    sl_warn(client->log,
            "%s refuses your token (HTTP %ld), so going on without it; renew or remove it "
            "(HF_TOKEN, or the file `token` in HF_HOME)",
            client->endpoint.text, x->status);
    *x = anonymous;
    if (second != SL_OK)
        *error = cause;
    return second;
}

static bool pause_to_retry(const exchange *x, int failures, sl_error *error) {
    const sl_hub_client *client = x->client;
    return sl_pause_to_retry(&x->failure, failures, client->attempts, x->file->name, client->log,
                             error);
}

static bool is_safe_name(const char *name) {
    const char *safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:=+";
    return name[0] && name[0] != '.' && !name[strspn(name, safe)];
}

static sl_status read_description(const exchange *x, sl_hub_file *file, sl_error *error) {
    const char *endpoint = x->client->endpoint.text;
    if (x->status == 404) {
        if (strcmp(x->error_code, "RevisionNotFound") == 0)
            return sl_fail(error,
                           "%s has the model but not that revision (HTTP 404). Check the commit, "
                           "branch or tag",
                           endpoint);
        bool only_the_file = !x->error_code[0] || strcmp(x->error_code, "EntryNotFound") == 0;
        return only_the_file
                   ? SL_OK
                   : sl_fail(error, "%s has no such model (HTTP 404). Check the name", endpoint);
    }
    const char *tag = x->linked_tag[0] ? x->linked_tag : x->tag;
    if (!is_safe_name(x->commit) || strlen(x->commit) >= sizeof file->commit || !is_safe_name(tag))
        return sl_fail(error,
                       "%s does not answer as a model hub does, with X-Repo-Commit and ETag "
                       "(check HF_ENDPOINT and your proxy)",
                       endpoint);
    curl_off_t length = -1;
    curl_easy_getinfo(x->client->connection, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    file->exists = true;
    file->size = sl_max(x->linked_size[0] ? strtoll(x->linked_size, NULL, 10) : length, -1);
    memcpy(file->commit, x->commit, sizeof file->commit);
    memcpy(file->tag, tag, HEADER_SIZE);
    return SL_OK;
}

/* A branch's name may have slashes, as refs/pr/1 does. */
static sl_path escape_slashes(const char *revision) {
    sl_path escaped = {""};
    for (char *end = escaped.text; *revision && end + 3 < escaped.text + PATH_MAX; revision++)
        end = *revision == '/' ? stpcpy(end, "%2F") : mempcpy(end, revision, 1);
    return escaped;
}

sl_status sl_hub_describe(sl_hub_client *client, const char *repository, const char *revision,
                          const char *name, sl_hub_file *file, sl_error *error) {
    *file = (sl_hub_file){.name = name,
                          .url = sl_path_format("%s/%s/resolve/%s/%s", client->endpoint.text,
                                                repository, escape_slashes(revision).text, name)};
    for (int failures = 1;; failures++) {
        exchange x = {.client = client, .file = file, .output = -1};
        if (perform(&x, error) == SL_OK)
            return read_description(&x, file, error);
        if (!pause_to_retry(&x, failures, error))
            return SL_ERROR;
    }
}

/* Gets the rest of the file, and checks the whole. A wrong file is emptied. */
static sl_status complete(exchange *x, sl_error *error) {
    const sl_hub_file *file = x->file;
    x->position = lseek(x->output, 0, SEEK_END);
    if (x->position < 0 || x->position > file->size) {
        x->position = 0;
        if (ftruncate(x->output, 0) != 0)
            return sl_fail(error, "cannot write to the cache: %s", strerror(errno));
    }
    if (x->position != file->size)
        SL_TRY(perform(x, error));
    x->failure = (sl_hub_failure){.is_transient = true};
    if (x->position < file->size)
        return sl_fail(error, "the download stopped after %s of %s bytes",
                       sl_label_count(x->position).text, sl_label_count(file->size).text);
    bool matches;
    SL_TRY(sl_digest_matches(x->output, file->tag, x->client->log, &matches, error));
    if (matches)
        return SL_OK;
    x->position = 0;
    x->failure.is_transient = ftruncate(x->output, 0) == 0;
    return sl_fail(error, "the download does not have the hash that the hub gave for it");
}

static sl_status download_into(sl_hub_client *client, const sl_hub_file *file,
                               sl_incomplete *download, sl_error *error) {
    exchange x;
    sl_status status;
    int64_t furthest = 0;
    int failures = 0;
    do {
        x = (exchange){.client = client, .file = file, .output = download->file};
        status = complete(&x, error);
        failures =
            x.position > furthest ? 1 : failures + 1; /* a try that makes progress does not count */
        furthest = sl_max(furthest, x.position);
    } while (status == SL_ERROR && pause_to_retry(&x, failures, error));
    SL_TRY(status);
    SL_TRY(sl_incomplete_publish(download, client->log, error));
    report(&x, x.position, x.position);
    return SL_OK;
}

sl_status sl_hub_download(sl_hub_client *client, const sl_hub_file *file, const char *path,
                          sl_error *error) {
    sl_status status = SL_OK;
    bool lost = true;
    for (int tries = 0; lost && tries < MOST_LOST_FILES; tries++) {
        sl_incomplete download;
        status = sl_incomplete_open(&download, path, file->size, client->log, error);
        if (status == SL_OK)
            status = download_into(client, file, &download, error);
        lost = status == SL_ERROR && sl_incomplete_is_lost(&download);
        sl_incomplete_close(&download);
    }
    return status;
}

void sl_hub_disconnect(sl_hub_client *client) {
    curl_easy_cleanup(client->connection);
    client->connection = NULL;
}
