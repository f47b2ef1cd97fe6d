#include "tokenizer/kinds/sentencepiece.h"

#include <inttypes.h>
#include <string.h>

#include "base/random.h"
#include "tokenizer/kinds/settings.h"

/* Beside its text, a piece has at most 41 bytes in the tables and 31 in a file being saved. */
enum { BYTES_A_PIECE = 80 };

sl_status sl_sentencepiece_add_pieces(sl_unigram *unigram, sl_sentencepiece_file *file,
                                      sl_error *error) {
    for (sl_sentencepiece_entry entry; sl_sentencepiece_next(file, &entry);)
        SL_TRY(sl_unigram_add(unigram, entry.text.at, entry.text.end - entry.text.at, entry.score,
                              entry.is_special, error));
    return SL_OK;
}

static sl_status take_bytes(sl_sentencepiece *state, const sl_text *bytes,
                            sl_piece_numbering *number_pieces, sl_error *error) {
    sl_sentencepiece_file file;
    SL_TRY(sl_sentencepiece_open(&file, bytes, error));
    SL_TRY(sl_character_map_load(&state->normalization.map, file.character_map.at,
                                 file.character_map.end - file.character_map.at, error));
    return number_pieces(&state->unigram, &file, error);
}

sl_status sl_sentencepiece_read_file(sl_tokenizer *tokenizer, const char *path,
                                     sl_piece_numbering *number_pieces, sl_error *error) {
    sl_sentencepiece *state = tokenizer->state;
    state->unigram.vocabulary = &tokenizer->vocabulary;
    sl_text bytes = {0};
    sl_status status;
    SL_CHECK(sl_read_file(path, &bytes, error));
    status = take_bytes(state, &bytes, number_pieces, error);
    if (status == SL_OK)
        status = sl_unigram_index(&state->unigram, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path);
done:
    sl_text_free(&bytes);
    return status;
}

sl_status sl_sentencepiece_read_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file,
                                     const char *model_file, sl_error *error) {
    sl_sentencepiece *state = tokenizer->state;
    state->unigram.vocabulary = &tokenizer->vocabulary;
    SL_TRY(sl_settings_take_outline(tokenizer, file->outline, error));
    SL_TRY(sl_unigram_json_read(file, model_file, &state->unigram, &state->normalization.map,
                                &state->steps, error));
    state->is_from_json = true;
    state->normalization.nfc = state->steps.nfc;
    state->splitting.isolate_punctuation = state->steps.isolate_punctuation;
    tokenizer->lowercases = state->steps.lowercase;
    return SL_OK;
}

sl_status sl_sentencepiece_take_config(sl_tokenizer *tokenizer, const json_t *config,
                                       sl_error *error) {
    sl_sentencepiece *state = tokenizer->state;
    const char *own = tokenizer->kind->class_name;
    const char *name = sl_json_string_or(config, "tokenizer_class", own);
    bool is_general =
        strcmp(name, "PreTrainedTokenizerFast") == 0 || strcmp(name, "TokenizersBackend") == 0;
    const json_t *prefix = json_object_get(config, "add_prefix_space");
    state->has_general_class = is_general && state->is_from_json;
    state->omits_prefix_space = !is_general && json_is_false(prefix);
    state->configured_unknown_id = json_number_value(json_object_get(config, "unk_id"));
    if (is_general || sl_starts_with(name, own))
        return SL_OK;
    return sl_fail(error,
                   "tokenizer_class is %s, but these files are read only as %s reads them; "
                   "choose an encoder such as XLM-R or DeBERTa-v3",
                   name, own);
}

sl_status sl_sentencepiece_check_steps(const sl_tokenizer *tokenizer, sl_steps_family family,
                                       sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    int32_t unknown_id = tokenizer->special_ids[SL_UNKNOWN_TOKEN];
    if (state->is_from_json && state->steps.unknown_id != unknown_id)
        return sl_fail(error,
                       "unk_id in tokenizer.json is not %" PRId32 ", the id of unk_token; set it "
                       "to that, or name its piece as unk_token in tokenizer_config.json",
                       unknown_id);
    if (state->has_general_class && state->steps.family != family)
        return sl_fail(error,
                       "the normalizer and pre_tokenizer in tokenizer.json treat white space "
                       "otherwise than %s does; to have its way, set tokenizer_class to that in "
                       "tokenizer_config.json",
                       tokenizer->kind->class_name);
    return SL_OK;
}

void sl_sentencepiece_assemble(sl_tokenizer *tokenizer) {
    sl_sentencepiece *state = tokenizer->state;
    state->normalization.lowercase = tokenizer->lowercases;
    state->unigram.unknown_id = tokenizer->special_ids[SL_UNKNOWN_TOKEN];
    for (int i = 0; i < SL_SPECIAL_TOKENS; i++)
        if (tokenizer->special_ids[i] >= 0)
            state->unigram.is_special[tokenizer->special_ids[i]] = true;
    tokenizer->pipeline =
        (sl_pipeline){sl_sentencepiece_normalizer(&state->normalization),
                      sl_metaspace_splitter(&state->splitting), sl_unigram_model(&state->unigram)};
    /* A file being saved has the pieces again, and the rules in Base64. */
    tokenizer->bytes = (int64_t)BYTES_A_PIECE * tokenizer->vocabulary.size +
                       2 * tokenizer->vocabulary.lines.length +
                       3 * state->normalization.map.bytes.length;
    /* After the rules or NFC, each byte may be a chunk of two pieces: the marker and itself. */
    tokenizer->most_pieces_a_byte *= 2 * (int64_t)SL_CHARACTER_MAP_GROWTH;
}

sl_status sl_sentencepiece_save(const sl_tokenizer *tokenizer, const char *folder,
                                sl_error *error) {
    const sl_sentencepiece *state = tokenizer->state;
    return sl_unigram_json_write(folder, &state->unigram, &state->normalization, &state->splitting,
                                 tokenizer->special_ids[SL_FIRST_TOKEN],
                                 tokenizer->special_ids[SL_LAST_TOKEN], error);
}

/* Scores count in single precision, in which SentencePiece's own file has them. */
uint64_t sl_sentencepiece_fingerprint(const void *state, uint64_t of_vocabulary) {
    const sl_sentencepiece *own = state;
    const sl_text *rules = &own->normalization.map.bytes;
    uint64_t hash = of_vocabulary;
    for (int32_t id = 0; id < own->unigram.vocabulary->size; id++) {
        float score = (float)own->unigram.scores[id];
        uint32_t bits;
        memcpy(&bits, &score, sizeof bits);
        hash = sl_seed_with(hash, bits);
    }
    for (int64_t at = 0; at < rules->length; at++)
        hash = sl_seed_with(hash, (uint8_t)rules->data[at]);
    return hash;
}

const char *sl_sentencepiece_difference(const void *state, const void *other_state) {
    const sl_sentencepiece *one = state, *other = other_state;
    return one->splitting.isolate_punctuation != other->splitting.isolate_punctuation
               ? "split_by_punct"
               : NULL;
}

void sl_sentencepiece_free(void *state) {
    sl_sentencepiece *own = state;
    sl_character_map_free(&own->normalization.map);
    sl_unigram_free(&own->unigram);
}
