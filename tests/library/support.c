#include "tests/library/support.h"

spanlink_model *load(const char *const *options, const spanlink_listener *listener) {
    spanlink_error error;
    spanlink_model *model;
    assert_succeeds(spanlink_load(&model, MODEL, options, listener, &error));
    return model;
}

spanlink_document *story(int times) {
    spanlink_error error;
    spanlink_document *document;
    sl_text text = {0};
    for (int i = 0; i < times; i++)
        sl_text_add(&text, STORY);
    assert_succeeds(
        spanlink_from_text(&document, "story_0", text.data, (size_t)text.length, &error));
    sl_text_free(&text);
    return document;
}

char *formatted(const spanlink_document *document, const char *format) {
    spanlink_error error;
    char *string;
    size_t length;
    assert_succeeds(spanlink_format(document, format, &string, &length, &error));
    assert_int_equal(length, strlen(string));
    return string;
}

char *story_as_json(spanlink_model *model, int times) {
    spanlink_error error;
    spanlink_document *document = story(times);
    assert_succeeds(spanlink_predict(model, &document, 1, &error));
    assert_true(spanlink_cluster_count(document) > 0);
    char *json = formatted(document, "jsonl");
    spanlink_document_free(document);
    return json;
}

void assert_predicts(spanlink_model *model, int times, const char *expected) {
    char *json = story_as_json(model, times);
    assert_string_equal(json, expected);
    spanlink_string_free(json);
}
