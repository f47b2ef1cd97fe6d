#include "tokenizer/formats/tokenizer_json.h"

#include <errno.h>
#include <string.h>

#include "base/files.h"
#include "base/json.h"
#include "tokenizer/models/wordpiece.h"

static const char *string_or(const json_t *object, const char *key, const char *otherwise) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : otherwise;
}

static bool has_type(const json_t *object, const char *type) {
    return strcmp(string_or(object, "type", ""), type) == 0;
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
        status = sl_fail(error, "%s:%d: not valid JSON: %s", path, cause.line, cause.text);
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
    return string_or(model, "type", likely);
}

/* The key that makes this another tokenizer than BERT's, or NULL. */
static const char *unusual_for_wordpiece(const json_t *outline) {
    const json_t *model = json_object_get(outline, "model");
    const json_t *longest = json_object_get(model, "max_input_chars_per_word");
    const json_t *normalizer = json_object_get(outline, "normalizer");
    if (strcmp(string_or(model, "continuing_subword_prefix", "##"), "##") != 0)
        return "continuing_subword_prefix";
    if (longest && json_integer_value(longest) != SL_WORDPIECE_LONGEST_RUN)
        return "max_input_chars_per_word";
    if (!has_type(normalizer, "BertNormalizer") ||
        json_is_false(json_object_get(normalizer, "clean_text")))
        return "normalizer";
    return has_type(json_object_get(outline, "pre_tokenizer"), "BertPreTokenizer")
               ? NULL
               : "pre_tokenizer";
}

static const char *unusual_for_bpe(const json_t *outline) {
    const json_t *model = json_object_get(outline, "model");
    const json_t *normalizer = json_object_get(outline, "normalizer");
    const json_t *splitter = json_object_get(outline, "pre_tokenizer");
    if (!has_type(splitter, "ByteLevel") || json_is_false(json_object_get(splitter, "use_regex")))
        return "pre_tokenizer";
    if (normalizer && !json_is_null(normalizer) && !has_type(normalizer, "Lowercase"))
        return "normalizer";
    if (string_or(model, "continuing_subword_prefix", "")[0])
        return "continuing_subword_prefix";
    if (string_or(model, "end_of_word_suffix", "")[0])
        return "end_of_word_suffix";
    return json_is_true(json_object_get(model, "ignore_merges")) ? "ignore_merges" : NULL;
}

sl_status sl_tokenizer_json_open(sl_tokenizer_json *file, const char *path, sl_error *error) {
    const char *advice = "choose an encoder with BERT's WordPiece or RoBERTa's BPE";
    SL_TRY(sl_read_file(path, &file->text, error));
    errno = 0; /* a search that runs out of memory finds nothing */
    file->vocabulary = find_in_model(&file->text, "vocab");
    file->merges = find_in_model(&file->text, "merges");
    if ((file->vocabulary.failed || file->merges.failed) && errno == ENOMEM)
        return sl_out_of_memory(error);
    SL_TRY(parse_outline(file, path, error));
    const char *type = model_type(file);
    file->is_bpe = strcmp(type, "BPE") == 0;
    if (!file->is_bpe && strcmp(type, "WordPiece") != 0)
        return sl_fail(error, "%s: this tokenizer is %s%s; %s", path, type,
                       strcmp(type, "Unigram") == 0 ? " (SentencePiece)" : "", advice);
    const char *unusual =
        file->is_bpe ? unusual_for_bpe(file->outline) : unusual_for_wordpiece(file->outline);
    if (unusual)
        return sl_fail(error, "%s: this tokenizer is %s, but its %s is not %s's; %s", path, type,
                       unusual, file->is_bpe ? "RoBERTa" : "BERT", advice);
    if (file->vocabulary.failed || (file->is_bpe && file->merges.failed))
        return sl_fail(error,
                       "%s: its model has no %s; copy the file from the encoder's own folder", path,
                       file->vocabulary.failed ? "vocab" : "merges");
    file->lowercases_for_bpe = has_type(json_object_get(file->outline, "normalizer"), "Lowercase");
    return SL_OK;
}

