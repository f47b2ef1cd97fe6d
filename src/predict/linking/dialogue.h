/* "I" and "you" in quoted speech. A turn has one speaker and one listener, who are chosen by all
 * its pronouns together, by its tag and by the turns around it. */
#ifndef SL_PREDICT_LINKING_DIALOGUE_H
#define SL_PREDICT_LINKING_DIALOGUE_H

#include "predict/linking/quotations.h"
#include "predict/linking/sets.h"

/* Joins each turn's "I" to its others and to its tag, and likewise its "you". Marks those spans in
 * `is_settled`. */
void sl_join_voices(const sl_linked_spans *spans, const sl_quotations *quotations, sl_set *sets,
                    bool *is_settled);

/* A narrator's "I" that the model takes for one in a quotation joins the narrator's last. */
void sl_join_narrator(const sl_linked_spans *spans, const sl_quotations *quotations, sl_set *sets,
                      bool *is_settled);

/* Links those to entities, once the narration has its links. */
void sl_link_voices(const sl_linked_spans *spans, const sl_quotations *quotations, sl_set *sets);

#endif
