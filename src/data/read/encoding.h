/* Turns a file's bytes into UTF-8, a block at a time, with ICU's converters. */
#ifndef SL_DATA_READ_ENCODING_H
#define SL_DATA_READ_ENCODING_H

#include <unicode/ucnv.h>

#include "base/text.h"
#include "data/slice.h"

/* Start from {0}. It must stay where it is, and be closed. */
typedef struct {
    UConverter *from, *windows_1252;
    int unit_bytes;
    bool has_invalid_bytes; /* some bytes are not UTF-8, and are read as Windows-1252 */
    bool is_utf8;           /* by its mark, or by most of its characters beyond ASCII */

    /* Kept until `is_utf8`: */
    int64_t invalid_bytes, characters; /* the second counts valid ones beyond ASCII */
    UChar32 last_point;
} sl_transcoder;

/* Appends what it can decode to `text`, without a byte-order mark, and removes that from `raw`.
 * Unless this is the `last` block, a few bytes may stay for the next call. On failure `text` has
 * all that came before the fault. */
sl_status sl_transcode(sl_transcoder *decoder, sl_slice *raw, bool last, sl_text *text,
                       sl_error *error);

void sl_transcoder_close(sl_transcoder *decoder);

/* Appends a file's name, whose bytes may be in any encoding, as valid UTF-8. */
void sl_append_as_utf8(sl_text *text, sl_slice raw);

#endif
