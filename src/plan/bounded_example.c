#include "plan/bounded_example.h"

#include "plan/host_memory.h"

/* Stops once there are more than `most`. */
static sl_status count_pieces(const sl_document *document, int32_t first, int32_t last,
                              const sl_tokenizer *tokenizer, int64_t most, int64_t *count,
                              sl_error *error) {
    sl_pieces pieces = {0};
    sl_status status = SL_OK;
    *count = 0;
    for (int32_t word = first; word < last && *count <= most && status == SL_OK; word++) {
        pieces.count = 0;
        status = sl_tokenizer_encode(tokenizer, sl_word(document, word),
                                     sl_word_length(document, word), &pieces, error);
        *count += pieces.count;
    }
    sl_pieces_free(&pieces);
    return status;
}

sl_status sl_example_create_within(sl_example *example, const sl_document *document, int32_t first,
                                   int32_t last, const sl_tokenizer *tokenizer,
                                   const sl_config *config, int64_t room, sl_error *error) {
    *example = (sl_example){0};
    int64_t most = sl_most_pieces_within(room, document, first, last);
    /* Most documents fit even with the most pieces there can be, and need no counting. */
    int64_t pieces = sl_tokenizer_most_pieces_a_byte(tokenizer) *
                     (document->word_offsets[last] - document->word_offsets[first]);
    if (room && pieces > most)
        SL_TRY(count_pieces(document, first, last, tokenizer, most, &pieces, error));
    if (room && pieces > most)
        return sl_fail_as(SL_ERROR_BUDGET, error,
                          "%s: cutting this document into pieces takes more than the %s that the "
                          "budget leaves; split it, or raise --budget to what spanlink plan says",
                          document->place ? document->place : document->key,
                          sl_label_bytes(room).text);
    return sl_example_create(example, document, first, last, tokenizer, config, error);
}
