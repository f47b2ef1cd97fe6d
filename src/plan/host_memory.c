#include "plan/host_memory.h"

#include "base/array.h"
#include "base/system.h"

/* The program's code and libraries, its buffers of fixed size, and the heap's slack. */
enum { PROGRAM_BYTES = 40 << 20, RESIDENT_SLACK = 8 << 20 };

/* MPI's libraries, its buffers for each rank, and the memory that it shares with each rank on the
 * host: see docs/distributed.md. */
enum { MPI_BYTES = 32 << 20, MPI_BYTES_A_RANK = 256 << 10, MPI_BYTES_A_LOCAL_RANK = 4 << 20 };

/* A decoded span, with its cluster, and the copies that writing or scoring it makes. */
enum { DECODED_BYTES_A_SPAN = 128, DECODED_BYTES_A_SLOT = 16 };

/* A span's evidence, and the tables that linking entities takes if every span is another name. The
 * table of a document's lower-case words is within their allowance. */
enum { LINKING_BYTES_A_SPAN = 768 };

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
    MAKING_BYTES_A_MENTION = 96
};

int64_t sl_process_host_bytes(int64_t data_bytes, int64_t document_bytes, bool shares_process) {
    int64_t formula = PROGRAM_BYTES + data_bytes;
    int64_t held = shares_process ? 0 : sl_peak_resident_bytes() + RESIDENT_SLACK;
    return held <= formula + document_bytes ? formula : sl_round_up(held, 32 << 20);
}

int64_t sl_mpi_host_bytes(int64_t ranks, int64_t local_ranks) {
    return MPI_BYTES + MPI_BYTES_A_RANK * ranks + MPI_BYTES_A_LOCAL_RANK * local_ranks;
}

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
    int64_t used =
        HOST_BYTES_A_WORD * words + HOST_BYTES_A_BYTE * text +
        HOST_BYTES_A_MENTION * sl_max(document->clusters.mention_count - words, 0) +
        HOST_BYTES_A_BYTE * sl_max(document->sentence_count - words, 0) +
        HOST_BYTES_A_MENTION * (document->attributes.count + document->given.mention_count) +
        2 * sl_treebank_bytes(document->treebank) +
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
    return names_and_headers + name_bytes(document) + sl_treebank_bytes(document->treebank) +
           (document->word_flags ? 2 * words : 0) +
           (document->clusters.capacity + document->given.capacity) * (int64_t)sizeof(sl_mention) +
           document->attributes.capacity * (int64_t)sizeof(sl_attributes) +
           2 * (document->word_offsets[words] + 8 * words + 4 * (int64_t)document->sentence_count +
                extras);
}

int64_t sl_example_bytes(const sl_example *example) {
    int64_t names_and_headers = sl_max(1024, 512 + (int64_t)strlen(example->name));
    return names_and_headers + example->piece_count * (int64_t)(sizeof *example->pieces + 4) +
           4 * (example->segment_count + 2 * example->words) +
           (example->gold_count + (example->has_given ? example->candidate_count : 0)) *
               (int64_t)sizeof(sl_mention) +
           example->label_count * (int64_t)sizeof *example->labels;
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
    return sl_example_bytes(example) + (making > SL_NEGLIGIBLE_BYTES ? making : 0);
}

int64_t sl_most_pieces_within(int64_t room, const sl_document *document, int32_t first,
                              int32_t last) {
    int64_t left = room - making_bytes(document, first, last, 0);
    return left < 0 ? -1 : left / (HELD_BYTES_A_PIECE + LISTING_BYTES_A_PIECE);
}

int64_t sl_output_host_bytes(const sl_example *example, const sl_config *config) {
    return sl_block_bytes(example, 1, config);
}

int64_t sl_pack_member_bytes(const sl_example *example, const sl_config *config) {
    return sl_example_bytes(example) + sl_output_host_bytes(example, config);
}

int64_t sl_window_host_bytes(const sl_example *window, const sl_config *config,
                             int64_t span_width) {
    int64_t kept = sl_kept_count(window, config);
    int64_t floats =
        kept * (SL_EARLIER_MENTIONS + (1 + config->model.coarse_to_fine) * span_width) +
        SL_ENTITY_MEMORY_ROWS * span_width;
    return sl_output_host_bytes(window, config) + 4 * floats + SL_ENTITY_MEMORY_BYTES +
           SL_BYTES_AN_ENTITY * (kept + SL_EARLIER_MENTIONS);
}

int64_t sl_decoded_host_bytes(int64_t spans, int64_t slots, const sl_config *config) {
    /* Each span's own, and a list of the reported ones that grows by doubling. */
    int64_t attributes = sl_has_attributes(config) ? 3 * (int64_t)sizeof(sl_attributes) : 0;
    int64_t linking = config->prediction.anchor_names == SL_NO ? 0 : LINKING_BYTES_A_SPAN;
    return spans * (DECODED_BYTES_A_SPAN + attributes + linking + DECODED_BYTES_A_SLOT * slots);
}

int64_t sl_reading_room(int64_t budget, int64_t held) {
    return budget ? sl_max(budget - held, SL_LEAST_READING_ROOM) : 0;
}
