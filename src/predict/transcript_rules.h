/* In a transcript, whose turns start with "Name :", a speaker's name is that speaker. So is the
 * other's "you", if there are just two. */
#ifndef SL_PREDICT_TRANSCRIPT_RULES_H
#define SL_PREDICT_TRANSCRIPT_RULES_H

#include "data/document.h"

/* Who the mention is that starts at a word. */
typedef struct {
    int32_t speaker; /* -1 if no rule says */
    int32_t end;
    bool is_certain; /* else only if the model finds a mention there */
    bool is_quoted;
    bool is_in_label; /* where only the name is a mention, and no time is */
} sl_speaker_claim;

/* Adds to the claims, of which there is one for each word, and says whether it found a label. */
sl_status sl_claim_transcript(sl_speaker_claim *claims, const sl_document *document,
                              bool *is_transcript, sl_error *error);

#endif
