#include "tokenizer/normalizers/bert.h"

#include "tokenizer/characters/bert.h"
#include "tokenizer/characters/utf8.h"

/* Marks are ordered only this many at a time, which keeps the time linear. WordPiece makes one
 * unknown piece of a longer run, whatever its order. */
enum { MOST_MARKS = 100 };

typedef struct {
    const sl_bert_normalization *options;
    sl_text *text;
    int32_t *marks; /* [MOST_MARKS], those that wait for their place in the text */
    int mark_count;
} writer;

static void append_marks(writer *w) {
    for (int i = 0; i < w->mark_count; i++)
        sl_utf8_append(w->text, w->marks[i]);
    w->mark_count = 0;
}

/* In front of any marks of a higher combining class, as NFD would. */
static void insert_mark(writer *w, int32_t code, int combining_class) {
    if (w->mark_count == MOST_MARKS)
        append_marks(w);
    int at = w->mark_count++;
    for (; at > 0 && sl_bert_combining_class(w->marks[at - 1]) > combining_class; at--)
        w->marks[at] = w->marks[at - 1];
    w->marks[at] = code;
}

static void append_character(const writer *w, int32_t code) {
    if (w->options->lowercase && code == 0x130) /* İ alone has a lowercase of two characters */
        sl_text_add(w->text, "i\u0307");
    else
        sl_utf8_append(w->text, w->options->lowercase ? utf8proc_tolower(code) : code);
}

static void add_character(writer *w, int32_t code, sl_bert_kind kind) {
    int combining_class = w->options->strip_accents ? sl_bert_combining_class(code) : 0;
    if (combining_class == 0)
        append_marks(w);
    if (kind == SL_BERT_ACCENT && w->options->strip_accents)
        return;
    if (combining_class > 0) {
        insert_mark(w, code, combining_class);
    } else if (kind == SL_BERT_IDEOGRAPH && w->options->split_ideographs) {
        sl_text_add(w->text, " ");
        sl_utf8_append(w->text, code);
        sl_text_add(w->text, " ");
    } else {
        append_character(w, kind == SL_BERT_SPACE ? ' ' : code);
    }
}

static void add_decomposed(writer *w, int32_t code) {
    int32_t parts[SL_LONGEST_DECOMPOSITION];
    int count = sl_bert_decompose(code, parts);
    for (int i = 0; i < count; i++)
        add_character(w, parts[i], sl_bert_kind_of(parts[i]));
}

static void normalize(const void *state, const char *word, int64_t length, sl_text *normalized) {
    int32_t marks[MOST_MARKS];
    writer w = {.options = state, .text = normalized, .marks = marks};
    for (int64_t at = 0; at < length;) {
        int32_t code;
        at += sl_utf8_decode(word + at, length - at, &code);
        sl_bert_kind kind = code < 0 ? SL_BERT_IGNORED : sl_bert_kind_of(code);
        if (kind == SL_BERT_IGNORED)
            continue;
        if (w.options->strip_accents && code >= 0x80)
            add_decomposed(&w, code);
        else
            add_character(&w, code, kind);
    }
    append_marks(&w);
}

sl_normalizer sl_bert_normalizer(const sl_bert_normalization *options) {
    return (sl_normalizer){normalize, options};
}
