#include "predict/linking/quotations.h"

#include <stdlib.h>

#include "base/array.h"

enum { MOST_QUOTED_WORDS = 1000, MOST_SUBJECT_WORDS = 8, MOST_TAG_WORDS = 30 };

static const char speech_verbs[] =
    " said says asked asks replied replies answered answers cried exclaimed added adds continued "
    "whispered shouted muttered murmured remarked observed returned repeated thought inquired "
    "enquired declared explained insisted began resumed rejoined protested demanded told wrote "
    "admitted recalled ";

typedef struct {
    int32_t open, close; /* its marks */
} quotation;

static bool is_mark(const sl_document *document, int32_t word, const char *mark) {
    return strcmp(sl_word(document, word), mark) == 0;
}

/* A straight mark opens if it touches the next word. Without the raw text, it does if that word has
 * letters and nothing is open. */
static const char *closer_of(const sl_document *document, int32_t word) {
    static const char *const pairs[][2] = {
        {"\u201c", "\u201d"}, {"\u2018", "\u2019"}, {"``", "''"}, {"\"", "\""}, {"'", "'"}};
    for (int i = 0; i < SL_COUNT(pairs); i++) {
        if (!is_mark(document, word, pairs[i][0]))
            continue;
        bool opens =
            strcmp(pairs[i][0], pairs[i][1]) != 0 ||
            (document->text ? sl_touches_next(document, word) &&
                                  !(word && sl_touches_next(document, word - 1) &&
                                    !sl_word_is(document, word - 1, " -- \u2014 ( "))
                            : pairs[i][0][0] == '"' && sl_has_letter_or_digit(document, word + 1));
        return opens ? pairs[i][1] : NULL;
    }
    return NULL;
}

/* A single mark may be an apostrophe, as in "boys'" or "goin'". */
static bool closes(const sl_document *document, int32_t word, const char *closer) {
    bool may_be_apostrophe =
        sl_word_is(document, word, " ' ") && sl_has_letter_or_digit(document, word + 1) &&
        (sl_word_ends_with(document, word - 1, "s") || sl_word_ends_with(document, word - 1, "in"));
    return is_mark(document, word, closer) && !may_be_apostrophe &&
           !(document->text && closer_of(document, word));
}

typedef struct {
    const sl_linked_spans *spans;
    sl_quotations *found;
    int breaks;       /* line ends between paragraphs: 2 if the text has an empty line, else 1 */
    quotation before; /* the latest turn's last */
} finding;

static int line_ends_before(const sl_document *document, int32_t word) {
    int count = document->word_flags && document->word_flags[word] & SL_STARTS_BLOCK ? 2 : 0;
    for (int32_t at = sl_word_end(document, word - 1); at < sl_word_start(document, word); at++)
        count += document->text[at] == '\n';
    return count;
}

/* Between the words `first` and `last`. */
static int paragraph_ends(const finding *f, int32_t first, int32_t last) {
    int count = 0;
    for (int32_t word = first + 1; f->spans->document->text && word <= last; word++)
        count += line_ends_before(f->spans->document, word) >= f->breaks;
    return count;
}

/* The next from `word` on. A speech of several paragraphs opens again in each, and one that does
 * not was never closed. `close` is -1 if there is none. */
static quotation next_quotation(const finding *f, int32_t word) {
    const sl_document *document = f->spans->document;
    const char *closer = NULL;
    for (int32_t open = -1, latest = -1; word < document->word_count; word++) {
        const char *own = closer_of(document, word);
        bool starts_paragraph = closer && paragraph_ends(f, word - 1, word);
        if (word - latest > MOST_QUOTED_WORDS || (starts_paragraph && own != closer))
            closer = NULL;
        if (closer && closes(document, word, closer))
            return (quotation){open, word};
        if (!own || (closer && own != closer))
            continue;
        bool goes_on = closer && (document->text ? starts_paragraph
                                                 : sl_word_is(document, word - 1, " . ! ? "));
        open = goes_on ? open : word;
        latest = word;
        closer = own;
    }
    return (quotation){-1, -1};
}

