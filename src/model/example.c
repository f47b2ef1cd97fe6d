#include "model/example.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The part of a document that an example is made from, with words counted from the part's start. */
typedef struct {
    const sl_document *document;
    int32_t first, last;
    sl_pieces pieces;
    int32_t *first_piece;  /* [words + 1] */
    int32_t *sentence_end; /* [words]: one past the last word of the word's sentence */
} part;

static sl_status too_long(sl_error *error) {
    return sl_fail(error, "over 2 billion pieces or candidate spans; split the document");
}

static sl_status split_words(part *p, const sl_tokenizer *tokenizer, sl_error *error) {
    for (int32_t word = p->first; word < p->last; word++) {
        const char *text = sl_word(p->document, word);
        int64_t length = sl_word_length(p->document, word);
        /* OntoNotes' transcripts write a sentence's end so. */
        int escaped = length == 2 && text[0] == '/' && (text[1] == '.' || text[1] == '?');
        SL_TRY(sl_tokenizer_encode(tokenizer, text + escaped, length - escaped, &p->pieces, error));
        if (p->pieces.count > INT32_MAX / 3)
            return too_long(error);
        p->first_piece[word - p->first + 1] = (int32_t)p->pieces.count;
    }
    return SL_OK;
}

static void find_sentence_ends(part *p) {
    const int32_t *start = p->document->sentence_starts + sl_sentence_from(p->document, p->first);
    for (int32_t word = p->first; word < p->last; word++) {
        while (*start <= word)
            start++;
        p->sentence_end[word - p->first] = (int32_t)sl_min(*start, p->last) - p->first;
    }
}

/* Where the segment that starts at `piece`, inside `word`, ends. */
static int64_t segment_end(const part *p, const sl_config *config, int64_t piece, int32_t word) {
    int64_t limit = sl_min(piece + config->encoder.segment_length - 2, p->pieces.count),
            end = limit;
    while (config->encoder.sentence_breaks && word < p->last - p->first) {
        word = p->sentence_end[word];
        if (p->first_piece[word] > limit)
            break;
        if (p->first_piece[word] > piece)
            end = p->first_piece[word];
    }
    return end;
}

static void put_piece(sl_example *example, int32_t id, int64_t segment_start, int32_t word,
                      float share) {
    int64_t at = example->piece_count++;
    if (!example->pieces)
        return;
    example->pieces[at][SL_PIECE_ID] = id;
    example->pieces[at][SL_PIECE_POSITION] = (int32_t)(at - segment_start);
    example->pieces[at][SL_PIECE_WORD] = word;
    example->shares[at] = share;
}

/* Only counts the pieces and segments while the example has no room for them. */
static void cut_segments(sl_example *example, const part *p, const sl_tokenizer *tokenizer,
                         const sl_config *config) {
    example->piece_count = example->segment_count = 0;
    int32_t word = 0;
    for (int64_t piece = 0; piece < p->pieces.count;) {
        int64_t start = example->piece_count;
        put_piece(example, sl_tokenizer_first_id(tokenizer), start, -1, 0);
        for (int64_t end = segment_end(p, config, piece, word); piece < end; piece++) {
            while (p->first_piece[word + 1] <= piece)
                word++;
            put_piece(example, p->pieces.ids[piece], start, word,
                      1.0f / (float)(p->first_piece[word + 1] - p->first_piece[word]));
        }
        put_piece(example, sl_tokenizer_last_id(tokenizer), start, -1, 0);
        example->segment_count++;
        if (example->segment_starts)
            example->segment_starts[example->segment_count] = (int32_t)example->piece_count;
    }
}

/* Without `sentence_end` the words are one sentence. */
static sl_status count_candidates(sl_example *example, const int32_t *sentence_end,
                                  const sl_config *config, sl_error *error) {
    if (!(example->first_candidate = sl_allocate(example->words + 1, sizeof(int32_t))))
        return sl_out_of_memory(error);
    for (int64_t word = 0; word < example->words; word++) {
        int64_t end = sentence_end ? sentence_end[word] : example->words;
        example->candidate_count += sl_min(config->model.max_span_width, end - word);
        if (example->candidate_count > INT32_MAX)
            return too_long(error);
        example->first_candidate[word + 1] = (int32_t)example->candidate_count;
    }
    return SL_OK;
}

