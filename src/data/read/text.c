/* Raw text: a whole file, or the text of a record, with mentions that count characters. */
#include "base/array.h"
#include "data/bounds.h"
#include "data/read/dialects.h"
#include "data/read/given.h"
#include "data/text/words.h"
#include "tokenizer/text/scan.h"

sl_status sl_parse_text(sl_input *input, bool *found, sl_error *error) {
    if (input->documents > 0)
        return SL_OK;
    sl_raw_text raw = {.form = input->text_form, .allowance.source = input->source};
    SL_TRY(sl_source_peek(input->source, SL_MOST_BYTES + 1, &raw.text, error));
    if (raw.text.length > SL_MOST_BYTES)
        return sl_fail(error,
                       "the text is longer than the limit of %s; split it into several files",
                       sl_label_bytes(SL_MOST_BYTES).text);
    SL_TRY(sl_allowance_take(&raw.allowance, SL_BYTES_TO_SPLIT * raw.text.length, error));
    *found = true;
    input->line = input->first_line = 1;
    sl_status status = sl_add_text(&input->builder, &raw, error);
    if (status != SL_OK)
        input->line = sl_source_line(input->source, raw.fault);
    else if (sl_is_markup(raw.form) && input->builder.document.word_count == 0)
        sl_warn(input->log, "%s: this has no prose outside its code and markup", input->name);
    else if (raw.form == SL_TRANSCRIPT && !input->builder.document.speakers)
        sl_warn(input->log, "%s: no line starts with \"Name:\", so nothing has a speaker",
                input->name);
    return status;
}

/* The first word that a mention's edge parts from the letters before it, or 0. */
static int32_t find_cut_word(const sl_document *document, const sl_clusters *list) {
    const char *text = document->text;
    for (int64_t i = 0; i < list->mention_count; i++) {
        sl_mention mention = list->mentions[i];
        int32_t start = document->word_ranges[mention.start][0];
        int32_t end = document->word_ranges[mention.end][1];
        if (start > 0 && sl_code_is_ascii_letter(text[start - 1]) &&
            sl_code_is_ascii_letter(text[start]))
            return mention.start;
        if (mention.end + 1 < document->word_count && sl_code_is_ascii_letter(text[end - 1]) &&
            sl_code_is_ascii_letter(text[end]))
            return mention.end + 1;
    }
    return 0;
}

static sl_offsets characters_of(sl_slice text) {
    return (sl_offsets){"characters", "text", sl_count_characters(text), true,
                        "do these offsets count bytes or UTF-16 units?"};
}

/* SL_TEXT_FORMS if the record does not say. */
static sl_text_form take_form(sl_record *record) {
    const char *name = json_string_value(sl_record_get(record, "text_form"));
    sl_text_form form = name ? sl_text_form_named(name) : SL_TEXT_FORMS;
    if (form != SL_TEXT_FORMS)
        sl_record_take(record, "text_form");
    return form;
}

sl_status sl_read_characters(sl_record *record, sl_builder *builder, sl_error *error) {
    bool from_allennlp = !sl_record_get(record, "text") && sl_record_get(record, "document");
    const char *key = record->text_key ? record->text_key : from_allennlp ? "document" : "text";
    const json_t *value = sl_record_take(record, key);
    if (!json_is_string(value) && (value || !json_object_get(record->object, key)))
        return sl_fail(error, "\"%.40s\" should be a string, but is %s; words go under \"tokens\"",
                       key, sl_kind_of(value));
    sl_text_form form = take_form(record);
    sl_raw_text raw = {.text = value ? sl_string_value(value) : sl_slice_of(""),
                       .form = form == SL_TEXT_FORMS ? SL_PLAIN_TEXT : form,
                       .allowance = record->allowance};
    sl_offsets offsets = characters_of(raw.text);
    SL_TRY(sl_add_clusters(builder, sl_record_take(record, "clusters"), &offsets, error));
    SL_TRY(sl_add_given(record, builder, &offsets, error));
    SL_TRY(sl_add_text(builder, &raw, error));
    const sl_document *document = &builder->document;
    record->cut_word = (int32_t)sl_max(find_cut_word(document, &document->clusters),
                                       find_cut_word(document, &document->given));
    return SL_OK;
}

sl_status sl_read_kept_text(sl_record *record, sl_builder *builder, sl_error *error) {
    const json_t *value = sl_record_get(record, "text");
    sl_text_form form = json_is_string(value) ? take_form(record) : SL_TEXT_FORMS;
    if (form == SL_TEXT_FORMS)
        return SL_OK;
    sl_raw_text raw = {.text = sl_string_value(sl_record_take(record, "text")),
                       .form = form,
                       .allowance = record->allowance};
    sl_offsets offsets = characters_of(raw.text);
    builder->document.keeps_text = true;
    SL_TRY(sl_add_given(record, builder, &offsets, error));
    return sl_restore_text(builder, &raw, error);
}
