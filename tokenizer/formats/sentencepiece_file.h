/* SentencePiece's model file, a protocol buffer (ModelProto), read in place. */
#ifndef SL_TOKENIZER_FORMATS_SENTENCEPIECE_FILE_H
#define SL_TOKENIZER_FORMATS_SENTENCEPIECE_FILE_H

#include "base/text.h"

typedef struct {
    const char *at, *end;
} sl_message_bytes;

typedef struct {
    sl_message_bytes unread;
    sl_message_bytes character_map; /* empty if the model does not normalize */
} sl_sentencepiece_file;

typedef struct {
    sl_message_bytes text;
    float score;
    bool is_special; /* the unknown piece or a control piece */
} sl_sentencepiece_entry;

/* Checks the whole file, and refuses any model but a unigram one. The bytes must outlast `file`. */
sl_status sl_sentencepiece_open(sl_sentencepiece_file *file, const sl_text *bytes, sl_error *error);

/* Moves to each piece, in order of id. */
bool sl_sentencepiece_next(sl_sentencepiece_file *file, sl_sentencepiece_entry *entry);

#endif
