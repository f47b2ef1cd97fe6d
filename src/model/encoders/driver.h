/* From a document's pieces to its word vectors and back, a micro-batch at a time. */
#ifndef SL_MODEL_ENCODERS_DRIVER_H
#define SL_MODEL_ENCODERS_DRIVER_H

#include "model/layers.h"

/* What a run of segments keeps for its backward pass. Only trained layers keep anything. */
typedef struct {
    int64_t first_piece;
    sl_tensor inputs[SL_MOST_LAYERS];
    sl_layer_state states[SL_MOST_LAYERS]; /* unless layers are recomputed */
} sl_encoder_store;

typedef struct {
    sl_tensor pieces, shares, segment_starts; /* the whole document's */
    int64_t first_kept;                       /* segment */
    sl_mark before_store;
    sl_encoder_store store;
} sl_encoding;

/* Whether the pass needs the word vectors' gradient. */
bool sl_encoder_trains(const sl_pass *pass);

/* Adds each word's mean piece vector to `words`, F32 [words, hidden]. What it keeps stays on the
 * arena. */
void sl_encoder_forward(const sl_pass *pass, sl_encoding *encoding, sl_tensor words);

/* Gives back all that was taken after what the forward pass kept, so d_words must be older. */
void sl_encoder_backward(const sl_pass *pass, sl_encoding *encoding, sl_tensor d_words);

#endif
