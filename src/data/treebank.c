#include "data/treebank.h"

#include <stdlib.h>

#include "base/array.h"

/* So that wide mentions inside one another take linear time. */
enum { MOST_WORDS_SEARCHED = 1000 };

int64_t sl_treebank_bytes(const sl_treebank *treebank) {
    return treebank ? treebank->lines.capacity +
                          treebank->openings.capacity * (int64_t)sizeof(sl_mention)
                    : 0;
}

void sl_treebank_free(sl_treebank *treebank) {
    if (!treebank)
        return;
    sl_text_free(&treebank->lines);
    free(treebank->entity_fields);
    sl_clusters_free(&treebank->openings);
    free(treebank);
}

static sl_conllu_kind kind_by_id(sl_slice id) {
    id = sl_slice_trim(id);
    if (sl_slice_digits(&id).length == 0)
        return SL_CONLLU_UNNUMBERED;
    return id.length == 0            ? SL_CONLLU_WORD
           : sl_slice_skip(&id, "-") ? SL_CONLLU_MULTIWORD_TOKEN
           : sl_slice_skip(&id, ".") ? SL_CONLLU_EMPTY_NODE
                                     : SL_CONLLU_UNNUMBERED;
}

sl_conllu_line sl_conllu_parse(sl_slice line) {
    sl_conllu_line parsed = {SL_CONLLU_BLANK, .column_count = 0};
    line = sl_slice_trim(line);
    if (line.length == 0)
        return parsed;
    if (sl_slice_skip(&line, "#")) {
        parsed.kind = SL_CONLLU_COMMENT;
        parsed.name = sl_slice_trim(sl_slice_item(&line, "="));
        parsed.value = sl_slice_trim(line);
        return parsed;
    }
    bool has_tabs = memchr(line.bytes, '\t', (size_t)line.length) != NULL;
    while (line.length > 0) {
        sl_slice column = sl_slice_item(&line, has_tabs ? "\t" : " ");
        if (parsed.column_count < SL_CONLLU_COLUMNS)
            parsed.columns[parsed.column_count] = column;
        parsed.column_count += has_tabs || column.length > 0;
    }
    parsed.kind = kind_by_id(parsed.columns[SL_CONLLU_ID]);
    return parsed;
}

bool sl_conllu_begins_document(const sl_conllu_line *line) {
    return sl_slice_is(line->name, "newdoc") || sl_slice_is(line->name, "newdoc id") ||
           sl_slice_is(line->name, "newdoc_id");
}

int sl_entity_field(sl_slice fields, const char *name) {
    for (int i = 0; fields.length > 0; i++)
        if (sl_slice_is(sl_slice_item(&fields, "-"), name))
            return i;
    return -1;
}

int sl_entity_id_field(sl_slice fields) {
    return (int)sl_max(sl_max(sl_entity_field(fields, "eid"), sl_entity_field(fields, "GRP")), 0);
}

/* Parents count from the sentence's start on the way in. A word in a cycle gets some depth too. */
static void finish_sentence(sl_tree_word *words, int32_t first, int32_t end) {
    bool has_tree = false;
    for (sl_tree_word *word = words + first; word < words + end; word++) {
        word->parent =
            word->parent >= 1 && word->parent <= end - first ? first + word->parent - 1 : -1;
        has_tree |= word->parent >= 0;
    }
    for (int32_t word = first; has_tree && word < end; word++) {
        int32_t steps = 0, top = word;
        for (; top >= 0 && words[top].depth == 0; top = words[top].parent, steps++)
            words[top].depth = -1;
        int32_t above = top < 0 ? 0 : (int32_t)sl_max(words[top].depth, 0);
        for (int32_t at = word; steps > 0; at = words[at].parent)
            words[at].depth = above + steps--;
    }
}

sl_tree_word *sl_treebank_trees(const sl_treebank *treebank, int32_t word_count) {
    sl_tree_word *words = sl_allocate(word_count, sizeof *words);
    int32_t first = 0, word = 0, node = 0;
    for (sl_slice rest = {treebank->lines.data, treebank->lines.length};
         words && rest.length > 0;) {
        sl_conllu_line line = sl_conllu_parse(sl_slice_item(&rest, "\n"));
        if (line.kind == SL_CONLLU_BLANK || sl_slice_is(line.columns[SL_CONLLU_ID], "1")) {
            finish_sentence(words, first, word);
            first = word;
        }
        if (line.kind == SL_CONLLU_WORD) {
            sl_slice head = line.columns[SL_CONLLU_HEAD];
            bool has_head = sl_slice_is_number(head) && head.length < 9;
            words[word++] =
                (sl_tree_word){has_head ? (int32_t)strtol(head.bytes, NULL, 10) : 0, 0, node,
                               sl_slice_is(line.columns[SL_CONLLU_UPOS], "PUNCT")};
        }
        node += line.kind == SL_CONLLU_WORD || line.kind == SL_CONLLU_EMPTY_NODE;
    }
    if (words)
        finish_sentence(words, first, word);
    return words;
}

static bool hangs_outside(const sl_tree_word *word, sl_mention mention) {
    return word->depth > 0 && (word->parent < mention.start || word->parent > mention.end);
}

static bool is_better_head(const sl_tree_word *word, const sl_tree_word *other) {
    return word->is_punctuation != other->is_punctuation ? other->is_punctuation
                                                         : word->depth < other->depth;
}

int32_t sl_tree_head(const sl_tree_word *words, sl_mention mention, int32_t proposed) {
    if (proposed >= mention.start && proposed <= mention.end &&
        hangs_outside(&words[proposed], mention))
        return proposed;
    int32_t head = -1, last = (int32_t)sl_min(mention.end, mention.start + MOST_WORDS_SEARCHED);
    for (int32_t word = mention.start; word <= last; word++)
        if (hangs_outside(&words[word], mention) &&
            (head < 0 || is_better_head(&words[word], &words[head])))
            head = word;
    return head;
}
