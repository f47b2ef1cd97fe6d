/* One JSON object from a file of them: a line of JSON Lines, an item of an array, or a table's row.
 */
#ifndef SL_DATA_READ_RECORD_H
#define SL_DATA_READ_RECORD_H

#include <jansson.h>

#include "data/read/input.h"
#include "data/text/allowance.h"

enum { SL_MOST_KEYS_SHOWN = 24 }; /* in a message */

struct sl_record {
    json_t *object;    /* every number is a real, so that none is too large to pass through */
    json_t *taken;     /* the keys that a dialect has used */
    sl_text source;    /* the object as written, on one line */
    sl_slice *members; /* each `"key": value` in `source`, in the order that jansson iterates */
    int64_t line;
    sl_allowance allowance;
    const char *text_key;     /* NULL for "text" or "document" */
    const char *mentions_key; /* of the given mentions, or NULL */
    size_t next_sentence;     /* where a row's next part starts; 0 if there is none */
    int32_t part;             /* the part just given, or -1 in a dialect without parts */
    int32_t cut_word; /* a word that a mention's edge cut from the letters before it, or 0 */
    bool failed;      /* out of memory */
};

/* `*record` is NULL at the end of the input. */
sl_status sl_record_read(sl_input *input, sl_record **record, sl_error *error);

/* One of the input's current line, with room for so many members. It takes the object over, which
 * is NULL if memory ran out. Free it even after a failure. */
sl_status sl_record_create(sl_record **record, json_t *object, int64_t members,
                           const sl_input *input, sl_error *error);

void sl_record_free(sl_record *record);

/* Whether two names of fields are the same in any letter case. */
bool sl_names_match(const char *a, const char *b);

/* The record's own spelling of a key, or NULL. The very name goes before one in another case. */
const char *sl_record_key(const sl_record *record, const char *name);

/* The key's value, or NULL if it is missing or null. */
json_t *sl_record_get(const sl_record *record, const char *key);

/* The same, and the key will not pass through to the output. */
json_t *sl_record_take(sl_record *record, const char *key);

#endif
