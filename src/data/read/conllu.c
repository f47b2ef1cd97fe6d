/* CoNLL-U, with mentions in the last column's Entity= as in CorefUD and GUM. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/read/brackets.h"

enum { LONGEST_FIELDS = 200 };

typedef struct {
    sl_input *input;
    sl_brackets brackets;
    char *speaker;           /* of this sentence */
    int id_field;            /* which field of an opening bracket names the cluster */
    bool in_sentence;        /* a word has come since the last blank line */
    sl_string_table numbers; /* of the ids such as "person-1" */
} parser;

/* "e5[2/3]" is the second of a mention's three parts. The first part stands for the mention, so it
 * gets the cluster's own label; the others keep theirs, and are removed at the end. */
static sl_slice label_of(sl_slice identifier) {
    sl_slice rest = identifier, cluster = sl_slice_until(&rest, "[");
    return sl_slice_skip(&rest, "[1/") ? cluster : identifier;
}

/* Early releases of GUM declare no fields, and name a cluster "person-1". */
static bool is_type_and_number(sl_slice fields) {
    sl_slice type = sl_slice_item(&fields, "-"), rest = type;
    return sl_slice_until(&rest, "0123456789[").length == type.length && sl_slice_is_number(fields);
}

/* Such ids are written as two declared fields, so all must be such, and no two share a number. */
static sl_status check_ids(parser *state, sl_slice label, bool is_one_name, sl_error *error) {
    if (is_one_name) {
        sl_slice number = label;
        sl_slice_item(&number, "-");
        SL_TRY(sl_string_table_number(&state->numbers, number, &(int32_t){0}, error));
    }
    if (state->numbers.count == 0 || state->numbers.count == state->brackets.labels.count)
        return SL_OK;
    return sl_fail(error,
                   "it is unclear which entity \"%.*s\" is, since an earlier id has that number or "
                   "another form; give all ids one form, and each entity its own number",
                   SL_QUOTE(label));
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
        for (int i = 0; has_fields && i < state->id_field && fields.length > 0; i++)
            sl_slice_item(&fields, "-");
        bool is_one_name = !input->entity_fields && is_type_and_number(fields);
        sl_slice label = is_one_name ? fields : label_of(sl_slice_item(&fields, "-"));
        if (is_one_name)
            SL_TRY(sl_set_string(&input->builder.document.treebank->entity_fields,
                                 sl_slice_of("etype-eid"), error));
        if (label.length == 0 || (!opens && !closes))
            return sl_fail(error, "Entity=%.*s should be brackets such as (e1-person-1(e2)e3)",
                           SL_QUOTE(value));
        if (opens) {
            SL_TRY(sl_brackets_open(&state->brackets, input, label, first, error));
            SL_TRY(check_ids(state, label, is_one_name, error));
        }
        if (closes)
            SL_TRY(sl_brackets_close(&state->brackets, input, label, last, error));
    }
    return SL_OK;
}

static sl_status read_word(parser *state, const sl_conllu_line *line, sl_error *error) {
    sl_builder *builder = &state->input->builder;
    const sl_slice *columns = line->columns;
    if (line->column_count != SL_CONLLU_COLUMNS)
        return sl_fail(error,
                       "a CoNLL-U word has 10 columns between tabs, but this line has %" PRId64,
                       line->column_count);
    if (line->kind == SL_CONLLU_MULTIWORD_TOKEN)
        return SL_OK;
    if (line->kind == SL_CONLLU_UNNUMBERED)
        return sl_fail(error, "the first column is \"%.*s\", not a word's number",
                       SL_QUOTE(columns[SL_CONLLU_ID]));
    bool empty_node = line->kind == SL_CONLLU_EMPTY_NODE;
    int32_t word = builder->document.word_count;
    if (!empty_node) {
        if (sl_slice_is(columns[SL_CONLLU_ID], "1"))
            SL_TRY(sl_builder_break(builder, error));
        SL_TRY(sl_builder_add_word(builder, columns[SL_CONLLU_FORM], error));
        if (state->speaker)
            SL_TRY(sl_builder_set_speaker(builder, word, word + 1, sl_slice_of(state->speaker),
                                          error));
        state->in_sentence = true;
    }
    for (sl_slice rest = columns[SL_CONLLU_MISC]; rest.length > 0;) {
        sl_slice item = sl_slice_item(&rest, "|");
        if (sl_slice_skip(&item, "Entity="))
            SL_TRY(read_entities(state, item, word, word - empty_node, error));
    }
    return SL_OK;
}

static sl_status read_comment(parser *state, const sl_conllu_line *line, sl_error *error) {
    sl_input *input = state->input;
    if (sl_slice_is(line->name, "global.Entity")) {
        bool has_head = sl_entity_field(line->value, "head") >= 0; /* or else writing adds it */
        int limit = LONGEST_FIELDS - (has_head ? 0 : (int)strlen("-etype-head"));
        if (line->value.length > limit)
            return sl_fail(error, "global.Entity is longer than the limit of %d bytes", limit);
        input->has_entities = true;
        state->id_field = sl_entity_id_field(line->value);
        return sl_set_string(&input->entity_fields, line->value, error);
    }
    char **value = sl_conllu_begins_document(line)      ? &input->builder.document.key
                   : sl_slice_is(line->name, "speaker") ? &state->speaker
                                                        : NULL;
    return value && line->value.length > 0 ? sl_set_string(value, line->value, error) : SL_OK;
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
    sl_text *lines = &input->builder.document.treebank->lines;
    for (int64_t size = 0;; sl_source_skip(input->source, size)) {
        sl_slice text;
        SL_TRY(sl_input_next_line(input, *found, &text, &size, error));
        sl_conllu_line line = sl_conllu_parse(text);
        if (!text.bytes || (*found && sl_conllu_begins_document(&line)))
            return lines->failed ? sl_out_of_memory(error) : SL_OK;
        *found |= line.kind > SL_CONLLU_COMMENT || sl_conllu_begins_document(&line);
        SL_TRY(line.kind == SL_CONLLU_BLANK     ? end_sentence(state, error)
               : line.kind == SL_CONLLU_COMMENT ? read_comment(state, &line, error)
                                                : read_word(state, &line, error));
        sl_text_append(lines, text.bytes, text.length);
        sl_text_add(lines, "\n");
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
    sl_document *document = &input->builder.document;
    if (!(document->treebank = sl_allocate(1, sizeof *document->treebank)))
        return sl_out_of_memory(error);
    document->treebank->starts_file = input->documents == 0;
    if (input->entity_fields) {
        sl_slice fields = sl_slice_of(input->entity_fields);
        state.id_field = sl_entity_id_field(fields);
        SL_TRY(sl_set_string(&document->treebank->entity_fields, fields, error));
    }
    input->resumption = SL_RESUME_AT_NEXT_HEADER;
    sl_status status;
    SL_CHECK(read_lines(&state, found, error));
    SL_CHECK(sl_brackets_check(&state.brackets, input, error));
    SL_CHECK(sl_clusters_copy(&document->treebank->openings, &document->clusters, error));
    keep_runs_of_words(&state);
    document->labelled = input->has_entities;
done:
    sl_brackets_free(&state.brackets);
    sl_string_table_free(&state.numbers);
    free(state.speaker);
    return status;
}
