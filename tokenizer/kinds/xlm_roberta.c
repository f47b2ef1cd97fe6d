/* XLM-R's SentencePiece, as transformers' XLMRobertaTokenizer. That pays no heed to do_lower_case.
 */
#include <string.h>

#include "base/array.h"
#include "tokenizer/kinds/sentencepiece.h"
#include "tokenizer/kinds/settings.h"

enum { UNKNOWN_ID = 3 }; /* the class has no other */

static const char model_file[] = "sentencepiece.bpe.model";

static const char lost_rules[] =
    "tokenizer.json has no normalization rules, which transformers 5.0 to 5.2 drop when they save "
    "XLM-R, so ligatures and the like become <unk>, as in transformers; to have the rules, delete "
    "that file and put the base encoder's sentencepiece.bpe.model in the folder";

static sl_status add_special(sl_unigram *unigram, const char *piece, sl_error *error) {
    return sl_unigram_add(unigram, piece, (int64_t)strlen(piece), 0, true, error);
}

/* fairseq put four special pieces in place of the file's three, so the others' ids are one higher.
 */
static sl_status number_pieces(sl_unigram *unigram, sl_sentencepiece_file *file, sl_error *error) {
    static const char *const first[] = {"<s>", "<pad>", "</s>", "<unk>"};
    for (int i = 0; i < 3; i++) {
        sl_sentencepiece_entry entry;
        if (!sl_sentencepiece_next(file, &entry) || !entry.is_special)
            return sl_fail(error, "it does not start with <unk>, <s> and </s>, as XLM-R's does; "
                                  "choose an encoder such as XLM-R or DeBERTa-v3");
    }
    for (int i = 0; i < SL_COUNT(first); i++)
        SL_TRY(add_special(unigram, first[i], error));
    SL_TRY(sl_sentencepiece_add_pieces(unigram, file, error));
    return add_special(unigram, "<mask>", error);
}

static sl_status read_files(sl_tokenizer *tokenizer, const sl_path *paths, sl_error *error) {
    return sl_sentencepiece_read_file(tokenizer, paths[0].text, number_pieces, error);
}

static sl_status read_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file, sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    SL_TRY(sl_sentencepiece_read_json(tokenizer, file, model_file, error));
    if (state->steps.nfc)
        return sl_unigram_refuse_step("normalizer", "NFC", model_file, error);
    if (state->steps.isolate_punctuation)
        return sl_unigram_refuse_step("pre_tokenizer", "Punctuation", model_file, error);
    if (state->steps.marks_first_chunk_only)
        return sl_unigram_refuse_prefix("a prepend_scheme of \"first\"", error);
    if (state->normalization.map.bytes.length == 0)
        tokenizer->warning = lost_rules;
    return SL_OK;
}

static bool recognizes(const sl_tokenizer_json *file) {
    return sl_unigram_json_starts_with(file, "<s>");
}

static sl_status settle_unknown_id(sl_tokenizer *tokenizer, sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    if (tokenizer->special_ids[SL_UNKNOWN_TOKEN] == UNKNOWN_ID)
        return SL_OK;
    if (state->has_general_class)
        return sl_settings_set(tokenizer, "tokenizer_class", json_string("PreTrainedTokenizerFast"),
                               error);
    return sl_fail(error,
                   "unk_token is not piece 3, which XLMRobertaTokenizer takes as unknown; in "
                   "tokenizer_config.json, %s",
                   state->is_from_json ? "set tokenizer_class to PreTrainedTokenizerFast"
                                       : "set unk_token to <unk>");
}

static sl_status assemble(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    sl_sentencepiece *state = tokenizer->state;
    if (state->omits_prefix_space)
        return sl_unigram_refuse_prefix("add_prefix_space false", error);
    SL_TRY(sl_sentencepiece_check_steps(tokenizer, SL_STEPS_OF_XLM_R, error));
    SL_TRY(settle_unknown_id(tokenizer, error));
    SL_TRY(sl_settings_lowercase_by_normalizer(tokenizer, casing, error));
    state->splitting.drop_white_space = true;
    sl_sentencepiece_assemble(tokenizer);
    return SL_OK;
}

const sl_tokenizer_kind sl_xlm_roberta_tokenizer = {
    .class_name = "XLMRobertaTokenizer",
    .format_version = 2,
    .state_size = sizeof(sl_sentencepiece),
    .special_tokens = {"<s>", "</s>", "<unk>", "<pad>", "<mask>"},
    .saves_special_tokens = true,
    .read_files = read_files,
    .read_json = read_json,
    .recognizes = recognizes,
    .take_config = sl_sentencepiece_take_config,
    .assemble = assemble,
    .save = sl_sentencepiece_save,
    .fingerprint = sl_sentencepiece_fingerprint,
    .difference = sl_sentencepiece_difference,
    .free = sl_sentencepiece_free,
};
