/* A tokenizer's files, as transformers lays them out. */
#include "tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "base/json.h"
#include "tokenizer/formats/tokenizer_json.h"
#include "tokenizer/models/wordpiece.h"

enum { FIRST, LAST, UNKNOWN, PADDING, MASK, SPECIAL_COUNT };

static const struct {
    const char *key, *in_wordpiece, *in_bpe;
    bool needed;
} special_tokens[SPECIAL_COUNT] = {
    [FIRST] = {"cls_token", "[CLS]", "<s>", true},
    [LAST] = {"sep_token", "[SEP]", "</s>", true},
    [UNKNOWN] = {"unk_token", "[UNK]", "<unk>", true},
    [PADDING] = {"pad_token", "[PAD]", "<pad>", false},
    [MASK] = {"mask_token", "[MASK]", "<mask>", false},
};

/* WordPiece's switches: the key in tokenizer_config.json, and in tokenizer.json's normalizer. */
static const struct {
    const char *key, *normalizer_key;
} switches[] = {
    {"do_lower_case", "lowercase"},
    {"strip_accents", "strip_accents"},
    {"tokenize_chinese_chars", "handle_chinese_chars"},
};

struct sl_tokenizer {
    sl_vocabulary vocabulary;
    bool is_bpe;
    sl_wordpiece wordpiece;
    sl_bpe bpe;
    json_t *settings; /* the switches and special tokens, as tokenizer_config.json has them */
    int32_t special_ids[SPECIAL_COUNT];
    bool casing_was_guessed;
};

/* Takes over the reference to `value`, which is NULL when memory ran out. */
static sl_status set(sl_tokenizer *tokenizer, const char *key, json_t *value, sl_error *error) {
    return json_object_set_new(tokenizer->settings, key, value) == 0 ? SL_OK
                                                                     : sl_out_of_memory(error);
}

static bool switch_or(const sl_tokenizer *tokenizer, const char *key, bool otherwise) {
    const json_t *value = json_object_get(tokenizer->settings, key);
    return value ? json_is_true(value) : otherwise;
}

static const char *string_or(const json_t *object, const char *key, const char *otherwise) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : otherwise;
}

static sl_status take_switches(sl_tokenizer *tokenizer, const json_t *object, bool normalizer,
                               sl_error *error) {
    for (int i = 0; i < SL_COUNT(switches); i++) {
        const char *key = normalizer ? switches[i].normalizer_key : switches[i].key;
        json_t *value = json_object_get(object, key);
        if (json_is_boolean(value))
            SL_TRY(set(tokenizer, switches[i].key, json_incref(value), error));
        else if (value && !json_is_null(value))
            return sl_fail(error, "%s must be true, false or null", key);
    }
    return SL_OK;
}

/* A special token is a string, or an object with the string under "content". */
static sl_status take_special_tokens(sl_tokenizer *tokenizer, json_t *object, sl_error *error) {
    for (int i = 0; i < SPECIAL_COUNT; i++) {
        json_t *value = json_object_get(object, special_tokens[i].key);
        if (json_is_object(value))
            value = json_object_get(value, "content");
        if (json_is_string(value))
            SL_TRY(set(tokenizer, special_tokens[i].key, json_incref(value), error));
        else if (value && !json_is_null(value))
            return sl_fail(error, "%s must be a string", special_tokens[i].key);
    }
    return SL_OK;
}

/* transformers would match an ordinary added token before anything else, and so give other ids. */
static sl_status refuse_added_token(const json_t *token, sl_error *error) {
    if (!json_is_false(json_object_get(token, "special")))
        return SL_OK;
    return sl_fail(error,
                   "added tokens, such as \"%s\", are not supported; remove them from this file "
                   "to have such words cut into ordinary pieces",
                   string_or(token, "content", ""));
}

static sl_status take_config(sl_tokenizer *tokenizer, json_t *config, sl_error *error) {
    const char *id;
    json_t *token, *added = json_object_get(config, "added_tokens_decoder");
    json_object_foreach(added, id, token) {
        SL_TRY(refuse_added_token(token, error));
    }
    if (!tokenizer->is_bpe) /* transformers pays no heed to do_lower_case for BPE */
        SL_TRY(take_switches(tokenizer, config, false, error));
    return take_special_tokens(tokenizer, config, error);
}

static sl_status take_tokenizer_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file,
                                     sl_error *error) {
    const json_t *added = json_object_get(file->outline, "added_tokens");
    for (size_t i = 0; i < json_array_size(added); i++)
        SL_TRY(refuse_added_token(json_array_get(added, i), error));
    SL_TRY(take_special_tokens(tokenizer, json_object_get(file->outline, "model"), error));
    SL_TRY(sl_vocabulary_from_json(&tokenizer->vocabulary, &file->vocabulary, error));
    if (!file->is_bpe)
        return take_switches(tokenizer, json_object_get(file->outline, "normalizer"), true, error);
    tokenizer->is_bpe = true;
    tokenizer->bpe.lowercase = file->lowercases_for_bpe;
    return sl_merges_from_json(&tokenizer->bpe.merges, &tokenizer->vocabulary, &file->merges,
                               error);
}

