/* What a pass is given, and hands to each of its stages. */
#ifndef SL_MODEL_PASS_INPUT_H
#define SL_MODEL_PASS_INPUT_H

#include "model/example.h"
#include "model/model.h"
#include "model/pass_output.h"

/* The memory.* settings for one document, none of them "auto". */
typedef struct {
    int64_t segments_per_batch, span_tile, pair_tile;
    sl_recompute recompute;
    /* The earlier orders keep the pair scorer's layers for their backward pass. */
    bool keeps_pairs;
    /* So many of the last segments keep, from their first encoding, what their backward pass needs:
     * all activations, or with SL_RECOMPUTE_LAYERS each layer's input. */
    int64_t kept_segments;
} sl_tiling;

/* Mentions of a long document's earlier windows. Slots past `count` hold any finite numbers. */
typedef struct {
    int64_t count;
    int64_t spans_before;               /* kept in all those windows */
    int32_t spans[SL_EARLIER_MENTIONS]; /* each one's number among those */
    int32_t speakers[SL_EARLIER_MENTIONS];
    float scores[SL_EARLIER_MENTIONS];
    float *vectors, *projected; /* [SL_EARLIER_MENTIONS, span_width], as in sl_pass_output */
} sl_earlier_mentions;

enum { SL_MOST_PACKED = 512 };

typedef struct sl_pass {
    const sl_model *model;
    const sl_example *example;
    sl_tiling tiling;
    bool training;        /* apply dropout, and add to the gradients */
    uint64_t seed;        /* of the dropout masks: of the run's seed, the step and the document */
    float gradient_scale; /* the gradients are of this times the loss */
    struct sl_gradients *gradients; /* optional: what is known of the step's gradients so far */
    sl_tensor loss_sum; /* optional F32 [1, 1] += the loss, which then stays on the device */

    /* For prediction only, and not both. */
    const sl_earlier_mentions *earlier; /* if the example is a window */
    const sl_example *members;          /* if the example joins these; then each has an output */
    int64_t member_count;               /* at most SL_MOST_PACKED */
} sl_pass;

/* The members, or else the example as a pack of one. */
static inline const sl_example *sl_pass_documents(const sl_pass *pass) {
    return pass->members ? pass->members : pass->example;
}

static inline int64_t sl_pass_document_count(const sl_pass *pass) {
    return pass->members ? pass->member_count : 1;
}

#endif
