/* What `convert` cannot show: the needs of training, repeated spans, and predictions. */
#include "base/array.h"
#include "data/read/encoding.h"
#include "data/reader.h"
#include "data/writer.h"
#include "tests/support/testing.h"

#define INPUTS FIXTURES "inputs/"

/* Reads to the end, and keeps the last document. */
static sl_status read_last(const char *path, sl_read_options options, sl_document *last,
                           sl_error *error) {
    sl_reader *reader;
    *last = (sl_document){0};
    sl_status status = sl_reader_open(&reader, path, options, error);
    for (bool found = true; status == SL_OK && found;) {
        sl_document document;
        status = sl_reader_next(reader, &document, &found, error);
        if (found || status != SL_OK) {
            sl_document_free(last);
            *last = document;
        }
    }
    sl_reader_close(reader);
    return status;
}

static sl_document read_one(const char *path) {
    sl_error error;
    sl_document document;
    assert_ok(read_last(path, (sl_read_options){0}, &document, &error));
    if (!document.key)
        fail_with("%s has no document", path);
    return document;
}

static void expect_output(const sl_document *document, const sl_links *links, const char *format,
                          const char *wanted) {
    sl_error error;
    sl_writer *writer;
    sl_text written = {0};
    sl_path path = scratch_path("output");
    sl_outputs outputs = sl_outputs_of(path.text, NULL);
    const char *const no_inputs[] = {NULL};
    assert_ok(sl_writer_open(&writer, (sl_write_options){.format = format}, &outputs, no_inputs,
                             NULL, &error));
    assert_ok(sl_writer_finish(writer, sl_writer_put(writer, document, links, &error), &error));
    assert_ok(sl_read_file(path.text, &written, &error));
    assert_string_equal(written.data, wanted);
    sl_text_free(&written);
}

static void predict(sl_document *document, sl_mention first, sl_mention second) {
    sl_error error;
    sl_clusters_free(&document->clusters);
    assert_ok(sl_clusters_add(&document->clusters, first, &error));
    assert_ok(sl_clusters_add(&document->clusters, second, &error));
    assert_ok(sl_clusters_group(&document->clusters, &error));
}

TEST(training_needs_labels_and_words) {
    sl_error error;
    sl_document document;
    sl_read_options training = {.need_labels = true, .need_words = true};
    const char *refused[][2] = {
        {INPUTS "bad/unlabelled.jsonl", "unlabelled.jsonl:2: the document has no \"clusters\""},
        {INPUTS "bad/skeleton.conll", "skeleton.conll:1: every word is [WORD]"},
        {INPUTS "odd/wrapped.txt", "wrapped.txt:1: this is raw text"},
    };
    for (int i = 0; i < SL_COUNT(refused); i++) {
        assert_fails_with(read_last(refused[i][0], training, &document, &error), refused[i][1]);
        document = read_one(refused[i][0]);
        sl_document_free(&document);
    }
    sl_path treebank = scratch_file("plain.conllu", "1\tRain\t_\t_\t_\t_\t0\t_\t_\t_\n");
    assert_fails_with(read_last(treebank.text, training, &document, &error), "without Entity=");
    assert_ok(read_last(INPUTS "odd/no_clusters.jsonl", training, &document, &error));
    assert_true(document.labelled);
    sl_document_free(&document);
}

TEST(brackets_are_met_in_the_reference_scorer_s_order) {
    sl_document document = read_one(scratch_file("order.conll", "#begin document (a);\n"
                                                                "a\t0\t0\tw\t(7(7|(8)\n"
                                                                "a\t0\t1\tw\t(9\t\n"
                                                                "a\t0\t2\tw\t7)7)9)|(9\n"
                                                                "a\t0\t3\tw\t9)\n"
                                                                "#end document\n")
                                        .text);
    sl_mention wanted[] = {{0, 0, 0, 0}, {0, 2, 1, 0}, {0, 2, 1, 0}, {1, 3, 2, 0}, {2, 2, 2, 0}};
    assert_int_equal(document.clusters.mention_count, SL_COUNT(wanted));
    assert_memory_equal(document.clusters.mentions, wanted, sizeof wanted);
    sl_document_free(&document);
}