static sl_status read_tokenizer_json(sl_tokenizer *tokenizer, const char *path, sl_error *error) {
    sl_tokenizer_json file = {0};
    sl_status status;
    SL_CHECK(sl_tokenizer_json_open(&file, path, error));
    status = take_tokenizer_json(tokenizer, &file, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path);
done:
    sl_tokenizer_json_close(&file);
    return status;
}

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

/* Hands a JSON file to `take`, if the folder has it. */
static sl_status read_json(sl_tokenizer *tokenizer, const char *folder, const char *name,
                           sl_status (*take)(sl_tokenizer *, json_t *, sl_error *),
                           sl_error *error) {
    sl_path path = sl_path_join(folder, name);
    if (!sl_is_file(path.text))
        return SL_OK;
    json_t *object;
    SL_TRY(sl_json_read(path.text, &object, error));
    sl_status status = take(tokenizer, object, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path.text);
    json_decref(object);
    return status;
}

static sl_status refuse_folder(const char *folder, sl_error *error) {
    static const char *const names[] = {"sentencepiece.bpe.model", "spiece.model", "spm.model"};
    for (int i = 0; i < SL_COUNT(names); i++)
        if (sl_is_file(sl_path_join(folder, names[i]).text))
            return sl_fail(error,
                           "%s: this tokenizer is SentencePiece (%s); choose an encoder with "
                           "BERT's WordPiece or RoBERTa's BPE",
                           folder, names[i]);
    return sl_fail(error,
                   "%s: no vocab.txt or tokenizer.json, nor vocab.json with merges.txt; copy them "
                   "from the encoder's own folder",
                   folder);
}

static sl_status read_vocabulary(sl_tokenizer *tokenizer, const char *folder, sl_error *error) {
    sl_path path = sl_path_join(folder, "vocab.txt");
    if (sl_is_file(path.text))
        return sl_vocabulary_read(&tokenizer->vocabulary, path.text, error);
    path = sl_path_join(folder, "tokenizer.json");
    if (sl_is_file(path.text))
        return read_tokenizer_json(tokenizer, path.text, error);
    path = sl_path_join(folder, "vocab.json");
    sl_path merges = sl_path_join(folder, "merges.txt");
    if (!sl_is_file(path.text) || !sl_is_file(merges.text))
        return refuse_folder(folder, error);
    tokenizer->is_bpe = true;
    SL_TRY(read_vocab_json(tokenizer, path.text, error));
    return sl_merges_read(&tokenizer->bpe.merges, &tokenizer->vocabulary, merges.text, error);
}

static sl_status find_special_ids(sl_tokenizer *tokenizer, const char *folder, sl_error *error) {
    for (int i = 0; i < SPECIAL_COUNT; i++) {
        const char *key = special_tokens[i].key;
        const char *usual =
            tokenizer->is_bpe ? special_tokens[i].in_bpe : special_tokens[i].in_wordpiece;
        const char *name = string_or(tokenizer->settings, key, usual);
        tokenizer->special_ids[i] =
            sl_vocabulary_find(&tokenizer->vocabulary, name, (int64_t)strlen(name));
        if (tokenizer->special_ids[i] < 0 && special_tokens[i].needed)
            return sl_fail(error,
                           "%s: the vocabulary lacks %s; if it has another name there, give that "
                           "as %s in tokenizer_config.json",
                           folder, name, key);
        if (tokenizer->is_bpe && tokenizer->special_ids[i] >= 0) /* its saved class may have none */
            SL_TRY(set(tokenizer, key, json_string(name), error));
    }
    return SL_OK;
}

static sl_status settle_wordpiece(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    sl_wordpiece *model = &tokenizer->wordpiece;
    model->vocabulary = &tokenizer->vocabulary;
    model->unknown_id = tokenizer->special_ids[UNKNOWN];
    const json_t *given = json_object_get(tokenizer->settings, "do_lower_case");
    tokenizer->casing_was_guessed = casing == SL_CASE_AUTO && !given;
    if (casing != SL_CASE_AUTO)
        model->lowercase = casing == SL_CASE_LOWER;
    else
        model->lowercase = given ? json_is_true(given) : !sl_vocabulary_is_cased(model->vocabulary);
    model->strip_accents = switch_or(tokenizer, "strip_accents", model->lowercase);
    model->split_ideographs = switch_or(tokenizer, "tokenize_chinese_chars", true);
    return set(tokenizer, "do_lower_case", json_boolean(model->lowercase), error);
}

