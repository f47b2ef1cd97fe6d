/* A document in an output format, or a stretch of it, as a string. */
#include <stdlib.h>

#include "api/call.h"
#include "api/document.h"
#include "base/array.h"
#include "data/writer.h"

/* The other formats need what a result does not keep, or someone to warn. */
static sl_status check_format(const char *format, sl_error *error) {
    static const char *const formats[] = {"jsonl", "resolved", "edits",        "entities",
                                          "text",  "html",     "html-fragment"};
    SL_TRY(sl_require(format, error));
    if (strcmp(format, "edits-for-binding") == 0) /* no part of the interface */
        return SL_OK;
    for (int i = 0; i < SL_COUNT(formats); i++)
        if (strcmp(format, formats[i]) == 0)
            return SL_OK;
    sl_error_set(error, "unknown format \"%s\"; give %s", format, formats[0]);
    for (int i = 1; i < SL_COUNT(formats); i++)
        sl_error_append(error, "%s%s", i + 1 < SL_COUNT(formats) ? ", " : " or ", formats[i]);
    return SL_ERROR_USAGE;
}

static sl_status require_result(const spanlink_document *document, sl_error *error) {
    if (document->result.cluster_starts)
        return SL_OK;
    return sl_fail_as(SL_ERROR_USAGE, error,
                      "%s has not been predicted; give it to spanlink_predict first",
                      document->input.key);
}

static sl_status format_result(sl_text *text, const spanlink_document *document, const char *format,
                               sl_error *error) {
    SL_TRY(sl_require(document, error));
    SL_TRY(check_format(format, error));
    SL_TRY(require_result(document, error));
    const sl_result *result = &document->result;
    sl_document shown = sl_with_result(&document->input, result);
    return sl_format_document(text, format, &shown, result->predicted ? &(sl_links){0} : NULL,
                              error);
}

/* Hands the text over, unless the call failed. */
static spanlink_status give_string(sl_call *call, sl_status status, sl_text text, char **string,
                                   size_t *length, spanlink_error *error) {
    if (status != SL_OK)
        sl_text_free(&text);
    if (string)
        *string = text.data;
    if (length)
        *length = (size_t)text.length;
    return sl_call_end(call, status, error);
}

spanlink_status spanlink_format(const spanlink_document *document, const char *format,
                                char **string, size_t *length, spanlink_error *error) {
    sl_call call;
    sl_text text = {0};
    sl_call_begin(&call, NULL);
    sl_status status = sl_require(string, &call.error);
    if (status == SL_OK)
        status = format_result(&text, document, format, &call.error);
    return give_string(&call, status, text, string, length, error);
}

spanlink_status spanlink_excerpt(const spanlink_document *document, size_t byte_start,
                                 size_t byte_end, char **string, size_t *length,
                                 spanlink_error *error) {
    sl_call call;
    sl_text text = {0};
    sl_status status;
    sl_call_begin(&call, NULL);
    SL_CHECK(sl_require(string, &call.error));
    SL_CHECK(sl_require(document, &call.error));
    SL_CHECK(require_result(document, &call.error));
    status = sl_answers_excerpt(&text, &document->result.answers, &document->input, byte_start,
                                byte_end, &call.error);
done:
    return give_string(&call, status, text, string, length, error);
}

void spanlink_string_free(char *string) {
    free(string);
}
