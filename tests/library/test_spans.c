/* Documents whose clusters the caller gives, and the HTML fragment. */
#include "base/array.h"
#include "tests/library/support.h"

static spanlink_document *from_spans(const char *text, const spanlink_span *spans, size_t count) {
    spanlink_error error;
    spanlink_document *document;
    assert_succeeds(
        spanlink_from_spans(&document, "story_0", text, strlen(text), spans, count, &error));
    return document;
}

static void assert_written(const spanlink_document *document, const char *format,
                           const char *expected) {
    char *found = formatted(document, format);
    assert_string_equal(found, expected);
    spanlink_string_free(found);
}

static void assert_written_alike(const spanlink_document *a, const spanlink_document *b,
                                 const char *format) {
    char *expected = formatted(a, format);
    assert_written(b, format, expected);
    spanlink_string_free(expected);
}

TEST(spans_are_read_and_written_without_a_model) {
    const spanlink_span spans[] = {{7, 27, 29}, {3, 9, 12}, {7, 20, 25}, {3, 0, 3}};
    spanlink_document *document = from_spans("Zoë lent her car to Felix. He left.", spans, 4);
    assert_int_equal(spanlink_cluster_count(document), 2);
    const spanlink_mention *first = spanlink_mention_at(document, 0, 0);
    assert_string_equal(first->text, "Felix");
    assert_int_equal(first->first_word, 5);
    assert_int_equal(first->char_start, 20);
    assert_int_equal(first->byte_start, 21);
    assert_true(first->confidence == 1);
    assert_written(document, "resolved", "Zoë lent Zoë's car to Felix. Felix left.\n");
    assert_written(document, "jsonl",
                   "{\"doc_key\": \"story_0\", \"sentences\": [[\"Zoë\", \"lent\", \"her\", "
                   "\"car\", \"to\", \"Felix\", \".\"], [\"He\", \"left\", \".\"]], "
                   "\"clusters\": [[[5, 5], [7, 7]], [[0, 0], [2, 2]]]}\n");
    spanlink_document_free(document);
}

static void assert_excerpt(const spanlink_document *document, size_t start, size_t end,
                           const char *expected) {
    spanlink_error error;
    char *found;
    assert_succeeds(spanlink_excerpt(document, start, end, &found, NULL, &error));
    assert_string_equal(found, expected);
    spanlink_string_free(found);
}

TEST(entities_edits_and_excerpts_are_read) {
    const char *text = "Zoë Ng flew. The pilot slept. She lost her map.";
    const spanlink_span spans[] = {{0, 0, 6}, {0, 13, 22}, {0, 30, 33}, {0, 39, 42}};
    spanlink_document *document = from_spans(text, spans, 4);
    const spanlink_entity *entity = spanlink_entity_at(document, 0);
    assert_string_equal(entity->name, "Zoë Ng");
    assert_null(entity->type);
    assert_string_equal(entity->aliases[0], "the pilot");
    assert_null(entity->aliases[1]);
    assert_int_equal(entity->mention_count, 4);
    assert_null(spanlink_entity_at(document, 1));

    const spanlink_edit *edit = spanlink_edit_at(document, 1);
    assert_string_equal(edit->replacement, "Zoë Ng's");
    assert_int_equal(edit->char_start, 39);
    assert_int_equal(edit->byte_end, 43);
    assert_null(spanlink_edit_at(document, 2));

    assert_excerpt(document, 0, strlen(text), text);
    assert_excerpt(document, 14, strlen(text), "Zoë Ng slept. She lost her map.");
    assert_excerpt(document, 31, strlen(text), "Zoë Ng lost her map.");
    assert_excerpt(document, 32, 42, "he lost he");
    assert_excerpt(document, 5, 5, "");
    char *none;
    assert_int_equal(spanlink_excerpt(document, 3, 9, &none, NULL, NULL), SPANLINK_ERROR_USAGE);
    assert_int_equal(spanlink_excerpt(document, 0, 99, &none, NULL, NULL), SPANLINK_ERROR_USAGE);
    assert_null(none);
    spanlink_document_free(document);
}

TEST(a_stored_prediction_comes_back_and_can_be_predicted_again) {
    spanlink_error error;
    spanlink_model *model = load(OPTIONS("threads=1"), NULL);
    spanlink_document *predicted = story(1);
    assert_succeeds(spanlink_predict(model, &predicted, 1, &error));
    spanlink_span spans[100];
    size_t count = 0;
    for (size_t c = 0; c < spanlink_cluster_count(predicted); c++) {
        const spanlink_mention *m;
        for (size_t i = 0; (m = spanlink_mention_at(predicted, c, i)); i++)
            spans[count++] = (spanlink_span){c, m->char_start, m->char_end};
    }
    assert_true(count > 0);
    spanlink_document *stored = from_spans(STORY, spans, count);
    assert_written_alike(predicted, stored, "text");
    assert_succeeds(spanlink_predict(model, &stored, 1, &error));
    assert_written_alike(predicted, stored, "jsonl");
    assert_written_alike(predicted, stored, "html-fragment");
    spanlink_document_free(stored);
    spanlink_document_free(predicted);
    spanlink_model_free(model);
}

