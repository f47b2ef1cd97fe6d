#include <utf8proc.h>

#include "base/array.h"
#include "tests/support/tokenizers.h"

/* The vocabulary has these pieces, and then one for each byte. A space is spelt Ġ. */
static const char *const named[] = {"<s>", "</s>", "<unk>", "aa", "aaaa", "bc", "ab", "Ġo",
                                    "wl",  "Ġowl", "'s",    "ĠĠ", "a1",   "12", "Ã©"};
static const char *const merges[][2] = {{"a", "a"}, {"aa", "aa"}, {"b", "c"},   {"a", "b"},
                                        {"Ġ", "o"}, {"w", "l"},   {"Ġo", "wl"}, {"'", "s"},
                                        {"Ġ", "Ġ"}, {"a", "1"},   {"1", "2"},   {"Ã", "©"}};

#define BYTE_LEVEL "\"pre_tokenizer\": {\"type\": \"ByteLevel\"}"

static int32_t code_of_byte(int byte) {
    if (byte <= ' ')
        return 0x100 + byte;
    if (byte >= 0x7f && byte <= 0xa0)
        return 0x121 + byte - 0x7f;
    return byte == 0xad ? 0x143 : byte;
}

static void add_vocabulary(sl_text *text, int byte_count) {
    for (int i = 0; i < byte_count; i++)
        sl_text_printf(text, "%s\"\\u%04x\": %d,\n", i ? "" : "{", code_of_byte(i),
                       (int)SL_COUNT(named) + i);
    for (int i = 0; i < SL_COUNT(named); i++)
        sl_text_printf(text, "\"%s\": %d%s", named[i], i, i + 1 < SL_COUNT(named) ? "," : "}");
}

static sl_path two_files(const char *name, int byte_count, int merge_count) {
    sl_text text = {0};
    add_vocabulary(&text, byte_count);
    folder_with(name, "vocab.json", text.data);
    sl_text_clear(&text);
    sl_text_add(&text, "#version: 0.2\r\n");
    for (int i = 0; i < merge_count; i++)
        sl_text_printf(&text, "%s %s\r\n", merges[i][0], merges[i][1]);
    sl_path folder = folder_with(name, "merges.txt", text.data);
    sl_text_free(&text);
    return folder;
}

static sl_path usual_files(void) {
    return two_files("usual", 256, SL_COUNT(merges));
}

static sl_text whole_text(const char *pipeline, bool as_arrays) {
    sl_text text = {0};
    sl_text_printf(&text, "{%s, \"model\": {\"merges\": ", pipeline);
    for (int i = 0; i < SL_COUNT(merges); i++)
        sl_text_printf(&text, as_arrays ? "%s[\"%s\", \"%s\"]" : "%s\"%s %s\"", i ? ", " : "[",
                       merges[i][0], merges[i][1]);
    sl_text_add(&text, "], \"vocab\": ");
    add_vocabulary(&text, 256);
    sl_text_add(&text, "}}");
    return text;
}

static sl_path one_file(const char *pipeline, bool as_arrays) {
    sl_text text = whole_text(pipeline, as_arrays);
    sl_path folder = folder_with("whole", "tokenizer.json", text.data);
    sl_text_free(&text);
    return folder;
}

/* `expected` spells the pieces as the files do, with spaces between them. */
static void assert_pieces(const sl_tokenizer *tokenizer, const char *word, const char *expected) {
    sl_error error;
    sl_pieces pieces = {0};
    sl_text spelt = {0};
    assert_ok(sl_tokenizer_encode(tokenizer, word, (int64_t)strlen(word), &pieces, &error));
    for (int64_t i = 0; i < pieces.count; i++) {
        char character[5] = "";
        int byte = pieces.ids[i] - (int)SL_COUNT(named);
        if (byte >= 0)
            utf8proc_encode_char(code_of_byte(byte), (uint8_t *)character);
        sl_text_printf(&spelt, i ? " %s" : "%s", byte >= 0 ? character : named[pieces.ids[i]]);
    }
    assert_string_equal(sl_text_string(&spelt), expected);
    sl_text_free(&spelt);
    sl_pieces_free(&pieces);
}

