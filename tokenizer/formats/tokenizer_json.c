#include "tokenizer/formats/tokenizer_json.h"

#include <errno.h>
#include <string.h>

#include "base/files.h"
#include "base/json.h"

const char *sl_json_string_or(const json_t *object, const char *key, const char *otherwise) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : otherwise;
}

bool sl_json_has_type(const json_t *object, const char *type) {
    return strcmp(sl_json_string_or(object, "type", ""), type) == 0;
}

/* A cursor on a member of "model". If there is none, it has failed and is at the end. */
static sl_json_cursor find_in_model(const sl_text *text, const char *key) {
    sl_json_cursor cursor = sl_json_cursor_on(text);
    bool found = sl_json_cursor_find(&cursor, "model") && sl_json_cursor_find(&cursor, key);
    char next = sl_json_cursor_peek(&cursor);
    if (!found || (next != '{' && next != '['))
        return (sl_json_cursor){cursor.start, cursor.end, cursor.end, .failed = true};
    return cursor;
}

/* Copies the text from `from` with null for the value, whose line ends stay for jansson's messages.
 * Returns where to go on. */
static const char *copy_without(sl_text *outline, const char *from, sl_json_cursor value) {
    const char *first = value.at;
    sl_json_cursor_skip(&value);
    if (value.failed)
        return from;
    sl_text_append(outline, from, first - from);
    sl_text_add(outline, "null");
    for (const char *at = first; (at = memchr(at, '\n', (size_t)(value.at - at))); at++)
        sl_text_add(outline, "\n");
    return value.at;
}

static sl_status parse_outline(sl_tokenizer_json *file, const char *path, sl_error *error) {
    sl_json_cursor whole = sl_json_cursor_on(&file->text);
    bool in_order = file->vocabulary.at < file->merges.at;
    sl_text outline = {0};
    const char *rest = copy_without(&outline, whole.at, in_order ? file->vocabulary : file->merges);
    rest = copy_without(&outline, rest, in_order ? file->merges : file->vocabulary);
    sl_text_append(&outline, rest, whole.end - rest);
    json_error_t cause;
    sl_status status = outline.failed
                           ? sl_out_of_memory(error)
                           : sl_json_parse(sl_text_string(&outline), outline.length,
                                           JSON_REJECT_DUPLICATES, &file->outline, &cause, error);
    if (status == SL_OK && !file->outline)
        status = sl_fail(error, "%s:%d: not valid JSON: %s; copy the file again", path, cause.line,
                         cause.text);
    sl_text_free(&outline);
    return status;
}

/* Older files do not say. */
static const char *model_type(const sl_tokenizer_json *file) {
    const json_t *model = json_object_get(file->outline, "model");
    const char *likely = "of an unknown kind";
    if (json_object_get(model, "max_input_chars_per_word"))
        likely = "WordPiece";
    else if (json_object_get(model, "merges"))
        likely = "BPE";
    else if (*file->vocabulary.at == '[')
        likely = "Unigram";
    return sl_json_string_or(model, "type", likely);
}

sl_status sl_tokenizer_json_open(sl_tokenizer_json *file, const char *path, sl_error *error) {
    SL_TRY(sl_read_file(path, &file->text, error));
    errno = 0; /* a search that runs out of memory finds nothing */
    file->vocabulary = find_in_model(&file->text, "vocab");
    file->merges = find_in_model(&file->text, "merges");
    if ((file->vocabulary.failed || file->merges.failed) && errno == ENOMEM)
        return sl_out_of_memory(error);
    SL_TRY(parse_outline(file, path, error));
    file->model_type = model_type(file);
    return SL_OK;
}

sl_status sl_tokenizer_json_require(const sl_tokenizer_json *file, bool needs_merges,
                                    sl_error *error) {
    if (!file->vocabulary.failed && !(needs_merges && file->merges.failed))
        return SL_OK;
    return sl_fail(error, "its model has no %s; copy the file from the encoder's own folder",
                   file->vocabulary.failed ? "vocab" : "merges");
}

sl_status sl_tokenizer_json_refuse(const sl_tokenizer_json *file, const char *key,
                                   const char *family, sl_error *error) {
    return sl_fail(error,
                   "this tokenizer is %s, but its %s is not %s's; choose an encoder with BERT's "
                   "WordPiece or RoBERTa's BPE",
                   file->model_type, key, family);
}

void sl_tokenizer_json_close(sl_tokenizer_json *file) {
    sl_text_free(&file->text);
    json_decref(file->outline);
    *file = (sl_tokenizer_json){0};
}
