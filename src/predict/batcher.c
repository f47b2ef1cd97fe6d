#include "predict/batcher.h"

#include "base/array.h"
#include "data/parts.h"
#include "plan/bounded_example.h"
#include "plan/host_memory.h"

/* A pack fills the device's micro-batch. On a GPU it fills several, to wait for the card less
 * often. A CPU would gain nothing by that, and would hold the first document's answer back. */
enum { PIECES_A_SEGMENT = 512, FEWEST_PACKED_PIECES = 2048, BATCHES_A_PACK_ON_A_GPU = 4 };

static int64_t most_packed_pieces(const sl_traits *traits) {
    int64_t batch = PIECES_A_SEGMENT * traits->segments_per_batch;
    return traits->on_host ? sl_max(batch, FEWEST_PACKED_PIECES) : BATCHES_A_PACK_ON_A_GPU * batch;
}

static const sl_config *config_of(const sl_batcher *b) {
    return b->consumer.planner->terms.config;
}

int64_t sl_batcher_room(const sl_batcher *b) {
    const sl_work_consumer *consumer = &b->consumer;
    const sl_planning *terms = &consumer->planner->terms;
    if (!b->bounded || !terms->traits.on_host)
        return 0;
    return sl_reading_room(terms->budget,
                           consumer->held_bytes(consumer->context) + b->reader_bytes);
}

static bool needs_windows(int64_t words, const sl_config *config) {
    return config->prediction.window_words && words > config->prediction.window_words;
}

static sl_link_extent whole_extent(const sl_example *example, const sl_config *config) {
    int64_t kept = sl_kept_count(example, config);
    return (sl_link_extent){kept, sl_min(config->model.max_antecedents, kept)};
}

/* The last slot is for an antecedent in an earlier window. */
static int64_t window_slots(const sl_config *config) {
    int64_t kept = sl_most_kept(config->prediction.window_words, config);
    return sl_min(config->model.max_antecedents, kept) + 1;
}

static sl_link_extent windowed_extent(const sl_document *document, const sl_config *config) {
    sl_link_extent extent = {.slots = window_slots(config)};
    int64_t given = document->given.mention_count;
    if (document->has_given)
        return (sl_link_extent){given, sl_min(config->model.max_antecedents, given) + 1};
    for (int32_t first = 0, last; first < document->word_count; first = last) {
        last = sl_part_end(document, first, document->word_count, config->prediction.window_words);
        extent.spans += sl_most_kept(last - first, config);
    }
    return extent;
}

static int64_t link_bytes(sl_link_extent extent, const sl_config *config) {
    return sl_decoded_host_bytes(extent.spans, extent.slots, config);
}

sl_status sl_synthetic_work(sl_work *work, int64_t words, const sl_config *config,
                            sl_error *error) {
    *work = (sl_work){.is_window = needs_windows(words, config)};
    int64_t at_once = work->is_window ? config->prediction.window_words : words;
    sl_example example;
    SL_TRY(sl_example_synthetic(&example, at_once, SL_ASSUMED_PIECES_A_WORD, config, error));
    /* Cuts at sentence ends may leave the windows only half full, and each has its extra spans, and
     * its rounding. */
    int64_t windows = 2 * sl_divide_up(words, at_once);
    sl_work_item item = {0};
    item.extent =
        work->is_window
            ? (sl_link_extent){windows * (sl_most_kept(sl_divide_up(words, windows), config) + 1),
                               window_slots(config)}
            : whole_extent(&example, config);
    item.host_bytes = sl_synthetic_host_bytes(words) + sl_example_bytes(&example) +
                      link_bytes(item.extent, config);
    return sl_work_add(work, &item, &example, error);
}

/* Of the words from `first` up to `last`. The document holds `held_bytes`. */
static sl_status make_example(const sl_batcher *b, sl_example *example, const sl_document *document,
                              int32_t first, int32_t last, int64_t held_bytes, sl_error *error) {
    SL_TRY(sl_check_stop(b->log, error));
    return sl_example_create_within(example, document, first, last, b->tokenizer, config_of(b),
                                    sl_reading_room(sl_batcher_room(b), held_bytes), error);
}

/* Of the failures of earlier and later documents, the earlier one's. */
static sl_status earliest(sl_status earlier, const sl_error *cause, sl_status later,
                          sl_error *error) {
    if (earlier == SL_OK)
        return later;
    *error = *cause;
    return earlier;
}

static sl_status wait_after(const sl_batcher *b, sl_status outcome, sl_error *error) {
    sl_error cause;
    return earliest(sl_consumer_wait(&b->consumer, &cause), &cause, outcome, error);
}

