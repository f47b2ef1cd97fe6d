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

#endif
