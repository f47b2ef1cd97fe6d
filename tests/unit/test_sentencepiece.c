#include "base/array.h"
#include "tests/support/tokenizers.h"
#include "tokenizer/files.h"

/* make.py in this folder has the rules and the scores. */
#define MODELS FIXTURES "sentencepiece/"
#define XLM_R "sentencepiece.bpe.model"
#define DEBERTA "spm.model"
#define JSON "tokenizer.json"

/* In either layout, by id. */
static const char *const spellings[] = {"",   "",   "",   "?", "▁", "▁a", "▁ab", "▁owl",
                                        "bc", "aa", "fi", "é", "a", "b",  "c",   "s",
                                        "o",  "w",  "l",  "O", "<", ">",  ","};

static sl_text fixture(const char *file) {
    sl_error error;
    sl_text bytes = {0};
    assert_ok(sl_read_file(sl_path_join(MODELS, file).text, &bytes, &error));
    return bytes;
}

static sl_path folder_with_bytes(const char *name, const char *file, const char *bytes,
                                 int64_t length) {
    sl_path folder = folder_with(name, file, "");
    FILE *stream = fopen(sl_path_join(folder.text, file).text, "wb");
    assert_non_null(stream);
    assert_int_equal(fwrite(bytes, 1, (size_t)length, stream), length);
    assert_int_equal(fclose(stream), 0);
    return folder;
}

/* With the first `before` overwritten by `after`, which is no longer. */
static sl_path edited_copy(const char *name, const char *file, const char *before,
                           const char *after) {
    sl_text bytes = fixture(file);
    char *at = memmem(bytes.data, (size_t)bytes.length, before, strlen(before));
    if (!at)
        fail_with("%s lacks %s", file, before);
    while (*after)
        *at++ = *after++;
    sl_path folder = folder_with_bytes(name, file, bytes.data, bytes.length);
    sl_text_free(&bytes);
    return folder;
}

static sl_path copy_of(const char *name, const char *file) {
    return edited_copy(name, file, "", "");
}

static sl_tokenizer *configured(const char *file, const char *config, sl_casing casing) {
    copy_of(file, file);
    return load_tokenizer(folder_with(file, SL_TOKENIZER_CONFIG, config), casing);
}

static void assert_pieces(const sl_tokenizer *tokenizer, const char *word, const char *expected) {
    assert_spelled(tokenizer, spellings, SL_COUNT(spellings), word, expected);
}

TEST(the_best_sum_wins_in_every_layout) {
    const char *const files[] = {XLM_R, DEBERTA, JSON};
    for (int i = 0; i < SL_COUNT(files); i++) {
        sl_tokenizer *tokenizer = configured(files[i], "{}", SL_CASE_AUTO);
        assert_pieces(tokenizer, "owls", "▁owl s");
        assert_pieces(tokenizer, "abc", "▁a bc");     /* not the longest first */
        assert_pieces(tokenizer, "baaa", "▁ b a aa"); /* a tie */
        assert_pieces(tokenizer, "a猫xyb猫", "▁a ? b ?");
        assert_pieces(tokenizer, "<s>", "▁ < s >");
        assert_pieces(tokenizer, "[SEP]", "▁ ?");
        assert_pieces(tokenizer, "", "");
        assert_int_equal(sl_tokenizer_unknown_id(tokenizer), 3);
        assert_int_equal(sl_tokenizer_first_id(tokenizer), i == 0 ? 0 : 1);
        assert_int_equal(sl_tokenizer_last_id(tokenizer), 2);
        assert_int_equal(sl_tokenizer_size(tokenizer), SL_COUNT(spellings) + (i == 0)); /* <mask> */
        sl_tokenizer_free(tokenizer);
    }
}

TEST(the_models_rules_are_applied) {
    sl_tokenizer *tokenizer = configured(XLM_R, "{}", SL_CASE_AUTO);
    assert_pieces(tokenizer, "ﬁe\u0301", "▁ fi é");
    assert_pieces(tokenizer, "½", "▁a ▁ b ▁ c");
    assert_pieces(tokenizer, "o\u200bwl", "▁owl");
    assert_pieces(tokenizer, "\u200b", "");
    assert_pieces(tokenizer, "owl\xffowl\xe2\x96", "▁owl ▁owl");
    /* A cluster of under six bytes goes with its first character, as in Hugging Face's library. */
    assert_pieces(tokenizer, "ª\u0301", "▁a");
    assert_pieces(tokenizer, "ª\u1acf", "▁a");
    assert_pieces(tokenizer, "ª\u0301\u0301", "▁a ?");
    sl_tokenizer_free(tokenizer);
}

