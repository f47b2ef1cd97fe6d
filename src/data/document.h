/* A document, as every reader gives it and every writer takes it. */
#ifndef SL_DATA_DOCUMENT_H
#define SL_DATA_DOCUMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "data/attributes.h"
#include "data/clusters.h"
#include "data/slice.h"
#include "data/text/forms.h"
#include "data/treebank.h"

typedef int32_t sl_range[2]; /* the end is exclusive */

/* What markup between its words hides from a text. */
enum {
    SL_AFTER_SPACE = 1,
    SL_STARTS_BLOCK = 2,
    SL_NEVER_REWRITTEN = 4 /* since it has markup inside, or is a part of some */
};

typedef struct {
    char *key;   /* doc_key */
    char *place; /* "dev.jsonl:12", for messages */
    int32_t word_count, sentence_count;
    char *word_bytes;         /* every word as valid UTF-8, each followed by a NUL */
    int32_t *word_offsets;    /* [word_count + 1] into word_bytes */
    int32_t *sentence_starts; /* [sentence_count + 1] first words; a sentence may be empty */
    int32_t *speakers;        /* [word_count], equal for equal names; NULL if the input has none */
    bool labelled;            /* the input gave clusters, if only an empty list */
    bool partly_labelled;     /* a span that is in none of them may yet be a mention */
    sl_attribute_list attributes; /* sorted */
    char *speaker_bytes;          /* every speaker's name, each followed by a NUL; may be NULL */
    int32_t *speaker_offsets;     /* into speaker_bytes */
    sl_clusters clusters;         /* grouped; as given, so two may share a span */
    bool has_confidences;         /* its mentions do, since they are a model's */
    bool unnamed;                 /* the input gave no name, so `key` comes from the file's */
    bool has_given;               /* a model is to cluster just these mentions: */
    sl_clusters given;            /* by start and end, none repeated; all in cluster 0 */
    int64_t reading_bytes; /* a bound on the memory that the reader took, where that is much */

    /* Extras, which only writers need. Each may be NULL. */
    char *text; /* the raw text that the words were cut from, in UTF-8 */
    int32_t text_length;
    sl_text_form text_form;
    bool keeps_text;       /* JSON Lines output has it */
    sl_range *word_ranges; /* [word_count] bytes of `text` */
    uint8_t *word_flags;   /* [word_count], for markup, where a word need not be those bytes */
    sl_treebank *treebank; /* the lines of CoNLL-U input */
    char *heading;         /* a whole "#begin document" line */
    char *other_members;   /* JSON that passes through: `, "genre": "nw", "year": 1816` */
    char *cluster_members; /* likewise, but true only of the clusters as they were read */
    const char *
        *given_names; /* each cluster's name if the user gave one; only a writer's copy has these */
} sl_document;

static inline const char *sl_word(const sl_document *document, int32_t word) {
    return document->word_bytes + document->word_offsets[word];
}

static inline int32_t sl_word_length(const sl_document *document, int32_t word) {
    return document->word_offsets[word + 1] - document->word_offsets[word] - 1;
}

static inline sl_slice sl_word_slice(const sl_document *document, int32_t word) {
    return (sl_slice){sl_word(document, word), sl_word_length(document, word)};
}

/* The raw text, or else the words joined by spaces, for each of which it has a NUL. */
static inline sl_slice sl_running_text(const sl_document *document) {
    int32_t words = document->word_count;
    return document->text
               ? (sl_slice){document->text, document->text_length}
               : (sl_slice){document->word_bytes, words ? document->word_offsets[words] - 1 : 0};
}

/* The word's place there, in bytes. The end is exclusive. */
static inline int32_t sl_word_start(const sl_document *document, int32_t word) {
    return document->text ? document->word_ranges[word][0] : document->word_offsets[word];
}

static inline int32_t sl_word_end(const sl_document *document, int32_t word) {
    return document->text ? document->word_ranges[word][1] : document->word_offsets[word + 1] - 1;
}

/* Whether the word touches the next one in the raw text. */
bool sl_touches_next(const sl_document *document, int32_t word);

/* Each word's place in code points, for the caller to free. NULL means out of memory. */
sl_range *sl_word_characters(const sl_document *document);

/* The first sentence that starts at or after the word, or `sentence_count`. */
int32_t sl_sentence_from(const sl_document *document, int64_t word);

/* Where the first part ends when the words from `first` up to `last` are cut into parts of at most
 * `most` words, 0 being no limit. Parts are about equal, and end with a sentence unless one
 * sentence is too long by itself. */
int32_t sl_part_end(const sl_document *document, int32_t first, int32_t last, int64_t most);

/* How many of the given mentions start before the word. */
int64_t sl_given_before(const sl_document *document, int32_t word);

/* The word's speaker, or NULL if that is not known. */
const char *sl_speaker_name(const sl_document *document, int32_t word);

/* Frees all that training does not need. */
void sl_document_drop_extras(sl_document *document);

/* Frees what the document holds and leaves it {0}. */
void sl_document_free(sl_document *document);

#endif
