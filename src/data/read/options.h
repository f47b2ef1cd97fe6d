/* What a caller asks of a reader. */
#ifndef SL_DATA_READ_OPTIONS_H
#define SL_DATA_READ_OPTIONS_H

#include "base/log.h"
#include "data/outputs.h"

/* Over all of a job's inputs. Start from {0}. */
typedef struct {
    int64_t documents, records, files; /* read, skipped, and skipped from some line on */
} sl_skips;

typedef struct {
    /* The user's choices. Each may be NULL. */
    const char *from; /* NULL tells the form by its content */
    const char *text_field, *id_field, *mentions_field;
    bool keep_text;
    sl_skips *skips; /* bad input is counted here and passed over, with a warning */

    bool need_labels;          /* a document without clusters is an error */
    bool need_words;           /* a skeleton with [WORD] for every word is an error */
    const sl_outputs *outputs; /* which are no input; may be NULL */
    int64_t room;              /* as for sl_reader_limit, from the start */
    const sl_log *log;         /* must outlive the reader */
} sl_read_options;

#endif