TEST(bytes_join_by_rank_and_then_from_the_left) {
    sl_tokenizer *tokenizer = load_tokenizer(usual_files(), SL_CASE_AUTO);
    assert_int_equal(sl_tokenizer_size(tokenizer), 256 + SL_COUNT(named));
    assert_int_equal(sl_tokenizer_first_id(tokenizer), 0);
    assert_int_equal(sl_tokenizer_last_id(tokenizer), 1);
    assert_int_equal(sl_tokenizer_unknown_id(tokenizer), 2);
    assert_pieces(tokenizer, "owls", "Ġowl s");
    assert_pieces(tokenizer, "abc", "Ġ a bc");
    assert_pieces(tokenizer, "aaaaaaa", "Ġ aaaa aa a");
    assert_pieces(tokenizer, "é\xff", "Ġ Ã© ÿ");
    assert_pieces(tokenizer, "", "");
    sl_tokenizer_free(tokenizer);
}

TEST(merges_stay_inside_the_chunks_of_the_pattern) {
    sl_tokenizer *tokenizer = load_tokenizer(usual_files(), SL_CASE_AUTO);
    assert_pieces(tokenizer, "a12", "Ġ a 12");
    assert_pieces(tokenizer, "owl's", "Ġowl 's");
    assert_pieces(tokenizer, "'s", "Ġ ' s");
    assert_pieces(tokenizer, " owl", "Ġowl");
    assert_pieces(tokenizer, "owl   owl  ", "Ġowl ĠĠ Ġowl ĠĠ");
    assert_pieces(tokenizer, "</s>", "Ġ < / s >");
    assert_pieces(tokenizer, "\u1c89's", "Ġ á ² ī 's");  /* a letter of Unicode 16 */
    assert_pieces(tokenizer, "\ua7ce's", "Ġ ê Ł İ ' s"); /* one of Unicode 17 */
    sl_tokenizer_free(tokenizer);
}

TEST(a_million_letters_are_appended) {
    sl_error error;
    sl_tokenizer *tokenizer = load_tokenizer(usual_files(), SL_CASE_AUTO);
    sl_text word = {0};
    sl_pieces pieces = {0};
    for (int i = 0; i < 250000; i++)
        sl_text_add(&word, "aaaa");
    assert_ok(sl_tokenizer_encode(tokenizer, "owl", 3, &pieces, &error));
    assert_ok(sl_tokenizer_encode(tokenizer, word.data, word.length, &pieces, &error));
    assert_int_equal(pieces.count, 250002);
    assert_string_equal(named[pieces.ids[0]], "Ġowl");
    for (int64_t i = 2; i < pieces.count; i++)
        assert_string_equal(named[pieces.ids[i]], "aaaa");
    sl_pieces_free(&pieces);
    sl_text_free(&word);
    sl_tokenizer_free(tokenizer);
}

TEST(a_byte_that_utf8_never_uses_may_be_unknown) {
    sl_tokenizer *tokenizer = load_tokenizer(two_files("short", 0xf5, 0), SL_CASE_AUTO);
    assert_pieces(tokenizer, "a\xff", "Ġ a <unk>");
    sl_tokenizer_free(tokenizer);
    assert_tokenizer_refused(two_files("short", 0xf4, 0), "no piece for byte 0xF4");
}

TEST(the_fingerprint_covers_the_merges_in_any_form) {
    uint64_t usual = fingerprint_of(usual_files());
    assert_int_equal(fingerprint_of(one_file(BYTE_LEVEL, false)), usual);
    assert_int_equal(fingerprint_of(one_file(BYTE_LEVEL, true)), usual);
    assert_int_not_equal(fingerprint_of(two_files("fewer", 256, SL_COUNT(merges) - 1)), usual);
}

