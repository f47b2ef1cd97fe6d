#include "base/text.h"
#include "tests/support/tokenizers.h"

/* Ids 0 to 12. */
#define UNCASED "[UNK]\n[CLS]\n[SEP]\nowl\n##s\n##ish\n[\n]\nsep\ncafe\n山\na\n##a\n"
#define CASED UNCASED "Owl\ncafé\n" /* 13 and 14 */

static void assert_pieces(const sl_tokenizer *tokenizer, const char *word, const char *expected) {
    sl_error error;
    sl_pieces pieces = {0};
    sl_text ids = {0};
    assert_ok(sl_tokenizer_encode(tokenizer, word, (int64_t)strlen(word), &pieces, &error));
    for (int64_t i = 0; i < pieces.count; i++)
        sl_text_printf(&ids, i ? " %d" : "%d", pieces.ids[i]);
    assert_string_equal(sl_text_string(&ids), expected);
    sl_text_free(&ids);
    sl_pieces_free(&pieces);
}

TEST(words_become_their_longest_pieces) {
    sl_tokenizer *tokenizer =
        load_tokenizer(folder_with("uncased", "vocab.txt", UNCASED), SL_CASE_AUTO);
    assert_int_equal(sl_tokenizer_size(tokenizer), 13);
    assert_int_equal(sl_tokenizer_unknown_id(tokenizer), 0);
    assert_int_equal(sl_tokenizer_first_id(tokenizer), 1);
    assert_int_equal(sl_tokenizer_last_id(tokenizer), 2);
    assert_pieces(tokenizer, "OWLishs", "3 5 4");
    assert_pieces(tokenizer, "owlet owl", "0 3");
    assert_pieces(tokenizer, "Cafés", "9 4");
    assert_pieces(tokenizer, "a山a", "11 10 11");
    assert_pieces(tokenizer, "[SEP]", "6 8 7");
    assert_pieces(tokenizer, "o\u200bw\xffl\ufffd", "3");
    assert_pieces(tokenizer, "\u200b", "");
    assert_pieces(tokenizer, "", "");
    sl_tokenizer_free(tokenizer);
}

TEST(categories_are_those_of_unicode_8) {
    sl_tokenizer *tokenizer =
        load_tokenizer(folder_with("uncased", "vocab.txt", UNCASED), SL_CASE_AUTO);
    assert_pieces(tokenizer, "a\u166da", "11 0 11"); /* punctuation then, a symbol now */
    assert_pieces(tokenizer, "a\u2e43a", "0");       /* punctuation added in Unicode 9 */
    assert_pieces(tokenizer, "a\u1734a", "11 12");   /* a non-spacing mark then */
    assert_pieces(tokenizer, "a\u08e2a", "0");       /* a format character added in Unicode 9 */
    sl_tokenizer_free(tokenizer);
}

TEST(a_run_over_100_characters_is_unknown_and_pieces_are_appended) {
    sl_error error;
    sl_tokenizer *tokenizer =
        load_tokenizer(folder_with("uncased", "vocab.txt", UNCASED), SL_CASE_AUTO);
    char word[5000];
    memset(word, 'a', sizeof word);
    sl_pieces pieces = {0};
    assert_ok(sl_tokenizer_encode(tokenizer, word, 100, &pieces, &error));
    assert_int_equal(pieces.count, 100);
    assert_ok(sl_tokenizer_encode(tokenizer, word, 101, &pieces, &error));
    assert_ok(sl_tokenizer_encode(tokenizer, word, sizeof word, &pieces, &error));
    assert_int_equal(pieces.count, 102);
    assert_memory_equal(pieces.ids + 99, ((int32_t[]){12, 0, 0}), 3 * sizeof(int32_t));
    sl_pieces_free(&pieces);
    sl_tokenizer_free(tokenizer);
}

/* There are more words than the tokenizer can remember, of up to 8 pieces and 24 bytes. */
TEST(a_word_has_the_same_pieces_whatever_came_before) {
    static const char *const endings[][2] = {
        {"s", " 4"}, {"ish", " 5"}, {"a", " 12"}, {"\u200b", ""}};
    sl_tokenizer *tokenizer =
        load_tokenizer(folder_with("uncased", "vocab.txt", UNCASED), SL_CASE_AUTO);
    for (int turn = 0; turn < 100000; turn++) {
        sl_text word = {0}, ids = {0};
        sl_text_add(&word, turn % 4 < 2 ? "owl" : "a");
        sl_text_add(&ids, turn % 4 < 2 ? "3" : "11");
        for (int number = turn / 4 % 16000; number > 0; number /= 4) {
            sl_text_add(&word, endings[number % 4][0]);
            sl_text_add(&ids, endings[number % 4][1]);
        }
        assert_pieces(tokenizer, word.data, ids.data);
        sl_text_free(&word);
        sl_text_free(&ids);
    }
    sl_tokenizer_free(tokenizer);
}

