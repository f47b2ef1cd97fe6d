#include "data/entities/rewrite.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/array.h"
#include "data/entities/names.h"
#include "data/string_table.h"

enum { MOST_NAMES_IN_A_NAME = 4 };

typedef struct {
    int32_t cluster; /* plus one, for a pronoun to replace; else 0 */
    bool starts_phrase, starts_mention, starts_sentence;
} word_role;

typedef struct {
    const sl_document *document;
    sl_entity *entities;
    word_role *roles; /* [word_count + 1] */
    bool *writing;    /* for each cluster: its name is being written */
    bool *common;     /* for each cluster: only its place gave the name a capital */
    const char *apostrophe;
    sl_text replacement;
} rewriter;

/* Words that open a noun phrase, and so have a capital only at the start of a sentence. */
static const char determiners[] =
    " the a an this that these those some any no every each another other all both many most "
    "several few such my your his her its our their one two three four five six seven eight nine "
    "ten ";

/* Words that never continue "her" as a possessive. */
static const char after_object[] =
    " the a an this that these those some any no another all both my your his her its our their i "
    "you he she it we they me him us them myself herself himself itself something anything nothing "
    "everything and or but nor so yet because if unless although though while when whenever where "
    "why how what whether who which as than until till since to of in on at by for from with "
    "without into onto about above across after against along among around before behind below "
    "beside between beyond during like near off out over through toward towards under up upon down "
    "away aside again too now then here there today tonight tomorrow yesterday once twice ever "
    "never always often soon later alone well enough not anyway instead is was are were be been "
    "has had have do does did would could should shall must go come know think feel see get stay "
    "leave sit speak eat understand believe happy sad angry good-bye goodbye ";

static bool is_adverb(const sl_document *document, int32_t word) {
    return sl_ends_with(sl_word(document, word), "ly") &&
           !sl_word_is(document, word, " family belly ally reply lily supply folly butterfly ") &&
           (!sl_has_letter_or_digit(document, word + 1) ||
            sl_word_is(document, word + 1, after_object));
}

static bool is_possessive(const rewriter *state, int32_t word) {
    const sl_document *document = state->document;
    if (!sl_word_is(document, word, " her "))
        return sl_word_is(document, word, " his hers its their theirs ");
    if (state->roles[word].starts_phrase && !sl_word_is(document, word + 1, " and or , "))
        return true;
    word_role next = state->roles[word + 1];
    if (next.starts_sentence || next.starts_mention ||
        !sl_has_letter_or_digit(document, word + 1) ||
        sl_word_is(document, word + 1, after_object) || is_adverb(document, word + 1))
        return false;
    if (sl_word_is(document, word + 1, " home back "))
        return !sl_word_is(document, word - 1,
                           " take takes took bring brings brought send sends sent drive drove walk "
                           "walked call called want wanted pay paid follow followed welcomed ");
    return !sl_word_is(document, word - 1, " give gives gave given giving let lets letting ");
}

static void change_case(sl_text *text, int64_t at, bool upper) {
    int32_t point;
    uint8_t changed[4];
    if (text->failed || at == text->length)
        return;
    int64_t size = utf8proc_iterate((const uint8_t *)text->data + at, text->length - at, &point);
    if (size > 0 && utf8proc_encode_char(upper ? utf8proc_totitle(point) : utf8proc_tolower(point),
                                         changed) == size)
        memcpy(text->data + at, changed, (size_t)size);
}

/* "They're" must become "The twins are". Returns NULL for any other word. */
static const char *full_verb(const sl_document *document, int32_t word) {
    return sl_word_is(document, word, " 're ")   ? "are"
           : sl_word_is(document, word, " 've ") ? "have"
           : sl_word_is(document, word, " 'll ") ? "will"
                                                 : NULL;
}

/* Writes a word, or the name that replaces it, and returns whether it was replaced. A name's own
 * pronouns are replaced too, while `*allowance` lasts. */
static bool append_word(rewriter *state, int32_t word, int *allowance) {
    const sl_document *document = state->document;
    sl_text *text = &state->replacement;
    int32_t cluster = state->roles[word].cluster - 1;
    if (cluster < 0 || state->writing[cluster] || *allowance == 0) {
        sl_text_append(text, sl_word(document, word), sl_word_length(document, word));
        return false;
    }
    --*allowance;
    sl_entity name = state->entities[cluster];
    int64_t start = text->length;
    state->writing[cluster] = true;
    bool first_replaced = false;
    for (int32_t part = name.start; part <= name.end; part++) {
        first_replaced |= append_word(state, part, allowance) && part == name.start;
        if (part < name.end && !sl_touches_next(document, part))
            sl_text_add(text, " ");
    }
    state->writing[cluster] = false;
    if (state->common[cluster] && !first_replaced)
        change_case(text, start, false);
    if (is_possessive(state, word)) {
        bool plural = sl_word_is(document, word, " their theirs ");
        sl_text_add(text, state->apostrophe);
        sl_text_add(text, plural && sl_ends_with(sl_word(document, name.end), "s") ? "" : "s");
    }
    return true;
}

static bool can_change(const sl_document *document, int32_t word) {
    return !document->word_flags || !(document->word_flags[word] & SL_NEVER_REWRITTEN);
}

