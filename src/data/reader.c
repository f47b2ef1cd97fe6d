#include "data/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/files.h"
#include "data/read/detect/detect.h"
#include "data/read/dialects.h"
#include "data/read/encoding.h"
#include "data/read/folder.h"
#include "data/read/given.h"
#include "data/skips.h"

typedef struct {
    const char *name;
    sl_parser *parser;
    sl_dialect *dialect;
    sl_text_form text_form;
} form;

static const form forms[] = {
    {"text", .parser = sl_parse_text},
    {"markdown", sl_parse_text, .text_form = SL_MARKDOWN},
    {"html", sl_parse_text, .text_form = SL_HTML},
    {"transcript", sl_parse_text, .text_form = SL_TRANSCRIPT},
    {"csv", .parser = sl_parse_table},
    {"tsv", .parser = sl_parse_table},
    {"jsonl", .parser = sl_parse_json},
    {"conll", .parser = sl_parse_conll},
    {"conllu", .parser = sl_parse_conllu},
    {"e2e", sl_parse_json, .dialect = sl_read_e2e},
    {"preco", sl_parse_json, .dialect = sl_read_preco},
    {"word_level", sl_parse_json, .dialect = sl_read_word_level},
    {"hub_rows", sl_parse_json, .dialect = sl_read_hub_row},
    {"pieces", sl_parse_json, .dialect = sl_read_pieces},
    {"characters", sl_parse_json, .dialect = sl_read_characters},
};

struct sl_reader {
    sl_read_options options;
    form form;            /* {0} tells each file's by its content */
    sl_file_list listing; /* empty for a file */
    int64_t next_path;
    int64_t folder_length; /* of the part of each path that the user gave; 0 for a file */

    /* The open file. */
    sl_path path;
    sl_input input;
    sl_parser *parser;
};

static sl_status find_form(const char *name, form *found, sl_error *error) {
    for (int i = 0; i < SL_COUNT(forms); i++) {
        if (strcmp(forms[i].name, name) == 0) {
            *found = forms[i];
            return SL_OK;
        }
    }
    sl_error_set(error, "unknown input form \"%s\"; --from takes ", name);
    for (int i = 0; i < SL_COUNT(forms); i++)
        sl_error_append(error, "%s%s", i ? ", " : "", forms[i].name);
    return SL_ERROR_USAGE;
}

static void close_file(sl_reader *reader) {
    sl_source_close(reader->input.source);
    sl_builder_free(&reader->input.builder);
    sl_record_free(reader->input.record);
    sl_table_free(reader->input.table);
    free(reader->input.entity_fields);
    reader->input = (sl_input){0};
}

static sl_status open_next_file(sl_reader *reader, sl_error *error) {
    char *path = reader->path.text;
    sl_status status;
    do {
        if (reader->folder_length)
            snprintf(path + reader->folder_length,
                     sizeof reader->path.text - (size_t)reader->folder_length, "%s",
                     reader->listing.paths[reader->next_path++]);
        reader->input = (sl_input){.name = strcmp(path, "-") == 0 ? "stdin" : path,
                                   .options = &reader->options,
                                   .log = reader->options.log,
                                   .line = 1};
        reader->parser = NULL;
        status = sl_source_open(&reader->input.source, path, reader->input.name,
                                reader->options.log, error);
        if (status == SL_OK || !reader->options.skips)
            return status;
        sl_skip_file(&reader->input, error);
    } while (reader->next_path < reader->listing.count);
    return SL_OK;
}

sl_status sl_reader_open(sl_reader **reader, const char *path, sl_read_options options,
                         sl_error *error) {
    sl_reader *opened = sl_allocate(1, sizeof *opened);
    *reader = NULL;
    if (!opened)
        return sl_out_of_memory(error);
    opened->options = options;
    sl_status status;
    opened->path = sl_path_format("%s", path);
    if (options.outputs)
        SL_CHECK(sl_outputs_protect_inputs(options.outputs, (const char *[]){path, NULL}, error));
    if (options.from)
        SL_CHECK(find_form(options.from, &opened->form, error));
    if (strcmp(path, "-") != 0 && sl_is_folder(path)) {
        opened->path = sl_path_join(path, "");
        opened->folder_length = (int64_t)strlen(opened->path.text);
        SL_CHECK(sl_list_folder(path, &options, &opened->listing, error));
    }
    SL_CHECK(open_next_file(opened, error));
    *reader = opened;
    return SL_OK;
done:
    sl_reader_close(opened);
    return status;
}

void sl_reader_limit(sl_reader *reader, int64_t bytes) {
    reader->options.room = bytes;
}

int64_t sl_reader_bytes(const sl_reader *reader) {
    return sl_file_list_bytes(&reader->listing);
}

void sl_reader_close(sl_reader *reader) {
    if (!reader)
        return;
    close_file(reader);
    sl_file_list_free(&reader->listing);
    free(reader);
}

/* Whether a page has the name of a text or another page in its folder, but for the ending. */
static bool shares_name(const sl_reader *reader, const char *dot) {
    const char *path = reader->input.name;
    if (!reader->folder_length || !sl_has_suffix(path, SL_MARKDOWN_ENDINGS " " SL_HTML_ENDINGS))
        return false;
    for (sl_slice rest = sl_slice_of(".txt " SL_MARKDOWN_ENDINGS " " SL_HTML_ENDINGS);
         rest.length > 0;) {
        sl_slice ending = sl_slice_item(&rest, " ");
        if (!sl_slice_is(ending, dot) &&
            sl_is_file(sl_path_format("%.*s%.*s", (int)(dot - path), path, SL_QUOTE(ending)).text))
            return true;
    }
    return false;
}

