#include "data/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "data/write/layout.h"

typedef struct {
    const char *name;
    sl_formatter *write;
    void (*begin)(sl_page *page);           /* may be NULL */
    void (*end)(sl_page *page, bool whole); /* may be NULL */
} output_format;

static const output_format formats[] = {
    {"jsonl", sl_write_jsonl, NULL, NULL},
    {"conll", sl_write_conll, NULL, NULL},
    {"conllu", sl_write_conllu, NULL, NULL},
    {"allennlp", sl_write_allennlp, NULL, NULL},
    {"resolved", sl_write_resolved, NULL, NULL},
    {"text", sl_write_text, NULL, NULL},
    {"html", sl_write_html, sl_begin_html, sl_end_html},
};

struct sl_writer {
    const output_format *format;
    sl_output file; /* {0} for standard output */
    sl_page page;
    int64_t whole_bytes; /* the length of the output after its last whole document */
    bool broken;         /* a write failed */
};

static sl_status find_format(const char *name, const output_format **found, sl_error *error) {
    for (*found = formats; *found < formats + SL_COUNT(formats); ++*found)
        if (strcmp((*found)->name, name) == 0)
            return SL_OK;
    sl_error_set(error, "unknown output format \"%s\"; --format takes ", name);
    for (int i = 0; i < SL_COUNT(formats); i++)
        sl_error_append(error, "%s%s", i ? ", " : "", formats[i].name);
    return SL_ERROR_USAGE;
}

static bool wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(no_colour && no_colour[0]) && !(terminal && strcmp(terminal, "dumb") == 0);
}

sl_status sl_writer_open(sl_writer **writer, const char *format, const char *path,
                         const sl_log *log, sl_error *error) {
    *writer = NULL;
    bool to_file = path && strcmp(path, "-") != 0, terminal = !to_file && isatty(STDOUT_FILENO);
    const output_format *found;
    SL_TRY(find_format(format ? format : terminal ? "text" : "jsonl", &found, error));
    sl_writer *opened = sl_allocate(1, sizeof *opened);
    if (!opened)
        return sl_out_of_memory(error);
    if (to_file && sl_output_open(&opened->file, path, error) != SL_OK) {
        free(opened);
        return SL_ERROR;
    }
    opened->format = found;
    opened->page =
        (sl_page){.log = log, .terminal = terminal, .colour = terminal && wants_colour()};
    *writer = opened;
    return SL_OK;
}

sl_status sl_check_output(const char *path, const char *format, const char *const *inputs,
                          const sl_log *log, sl_error *error) {
    static const char *const endings[] = {".html", ".conll", ".conllu"};
    for (; path && *inputs; inputs++)
        if (sl_same_file(path, *inputs))
            return sl_fail_as(
                SL_ERROR_USAGE, error,
                "%s is an input, and would be overwritten; give another --output-file", path);
    for (int i = 0; path && !format && i < SL_COUNT(endings); i++)
        if (sl_ends_with(path, endings[i]))
            sl_warn(log, "%s gets JSON Lines; did you mean --format %s?", path, endings[i] + 1);
    return SL_OK;
}

/* Each document is flushed, so that a program at the end of a pipe gets it at once. */
static sl_status flush(sl_writer *writer, sl_error *error) {
    sl_page *page = &writer->page;
    if (page->terminal && !page->printable) {
        sl_text safe = {.failed = page->text.failed};
        sl_append_readable(&safe, (sl_slice){page->text.data, page->text.length});
        sl_text_free(&page->text);
        page->text = safe;
    }
    if (page->text.failed)
        return sl_out_of_memory(error);
    FILE *stream = writer->file.stream ? writer->file.stream : stdout;
    size_t length = (size_t)page->text.length;
    if (fwrite(sl_text_string(&page->text), 1, length, stream) != length || fflush(stream) != 0) {
        writer->broken = true;
        return sl_fail(error, "%s: cannot write: %s",
                       writer->file.stream ? writer->file.path.text : "standard output",
                       strerror(errno));
    }
    writer->whole_bytes += page->text.length;
    return SL_OK;
}

static void start_page(sl_writer *writer) {
    sl_text_clear(&writer->page.text);
    if (writer->page.documents == 0 && writer->format->begin)
        writer->format->begin(&writer->page);
}

sl_status sl_writer_put(sl_writer *writer, const sl_document *document, const sl_links *links,
                        sl_error *error) {
    sl_document merged = *document;
    SL_TRY(sl_clusters_copy(&merged.clusters, &document->clusters, error));
    sl_status status;
    int64_t merges;
    SL_CHECK(sl_clusters_merge_shared(&merged.clusters, &merges, error));
    if (!merged.place)
        merged.place = merged.key;
    if (merged.clusters.mention_count < document->clusters.mention_count) {
        merged.cluster_members = NULL;
        sl_warn(writer->page.log, "%s: %s", merged.place,
                merges ? "clusters that share a span are merged"
                       : "a span that its cluster repeats is written once");
    }
    start_page(writer);
    SL_CHECK(writer->format->write(&writer->page, &merged, links, error));
    SL_CHECK(flush(writer, error));
    writer->page.documents++;
    writer->page.clusters += merged.clusters.count;
done:
    sl_clusters_free(&merged.clusters);
    return status;
}

/* After a failed write, such as on a full disk, the file is cut back to its whole documents. */
static void keep_partial(sl_writer *writer, sl_error *error) {
    sl_output *file = &writer->file;
    if (!file->partial.text[0] || writer->page.documents == 0)
        return;
    fclose(file->stream);
    file->stream = NULL;
    sl_path kept = sl_path_format("%s.partial", file->path.text);
    bool whole = truncate(file->partial.text, writer->whole_bytes) == 0;
    if (rename(file->partial.text, kept.text) != 0)
        kept = file->partial;
    int64_t count = writer->page.documents;
    sl_error_append(error, "\nThe %s %s before this %s in %s%s.", sl_label_count(count).text,
                    count == 1 ? "document" : "documents", count == 1 ? "is" : "are", kept.text,
                    whole ? "" : ", perhaps with a part of the next");
}

sl_status sl_writer_finish(sl_writer *writer, sl_status outcome, sl_error *error) {
    if (!writer)
        return outcome;
    if (writer->format->end && !writer->broken && (outcome == SL_OK || writer->page.documents)) {
        sl_error later;
        start_page(writer);
        writer->format->end(&writer->page, outcome == SL_OK);
        sl_status ended = flush(writer, outcome == SL_OK ? error : &later);
        outcome = outcome == SL_OK ? ended : outcome;
    }
    if (writer->file.stream && outcome == SL_OK)
        outcome = sl_output_commit(&writer->file, error);
    else if (writer->file.stream)
        keep_partial(writer, error);
    sl_output_discard(&writer->file);
    sl_text_free(&writer->page.text);
    free(writer);
    return outcome;
}

sl_status sl_format_document(sl_text *text, const char *format, const sl_document *document,
                             const sl_links *links, sl_error *error) {
    const output_format *found;
    sl_page page = {0};
    *text = page.text;
    SL_TRY(find_format(format, &found, error));
    if (found->begin)
        found->begin(&page);
    sl_status status = found->write(&page, document, links, error);
    if (found->end)
        found->end(&page, true);
    *text = page.text;
    return status == SL_OK && text->failed ? sl_out_of_memory(error) : status;
}
