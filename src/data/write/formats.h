/* The output formats. Each appends to a page, and does no output itself. */
#ifndef SL_DATA_WRITE_FORMATS_H
#define SL_DATA_WRITE_FORMATS_H

#include "data/document.h"
#include "data/links.h"
#include "data/write/page.h"

/* No span is repeated in the document's clusters. */
typedef sl_status sl_formatter(sl_page *page, const sl_document *document, const sl_links *links,
                               sl_error *error);

sl_formatter sl_write_jsonl, sl_write_allennlp, sl_write_conll, sl_write_conllu, sl_write_resolved,
    sl_write_text, sl_write_html, sl_write_html_fragment, sl_write_entities, sl_write_edits;

/* Adds `excerpt_edits`, which has every sl_edit with its `last_named`. */
sl_formatter sl_write_edits_for_binding;

/* What comes before the first document and after the last. */
void sl_begin_entities(sl_page *page);
void sl_begin_html(sl_page *page);
void sl_end_html(sl_page *page, bool whole);

#endif
