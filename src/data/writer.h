/* Writes documents one at a time in any output format; docs/formats.md lists them. */
#ifndef SL_DATA_WRITER_H
#define SL_DATA_WRITER_H

#include "base/log.h"
#include "base/text.h"
#include "data/document.h"
#include "data/links.h"
#include "data/outputs.h"

typedef struct sl_writer sl_writer;

/* As the flags of like names. Each may be NULL. */
typedef struct {
    const char *format, *replace, *aliases;
} sl_write_options;

/* A NULL `format` is "text" on a terminal and "jsonl" elsewhere; an unknown one is SL_ERROR_USAGE.
 * So are outputs that would go to one of the `inputs`, which end in NULL and must outlive the
 * writer. On failure `*writer` is NULL. */
sl_status sl_writer_open(sl_writer **writer, sl_write_options options, const sl_outputs *outputs,
                         const char *const *inputs, const sl_log *log, sl_error *error);

/* With `links` the document's clusters are a prediction, and carry confidences. Clusters that
 * share a span are written as one, with a warning. */
sl_status sl_writer_put(sl_writer *writer, const sl_document *document, const sl_links *links,
                        sl_error *error);

/* Frees the writer, which may be NULL, and returns the job's final status. If `outcome` is SL_OK
 * the file takes its name. If not, the documents so far are kept in PATH.partial, and the message
 * in `error` is extended to say so. */
sl_status sl_writer_finish(sl_writer *writer, sl_status outcome, sl_error *error);

/* One document, whose clusters share no span, as a whole output. `format` may also be
 * "html-fragment" or "edits-for-binding". The caller frees `text`. */
sl_status sl_format_document(sl_text *text, const char *format, const sl_document *document,
                             const sl_links *links, sl_error *error);

#endif
