/* Tokenizers from files in a scratch folder. */
#ifndef SL_TESTS_TOKENIZERS_H
#define SL_TESTS_TOKENIZERS_H

#include "tests/support/testing.h"
#include "tokenizer/tokenizer.h"

/* Adds a file to the scratch folder of that name, and returns the folder. */
sl_path folder_with(const char *name, const char *file, const char *content);

sl_tokenizer *load_tokenizer(sl_path folder, sl_casing casing);

uint64_t fingerprint_of(sl_path folder);

/* Loading must fail with a message that holds `part`. */
void assert_tokenizer_refused(sl_path folder, const char *part);

/* `expected` has the word's pieces with spaces between, as the `count` spellings give them by id.
 */
void assert_spelled(const sl_tokenizer *tokenizer, const char *const *spellings, int64_t count,
                    const char *word, const char *expected);

/* For each part, compares the instructions for a word that repeats it with those for one 20 times
 * as long. Each word must have from `fewest` pieces up to what the plan allows. No part may have
 * the byte 0xFF. */
void assert_linear_work(const sl_tokenizer *tokenizer, const char *const *parts, int64_t part_count,
                        int64_t fewest);

#endif
