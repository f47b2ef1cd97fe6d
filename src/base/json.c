#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/system.h"

/* jansson blames the text when an allocation fails. If that is its buffer for one string, which
 * doubles as it grows, it goes on without the string's end and reads past it. */
sl_status sl_json_parse(const char *bytes, int64_t length, size_t flags, json_t **value,
                        json_error_t *cause, sl_error *error) {
    *value = NULL;
    if (!sl_can_allocate(4 * length + (1 << 20)))
        return sl_out_of_memory(error);
    errno = 0;
    *value = json_loadb(bytes, (size_t)length, flags, cause);
    return !*value && errno == ENOMEM ? sl_out_of_memory(error) : SL_OK;
}

static sl_status parse(const char *path, const sl_text *text, size_t flags, json_t **object,
                       sl_error *error) {
    const char *bytes = sl_text_string(text);
    int mark = sl_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t cause;
    if (sl_json_parse(bytes + mark, text->length - mark, JSON_REJECT_DUPLICATES | flags, object,
                      &cause, error) != SL_OK) {
        sl_error_prefix(error, "%s", path);
        return SL_ERROR;
    }
    if (!*object)
        return sl_fail(error, "%s:%d: not valid JSON: %s", path, cause.line, cause.text);
    if (json_is_object(*object))
        return SL_OK;
    json_decref(*object);
    *object = NULL;
    return sl_fail(error, "%s: expected a JSON object, {...}", path);
}

sl_status sl_json_read(const char *path, json_t **object, sl_error *error) {
    return sl_json_read_with(path, 0, object, error);
}

sl_status sl_json_read_with(const char *path, size_t flags, json_t **object, sl_error *error) {
    sl_text text = {0};
    *object = NULL;
    sl_status status = sl_read_file(path, &text, error);
    if (status == SL_OK)
        status = parse(path, &text, flags, object, error);
    sl_text_free(&text);
    return status;
}

sl_status sl_json_write(const char *path, const json_t *value, sl_error *error) {
    /* 15 digits give back any decimal that a person typed, without 0.1 turning 0.10000000000000001;
     * 17 are used when a value needs them. */
    char *dumped = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_t *again = dumped ? json_loads(dumped, JSON_ALLOW_NUL, NULL) : NULL;
    if (!json_equal(value, again)) {
        free(dumped);
        dumped = json_dumps(value, JSON_INDENT(2));
    }
    json_decref(again);
    if (!dumped)
        return sl_out_of_memory(error);
    sl_text text = {0};
    sl_text_printf(&text, "%s\n", dumped);
    sl_status status =
        text.failed ? sl_out_of_memory(error) : sl_write_file(path, text.data, text.length, error);
    sl_text_free(&text);
    free(dumped);
    return status;
}

json_t *sl_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}
