/* Which speaker a mention is. Outside quotations a known speaker's "I" is that speaker, whatever
 * the model's scores say. The words are English. */
#ifndef SL_PREDICT_SPEAKER_RULES_H
#define SL_PREDICT_SPEAKER_RULES_H

#include "predict/transcript_rules.h"

/* {0} has no rules. */
typedef struct {
    sl_speaker_claim *claims; /* [word_count] */
    int32_t word_count;
    int32_t *latest;   /* for each speaker: the latest span that is that speaker, or -1 */
    int32_t *claimant; /* for each cluster: the speaker whose "I" or "my" it has, or -1 */
} sl_speaker_rules;

/* For a document with speakers, whose clusters have numbers below `spans`. One in another language
 * gets no rules, and nor does one that is no transcript if they are `for_transcripts_only`. Free it
 * even after a failure. */
sl_status sl_speaker_rules_create(sl_speaker_rules *rules, const sl_document *document,
                                  int64_t spans, bool for_transcripts_only, sl_error *error);
void sl_speaker_rules_free(sl_speaker_rules *rules);

/* The speaker whom the span names, or -1. "I" always does, unless it may be a numeral as in "World
 * War I". Then, like "i" or "my", it does only if the model has `found` a mention there. */
int32_t sl_speaker_rules_owner(const sl_speaker_rules *rules, sl_mention span, bool found);

/* Whether the span starts in a turn's label, and is not its name. */
bool sl_speaker_rules_exclude(const sl_speaker_rules *rules, sl_mention span);

#endif
