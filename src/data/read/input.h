/* One open file, and the parsers that take documents from it. */
#ifndef SL_DATA_READ_INPUT_H
#define SL_DATA_READ_INPUT_H

#include "data/builder.h"
#include "data/read/source.h"

typedef struct sl_input sl_input;
typedef struct sl_record sl_record;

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
} sl_warned;

struct sl_input {
    sl_source *source;
    const char *name;    /* for messages */
    sl_dialect *dialect; /* NULL tells each JSON record's by its keys */
    const sl_log *log;
    bool need_labels;
    sl_builder builder;
    int64_t line;       /* the one being parsed */
    int64_t first_line; /* of the document */
    int64_t documents;  /* taken from this file so far */
    unsigned warned;

    /* What a parser remembers from one document to the next. */
    sl_record *record; /* JSON: a row whose parts have not all been given */
    bool inside_array; /* JSON */
    bool has_entities; /* CoNLL-U */
    int entity_field;  /* CoNLL-U: which field of an opening bracket names the cluster */
};

/* The most memory that a byte of raw text takes while it is cut into words. */
enum { SL_BYTES_TO_SPLIT = 40 };

sl_parser sl_parse_json, sl_parse_conll, sl_parse_conllu, sl_parse_text;

/* The code points in valid UTF-8. */
int32_t sl_count_characters(sl_slice text);

/* Cuts valid UTF-8, of at most SL_MOST_BYTES, into the sentences and words of a builder that has
 * none. The bytes before `first` are kept in the text, but are in no word. Mentions that the
 * builder has count characters before the call and words after it, and words are cut at their
 * edges. */
sl_status sl_add_text(sl_builder *builder, sl_slice text, int64_t first, sl_error *error);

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

/* Whether the line has the ten columns of a word in CoNLL-U. */
bool sl_is_conllu_word(sl_slice line);

#endif
