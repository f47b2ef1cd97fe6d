#include "predict/work.h"

#include <stdlib.h>

#include "base/array.h"

sl_work_size sl_work_size_with(const sl_work *work, const sl_work_item *item,
                               const sl_example *example) {
    return (sl_work_size){work->size.pieces + example->piece_count,
                          work->size.packed_bytes + item->packed_bytes,
                          sl_max(work->size.most_host_bytes, item->host_bytes)};
}

sl_status sl_work_add(sl_work *work, const sl_work_item *item, sl_example *example,
                      sl_error *error) {
    sl_status status;
    SL_CHECK(SL_RESERVE(work->items, work->item_capacity, work->count + 1, error));
    SL_CHECK(SL_RESERVE(work->examples, work->example_capacity, work->count + 1, error));
    work->size = sl_work_size_with(work, item, example);
    work->items[work->count] = *item;
    work->examples[work->count++] = *example;
    *example = (sl_example){0};
done:
    sl_example_free(example);
    return status;
}

int64_t sl_work_held_bytes(const sl_work *work) {
    int64_t bytes = work->item_capacity * (int64_t)sizeof *work->items +
                    work->example_capacity * (int64_t)sizeof *work->examples;
    for (int64_t i = 0; i < work->count; i++)
        bytes += work->items[i].held_bytes;
    return bytes;
}

void sl_work_free(sl_work *work) {
    for (int64_t i = 0; i < work->count; i++) {
        sl_example_free(&work->examples[i]);
        if (work->owns_documents)
            sl_document_free(&work->items[i].document);
    }
    free(work->items);
    free(work->examples);
    *work = (sl_work){0};
}
