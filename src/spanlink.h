/* spanlink finds which mentions in a text name the same thing.
 *
 *     #include <spanlink.h>
 *     #include <stdio.h>
 *     #include <string.h>
 *
 *     int main(void) {
 *         const char *text = "Mara sold her bicycle. She walks now.";
 *         const char *options[] = {"budget=1GiB", NULL};
 *         spanlink_model *model = NULL;
 *         spanlink_document *document = NULL;
 *         spanlink_error error;
 *         int failed = spanlink_load(&model, "en", options, NULL, &error) ||
 *                      spanlink_from_text(&document, NULL, text, strlen(text), &error) ||
 *                      spanlink_predict(model, &document, 1, &error);
 *         if (failed)
 *             fprintf(stderr, "%s\n", error.message);
 *         for (size_t c = 0; !failed && c < spanlink_cluster_count(document); c++) {
 *             const spanlink_mention *m;
 *             for (size_t i = 0; (m = spanlink_mention_at(document, c, i)); i++)
 *                 printf("%zu: %s at byte %zu, %.2f\n", c, m->text, m->byte_start, m->confidence);
 *         }
 *         spanlink_document_free(document);
 *         spanlink_model_free(model);
 *         return failed;
 *     }
 *
 * Build it with: cc example.c $(pkg-config --cflags --libs spanlink)
 *
 * Text is UTF-8. The library has no global state, sets no signal handler and never exits. On the
 * CPU it blocks signals during each operation, so a handler of the caller's runs a moment later.
 *
 * Threads: any thread may call any function. Calls on one model take turns, and different models
 * run side by side. Many threads may read a document, but none may use it while it is being
 * predicted, and nothing may be in use when it is freed. The library keeps no thread between
 * calls, so a child that is forked then can go on with a model on the CPU. */
#ifndef SPANLINK_H
#define SPANLINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPANLINK_VERSION "1.1.0"

/* The version of the library that is running. */
const char *spanlink_version(void);

/* Anything but 0 is a failure, and a later version may add kinds. */
typedef enum {
    SPANLINK_OK = 0,
    SPANLINK_ERROR = 1,        /* bad input or a fault */
    SPANLINK_ERROR_USAGE = 2,  /* a bad option or argument */
    SPANLINK_ERROR_BUDGET = 3, /* the job does not fit the memory budget */
    SPANLINK_STOPPED = 4       /* the listener asked for that */
} spanlink_status;

/* After a failure: the place, the cause and the way out. Any `error` argument may be NULL. */
typedef struct {
    char message[4096];
} spanlink_error;

/* Any member may be NULL. Each runs on the calling thread, and must not use the model. */
typedef struct {
    void (*message)(void *context, bool is_warning, const char *text);
    /* `unit` is "bytes" or "words" (but see report_waits). `total` is -1 while unknown. A task ends
     * with done == total. */
    void (*progress)(void *context, const char *task, const char *unit, int64_t done,
                     int64_t total);
    /* Asked many times a second during long work. True ends the call with SPANLINK_STOPPED. */
    bool (*should_stop)(void *context);
    void *context;
} spanlink_listener;

/* Models */

typedef struct spanlink_model spanlink_model;

/* `name` is "en", "en-fast", "en-large", "en-fiction", a run's folder, a model folder or its
 * tarball, OWNER/NAME on the hub, or an AllenNLP model.tar.gz. A model of such a name in the
 * working directory goes before the bundled one. `listener` may be NULL; it is copied, and serves
 * the model's later calls too. `options` is NULL, or KEY=VALUE strings up to a NULL:
 *
 *     budget=2GiB         the most memory for this model: main memory on the CPU, device memory
 *                         on a GPU. The default is what is free, less a margin.
 *     whole_process=true  on the CPU, the budget also counts what the process has held so far
 *     words=2000          refuse to load unless a document of so many words fits (default 100)
 *     device=cpu          auto (the default), cpu, cuda or cuda:N
 *     threads=4           the default is one a core
 *     wait=true           wait until a GPU has room
 *     report_waits=true   a note that comes before a download or a wait goes to the listener's
 *                         `progress` instead, as a task with the unit "wait" and a total of 0
 *     precision=int8      or any other key that `spanlink predict --set` takes
 *
 * On failure `*model` is NULL. */
spanlink_status spanlink_load(spanlink_model **model, const char *name, const char *const *options,
                              const spanlink_listener *listener, spanlink_error *error);

/* Where the model runs: "cpu" or "cuda:N". It lasts as long as the model, and is NULL for NULL. */
const char *spanlink_model_device(const spanlink_model *model);

void spanlink_model_free(spanlink_model *model); /* takes NULL */

/* Documents */

typedef struct spanlink_document spanlink_document;

/* These copy their input, and on failure set `*document` to NULL. `name` is for messages and
 * output, and may be NULL. */

/* Cuts `length` bytes of English text into sentences and words. A byte-order mark at the start
 * is no word, but offsets count it. */
spanlink_status spanlink_from_text(spanlink_document **document, const char *name, const char *text,
                                   size_t length, spanlink_error *error);

