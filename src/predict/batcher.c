#include "predict/batcher.h"

#include "base/array.h"
#include "data/parts.h"
#include "plan/bounded_example.h"
#include "plan/host_memory.h"

/* A document of more words fills a micro-batch well enough by itself. */
enum { SHORT_WORDS = 256, PACKED_WORDS_A_SEGMENT = 400, FEWEST_PACKED_WORDS = 800 };

/* For packing, longer words count as several. */
enum { MOST_BYTES_A_WORD = 32 };

int64_t sl_batcher_room(const sl_batcher *b) {
    const sl_work_consumer *consumer = &b->consumer;
    if (!b->bounded || !consumer->terms->traits.on_host)
        return 0;
    return sl_reading_room(consumer->terms->budget,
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
    for (int32_t first = 0, last; first < document->word_count; first = last) {
        last = sl_part_end(document, first, document->word_count, config->prediction.window_words);
        extent.spans += sl_most_kept(last - first, config);
    }
    return extent;
}

static int64_t link_bytes(sl_link_extent extent) {
    return sl_decoded_host_bytes(extent.spans, extent.slots);
}

sl_status sl_synthetic_work(sl_work *work, int64_t words, const sl_config *config,
                            sl_error *error) {
    *work = (sl_work){.count = 1, .is_window = needs_windows(words, config)};
    int64_t at_once = work->is_window ? config->prediction.window_words : words;
    SL_TRY(sl_example_synthetic(work->examples, at_once, SL_ASSUMED_PIECES_A_WORD, config, error));
    /* Cuts at sentence ends may leave the windows only half full, and each has its extra spans, and
     * its rounding. */
    int64_t windows = 2 * sl_divide_up(words, at_once);
    work->extents[0] =
        work->is_window
            ? (sl_link_extent){windows * (sl_most_kept(sl_divide_up(words, windows), config) + 1),
                               window_slots(config)}
            : whole_extent(work->examples, config);
    work->host_bytes = sl_synthetic_host_bytes(words) + sl_example_bytes(work->examples) +
                       link_bytes(work->extents[0]);
    return SL_OK;
}

/* Adds an example of the words from `first` up to `last`. The document holds `held_bytes`. */
static sl_status add_example(const sl_batcher *b, sl_work *work, const sl_document *document,
                             int32_t first, int32_t last, int64_t held_bytes, sl_error *error) {
    sl_example *example = &work->examples[work->count];
    SL_TRY(sl_example_create_within(example, document, first, last, b->tokenizer,
                                    b->consumer.terms->config,
                                    sl_reading_room(sl_batcher_room(b), held_bytes), error));
    work->count++;
    work->host_bytes += sl_example_host_bytes(example, document, first);
    return SL_OK;
}

/* Hands the work over if making it went well, and frees it. */
static sl_status yield(sl_batcher *b, sl_work *work, sl_status made, sl_error *error) {
    sl_status status = made == SL_OK ? b->consumer.take(b->consumer.context, work, error) : made;
    for (int64_t i = 0; i < work->count; i++) {
        b->words += status == SL_OK ? work->examples[i].words : 0;
        sl_example_free(&work->examples[i]);
    }
    sl_example_free(&work->joined);
    work->count = 0;
    return status;
}

static sl_status yield_windows(sl_batcher *b, sl_document *document, sl_error *error) {
    const sl_config *config = b->consumer.terms->config;
    sl_work work = {
        .documents = document, .extents = {windowed_extent(document, config)}, .is_window = true};
    int64_t bytes =
        b->reader_bytes + sl_document_host_bytes(document) + link_bytes(work.extents[0]);
    int64_t held_bytes = sl_document_held_bytes(document);
    sl_parts windows;
    sl_status status;
    SL_CHECK(sl_parts_open(&windows, document, document->word_count,
                           config->prediction.window_words, error));
    while (sl_parts_next(&windows)) {
        SL_CHECK(sl_check_stop(b->log, error));
        work.first_word = windows.first;
        work.host_bytes = bytes;
        status =
            add_example(b, &work, &windows.view, windows.first, windows.last, held_bytes, error);
        SL_CHECK(yield(b, &work, status, error));
    }
done:
    sl_parts_close(&windows);
    return status;
}

static sl_status add_documents(const sl_batcher *b, sl_work *work, int64_t count, sl_error *error) {
    SL_TRY(sl_check_stop(b->log, error));
    for (int64_t i = 0; i < count; i++) {
        const sl_document *document = &work->documents[i];
        SL_TRY(add_example(b, work, document, 0, document->word_count,
                           sl_document_held_bytes(document), error));
        work->extents[i] = whole_extent(&work->examples[i], b->consumer.terms->config);
        work->host_bytes += sl_document_host_bytes(document) + link_bytes(work->extents[i]);
    }
    return count > 1 ? sl_example_join(&work->joined, work->examples, count, error) : SL_OK;
}

static sl_status yield_whole(sl_batcher *b, sl_document *documents, int64_t count,
                             sl_error *error) {
    sl_work work = {.documents = documents, .host_bytes = b->reader_bytes};
    return yield(b, &work, add_documents(b, &work, count, error), error);
}

sl_status sl_batcher_flush(sl_batcher *b, sl_error *error) {
    sl_status status = yield_whole(b, b->waiting, b->waiting_count, error);
    for (int64_t i = 0; i < b->waiting_count && b->frees_documents; i++)
        sl_document_free(&b->waiting[i]);
    b->waiting_count = b->waiting_words = 0;
    return status;
}

sl_status sl_batcher_put(sl_batcher *b, sl_document document, sl_error *error) {
    const sl_planning *terms = b->consumer.terms;
    int64_t words = document.word_count;
    bool windowed = needs_windows(words, terms->config);
    int64_t size = sl_max(words, document.word_offsets[words] / MOST_BYTES_A_WORD);
    /* What passes through can be far larger than the words. */
    if (!windowed && size <= SHORT_WORDS && sl_document_host_bytes(&document) <= 1 << 18) {
        b->waiting[b->waiting_count++] = document;
        b->waiting_words += size;
        int64_t enough =
            sl_max(PACKED_WORDS_A_SEGMENT * terms->traits.segments_per_batch, FEWEST_PACKED_WORDS);
        bool full = b->waiting_count == SL_MOST_PACKED || b->waiting_words >= enough;
        return full ? sl_batcher_flush(b, error) : SL_OK;
    }
    sl_status status = sl_batcher_flush(b, error);
    if (status == SL_OK)
        status =
            windowed ? yield_windows(b, &document, error) : yield_whole(b, &document, 1, error);
    if (b->frees_documents)
        sl_document_free(&document);
    return status;
}
