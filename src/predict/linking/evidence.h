/* What is kept of the model's scores, window by window, for linking entities at a document's end.
 */
#ifndef SL_PREDICT_LINKING_EVIDENCE_H
#define SL_PREDICT_LINKING_EVIDENCE_H

#include "predict/linking/names.h"

enum { SL_CANDIDATES = 4 };

/* A cluster that a span could join, as it was when the span was read. */
typedef struct {
    int32_t span;      /* its best antecedent there */
    float probability; /* of all its antecedents there; 0 for no candidate */
    bool is_link;      /* the best one passes prediction.link_threshold */
} sl_candidate;

typedef struct {
    sl_candidate candidates[SL_CANDIDATES]; /* the best first */
    float none;                             /* the probability of having no antecedent */
    float mention_score;
    int32_t name;     /* its number, or -1 */
    int32_t claimant; /* the speaker that it is if it is a mention, or -1 */
    bool is_speaker;  /* and it is one */
    bool is_found;    /* it is a mention even without a link */
} sl_evidence;

/* A document's kept spans, by start and then end. */
typedef struct {
    const sl_document *document;
    int32_t count;
    const sl_mention *mentions;      /* with the clusters that they got when they were read */
    const sl_attributes *attributes; /* may be NULL */
    const sl_evidence *evidence;
    const sl_names *names;
} sl_linked_spans;

static inline const sl_attributes *sl_attributes_of(const sl_linked_spans *spans, int32_t span) {
    return spans->attributes ? &spans->attributes[span] : NULL;
}

static inline bool sl_is_one_person(const sl_attributes *attributes) {
    return sl_is_person(attributes->type) && attributes->number != SL_PLURAL;
}

/* Whether the span is one word of the list, as for sl_word_is. */
static inline bool sl_span_is(const sl_linked_spans *spans, int32_t span, const char *list) {
    sl_mention mention = spans->mentions[span];
    return mention.start == mention.end && sl_word_is(spans->document, mention.start, list);
}

#endif
