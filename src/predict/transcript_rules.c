#include "predict/transcript_rules.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/entities/words.h"
#include "data/string_table.h"

enum { MOST_NAME_WORDS = 8, MOST_NAME_BYTES = 120, MOST_LABEL_WORDS = 32 };

/* A name in lower case and without spaces, however it was cut into words. */
typedef struct {
    char bytes[MOST_NAME_BYTES];
    int64_t length;
} spelling;

static bool spell(spelling *name, sl_slice more) {
    for (int64_t i = 0; i < more.length; i++) {
        char c = more.bytes[i];
        if (name->length == MOST_NAME_BYTES)
            return false;
        if (!sl_is_blank(c))
            name->bytes[name->length++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    return true;
}

static sl_slice slice_of(const spelling *name) {
    return (sl_slice){name->bytes, name->length};
}

/* The last word of the name if it starts here, or -1. */
static int32_t name_end(const sl_document *document, int32_t start, int32_t end, sl_slice name) {
    spelling own = {.length = 0};
    for (int32_t word = start; word < end && spell(&own, sl_word_slice(document, word)); word++)
        if (own.length >= name.length)
            return sl_slices_equal(slice_of(&own), name) ? word : -1;
    return -1;
}

static bool could_be_time(const sl_document *document, int32_t word) {
    return !sl_has_letter_or_digit(document, word) || sl_is_digit(sl_word(document, word)[0]) ||
           sl_word_is(document, word, " am pm a.m. p.m. t z ");
}

/* The colon that ends a label, past a time or a note in brackets; or -1. */
static int32_t colon_after(const sl_document *document, int32_t word, int32_t end) {
    for (bool in_brackets = false; ++word < end;) {
        if (sl_word_is(document, word, " ( [ ) ] "))
            in_brackets = sl_word_is(document, word, " ( [ ");
        else if (!in_brackets && sl_word_is(document, word, " : "))
            return word;
        else if (!in_brackets && !could_be_time(document, word))
            break;
    }
    return -1;
}

typedef struct {
    const sl_document *document;
    sl_speaker_claim *claims;
    sl_string_table names;
    int32_t *speakers; /* of each name */
    int64_t capacity;
} transcript;

static void claim(transcript *t, int32_t start, int32_t end, int32_t speaker, bool is_certain) {
    t->claims[start].speaker = speaker;
    t->claims[start].end = end;
    t->claims[start].is_certain = is_certain;
}

static sl_status claim_label(transcript *t, int32_t first, int32_t end, sl_error *error) {
    const sl_document *document = t->document;
    const char *speaker = first < end ? sl_speaker_name(document, first) : NULL;
    spelling name = {.length = 0};
    if (!speaker || !spell(&name, sl_slice_of(speaker)))
        return SL_OK;
    int32_t start = first, last = -1, number;
    while (start < end && (last = name_end(document, start, end, slice_of(&name))) < 0 &&
           could_be_time(document, start))
        start++;
    int32_t colon = last < 0 ? -1 : colon_after(document, last, end);
    if (colon < 0)
        return SL_OK;
    for (int32_t word = first; word <= colon; word++)
        t->claims[word] = (sl_speaker_claim){-1, .is_in_label = true};
    claim(t, start, last, document->speakers[first], true);
    SL_TRY(sl_string_table_number(&t->names, slice_of(&name), &number, error));
    SL_TRY(SL_RESERVE(t->speakers, t->capacity, number + 1, error));
    t->speakers[number] = document->speakers[first];
    return SL_OK;
}

static bool continues_name(const sl_document *document, int32_t word) {
    return word < document->word_count && sl_is_capitalized(document, word) &&
           !sl_word_is(document, word, " i ") &&
           document->sentence_starts[sl_sentence_from(document, word)] != word;
}

/* A name that opens a sentence may be a plain word, as "Will" is. One beside another capital may
 * be part of someone else's. */
static void claim_name(transcript *t, int32_t start) {
    const sl_document *document = t->document;
    int32_t last = (int32_t)sl_min(start + MOST_NAME_WORDS, document->word_count);
    bool opens = !continues_name(document, start) || t->claims[start - 1].is_in_label;
    if (!opens && continues_name(document, start - 1) && !t->claims[start - 2].is_in_label)
        return;
    spelling name = {.length = 0};
    for (int32_t end = start; end < last && spell(&name, sl_word_slice(document, end)); end++) {
        int32_t number = sl_string_table_find(&t->names, slice_of(&name));
        if (number >= 0 && name.length > 1 && !continues_name(document, end + 1))
            claim(t, start, end + sl_word_is(document, end + 1, " 's "), t->speakers[number],
                  !opens || sl_word_is(document, end + 1, " , "));
    }
}

/* "you know" and "you all" are left to the model. */
static void claim_you(transcript *t, int32_t word) {
    const sl_document *document = t->document;
    int32_t speaker = document->speakers[word];
    if (t->names.count != 2 || t->claims[word].is_quoted ||
        (speaker != t->speakers[0] && speaker != t->speakers[1]) ||
        sl_word_is(document, word + 1, " all both guys people two ") ||
        (sl_word_is(document, word + 1, " know ") && !sl_has_letter_or_digit(document, word + 2)))
        return;
    claim(t, word, word, t->speakers[speaker == t->speakers[0]], true);
}

sl_status sl_claim_transcript(sl_speaker_claim *claims, const sl_document *document,
                              bool *is_transcript, sl_error *error) {
    transcript t = {.document = document, .claims = claims};
    sl_status status = SL_OK;
    for (const int32_t *start = document->sentence_starts;
         start < document->sentence_starts + document->sentence_count; start++)
        SL_CHECK(claim_label(&t, start[0], (int32_t)sl_min(start[1], start[0] + MOST_LABEL_WORDS),
                             error));
    *is_transcript = t.names.count > 0;
    for (int32_t word = 0; t.speakers && word < document->word_count; word++) {
        if (claims[word].is_in_label || claims[word].speaker >= 0)
            continue;
        if (sl_word_is(document, word, " you your yours yourself "))
            claim_you(&t, word);
        else if (sl_is_capitalized(document, word))
            claim_name(&t, word);
    }
done:
    sl_string_table_free(&t.names);
    free(t.speakers);
    return status;
}
