/* The library never prints: notes, warnings and progress go to the caller's callbacks. */
#ifndef SL_BASE_LOG_H
#define SL_BASE_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef enum {
    SL_NOTE,
    SL_WAIT_NOTE, /* comes before a wait, which in silence would look like a hang */
    SL_WARNING
} sl_log_level;

typedef struct {
    const char *task;   /* "epoch 2/10", "model.safetensors" */
    const char *unit;   /* what `done` and `total` count: "words", "bytes" */
    int64_t done;       /* the task ends with a report in which done == total */
    int64_t total;      /* -1 while unknown */
    int64_t later;      /* units that follow this task, for the time left */
    const char *detail; /* may be NULL */
} sl_progress;

/* A NULL log, or a NULL callback, is silent. */
typedef struct {
    void (*message)(void *context, sl_log_level level, const char *text);
    void (*progress)(void *context, const sl_progress *progress);
    bool (*should_stop)(void *context); /* once true, it must stay true */
    void *context;
} sl_log;

void sl_log_message(const sl_log *log, sl_log_level level, const char *format, ...) SL_PRINTF(3, 4);
void sl_log_progress(const sl_log *log, sl_progress progress);

/* SL_STOPPED if the caller wants the work to end. */
sl_status sl_check_stop(const sl_log *log, sl_error *error);

/* Sleeps, unless it is stopped first. */
sl_status sl_wait(const sl_log *log, double seconds, sl_error *error);

#define sl_note(log, ...) sl_log_message(log, SL_NOTE, __VA_ARGS__)
#define sl_note_wait(log, ...) sl_log_message(log, SL_WAIT_NOTE, __VA_ARGS__)
#define sl_warn(log, ...) sl_log_message(log, SL_WARNING, __VA_ARGS__)

#endif
