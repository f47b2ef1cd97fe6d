/* A document in an output format, as a string. */
#include <stdlib.h>

#include "api/call.h"
#include "api/document.h"
#include "base/array.h"
#include "data/writer.h"

/* The other formats need what a result does not keep, or someone to warn. */
static sl_status check_format(const char *format, sl_error *error) {
    static const char *const formats[] = {"jsonl", "resolved", "text", "html", "html-fragment"};
    SL_TRY(sl_require(format, error));
    for (int i = 0; i < SL_COUNT(formats); i++)
        if (strcmp(format, formats[i]) == 0)
            return SL_OK;
    sl_error_set(error, "unknown format \"%s\"; give %s", format, formats[0]);
    for (int i = 1; i < SL_COUNT(formats); i++)
        sl_error_append(error, "%s%s", i + 1 < SL_COUNT(formats) ? ", " : " or ", formats[i]);
    return SL_ERROR_USAGE;
}

static sl_status format_result(sl_text *text, const spanlink_document *document, const char *format,
                               sl_error *error) {
    SL_TRY(sl_require(document, error));
    SL_TRY(check_format(format, error));
    const sl_result *result = &document->result;
    sl_document shown = document->input;
    if (!result->cluster_starts)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "%s has not been predicted; give it to spanlink_predict first",
                          shown.key);
    shown.clusters = result->clusters;
    shown.attributes = result->attributes;
    shown.labelled = true;
    shown.place = shown.key;
    return sl_format_document(text, format, &shown, result->predicted ? &(sl_links){0} : NULL,
                              error);
}

spanlink_status spanlink_format(const spanlink_document *document, const char *format,
                                char **string, size_t *length, spanlink_error *error) {
    sl_call call;
    sl_text text = {0};
    sl_call_begin(&call, NULL);
    sl_status status = sl_require(string, &call.error);
    if (status == SL_OK)
        status = format_result(&text, document, format, &call.error);
    if (status != SL_OK)
        sl_text_free(&text);
    if (string)
        *string = text.data;
    if (length)
        *length = (size_t)text.length;
    return sl_call_end(&call, status, error);
}

void spanlink_string_free(char *string) {
    free(string);
}