void sl_tokenizer_json_close(sl_tokenizer_json *file) {
    sl_text_free(&file->text);
    json_decref(file->outline);
    *file = (sl_tokenizer_json){0};
}

/* Appends a piece as it stands in a JSON string, between two texts. */
static void add_piece(sl_text *text, const char *before, const sl_vocabulary *vocabulary,
                      int32_t id, const char *after) {
    sl_text_add(text, before);
    for (const char *at = sl_vocabulary_piece(vocabulary, id); *at != '\n'; at++) {
        if ((uint8_t)*at < ' ')
            sl_text_printf(text, "\\u%04x", *at);
        else if (*at == '"' || *at == '\\')
            sl_text_printf(text, "\\%c", *at);
        else
            sl_text_append(text, at, 1);
    }
    sl_text_add(text, after);
}

static void add_special_tokens(sl_text *text, const sl_vocabulary *vocabulary, const int32_t *ids,
                               int count) {
    sl_text_add(text, "\"added_tokens\":[");
    for (int i = 0; i < count; i++) {
        if (ids[i] < 0)
            continue;
        sl_text_printf(text, "%s{\"id\":%d,", i > 0 ? "," : "", ids[i]);
        add_piece(text, "\"content\":\"", vocabulary, ids[i],
                  "\",\"special\":true,\"single_word\":false,\"lstrip\":false,\"rstrip\":false,"
                  "\"normalized\":false}");
    }
    sl_text_add(text, "],\n\"post_processor\":{\"type\":\"RobertaProcessing\",");
    for (int i = 0; i < 2; i++) {
        add_piece(text, i == 0 ? "\"cls\":[\"" : "\"sep\":[\"", vocabulary, ids[i], "\",");
        sl_text_printf(text, "%d],", ids[i]);
    }
    sl_text_add(text, "\"trim_offsets\":true,\"add_prefix_space\":true},\n");
}

static void add_model(sl_text *text, const sl_vocabulary *vocabulary, const sl_merges *merges) {
    sl_text_add(text, "\"model\":{\"type\":\"BPE\",\n\"vocab\":{");
    for (int32_t id = 0; id < vocabulary->size; id++) {
        add_piece(text, id > 0 ? ",\"" : "\"", vocabulary, id, "\":");
        sl_text_printf(text, "%d", id);
    }
    sl_text_add(text, "},\n\"merges\":[");
    for (int64_t rank = 0; rank < merges->count; rank++) {
        add_piece(text, rank > 0 ? ",\"" : "\"", vocabulary, merges->by_rank[rank].left, " ");
        add_piece(text, "", vocabulary, merges->by_rank[rank].right, "\"");
    }
    sl_text_add(text, "]}");
}

sl_status sl_tokenizer_json_write(const char *path, const sl_vocabulary *vocabulary,
                                  const sl_bpe *bpe, const int32_t *special_ids, int special_count,
                                  sl_error *error) {
    const char *bytes = "{\"type\":\"ByteLevel\",\"add_prefix_space\":true,\"trim_offsets\":true}";
    sl_text text = {0};
    sl_text_printf(&text,
                   "{\"version\":\"1.0\",\n\"normalizer\":%s,\n\"pre_tokenizer\":%s,\n"
                   "\"decoder\":%s,\n",
                   bpe->lowercase ? "{\"type\":\"Lowercase\"}" : "null", bytes, bytes);
    add_special_tokens(&text, vocabulary, special_ids, special_count);
    add_model(&text, vocabulary, &bpe->merges);
    sl_text_add(&text, "}\n");
    sl_status status =
        text.failed ? sl_out_of_memory(error) : sl_write_file(path, text.data, text.length, error);
    sl_text_free(&text);
    return status;
}