static sl_status take_given(sl_example *example, const part *p, sl_error *error) {
    int64_t first = sl_given_before(p->document, p->first);
    example->has_given = true;
    example->candidate_count = sl_given_before(p->document, p->last) - first;
    example->given = sl_allocate(example->candidate_count, sizeof *example->given);
    example->first_candidate = sl_allocate(example->words + 1, sizeof(int32_t));
    if (!example->given || !example->first_candidate)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < example->candidate_count; i++) {
        sl_mention mention = p->document->given.mentions[first + i];
        example->given[i].start = mention.start - p->first;
        example->given[i].end = (int32_t)sl_min(mention.end, p->last - 1) - p->first;
        example->first_candidate[example->given[i].start + 1]++;
    }
    for (int64_t word = 0; word < example->words; word++)
        example->first_candidate[word + 1] += example->first_candidate[word];
    return SL_OK;
}

static sl_status take_gold(sl_example *example, const part *p, sl_error *error) {
    sl_status status = SL_OK;
    sl_clusters gold = {0};
    for (int64_t i = 0; i < p->document->clusters.mention_count; i++) {
        sl_mention mention = p->document->clusters.mentions[i];
        if (mention.start < p->first || mention.end >= p->last)
            continue;
        mention.start -= p->first;
        mention.end -= p->first;
        SL_CHECK(sl_clusters_add(&gold, mention, error));
    }
    SL_CHECK(sl_clusters_group(&gold, error));
    SL_CHECK(sl_clusters_merge_shared(&gold, &example->merged_clusters, error));
    /* Number the clusters by their first mentions, whatever order the file listed them in. */
    if (gold.mentions)
        qsort(gold.mentions, (size_t)gold.mention_count, sizeof *gold.mentions, sl_by_span);
    SL_CHECK(sl_clusters_group(&gold, error));
    if (!(example->gold = sl_allocate(gold.mention_count, sizeof *example->gold)))
        SL_CHECK(sl_out_of_memory(error));
    for (; example->gold_count < gold.mention_count; example->gold_count++)
        example->gold[example->gold_count] = gold.mentions[example->gold_count];
    qsort(example->gold, (size_t)example->gold_count, sizeof *example->gold, sl_by_span);
done:
    sl_clusters_free(&gold);
    return status;
}

static sl_status make_room_for_pieces(sl_example *example, sl_error *error) {
    example->pieces = sl_allocate(example->piece_count, sizeof *example->pieces);
    example->shares = sl_allocate(example->piece_count, sizeof *example->shares);
    example->segment_starts = sl_allocate(example->segment_count + 1, sizeof(int32_t));
    return example->pieces && example->shares && example->segment_starts ? SL_OK
                                                                         : sl_out_of_memory(error);
}

static sl_status fill(sl_example *example, part *p, const sl_tokenizer *tokenizer,
                      const sl_config *config, sl_error *error) {
    SL_TRY(split_words(p, tokenizer, error));
    find_sentence_ends(p);
    cut_segments(example, p, tokenizer, config);
    SL_TRY(make_room_for_pieces(example, error));
    cut_segments(example, p, tokenizer, config);
    if (config->model.speakers && p->document->speakers) {
        if (!(example->speakers = sl_allocate(example->words, sizeof(int32_t))))
            return sl_out_of_memory(error);
        memcpy(example->speakers, p->document->speakers + p->first,
               (size_t)example->words * sizeof(int32_t));
    }
    SL_TRY(p->document->has_given ? take_given(example, p, error)
                                  : count_candidates(example, p->sentence_end, config, error));
    return take_gold(example, p, error);
}

/* A longer key would push the cause out of a message. */
enum { MOST_KEY_BYTES = 200 };

static char *name_of(const sl_document *document, int32_t first, int32_t last) {
    sl_text name = {0};
    const char *key = document->key ? document->key : "no name";
    if (document->place)
        sl_text_printf(&name, "%s (", document->place);
    sl_slice shown = sl_slice_at_most(sl_slice_of(key), MOST_KEY_BYTES);
    sl_text_printf(&name, "%.*s%s", (int)shown.length, key, key[shown.length] ? "..." : "");
    if (last - first < document->word_count)
        sl_text_printf(&name, ", words %d to %d", first, last - 1);
    sl_text_add(&name, document->place ? ")" : "");
    if (name.failed)
        sl_text_free(&name);
    return name.data;
}