TEST(the_layouts_differ_in_white_space) {
    sl_tokenizer *xlm_r = configured(XLM_R, "{}", SL_CASE_AUTO);
    sl_tokenizer *deberta = configured(DEBERTA, "{}", SL_CASE_AUTO);
    assert_pieces(xlm_r, " a\t \tab\nc▁▁a \n", "▁a ▁ab ▁ c ▁ ▁a");
    assert_pieces(deberta, " a\t \tab\nc▁▁a \n", "▁a ▁ab ? c ▁ ▁a");
    sl_tokenizer_free(xlm_r);
    sl_tokenizer_free(deberta);
}

#define BOTH_SWITCHES "{\"do_lower_case\": true, \"split_by_punct\": true}"

TEST(only_deberta_has_switches) {
    sl_tokenizer *plain = configured(
        DEBERTA, "{\"model_max_length\": 1000000000000000019884624838656}", SL_CASE_AUTO);
    sl_tokenizer *switched = configured(DEBERTA, BOTH_SWITCHES, SL_CASE_AUTO);
    sl_tokenizer *kept = configured(DEBERTA, BOTH_SWITCHES, SL_CASE_KEEP);
    sl_tokenizer *xlm_r = configured(XLM_R, BOTH_SWITCHES, SL_CASE_AUTO);
    assert_pieces(plain, "Owl,a", "▁ O w l , a");
    assert_pieces(switched, "Owl,a ,", "▁owl ▁ , ▁a ▁ ▁ ,");
    assert_pieces(kept, "Owl,a", "▁ O w l ▁ , ▁a");
    assert_pieces(xlm_r, "Owl,a", "▁ O w l , a");
    assert_true(sl_tokenizer_lowercases(switched));
    assert_false(sl_tokenizer_lowercases(xlm_r) || sl_tokenizer_casing_was_guessed(xlm_r));
    assert_string_equal(sl_tokenizer_difference(plain, kept), "split_by_punct");
    assert_null(sl_tokenizer_difference(switched, kept));
    sl_tokenizer_free(plain);
    sl_tokenizer_free(switched);
    sl_tokenizer_free(kept);
    sl_tokenizer_free(xlm_r);
}

TEST(a_saved_tokenizer_loads_as_itself) {
    const char *const cases[][2] = {{XLM_R, "▁ O w l , fi ▁ < s >"},
                                    {XLM_R, "▁owl , fi ▁ < s >"},
                                    {DEBERTA, "▁ O w l ▁ , ▁ fi ▁ ▁ < ▁ s ▁ >"},
                                    {DEBERTA, "▁owl ▁ , ▁ fi ▁ ▁ < ▁ s ▁ >"}};
    for (int i = 0; i < SL_COUNT(cases); i++) {
        sl_error error;
        sl_path saved = folder_with("saved", "other", "");
        sl_tokenizer *first =
            configured(cases[i][0], BOTH_SWITCHES, i % 2 ? SL_CASE_LOWER : SL_CASE_KEEP);
        assert_ok(sl_tokenizer_save(first, saved.text, &error));
        sl_tokenizer *second = load_tokenizer(saved, SL_CASE_AUTO);
        assert_pieces(second, "Owl,ﬁ <s>", cases[i][1]);
        assert_int_equal(sl_tokenizer_fingerprint(first), sl_tokenizer_fingerprint(second));
        assert_null(sl_tokenizer_difference(first, second));
        sl_tokenizer_free(first);
        sl_tokenizer_free(second);
    }
}

TEST(the_fingerprint_covers_scores_and_rules) {
    uint64_t own = fingerprint_of(copy_of("own", DEBERTA));
    assert_int_equal(own, fingerprint_of(copy_of("json", JSON)));
    assert_int_not_equal(own, fingerprint_of(edited_copy("json", JSON, "-2.0", "-2.5")));
    assert_int_not_equal(own, fingerprint_of(edited_copy("own", DEBERTA, "a b c", "a b a")));
}

TEST(a_long_word_takes_linear_time) {
    sl_tokenizer *tokenizer = configured(DEBERTA, BOTH_SWITCHES, SL_CASE_AUTO);
    const char *const parts[] = {"a", "猫", "\u0301", "½", ",", "  a", "🇳"};
    assert_linear_work(tokenizer, parts, SL_COUNT(parts), 1);
    sl_tokenizer_free(tokenizer);
}

