#include "plan/host_memory.h"

#include "base/array.h"

/* A word's allowance includes a mention, and what an ordinary example takes to make. A parsed JSON
 * value takes many times its text. */
enum {
    HOST_BYTES_A_WORD = 512,
    HOST_BYTES_A_MENTION = 256,
    HOST_BYTES_A_BYTE = 8,
    HOST_BYTES_A_JSON_BYTE = 32,
    BYTES_A_WORD = 6,
    ORDINARY_NAME_BYTES = 512
};

/* An example's pieces are first listed in an array that doubles, and BPE joins a word's bytes in a
 * tree. */
enum {
    HELD_BYTES_A_PIECE = 16,
    LISTING_BYTES_A_PIECE = 12,
    JOINING_BYTES_A_BYTE = 48,
    MAKING_BYTES_A_WORD = 16,
    MAKING_BYTES_A_MENTION = 96,
    NEGLIGIBLE_BYTES = 1 << 20
};

static int64_t length_of(const char *string) {
    return string ? (int64_t)strlen(string) : 0;
}

/* Of the document's own name, its place and its speakers, beyond the allowances for those. */
static int64_t name_bytes(const sl_document *document) {
    int32_t speakers = 0;
    for (int32_t word = 0;
         document->speaker_offsets && document->speakers && word < document->word_count; word++)
        speakers = (int32_t)sl_max(speakers, document->speakers[word] + 1);
    int64_t bytes = length_of(document->key) + length_of(document->place) +
                    length_of(document->heading) +
                    (speakers ? document->speaker_offsets[speakers] : 0);
    return sl_max(bytes - ORDINARY_NAME_BYTES, 0);
}

int64_t sl_synthetic_host_bytes(int64_t words) {
    return (HOST_BYTES_A_WORD + HOST_BYTES_A_BYTE * BYTES_A_WORD) * words;
}

int64_t sl_document_host_bytes(const sl_document *document) {
    int64_t words = document->word_count;
    int64_t text = document->word_offsets[words] + document->text_length + name_bytes(document);
    int64_t used = HOST_BYTES_A_WORD * words + HOST_BYTES_A_BYTE * text +
                   HOST_BYTES_A_MENTION * sl_max(document->clusters.mention_count - words, 0) +
                   HOST_BYTES_A_BYTE * sl_max(document->sentence_count - words, 0) +
                   HOST_BYTES_A_JSON_BYTE * length_of(document->other_members);
    /* What the reader frees serves again. */
    return sl_max(used, document->reading_bytes + used / 4);
}

int64_t sl_document_held_bytes(const sl_document *document) {
    const int64_t names_and_headers = 1024;
    int64_t words = document->word_count;
    int64_t extras = document->text_length + (document->text ? 8 * words : 0) +
                     length_of(document->other_members) + length_of(document->cluster_members);
    /* The arrays grew by doubling. */
    return names_and_headers + name_bytes(document) +
           document->clusters.capacity * (int64_t)sizeof(sl_mention) +
           2 * (document->word_offsets[words] + 8 * words + 4 * (int64_t)document->sentence_count +
                extras);
}

/* What is freed again once the example is made. */
static int64_t making_bytes(const sl_document *document, int32_t first, int32_t last,
                            int64_t pieces) {
    int64_t longest = 0;
    for (int32_t word = first; word < last; word++)
        longest = sl_max(longest, sl_word_length(document, word));
    return LISTING_BYTES_A_PIECE * pieces + JOINING_BYTES_A_BYTE * longest +
           MAKING_BYTES_A_WORD * (int64_t)(last - first) +
           MAKING_BYTES_A_MENTION * document->clusters.mention_count;
}

int64_t sl_example_host_bytes(const sl_example *example, const sl_document *document,
                              int32_t first) {
    int64_t making =
        making_bytes(document, first, first + (int32_t)example->words, example->piece_count);
    return sl_example_bytes(example) + (making > NEGLIGIBLE_BYTES ? making : 0);
}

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
    int64_t left = room - making_bytes(document, first, last, 0);
    int64_t most = left < 0 ? -1 : left / (HELD_BYTES_A_PIECE + LISTING_BYTES_A_PIECE);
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

int64_t sl_reading_room(int64_t budget, int64_t held) {
    return budget ? sl_max(budget - held, SL_LEAST_READING_ROOM) : 0;
}
