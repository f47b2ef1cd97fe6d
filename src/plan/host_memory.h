/* The main memory that grows with the input, outside the arena. Each is counted before it is
 * allocated. */
#ifndef SL_PLAN_HOST_MEMORY_H
#define SL_PLAN_HOST_MEMORY_H

#include "model/example.h"

/* What a document takes while it is read, predicted and written or scored, but for its examples
 * and its prediction. */
int64_t sl_document_host_bytes(const sl_document *document);
int64_t sl_synthetic_host_bytes(int64_t words);

/* What a document holds once it is read. */
int64_t sl_document_held_bytes(const sl_document *document);

/* What an example takes while it is made from a document's words, from `first` on, and held. */
int64_t sl_example_host_bytes(const sl_example *example, const sl_document *document,
                              int32_t first);

/* As sl_example_create, but an example that takes more than `room` bytes is refused before it is
 * made, with SL_ERROR_BUDGET. 0 is no limit. */
sl_status sl_example_create_within(sl_example *example, const sl_document *document, int32_t first,
                                   int32_t last, const sl_tokenizer *tokenizer,
                                   const sl_config *config, int64_t room, sl_error *error);

/* What the budget leaves for reading a document, or for its example, beside `held` bytes. It is
 * always enough for an ordinary one, whose job is better refused by its plan. 0 is no limit. */
int64_t sl_reading_room(int64_t budget, int64_t held);

enum { SL_LEAST_READING_ROOM = 16 << 20 };

#endif
