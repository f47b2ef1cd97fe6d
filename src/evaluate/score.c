#include "evaluate/score.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "data/reader.h"
#include "data/string_table.h"
#include "metrics/partial.h"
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

/* Takes the response's clusters. */
static sl_status score_pairs(side *key, bool drop_singletons, sl_scored_response *scored,
                             const sl_log *log, sl_error *error) {
    sl_status status = SL_OK;
    sl_singletons singletons = {.drop = drop_singletons};
    finding different = {0}, repeated = {0};
    int64_t partly_labelled = 0;
    for (int64_t i = 0; i < key->count; i++) {
        sl_document absent = {0}, *own = &key->entries[i].document;
        sl_document *other = key->entries[i].partner ? &key->entries[i].partner->document : &absent;
        if (other != &absent)
            SL_CHECK(compare_words(own, other, &different, error));
        if (own->partly_labelled)
            SL_CHECK(sl_restrict_to_key(&other->clusters, &own->clusters, error));
        partly_labelled += own->partly_labelled;
        sl_singletons_apply(&singletons, own->partly_labelled, &own->clusters, &other->clusters);
        sl_scores *scores = &scored->scores[i];
        SL_CHECK(sl_scores_add(scores, &own->clusters, &other->clusters, error));
        sl_scores_merge(&scored->total, scores, 1);
        if (scores->tallies[SL_METRIC_MENTIONS].precision_denominator <
            (double)other->clusters.mention_count)
            note(&repeated, other);
        scored->clusters[i] = other->clusters;
        other->clusters = (sl_clusters){0};
    }
    sl_note_partly_labelled(partly_labelled, log);
    sl_singletons_warn(&singletons, log);
done:
    report(&different, "scored by position, although the two sides' words differ", log);
    report(&repeated, "scored with only the first copy of a span that the response repeats", log);
    return status;
}

static sl_status read_side(const sl_score_request *request, const char *path, side *documents,
                           const sl_log *log, sl_error *error) {
    sl_read_options options = request->reading;
    options.need_labels = true;
    options.log = log;
    return sl_read_each(path, options, add_to_side, documents, error);
}

static sl_status score_response(const sl_score_request *request, side *key, const char *path,
                                sl_scored_response *scored, const sl_log *log, sl_error *error) {
    sl_status status;
    side response = {0};
    SL_CHECK(read_side(request, path, &response, log, error));
    if (key->count == 0 || response.count == 0)
        SL_CHECK(sl_fail(error, "%s: no documents to score", key->count ? path : request->key));
    scored->scores = sl_allocate(key->count, sizeof *scored->scores);
    scored->clusters = sl_allocate(key->count, sizeof *scored->clusters);
    if (!scored->scores || !scored->clusters)
        SL_CHECK(sl_out_of_memory(error));
    SL_CHECK(match(key, &response, error));
    report_unmatched(key, "missing from the response, and scored as having no mentions", log);
    report_unmatched(&response, "missing from the key, and not scored", log);
    status = score_pairs(key, request->drop_singletons, scored, log, error);
done:
    for (int64_t i = 0; i < key->count; i++)
        key->entries[i].partner = NULL;
    free_side(&response);
    return status;
}

static void say_of_other(void *log, sl_log_level level, const char *text) {
    sl_log_message(*(const sl_log **)log, level, "--against: %s", text);
}

static sl_status score_other(const sl_score_request *request, side *key, sl_scoring *scoring,
                             const sl_log *log, sl_error *error) {
    sl_log prefixed = {.message = say_of_other, .context = &log};
    sl_status status =
        score_response(request, key, request->against, &scoring->other, &prefixed, error);
    if (status != SL_OK) {
        sl_error_prefix(error, "--against");
        return status;
    }
    return sl_compare(&scoring->comparison, scoring->response.scores, scoring->other.scores,
                      key->count, error);
}

static sl_status take_documents(sl_scoring *scoring, side *key, sl_error *error) {
    scoring->key = sl_allocate(key->count, sizeof *scoring->key);
    if (!scoring->key)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < key->count; i++) {
        scoring->key[i] = key->entries[i].document;
        key->entries[i].document = (sl_document){0};
    }
    return SL_OK;
}

static sl_status check_standard_input(const sl_score_request *request, sl_error *error) {
    bool key = strcmp(request->key, "-") == 0, response = strcmp(request->response, "-") == 0;
    bool other = request->against && strcmp(request->against, "-") == 0;
    if (key + response + other > 1)
        return sl_fail_as(SL_ERROR_USAGE, error, "%s and %s cannot both be standard input",
                          key ? "the key" : "the response",
                          key && response ? "the response" : "--against");
    return SL_OK;
}

sl_status sl_score(const sl_score_request *request, sl_scoring *scoring, const sl_log *log,
                   sl_error *error) {
    *scoring = (sl_scoring){0};
    SL_TRY(check_standard_input(request, error));
    sl_status status;
    side key = {0};
    SL_CHECK(read_side(request, request->key, &key, log, error));
    scoring->count = key.count;
    SL_CHECK(score_response(request, &key, request->response, &scoring->response, log, error));
    if (request->against)
        SL_CHECK(score_other(request, &key, scoring, log, error));
    status = take_documents(scoring, &key, error);
done:
    free_side(&key);
    return status;
}

static void free_response(sl_scored_response *scored, int64_t count) {
    for (int64_t i = 0; scored->clusters && i < count; i++)
        sl_clusters_free(&scored->clusters[i]);
    free(scored->clusters);
    free(scored->scores);
}

void sl_scoring_free(sl_scoring *scoring) {
    for (int64_t i = 0; scoring->key && i < scoring->count; i++)
        sl_document_free(&scoring->key[i]);
    free(scoring->key);
    free_response(&scoring->response, scoring->count);
    free_response(&scoring->other, scoring->count);
    *scoring = (sl_scoring){0};
}