static sl_status settle_bpe(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error) {
    sl_bpe *model = &tokenizer->bpe;
    if (casing != SL_CASE_AUTO)
        model->lowercase = casing == SL_CASE_LOWER;
    for (int byte = 0; byte < SL_COUNT(model->merges.byte_ids); byte++)
        if (model->merges.byte_ids[byte] < 0)
            model->merges.byte_ids[byte] = tokenizer->special_ids[UNKNOWN];
    /* RobertaTokenizer would drop the normalizer that lowercases. */
    const char *class = model->lowercase ? "PreTrainedTokenizerFast" : "RobertaTokenizer";
    SL_TRY(set(tokenizer, "tokenizer_class", json_string(class), error));
    return set(tokenizer, "add_prefix_space", json_true(), error);
}

static sl_status load(sl_tokenizer *tokenizer, const char *folder, sl_casing casing,
                      sl_error *error) {
    tokenizer->settings = json_pack("{s:s}", "tokenizer_class", "BertTokenizer");
    if (!tokenizer->settings)
        return sl_out_of_memory(error);
    SL_TRY(read_vocabulary(tokenizer, folder, error));
    SL_TRY(read_json(tokenizer, folder, "special_tokens_map.json", take_special_tokens, error));
    SL_TRY(read_json(tokenizer, folder, "tokenizer_config.json", take_config, error));
    SL_TRY(find_special_ids(tokenizer, folder, error));
    return tokenizer->is_bpe ? settle_bpe(tokenizer, casing, error)
                             : settle_wordpiece(tokenizer, casing, error);
}

sl_status sl_tokenizer_load(sl_tokenizer **tokenizer, const char *folder, sl_casing casing,
                            sl_error *error) {
    *tokenizer = sl_allocate(1, sizeof **tokenizer);
    if (!*tokenizer)
        return sl_out_of_memory(error);
    sl_status status = load(*tokenizer, folder, casing, error);
    if (status != SL_OK) {
        sl_tokenizer_free(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}

sl_status sl_tokenizer_save(const sl_tokenizer *tokenizer, const char *folder, sl_error *error) {
    const sl_text *lines = &tokenizer->vocabulary.lines;
    sl_path path = sl_path_join(folder, tokenizer->is_bpe ? "tokenizer.json" : "vocab.txt");
    if (tokenizer->is_bpe)
        SL_TRY(sl_tokenizer_json_write(path.text, &tokenizer->vocabulary, &tokenizer->bpe,
                                       tokenizer->special_ids, SPECIAL_COUNT, error));
    else
        SL_TRY(sl_write_file(path.text, lines->data, lines->length, error));
    return sl_json_write(sl_path_join(folder, "tokenizer_config.json").text, tokenizer->settings,
                         error);
}

void sl_tokenizer_free(sl_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    sl_vocabulary_free(&tokenizer->vocabulary);
    sl_merges_free(&tokenizer->bpe.merges);
    json_decref(tokenizer->settings);
    free(tokenizer);
}

sl_status sl_tokenizer_encode(const sl_tokenizer *tokenizer, const char *word, int64_t length,
                              sl_pieces *appended_to, sl_error *error) {
    if (tokenizer->is_bpe)
        return sl_bpe_encode(&tokenizer->bpe, word, length, appended_to, error);
    return sl_wordpiece_encode(&tokenizer->wordpiece, word, length, appended_to, error);
}

void sl_pieces_free(sl_pieces *pieces) {
    free(pieces->ids);
    *pieces = (sl_pieces){0};
}

bool sl_tokenizer_lowercases(const sl_tokenizer *tokenizer) {
    return tokenizer->is_bpe ? tokenizer->bpe.lowercase : tokenizer->wordpiece.lowercase;
}

bool sl_tokenizer_casing_was_guessed(const sl_tokenizer *tokenizer) {
    return tokenizer->casing_was_guessed;
}

int32_t sl_tokenizer_size(const sl_tokenizer *tokenizer) {
    return tokenizer->vocabulary.size;
}

int32_t sl_tokenizer_first_id(const sl_tokenizer *tokenizer) {
    return tokenizer->special_ids[FIRST];
}

int32_t sl_tokenizer_last_id(const sl_tokenizer *tokenizer) {
    return tokenizer->special_ids[LAST];
}

int32_t sl_tokenizer_unknown_id(const sl_tokenizer *tokenizer) {
    return tokenizer->special_ids[UNKNOWN];
}

uint64_t sl_tokenizer_fingerprint(const sl_tokenizer *tokenizer) {
    return sl_merges_fingerprint(&tokenizer->bpe.merges,
                                 sl_vocabulary_fingerprint(&tokenizer->vocabulary));
}

const char *sl_tokenizer_difference(const sl_tokenizer *one, const sl_tokenizer *other) {
    for (int i = 0; i < SPECIAL_COUNT; i++)
        if (special_tokens[i].needed && one->special_ids[i] != other->special_ids[i])
            return special_tokens[i].key;
    if (one->wordpiece.strip_accents != other->wordpiece.strip_accents)
        return "strip_accents";
    return one->wordpiece.split_ideographs != other->wordpiece.split_ideographs
               ? "tokenize_chinese_chars"
               : NULL;
}
