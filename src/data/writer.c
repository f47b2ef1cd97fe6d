#include "data/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file_names.h"
#include "base/files.h"
#include "data/entities/aliases.h"
#include "data/write/formats.h"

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
    {"edits", sl_write_edits, NULL, NULL},
    {"entities", sl_write_entities, sl_begin_entities, NULL},
    {"text", sl_write_text, NULL, NULL},
    {"html", sl_write_html, sl_begin_html, sl_end_html},
};

/* These never make a file. */
static const output_format string_formats[] = {
    {"html-fragment", sl_write_html_fragment, NULL, NULL},
    {"edits-for-binding", sl_write_edits_for_binding, NULL, NULL},
};

struct sl_writer {
    sl_page page; /* first, so that it leads back to its writer */
    const output_format *format;
    sl_output file; /* {0} for standard output */
    const char *const *inputs;
    int64_t sent_bytes;  /* the output's length now */
    int64_t whole_bytes; /* and after its last whole document */
    int failure;         /* the errno of a write that failed */
    bool warned_of_labels;
    sl_aliases *aliases; /* may be NULL */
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

/* Without stdio, which would lose its buffer if a signal interrupted the write. */
static void send_page(sl_page *page) {
    sl_writer *writer = (sl_writer *)page;
    if (page->terminal && !page->printable) {
        sl_text safe = {.failed = page->text.failed};
        sl_append_readable(&safe, (sl_slice){page->text.data, page->text.length});
        sl_text_free(&page->text);
        page->text = safe;
    }
    FILE *stream = writer->file.stream ? writer->file.stream : stdout;
    sl_slice rest = {page->text.data, page->text.failed ? 0 : page->text.length};
    fflush(stream); /* what the caller has printed goes first */
    while (rest.length > 0 && !writer->failure) {
        int64_t size = write(fileno(stream), rest.bytes, (size_t)rest.length);
        writer->failure = size < 0 && errno != EINTR ? errno : 0;
        writer->sent_bytes += sl_max(size, 0);
        rest = sl_slice_from(rest, sl_max(size, 0));
    }
    sl_text_clear(&page->text);
}

static void warn_of_ending(const char *path, const sl_log *log) {
    static const char *const endings[] = {".html", ".conll", ".conllu"};
    if (sl_ends_with(path, ".csv"))
        sl_warn(log, "%s gets JSON Lines; did you mean --format entities?", path);
    for (int i = 0; i < SL_COUNT(endings); i++)
        if (sl_ends_with(path, endings[i]))
            sl_warn(log, "%s gets JSON Lines; did you mean --format %s?", path, endings[i] + 1);
}

static sl_status check_replace(const char *replace, const output_format *format, sl_error *error) {
    if (replace && strcmp(replace, "pronouns") != 0 && strcmp(replace, "descriptions") != 0)
        return sl_fail_as(SL_ERROR_USAGE, error, "--replace %.40s: give pronouns or descriptions",
                          replace);
    if (replace && format->write != sl_write_resolved && format->write != sl_write_edits)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "--format %s replaces nothing; with --replace, give resolved or edits",
                          format->name);
    return SL_OK;
}

sl_status sl_writer_open(sl_writer **writer, sl_write_options options, const sl_outputs *outputs,
                         const char *const *inputs, const sl_log *log, sl_error *error) {
    *writer = NULL;
    const char *path = outputs->file, *format = options.format;
    bool terminal = !path && isatty(STDOUT_FILENO);
    const output_format *found;
    SL_TRY(sl_outputs_protect_inputs(outputs, inputs, error));
    SL_TRY(find_format(format ? format : terminal ? "text" : "jsonl", &found, error));
    SL_TRY(check_replace(options.replace, found, error));
    if (options.aliases)
        SL_TRY(sl_outputs_protect(outputs, options.aliases, "the file of aliases", error));
    if (path && !format)
        warn_of_ending(path, log);
    sl_writer *opened = sl_allocate(1, sizeof *opened);
    if (!opened)
        return sl_out_of_memory(error);
    if ((options.aliases &&
         sl_aliases_read(&opened->aliases, options.aliases, log, error) != SL_OK) ||
        (path && sl_output_open(&opened->file, path, error) != SL_OK)) {
        sl_aliases_free(opened->aliases);
        free(opened);
        return SL_ERROR;
    }
    opened->format = found;
    opened->inputs = inputs;
    opened->page = (sl_page){
        .send = send_page, .log = log, .terminal = terminal, .colour = terminal && wants_colour()};
    opened->page.replaces_descriptions =
        options.replace && strcmp(options.replace, "descriptions") == 0;
    *writer = opened;
    return SL_OK;
}

/* Each document is flushed, so that a program at the end of a pipe gets it at once. */
static sl_status flush(sl_writer *writer, sl_error *error) {
    send_page(&writer->page);
    if (writer->page.text.failed)
        return sl_out_of_memory(error);
    if (writer->failure)
        return sl_fail(error, "%s: cannot write: %s",
                       writer->file.stream ? writer->file.path.text : "standard output",
                       strerror(writer->failure));
    writer->whole_bytes = writer->sent_bytes;
    return SL_OK;
}

