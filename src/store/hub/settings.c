#include "store/hub/settings.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "store/hub/cache_note.h"

enum { DEFAULT_WAIT_SECONDS = 10, LONGEST_WAIT_SECONDS = 3600 };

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

sl_path sl_expand_home(const char *path) {
    if (!sl_starts_with(path, "~/"))
        return sl_path_format("%s", path);
    struct passwd entry, *user = NULL;
    char strings[4096];
    const char *home = variable("HOME");
    if (!home && getpwuid_r(getuid(), &entry, strings, sizeof strings, &user) == 0 && user)
        home = user->pw_dir;
    return sl_path_join(home ? home : ".", path + 2);
}

sl_path sl_user_cache_folder(void) {
    return sl_expand_home(variable("XDG_CACHE_HOME") ? variable("XDG_CACHE_HOME") : "~/.cache");
}

/* The path that a variable gives, or else `name` in HF_HOME. */
static sl_path path_in_home(const char *given, const char *name) {
    const char *home = variable("HF_HOME");
    if (given)
        return sl_expand_home(given);
    if (home)
        return sl_expand_home(sl_path_join(home, name).text);
    return sl_path_format("%s/huggingface/%s", sl_user_cache_folder().text, name);
}

sl_path sl_hub_cache_folder(void) {
    return path_in_home(either_variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub");
}

static void find_token(sl_hub_client *client) {
    const char *token = either_variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        client->token_use = SL_TOKEN_FORBIDDEN;
    else if (token)
        sl_first_word(client->token.text, sizeof client->token.text, token);
    else
        sl_cache_note_read(path_in_home(variable("HF_TOKEN_PATH"), "token").text,
                           client->token.text, sizeof client->token.text);
}

sl_status sl_hub_configure(sl_hub_client *client, sl_error *error) {
    if (is_true(either_variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")))
        return sl_fail(error, "HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids a download");
    const char *endpoint = variable("HF_ENDPOINT");
    client->endpoint = sl_path_format("%s", endpoint ? endpoint : "https://huggingface.co");
    char *url = client->endpoint.text;
    while (sl_ends_with(url, "/"))
        url[strlen(url) - 1] = '\0';
    if (!sl_starts_with(url, "https://") && !sl_starts_with(url, "http://"))
        return sl_fail(error, "HF_ENDPOINT is \"%s\"; expected https://HOST", url);
    find_token(client);
    client->certificates = either_variable("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE");
    client->query_seconds = seconds_in("HF_HUB_ETAG_TIMEOUT");
    client->idle_seconds = seconds_in("HF_HUB_DOWNLOAD_TIMEOUT");
    return SL_OK;
}
