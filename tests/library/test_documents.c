/* Documents and their results. */
#include <jansson.h>

#include "tests/library/support.h"

#define REFERENCE FIXTURES "reference/coarse_to_fine/"

static json_t *at(const json_t *lists, size_t row, size_t column) {
    return json_array_get(json_array_get(lists, row), column);
}

static void assert_pair(const json_t *pair, size_t first, size_t second) {
    assert_int_equal(json_integer_value(json_array_get(pair, 0)), first);
    assert_int_equal(json_integer_value(json_array_get(pair, 1)), second);
}

/* Every mention is as in this line of `spanlink predict`. */
static void assert_mentions(const spanlink_document *document, const json_t *line) {
    json_t *clusters = json_object_get(line, "clusters");
    json_t *characters = json_object_get(line, "char_spans");
    assert_int_equal(spanlink_cluster_count(document), json_array_size(clusters));
    for (size_t c = 0; c <= json_array_size(clusters); c++) {
        size_t i = 0;
        for (const spanlink_mention *m; (m = spanlink_mention_at(document, c, i)); i++) {
            assert_pair(at(clusters, c, i), m->first_word, m->last_word);
            assert_string_equal(json_string_value(at(json_object_get(line, "texts"), c, i)),
                                m->text);
            assert_float_equal(json_real_value(at(json_object_get(line, "confidences"), c, i)),
                               m->confidence, 1e-4);
            if (!characters) {
                assert_int_equal(m->byte_end + m->char_end, 0);
                continue;
            }
            assert_pair(at(characters, c, i), m->char_start, m->char_end);
            assert_int_equal(m->byte_end - m->byte_start, strlen(m->text));
            assert_memory_equal(&STORY[m->byte_start], m->text, strlen(m->text));
        }
        assert_int_equal(i, json_array_size(json_array_get(clusters, c)));
    }
}

static sl_text predict_file(const char *input, const char *format) {
    spanlink_error error;
    sl_text text = {0};
    sl_path output = scratch_path("output"), option = sl_path_format("format=%s", format);
    assert_succeeds(spanlink_predict_files(
        MODEL, OPTIONS(option.text), (const char *[]){input, NULL}, output.text, NULL, &error));
    assert_int_equal(sl_read_file(output.text, &text, &(sl_error){0}), SL_OK);
    return text;
}

TEST(a_text_gets_what_its_file_gets_in_every_format) {
    spanlink_error error;
    spanlink_model *model = load(OPTIONS("threads=2"), NULL);
    spanlink_document *document = story(1);
    sl_path file = scratch_file("story.txt", STORY);
    assert_succeeds(spanlink_predict(model, &document, 1, &error));
    spanlink_model_free(model);
    assert_true(spanlink_cluster_count(document) > 0);
    assert_string_equal(spanlink_word_at(document, 3), "🚲");
    assert_null(spanlink_word_at(document, 23));
    const char *formats[] = {"jsonl", "resolved", "text", "html"};
    for (int i = 0; i < 4; i++) {
        sl_text expected = predict_file(file.text, formats[i]);
        char *found = formatted(document, formats[i]);
        assert_string_equal(found, expected.data);
        json_t *line = json_loads(expected.data, 0, NULL);
        if (i == 0)
            assert_mentions(document, line);
        json_decref(line);
        spanlink_string_free(found);
        sl_text_free(&expected);
    }
    spanlink_document_free(document);
}

static spanlink_document *from_line(const json_t *line) {
    const char *words[1000], *speakers[1000];
    size_t lengths[100], count = 0;
    json_t *sentences = json_object_get(line, "sentences");
    for (size_t s = 0; s < json_array_size(sentences); s++) {
        lengths[s] = json_array_size(json_array_get(sentences, s));
        for (size_t w = 0; w < lengths[s]; w++, count++) {
            words[count] = json_string_value(at(sentences, s, w));
            speakers[count] = json_string_value(at(json_object_get(line, "speakers"), s, w));
        }
    }
    spanlink_error error;
    spanlink_document *document;
    assert_succeeds(
        spanlink_from_words(&document, json_string_value(json_object_get(line, "doc_key")), words,
                            speakers, count, lengths, json_array_size(sentences), &error));
    return document;
}

