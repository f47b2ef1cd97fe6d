#include "evaluate/score.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "data/reader.h"
#include "data/string_table.h"
#include "metrics/singletons.h"

enum { MOST_EXAMPLES = 3 };

typedef struct entry {
    sl_document document;
    struct entry *partner;       /* on the other side */
    struct entry *next_namesake; /* on this side, while matching */
} entry;

typedef struct {
    entry *entries;
    int64_t count, capacity;
} side;

/* One kind of difference between the sides: how many documents have it, and the first few. */
typedef struct {
    int64_t count;
    sl_text examples;
} finding;

static sl_status add_to_side(void *context, sl_document *document, sl_error *error) {
    side *documents = context;
    SL_TRY(SL_RESERVE(documents->entries, documents->capacity, documents->count + 1, error));
    sl_document_drop_extras(document);
    documents->entries[documents->count++] = (entry){.document = *document};
    *document = (sl_document){0};
    return SL_OK;
}

static void free_side(side *documents) {
    for (int64_t i = 0; i < documents->count; i++)
        sl_document_free(&documents->entries[i].document);
    free(documents->entries);
}

/* Some forms end a name with its part number, "_0", and others have no parts. */
static sl_slice name_of(const entry *own, bool without_part) {
    sl_slice name = sl_slice_of(own->document.key);
    while (without_part && name.length > 2 && memcmp(name.bytes + name.length - 2, "_0", 2) == 0)
        name.length -= 2;
    return name;
}

static void pair(entry *key, entry *response) {
    key->partner = response;
    response->partner = key;
}

/* Pairs those still unmatched. Documents that share a name are paired in order. */
static sl_status match_names(side *key, side *response, bool without_part, sl_error *error) {
    entry **waiting = sl_allocate(key->count + response->count, sizeof(entry *)); /* by name */
    if (!waiting)
        return sl_out_of_memory(error);
    sl_status status = SL_OK;
    sl_string_table names = {0};
    int32_t name;
    for (int64_t i = response->count - 1; i >= 0; i--) {
        entry *own = &response->entries[i];
        if (own->partner)
            continue;
        SL_CHECK(sl_string_table_number(&names, name_of(own, without_part), &name, error));
        own->next_namesake = waiting[name];
        waiting[name] = own;
    }
    for (int64_t i = 0; i < key->count; i++) {
        entry *own = &key->entries[i];
        SL_CHECK(sl_string_table_number(&names, name_of(own, without_part), &name, error));
        if (own->partner || !waiting[name])
            continue;
        pair(own, waiting[name]);
        waiting[name] = waiting[name]->next_namesake;
    }
done:
    sl_string_table_free(&names);
    free(waiting);
    return status;
}

static void match_unnamed(side *key, side *response) {
    for (int64_t i = 0; i < key->count; i++) {
        entry *own = &key->entries[i], *opposite = &response->entries[i];
        if (!own->partner && !opposite->partner &&
            (own->document.unnamed || opposite->document.unnamed))
            pair(own, opposite);
    }
}

static sl_status match(side *key, side *response, sl_error *error) {
    SL_TRY(match_names(key, response, false, error));
    SL_TRY(match_names(key, response, true, error));
    if (key->count == response->count)
        match_unnamed(key, response);
    for (int64_t i = 0; i < key->count; i++)
        if (key->entries[i].partner)
            return SL_OK;
    const sl_document *first = &key->entries[0].document, *other = &response->entries[0].document;
    return sl_fail(error,
                   "no document has the same name on both sides: the key begins with \"%s\" (%s) "
                   "and the response with \"%s\" (%s); check the files, or make their names agree",
                   first->key, first->place, other->key, other->place);
}

/* Counts the document, and returns whether it became an example. */
static bool note(finding *kind, const sl_document *document) {
    if (++kind->count > MOST_EXAMPLES)
        return false;
    sl_text_printf(&kind->examples, "\n  %s: %.200s", document->place, document->key);
    return true;
}

