#include "train/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"
#include "base/system.h"
#include "data/parts.h"
#include "plan/bounded_example.h"
#include "plan/host_memory.h"

typedef struct {
    sl_dataset *dataset;
    const sl_model_spec *spec;
    const char *path;
    int64_t room; /* for the data set and the document at hand; 0 is no limit */
    int64_t reader_bytes;
    int64_t host_bytes, held_bytes; /* of the document at hand */
    int64_t documents, words, partly_labelled, mentions, too_wide, too_wide_attributes, merged;
    int64_t truncated, truncated_words, truncated_mentions;
    int64_t split, parts, severed_clusters, severed_mentions;
} reading;

static void absorb(sl_dataset *dataset, const void *values, int64_t count) {
    const int32_t *numbers = values;
    dataset->fingerprint = sl_seed_with(dataset->fingerprint, (uint64_t)count);
    for (int64_t i = 0; i < count; i++)
        dataset->fingerprint = sl_seed_with(dataset->fingerprint, (uint32_t)numbers[i]);
}

static int64_t room_left(const reading *r) {
    return sl_reading_room(r->room, r->dataset->bytes + r->reader_bytes);
}

static sl_status keep_bytes(const reading *r, int64_t bytes, sl_error *error) {
    r->dataset->bytes += bytes;
    if (!r->room || r->dataset->bytes + r->reader_bytes + r->held_bytes <= r->room)
        return SL_OK;
    return sl_fail_as(SL_ERROR_BUDGET, error,
                      "%s: its documents alone take more than the %s that the budget leaves; raise "
                      "--budget to what spanlink plan says",
                      r->path, sl_label_bytes(r->room).text);
}

/* Makes the example, and counts it in. */
static sl_status take_in(reading *r, const sl_document *document, int32_t first, int32_t last,
                         sl_example *example, sl_error *error) {
    sl_dataset *dataset = r->dataset;
    SL_TRY(sl_example_create_within(example, document, first, last, r->spec->tokenizer,
                                    &r->spec->config, sl_reading_room(room_left(r), r->held_bytes),
                                    error));
    dataset->count++;
    dataset->words += example->words;
    r->words += example->words;
    if (dataset->training)
        SL_TRY(sl_example_take_labels(example, document, first, &r->spec->config, error));
    for (int64_t span = 0; span < example->label_count; span++)
        for (int column = SL_LABEL_CLASSES; column < SL_LABEL_COLUMNS; column++)
            dataset->label_counts[column - SL_LABEL_CLASSES] +=
                example->labels[span][column] != SL_NOT_KNOWN;
    dataset->document_bytes =
        sl_max(dataset->document_bytes,
               r->reader_bytes + r->host_bytes + sl_example_host_bytes(example, document, first));
    r->merged += example->merged_clusters;
    absorb(dataset, example->pieces, example->piece_count * SL_PIECE_COLUMNS);
    absorb(dataset, example->first_candidate, example->words + 1);
    absorb(dataset, example->speakers, example->speakers ? example->words : 0);
    for (int64_t i = 0; i < example->gold_count; i++) {
        sl_mention gold = example->gold[i];
        absorb(dataset, (int32_t[]){gold.start, gold.end, gold.cluster}, 3);
    }
    if (example->partly_labelled)
        absorb(dataset, NULL, 0);
    if (example->label_count)
        absorb(dataset, example->labels, example->label_count * SL_LABEL_COLUMNS);
    return SL_OK;
}

static sl_status add_part(reading *r, const sl_parts *part, sl_error *error) {
    sl_dataset *dataset = r->dataset;
    SL_TRY(SL_RESERVE(dataset->entries, dataset->capacity, dataset->count + 1, error));
    sl_entry *entry = &dataset->entries[dataset->count];
    *entry = (sl_entry){0};
    SL_TRY(take_in(r, &part->view, part->first, part->last, &entry->example, error));
    return keep_bytes(r, sl_example_bytes(&entry->example), error);
}

/* Takes the document over. */
static sl_status keep_for_validation(reading *r, sl_document *document, sl_error *error) {
    sl_dataset *dataset = r->dataset;
    sl_example example;
    SL_TRY(SL_RESERVE(dataset->documents, dataset->capacity, dataset->count + 1, error));
    SL_TRY(take_in(r, document, 0, document->word_count, &example, error));
    sl_example_free(&example);
    sl_document *kept = &dataset->documents[dataset->count - 1];
    *kept = *document;
    *document = (sl_document){0};
    sl_document_drop_extras(kept);
    r->held_bytes = 0;
    return keep_bytes(r, sl_document_held_bytes(kept), error);
}

/* Counts what the cut after a part severs. `latest` has the start of each cluster's last mention,
 * and `severed_at` the last cut that severed it. */
