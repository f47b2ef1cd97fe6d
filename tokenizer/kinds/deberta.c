/* DeBERTa-v3's SentencePiece, as transformers' DebertaV2Tokenizer. That adds [MASK] after the last
 * piece; no text gives it, so it is left out here. */
#include "tokenizer/kinds/sentencepiece.h"
#include "tokenizer/kinds/settings.h"

/* Without rules transformers would apply NFC, which SentencePiece did not. */
static sl_status require_rules(const sl_tokenizer *tokenizer, sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    if (state->normalization.map.bytes.length > 0)
        return SL_OK;
    return sl_fail(error, "this tokenizer has no normalization rules (precompiled_charsmap), as "
                          "DeBERTa's has; use the encoder's own spm.model");
}

static sl_status read_files(sl_tokenizer *tokenizer, const sl_path *paths, sl_error *error) {
    SL_TRY(
        sl_sentencepiece_read_file(tokenizer, paths[0].text, sl_sentencepiece_add_pieces, error));
    sl_status status = require_rules(tokenizer, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", paths[0].text);
    return status;
}

static sl_status read_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file, sl_error *error) {
    SL_TRY(sl_sentencepiece_read_json(tokenizer, file, error));
    return require_rules(tokenizer, error);
}

static bool recognizes(const sl_tokenizer_json *file) {
    return sl_unigram_json_starts_with(file, "[PAD]");
}

static sl_status take_config(sl_tokenizer *tokenizer, const json_t *config, sl_error *error) {
    SL_TRY(sl_sentencepiece_check_class(tokenizer, config, error));
    SL_TRY(sl_settings_take_switch(tokenizer, "do_lower_case", config, "do_lower_case", error));
    return sl_settings_take_switch(tokenizer, "split_by_punct", config, "split_by_punct", error);
}

static sl_status assemble(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    sl_sentencepiece *state = tokenizer->state;
    bool *isolate = &state->splitting.isolate_punctuation;
    tokenizer->lowercases =
        casing == SL_CASE_AUTO
            ? sl_settings_switch_or(tokenizer, "do_lower_case", tokenizer->lowercases)
            : casing == SL_CASE_LOWER;
    *isolate = sl_settings_switch_or(tokenizer, "split_by_punct", *isolate);
    state->normalization.trim_spaces = true;
    sl_sentencepiece_assemble(tokenizer);
    SL_TRY(sl_settings_set(tokenizer, "do_lower_case", json_boolean(tokenizer->lowercases), error));
    return sl_settings_set(tokenizer, "split_by_punct", json_boolean(*isolate), error);
}

const sl_tokenizer_kind sl_deberta_tokenizer = {
    .class_name = "DebertaV2Tokenizer",
    .format_version = 2,
    .state_size = sizeof(sl_sentencepiece),
    .special_tokens = {"[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"},
    .read_files = read_files,
    .read_json = read_json,
    .recognizes = recognizes,
    .take_config = take_config,
    .assemble = assemble,
    .save = sl_sentencepiece_save,
    .fingerprint = sl_sentencepiece_fingerprint,
    .difference = sl_sentencepiece_difference,
    .free = sl_sentencepiece_free,
};