/* The file's name within the folder that was given, without its ending, then the document's
 * position in the file: "letters/may_0". */
static void append_default_key(const sl_reader *reader, sl_text *key) {
    const char *path = reader->input.name, *slash = strrchr(path, '/');
    const char *base = slash ? slash + 1 : path;
    sl_slice name = sl_slice_of(reader->folder_length ? path + reader->folder_length : base);
    if (sl_ends_with(base, ".gz"))
        name.length -= 3;
    const char *dot = memrchr(base, '.', (size_t)(name.bytes + name.length - base));
    if (dot && dot > base && !shares_name(reader, dot))
        name.length = dot - name.bytes;
    sl_append_as_utf8(key, name);
    sl_text_printf(key, "_%" PRId64, reader->input.documents);
}

static bool is_skeleton(const sl_document *document) {
    for (int32_t word = 0; word < document->word_count; word++)
        if (strcmp(sl_word(document, word), "[WORD]") != 0)
            return false;
    return document->word_count > 0;
}

static sl_status check_needs(const sl_reader *reader, const sl_document *document,
                             sl_error *error) {
    if (reader->options.need_words && is_skeleton(document))
        return sl_fail(error,
                       "every word is [WORD], so this is an OntoNotes skeleton file; fill in "
                       "the words with the CoNLL-2012 script skeleton2conll.sh");
    const char *mentions = reader->options.mentions_field;
    if (mentions && !document->has_given)
        return sl_fail(error,
                       "this is no JSON record and no table, so it has no \"%.40s\"; "
                       "--mentions-field clusters takes its labelled mentions",
                       mentions);
    if (document->labelled ||
        !(reader->options.need_labels || sl_gives_labelled_mentions(mentions)))
        return SL_OK;
    if (reader->parser == sl_parse_json || reader->parser == sl_parse_table)
        return sl_fail(error, "the document has no \"clusters\", which are needed here; if it has "
                              "no coreference, write \"clusters\": []");
    if (reader->parser == sl_parse_text && document->word_count == 0)
        return sl_fail(error, "this is empty; give labelled JSON Lines or CoNLL");
    return sl_fail(error, "this is %s, but labelled clusters are needed here",
                   reader->parser == sl_parse_text     ? "raw text"
                   : reader->parser == sl_parse_conllu ? "CoNLL-U without Entity= annotation"
                                                       : "CoNLL without a coreference column");
}

static sl_status choose_parser(sl_reader *reader, sl_error *error) {
    form own = reader->form;
    if (!own.parser) {
        SL_TRY(sl_detect_form(&reader->input, &own.name, error));
        SL_TRY(find_form(own.name, &own, error));
    }
    reader->parser = own.parser;
    reader->input.dialect = own.dialect;
    reader->input.text_form = own.text_form;
    return SL_OK;
}

static sl_status read_document(sl_reader *reader, sl_document *document, bool *found,
                               sl_error *error) {
    sl_input *input = &reader->input;
    if (!input->record) /* which holds its memory until all its parts are given */
        sl_source_begin_document(input->source, reader->options.room);
    input->resumption = SL_RESUME_NOWHERE;
    if (!reader->parser)
        SL_TRY(choose_parser(reader, error));
    SL_TRY(reader->parser(input, found, error));
    if (!*found)
        return SL_OK;
    input->line = input->first_line;
    if (sl_gives_labelled_mentions(reader->options.mentions_field))
        SL_TRY(sl_give_labelled_mentions(&input->builder, error));
    SL_TRY(sl_builder_finish(&input->builder, document, error));
    document->keeps_text |= reader->options.keep_text;
    document->reading_bytes = sl_source_reserved(input->source);
    sl_text key = {0}, place = {0};
    document->unnamed = !document->key;
    if (document->unnamed) {
        append_default_key(reader, &key);
        document->key = key.data;
    }
    sl_text_printf(&place, "%s:%" PRId64, input->name, input->line);
    document->place = place.data;
    SL_TRY(key.failed || place.failed ? sl_out_of_memory(error)
                                      : check_needs(reader, document, error));
    input->documents++;
    return SL_OK;
}

sl_status sl_reader_next(sl_reader *reader, sl_document *document, bool *found, sl_error *error) {
    *document = (sl_document){0};
    *found = false;
    sl_input *input = &reader->input;
    sl_skips *skips = reader->options.skips;
    while (input->source) {
        sl_status status = read_document(reader, document, found, error);
        if (status != SL_OK) {
            int64_t line = sl_source_failed_line(input->source);
            sl_error_prefix(error, "%s:%" PRId64, input->name, line ? line : input->line);
            sl_document_free(document);
            *found = false;
            if (status != SL_ERROR || !skips)
                return status;
            if (sl_skip_document(input, error))
                continue;
        }
        if (*found)
            break;
        if (input->documents == 0 && status == SL_OK)
            sl_warn(input->log, "%s: this file has no documents", input->name);
        close_file(reader);
        if (reader->next_path < reader->listing.count)
            SL_TRY(open_next_file(reader, error));
    }
    if (skips)
        skips->documents += *found;
    return SL_OK;
}

sl_status sl_read_each(const char *path, sl_read_options options, sl_document_visitor *visit,
                       void *context, sl_error *error) {
    sl_reader *reader;
    sl_status status = sl_reader_open(&reader, path, options, error);
    for (bool found = true; status == SL_OK && found;) {
        sl_document document;
        status = sl_reader_next(reader, &document, &found, error);
        if (found)
            status = visit(context, &document, error);
        sl_document_free(&document);
    }
    sl_reader_close(reader);
    return status;
}