TEST(a_prediction_on_raw_text_has_exact_slices_and_code_points) {
    sl_document document = read_one(INPUTS "odd/offsets.txt");
    predict(&document, (sl_mention){1, 2, 0, 1}, (sl_mention){5, 5, 0, 0.8125f});
    expect_output(
        &document, &(sl_links){0}, "jsonl",
        "{\"doc_key\": \"offsets_0\", \"sentences\": [[\"\U0001F642\", \"The\", \"owl\", "
        "\"woke\", \".\"], [\"It\", \"blinked\", \".\"]], \"clusters\": [[[1, 2], [5, 5]]], "
        "\"texts\": [[\"The owl\", \"It\"]], \"confidences\": [[1.0000, 0.8125]], "
        "\"char_spans\": [[[2, 9], [19, 21]]]}\n");
    sl_document_free(&document);
    document = read_one(scratch_file("marked.txt", "\xef\xbb\xbf\u732b\r\nowl it").text);
    predict(&document, (sl_mention){0, 1, 0, 1}, (sl_mention){2, 2, 0, 0});
    expect_output(&document, &(sl_links){0}, "jsonl",
                  "{\"doc_key\": \"marked_0\", \"sentences\": [[\"\u732b\", \"owl\", \"it\"]], "
                  "\"clusters\": [[[0, 1], [2, 2]]], \"texts\": [[\"\u732b\\r\\nowl\", \"it\"]], "
                  "\"confidences\": [[1.0000, 0.0000]], \"char_spans\": [[[0, 6], [7, 9]]]}\n");
    sl_document_free(&document);
}

TEST(a_prediction_replaces_all_that_described_the_old_clusters) {
    sl_path old =
        scratch_file("old.jsonl", "{\"tokens\": [\"An\", \"owl\", \"it\"], \"year\": 1816, "
                                  "\"clusters\": [[[1, 1]]], \"char_spans\": [[[3, 6]]]}");
    sl_document document = read_one(old.text);
    predict(&document, (sl_mention){0, 1, 0, 0.25f}, (sl_mention){2, 2, 0, 0.5f});
    sl_links links = {2, (int32_t[][2]){{0, 1}, {2, 2}}, 2, (int32_t[]){-1, -1, 0, -1},
                      (int32_t[]){-1, 0}};
    expect_output(&document, &links, "jsonl",
                  "{\"doc_key\": \"old_0\", \"sentences\": [[\"An\", \"owl\", \"it\"]], "
                  "\"clusters\": [[[0, 1], [2, 2]]], \"texts\": [[\"An owl\", \"it\"]], "
                  "\"confidences\": [[0.2500, 0.5000]], \"year\": 1816}\n");
    expect_output(&document, &links, "allennlp",
                  "{\"document\": [\"An\", \"owl\", \"it\"], \"clusters\": [[[0, 1], [2, 2]]], "
                  "\"top_spans\": [[0, 1], [2, 2]], \"antecedent_indices\": [[-1, -1], [0, -1]], "
                  "\"predicted_antecedents\": [-1, 0]}\n");
    sl_document_free(&document);
}

TEST(dropping_extras_keeps_what_training_needs) {
    sl_path path = scratch_file("talk.jsonl", "{\"tokens\": [\"a\", \"b\", \"c\"], \"genre\": 1, "
                                              "\"speakers\": [\"Ada\", \"Bo\", \"Ada\"]}");
    sl_document document = read_one(path.text);
    assert_string_equal(sl_speaker_name(&document, 1), "Bo");
    sl_document_drop_extras(&document);
    assert_null(document.other_members);
    assert_string_equal(sl_speaker_name(&document, 1), "Bo");
    assert_memory_equal(document.speakers, ((int32_t[]){0, 1, 0}), sizeof(int32_t[3]));
    assert_string_equal(sl_word(&document, 2), "c");
    sl_document_free(&document);
}

TEST(decoding_does_not_depend_on_where_a_block_ends) {
    static const char utf8[] = "caf\u00e9 \U0001F642 \u2019", windows[] = "The caf\xe9 \x92\xe9";
    static const char utf16[] = "\xfe\xff\0a\0\xe9\xd8\x3d\xde\x42\x20\x19";
    const struct {
        sl_slice raw;
        const char *wanted;
    } cases[] = {{{utf8, sizeof utf8 - 1}, utf8},
                 {{windows, sizeof windows - 1}, "The caf\u00e9 \u2019\u00e9"},
                 {{utf16, sizeof utf16 - 1}, "a\u00e9\U0001F642\u2019"}};
    for (int i = 0; i < SL_COUNT(cases); i++) {
        sl_error error;
        sl_transcoder decoder = {0};
        sl_text text = {0};
        sl_slice block = {cases[i].raw.bytes, 0};
        for (int64_t given = 1; given <= cases[i].raw.length; given++) {
            block.length++;
            assert_ok(sl_transcode(&decoder, &block, given == cases[i].raw.length, &text, &error));
        }
        assert_string_equal(text.data, cases[i].wanted);
        sl_transcoder_close(&decoder);
        sl_text_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_needs_labels_and_words),
        cmocka_unit_test(brackets_are_met_in_the_reference_scorer_s_order),
        cmocka_unit_test(a_prediction_on_raw_text_has_exact_slices_and_code_points),
        cmocka_unit_test(a_prediction_replaces_all_that_described_the_old_clusters),
        cmocka_unit_test(dropping_extras_keeps_what_training_needs),
        cmocka_unit_test(decoding_does_not_depend_on_where_a_block_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
