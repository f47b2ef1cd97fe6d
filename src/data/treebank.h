/* A document's lines of CoNLL-U, kept so that they can be written back, and their trees. */
#ifndef SL_DATA_TREEBANK_H
#define SL_DATA_TREEBANK_H

#include "base/text.h"
#include "data/clusters.h"
#include "data/slice.h"

typedef struct {
    bool starts_file;
    sl_text lines;       /* each ends in LF */
    char *entity_fields; /* the global.Entity that held before them, or NULL */
    sl_clusters
        openings; /* each opening bracket's words, in order; a zero's end before its start */
} sl_treebank;

int64_t sl_treebank_bytes(const sl_treebank *treebank); /* takes NULL */
void sl_treebank_free(sl_treebank *treebank);           /* likewise */

enum { SL_CONLLU_ID, SL_CONLLU_FORM, SL_CONLLU_UPOS = 3, SL_CONLLU_HEAD = 6, SL_CONLLU_MISC = 9 };
enum { SL_CONLLU_COLUMNS = 10 };

typedef enum {
    SL_CONLLU_BLANK,
    SL_CONLLU_COMMENT,
    SL_CONLLU_WORD,
    SL_CONLLU_EMPTY_NODE,
    SL_CONLLU_MULTIWORD_TOKEN, /* whose words follow */
    SL_CONLLU_UNNUMBERED
} sl_conllu_kind;

typedef struct {
    sl_conllu_kind kind;
    sl_slice name, value; /* of a comment */
    sl_slice columns[SL_CONLLU_COLUMNS];
    int64_t column_count; /* which may be more */
} sl_conllu_line;

sl_conllu_line sl_conllu_parse(sl_slice line);

bool sl_conllu_begins_document(const sl_conllu_line *line);

/* The place of a name among fields parted by hyphens, or -1. */
int sl_entity_field(sl_slice fields, const char *name);

/* That of "eid" or "GRP", or else the first. */
int sl_entity_id_field(sl_slice fields);

typedef struct {
    int32_t parent; /* -1 for a root, or where there is no tree */
    int32_t depth;  /* from 1; 0 where there is no tree */
    int32_t node;   /* its place, counting empty nodes too */
    bool is_punctuation;
} sl_tree_word;

/* One for each of the document's words, for the caller to free. NULL means out of memory. */
sl_tree_word *sl_treebank_trees(const sl_treebank *treebank, int32_t word_count);

/* The mention's highest word, or -1 where there is no tree. `proposed`, which may be any number,
 * stays if its parent is outside the mention too. */
int32_t sl_tree_head(const sl_tree_word *words, sl_mention mention, int32_t proposed);

#endif
