/* Words to an encoder's pieces. The ids are those of Hugging Face's fast tokenizers for words that
 * are already split, except that a special token typed in a text, such as [SEP] or </s>, is text.
 */
#ifndef SL_TOKENIZER_TOKENIZER_H
#define SL_TOKENIZER_TOKENIZER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "tokenizer/pipeline.h"

typedef struct sl_tokenizer sl_tokenizer;

/* Reads the first of files.h's choices that the folder has, and tokenizer_config.json if it is
 * there. SL_CASE_AUTO follows those files; where they are silent, it lowercases only for a
 * WordPiece vocabulary that has no capitals. On failure `*tokenizer` is NULL. */
sl_status sl_tokenizer_load(sl_tokenizer **tokenizer, const char *folder, sl_casing casing,
                            sl_error *error);

/* What is probably wrong with the files that it was loaded from, and the way out; or NULL. */
const char *sl_tokenizer_warning(const sl_tokenizer *tokenizer);

/* Writes tokenizer_config.json, and vocab.txt for WordPiece or else tokenizer.json, into a folder
 * that exists and has no tokenizer of another kind. They load back as the same tokenizer, casing
 * included, here and in transformers. */
sl_status sl_tokenizer_save(const sl_tokenizer *tokenizer, const char *folder, sl_error *error);

/* The lowest format version of a model folder that can have this kind. */
int sl_tokenizer_format_version(const sl_tokenizer *tokenizer);

void sl_tokenizer_free(sl_tokenizer *tokenizer); /* NULL is fine */

/* Appends the pieces of one word, which may have none. BPE keeps bytes that are not UTF-8; to the
 * others each is U+FFFD. Fails only for lack of memory, of which it takes at most 48 bytes for each
 * of the word's. A tokenizer remembers recent words, so threads must take turns with it. */
sl_status sl_tokenizer_encode(const sl_tokenizer *tokenizer, const char *word, int64_t length,
                              sl_pieces *pieces, sl_error *error);

void sl_pieces_free(sl_pieces *pieces);

bool sl_tokenizer_lowercases(const sl_tokenizer *tokenizer);
bool sl_tokenizer_casing_was_guessed(const sl_tokenizer *tokenizer); /* from the vocabulary */

int32_t sl_tokenizer_size(const sl_tokenizer *tokenizer);       /* every id is below this */
int32_t sl_tokenizer_first_id(const sl_tokenizer *tokenizer);   /* [CLS] or <s> */
int32_t sl_tokenizer_last_id(const sl_tokenizer *tokenizer);    /* [SEP] or </s> */
int32_t sl_tokenizer_unknown_id(const sl_tokenizer *tokenizer); /* [UNK] or <unk> */

/* For the plan: the most memory that its vocabulary holds, even while it is being saved, and the
 * most pieces for each byte of a word, counting one more byte for the word's end. */
int64_t sl_tokenizer_bytes(const sl_tokenizer *tokenizer);
int64_t sl_tokenizer_most_pieces_a_byte(const sl_tokenizer *tokenizer);

/* A hash of the pieces in order, with their merges or their scores and normalization rules,
 * whichever files held them. Casing is no part of it. */
uint64_t sl_tokenizer_fingerprint(const sl_tokenizer *tokenizer);

/* Of two with one fingerprint and casing: the key in tokenizer_config.json by which they can still
 * give other pieces, or NULL. */
const char *sl_tokenizer_difference(const sl_tokenizer *one, const sl_tokenizer *other);

#endif
