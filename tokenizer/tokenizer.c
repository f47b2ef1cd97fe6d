#include "tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/json.h"
#include "tokenizer/files.h"
#include "tokenizer/kinds/settings.h"
#include "tokenizer/kinds/table.h"
#include "tokenizer/word_cache.h"

/* Unless the kind says otherwise. Lowercasing can lengthen a word, but not double it. */
enum { BYTES_A_PIECE = 96, MOST_PIECES_A_BYTE = 2 };

/* Its size is fixed, so plans count it among the program's buffers. */
struct sl_tokenizer_scratch {
    sl_text normalized; /* its buffer is kept for the next word, unless it has grown large */
    sl_word_cache cache;
};

enum { MOST_KEPT_BYTES = 1 << 12 };

static const char advice[] = "choose an encoder with BERT's WordPiece or RoBERTa's BPE, or with "
                             "XLM-R's or DeBERTa's SentencePiece";

static sl_status become(sl_tokenizer *tokenizer, const sl_tokenizer_kind *kind, sl_error *error) {
    tokenizer->kind = kind;
    tokenizer->state = sl_allocate(1, kind->state_size);
    tokenizer->settings = json_pack("{s:s}", "tokenizer_class", kind->class_name);
    return tokenizer->state && tokenizer->settings ? SL_OK : sl_out_of_memory(error);
}

