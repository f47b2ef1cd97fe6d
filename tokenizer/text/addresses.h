/* Web and mail addresses, each of which is one word. */
#ifndef SL_TOKENIZER_TEXT_ADDRESSES_H
#define SL_TOKENIZER_TEXT_ADDRESSES_H

#include "tokenizer/text/scan.h"

/* Where the address that begins at `start` ends, or `start` if none begins there. */
int64_t sl_address_end(const sl_scan *text, int64_t start);

#endif