static void report(finding *kind, const char *what, const sl_log *log) {
    if (kind->count > MOST_EXAMPLES)
        sl_text_printf(&kind->examples, "\n  and %s more",
                       sl_label_count(kind->count - MOST_EXAMPLES).text);
    if (kind->count > 0)
        sl_warn(log, "%s %s %s:%s", sl_label_count(kind->count).text,
                kind->count == 1 ? "document is" : "documents are", what,
                sl_text_string(&kind->examples));
    sl_text_free(&kind->examples);
}

static void report_unmatched(const side *documents, const char *what, const sl_log *log) {
    finding unmatched = {0};
    for (int64_t i = 0; i < documents->count; i++)
        if (!documents->entries[i].partner)
            note(&unmatched, &documents->entries[i].document);
    report(&unmatched, what, log);
}

static sl_status compare_words(const sl_document *key, const sl_document *response,
                               finding *different, sl_error *error) {
    int32_t word = 0, count = (int32_t)sl_min(key->word_count, response->word_count);
    while (word < count && strcmp(sl_word(key, word), sl_word(response, word)) == 0)
        word++;
    if (key->word_count != response->word_count) {
        sl_error_set(error, "%s: %s has %s words here and %s in the key (%s)", response->place,
                     response->key, sl_label_count(response->word_count).text,
                     sl_label_count(key->word_count).text, key->place);
        if (word < count)
            sl_error_append(error, ", and word %d is \"%.80s\", not \"%.80s\"", word,
                            sl_word(response, word), sl_word(key, word));
        sl_error_append(error, "; mentions are compared by position, so make the response from "
                               "the key's own words");
        return SL_ERROR;
    }
    if (word < count && note(different, response))
        sl_text_printf(&different->examples, ": word %d is \"%.80s\", and \"%.80s\" in the key",
                       word, sl_word(response, word), sl_word(key, word));
    return SL_OK;
}

static sl_status score_pairs(side *key, bool drop_singletons, sl_scores *scores, const sl_log *log,
                             sl_error *error) {
    sl_status status = SL_OK;
    sl_singletons singletons = {.drop = drop_singletons};
    finding different = {0}, repeated = {0};
    const sl_tally *mentions = &scores->tallies[SL_METRIC_MENTIONS];
    for (int64_t i = 0; i < key->count; i++) {
        sl_document absent = {0}, *own = &key->entries[i].document;
        sl_document *other = key->entries[i].partner ? &key->entries[i].partner->document : &absent;
        if (other != &absent)
            SL_CHECK(compare_words(own, other, &different, error));
        sl_singletons_apply(&singletons, &own->clusters, &other->clusters);
        double before = mentions->precision_denominator;
        SL_CHECK(sl_scores_add(scores, &own->clusters, &other->clusters, error));
        if (mentions->precision_denominator - before < (double)other->clusters.mention_count)
            note(&repeated, other);
    }
    sl_singletons_warn(&singletons, log);
done:
    report(&different, "scored by position, although the two sides' words differ", log);
    report(&repeated, "scored with only the first copy of a span that the response repeats", log);
    return status;
}

sl_status sl_score(sl_score_request request, sl_scores *scores, const sl_log *log,
                   sl_error *error) {
    if (strcmp(request.key, "-") == 0 && strcmp(request.response, "-") == 0)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "the key and the response cannot both be standard input");
    sl_status status;
    side key = {0}, response = {0};
    sl_outputs outputs = sl_outputs_of(NULL, NULL);
    sl_read_options options = {
        .from = request.from, .need_labels = true, .outputs = &outputs, .log = log};
    SL_CHECK(sl_read_each(request.key, options, add_to_side, &key, error));
    SL_CHECK(sl_read_each(request.response, options, add_to_side, &response, error));
    if (key.count == 0 || response.count == 0)
        SL_CHECK(sl_fail(error, "%s: no documents to score",
                         key.count ? request.response : request.key));
    SL_CHECK(match(&key, &response, error));
    report_unmatched(&key, "missing from the response, and scored as having no mentions", log);
    report_unmatched(&response, "missing from the key, and not scored", log);
    status = score_pairs(&key, request.drop_singletons, scores, log, error);
done:
    free_side(&key);
    free_side(&response);
    return status;
}
