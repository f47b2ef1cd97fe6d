/* A document's entities and edits, as a caller reads them. */
#ifndef SL_API_ANSWERS_H
#define SL_API_ANSWERS_H

#include "base/text.h"
#include "data/document.h"
#include "spanlink.h"

typedef struct {
    spanlink_edit edit;
    int64_t last_named; /* as in sl_edit, but in bytes */
} sl_kept_edit;

/* Start from {0}. */
typedef struct {
    spanlink_entity *entities;
    const char **aliases; /* every entity's, each up to a NULL */
    sl_kept_edit *edits;  /* of pronouns and of descriptions */
    int64_t *pronouns;    /* the numbers of the former */
    int64_t edit_count, pronoun_count;
    sl_text strings; /* each followed by a NUL: the replacements, and then each entity's */
} sl_answers;

/* Refuses strings that take more than `room` bytes; 0 is no limit. The types are the document's
 * own. Free the result even after a failure. */
sl_status sl_answers_create(sl_answers *answers, const sl_document *document, int64_t room,
                            sl_error *error);
void sl_answers_free(sl_answers *answers);

/* As spanlink_excerpt. The caller frees `text`. */
sl_status sl_answers_excerpt(sl_text *text, const sl_answers *answers, const sl_document *document,
                             size_t start, size_t end, sl_error *error);

#endif
