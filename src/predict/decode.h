/* From the outputs of a document's windows, of which most have one, to its links and clusters. */
#ifndef SL_PREDICT_DECODE_H
#define SL_PREDICT_DECODE_H

#include "predict/anchoring.h"

/* With room for so many kept spans, each with so many antecedents. Free it even after a failure. */
sl_status sl_decode_create(sl_decoded *prediction, int64_t spans, int64_t slots, sl_error *error);
void sl_decode_free(sl_decoded *prediction);

/* Makes room for what the model and the document call for: attributes, and the speakers' rules. */
sl_status sl_decode_prepare(sl_decoded *prediction, int64_t spans, const sl_document *document,
                            const sl_config *config, sl_error *error);

/* Links each of a window's spans to its best antecedent. A mention's confidence is the probability
 * of the antecedents in its cluster, or for the cluster's first mention that of having none. With a
 * `earlier`, the last slot is for an antecedent from further back. */
sl_status sl_decode_add(sl_decoded *prediction, int32_t first_word, const sl_pass_output *output,
                        const sl_earlier_mentions *earlier, const sl_config *config,
                        sl_error *error);

sl_status sl_decode_clusters(const sl_decoded *prediction, sl_clusters *clusters, sl_error *error);

/* Those of the clusters' mentions, sorted. There are none if the model has none. */
sl_status sl_decode_attributes(const sl_decoded *prediction, const sl_clusters *clusters,
                               sl_attribute_list *attributes, sl_error *error);

#endif
