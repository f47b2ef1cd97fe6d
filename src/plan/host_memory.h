/* The formulas for main memory outside the arena, which running the code cannot count. What grows
 * with the input is counted before it is allocated. */
#ifndef SL_PLAN_HOST_MEMORY_H
#define SL_PLAN_HOST_MEMORY_H

#include "model/pass_output.h"

/* The process, with the `data_bytes` that it holds throughout. That is a formula, so that a plan
 * repeats to the byte; but should a process that is ours alone already have held more than that and
 * `document_bytes`, that counts instead. */
int64_t sl_process_host_bytes(int64_t data_bytes, int64_t document_bytes, bool shares_process);

/* What MPI takes in each of so many ranks, of which `local_ranks` are on this host. */
int64_t sl_mpi_host_bytes(int64_t ranks, int64_t local_ranks);

/* What a document takes while it is read, predicted and written or scored, but for its examples
 * and its prediction. */
int64_t sl_document_host_bytes(const sl_document *document);
int64_t sl_synthetic_host_bytes(int64_t words);

/* What a document holds once it is read. */
int64_t sl_document_held_bytes(const sl_document *document);

/* What an example of these sizes holds. */
int64_t sl_example_bytes(const sl_example *example);

/* What an example takes while it is made from a document's words, from `first` on, and held. */
int64_t sl_example_host_bytes(const sl_example *example, const sl_document *document,
                              int32_t first);

/* The most pieces with which an example of those words can be made in `room`; -1 if it cannot. */
int64_t sl_most_pieces_within(int64_t room, const sl_document *document, int32_t first,
                              int32_t last);

/* The output of a pass over a whole document. */
int64_t sl_output_host_bytes(const sl_example *example, const sl_config *config);

/* An example's part of a pass over a pack: the pack's copy of it, and its output. */
int64_t sl_pack_member_bytes(const sl_example *example, const sl_config *config);

/* The output of a pass over a window, and the memory of entities while it takes that in. */
int64_t sl_window_host_bytes(const sl_example *window, const sl_config *config, int64_t span_width);

/* entity_memory.c asserts that it keeps to these. Its rows are span vectors. */
enum {
    SL_ENTITY_MEMORY_BYTES = 8 << 10,
    SL_BYTES_AN_ENTITY = 40,
    SL_ENTITY_MEMORY_ROWS = 4 * SL_EARLIER_MENTIONS
};

/* A document's links and clusters, for so many kept spans with so many antecedents each. */
int64_t sl_decoded_host_bytes(int64_t spans, int64_t slots, const sl_config *config);

/* What the budget leaves for reading a document, or for its example, beside `held` bytes. It is
 * always enough for an ordinary one, whose job is better refused by its plan. 0 is no limit. */
int64_t sl_reading_room(int64_t budget, int64_t held);

enum { SL_LEAST_READING_ROOM = 16 << 20 };

/* So much is within the allowance for the heap's slack. */
enum { SL_NEGLIGIBLE_BYTES = 1 << 20 };

#endif