static void find_roles(rewriter *state) {
    const sl_document *document = state->document;
    for (int32_t i = 0; i <= document->sentence_count; i++)
        state->roles[document->sentence_starts[i]].starts_sentence = true;
    for (int64_t i = 0; i < document->clusters.mention_count; i++) {
        sl_mention mention = document->clusters.mentions[i];
        sl_entity name = state->entities[mention.cluster];
        word_role *role = &state->roles[mention.start];
        role->starts_mention = true;
        role->starts_phrase |= mention.end > mention.start;
        if (mention.start == mention.end && name.replaces_pronouns &&
            (mention.start < name.start || mention.start > name.end) &&
            sl_word_is(document, mention.start,
                       " he him his she her hers it its they them their theirs ") &&
            can_change(document, mention.start) &&
            (!full_verb(document, mention.start + 1) || can_change(document, mention.start + 1)))
            role->cluster = mention.cluster + 1;
    }
    bool curly =
        document->text && strstr(document->text, "\u2019") && !strchr(document->text, '\'');
    state->apostrophe = curly ? "\u2019" : "'";
}

/* A name that opens a sentence loses its capital elsewhere if its first word is a determiner, or
 * is also found in lower case. */
static sl_status find_common_names(rewriter *state, sl_error *error) {
    const sl_document *document = state->document;
    sl_string_table words = {0};
    sl_text lowered = {0};
    sl_status status = SL_OK;
    int32_t number;
    for (int32_t word = 0; word < document->word_count; word++)
        SL_CHECK(sl_string_table_number(&words, sl_word_slice(document, word), &number, error));
    for (int32_t cluster = 0, known = words.count; cluster < document->clusters.count; cluster++) {
        int32_t word = state->entities[cluster].start;
        if (!state->roles[word].starts_sentence && sl_has_letter_or_digit(document, word - 1))
            continue;
        sl_text_clear(&lowered);
        sl_text_append(&lowered, sl_word(document, word), sl_word_length(document, word));
        change_case(&lowered, 0, false);
        SL_CHECK(lowered.failed ? sl_out_of_memory(error) : SL_OK);
        SL_CHECK(sl_string_table_number(&words, (sl_slice){lowered.data, lowered.length}, &number,
                                        error));
        state->common[cluster] =
            sl_word_is(document, word, determiners) ||
            (number < known && !sl_word_is(document, word, " i will may mark bill rose miss ") &&
             (word == state->entities[cluster].end || !sl_is_capitalized(document, word + 1)));
    }
done:
    sl_string_table_free(&words);
    sl_text_free(&lowered);
    return status;
}

/* Markdown takes HTML's references too, and only those work in its blocks of HTML. */
static void escape_markup(sl_text *text, sl_text_form form) {
    bool could_be_reference = strchr(text->data, ';') != NULL;
    const char *marks = form == SL_HTML      ? "&<>"
                        : could_be_reference ? "&<>\\`*_[]|~"
                                             : "<>\\`*_[]|~";
    sl_text escaped = {0};
    for (const char *c = text->data; *c; c++) {
        bool is_inside_word = *c == '_' && c > text->data && isalnum((unsigned char)c[-1]) &&
                              isalnum((unsigned char)c[1]);
        bool starts_block = form == SL_MARKDOWN && c == text->data && strchr("#+-", *c);
        if ((!strchr(marks, *c) && !starts_block) || is_inside_word)
            sl_text_append(&escaped, c, 1);
        else if (strchr("&<>", *c))
            sl_text_add(&escaped, *c == '&' ? "&amp;" : *c == '<' ? "&lt;" : "&gt;");
        else
            sl_text_printf(&escaped, "&#%d;", *c);
    }
    sl_text_free(text);
    *text = escaped;
}

static sl_status give_edit(rewriter *state, sl_edit edit, sl_edit_consumer *consume, void *context,
                           sl_error *error) {
    if (sl_is_markup(state->document->text_form) && !state->replacement.failed)
        escape_markup(&state->replacement, state->document->text_form);
    if (state->replacement.failed)
        return sl_out_of_memory(error);
    edit.replacement = (sl_slice){state->replacement.data, state->replacement.length};
    consume(context, edit);
    return SL_OK;
}

static sl_status replace_pronoun(rewriter *state, int32_t word, sl_edit_consumer *consume,
                                 void *context, sl_error *error) {
    const sl_document *document = state->document;
    sl_edit edit = {.word = word, .cluster = state->roles[word].cluster - 1};
    sl_text_clear(&state->replacement);
    append_word(state, word, &(int){MOST_NAMES_IN_A_NAME});
    if (sl_is_capitalized(document, word))
        change_case(&state->replacement, 0, true);
    SL_TRY(give_edit(state, edit, consume, context, error));
    const char *verb = full_verb(document, ++edit.word);
    if (!verb)
        return SL_OK;
    sl_text_clear(&state->replacement);
    sl_text_printf(&state->replacement, "%s%s", sl_touches_next(document, word) ? " " : "", verb);
    return give_edit(state, edit, consume, context, error);
}

sl_status sl_rewrite(const sl_document *document, sl_edit_consumer *consume, void *context,
                     sl_error *error) {
    rewriter state = {.document = document,
                      .roles = sl_allocate(document->word_count + 1, sizeof(word_role)),
                      .writing = sl_allocate(document->clusters.count, sizeof(bool)),
                      .common = sl_allocate(document->clusters.count, sizeof(bool))};
    sl_status status;
    SL_CHECK(state.roles && state.writing && state.common ? SL_OK : sl_out_of_memory(error));
    SL_CHECK(sl_name_entities(document, &state.entities, error));
    find_roles(&state);
    SL_CHECK(find_common_names(&state, error));
    for (int32_t word = 0; word < document->word_count; word++)
        if (state.roles[word].cluster)
            SL_CHECK(replace_pronoun(&state, word, consume, context, error));
done:
    free(state.entities);
    free(state.roles);
    free(state.writing);
    free(state.common);
    sl_text_free(&state.replacement);
    return status;
}