static void count_severed(reading *r, const sl_parts *part, const int32_t *latest,
                          int32_t *severed_at) {
    const sl_clusters *clusters = &part->view.clusters;
    for (int64_t i = 0; i < clusters->mention_count; i++) {
        sl_mention mention = clusters->mentions[i];
        if (mention.end >= part->last) {
            r->severed_mentions += mention.end < part->end;
        } else if (latest[mention.cluster] >= part->last &&
                   severed_at[mention.cluster] != part->last) {
            severed_at[mention.cluster] = part->last;
            r->severed_clusters++;
        }
    }
}

/* Of the words before `end`. */
static sl_status add_parts(reading *r, const sl_document *document, int32_t end, sl_error *error) {
    const sl_clusters *clusters = &document->clusters;
    int32_t *latest = sl_allocate(2 * (int64_t)clusters->count, sizeof *latest);
    if (!latest)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < clusters->mention_count; i++)
        if (clusters->mentions[i].end < end)
            latest[clusters->mentions[i].cluster] = clusters->mentions[i].start;
    sl_parts parts;
    sl_status status =
        sl_parts_open(&parts, document, end, r->spec->config.training.max_words, error);
    while (status == SL_OK && sl_parts_next(&parts)) {
        status = add_part(r, &parts, error);
        r->split += parts.first == 0 && parts.last < end;
        r->parts += parts.first > 0 || parts.last < end;
        if (parts.last < end)
            count_severed(r, &parts, latest, latest + clusters->count);
    }
    sl_parts_close(&parts);
    free(latest);
    return status;
}

static sl_status add_document(reading *r, sl_document *document, sl_error *error) {
    const sl_config *config = &r->spec->config;
    int64_t sentences = config->training.max_sentences;
    int32_t last = document->word_count;
    r->documents++;
    r->partly_labelled += document->partly_labelled;
    r->host_bytes = sl_document_host_bytes(document);
    r->held_bytes = sl_document_held_bytes(document);
    if (!r->dataset->training)
        return keep_for_validation(r, document, error);
    if (sentences && document->sentence_count > sentences)
        last = document->sentence_starts[sentences];
    r->truncated += last < document->word_count;
    r->truncated_words += document->word_count - last;
    for (int64_t i = 0; i < document->clusters.mention_count; i++) {
        sl_mention mention = document->clusters.mentions[i];
        r->mentions++;
        r->truncated_mentions += mention.end >= last;
        r->too_wide += mention.end - mention.start >= config->model.max_span_width;
    }
    for (int64_t i = 0; sl_has_attributes(config) && i < document->attributes.count; i++) {
        const sl_attributes *item = &document->attributes.items[i];
        r->too_wide_attributes += item->end - item->start >= config->model.max_span_width;
    }
    return add_parts(r, document, last, error);
}

#define COUNT(value) sl_label_count(value).text

static void report(const reading *r, const char *path, const sl_log *log) {
    sl_note(log, "%s: %s document%s, %s words", path, COUNT(r->documents),
            r->documents == 1 ? "" : "s", COUNT(r->words + r->truncated_words));
    if (r->partly_labelled)
        sl_note(log, "  %s partly labelled, so only the marked mentions count",
                COUNT(r->partly_labelled));
    if (r->merged && r->dataset->training)
        sl_warn(log, "%s: clusters that share a span are merged (%s merged away)", path,
                COUNT(r->merged));
    if (r->too_wide)
        sl_note(log, "  %s of %s mentions are wider than model.max_span_width, and cannot be found",
                COUNT(r->too_wide), COUNT(r->mentions));
    if (r->too_wide_attributes)
        sl_note(log, "  %s spans in \"mention_attributes\" are too wide to be learnt from",
                COUNT(r->too_wide_attributes));
    if (r->truncated)
        sl_warn(log,
                "training.max_sentences truncates %s of %s documents, dropping %s words and %s "
                "mentions",
                COUNT(r->truncated), COUNT(r->documents), COUNT(r->truncated_words),
                COUNT(r->truncated_mentions));
    if (r->split)
        sl_note(log,
                "  training.max_words splits %s documents into %s parts; no word is lost, but the "
                "cuts sever %s clusters and %s mentions",
                COUNT(r->split), COUNT(r->parts), COUNT(r->severed_clusters),
                COUNT(r->severed_mentions));
}

/* Counts the entries from `first` on as a corpus. With one of weight 1 the fingerprint stays. */
static void end_corpus(const reading *r, int64_t first, double weight, const sl_log *log) {
    sl_dataset *dataset = r->dataset;
    int64_t count = dataset->count - first, an_epoch = sl_max(llround(weight * (double)count), 1);
    dataset->corpora[dataset->corpus_count++] = (sl_corpus_entries){first, count, an_epoch};
    dataset->epoch_count += an_epoch;
    dataset->epoch_words += llround((double)r->words * (double)an_epoch / (double)count);
    if (an_epoch == count)
        return;
    dataset->fingerprint =
        sl_seed_with(sl_seed_with(dataset->fingerprint, (uint64_t)first), (uint64_t)an_epoch);
    sl_note(log, "  with --weight %g, an epoch takes %s from its %s documents or parts", weight,
            COUNT(an_epoch), COUNT(count));
}

