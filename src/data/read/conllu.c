/* CoNLL-U, with mentions in the last column's Entity= as in CorefUD and GUM. */
#include <inttypes.h>
#include <stdlib.h>

#include "data/read/brackets.h"

enum { COLUMNS = 10 };

typedef struct {
    sl_input *input;
    sl_brackets brackets;
    char *speaker;    /* of this sentence */
    bool in_sentence; /* a word has come since the last blank line */
} parser;

/* Returns how many columns the line has, and gives the first ten. */
static int64_t split(sl_slice line, sl_slice columns[COLUMNS]) {
    line = sl_slice_trim(line);
    bool has_tabs = memchr(line.bytes, '\t', (size_t)line.length) != NULL;
    for (int64_t count = 0;; line = sl_slice_from(line, 1)) {
        sl_slice column = sl_slice_until(&line, has_tabs ? "\t" : " ");
        if (count < COLUMNS)
            columns[count] = column;
        count += has_tabs || column.length > 0;
        if (line.length == 0)
            return count;
    }
}

bool sl_is_conllu_word(sl_slice line) {
    sl_slice columns[COLUMNS] = {0};
    return memchr(line.bytes, '\t', (size_t)line.length) && split(line, columns) == COLUMNS &&
           (sl_slice_is(columns[0], "1") || sl_slice_skip(&columns[0], "1-") ||
            sl_slice_is(columns[0], "0.1"));
}

/* Removes and returns the next item of a list. */
static sl_slice next_item(sl_slice *list, const char *separator) {
    sl_slice item = sl_slice_until(list, separator);
    sl_slice_skip(list, separator);
    return item;
}

/* "e5[2/3]" is the second of a mention's three parts. The first part stands for the mention, so it
 * gets the cluster's own label; the others keep theirs, and are removed at the end. */
static sl_slice label_of(sl_slice identifier) {
    sl_slice rest = identifier, cluster = sl_slice_until(&rest, "[");
    return sl_slice_skip(&rest, "[1/") ? cluster : identifier;
}

/* On an empty node `last` is the word before it and `first` the word after. */
static sl_status read_entities(parser *state, sl_slice value, int32_t first, int32_t last,
                               sl_error *error) {
    sl_input *input = state->input;
    input->has_entities = true;
    for (sl_slice rest = value; rest.length > 0;) {
        bool opens = sl_slice_skip(&rest, "(");
        sl_slice fields = sl_slice_until(&rest, "()");
        bool closes = sl_slice_skip(&rest, ")");
        /* A closing bracket gives only the cluster, except in early releases of GUM. */
        bool has_fields = memchr(fields.bytes, '-', (size_t)fields.length) != NULL;
        for (int i = 0; has_fields && i < input->entity_field && fields.length > 0; i++)
            next_item(&fields, "-");
        sl_slice label = label_of(next_item(&fields, "-"));
        if (label.length == 0 || (!opens && !closes))
            return sl_fail(error, "Entity=%.*s should be brackets such as (e1-person-1(e2)e3)",
                           SL_QUOTE(value));
        if (opens)
            SL_TRY(sl_brackets_open(&state->brackets, input, label, first, error));
        if (closes)
            SL_TRY(sl_brackets_close(&state->brackets, input, label, last, error));
    }
    return SL_OK;
}

static sl_status read_word(parser *state, sl_slice line, sl_error *error) {
    sl_builder *builder = &state->input->builder;
    sl_slice columns[COLUMNS] = {0};
    int64_t count = split(line, columns);
    if (count != COLUMNS)
        return sl_fail(
            error, "a CoNLL-U word has 10 columns between tabs, but this line has %" PRId64, count);
    sl_slice index = sl_slice_trim(columns[0]);
    bool numbered = sl_slice_digits(&index).length > 0;
    if (numbered && sl_slice_skip(&index, "-"))
        return SL_OK; /* a multiword token, whose words follow */
    bool empty_node = sl_slice_skip(&index, ".");
    if (!numbered || (!empty_node && index.length > 0))
        return sl_fail(error, "the first column is \"%.*s\", not a word's number",
                       SL_QUOTE(columns[0]));
    int32_t word = builder->document.word_count;
    if (!empty_node) {
        if (sl_slice_is(columns[0], "1"))
            SL_TRY(sl_builder_break(builder, error));
        SL_TRY(sl_builder_add_word(builder, columns[1], error));
        if (state->speaker)
            SL_TRY(sl_builder_set_speaker(builder, word, word + 1, sl_slice_of(state->speaker),
                                          error));
        state->in_sentence = true;
    }
    for (sl_slice rest = columns[COLUMNS - 1]; rest.length > 0;) {
        sl_slice item = next_item(&rest, "|");
        if (sl_slice_skip(&item, "Entity="))
            SL_TRY(read_entities(state, item, word, word - empty_node, error));
    }
    return SL_OK;
}