sl_status sl_example_create(sl_example *example, const sl_document *document, int32_t first,
                            int32_t last, const sl_tokenizer *tokenizer, const sl_config *config,
                            sl_error *error) {
    *example = (sl_example){.name = name_of(document, first, last),
                            .words = last - first,
                            .partly_labelled = document->partly_labelled};
    part p = {.document = document,
              .first = first,
              .last = last,
              .first_piece = sl_allocate(example->words + 1, sizeof(int32_t)),
              .sentence_end = sl_allocate(example->words, sizeof(int32_t))};
    sl_status status = example->name && p.first_piece && p.sentence_end
                           ? fill(example, &p, tokenizer, config, error)
                           : sl_out_of_memory(error);
    sl_pieces_free(&p.pieces);
    free(p.first_piece);
    free(p.sentence_end);
    if (status != SL_OK) {
        sl_error_prefix(error, "%s", example->name ? example->name : "document");
        sl_example_free(example);
    }
    return status;
}

sl_status sl_example_take_labels(sl_example *example, const sl_document *document, int32_t first,
                                 const sl_config *config, sl_error *error) {
    const sl_attribute_list *list = &document->attributes;
    const int32_t last = first + (int32_t)example->words;
    int64_t from = sl_attribute_list_from(list, first, 0),
            to = sl_attribute_list_from(list, last, 0);
    if (!sl_has_attributes(config) || from == to)
        return SL_OK;
    if (!(example->labels = sl_allocate(to - from, sizeof *example->labels)))
        return sl_out_of_memory(error);
    for (const sl_attributes *item = list->items + from; item < list->items + to; item++) {
        int32_t *label = example->labels[example->label_count];
        if (sl_classes_encode(label, item, config, error) != SL_OK) {
            sl_error_prefix(error, "%s", example->name);
            return SL_ERROR;
        }
        label[SL_SPAN_START] = item->start - first;
        label[SL_SPAN_END] = item->end - first;
        label[SL_SPAN_WIDTH] = item->end - item->start;
        example->label_count +=
            item->end < last && label[SL_SPAN_WIDTH] < config->model.max_span_width;
    }
    return SL_OK;
}

static sl_status make_room_for_all(sl_example *joined, const sl_example *examples, int64_t count,
                                   sl_error *error) {
    sl_example total = {.has_given = examples->has_given};
    bool has_speakers = false;
    for (const sl_example *e = examples; e < examples + count; e++) {
        total.words += e->words;
        total.piece_count += e->piece_count;
        total.segment_count += e->segment_count;
        total.gold_count += e->gold_count;
        has_speakers |= e->speakers != NULL;
    }
    *joined = total;
    joined->first_candidate = sl_allocate(total.words + 1, sizeof(int32_t));
    joined->speakers = has_speakers ? sl_allocate(total.words, sizeof(int32_t)) : NULL;
    joined->gold = sl_allocate(total.gold_count, sizeof *joined->gold);
    if (!joined->first_candidate || (has_speakers && !joined->speakers) || !joined->gold)
        return sl_out_of_memory(error);
    return make_room_for_pieces(joined, error);
}

static void append(sl_example *joined, const sl_example *e) {
    const int32_t first = (int32_t)joined->words;
    for (int64_t s = 0; s < e->segment_count; s++) {
        int64_t start = joined->piece_count;
        for (int64_t at = e->segment_starts[s]; at < e->segment_starts[s + 1]; at++) {
            int32_t word = e->pieces[at][SL_PIECE_WORD];
            put_piece(joined, e->pieces[at][SL_PIECE_ID], start, word < 0 ? word : first + word,
                      e->shares[at]);
        }
        joined->segment_starts[++joined->segment_count] = (int32_t)joined->piece_count;
    }
    for (int64_t word = 0; word < e->words; word++) {
        joined->first_candidate[first + word + 1] =
            (int32_t)joined->candidate_count + e->first_candidate[word + 1];
        if (joined->speakers)
            joined->speakers[first + word] = sl_speaker_of(e, word);
    }
    for (int64_t i = 0; i < e->gold_count; i++) {
        sl_mention *mention = &joined->gold[joined->gold_count++];
        *mention = e->gold[i];
        mention->start += first;
        mention->end += first;
    }
    joined->words += e->words;
    joined->candidate_count += e->candidate_count;
}

sl_status sl_example_join(sl_example *joined, const sl_example *examples, int64_t count,
                          sl_error *error) {
    SL_TRY(make_room_for_all(joined, examples, count, error));
    joined->words = joined->piece_count = joined->segment_count = joined->gold_count = 0;
    for (int64_t i = 0; i < count; i++)
        append(joined, &examples[i]);
    return SL_OK;
}

