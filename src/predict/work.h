/* What the batcher makes of documents, and its consumers plan and run. */
#ifndef SL_PREDICT_WORK_H
#define SL_PREDICT_WORK_H

#include "model/example.h"

/* The most that a document's links can come to. */
typedef struct {
    int64_t spans, slots; /* kept spans, and antecedents of each */
} sl_link_extent;

typedef struct {
    sl_document document;
    sl_link_extent extent; /* of the whole document */
    int64_t host_bytes;    /* while it is at hand: with its example and its links */
    int64_t held_bytes;    /* while it waits, with its example */
    int64_t packed_bytes;  /* while it is in a pack, with its part of the pass */
} sl_work_item;

typedef struct {
    int64_t pieces, packed_bytes; /* summed over the items */
    int64_t most_host_bytes;
} sl_work_size;

/* Whole documents, or one window of a long document. Start from {0}. */
typedef struct {
    int64_t count;
    sl_work_item *items;
    sl_example *examples; /* one for each item */
    bool owns_documents;  /* of a document's windows, at most the last does */
    bool is_window;
    int32_t first_word;   /* of a window */
    bool more_may_follow; /* so that the host has something to do while the device works */

    int64_t reader_bytes; /* main memory that the documents' reader holds meanwhile */
    int64_t item_capacity, example_capacity;
    sl_work_size size;
} sl_work;

/* The size of the work with one more item. */
sl_work_size sl_work_size_with(const sl_work *work, const sl_work_item *item,
                               const sl_example *example);

/* The main memory that work takes as a pack, beside the next document, which may be at hand. */
static inline int64_t sl_pack_bytes(sl_work_size size) {
    return size.packed_bytes + size.most_host_bytes;
}

/* Takes the example over, even if it fails. */
sl_status sl_work_add(sl_work *work, const sl_work_item *item, sl_example *example,
                      sl_error *error);

/* The main memory that it holds while it waits. */
int64_t sl_work_held_bytes(const sl_work *work);

/* Leaves it {0}. */
void sl_work_free(sl_work *work);

#endif
