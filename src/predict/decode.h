/* From the outputs of a document's windows, of which most have one, to its links and clusters. */
#ifndef SL_PREDICT_DECODE_H
#define SL_PREDICT_DECODE_H

#include "data/writer.h"
#include "model/pass.h"
#include "predict/linking/evidence.h"
#include "predict/speaker_rules.h"

typedef struct {
    sl_links links;
    /* For each kept span. `cluster` is the number of its cluster's first span. */
    sl_mention *mentions;
    bool *reported; /* it is linked, or a singleton */
    double loss;
    int64_t gold_spans_kept;
    const sl_document *document;
    sl_evidence *evidence; /* of each kept span; NULL unless names are anchored */
    sl_names names;
    const sl_clusters *given;  /* the document's given mentions, or NULL */
    sl_speaker_rules speakers; /* {0} unless the model uses speakers, and the document has some */
    sl_attribute_list attributes; /* of each kept span, if the model has them */
} sl_decoded;

/* With room for so many kept spans, each with so many antecedents. Free it even after a failure. */
sl_status sl_decode_create(sl_decoded *prediction, int64_t spans, int64_t slots, sl_error *error);
void sl_decode_free(sl_decoded *prediction);

/* Has the spans that follow keep their evidence, from which sl_decode_end links entities. */
sl_status sl_decode_anchor_names(sl_decoded *prediction, int64_t spans, sl_error *error);

/* Makes room for what the model and the document call for: attributes, and the speakers' rules. */
sl_status sl_decode_prepare(sl_decoded *prediction, int64_t spans, const sl_document *document,
                            const sl_config *config, sl_error *error);

/* Links each of a window's spans to its best antecedent. A mention's confidence is the probability
 * of the antecedents in its cluster, or for the cluster's first mention that of having none. With a
 * `earlier`, the last slot is for an antecedent from further back. */
sl_status sl_decode_add(sl_decoded *prediction, int32_t first_word, const sl_pass_output *output,
                        const sl_earlier_mentions *earlier, const sl_config *config,
                        sl_error *error);

/* After the last window. */
sl_status sl_decode_end(sl_decoded *prediction, sl_error *error);

sl_status sl_decode_clusters(const sl_decoded *prediction, sl_clusters *clusters, sl_error *error);

/* Those of the clusters' mentions, sorted. There are none if the model has none. */
sl_status sl_decode_attributes(const sl_decoded *prediction, const sl_clusters *clusters,
                               sl_attribute_list *attributes, sl_error *error);

#endif