static void read_entity_fields(sl_input *input, sl_slice fields) {
    input->has_entities = true;
    for (int i = 0; fields.length > 0; i++) {
        sl_slice field = next_item(&fields, "-");
        if (sl_slice_is(field, "eid") || sl_slice_is(field, "GRP")) {
            input->entity_field = i;
            return;
        }
    }
    input->entity_field = 0;
}

static sl_status end_sentence(parser *state, sl_error *error) {
    if (state->in_sentence) {
        free(state->speaker);
        state->speaker = NULL;
    }
    state->in_sentence = false;
    return sl_builder_break(&state->input->builder, error);
}

static sl_status read_lines(parser *state, bool *found, sl_error *error) {
    sl_input *input = state->input;
    for (int64_t size = 0;; sl_source_skip(input->source, size)) {
        sl_slice line;
        SL_TRY(sl_input_next_line(input, *found, &line, &size, error));
        if (!line.bytes)
            return SL_OK;
        line = sl_slice_trim(line);
        if (line.length == 0) {
            SL_TRY(end_sentence(state, error));
            continue;
        }
        if (!sl_slice_skip(&line, "#")) {
            *found = true;
            SL_TRY(read_word(state, line, error));
            continue;
        }
        sl_slice name = sl_slice_trim(next_item(&line, "=")), value = sl_slice_trim(line);
        if (sl_slice_is(name, "newdoc") || sl_slice_is(name, "newdoc id") ||
            sl_slice_is(name, "newdoc_id")) {
            if (*found)
                return SL_OK;
            *found = true;
            if (value.length > 0)
                SL_TRY(sl_set_string(&input->builder.document.key, value, error));
        } else if (sl_slice_is(name, "global.Entity")) {
            read_entity_fields(input, value);
        } else if (sl_slice_is(name, "speaker") && value.length > 0) {
            SL_TRY(sl_set_string(&state->speaker, value, error));
        }
    }
}

/* A mention here is a run of words, which CorefUD's zeros and discontinuous mentions are not. */
static void keep_runs_of_words(const parser *state) {
    sl_input *input = state->input;
    sl_clusters *clusters = &input->builder.document.clusters;
    int64_t kept = 0;
    for (int64_t i = 0; state->brackets.openings && i < clusters->mention_count; i++) {
        sl_mention mention = clusters->mentions[i];
        int64_t line = state->brackets.openings[i].line;
        if (strchr(sl_string_table_at(&state->brackets.labels, mention.cluster).bytes, '[')) {
            if (sl_first_warning(input, SL_WARNED_DISCONTINUOUS))
                sl_warn(input->log,
                        "%s:%" PRId64 ": discontinuous mentions, here and below, keep "
                        "only their first part",
                        input->name, line);
        } else if (mention.end < mention.start) {
            if (sl_first_warning(input, SL_WARNED_ZERO_MENTIONS))
                sl_warn(input->log,
                        "%s:%" PRId64 ": mentions that have only empty nodes, here and "
                        "below, are left out",
                        input->name, line);
        } else {
            clusters->mentions[kept++] = mention;
        }
    }
    clusters->mention_count = kept;
}

sl_status sl_parse_conllu(sl_input *input, bool *found, sl_error *error) {
    parser state = {.input = input};
    sl_status status;
    SL_CHECK(read_lines(&state, found, error));
    SL_CHECK(sl_brackets_check(&state.brackets, input, error));
    keep_runs_of_words(&state);
    input->builder.document.labelled = input->has_entities;
done:
    sl_brackets_free(&state.brackets);
    free(state.speaker);
    return status;
}
