#include "data/write/brackets.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"

/* From 1, and counting empty nodes too: the tree's, or else the model's. */
static int32_t head_number(const sl_bracket_writer *state, sl_mention mention) {
    const sl_tree_word *words = state->trees;
    const sl_attributes *own =
        sl_attribute_list_find(&state->document->attributes, mention.start, mention.end);
    int32_t head = words ? sl_tree_head(words, mention, -1) : -1;
    if (head < 0)
        head = own && own->head != SL_NOT_KNOWN ? own->head : mention.start;
    return 1 + (words ? words[head].node - words[mention.start].node : head - mention.start);
}

static void append_bracket(sl_bracket_writer *state, sl_mention mention, bool opens, bool closes) {
    sl_text *text = &state->page->text;
    const char *type = state->types[mention.cluster];
    if (!state->universal) {
        sl_text_printf(text, "%s%s%d", state->written++ ? "|" : "", opens ? "(" : "",
                       mention.cluster);
    } else { /* CorefUD wants each cluster's name to be unique in its file. */
        sl_text_printf(text, "%s%se%" PRId64, state->written++ ? "" : "Entity=", opens ? "(" : "",
                       state->page->clusters + mention.cluster + 1);
        if (opens)
            sl_text_printf(text, "-%s-%d", type ? type : "other", head_number(state, mention));
    }
    sl_text_add(text, closes ? ")" : "");
}

static void append_openings(sl_bracket_writer *state, int32_t word) {
    const sl_clusters *opening = &state->order.opening;
    for (; state->opened < opening->mention_count; state->opened++) {
        sl_mention mention = opening->mentions[state->opened];
        if (mention.start != word)
            break;
        append_bracket(state, mention, true, mention.end == word);
    }
}

/* A one-word mention goes inside the others: "(1|(2)" and "(2)|1)". Closings come before the
 * openings of longer mentions, since "(e1" and then "e2)" would read as one bracket. */
void sl_append_brackets(sl_bracket_writer *state, int32_t word) {
    const sl_clusters *opening = &state->order.opening, *closing = &state->order.closing;
    state->written = 0;
    if (state->opened < opening->mention_count && opening->mentions[state->opened].end == word)
        append_openings(state, word);
    for (; state->closed < closing->mention_count; state->closed++) {
        sl_mention mention = closing->mentions[state->closed];
        if (mention.end != word)
            break;
        if (mention.start != word)
            append_bracket(state, mention, false, true);
    }
    append_openings(state, word);
}

bool sl_has_brackets(const sl_bracket_writer *state, int32_t word) {
    const sl_clusters *opening = &state->order.opening, *closing = &state->order.closing;
    return (state->opened < opening->mention_count &&
            opening->mentions[state->opened].start == word) ||
           (state->closed < closing->mention_count && closing->mentions[state->closed].end == word);
}

/* Brackets pair up by cluster, innermost first, so two mentions of one cluster cannot cross. For
 * the reference scorer, one cannot even start on the word where the other ends. */
static sl_status warn_of_crossings(const sl_bracket_writer *state, sl_error *error) {
    const sl_clusters *opening = &state->order.opening;
    const sl_mention *mentions = opening->mentions;
    int64_t *innermost = sl_allocate(opening->count + opening->mention_count, sizeof *innermost);
    if (!innermost)
        return sl_out_of_memory(error);
    int64_t *outer = innermost + opening->count; /* both hold positions plus one */
    for (int64_t i = 0; i < opening->mention_count; i++) {
        int64_t around = innermost[mentions[i].cluster];
        while (around && mentions[around - 1].end < mentions[i].start + state->universal)
            around = outer[around - 1];
        if (around && mentions[around - 1].end < mentions[i].end) {
            sl_warn(state->page->log,
                    "%s: mentions [%d, %d] and [%d, %d] of one cluster overlap, which brackets "
                    "cannot show, so they will read back with other ends; jsonl keeps them",
                    state->document->place, mentions[around - 1].start, mentions[around - 1].end,
                    mentions[i].start, mentions[i].end);
            break;
        }
        outer[i] = around;
        innermost[mentions[i].cluster] = i + 1;
    }
    free(innermost);
    return SL_OK;
}

/* An entity has one type: the first of its mentions' that a bracket can hold. */
static void find_types(sl_bracket_writer *state) {
    const sl_document *document = state->document;
    for (int64_t i = 0; i < document->clusters.mention_count; i++) {
        sl_mention mention = document->clusters.mentions[i];
        const sl_attributes *own =
            sl_attribute_list_find(&document->attributes, mention.start, mention.end);
        if (!state->types[mention.cluster] && own && own->type[0] &&
            !strpbrk(own->type, "-()[]|= \t\r\n\f\v"))
            state->types[mention.cluster] = own->type;
    }
}

sl_status sl_bracket_writer_open(sl_bracket_writer *state, sl_page *page,
                                 const sl_document *document, bool universal, sl_error *error) {
    *state = (sl_bracket_writer){.page = page, .document = document, .universal = universal};
    bool has_trees = universal && document->treebank;
    state->types = sl_allocate(document->clusters.count, sizeof *state->types);
    state->trees = has_trees ? sl_treebank_trees(document->treebank, document->word_count) : NULL;
    if (!state->types || (has_trees && !state->trees))
        return sl_out_of_memory(error);
    find_types(state);
    SL_TRY(sl_order_mentions(&state->order, &document->clusters, error));
    return warn_of_crossings(state, error);
}

void sl_bracket_writer_close(sl_bracket_writer *state) {
    sl_mention_order_free(&state->order);
    free(state->types);
    free(state->trees);
}