TEST(a_file_that_is_cut_short_is_refused) {
    sl_text bytes = fixture(DEBERTA);
    for (int64_t length = 0; length < bytes.length; length += length < 400 ? 1 : 37)
        assert_tokenizer_refused(folder_with_bytes("cut", DEBERTA, bytes.data, length),
                                 "spm.model: not a whole SentencePiece model: it is cut short");
    sl_text_free(&bytes);
}

/* A protocol buffer's later fields override its earlier ones. */
static sl_path with_field(const char *field) {
    sl_text bytes = fixture(DEBERTA);
    sl_text_add(&bytes, field);
    sl_path folder = folder_with_bytes("bad", DEBERTA, bytes.data, bytes.length);
    sl_text_free(&bytes);
    return folder;
}

TEST(bad_models_are_named) {
    assert_tokenizer_refused(
        folder_with("bad", DEBERTA, "version https://git-lfs.github.com/spec/v1\n"),
        "spm.model: this is a Git LFS pointer");
    assert_tokenizer_refused(folder_with("bad", DEBERTA, "<!DOCTYPE html>"), "damaged at byte 0");
    assert_tokenizer_refused(with_field("\x12\x02\x18\x02"), "is of the BPE type");
    assert_tokenizer_refused(with_field("\x0a\x02\x0a\x05"), "a record is damaged");
    assert_tokenizer_refused(with_field("\x0a\x03\x0a\x01\xff"), "piece 23 is not UTF-8");
    assert_tokenizer_refused(with_field("\x0a\x03\x0a\x01\n"), "piece 23 has a line end");
    assert_tokenizer_refused(with_field("\x0a\x02\x18\x01"), "piece 23 is empty");
    assert_tokenizer_refused(with_field("\x0a\x08\x0a\x01x\x15\xff\xff\xff\xff"),
                             "no finite score");
    assert_tokenizer_refused(with_field("\x1a\x06\x12\x04zzzz"), "charsmap) are damaged");
    assert_tokenizer_refused(edited_copy("bad", DEBERTA, "[CLS]", "[cls]"), "lacks [CLS]");
    assert_tokenizer_refused(edited_copy("bad", DEBERTA, "[PAD]", "[pad]"), "not start with [PAD]");
    assert_tokenizer_refused(edited_copy("layout", XLM_R, "\x18\x02", "\x18\x01"),
                             "does not start with <unk>");
    copy_of("class", XLM_R);
    assert_tokenizer_refused(
        folder_with("class", SL_TOKENIZER_CONFIG, "{\"tokenizer_class\": \"CamembertTokenizer\"}"),
        "tokenizer_config.json: tokenizer_class is CamembertTokenizer");
}

TEST(a_bad_tokenizer_json_is_named) {
    const char *const cases[][3] = {
        {"Precompiled", "Recompiled_",
         "tokenizer.json: this tokenizer is Unigram, but its normalizer"},
        {"Metaspace", "ByteLevel", "pre_tokenizer (ByteLevel)"},
        {"precompiled_charsmap", "x", "has no normalization rules"},
        {"charsmap\":\"A", "charsmap\":\"!", "not Base64"},
        {"-2.0", "true", "expected JSON of the form [[\"PIECE\", SCORE]"},
        {"-2.0", "-2,0", "expected JSON of the form"},
    };
    for (int i = 0; i < SL_COUNT(cases); i++)
        assert_tokenizer_refused(edited_copy("bad json", JSON, cases[i][0], cases[i][1]),
                                 cases[i][2]);
}

TEST(every_file_is_listed) {
    sl_text names = {0};
    for (int i = 0; sl_tokenizer_file(i); i++)
        sl_text_printf(&names, "%s ", sl_tokenizer_file(i));
    assert_string_equal(names.data, "vocab.txt tokenizer.json vocab.json merges.txt "
                                    "sentencepiece.bpe.model spm.model special_tokens_map.json "
                                    "tokenizer_config.json ");
    sl_text_free(&names);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_sum_wins_in_every_layout),
        cmocka_unit_test(the_models_rules_are_applied),
        cmocka_unit_test(the_layouts_differ_in_white_space),
        cmocka_unit_test(only_deberta_has_switches),
        cmocka_unit_test(a_saved_tokenizer_loads_as_itself),
        cmocka_unit_test(the_fingerprint_covers_scores_and_rules),
        cmocka_unit_test(a_long_word_takes_linear_time),
        cmocka_unit_test(a_file_that_is_cut_short_is_refused),
        cmocka_unit_test(bad_models_are_named),
        cmocka_unit_test(a_bad_tokenizer_json_is_named),
        cmocka_unit_test(every_file_is_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
