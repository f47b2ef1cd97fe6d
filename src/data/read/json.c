/* Documents from JSON records: tells the dialect, names the document, and keeps the other keys. */
#include <inttypes.h>

#include "base/array.h"
#include "data/read/detect/markup_signs.h"
#include "data/read/dialects.h"
#include "data/read/given.h"
#include "data/read/labels.h"
#include "data/read/values.h"

/* We write these keys or tell dialects by them, so passing one on would change how our own
 * output reads. */
static const char *const reserved_keys[] = {"doc_key",         "sentences",   "speakers",
                                            "clusters",        "cased_words", "subtoken_map",
                                            "mention_clusters"};

/* These describe the clusters that came with them. */
static const char *const cluster_keys[] = {
    "texts",     "confidences",        "char_spans",           "clusters_strings",
    "top_spans", "antecedent_indices", "predicted_antecedents"};

static bool is_among(const char *key, const char *const *keys, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static sl_dialect *find_dialect(const sl_record *record) {
    const json_t *sentences = sl_record_get(record, "sentences");
    const json_t *tokens = sl_record_get(record, "tokens");
    const json_t *document = sl_record_get(record, "document");
    const json_t *text = sl_record_get(record, "text");
    const json_t *sentence = json_array_get(sentences, 0), *token = json_array_get(tokens, 0);
    if (sl_record_get(record, "mention_clusters"))
        return sl_read_preco;
    if (sl_record_get(record, "cased_words"))
        return sl_read_word_level;
    if (json_is_object(sentence) && (json_object_get(sentence, "words") || !json_is_string(text)))
        return sl_read_hub_row;
    if (sl_record_get(record, "subtoken_map"))
        return sl_read_pieces;
    if (json_is_array(sentences) && sl_record_get(record, "text_form")) /* even without words */
        return sl_read_e2e;
    /* Beside a text, these keys may hold something other than words, such as a count. */
    if (json_is_string(text) && !json_is_array(sentence) && !json_is_string(token) &&
        !json_is_array(token))
        return sl_read_characters;
    if (json_is_null(json_object_get(record->object, "text")) && !json_is_array(sentences) &&
        !json_is_array(tokens) && !json_is_array(document))
        return sl_read_characters;
    if (sentences || tokens || json_is_array(document))
        return sl_read_e2e;
    return text || document ? sl_read_characters : NULL;
}

static sl_status list_keys(const sl_record *record, const char *flag, sl_error *error) {
    int shown = 0;
    for (void *at = json_object_iter(record->object); at && shown < SL_MOST_KEYS_SHOWN;
         at = json_object_iter_next(record->object, at))
        sl_error_append(error, "%s\"%.40s\"%s", shown++ ? ", " : "; its keys are ",
                        json_object_iter_key(at),
                        json_is_null(json_object_iter_value(at)) ? " (null)" : "");
    if (shown)
        sl_error_append(error, ". Name the right one by %s", flag);
    return SL_ERROR;
}

/* Finds the key that a flag names. Without the flag it is NULL. */
static sl_status find_field(const sl_record *record, const char *field, const char *flag,
                            const char **key, sl_error *error) {
    *key = field ? sl_record_key(record, field) : NULL;
    if (*key || !field)
        return SL_OK;
    sl_error_set(error, "the record has no \"%.40s\"", field);
    return list_keys(record, flag, error);
}

static sl_status choose_dialect(const sl_input *input, sl_record *record, sl_dialect **dialect,
                                sl_error *error) {
    const char *field = input->options->text_field;
    *dialect = input->dialect ? input->dialect : find_dialect(record);
    bool is_usual =
        *dialect &&
        (!field || (sl_names_match(field, "text") && json_object_get(record->object, "text")));
    if (is_usual && !record->text_key)
        return SL_OK;
    *dialect = sl_read_characters;
    if (!record->text_key)
        SL_TRY(find_field(record, field, "--text-field", &record->text_key, error));
    if (record->text_key || (record->text_key = sl_record_key(record, "text")))
        return SL_OK;
    sl_error_set(error, "the record has no \"text\", \"sentences\" or \"tokens\"");
    return list_keys(record, "--text-field", error);
}

/* A string's content, or a number as it was written. */
static sl_slice name_under(const sl_record *record, const char *key) {
    const json_t *value = sl_record_get(record, key);
    if (json_is_string(value))
        return sl_slice_of(json_string_value(value));
    const sl_slice *members = record->members;
    for (void *at = json_object_iter(record->object); at && json_is_number(value);
         at = json_object_iter_next(record->object, at)) {
        sl_slice member = *members++;
        if (json_object_iter_value(at) != value)
            continue;
        const char *colon = memrchr(member.bytes, ':', (size_t)member.length);
        return sl_slice_trim(sl_slice_from(member, colon + 1 - member.bytes));
    }
    return (sl_slice){0};
}

/* Where the text's key may be in any letter case, so may the name's. */
static const char *name_key(const sl_record *record, const char *name) {
    const char *key = record->text_key ? sl_record_key(record, name) : NULL;
    return key ? key : name;
}

static sl_status name_document(const sl_record *record, const char *field, sl_document *document,
                               sl_error *error) {
    const char *keys[] = {"doc_key", "document_id", "doc_id", "id"};
    if (field)
        SL_TRY(find_field(record, field, "--id-field", &keys[0], error));
    for (int i = 0; i < (field ? 1 : SL_COUNT(keys)); i++) {
        sl_slice name = name_under(record, name_key(record, keys[i]));
        if (!name.bytes && i == 0 && sl_record_get(record, keys[i]))
            return sl_fail(error, "\"%.40s\" should be a string, but is %s", keys[i],
                           sl_kind_of(sl_record_get(record, keys[i])));
        if (name.bytes && record->text_key)
            name = sl_slice_trim(name);
        if (!name.bytes || (record->text_key && name.length == 0))
            continue;
        sl_text key = {0};
        sl_text_append(&key, name.bytes, name.length);
        int32_t part = record->part;
        if (part >= 0 || (i > 0 && sl_whole_number(sl_record_get(record, "part_id"), &part)))
            sl_text_printf(&key, "_%d", part);
        document->key = key.data;
        return key.failed ? sl_out_of_memory(error) : SL_OK;
    }
    return SL_OK;
}

static void warn_of_unused(sl_input *input, const char *key) {
    if (sl_first_warning(input, SL_WARNED_UNUSED_KEY))
        sl_warn(input->log,
                "%s:%" PRId64 ": \"%s\" is no part of this record's dialect, and is left out; "
                "to keep it, rename it",
                input->name, input->line, key);
}

/* Those of a saved prediction, if they still fit its clusters, which are grouped. */
static void read_confidences(const json_t *lists, sl_document *document) {
    sl_clusters *clusters = &document->clusters;
    int64_t count = 0;
    bool fits = true;
    for (size_t cluster = 0; cluster < json_array_size(lists); cluster++) {
        const json_t *list = json_array_get(lists, cluster);
        for (size_t i = 0; fits && i < json_array_size(list); i++, count++) {
            const json_t *value = json_array_get(list, i);
            fits = count < clusters->mention_count &&
                   clusters->mentions[count].cluster == (int32_t)cluster && json_is_number(value) &&
                   json_number_value(value) >= 0 && json_number_value(value) <= 1;
            if (fits)
                clusters->mentions[count].confidence = (float)json_number_value(value);
        }
    }
    document->has_confidences = fits && count == clusters->mention_count;
}

static sl_status keep_other_members(sl_input *input, const sl_record *record, sl_error *error) {
    sl_document *document = &input->builder.document;
    sl_text others = {0}, about_clusters = {0};
    const sl_slice *members = record->members;
    bool grouped = sl_clusters_are_grouped(&document->clusters);
    if (grouped)
        read_confidences(sl_record_get(record, "confidences"), document);
    for (void *at = json_object_iter(record->object); at;
         at = json_object_iter_next(record->object, at)) {
        const char *key = json_object_iter_key(at);
        sl_slice member = *members++;
        bool describes = is_among(key, cluster_keys, SL_COUNT(cluster_keys));
        if (json_object_get(record->taken, key) || (describes && !grouped))
            continue;
        if (is_among(key, reserved_keys, SL_COUNT(reserved_keys))) {
            if (sl_record_get(record, key))
                warn_of_unused(input, key);
            continue;
        }
        sl_text *kept = describes ? &about_clusters : &others;
        sl_text_add(kept, ", ");
        sl_text_append(kept, member.bytes, member.length);
    }
    document->other_members = others.data;
    document->cluster_members = about_clusters.data;
    return others.failed || about_clusters.failed || record->failed ? sl_out_of_memory(error)
                                                                    : SL_OK;
}

/* A mention that starts or ends between two letters usually means offsets of another kind. */
static void warn_of_cut_words(sl_input *input) {
    int32_t word = input->record->cut_word;
    if (word > 0 && sl_first_warning(input, SL_WARNED_CUT_WORD))
        sl_warn(input->log,
                "%s:%" PRId64 ": a mention's edge falls inside a word, between \"%.40s\" and "
                "\"%.40s\" (offsets count code points here, and ends are exclusive)",
                input->name, input->line, sl_builder_word(&input->builder, word - 1).bytes,
                sl_builder_word(&input->builder, word).bytes);
}

static void warn_of_record(sl_input *input) {
    const sl_document *document = &input->builder.document;
    warn_of_cut_words(input);
    if (document->text && document->word_count == 0 &&
        sl_first_warning(input, SL_WARNED_EMPTY_TEXT))
        sl_warn(input->log,
                "%s:%" PRId64 ": an empty text, here and below, gives a document without words",
                input->name, input->line);
    if (document->text && json_string_length(sl_record_get(input->record, "text_form")) &&
        !json_object_get(input->record->taken, "text_form") &&
        sl_first_warning(input, SL_WARNED_TEXT_FORM))
        sl_warn(input->log,
                "%s:%" PRId64 ": \"text_form\" is not text, markdown, html or transcript, so the "
                "text is read as plain",
                input->name, input->line);
    if (document->text && !json_object_get(input->record->object, "text_form") &&
        sl_looks_like_html(sl_slice_of(document->text)) &&
        sl_first_warning(input, SL_WARNED_HTML_TEXT))
        sl_warn(input->log,
                "%s:%" PRId64
                ": this text looks like HTML, but is read as plain; to leave its tags "
                "out, add a column or key \"text_form\" with the value html",
                input->name, input->line);
    if (input->options->need_labels && sl_record_get(input->record, "predicted_clusters") &&
        sl_first_warning(input, SL_WARNED_PREDICTED_CLUSTERS))
        sl_warn(input->log,
                "%s:%" PRId64 ": \"predicted_clusters\" is not read; to score it, rename it to "
                "\"clusters\"",
                input->name, input->line);
}

static sl_status check_room_for_text(const sl_record *record, sl_error *error) {
    for (const char *const *key = (const char *[]){"text", "text_form", NULL}; *key; key++)
        if (json_object_get(record->object, *key) && !json_object_get(record->taken, *key))
            return sl_fail(error,
                           "--keep-text writes \"%s\", which this record has for something "
                           "else; rename that",
                           *key);
    return SL_OK;
}

static sl_status read_words_and_mentions(sl_input *input, sl_record *record, sl_error *error) {
    const char *mentions = input->options->mentions_field;
    sl_builder *builder = &input->builder;
    sl_dialect *dialect;
    SL_TRY(choose_dialect(input, record, &dialect, error));
    if (!sl_gives_labelled_mentions(mentions))
        SL_TRY(find_field(record, mentions, "--mentions-field", &record->mentions_key, error));
    SL_TRY(dialect(record, builder, error));
    if (dialect == sl_read_e2e)
        SL_TRY(sl_read_kept_text(record, builder, error));
    sl_offsets words = {"words", "document", builder->document.word_count, false,
                        "beside a list of words, offsets count words"};
    return sl_add_given(record, builder, &words, error);
}

sl_status sl_read_record(sl_input *input, sl_error *error) {
    sl_record *record = input->record;
    sl_document *document = &input->builder.document;
    input->line = input->first_line = record->line;
    input->resumption = SL_RESUME_HERE;
    SL_TRY(read_words_and_mentions(input, record, error));
    SL_TRY(sl_read_more_labels(record, document, error));
    SL_TRY(name_document(record, input->options->id_field, document, error));
    if (!input->options->id_field ||
        sl_slice_is(name_under(record, "doc_key"), document->key ? document->key : ""))
        sl_record_take(record, "doc_key");
    if (input->options->keep_text && document->text)
        SL_TRY(check_room_for_text(record, error));
    SL_TRY(keep_other_members(input, record, error));
    warn_of_record(input);
    if (record->next_sentence == 0) {
        sl_record_free(record);
        input->record = NULL;
    }
    return SL_OK;
}

sl_status sl_parse_json(sl_input *input, bool *found, sl_error *error) {
    if (!input->record)
        SL_TRY(sl_record_read(input, &input->record, error));
    *found = input->record != NULL;
    return *found ? sl_read_record(input, error) : SL_OK;
}
