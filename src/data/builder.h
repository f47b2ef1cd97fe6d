/* Puts a document together a word at a time, within the limits of bounds.h. */
#ifndef SL_DATA_BUILDER_H
#define SL_DATA_BUILDER_H

#include "data/document.h"
#include "data/string_table.h"

/* Start from {0}. The caller sets the document's key, `labelled` and extras directly. Its words
 * stay in `words` until it is finished, so sl_builder_word() stands for sl_word_slice(). */
typedef struct {
    sl_document document;
    sl_text words;
    sl_string_table speakers;
    int64_t word_capacity, sentence_capacity, speaker_capacity, range_capacity;
    int32_t words_with_speaker;
} sl_builder;

sl_status sl_builder_add_word(sl_builder *builder, sl_slice word, sl_error *error);
sl_slice sl_builder_word(const sl_builder *builder, int32_t word);

/* Gives this speaker to the words from `first` to `end`, exclusive, in the document's order.
 * Words that are passed over get "-". */
sl_status sl_builder_set_speaker(sl_builder *builder, int32_t first, int32_t end, sl_slice name,
                                 sl_error *error);

/* Ends a sentence, even an empty one. */
sl_status sl_builder_end_sentence(sl_builder *builder, sl_error *error);

/* Ends a sentence if it has any words. */
sl_status sl_builder_break(sl_builder *builder, sl_error *error);

/* The caller has checked the offsets. */
sl_status sl_builder_add_mention(sl_builder *builder, int32_t start, int32_t end, int32_t cluster,
                                 sl_error *error);

/* Likewise, in any order. The caller sets `has_given`. */
sl_status sl_builder_give_mention(sl_builder *builder, int32_t start, int32_t end, sl_error *error);

/* Groups the clusters, trims spare room and moves the document out. */
sl_status sl_builder_finish(sl_builder *builder, sl_document *document, sl_error *error);

void sl_builder_free(sl_builder *builder);

/* Replaces `*string` with a copy of the slice. */
sl_status sl_set_string(char **string, sl_slice value, sl_error *error);

#endif
