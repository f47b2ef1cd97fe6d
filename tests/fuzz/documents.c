#include "tests/fuzz/documents.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/array.h"
#include "base/files.h"
#include "data/reader.h"
#include "data/write/formats.h"

#define REQUIRE(condition)                                 \
    do {                                                   \
        if (!(condition)) {                                \
            fprintf(stderr, "not true: %s\n", #condition); \
            abort();                                       \
        }                                                  \
    } while (0)

typedef struct {
    int file;
    sl_reader *reader;
} memory_file;

static memory_file open_bytes(const void *bytes, size_t size, sl_read_options options) {
    memory_file opened = {.file = memfd_create("fuzz", 0)};
    REQUIRE(opened.file >= 0 && write(opened.file, bytes, size) == (ssize_t)size);
    sl_error error;
    REQUIRE(sl_reader_open(&opened.reader, sl_path_format("/dev/fd/%d", opened.file).text, options,
                           &error) == SL_OK);
    return opened;
}

static void close_bytes(memory_file opened) {
    sl_reader_close(opened.reader);
    close(opened.file);
}

static void check_utf8(sl_slice text) {
    for (int32_t point; text.length > 0;) {
        int64_t size = utf8proc_iterate((const uint8_t *)text.bytes, text.length, &point);
        REQUIRE(size > 0);
        text = sl_slice_from(text, size);
    }
}

static void check_document(const sl_document *document) {
    check_utf8(sl_slice_of(document->key));
    REQUIRE(document->sentence_starts[0] == 0);
    REQUIRE(document->sentence_starts[document->sentence_count] == document->word_count);
    for (int32_t i = 0; i < document->sentence_count; i++)
        REQUIRE(document->sentence_starts[i] <= document->sentence_starts[i + 1]);
    for (int32_t word = 0, end = 0; word < document->word_count; word++) {
        check_utf8(sl_word_slice(document, word));
        if (!document->text)
            continue;
        int32_t start = document->word_ranges[word][0];
        REQUIRE(start >= end);
        end = document->word_ranges[word][1];
        REQUIRE(start <= end && end <= document->text_length);
        check_utf8((sl_slice){document->text + start, end - start});
        REQUIRE(sl_is_markup(document->text_form) ||
                sl_slices_equal(sl_word_slice(document, word),
                                (sl_slice){document->text + start, end - start}));
    }
    int32_t cluster = -1;
    for (int64_t i = 0; i < document->clusters.mention_count; i++) {
        sl_mention mention = document->clusters.mentions[i];
        REQUIRE(0 <= mention.start && mention.start <= mention.end);
        REQUIRE(mention.end < document->word_count);
        REQUIRE(mention.cluster == cluster || mention.cluster == cluster + 1);
        cluster = mention.cluster;
    }
    REQUIRE(document->clusters.count == cluster + 1);
}

static void check_reads_back(const sl_page *page, const sl_document *document, const char *form) {
    memory_file written =
        open_bytes(page->text.data, (size_t)page->text.length, (sl_read_options){.from = form});
    sl_document again;
    sl_error error;
    bool found;
    if (sl_reader_next(written.reader, &again, &found, &error) != SL_OK)
        fprintf(stderr, "%s\n", error.message);
    REQUIRE(found && again.word_count == document->word_count);
    REQUIRE(sl_clusters_merge_shared(&again.clusters, &(int64_t){0}, &error) == SL_OK);
    REQUIRE(again.clusters.mention_count == document->clusters.mention_count);
    REQUIRE(again.clusters.count == document->clusters.count);
    for (int32_t word = 0; word < again.word_count && !page->warned_of_words; word++)
        REQUIRE(sl_slices_equal(sl_word_slice(&again, word), sl_word_slice(document, word)));
    sl_document_free(&again);
    close_bytes(written);
}

static void check_writing(sl_document *document, size_t choice) {
    static sl_formatter *const formats[] = {
        sl_write_jsonl, sl_write_conll, sl_write_conllu, sl_write_allennlp, sl_write_resolved,
        sl_write_text,  sl_write_html,  sl_write_edits,  sl_write_entities};
    size_t format = choice % SL_COUNT(formats);
    sl_page page = {0};
    sl_links links = {0};
    sl_error error;
    int64_t merges;
    REQUIRE(sl_clusters_merge_shared(&document->clusters, &merges, &error) == SL_OK);
    if (formats[format](&page, document, choice % 2 ? &links : NULL, &error) == SL_OK) {
        check_utf8((sl_slice){page.text.data, page.text.length});
        /* The input's own lines are no easier to tell than they were. */
        bool is_copy = formats[format] == sl_write_conllu && document->treebank;
        if (format <= 3)
            check_reads_back(&page, document, is_copy ? "conllu" : NULL);
    }
    sl_text_free(&page.text);
}

void fuzz_documents(const uint8_t *bytes, size_t size, const char *form) {
    sl_skips skips = {0};
    sl_read_options options = {.from = form,
                               .text_field = form && strcmp(form, "csv") == 0 ? "body" : NULL,
                               .mentions_field = size % 17 == 0 ? "found" : NULL,
                               .keep_text = size % 3 == 0,
                               .skips = size % 5 == 0 ? &skips : NULL};
    memory_file input = open_bytes(bytes, size, options);
    for (size_t choice = size;; choice++) {
        sl_document document;
        sl_error error;
        bool found;
        if (sl_reader_next(input.reader, &document, &found, &error) != SL_OK)
            REQUIRE(sl_starts_with(error.message, "/dev/fd/"));
        if (!found)
            break;
        check_document(&document);
        check_writing(&document, choice);
        sl_document_free(&document);
    }
    close_bytes(input);
}
