/* BERT's WordPiece, as transformers' BertTokenizerFast. */
#include <string.h>

#include "base/array.h"
#include "tokenizer/kinds/settings.h"
#include "tokenizer/models/wordpiece.h"
#include "tokenizer/normalizers/bert.h"
#include "tokenizer/splitters/bert.h"

typedef struct {
    sl_bert_normalization normalization;
    sl_wordpiece wordpiece;
} bert;

/* Each switch's key in tokenizer_config.json, and in tokenizer.json's normalizer. */
static const struct {
    const char *key, *normalizer_key;
} switches[] = {
    {"do_lower_case", "lowercase"},
    {"strip_accents", "strip_accents"},
    {"tokenize_chinese_chars", "handle_chinese_chars"},
};

static sl_status take_switches(sl_tokenizer *tokenizer, const json_t *object, bool normalizer,
                               sl_error *error) {
    for (int i = 0; i < SL_COUNT(switches); i++) {
        const char *name = normalizer ? switches[i].normalizer_key : switches[i].key;
        SL_TRY(sl_settings_take_switch(tokenizer, switches[i].key, object, name, error));
    }
    return SL_OK;
}

static sl_status read_files(sl_tokenizer *tokenizer, const sl_path *paths, sl_error *error) {
    return sl_vocabulary_read(&tokenizer->vocabulary, paths[0].text, error);
}

static bool recognizes(const sl_tokenizer_json *file) {
    return strcmp(file->model_type, "WordPiece") == 0;
}

/* The key that makes this another tokenizer than BERT's, or NULL. */
static const char *unusual_key(const json_t *outline) {
    const json_t *model = json_object_get(outline, "model");
    const json_t *longest = json_object_get(model, "max_input_chars_per_word");
    const json_t *normalizer = json_object_get(outline, "normalizer");
    if (strcmp(sl_json_string_or(model, "continuing_subword_prefix", "##"), "##") != 0)
        return "continuing_subword_prefix";
    if (longest && json_integer_value(longest) != SL_WORDPIECE_LONGEST_RUN)
        return "max_input_chars_per_word";
    if (!sl_json_has_type(normalizer, "BertNormalizer") ||
        json_is_false(json_object_get(normalizer, "clean_text")))
        return "normalizer";
    return sl_json_has_type(json_object_get(outline, "pre_tokenizer"), "BertPreTokenizer")
               ? NULL
               : "pre_tokenizer";
}

static sl_status read_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file, sl_error *error) {
    const char *unusual = unusual_key(file->outline);
    if (unusual)
        return sl_tokenizer_json_refuse(file, unusual, "BERT", error);
    SL_TRY(sl_tokenizer_json_require(file, false, error));
    SL_TRY(sl_settings_take_outline(tokenizer, file->outline, error));
    SL_TRY(sl_vocabulary_from_json(&tokenizer->vocabulary, &file->vocabulary, error));
    return take_switches(tokenizer, json_object_get(file->outline, "normalizer"), true, error);
}

static sl_status take_config(sl_tokenizer *tokenizer, const json_t *config, sl_error *error) {
    return take_switches(tokenizer, config, false, error);
}

static sl_status assemble(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    bert *state = tokenizer->state;
    const json_t *given = json_object_get(tokenizer->settings, "do_lower_case");
    tokenizer->casing_was_guessed = casing == SL_CASE_AUTO && !given;
    bool lowercase = casing != SL_CASE_AUTO ? casing == SL_CASE_LOWER
                     : given                ? json_is_true(given)
                                            : !sl_vocabulary_is_cased(&tokenizer->vocabulary);
    tokenizer->lowercases = lowercase;
    state->normalization = (sl_bert_normalization){
        .lowercase = lowercase,
        .strip_accents = sl_settings_switch_or(tokenizer, "strip_accents", lowercase),
        .split_ideographs = sl_settings_switch_or(tokenizer, "tokenize_chinese_chars", true)};
    state->wordpiece =
        (sl_wordpiece){&tokenizer->vocabulary, tokenizer->special_ids[SL_UNKNOWN_TOKEN]};
    tokenizer->pipeline = (sl_pipeline){sl_bert_normalizer(&state->normalization),
                                        sl_bert_splitter(), sl_wordpiece_model(&state->wordpiece)};
    return sl_settings_set(tokenizer, "do_lower_case", json_boolean(lowercase), error);
}

static sl_status save(const sl_tokenizer *tokenizer, const char *folder, sl_error *error) {
    const sl_text *lines = &tokenizer->vocabulary.lines;
    return sl_write_file(sl_path_join(folder, "vocab.txt").text, lines->data, lines->length, error);
}

static const char *difference(const void *state, const void *other_state) {
    const bert *one = state, *other = other_state;
    if (one->normalization.strip_accents != other->normalization.strip_accents)
        return "strip_accents";
    return one->normalization.split_ideographs != other->normalization.split_ideographs
               ? "tokenize_chinese_chars"
               : NULL;
}

const sl_tokenizer_kind sl_bert_tokenizer = {
    .class_name = "BertTokenizer",
    .format_version = 1,
    .state_size = sizeof(bert),
    .special_tokens = {"[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"},
    .read_files = read_files,
    .read_json = read_json,
    .recognizes = recognizes,
    .take_config = take_config,
    .assemble = assemble,
    .save = save,
    .difference = difference,
};