TEST(a_batch_of_words_and_speakers_gets_what_its_file_gets) {
    enum { COUNT = 5 };
    spanlink_error error;
    sl_text expected = predict_file(REFERENCE "docs.jsonl", "jsonl");
    json_t *lines[COUNT];
    spanlink_document *documents[COUNT];
    const char *rest = expected.data;
    for (int i = 0; i < COUNT; i++, rest = strchr(rest, '\n') + 1) {
        lines[i] = json_loads(rest, JSON_DISABLE_EOF_CHECK, NULL);
        documents[i] = from_line(lines[i]);
    }
    spanlink_model *model = load(OPTIONS("words=500"), NULL);
    for (int round = 0; round < 2; round++)
        assert_succeeds(spanlink_predict(model, documents, COUNT, &error));
    for (int i = 0; i < COUNT; i++) {
        assert_mentions(documents[i], lines[i]);
        char *json = formatted(documents[i], "jsonl");
        json_t *own = json_loads(json, 0, NULL);
        assert_true(
            json_equal(json_object_get(own, "speakers"), json_object_get(lines[i], "speakers")) ||
            !json_object_get(lines[i], "speakers"));
        json_decref(own);
        json_decref(lines[i]);
        spanlink_string_free(json);
        spanlink_document_free(documents[i]);
    }
    spanlink_model_free(model);
    sl_text_free(&expected);
}

TEST(empty_and_repeated_documents_are_predicted) {
    spanlink_error error;
    spanlink_model *model = load(OPTIONS("threads=1"), NULL);
    spanlink_document *documents[4] = {story(1)};
    documents[2] = documents[0];
    assert_succeeds(spanlink_from_text(&documents[1], NULL, NULL, 0, &error));
    assert_succeeds(spanlink_from_words(&documents[3], NULL, NULL, NULL, 0, NULL, 0, &error));
    assert_succeeds(spanlink_predict(model, NULL, 0, &error));
    assert_succeeds(spanlink_predict(model, documents, 4, &error));
    assert_true(spanlink_cluster_count(documents[0]) > 0);
    char *json = formatted(documents[3], "jsonl"), *resolved = formatted(documents[1], "resolved");
    assert_string_equal(json, "{\"doc_key\": \"document\", \"sentences\": [], \"clusters\": [], "
                              "\"texts\": [], \"confidences\": []}\n");
    assert_string_equal(resolved, "\n");
    spanlink_string_free(json);
    spanlink_string_free(resolved);
    for (int i = 1; i < 4; i++)
        spanlink_document_free(documents[i]);
    spanlink_model_free(model);
}

TEST(a_byte_order_mark_is_no_word_but_offsets_count_it) {
    spanlink_error error;
    const char *text = "\xef\xbb\xbf" STORY;
    spanlink_model *model = load(OPTIONS("threads=1"), NULL);
    spanlink_document *documents[2] = {story(1)};
    assert_succeeds(spanlink_from_text(&documents[1], NULL, text, strlen(text), &error));
    assert_succeeds(spanlink_predict(model, documents, 2, &error));
    assert_string_equal(spanlink_word_at(documents[1], 0), "Zoë");
    const spanlink_mention *plain = spanlink_mention_at(documents[0], 0, 0);
    const spanlink_mention *marked = spanlink_mention_at(documents[1], 0, 0);
    assert_int_equal(marked->first_word, plain->first_word);
    assert_int_equal(marked->byte_start, plain->byte_start + 3);
    assert_int_equal(marked->char_end, plain->char_end + 1);
    spanlink_document_free(documents[0]);
    spanlink_document_free(documents[1]);
    spanlink_model_free(model);
}

