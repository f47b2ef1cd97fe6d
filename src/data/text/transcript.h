/* Lines of "Name: text", with or without times. */
#ifndef SL_DATA_TEXT_TRANSCRIPT_H
#define SL_DATA_TEXT_TRANSCRIPT_H

#include "base/error.h"
#include "data/slice.h"

/* Whether the text is a conversation, and not prose with a note such as "Warning: hot". */
sl_status sl_is_transcript(sl_slice text, bool *is_one, sl_error *error);

/* Its label is the start of a line, up to and with the colon. */
typedef struct {
    sl_slice speaker, label, speech;
} sl_turn;

typedef struct {
    sl_slice rest;
    bool takes_lower_case; /* names such as "alice", as a chat has them */
} sl_turns;

sl_turns sl_turns_of(sl_slice text);

/* False after the last. Text before the first label is a turn without a speaker or a label. */
bool sl_next_turn(sl_turns *turns, sl_turn *turn);

#endif
