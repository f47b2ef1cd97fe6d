/* RoBERTa's byte-level BPE, as transformers' RobertaTokenizerFast with add_prefix_space=True. That
 * pays no heed to do_lower_case. */
#include <string.h>

#include "base/array.h"
#include "tokenizer/formats/json_writer.h"
#include "tokenizer/kinds/settings.h"
#include "tokenizer/models/bpe.h"
#include "tokenizer/normalizers/prefix_space.h"
#include "tokenizer/splitters/byte_level.h"

static sl_status read_vocab_json(sl_tokenizer *tokenizer, const char *path, sl_error *error) {
    sl_text file = {0};
    sl_status status;
    SL_CHECK(sl_read_file(path, &file, error));
    sl_json_cursor cursor = sl_json_cursor_on(&file);
    status = sl_vocabulary_from_json(&tokenizer->vocabulary, &cursor, error);
    if (status == SL_OK && sl_json_cursor_peek(&cursor))
        status = sl_fail(error, "not valid JSON: text follows the closing brace");
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path);
done:
    sl_text_free(&file);
    return status;
}

static sl_status read_files(sl_tokenizer *tokenizer, const sl_path *paths, sl_error *error) {
    SL_TRY(read_vocab_json(tokenizer, paths[0].text, error));
    return sl_merges_read(tokenizer->state, &tokenizer->vocabulary, paths[1].text, error);
}

static bool recognizes(const sl_tokenizer_json *file) {
    return strcmp(file->model_type, "BPE") == 0;
}

/* The key that makes this another tokenizer than RoBERTa's, or NULL. */
static const char *unusual_key(const json_t *outline) {
    const json_t *model = json_object_get(outline, "model");
    const json_t *normalizer = json_object_get(outline, "normalizer");
    const json_t *splitter = json_object_get(outline, "pre_tokenizer");
    if (!sl_json_has_type(splitter, "ByteLevel") ||
        json_is_false(json_object_get(splitter, "use_regex")))
        return "pre_tokenizer";
    if (normalizer && !json_is_null(normalizer) && !sl_json_has_type(normalizer, "Lowercase"))
        return "normalizer";
    if (sl_json_string_or(model, "continuing_subword_prefix", "")[0])
        return "continuing_subword_prefix";
    if (sl_json_string_or(model, "end_of_word_suffix", "")[0])
        return "end_of_word_suffix";
    return json_is_true(json_object_get(model, "ignore_merges")) ? "ignore_merges" : NULL;
}

static sl_status read_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file, sl_error *error) {
    const char *unusual = unusual_key(file->outline);
    if (unusual)
        return sl_tokenizer_json_refuse(file, unusual, "RoBERTa", error);
    SL_TRY(sl_tokenizer_json_require(file, true, error));
    SL_TRY(sl_settings_take_outline(tokenizer, file->outline, error));
    SL_TRY(sl_vocabulary_from_json(&tokenizer->vocabulary, &file->vocabulary, error));
    tokenizer->lowercases =
        sl_json_has_type(json_object_get(file->outline, "normalizer"), "Lowercase");
    return sl_merges_from_json(tokenizer->state, &tokenizer->vocabulary, &file->merges, error);
}

static sl_status assemble(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    sl_merges *merges = tokenizer->state;
    for (int byte = 0; byte < SL_COUNT(merges->byte_ids); byte++)
        if (merges->byte_ids[byte] < 0)
            merges->byte_ids[byte] = tokenizer->special_ids[SL_UNKNOWN_TOKEN];
    tokenizer->pipeline = (sl_pipeline){sl_prefix_space_normalizer(&tokenizer->lowercases),
                                        sl_byte_level_splitter(), sl_bpe_model(merges)};
    SL_TRY(sl_settings_lowercase_by_normalizer(tokenizer, casing, error));
    return sl_settings_set(tokenizer, "add_prefix_space", json_true(), error);
}

static void add_model(sl_text *text, const sl_vocabulary *vocabulary, const sl_merges *merges) {
    sl_text_add(text, "\"model\":{\"type\":\"BPE\",\n\"vocab\":{");
    for (int32_t id = 0; id < vocabulary->size; id++) {
        sl_json_add_piece(text, id > 0 ? ",\"" : "\"", vocabulary, id, "\":");
        sl_text_printf(text, "%d", id);
    }
    sl_text_add(text, "},\n\"merges\":[");
    for (int64_t rank = 0; rank < merges->count; rank++) {
        sl_json_add_piece(text, rank > 0 ? ",\"" : "\"", vocabulary, merges->by_rank[rank].left,
                          " ");
        sl_json_add_piece(text, "", vocabulary, merges->by_rank[rank].right, "\"");
    }
    sl_text_add(text, "]}");
}

static sl_status save(const sl_tokenizer *tokenizer, const char *folder, sl_error *error) {
    const char *bytes = "{\"type\":\"ByteLevel\",\"add_prefix_space\":true,\"trim_offsets\":true}";
    sl_text text = {0};
    sl_text_printf(&text,
                   "{\"version\":\"1.0\",\n\"normalizer\":%s,\n\"pre_tokenizer\":%s,\n"
                   "\"decoder\":%s,\n",
                   tokenizer->lowercases ? "{\"type\":\"Lowercase\"}" : "null", bytes, bytes);
    sl_json_add_special_tokens(&text, &tokenizer->vocabulary, tokenizer->special_ids,
                               SL_SPECIAL_TOKENS);
    add_model(&text, &tokenizer->vocabulary, tokenizer->state);
    sl_text_add(&text, "}\n");
    return sl_json_write_tokenizer(&text, folder, error);
}

static uint64_t fingerprint(const void *merges, uint64_t of_vocabulary) {
    return sl_merges_fingerprint(merges, of_vocabulary);
}

static void free_state(void *merges) {
    sl_merges_free(merges);
}

const sl_tokenizer_kind sl_roberta_tokenizer = {
    .class_name = "RobertaTokenizer",
    .format_version = 1,
    .state_size = sizeof(sl_merges),
    .special_tokens = {"<s>", "</s>", "<unk>", "<pad>", "<mask>"},
    .saves_special_tokens = true,
    .read_files = read_files,
    .read_json = read_json,
    .recognizes = recognizes,
    .assemble = assemble,
    .save = save,
    .fingerprint = fingerprint,
    .free = free_state,
};
