/* The brackets of mentions, a word at a time, for both CoNLL formats. */
#ifndef SL_DATA_WRITE_BRACKETS_H
#define SL_DATA_WRITE_BRACKETS_H

#include "data/write/layout.h"
#include "data/write/page.h"

#define SL_ENTITY_FIELDS "eid-etype-head-other"

typedef struct {
    sl_page *page;
    const sl_document *document;
    bool universal;      /* CoNLL-U */
    sl_tree_word *trees; /* or NULL */
    const char **types;  /* of each cluster, or NULL */
    sl_mention_order order;
    int64_t opened, closed; /* how far the words so far have come through the order */
    int written;            /* on this word so far */
} sl_bracket_writer;

/* Close it even after a failure. It warns of mentions that brackets cannot show. */
sl_status sl_bracket_writer_open(sl_bracket_writer *writer, sl_page *page,
                                 const sl_document *document, bool universal, sl_error *error);

/* Whether a mention starts or ends on the next word. */
bool sl_has_brackets(const sl_bracket_writer *writer, int32_t word);

/* Call it for the words in order. In CoNLL-U "Entity=" comes first. */
void sl_append_brackets(sl_bracket_writer *writer, int32_t word);

void sl_bracket_writer_close(sl_bracket_writer *writer);

#endif
