/* utf8proc's and ICU's own NFC follow a later Unicode, and sort a run of marks in quadratic time.
 */
#include "tokenizer/normalizers/nfc.h"

#include <unicode/unorm2.h>

#include "tokenizer/characters/bert.h"
#include "tokenizer/characters/utf8.h"

enum { NO_CLASS = 256 }; /* above every combining class */

typedef struct {
    const UNormalizer2 *pairs;
    sl_text *text;
    int32_t starter; /* the last character of class 0, not yet in the text; or -1 */
    sl_text marks;   /* those after it that did not compose with it */
    int last_class;  /* of the last of those */
} composer;

static void decompose(sl_text *text, const char *word, int64_t length) {
    for (int64_t at = 0; at < length;) {
        int32_t code, parts[SL_LONGEST_DECOMPOSITION];
        at += sl_utf8_decode(word + at, length - at, &code);
        int count = sl_bert_decompose(code < 0 ? 0xfffd : code, parts);
        for (int i = 0; i < count; i++)
            sl_utf8_append(text, parts[i]);
    }
}

/* Or -1. A composite that came after Unicode 9 has no decomposition here, and is not made. */
static int32_t composite_of(const composer *c, int32_t code) {
    int32_t parts[SL_LONGEST_DECOMPOSITION];
    int32_t composite = c->starter < 0 ? -1 : unorm2_composePair(c->pairs, c->starter, code);
    return composite >= 0 && sl_bert_decompose(composite, parts) > 1 ? composite : -1;
}

static void flush(composer *c) {
    if (c->starter >= 0)
        sl_utf8_append(c->text, c->starter);
    if (c->marks.length > 0)
        sl_text_append(c->text, c->marks.data, c->marks.length);
    c->text->failed |= c->marks.failed;
    sl_text_clear(&c->marks);
}

static void add_character(composer *c, int32_t code, int combining_class) {
    bool is_blocked = c->marks.length > 0 && c->last_class >= combining_class;
    int32_t composite = is_blocked ? -1 : composite_of(c, code);
    if (composite >= 0) {
        c->starter = composite;
    } else if (combining_class == 0) {
        flush(c);
        c->starter = code;
    } else {
        sl_utf8_append(&c->marks, code);
        c->last_class = combining_class;
    }
}

/* Adds the run of marks at `start` in order of class, and returns its end. It takes a pass for each
 * class in the run, and Unicode has fewer than 60. */
static int64_t add_marks(composer *c, const sl_text *decomposed, int64_t start) {
    int64_t at = start;
    for (int wanted = 0, next; wanted != NO_CLASS; wanted = next) {
        next = NO_CLASS;
        for (at = start; at < decomposed->length;) {
            int32_t code;
            int64_t size = sl_utf8_decode(decomposed->data + at, decomposed->length - at, &code);
            int combining_class = sl_bert_combining_class(code);
            if (combining_class == 0)
                break;
            if (combining_class == wanted)
                add_character(c, code, combining_class);
            else if (combining_class > wanted && combining_class < next)
                next = combining_class;
            at += size;
        }
    }
    return at;
}

void sl_append_nfc(sl_text *text, const char *word, int64_t length) {
    UErrorCode status = U_ZERO_ERROR;
    composer c = {.pairs = unorm2_getNFCInstance(&status), .text = text, .starter = -1};
    sl_text decomposed = {0};
    decompose(&decomposed, word, length);
    text->failed |= decomposed.failed || U_FAILURE(status); /* ICU has NFC's data built in */
    for (int64_t at = 0; !text->failed && at < decomposed.length;) {
        int32_t code;
        int64_t size = sl_utf8_decode(decomposed.data + at, decomposed.length - at, &code);
        if (sl_bert_combining_class(code) > 0) {
            at = add_marks(&c, &decomposed, at);
        } else {
            add_character(&c, code, 0);
            at += size;
        }
    }
    flush(&c);
    sl_text_free(&c.marks);
    sl_text_free(&decomposed);
}