TEST(casing_survives_saving) {
    sl_error error;
    sl_path folder = two_files("cased", 256, SL_COUNT(merges));
    folder_with("cased", "tokenizer_config.json", "{\"do_lower_case\": true}");
    const sl_casing casings[] = {SL_CASE_AUTO, SL_CASE_LOWER, SL_CASE_KEEP};
    for (int i = 0; i < SL_COUNT(casings); i++) {
        sl_tokenizer *first = load_tokenizer(folder, casings[i]);
        folder = folder_with("saved", "other", "");
        assert_ok(sl_tokenizer_save(first, folder.text, &error));
        sl_tokenizer *second = load_tokenizer(folder, SL_CASE_AUTO);
        bool lower = casings[i] == SL_CASE_LOWER;
        assert_pieces(first, "OwlÉ", lower ? "Ġowl Ã©" : "Ġ O wl Ã ī");
        assert_pieces(second, "OwlÉ", lower ? "Ġowl Ã©" : "Ġ O wl Ã ī");
        assert_int_equal(sl_tokenizer_lowercases(second), lower);
        assert_false(sl_tokenizer_casing_was_guessed(first));
        assert_int_equal(sl_tokenizer_fingerprint(first), sl_tokenizer_fingerprint(second));
        sl_tokenizer_free(first);
        sl_tokenizer_free(second);
    }
}

TEST(other_tokenizers_are_refused_by_name) {
    assert_tokenizer_refused(folder_with("pieces", "spiece.model", ""), "is SentencePiece");
    assert_tokenizer_refused(
        folder_with("pieces", "tokenizer.json", "{\"model\": {\"vocab\": [[\"a\", 0]]}}"),
        "is Unigram");
    assert_tokenizer_refused(one_file("\"pre_tokenizer\": null", false),
                             "pre_tokenizer is not RoBERTa's");
    assert_tokenizer_refused(one_file(BYTE_LEVEL ", \"normalizer\": {\"type\": \"NFC\"}", false),
                             "normalizer is not RoBERTa's");
    assert_tokenizer_refused(
        one_file(BYTE_LEVEL ", \"added_tokens\": [{\"content\": \"x\", \"special\": false}]", true),
        "added tokens");
}

TEST(bad_files_are_named) {
    two_files("bad", 256, 0);
    assert_tokenizer_refused(folder_with("bad", "merges.txt", "a a\na b c"),
                             "merges.txt:2: expected two");
    assert_tokenizer_refused(folder_with("bad", "merges.txt", "a z"),
                             "merges.txt:1: the vocabulary lacks \"az\"");
    const char *const cases[][2] = {
        {"", "vocab.json: the file ends"},
        {"{\"a\": 0,}", "unreadable after 8 bytes"},
        {"{\"\xff\": 0}", "unreadable after 2 bytes"},
        {"{\"\\ud83d\": 0}", "unreadable"},
        {"{\"\\u0000\": 0}", "unreadable"},
        {"{\"a\": 0} x", "text follows"},
        {"{\"a\": 0.5}", "needs an id"},
        {"{\"a\": 99999999999999999999}", "needs an id"},
        {"{\"\\n\": 0}", "has a line end"},
        {"{\"\\ud83d\\ude00\": 0, \"😀\": 1}", "\"😀\" is listed twice"},
    };
    for (int i = 0; i < SL_COUNT(cases); i++)
        assert_tokenizer_refused(folder_with("bad", "vocab.json", cases[i][0]), cases[i][1]);
}

TEST(a_tokenizer_json_that_is_cut_short_is_refused) {
    sl_text text = whole_text(BYTE_LEVEL, true);
    for (int64_t length = text.length - 1; length >= 0; length -= 23) {
        text.data[length] = '\0';
        assert_tokenizer_refused(folder_with("cut", "tokenizer.json", text.data), "not valid JSON");
    }
    sl_text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_join_by_rank_and_then_from_the_left),
        cmocka_unit_test(merges_stay_inside_the_chunks_of_the_pattern),
        cmocka_unit_test(a_million_letters_are_appended),
        cmocka_unit_test(a_byte_that_utf8_never_uses_may_be_unknown),
        cmocka_unit_test(the_fingerprint_covers_the_merges_in_any_form),
        cmocka_unit_test(casing_survives_saving),
        cmocka_unit_test(other_tokenizers_are_refused_by_name),
        cmocka_unit_test(bad_files_are_named),
        cmocka_unit_test(a_tokenizer_json_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
