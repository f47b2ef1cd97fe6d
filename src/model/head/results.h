/* What the head finds. It works on all the documents of a pass at once, and leaves their results in
 * one block, which a single download brings to the host. */
#ifndef SL_MODEL_HEAD_RESULTS_H
#define SL_MODEL_HEAD_RESULTS_H

#include "model/layers.h"

typedef struct {
    sl_pass_output *outputs; /* one for each document */
    int32_t starts[SL_MOST_PACKED + 1][SL_DOCUMENT_COLUMNS];
    sl_anaphors anaphors; /* all the kept spans, in documents that have those starts */
    int64_t most_kept;    /* in one document */
    int64_t words, classes;

    sl_tensor block;          /* I32 [1, n], in which the rest lie */
    sl_tensor losses;         /* F32 [documents, 1] */
    sl_tensor spans;          /* I32 [k, SL_SPAN_COLUMNS] */
    sl_tensor mention_scores; /* F32 [k, 1] */
    sl_tensor pairs;          /* I32 [pairs, SL_PAIR_COLUMNS] */
    sl_tensor scores;         /* F32 [pairs, 1] */
    sl_tensor class_scores;   /* F32 [k, classes], if the model has attributes */
    sl_tensor head_scores;    /* F32 [words, 1], likewise */
} sl_results;

/* Takes the block from the arena, and zeroes the losses. */
void sl_results_start(const sl_pass *pass, sl_results *results, sl_pass_output *outputs);

/* `losses` are of the candidates or the kept spans, as `column` of the documents' starts says,
 * from `first` on. */
void sl_results_add_losses(const sl_pass *pass, const sl_results *results, sl_tensor losses,
                           int column, int64_t first);

/* Removes the kept spans at or below prediction.mention_threshold, before there are pairs. This is
 * the only stage whose sizes depend on values. A plan assumes that it removes nothing, so no later
 * stage may take more memory for fewer spans. */
void sl_results_apply_threshold(const sl_pass *pass, sl_results *results);

/* Fills the outputs. One without a block gets only its loss, unless that goes to loss_sum. */
void sl_results_deliver(const sl_pass *pass, const sl_results *results);

#endif
