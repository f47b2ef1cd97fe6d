/* Links a document's entities, once all its spans are read.
 *
 * A model links mentions in pairs, so one wrong pronoun joins two people for good, and over a novel
 * all clusters blur. Here the surest evidence comes first, and no later link may contradict it. */
#ifndef SL_PREDICT_LINKING_LINKING_H
#define SL_PREDICT_LINKING_LINKING_H

#include "predict/linking/evidence.h"

/* Sets `clusters[span]` to the first span of its cluster. */
sl_status sl_link_entities(const sl_linked_spans *spans, int32_t *clusters, sl_error *error);

#endif
