/* From word vectors to the kept spans and back. */
#ifndef SL_MODEL_HEAD_MENTIONS_H
#define SL_MODEL_HEAD_MENTIONS_H

#include "model/head/results.h"

/* All F32. The gradients are absent unless training. */
typedef struct {
    sl_tensor vectors, d_vectors; /* [words, word_width] */
    sl_tensor logits, d_logits;   /* [words, 1]: each word's weight within a span */
} sl_words;

typedef struct {
    sl_tensor spans;              /* I32 [k, SL_SPAN_COLUMNS] */
    sl_tensor scores, d_scores;   /* F32 [k, 1] */
    sl_tensor vectors, d_vectors; /* F32 [k, span_width] */
} sl_kept;

sl_words sl_words_forward(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors);
void sl_words_backward(const sl_pass *pass, const sl_words *words);

/* F32 [spans, span_width], for any ordered list of spans. Only the forward pass takes ones that are
 * too wide. */
sl_tensor sl_span_vectors_forward(const sl_pass *pass, const sl_words *words, sl_tensor spans);
void sl_span_vectors_backward(const sl_pass *pass, const sl_words *words, sl_tensor spans,
                              sl_tensor d_vectors);

/* Scores every candidate and keeps each document's best, or all its given ones, which go to the
 * results. It adds the mention loss, if there is one, to theirs and runs that loss's backward pass.
 */
sl_kept sl_mentions_forward(const sl_pass *pass, const sl_words *words, sl_results *results);

/* From the gradients of the kept spans' scores and vectors to the words'. */
void sl_mentions_backward(const sl_pass *pass, const sl_words *words, const sl_kept *kept);

#endif