TEST(spans_cut_words_and_merge_the_clusters_that_share_one) {
    const spanlink_span spans[] = {{0, 1, 5}, {1, 1, 5}, {1, 10, 14}};
    spanlink_document *document = from_spans("\xef\xbb\xbfMaraland, she", spans, 3);
    assert_written(document, "text",
                   "# story_0\n\xef\xbb\xbf[Mara]₁land, [she]₁\n\n   1  Mara (2 mentions)\n");
    assert_string_equal(spanlink_word_at(document, 0), "Mara");
    spanlink_document_free(document);
}

TEST(a_text_may_be_empty_and_have_no_spans) {
    spanlink_error error;
    spanlink_document *document;
    assert_succeeds(spanlink_from_spans(&document, NULL, NULL, 0, NULL, 0, &error));
    assert_written(document, "text", "# document\nNo clusters.\n");
    spanlink_document_free(document);
}

TEST(in_a_fragment_text_stays_text) {
    const char *text = "</div><script>alert(\"&lt;\")</script>\033";
    spanlink_document *document = from_spans(text, &(spanlink_span){0, 6, 14}, 1);
    char *html = formatted(document, "html-fragment");
    assert_true(sl_starts_with(html, "<div class=\"spanlink-result"));
    assert_ptr_equal(strstr(html, "</div>"), html + strlen(html) - strlen("</div>"));
    assert_non_null(strstr(html, "&lt;script&gt;</mark>alert(&quot;&amp;lt;&quot;)"));
    assert_non_null(strstr(html, "<bdi>&lt;script&gt;</bdi>"));
    static const char *const absent[] = {"<script", "<html", "\033", "story_0", "confidence"};
    for (int i = 0; i < SL_COUNT(absent); i++)
        assert_null(strstr(html, absent[i]));
    spanlink_string_free(html);
    spanlink_document_free(document);
}

TEST(bad_spans_are_named) {
    static const struct {
        spanlink_span span;
        spanlink_status status;
        const char *message;
    } cases[] = {
        {{0, 0, 7}, SPANLINK_ERROR_USAGE, "letter: span 1: [0, 7] is no part of the text's 6 char"},
        {{0, 2, 2}, SPANLINK_ERROR_USAGE, "[2, 2] is no part"},
        {{0, SIZE_MAX, 1}, SPANLINK_ERROR_USAGE, "is no part"},
        {{0, 0, SIZE_MAX}, SPANLINK_ERROR_USAGE, "is no part"},
        {{SIZE_MAX, 0, 1}, SPANLINK_ERROR_USAGE, "give a number below"},
        {{0, 3, 4}, SPANLINK_ERROR, "[3, 4] holds only white space"},
    };
    spanlink_error error;
    for (int i = 0; i < SL_COUNT(cases); i++) {
        spanlink_document *document = (spanlink_document *)&error;
        spanlink_span spans[] = {{0, 4, 6}, cases[i].span};
        assert_status(spanlink_from_spans(&document, "letter", "Zoë is", 7, spans, 2, &error),
                      cases[i].status, cases[i].message);
        assert_null(document);
    }
}

TEST(bad_arguments_are_named) {
    spanlink_error error;
    spanlink_document *document;
    spanlink_span span = {0, 0, 1};
    assert_status(spanlink_from_spans(NULL, NULL, "a", 1, &span, 1, &error), SPANLINK_ERROR_USAGE,
                  "`document`");
    assert_status(spanlink_from_spans(&document, NULL, NULL, 1, &span, 1, &error),
                  SPANLINK_ERROR_USAGE, "`text`");
    assert_status(spanlink_from_spans(&document, NULL, "a", 1, NULL, 1, &error),
                  SPANLINK_ERROR_USAGE, "`spans`");
    assert_int_equal(spanlink_from_spans(&document, NULL, "\xeb", 1, &span, 1, NULL),
                     SPANLINK_ERROR);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_are_read_and_written_without_a_model),
        cmocka_unit_test(entities_edits_and_excerpts_are_read),
        cmocka_unit_test(a_stored_prediction_comes_back_and_can_be_predicted_again),
        cmocka_unit_test(spans_cut_words_and_merge_the_clusters_that_share_one),
        cmocka_unit_test(a_text_may_be_empty_and_have_no_spans),
        cmocka_unit_test(in_a_fragment_text_stays_text),
        cmocka_unit_test(bad_spans_are_named),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
