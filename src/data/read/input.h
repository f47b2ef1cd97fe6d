/* One open file, and the parsers that take documents from it. */
#ifndef SL_DATA_READ_INPUT_H
#define SL_DATA_READ_INPUT_H

#include "data/builder.h"
#include "data/read/options.h"
#include "data/read/source.h"

typedef struct sl_input sl_input;
typedef struct sl_record sl_record;
typedef struct sl_table sl_table;

/* Fills `input->builder` with the next document, if there is one. A failure's message is only the
 * cause: the reader adds the file and `input->line`. */
typedef sl_status sl_parser(sl_input *input, bool *found, sl_error *error);

/* Fills the builder from a JSON record of one dialect. */
typedef sl_status sl_dialect(sl_record *record, sl_builder *builder, sl_error *error);

/* Warnings that are given once a file. */
typedef enum {
    SL_WARNED_ZERO_MENTIONS = 1,
    SL_WARNED_DISCONTINUOUS = 2,
    SL_WARNED_PREDICTED_CLUSTERS = 4,
    SL_WARNED_UNUSED_KEY = 8,
    SL_WARNED_CUT_WORD = 16,
    SL_WARNED_EMPTY_TEXT = 32,
    SL_WARNED_SHORT_ROW = 64,
    SL_WARNED_TEXT_FORM = 128,
    SL_WARNED_HTML_TEXT = 256,
} sl_warned;

/* Where reading can go on if the document at hand turns out bad. Its parser says so as it goes. */
typedef enum {
    SL_RESUME_NOWHERE,
    SL_RESUME_HERE,
    SL_RESUME_AT_NEXT_LINE,
    SL_RESUME_AT_NEXT_HEADER /* of a document, in either CoNLL format */
} sl_resumption;

struct sl_input {
    sl_source *source;
    const char *name;       /* for messages */
    sl_dialect *dialect;    /* NULL tells each JSON record's by its keys */
    sl_text_form text_form; /* of a file that is one raw text */
    const sl_read_options *options;
    const sl_log *log;
    sl_builder builder;
    int64_t line;       /* the one being parsed */
    int64_t first_line; /* of the document */
    int64_t documents;  /* taken from this file so far, or skipped */
    unsigned warned;
    sl_resumption resumption;

    /* What a parser remembers from one document to the next. */
    sl_record *record;   /* JSON: a row whose parts have not all been given */
    bool inside_array;   /* JSON */
    sl_table *table;     /* CSV */
    bool has_entities;   /* CoNLL-U */
    char *entity_fields; /* CoNLL-U: the latest global.Entity, or NULL */
};

sl_parser sl_parse_json, sl_parse_table, sl_parse_conll, sl_parse_conllu, sl_parse_text;

void sl_table_free(sl_table *table); /* takes NULL */

/* sl_source_next_line, which also keeps `line`, and `first_line` until the document has `begun`. */
static inline sl_status sl_input_next_line(sl_input *input, bool begun, sl_slice *line,
                                           int64_t *size, sl_error *error) {
    input->line = sl_source_line(input->source, 0);
    if (!begun)
        input->first_line = input->line;
    return sl_source_next_line(input->source, line, size, error);
}

/* Whether this is the first time in this file. */
static inline bool sl_first_warning(sl_input *input, sl_warned warning) {
    bool first = !(input->warned & warning);
    input->warned |= warning;
    return first;
}

/* Whether the line is "#WHICH document", where WHICH is "begin" or "end". If so, removes that. */
bool sl_skip_conll_marker(sl_slice *line, const char *which);

#endif
