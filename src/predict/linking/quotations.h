/* The turns of quoted speech, and who speaks where a tag says so: "I have it," said Nora. The words
 * are English. */
#ifndef SL_PREDICT_LINKING_QUOTATIONS_H
#define SL_PREDICT_LINKING_QUOTATIONS_H

#include "predict/linking/evidence.h"

/* What one speaker says, which narration may interrupt. */
typedef struct {
    int32_t first, end; /* spans; the end is exclusive */
    int32_t tag;        /* the span of its tag's subject, or -1 */
    bool is_reply;      /* it comes right after the turn before it */
} sl_turn;

typedef struct {
    sl_turn *turns;
    int64_t count, capacity;
    /* For each span. */
    bool *is_quoted;
    bool *is_spoken; /* by its turn's speaker, and not in a quotation within that */
} sl_quotations;

/* Free them even after a failure. */
sl_status sl_find_quotations(sl_quotations *found, const sl_linked_spans *spans, sl_error *error);
void sl_quotations_free(sl_quotations *found);

#endif
