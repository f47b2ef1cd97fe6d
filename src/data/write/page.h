/* The text that a format writes. It goes out in parts, since a document's output can be many times
 * its size: a speaker's name is repeated for each word, and a word for each mention. */
#ifndef SL_DATA_WRITE_PAGE_H
#define SL_DATA_WRITE_PAGE_H

#include "base/log.h"
#include "base/text.h"
#include "data/slice.h"

typedef struct sl_page sl_page;

struct sl_page {
    sl_text text;
    void (*send)(sl_page *page); /* takes all of `text` away; with NULL it stays */
    const sl_log *log;
    bool terminal, colour;
    bool replaces_descriptions;
    bool printable;              /* the format has itself made its text safe for a terminal */
    int64_t documents, clusters; /* written before this document */
    char entity_fields[256];     /* CoNLL-U's latest global.Entity */
    bool warned_of_words, warned_of_bridges, warned_of_ids;
};

/* Sends the text if there is much of it, so no place in it lasts past this call. A format calls it
 * between words or mentions. */
void sl_page_drain(sl_page *page);

/* Removes and returns a few thousand bytes from the start, parting no character and no CRLF. */
sl_slice sl_take_part(sl_slice *value);

/* Appends text for people to read: line ends become LF, and control characters visible escapes. */
void sl_append_readable(sl_text *text, sl_slice value);

/* The same, escaped for HTML's text or a quoted attribute. It drains the page. Check `scratch` for
 * failure at the end. */
void sl_page_add_html(sl_page *page, sl_text *scratch, sl_slice value);

#endif
