#include "config/jsonnet.h"

#include <errno.h>
#include <libjsonnet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "base/system.h"

enum { SIZE_LIMIT = 1 << 20, NESTING_LIMIT = 100 };

/* libjsonnet's parser recurses without a limit. Brackets in strings count too, which is harmless.
 */
static bool nests_too_deep(const char *source) {
    int depth = 0;
    for (const char *c = source; *c && depth <= NESTING_LIMIT; c++)
        depth = (int)sl_max(depth + !!strchr("([{", *c) - !!strchr(")]}", *c), 0);
    return depth > NESTING_LIMIT;
}

static sl_status pass_environment(struct JsonnetVm *machine, sl_error *error) {
    for (char **entry = environ; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals)
            continue;
        char *name = strndup(*entry, (size_t)(equals - *entry));
        if (!name)
            return sl_out_of_memory(error);
        jsonnet_ext_var(machine, name, equals + 1);
        free(name);
    }
    return SL_OK;
}

static sl_status explain(const char *name, const char *report, sl_error *error) {
    static const char undefined[] = "undefined external variable: ", syntax[] = "STATIC ERROR: ";
    const char *variable = strstr(report, undefined);
    if (variable) {
        variable += strlen(undefined);
        return sl_fail(error, "%s: it reads the environment variable %.*s, which is not set", name,
                       (int)strcspn(variable, "\n"), variable);
    }
    if (sl_starts_with(report, syntax)) { /* the rest starts with the place */
        report += strlen(syntax);
        return sl_fail(error, "%.*s (expected JSON or Jsonnet)", (int)strcspn(report, "\n"),
                       report);
    }
    return sl_fail(error, "%s: %.*s", name, (int)strlen(report) - sl_ends_with(report, "\n"),
                   report);
}

static sl_status run_jsonnet(const char *name, const char *source, json_t **value,
                             sl_error *error) {
    if (!sl_can_allocate(16 << 20)) /* twice what it takes to start; it aborts if it runs out */
        return sl_out_of_memory(error);
    struct JsonnetVm *machine = jsonnet_make();
    jsonnet_max_trace(machine, 4);
    sl_status status = pass_environment(machine, error);
    if (status == SL_OK) {
        int failed;
        json_error_t cause;
        char *output = jsonnet_evaluate_snippet(machine, name, source, &failed);
        *value = failed ? NULL : json_loads(output, JSON_DECODE_ANY, &cause);
        if (!*value)
            status =
                failed ? explain(name, output, error) : sl_fail(error, "%s: %s", name, cause.text);
        jsonnet_realloc(machine, output, 0);
    }
    jsonnet_destroy(machine);
    return status;
}

sl_status sl_jsonnet_evaluate(const char *name, const char *source, json_t **object,
                              sl_error *error) {
    *object = NULL;
    if (nests_too_deep(source))
        return sl_fail(error, "%s: its brackets nest over the limit of %d", name, NESTING_LIMIT);
    /* Jsonnet would take JSON too, but is slow to start and rounds large integers. */
    json_t *value = json_loads(source, JSON_REJECT_DUPLICATES, NULL);
    if (!value)
        SL_TRY(run_jsonnet(name, source, &value, error));
    if (!json_is_object(value)) {
        json_decref(value);
        return sl_fail(error, "%s: expected an object, {...}", name);
    }
    *object = value;
    return SL_OK;
}

static sl_status read_source(const char *path, char source[SIZE_LIMIT + 1], sl_error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return sl_fail(error, "%s: cannot open: %s", path, strerror(errno));
    size_t length = fread(source, 1, SIZE_LIMIT + 1, stream);
    sl_status status = SL_OK;
    if (ferror(stream))
        status = sl_fail(error, "%s: cannot read: %s", path, strerror(errno));
    else if (memchr(source, '\0', length))
        status = sl_fail(error, "%s: expected a config, in JSON or Jsonnet and in UTF-8", path);
    else if (length > SIZE_LIMIT)
        status = sl_fail(error, "%s: over the limit of %s for a config (is it a data file?)", path,
                         sl_label_bytes(SIZE_LIMIT).text);
    fclose(stream);
    return status;
}

sl_status sl_jsonnet_read(const char *path, json_t **object, sl_error *error) {
    *object = NULL;
    char *source = sl_allocate(SIZE_LIMIT + 1, 1);
    sl_status status = source ? read_source(path, source, error) : sl_out_of_memory(error);
    if (status == SL_OK) {
        size_t mark = sl_starts_with(source, "\xef\xbb\xbf") ? 3 : 0;
        status = sl_jsonnet_evaluate(path, source + mark, object, error);
    }
    free(source);
    return status;
}

/* Finds or makes the place that the path's first part names, and goes on from there. */
static sl_status override(json_t *parent, const char *path, json_t *value, bool merge, int depth,
                          sl_error *error) {
    const char *rest = strchrnul(path, '.');
    char key[256], *digits_end;
    if (depth > NESTING_LIMIT || rest == path || rest - path >= (int64_t)sizeof key)
        return sl_fail(error, "expected names with dots between them");
    snprintf(key, sizeof key, "%.*s", (int)(rest - path), path);
    size_t index = strtoul(key, &digits_end, 10);
    bool listed = json_is_array(parent) && !*digits_end && index < json_array_size(parent);
    if (!listed && !json_is_object(parent))
        return sl_fail(error, "the config has no place for \"%s\" there", key);
    json_t *old = listed ? json_array_get(parent, index) : json_object_get(parent, key);
    if (merge && !*rest && json_is_object(old) && json_is_object(value))
        return sl_apply_overrides(old, value, merge, error);
    if (!*rest || !old || json_is_null(old)) {
        old = *rest ? json_object() : json_deep_copy(value);
        if (listed ? json_array_set_new(parent, index, old) : json_object_set_new(parent, key, old))
            return sl_out_of_memory(error);
    }
    return *rest ? override(old, rest + 1, value, merge, depth + 1, error) : SL_OK;
}

sl_status sl_apply_overrides(json_t *config, const json_t *overrides, bool merge, sl_error *error) {
    const char *path;
    json_t *value;
    json_object_foreach((json_t *)overrides, path, value) {
        if (override(config, path, value, merge, 0, error) != SL_OK) {
            sl_error_prefix(error, "%s", path);
            return SL_ERROR;
        }
    }
    return SL_OK;
}
