/* For prediction.anchor_names: keeps each span's evidence, and at the end takes the clusters that
 * linking/ makes of it. */
#ifndef SL_PREDICT_ANCHORING_H
#define SL_PREDICT_ANCHORING_H

#include "predict/choices.h"

/* Has the spans that follow keep their evidence, from which sl_decode_end links entities. */
sl_status sl_decode_anchor_names(sl_decoded *prediction, int64_t spans, sl_error *error);

/* Whether a likelier span overlaps this row's, as "Ada Quill" does "Quill". */
bool sl_is_overshadowed(const sl_choices *c, int64_t widest);

/* Notes the span's evidence. Until the document ends, each name is a cluster of its own. */
sl_status sl_anchor_span(sl_decoded *p, const sl_choices *c, bool is_mention, double threshold,
                         int32_t *antecedent, sl_error *error);

/* After the last window. */
sl_status sl_decode_end(sl_decoded *prediction, sl_error *error);

#endif