static int32_t first_span_from(const sl_linked_spans *spans, int32_t word) {
    int32_t low = 0;
    for (int32_t high = spans->count; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (spans->mentions[middle].start < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool could_speak(const sl_linked_spans *spans, int32_t span) {
    const sl_document *document = spans->document;
    sl_mention mention = spans->mentions[span];
    const sl_attributes *attributes = sl_attributes_of(spans, span);
    if (attributes && !sl_is_one_person(attributes))
        return false;
    return mention.end - mention.start < MOST_SUBJECT_WORDS &&
           !sl_word_is(document, mention.end,
                       " his her him my me your you their they them we us our it who 's ") &&
           !sl_word_is(document, mention.start - 1, sl_prepositions) &&
           !(sl_is_capitalized(document, mention.start - 1) &&
             sl_is_capitalized(document, mention.start) &&
             sl_is_in_mid_sentence(document, mention.start - 1)) &&
           !sl_word_is(document, mention.end + 1, " 's ") &&
           !(sl_is_capitalized(document, mention.end + 1) &&
             sl_is_in_mid_sentence(document, mention.end + 1));
}

/* The likeliest mention among the spans that start from `first` to `last`, and that end at `end`
 * unless that is -1. */
static int32_t subject_at(const sl_linked_spans *spans, int32_t first, int32_t last, int32_t end) {
    int32_t best = -1;
    for (int32_t span = first_span_from(spans, first);
         span < spans->count && spans->mentions[span].start <= last; span++)
        if ((end < 0 || spans->mentions[span].end == end) && could_speak(spans, span) &&
            (best < 0 || spans->evidence[span].mention_score > spans->evidence[best].mention_score))
            best = span;
    return best;
}

/* As in `," said Nora` or `," Nora said`. */
static int32_t speaker_after(const sl_linked_spans *spans, quotation quoted) {
    const sl_document *document = spans->document;
    int32_t word = quoted.close + 1;
    if (!sl_word_is(document, quoted.close - 1, " , ! ? -- \u2014 ; ") &&
        !sl_word_is(document, word, " , "))
        return -1;
    word += sl_word_is(document, word, " , ");
    if (sl_word_is(document, word, speech_verbs))
        return sl_word_is(document, word, " told ") || sl_is_capitalized(document, word)
                   ? -1
                   : subject_at(spans, word + 1, word + 1, -1);
    /* After "?" a new sentence may start: `"Why?" Tom said nothing.` */
    bool may_be_new = sl_word_is(document, quoted.close - 1, " ! ? -- \u2014 ") &&
                      sl_is_capitalized(document, word);
    for (int32_t verb = word + 1; verb <= word + MOST_SUBJECT_WORDS; verb++)
        if (sl_word_is(document, verb, speech_verbs))
            return may_be_new && sl_has_letter_or_digit(document, verb + 1) &&
                           !sl_word_ends_with(document, verb + 1, "ly")
                       ? -1
                       : subject_at(spans, word, word, verb - 1);
    return -1;
}

/* As in `Nora said, "`. */
static int32_t speaker_before(const sl_linked_spans *spans, quotation quoted) {
    const sl_document *document = spans->document;
    int32_t verb = quoted.open - 2;
    if (!sl_word_is(document, quoted.open - 1, " , : ") ||
        !sl_word_is(document, verb, speech_verbs))
        return -1;
    return subject_at(spans, verb - MOST_SUBJECT_WORDS, verb - 1, verb - 1);
}

/* Whether it belongs to the latest turn: only a tag parts them, or in one paragraph a sentence. */
static bool goes_on(const finding *f, quotation quoted, int32_t tag) {
    const sl_document *document = f->spans->document;
    int32_t close = f->before.close, gap = quoted.open - close;
    bool is_tagged = f->found->turns[f->found->count - 1].tag >= 0;
    if (gap == 1 || gap > MOST_TAG_WORDS || (tag >= 0 && is_tagged) ||
        paragraph_ends(f, close, quoted.open) ||
        sl_has_word(document, close, quoted.open - 2, " . ! ? "))
        return false;
    if (sl_word_is(document, quoted.open - 1, " , ; : "))
        return !sl_word_is(document, close - 1, " . ");
    return document->text && tag < 0;
}

static bool is_reply(const finding *f, quotation quoted) {
    int32_t gap = quoted.open - f->before.close;
    return gap == 1 ||
           (gap <= MOST_TAG_WORDS && paragraph_ends(f, f->before.close, quoted.open) == 1);
}

/* What is quoted within a quotation is another's. Returns the span after its last. */
static int32_t mark_spoken(const finding *f, quotation quoted, int32_t span) {
    const sl_document *document = f->spans->document;
    const char *outer = closer_of(document, quoted.open), *inner = NULL;
    for (int32_t word = quoted.open; word < quoted.close; word++) {
        const char *own = closer_of(document, word);
        if (own == outer || (inner && closes(document, word, inner)))
            inner = NULL;
        else if (!inner)
            inner = own;
        for (; span < f->spans->count && f->spans->mentions[span].start == word; span++) {
            f->found->is_quoted[span] = true;
            f->found->is_spoken[span] = !inner;
        }
    }
    return span;
}

static sl_status add_quotation(finding *f, quotation quoted, sl_error *error) {
    sl_quotations *found = f->found;
    int32_t first = first_span_from(f->spans, quoted.open), tag = speaker_after(f->spans, quoted);
    if (!found->count || !goes_on(f, quoted, tag)) {
        SL_TRY(SL_RESERVE(found->turns, found->capacity, found->count + 1, error));
        found->turns[found->count] = (sl_turn){.first = first,
                                               .tag = speaker_before(f->spans, quoted),
                                               .is_reply = found->count && is_reply(f, quoted)};
        found->count++;
    }
    sl_turn *turn = &found->turns[found->count - 1];
    turn->end = mark_spoken(f, quoted, first);
    turn->tag = tag >= 0 ? tag : turn->tag;
    f->before = quoted;
    return SL_OK;
}

/* A title or a term in quotation marks has no stop of its own. */
static bool is_speech(const sl_document *document, quotation quoted) {
    return !sl_has_letter_or_digit(document, quoted.close - 1) ||
           !sl_has_letter_or_digit(document, quoted.open - 1);
}

sl_status sl_find_quotations(sl_quotations *found, const sl_linked_spans *spans, sl_error *error) {
    const sl_document *document = spans->document;
    *found = (sl_quotations){.is_quoted = sl_allocate(spans->count, sizeof(bool)),
                             .is_spoken = sl_allocate(spans->count, sizeof(bool))};
    if (!found->is_quoted || !found->is_spoken)
        return sl_out_of_memory(error);
    finding f = {spans, found, .breaks = 1};
    for (int32_t word = 1; document->text && word < document->word_count && f.breaks == 1; word++)
        f.breaks += line_ends_before(document, word) > 1;
    for (quotation quoted = next_quotation(&f, 0); quoted.close >= 0;
         quoted = next_quotation(&f, quoted.close + 1))
        if (is_speech(document, quoted))
            SL_TRY(add_quotation(&f, quoted, error));
    return SL_OK;
}

void sl_quotations_free(sl_quotations *found) {
    free(found->turns);
    free(found->is_quoted);
    free(found->is_spoken);
    *found = (sl_quotations){0};
}