static sl_status take_tokenizer_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file,
                                     sl_error *error) {
    const sl_tokenizer_kind *kind = sl_tokenizer_kind_of_json(file);
    if (!kind)
        return sl_fail(error, "this tokenizer is %s%s; %s", file->model_type,
                       strcmp(file->model_type, "Unigram") == 0 ? ", but its first piece is unusual"
                                                                : "",
                       advice);
    SL_TRY(become(tokenizer, kind, error));
    return kind->read_json(tokenizer, file, error);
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

/* Hands a JSON file to `take`, if the folder has it. */
static sl_status read_json(sl_tokenizer *tokenizer, const char *folder, const char *name,
                           sl_status (*take)(sl_tokenizer *, json_t *, sl_error *),
                           sl_error *error) {
    sl_path path = sl_path_join(folder, name);
    if (!sl_is_file(path.text))
        return SL_OK;
    json_t *object;
    /* transformers writes a model_max_length of 31 digits where there is none. */
    SL_TRY(sl_json_read_with(path.text, JSON_DECODE_INT_AS_REAL, &object, error));
    sl_status status = take(tokenizer, object, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path.text);
    json_decref(object);
    return status;
}

static sl_status refuse_folder(const char *folder, sl_error *error) {
    if (sl_is_file(sl_path_join(folder, "spiece.model").text))
        return sl_fail(
            error,
            "%s: this tokenizer is SentencePiece as ALBERT and T5 have it (spiece.model); %s",
            folder, advice);
    return sl_fail(error,
                   "%s: no vocab.txt or tokenizer.json, nor vocab.json with merges.txt, nor a "
                   "SentencePiece model; copy them from the encoder's own folder",
                   folder);
}

static sl_status read_source(sl_tokenizer *tokenizer, const sl_tokenizer_source *source,
                             const char *folder, sl_error *error) {
    sl_path paths[SL_MOST_VOCABULARY_FILES];
    for (int i = 0; source->files[i]; i++)
        paths[i] = sl_path_join(folder, source->files[i]);
    if (!source->kind)
        return read_tokenizer_json(tokenizer, paths[0].text, error);
    SL_TRY(become(tokenizer, source->kind, error));
    return source->kind->read_files(tokenizer, paths, error);
}

static sl_status load(sl_tokenizer *tokenizer, const char *folder, sl_casing casing,
                      sl_error *error) {
    const sl_tokenizer_source *source;
    for (int i = 0; (source = sl_tokenizer_source_at(i)); i++)
        if (sl_folder_has_choice(folder, source->files))
            break;
    if (!source)
        return refuse_folder(folder, error);
    SL_TRY(read_source(tokenizer, source, folder, error));
    SL_TRY(read_json(tokenizer, folder, SL_SPECIAL_TOKENS_MAP, sl_settings_take_special_tokens,
                     error));
    SL_TRY(read_json(tokenizer, folder, SL_TOKENIZER_CONFIG, sl_settings_take_config, error));
    SL_TRY(sl_settings_find_special_ids(tokenizer, folder, error));
    tokenizer->bytes = (int64_t)BYTES_A_PIECE * tokenizer->vocabulary.size;
    tokenizer->most_pieces_a_byte = MOST_PIECES_A_BYTE;
    sl_status status = tokenizer->kind->assemble(tokenizer, casing, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", folder);
    SL_TRY(status);
    tokenizer->scratch = sl_allocate(1, sizeof *tokenizer->scratch);
    return tokenizer->scratch ? SL_OK : sl_out_of_memory(error);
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
    SL_TRY(tokenizer->kind->save(tokenizer, folder, error));
    return sl_json_write(sl_path_join(folder, SL_TOKENIZER_CONFIG).text, tokenizer->settings,
                         error);
}

void sl_tokenizer_free(sl_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    if (tokenizer->state && tokenizer->kind->free)
        tokenizer->kind->free(tokenizer->state);
    free(tokenizer->state);
    if (tokenizer->scratch)
        sl_text_free(&tokenizer->scratch->normalized);
    free(tokenizer->scratch);
    sl_vocabulary_free(&tokenizer->vocabulary);
    json_decref(tokenizer->settings);
    free(tokenizer);
}

static sl_status run_pipeline(const sl_tokenizer *tokenizer, const char *word, int64_t length,
                              sl_pieces *pieces, sl_error *error) {
    const sl_pipeline *steps = &tokenizer->pipeline;
    sl_text *text = &tokenizer->scratch->normalized;
    sl_text_clear(text);
    steps->normalizer.normalize(steps->normalizer.state, word, length, text);
    sl_status status = text->failed ? sl_out_of_memory(error)
                                    : steps->splitter.split(steps->splitter.state, text,
                                                            steps->model, pieces, error);
    if (text->failed || text->capacity > MOST_KEPT_BYTES)
        sl_text_free(text);
    return status;
}

sl_status sl_tokenizer_encode(const sl_tokenizer *tokenizer, const char *word, int64_t length,
                              sl_pieces *pieces, sl_error *error) {
    sl_word_cache *cache = &tokenizer->scratch->cache;
    const sl_cached_word *known = sl_word_cache_find(cache, word, length);
    int64_t first = pieces->count;
    SL_TRY(SL_RESERVE(pieces->ids, pieces->capacity, first + SL_MOST_CACHED_PIECES, error));
    if (known) {
        memcpy(pieces->ids + first, known->ids, sizeof known->ids);
        pieces->count += known->count;
        return SL_OK;
    }
    SL_TRY(run_pipeline(tokenizer, word, length, pieces, error));
    sl_word_cache_put(cache, word, length, pieces->ids + first, pieces->count - first);
    return SL_OK;
}

void sl_pieces_free(sl_pieces *pieces) {
    free(pieces->ids);
    *pieces = (sl_pieces){0};
}

bool sl_tokenizer_lowercases(const sl_tokenizer *tokenizer) {
    return tokenizer->lowercases;
}

bool sl_tokenizer_casing_was_guessed(const sl_tokenizer *tokenizer) {
    return tokenizer->casing_was_guessed;
}

const char *sl_tokenizer_warning(const sl_tokenizer *tokenizer) {
    return tokenizer->warning;
}

int sl_tokenizer_format_version(const sl_tokenizer *tokenizer) {
    return tokenizer->kind->format_version;
}

int32_t sl_tokenizer_size(const sl_tokenizer *tokenizer) {
    return tokenizer->vocabulary.size;
}

int32_t sl_tokenizer_first_id(const sl_tokenizer *tokenizer) {
    return tokenizer->special_ids[SL_FIRST_TOKEN];
}

int32_t sl_tokenizer_last_id(const sl_tokenizer *tokenizer) {
    return tokenizer->special_ids[SL_LAST_TOKEN];
}

int32_t sl_tokenizer_unknown_id(const sl_tokenizer *tokenizer) {
    return tokenizer->special_ids[SL_UNKNOWN_TOKEN];
}

int64_t sl_tokenizer_bytes(const sl_tokenizer *tokenizer) {
    return tokenizer->bytes;
}

int64_t sl_tokenizer_most_pieces_a_byte(const sl_tokenizer *tokenizer) {
    return tokenizer->most_pieces_a_byte;
}

uint64_t sl_tokenizer_fingerprint(const sl_tokenizer *tokenizer) {
    uint64_t hash = sl_vocabulary_fingerprint(&tokenizer->vocabulary);
    return tokenizer->kind->fingerprint ? tokenizer->kind->fingerprint(tokenizer->state, hash)
                                        : hash;
}

const char *sl_tokenizer_difference(const sl_tokenizer *one, const sl_tokenizer *other) {
    const char *key = sl_settings_special_difference(one, other);
    if (key)
        return key;
    if (one->kind != other->kind)
        return "tokenizer_class";
    return one->kind->difference ? one->kind->difference(one->state, other->state) : NULL;
}
