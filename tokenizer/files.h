/* The names of a tokenizer's files. */
#ifndef SL_TOKENIZER_FILES_H
#define SL_TOKENIZER_FILES_H

#include <stdbool.h>

/* The files that can hold the vocabulary, as choices from 0 on, the first preferred; then NULL. A
 * choice is a list of names that ends in NULL. */
const char *const *sl_tokenizer_choice(int choice);

/* The choices in words, to follow "no". */
#define SL_TOKENIZER_CHOICES \
    "vocab.txt, tokenizer.json, or vocab.json with merges.txt, nor a SentencePiece model"

/* These two are optional, and go with any choice. */
#define SL_TOKENIZER_CONFIG "tokenizer_config.json"
#define SL_SPECIAL_TOKENS_MAP "special_tokens_map.json"

/* Whether the folder has all of a choice's files. */
bool sl_folder_has_choice(const char *folder, const char *const *names);

/* Every name, whatever its choice, from 0 on; then NULL. */
const char *sl_tokenizer_file(int index);

#endif