/* `speakers` is NULL, or has a name (or NULL) for each word. `sentence_lengths` add up to
 * `word_count`; with a `sentence_count` of 0 the words are one sentence. */
spanlink_status spanlink_from_words(spanlink_document **document, const char *name,
                                    const char *const *words, const char *const *speakers,
                                    size_t word_count, const size_t *sentence_lengths,
                                    size_t sentence_count, spanlink_error *error);

typedef struct {
    size_t cluster;              /* the same for all mentions of one thing */
    size_t char_start, char_end; /* code points of the text, end exclusive */
} spanlink_span;

/* A text whose clusters are known, as from a stored prediction, to read or format without a model.
 * Words are also cut at the spans' edges. Clusters are numbered as they first appear, those that
 * share a span are merged, and every confidence is 1. */
spanlink_status spanlink_from_spans(spanlink_document **document, const char *name,
                                    const char *text, size_t length, const spanlink_span *spans,
                                    size_t span_count, spanlink_error *error);

/* As spanlink_from_text, with two more choices. `markup` is "markdown" or "html", of which only the
 * prose is read; "transcript", for lines of "Name: text"; or "text" or NULL. Offsets count all of
 * `text`. Unless `mentions` is NULL, a model clusters just those spans, whose `cluster` is not
 * read. */
spanlink_status spanlink_from_markup(spanlink_document **document, const char *name,
                                     const char *text, size_t length, const char *markup,
                                     const spanlink_span *mentions, size_t mention_count,
                                     spanlink_error *error);

void spanlink_document_free(spanlink_document *document); /* takes NULL */

/* Predicting */

/* Gives each document its clusters, in place of any earlier ones. Short documents go faster several
 * to a call. All are planned first, and none runs if one does not fit the budget. After a failure
 * the model is as good as before, and documents that were not reached have no clusters.
 */
spanlink_status spanlink_predict(spanlink_model *model, spanlink_document *const *documents,
                                 size_t count, spanlink_error *error);

/* All that `spanlink predict` does: plans for every input, only then loads the model, and streams
 * the documents to `output`. `inputs` are files, folders or "-", up to a NULL. A NULL `output` is
 * standard output. The options are spanlink_load's, and these for the flags of like names:
 * from=, format=, replace=, aliases=, text_field=, id_field=, mentions_field=, keep_text=true and
 * skip_bad=true. */
spanlink_status spanlink_predict_files(const char *name, const char *const *options,
                                       const char *const *inputs, const char *output,
                                       const spanlink_listener *listener, spanlink_error *error);

/* Results. Pointers last until the document is predicted again or freed. */

/* Only the library makes the three structures below, and a later version may add members at
 * their ends. */
typedef struct {
    const char *text;             /* the exact slice, or the words joined by spaces */
    size_t first_word, last_word; /* from the document's start, both inclusive */
    size_t byte_start, byte_end;  /* in the text, end exclusive; 0 for a document of words */
    size_t char_start, char_end;  /* the same in code points */
    double confidence;            /* from 0 to 1 */
} spanlink_mention;

size_t spanlink_cluster_count(const spanlink_document *document);

/* A cluster's mentions in the order of the text, and NULL past the last. */
const spanlink_mention *spanlink_mention_at(const spanlink_document *document, size_t cluster,
                                            size_t index);

typedef struct {
    const char *name;           /* such as "Harriet Smith" or "the adapter" */
    const char *type;           /* one of the model's, such as "person"; NULL if it has none */
    const char *const *aliases; /* its other names and then its descriptions, up to a NULL */
    size_t mention_count;
} spanlink_entity;

/* What a cluster refers to, and NULL past the last. */
const spanlink_entity *spanlink_entity_at(const spanlink_document *document, size_t cluster);

/* Offsets are in the text, or in the words joined by spaces. Ends are exclusive. */
typedef struct {
    const char *replacement;
    size_t cluster;
    size_t byte_start, byte_end;
    size_t char_start, char_end;
} spanlink_edit;

/* The changes that make the "resolved" text, in order, and NULL past the last. */
const spanlink_edit *spanlink_edit_at(const spanlink_document *document, size_t index);

/* The document's words, and NULL past the last. */
const char *spanlink_word_at(const spanlink_document *document, size_t index);

/* The document as `spanlink predict --format` writes it: "jsonl", "resolved", "edits", "entities",
 * "text" or "html". "html-fragment" is one <div> to put in a page of yours: it has no script, and
 * its styles reach nothing else. A document from spans is written as by `spanlink convert`, and any
 * other must have been predicted. `length` may be NULL. On failure `*string` is NULL. */
spanlink_status spanlink_format(const spanlink_document *document, const char *format,
                                char **string, size_t *length, spanlink_error *error);

/* A stretch of the text, changed to stand alone: each entity is named where it first comes up, and
 * its later pronouns stay. Offsets are as an edit's; they must lie in the text, and between
 * characters. `string` and `length` are as above. */
spanlink_status spanlink_excerpt(const spanlink_document *document, size_t byte_start,
                                 size_t byte_end, char **string, size_t *length,
                                 spanlink_error *error);

void spanlink_string_free(char *string); /* takes NULL */

#ifdef __cplusplus
}
#endif

#endif