/* Hands over what is waiting. */
static sl_status yield(sl_batcher *b, bool more_may_follow, sl_error *error) {
    sl_work *work = &b->waiting;
    int64_t words = 0;
    for (int64_t i = 0; i < work->count; i++)
        words += work->examples[i].words;
    work->reader_bytes = b->reader_bytes;
    work->more_may_follow = more_may_follow;
    sl_status status = work->count ? sl_check_stop(b->log, error) : SL_OK;
    if (status == SL_OK && work->count)
        status = b->consumer.take(b->consumer.context, work, error);
    b->words += status == SL_OK ? words : 0;
    if (status != SL_OK) /* a window that is under way may be of this work's document */
        status = wait_after(b, status, error);
    sl_work_free(work);
    return status;
}

sl_status sl_batcher_flush(sl_batcher *b, sl_error *error) {
    return wait_after(b, yield(b, false, error), error);
}

/* If the work is to own the document, `*document` is left {0}. */
static sl_status add(sl_batcher *b, sl_work_item *item, sl_example *example, sl_document *document,
                     bool is_last, sl_error *error) {
    item->document = *document;
    SL_TRY(sl_work_add(&b->waiting, item, example, error));
    b->waiting.owns_documents = b->frees_documents && is_last;
    if (b->waiting.owns_documents)
        *document = (sl_document){0};
    return SL_OK;
}

static sl_status put_windows(sl_batcher *b, sl_document *document, sl_error *error) {
    SL_TRY(yield(b, true, error));
    sl_work_item item = {.extent = windowed_extent(document, config_of(b))};
    int64_t bytes = sl_document_host_bytes(document) + link_bytes(item.extent, config_of(b));
    int64_t held_bytes = sl_document_held_bytes(document);
    sl_parts windows;
    sl_status status;
    SL_CHECK(sl_parts_open(&windows, document, document->word_count,
                           config_of(b)->prediction.window_words, error));
    for (bool is_last = false; !is_last && sl_parts_next(&windows);) {
        sl_example example;
        is_last = windows.last == windows.end;
        SL_CHECK(make_example(b, &example, &windows.view, windows.first, windows.last, held_bytes,
                              error));
        item.host_bytes = bytes + sl_example_host_bytes(&example, &windows.view, windows.first);
        item.held_bytes = sl_example_bytes(&example) + (is_last ? held_bytes : 0);
        SL_CHECK(add(b, &item, &example, document, is_last, error));
        b->waiting.is_window = true;
        b->waiting.first_word = windows.first;
        SL_CHECK(yield(b, true, error));
    }
done:
    sl_parts_close(&windows);
    /* A window that is under way must not outlast its document. */
    return status == SL_OK ? SL_OK : wait_after(b, status, error);
}

static bool can_pack(const sl_batcher *b, sl_work_size size) {
    const sl_planner *planner = b->consumer.planner;
    return size.pieces <= most_packed_pieces(&planner->terms.traits) &&
           sl_pack_bytes(size) <= sl_planner_pack_room(planner);
}

static sl_status put_whole(sl_batcher *b, sl_document *document, sl_error *error) {
    sl_example example;
    int64_t held_bytes = sl_document_held_bytes(document);
    SL_TRY(make_example(b, &example, document, 0, document->word_count, held_bytes, error));
    sl_work_item item = {.extent = whole_extent(&example, config_of(b)),
                         .held_bytes = held_bytes + sl_example_bytes(&example)};
    item.packed_bytes = item.held_bytes + sl_pack_member_bytes(&example, config_of(b));
    item.host_bytes = sl_document_host_bytes(document) + link_bytes(item.extent, config_of(b)) +
                      sl_example_host_bytes(&example, document, 0);
    sl_status status;
    bool is_alike = !b->waiting.count || b->waiting.examples->has_given == example.has_given;
    if (!is_alike || !can_pack(b, sl_work_size_with(&b->waiting, &item, &example)))
        SL_CHECK(yield(b, true, error));
    SL_CHECK(add(b, &item, &example, document, true, error));
    if (b->waiting.count == SL_MOST_PACKED || !can_pack(b, b->waiting.size))
        status = yield(b, true, error);
done:
    sl_example_free(&example);
    return status;
}

sl_status sl_batcher_put(sl_batcher *b, sl_document document, sl_error *error) {
    sl_status status = needs_windows(document.word_count, config_of(b))
                           ? put_windows(b, &document, error)
                           : put_whole(b, &document, error);
    if (b->frees_documents)
        sl_document_free(&document);
    return status;
}

sl_status sl_batcher_finish(sl_batcher *b, sl_status outcome, sl_error *error) {
    sl_error cause;
    return earliest(sl_batcher_flush(b, &cause), &cause, outcome, error);
}
