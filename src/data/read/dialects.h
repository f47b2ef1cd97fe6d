/* The JSON dialects; docs/formats.md describes them. */
#ifndef SL_DATA_READ_DIALECTS_H
#define SL_DATA_READ_DIALECTS_H

#include "data/read/input.h"

sl_dialect sl_read_e2e, sl_read_preco, sl_read_word_level, sl_read_hub_row, sl_read_pieces,
    sl_read_characters;

/* After a dialect of words: takes the raw text that --keep-text wrote beside them, if there is one.
 */
sl_dialect sl_read_kept_text;

/* Fills the builder from `input->record`, and frees that after its last part. */
sl_status sl_read_record(sl_input *input, sl_error *error);

#endif