sl_status sl_example_synthetic(sl_example *example, int64_t words, double pieces_a_word,
                               const sl_config *config, sl_error *error) {
    *example = (sl_example){.words = words, .label_count = sl_has_attributes(config) ? words : 0};
    if ((double)words * fmax(pieces_a_word, 1) > INT32_MAX / 3.0)
        return too_long(error);
    int64_t pieces = (int64_t)ceil((double)words * pieces_a_word);
    int64_t length = config->encoder.segment_length;
    example->segment_count = sl_divide_up(pieces, length - 2);
    example->piece_count = pieces + 2 * example->segment_count;
    example->segment_starts = sl_allocate(example->segment_count + 1, sizeof(int32_t));
    example->name = strdup("an assumed document");
    sl_status status = example->segment_starts && example->name
                           ? count_candidates(example, NULL, config, error)
                           : sl_out_of_memory(error);
    for (int64_t s = 0; s <= example->segment_count && status == SL_OK; s++)
        example->segment_starts[s] = (int32_t)sl_min(s * length, example->piece_count);
    if (status != SL_OK)
        sl_example_free(example);
    return status;
}

void sl_example_free(sl_example *example) {
    free(example->name);
    free(example->pieces);
    free(example->shares);
    free(example->segment_starts);
    free(example->first_candidate);
    free(example->speakers);
    free(example->gold);
    free(example->given);
    free(example->labels);
    *example = (sl_example){0};
}

int64_t sl_candidate_start(const sl_example *example, int64_t candidate) {
    int64_t low = 0, high = example->words - 1;
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        if (example->first_candidate[middle] <= candidate)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static void list_span(const sl_example *example, sl_mention span, int32_t width, int32_t *row) {
    const sl_mention *gold =
        bsearch(&span, example->gold, (size_t)example->gold_count, sizeof span, sl_by_span);
    row[SL_SPAN_START] = span.start;
    row[SL_SPAN_END] = span.end;
    row[SL_SPAN_WIDTH] = width;
    row[SL_SPAN_CLUSTER] = gold ? gold->cluster : SL_NO_MENTION;
}

void sl_example_list_given(const sl_example *example, int64_t index, const sl_config *config,
                           int32_t row[SL_SPAN_COLUMNS]) {
    sl_mention span = example->given[index];
    int64_t width = sl_min(span.end - span.start, config->model.max_span_width - 1);
    list_span(example, span, (int32_t)width, row);
}

void sl_example_list_candidates(const sl_example *example, int64_t first, int64_t count,
                                int32_t (*spans)[SL_SPAN_COLUMNS]) {
    int32_t start = (int32_t)sl_candidate_start(example, first);
    for (int64_t i = 0; i < count; i++) {
        if (first + i == example->first_candidate[start + 1])
            start++;
        int32_t width = (int32_t)(first + i - example->first_candidate[start]);
        list_span(example, (sl_mention){.start = start, .end = start + width}, width, spans[i]);
    }
}

static int64_t kept_among(int64_t candidates, int64_t words, const sl_config *config) {
    int64_t wanted = (int64_t)floor(config->model.spans_per_word * (double)words);
    return sl_min(wanted + sl_min(config->model.extra_spans, words), candidates);
}

int64_t sl_kept_count(const sl_example *example, const sl_config *config) {
    return example->has_given ? example->candidate_count
                              : kept_among(example->candidate_count, example->words, config);
}

int64_t sl_most_kept(int64_t words, const sl_config *config) {
    return kept_among(words * config->model.max_span_width, words, config);
}

static int32_t *copy_of(const int32_t *values, int64_t count) {
    int32_t *copy = sl_allocate(count, sizeof *copy);
    return copy ? memcpy(copy, values, (size_t)count * sizeof *copy) : NULL;
}

sl_status sl_example_copy_shape(sl_example *shape, const sl_example *example, sl_error *error) {
    *shape =
        (sl_example){.name = strdup(example->name),
                     .words = example->words,
                     .piece_count = example->piece_count,
                     .segment_count = example->segment_count,
                     .candidate_count = example->candidate_count,
                     .has_given = example->has_given,
                     .label_count = example->label_count,
                     .segment_starts = copy_of(example->segment_starts, example->segment_count + 1),
                     .first_candidate = copy_of(example->first_candidate, example->words + 1)};
    if (shape->name && shape->segment_starts && shape->first_candidate)
        return SL_OK;
    sl_example_free(shape);
    return sl_out_of_memory(error);
}
