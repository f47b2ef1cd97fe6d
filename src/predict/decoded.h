/* A document's links and clusters, as they are being decoded. */
#ifndef SL_PREDICT_DECODED_H
#define SL_PREDICT_DECODED_H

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

#endif
