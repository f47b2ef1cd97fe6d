/* What a caller asks of a reader. */
#ifndef SL_DATA_READ_OPTIONS_H
#define SL_DATA_READ_OPTIONS_H

#include "base/log.h"
#include "data/outputs.h"

typedef struct {
    const char *from;          /* --from; NULL tells the form by its content */
    bool need_labels;          /* a document without clusters is an error */
    bool need_words;           /* a skeleton with [WORD] for every word is an error */
    const sl_outputs *outputs; /* which are no input; may be NULL */
    int64_t room;              /* as for sl_reader_limit, from the start */
    const sl_log *log;         /* must outlive the reader */
} sl_read_options;

#endif