sl_status sl_dataset_read(sl_dataset *dataset, const char *path, sl_read_options options,
                          bool training, int64_t budget, const sl_model_spec *spec,
                          sl_error *error) {
    *dataset = (sl_dataset){.training = training};
    return sl_dataset_add(dataset, (sl_corpus){path, 1}, options, budget, spec, error);
}

sl_status sl_dataset_add(sl_dataset *dataset, sl_corpus corpus, sl_read_options options,
                         int64_t budget, const sl_model_spec *spec, sl_error *error) {
    const char *path = corpus.path;
    const int64_t first = dataset->count;
    /* The last document may take the least room twice over, to be read and to be cut. The earlier
     * corpora are resident, and count against the room too. */
    int64_t held = sl_resident_bytes() - dataset->bytes + 2 * (int64_t)SL_LEAST_READING_ROOM;
    reading r = {
        .dataset = dataset, .spec = spec, .path = path, .room = sl_reading_room(budget, held)};
    options.need_labels = options.need_words = true;
    options.room = r.room;
    sl_reader *reader;
    SL_TRY(sl_reader_open(&reader, path, options, error));
    r.reader_bytes = sl_reader_bytes(reader);
    sl_status status = SL_OK;
    for (bool found = true; status == SL_OK && found;) {
        sl_document document;
        sl_reader_limit(reader, room_left(&r));
        status = sl_reader_next(reader, &document, &found, error);
        if (found)
            status = add_document(&r, &document, error);
        sl_document_free(&document);
    }
    sl_reader_close(reader);
    SL_TRY(status);
    if (r.words == 0)
        return sl_fail(error, "%s: no documents with words; give labelled JSON Lines or CoNLL",
                       path);
    report(&r, path, options.log);
    end_corpus(&r, first, corpus.weight, options.log);
    return SL_OK;
}

sl_status sl_dataset_synthetic(sl_dataset *dataset, int64_t words, const sl_config *config,
                               sl_error *error) {
    *dataset = (sl_dataset){
        .training = true, .epoch_count = 1, .entries = sl_allocate(1, sizeof(sl_entry))};
    if (!dataset->entries)
        return sl_out_of_memory(error);
    sl_example *example = &dataset->entries[dataset->count++].example;
    SL_TRY(sl_example_synthetic(example, words, SL_ASSUMED_PIECES_A_WORD, config, error));
    dataset->bytes = sl_example_bytes(example);
    dataset->document_bytes = sl_synthetic_host_bytes(words) + dataset->bytes;
    if (!config->training.max_words || config->training.max_words >= words)
        return SL_OK;
    sl_example_free(example);
    return sl_example_synthetic(example, config->training.max_words, SL_ASSUMED_PIECES_A_WORD,
                                config, error);
}

sl_status sl_dataset_plan(void *context, sl_planner *planner, sl_error *error) {
    sl_dataset *dataset = context;
    for (int64_t i = 0; i < dataset->count; i++) {
        sl_entry *entry = &dataset->entries[i];
        SL_TRY(sl_planner_add(planner, &entry->example, SL_TRAIN, 0, &entry->tiling, error));
    }
    return SL_OK;
}

sl_status sl_dataset_balance(sl_dataset *dataset, const sl_ranks *ranks, sl_error *error) {
    if (!(dataset->tasks = sl_allocate(dataset->count, sizeof *dataset->tasks)))
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < dataset->count; i++)
        dataset->tasks[i].cost = dataset->documents[i].word_count;
    return sl_ranks_balance(ranks, dataset->tasks, dataset->count, error);
}

int64_t sl_dataset_words_of(const sl_dataset *dataset, int rank) {
    int64_t words = 0;
    for (int64_t i = 0; i < dataset->count; i++)
        words += dataset->tasks[i].rank == rank ? dataset->documents[i].word_count : 0;
    return words;
}

sl_status sl_dataset_feed(const sl_dataset *dataset, int rank, sl_batcher *batcher,
                          const volatile sig_atomic_t *stop, sl_error *error) {
    sl_status status = SL_OK;
    for (int64_t i = 0; i < dataset->count && status == SL_OK && !(stop && *stop); i++)
        if (dataset->tasks[i].rank == rank)
            status = sl_batcher_put(batcher, dataset->documents[i], error);
    return sl_batcher_finish(batcher, status, error);
}

void sl_dataset_free(sl_dataset *dataset) {
    for (int64_t i = 0; i < dataset->count; i++) {
        if (dataset->training)
            sl_example_free(&dataset->entries[i].example);
        else
            sl_document_free(&dataset->documents[i]);
    }
    free(dataset->entries);
    free(dataset->documents);
    free(dataset->tasks);
    *dataset = (sl_dataset){0};
}