static void assert_casing(sl_path folder, sl_casing casing, const char *ids, bool guessed) {
    sl_tokenizer *tokenizer = load_tokenizer(folder, casing);
    assert_pieces(tokenizer, "Owl café", ids);
    assert_int_equal(sl_tokenizer_lowercases(tokenizer), ids[0] == '3');
    assert_int_equal(sl_tokenizer_casing_was_guessed(tokenizer), guessed);
    sl_tokenizer_free(tokenizer);
}

TEST(casing_comes_from_the_caller_then_the_config_then_the_vocabulary) {
    sl_path folder = folder_with("cased", "vocab.txt", CASED);
    assert_casing(folder, SL_CASE_AUTO, "13 14", true);
    assert_casing(folder, SL_CASE_LOWER, "3 9", false);
    folder_with("cased", "tokenizer_config.json", "{\"do_lower_case\": true}");
    assert_casing(folder, SL_CASE_AUTO, "3 9", false);
    assert_casing(folder, SL_CASE_KEEP, "13 14", false);
    folder_with("cased", "tokenizer_config.json", "{\"strip_accents\": false}");
    assert_casing(folder, SL_CASE_LOWER, "3 14", false);
}

TEST(a_saved_tokenizer_loads_back) {
    sl_error error;
    folder_with("own", "vocab.txt", CASED "<s>\r\n##山");
    sl_path folder =
        folder_with("own", "tokenizer_config.json",
                    "{\"cls_token\": {\"content\": \"<s>\"}, \"tokenize_chinese_chars\": false}");
    sl_tokenizer *first = load_tokenizer(folder, SL_CASE_LOWER);
    sl_path saved = folder_with("saved", "vocab.txt", "");
    assert_ok(sl_tokenizer_save(first, saved.text, &error));
    sl_tokenizer *second = load_tokenizer(saved, SL_CASE_AUTO);
    assert_pieces(second, "Owl山", "3 16");
    assert_int_equal(sl_tokenizer_first_id(second), 15);
    assert_int_equal(sl_tokenizer_fingerprint(first), sl_tokenizer_fingerprint(second));
    sl_tokenizer *other =
        load_tokenizer(folder_with("uncased", "vocab.txt", UNCASED), SL_CASE_AUTO);
    assert_int_not_equal(sl_tokenizer_fingerprint(first), sl_tokenizer_fingerprint(other));
    sl_tokenizer_free(first);
    sl_tokenizer_free(second);
    sl_tokenizer_free(other);
}

#define TOKENIZER_JSON(model)                                                \
    "{\"normalizer\": {\"type\": \"BertNormalizer\", \"lowercase\": false}," \
    " \"pre_tokenizer\": {\"type\": \"BertPreTokenizer\"}, \"model\": {" model "}}"
#define WORDPIECE(ids) TOKENIZER_JSON("\"type\": \"WordPiece\", \"vocab\": {" ids "}")

TEST(tokenizer_json_serves_without_vocab_txt) {
    const char *file = WORDPIECE("\"owl\": 3, \"[UNK]\": 0, \"[CLS]\": 1, \"[SEP]\": 2");
    sl_tokenizer *tokenizer =
        load_tokenizer(folder_with("json", "tokenizer.json", file), SL_CASE_AUTO);
    assert_pieces(tokenizer, "owl Owl", "3 0");
    assert_false(sl_tokenizer_casing_was_guessed(tokenizer));
    sl_tokenizer_free(tokenizer);
}

TEST(bad_files_are_named) {
    assert_tokenizer_refused(folder_with("bad", "other", ""), "no vocab.txt or tokenizer.json");
    assert_tokenizer_refused(
        folder_with("bad", "tokenizer.json", TOKENIZER_JSON("\"type\": \"BPE\"")),
        "tokenizer.json: this tokenizer is BPE");
    assert_tokenizer_refused(folder_with("bad", "tokenizer.json", WORDPIECE("\"a\": 0, \"b\": 0")),
                             "\"b\" needs an id of its own");
    assert_tokenizer_refused(folder_with("bad", "vocab.txt", ""), "lacks [CLS]");
    assert_tokenizer_refused(folder_with("bad", "vocab.txt", "a\n\xff\n"),
                             "vocab.txt:2: not UTF-8");
    folder_with("bad", "vocab.txt", CASED);
    assert_tokenizer_refused(
        folder_with("bad", "tokenizer_config.json", "{\"do_lower_case\": \"no\"}"),
        "tokenizer_config.json: do_lower_case must be true");
    assert_tokenizer_refused(folder_with("bad", "tokenizer_config.json",
                                         "{\"added_tokens_decoder\": {\"15\": "
                                         "{\"content\": \"owlet\", \"special\": false}}}"),
                             "added tokens, such as \"owlet\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_become_their_longest_pieces),
        cmocka_unit_test(categories_are_those_of_unicode_8),
        cmocka_unit_test(a_run_over_100_characters_is_unknown_and_pieces_are_appended),
        cmocka_unit_test(a_word_has_the_same_pieces_whatever_came_before),
        cmocka_unit_test(casing_comes_from_the_caller_then_the_config_then_the_vocabulary),
        cmocka_unit_test(a_saved_tokenizer_loads_back),
        cmocka_unit_test(tokenizer_json_serves_without_vocab_txt),
        cmocka_unit_test(bad_files_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