static void start_page(sl_writer *writer) {
    sl_text_clear(&writer->page.text);
    if (writer->page.documents == 0 && writer->format->begin)
        writer->format->begin(&writer->page);
}

/* These formats are read back as training data, and have no place for such labels. */
static void warn_of_lost_labels(sl_writer *writer, const sl_document *document) {
    sl_formatter *write = writer->format->write;
    if (writer->warned_of_labels || (!document->partly_labelled && !document->attributes.count) ||
        (write != sl_write_conll && write != sl_write_conllu && write != sl_write_allennlp))
        return;
    sl_warn(writer->page.log, "%s: \"%s\" is not written; only --format jsonl keeps it",
            document->place, document->partly_labelled ? "partly_labelled" : "mention_attributes");
    writer->warned_of_labels = true;
}

sl_status sl_writer_put(sl_writer *writer, const sl_document *document, const sl_links *links,
                        sl_error *error) {
    static const sl_links no_links = {0};
    sl_document merged = *document;
    SL_TRY(sl_clusters_copy(&merged.clusters, &document->clusters, error));
    sl_status status;
    int64_t merges;
    SL_CHECK(sl_clusters_merge_shared(&merged.clusters, &merges, error));
    if (!merged.place)
        merged.place = merged.key;
    bool has_brackets = document->treebank && writer->format->write == sl_write_conllu;
    if (writer->aliases) {
        SL_CHECK(sl_aliases_apply(writer->aliases, &merged, error));
        merged.cluster_members = NULL;
        bool is_rated = document->has_confidences && writer->format->write == sl_write_jsonl;
        links = !links && (has_brackets || is_rated) ? &no_links : links; /* written as predicted */
    }
    bool keeps_brackets = has_brackets && !links;
    if (!keeps_brackets && merged.clusters.mention_count < document->clusters.mention_count) {
        merged.cluster_members = NULL;
        sl_warn(writer->page.log, "%s: %s", merged.place,
                merges ? "clusters that share a span are merged"
                       : "a span that its cluster repeats is written once");
    }
    if (!links)
        warn_of_lost_labels(writer, &merged);
    start_page(writer);
    SL_CHECK(writer->format->write(&writer->page, &merged, links, error));
    SL_CHECK(flush(writer, error));
    writer->page.documents++;
    writer->page.clusters += merged.clusters.count;
done:
    sl_clusters_free(&merged.clusters);
    free(merged.given_names);
    return status;
}

/* After a failed write, such as on a full disk, the file is cut back to its whole documents. */
static void keep_partial(sl_writer *writer, sl_error *error) {
    sl_output *file = &writer->file;
    if (!file->partial.text[0] || writer->page.documents == 0)
        return;
    fclose(file->stream);
    file->stream = NULL;
    sl_path kept = sl_path_format("%s" SL_PARTIAL, file->path.text);
    bool whole = truncate(file->partial.text, writer->whole_bytes) == 0;
    if (sl_is_input(kept.text, writer->inputs) || rename(file->partial.text, kept.text) != 0)
        kept = file->partial;
    int64_t count = writer->page.documents;
    sl_error_append(error, "\nThe %s %s before this %s in %s%s.", sl_label_count(count).text,
                    count == 1 ? "document" : "documents", count == 1 ? "is" : "are", kept.text,
                    whole ? "" : ", perhaps with a part of the next");
}

sl_status sl_writer_finish(sl_writer *writer, sl_status outcome, sl_error *error) {
    if (!writer)
        return outcome;
    bool broken = writer->failure || writer->sent_bytes > writer->whole_bytes;
    if (writer->format->begin && !broken && (outcome == SL_OK || writer->page.documents)) {
        sl_error later;
        start_page(writer);
        if (writer->format->end)
            writer->format->end(&writer->page, outcome == SL_OK);
        sl_status ended = flush(writer, outcome == SL_OK ? error : &later);
        outcome = outcome == SL_OK ? ended : outcome;
    }
    if (writer->file.stream && outcome == SL_OK)
        outcome = sl_output_commit(&writer->file, error);
    else if (writer->file.stream)
        keep_partial(writer, error);
    if (writer->aliases && outcome == SL_OK)
        sl_aliases_report(writer->aliases, writer->page.log);
    sl_aliases_free(writer->aliases);
    sl_output_discard(&writer->file);
    sl_text_free(&writer->page.text);
    free(writer);
    return outcome;
}

sl_status sl_format_document(sl_text *text, const char *format, const sl_document *document,
                             const sl_links *links, sl_error *error) {
    const output_format *found = NULL;
    sl_page page = {0};
    *text = page.text;
    for (int i = 0; i < SL_COUNT(string_formats); i++)
        found = strcmp(format, string_formats[i].name) == 0 ? &string_formats[i] : found;
    if (!found)
        SL_TRY(find_format(format, &found, error));
    if (found->begin)
        found->begin(&page);
    sl_status status = found->write(&page, document, links, error);
    if (found->end)
        found->end(&page, true);
    *text = page.text;
    return status == SL_OK && text->failed ? sl_out_of_memory(error) : status;
}