TEST(bad_input_is_named) {
    spanlink_error error;
    spanlink_document *document = story(1), *failed = document;
    const char *words[] = {"It", "rains", NULL}, *speakers[] = {NULL, "Zo\xeb"};
    assert_status(spanlink_from_text(&failed, "letter", "caf\xe9 au lait", 12, &error),
                  SPANLINK_ERROR, "letter: byte 3 is not UTF-8");
    assert_null(failed);
    assert_status(spanlink_from_text(&failed, NULL, "é", 1, &error), SPANLINK_ERROR, "byte 0");
    assert_status(spanlink_from_text(&failed, NULL, "", SIZE_MAX, &error), SPANLINK_ERROR, "limit");
    assert_status(spanlink_from_text(&failed, NULL, NULL, 3, &error), SPANLINK_ERROR_USAGE,
                  "`text`");
    assert_status(spanlink_from_text(NULL, NULL, "a", 1, &error), SPANLINK_ERROR_USAGE,
                  "`document`");
    assert_status(spanlink_from_words(&failed, NULL, words, NULL, 3, NULL, 0, &error),
                  SPANLINK_ERROR_USAGE, "word 2: it is NULL");
    assert_status(spanlink_from_words(&failed, NULL, words, speakers, 2, NULL, 0, &error),
                  SPANLINK_ERROR, "the speaker of word 1: byte 2");
    assert_status(
        spanlink_from_words(&failed, NULL, words, NULL, 2, (size_t[]){1, SIZE_MAX}, 2, &error),
        SPANLINK_ERROR_USAGE, "more than the 2 words");
    assert_status(spanlink_from_words(&failed, NULL, words, NULL, 2, (size_t[]){1}, 1, &error),
                  SPANLINK_ERROR_USAGE, "fewer than the 2 words");
    assert_int_equal(spanlink_from_words(&failed, NULL, words, NULL, 2, NULL, 1, NULL),
                     SPANLINK_ERROR_USAGE);
    char *string = error.message;
    assert_status(spanlink_format(document, "conll", &string, NULL, &error), SPANLINK_ERROR_USAGE,
                  "give jsonl");
    assert_null(string);
    assert_status(spanlink_format(document, "jsonl", &string, NULL, &error), SPANLINK_ERROR_USAGE,
                  "story_0 has not been predicted");
    assert_status(spanlink_predict(NULL, &document, 1, &error), SPANLINK_ERROR_USAGE, "`model`");
    assert_null(spanlink_mention_at(document, 0, 0));
    spanlink_document_free(document);
}

TEST(an_input_is_never_overwritten) {
    spanlink_error error;
    sl_path file = scratch_file("own.txt", STORY);
    assert_status(spanlink_predict_files(MODEL, NULL, (const char *[]){file.text, NULL}, file.text,
                                         NULL, &error),
                  SPANLINK_ERROR_USAGE, "would be overwritten");
}

TEST(markup_is_no_word_and_given_mentions_are_the_only_ones) {
    const char *page = "<p><b>Zoë</b> left.</p>";
    spanlink_error error;
    spanlink_document *document;
    spanlink_model *model = load(OPTIONS("threads=1"), NULL);
    assert_status(spanlink_from_markup(&document, NULL, page, strlen(page), "xml", NULL, 0, &error),
                  SPANLINK_ERROR_USAGE, "unknown markup");
    assert_succeeds(spanlink_from_markup(&document, NULL, page, strlen(page), "html",
                                         &(spanlink_span){0, 3, 13}, 1, &error));
    assert_succeeds(spanlink_predict(model, &document, 1, &error));
    assert_string_equal(spanlink_word_at(document, 1), "left");
    assert_int_equal(spanlink_cluster_count(document), 1);
    const spanlink_mention *only = spanlink_mention_at(document, 0, 0);
    assert_string_equal(only->text, "Zoë");
    assert_int_equal(only->byte_end, 10);
    assert_int_equal(only->char_end, 9);
    spanlink_document_free(document);
    spanlink_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_gets_what_its_file_gets_in_every_format),
        cmocka_unit_test(a_batch_of_words_and_speakers_gets_what_its_file_gets),
        cmocka_unit_test(empty_and_repeated_documents_are_predicted),
        cmocka_unit_test(a_byte_order_mark_is_no_word_but_offsets_count_it),
        cmocka_unit_test(markup_is_no_word_and_given_mentions_are_the_only_ones),
        cmocka_unit_test(bad_input_is_named),
        cmocka_unit_test(an_input_is_never_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
