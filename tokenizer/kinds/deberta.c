/* DeBERTa-v3's SentencePiece, as transformers' DebertaV2Tokenizer. That adds [MASK] after the last
 * piece; no text gives it, so it is left out here. */
#include <string.h>

#include "tokenizer/kinds/sentencepiece.h"
#include "tokenizer/kinds/settings.h"

static const char model_file[] = "spm.model";

/* A saved tokenizer.json is recognized by its first piece. */
static sl_status number_pieces(sl_unigram *unigram, sl_sentencepiece_file *file, sl_error *error) {
    sl_sentencepiece_file ahead = *file;
    sl_sentencepiece_entry first;
    if (!sl_sentencepiece_next(&ahead, &first) || first.text.end - first.text.at != 5 ||
        memcmp(first.text.at, "[PAD]", 5) != 0)
        return sl_fail(error, "it does not start with [PAD], as DeBERTa-v3's does; choose an "
                              "encoder such as XLM-R or DeBERTa-v3");
    return sl_sentencepiece_add_pieces(unigram, file, error);
}

/* Without rules transformers would apply NFC, which SentencePiece did not. */
static sl_status read_files(sl_tokenizer *tokenizer, const sl_path *paths, sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    SL_TRY(sl_sentencepiece_read_file(tokenizer, paths[0].text, number_pieces, error));
    if (state->normalization.map.bytes.length > 0)
        return SL_OK;
    return sl_fail(error,
                   "%s: this tokenizer has no normalization rules (precompiled_charsmap); "
                   "copy the base encoder's own file, or choose another encoder",
                   paths[0].text);
}

/* transformers 5.0 to 5.22 save NFC in place of the rules, and later ones keep to that. */
static sl_status read_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file, sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    SL_TRY(sl_sentencepiece_read_json(tokenizer, file, model_file, error));
    if (state->normalization.map.bytes.length > 0 || state->normalization.nfc)
        return SL_OK;
    return sl_fail(error,
                   "this tokenizer has no normalization rules (precompiled_charsmap), nor NFC; "
                   "delete this file and put the base encoder's %s in the folder",
                   model_file);
}

static bool recognizes(const sl_tokenizer_json *file) {
    return sl_unigram_json_starts_with(file, "[PAD]");
}

static sl_status take_config(sl_tokenizer *tokenizer, const json_t *config, sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    SL_TRY(sl_sentencepiece_take_config(tokenizer, config, error));
    if (state->has_general_class)
        return SL_OK;
    SL_TRY(sl_settings_take_switch(tokenizer, "do_lower_case", config, "do_lower_case", error));
    return sl_settings_take_switch(tokenizer, "split_by_punct", config, "split_by_punct", error);
}

/* The class knows the unknown piece by its score of 0, and otherwise takes unk_id from its config.
 */
static sl_status settle_unknown_id(sl_tokenizer *tokenizer, sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    int32_t id = tokenizer->special_ids[SL_UNKNOWN_TOKEN];
    if (state->unigram.scores[id] == 0)
        return SL_OK;
    if (state->has_general_class || state->configured_unknown_id == id)
        return sl_settings_set(tokenizer, "unk_id", json_integer(id), error);
    return sl_fail(error,
                   "unk_token has a score other than 0, so transformers would not use it; set "
                   "unk_id to %d in tokenizer_config.json",
                   id);
}

static sl_status assemble(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    sl_sentencepiece *state = tokenizer->state;
    bool *isolate = &state->splitting.isolate_punctuation;
    tokenizer->lowercases =
        casing == SL_CASE_AUTO
            ? sl_settings_switch_or(tokenizer, "do_lower_case", tokenizer->lowercases)
            : casing == SL_CASE_LOWER;
    *isolate = sl_settings_switch_or(tokenizer, "split_by_punct", *isolate);
    /* Either setting marks only a word's first chunk. That shows where punctuation starts one. */
    if (*isolate && (state->omits_prefix_space || state->steps.marks_first_chunk_only))
        return sl_unigram_refuse_prefix(
            "split_by_punct with add_prefix_space false or a prepend_scheme of \"first\"", error);
    SL_TRY(sl_sentencepiece_check_steps(tokenizer, SL_STEPS_OF_DEBERTA, error));
    SL_TRY(settle_unknown_id(tokenizer, error));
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
