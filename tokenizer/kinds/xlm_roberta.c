/* XLM-R's SentencePiece, as transformers' XLMRobertaTokenizer. That pays no heed to do_lower_case.
 */
#include <string.h>

#include "base/array.h"
#include "tokenizer/kinds/sentencepiece.h"
#include "tokenizer/kinds/settings.h"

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

static bool recognizes(const sl_tokenizer_json *file) {
    return sl_unigram_json_starts_with(file, "<s>");
}

static sl_status assemble(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    sl_sentencepiece *state = tokenizer->state;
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
    .read_json = sl_sentencepiece_read_json,
    .recognizes = recognizes,
    .take_config = sl_sentencepiece_check_class,
    .assemble = assemble,
    .save = sl_sentencepiece_save,
    .fingerprint = sl_sentencepiece_fingerprint,
    .difference = sl_sentencepiece_difference,
    .free = sl_sentencepiece_free,
};
