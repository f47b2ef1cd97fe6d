/* What a mention is. A classifier gives a span's type, number and form from its vector. Each word
 * has one score for being a head, and a span's head is its word with the highest. */
#ifndef SL_MODEL_HEAD_ATTRIBUTES_H
#define SL_MODEL_HEAD_ATTRIBUTES_H

#include "model/head/mentions.h"

/* Writes the kept spans' class scores and the words' head scores to the results. */
void sl_attributes_predict(const sl_pass *pass, const sl_words *words, const sl_kept *kept,
                           const sl_results *results);

/* Adds the loss on the example's labelled spans, kept or not, and runs its backward pass. */
void sl_attributes_train(const sl_pass *pass, const sl_words *words, const sl_results *results);

#endif
